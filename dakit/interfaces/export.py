"""What a part gives so that a model can be exported, and run without torch or dakit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import nn

from dakit.interfaces.rows import Rows
from dakit.utils.errors import UserError

_CELLS_A_BATCH = 1 << 18


@dataclass(frozen=True)
class Script:
    """A top-level function that is copied into the export, with all that it uses of its package.

    None of that may use torch. Of dakit it may use plain helpers, such as `dakit.cell_text`.
    """

    function: Callable[..., Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Its keyword arguments, as data that JSON can hold. They must not reveal a row or a path."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Texts by file name. Each is one more keyword argument, named after the file's stem."""

    def __call__(self, *arguments: Any) -> Any:
        texts = {Path(name).stem: text for name, text in self.files.items()}
        return self.function(*arguments, **self.settings, **texts)


class NativeFormat(ABC):
    """A format of the encoder's own library, which can hold it with one linear layer on top."""

    name: str
    """What loads it."""

    @abstractmethod
    def write(self, folder: Path, layer: nn.Linear, classes: Sequence[str]) -> str:
        """Add its files, and return a sentence on their use. With no classes, it is regression.

        A `UserError` says why this model cannot be put in the format.
        """

    @abstractmethod
    def outputs(self, folder: Path, rows: Rows) -> NDArray[Any]:
        """What the files predict; NaN for a row that the format is known to treat otherwise."""


def feature_batches(rows: Mapping[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The rows' features as they are, in a dense input called `features`."""
    count, width = rows["features"].shape
    size = max(_CELLS_A_BATCH // width, 1)
    for start in range(0, count, size):
        part = rows["features"][start : start + size]
        dense = part.toarray() if hasattr(part, "toarray") else part
        yield np.arange(start, start + len(dense)), {"features": dense}


@dataclass(frozen=True)
class Exportable:
    """An encoder and its preprocessor in a form that ONNX can hold."""

    module: nn.Module
    """Takes the script's arrays by name, as tensors, and gives [rows, width] features.

    `torch.export` must be able to trace it, so it may not branch on values or loop over rows.
    """
    script: Script = Script(feature_batches)
    """From `Rows.columns` to batches: each is some rows' numbers, and their arrays by name."""
    padded: bool = False
    """Whether the arrays' second axis is a length that changes from batch to batch."""
    native: NativeFormat | None = None
    notes: Sequence[str] = ()
    """Sentences for the user, such as why there is no native format."""


def part_name(part: object) -> str:
    """A part's name in its recipe, or else its class's."""
    return vars(part).get("spec", {}).get("type", type(part).__name__)


def cannot_export(kind: str, part: object, advice: str) -> UserError:
    return UserError(f"The {kind} {part_name(part)} cannot be exported. {advice}")
