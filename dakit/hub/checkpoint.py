"""Finds a pretrained model's files, pins their version, and loads the weights."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch

from dakit.utils.digest import digest
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)

_WEIGHTS = "model*.safetensors"
_FILES = [_WEIGHTS, "*.json", "*.txt", "*.model", "*.codes", "README.md", "*_Pooling/config.json"]
# Exports for other runtimes, and adapters, which would name another model to load.
_OTHER_FILES = ["onnx/*", "openvino/*", "coreml/*", "adapter_*"]
_loading = threading.RLock()


@dataclass(frozen=True)
class Checkpoint:
    """A model on the Hugging Face hub, at a branch, tag or commit; or a model in a folder.

    No code or pickle of the model's is run. transformers is only ever given a folder: given a
    name, it would send that of a model without safetensors to a conversion service.
    """

    name: str
    revision: str | None = None

    def version(self) -> str:
        """The hub commit, fixed for the life of the process; or a folder's digest."""
        if folder := self._local_folder():
            files = sorted({file for pattern in _FILES for file in folder.glob(pattern)})
            return digest([(f.relative_to(folder).as_posix(), file_digest(f)) for f in files])
        return self._snapshot().name

    def identity(self) -> dict[str, str]:
        """For `Component.identity`. A missing model is refused only when it is loaded."""
        try:
            return {f"model {self.name}": self.version()}
        except UserError:
            return {f"model {self.name}": "not found"}

    def folder(self) -> Path:
        """Where the files of `version` are, after a download if need be."""
        if folder := self._local_folder():
            return folder
        snapshot = self._snapshot()
        with self._explaining("Check the network."):
            return _download(self.name, snapshot)

    def text(self, file: str) -> str:
        """The content of one of the model's files; empty if it has none of that name."""
        path = self.folder() / file
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""

    def settings(self, file: str) -> Any:
        """The content of one of the model's JSON files; empty if it has none of that name."""
        text = self.text(file)
        with self._explaining(f"Repair or remove its {file}."):
            return json.loads(text or "{}")

    def load(self, loader: str, **options: Any) -> Any:
        """What the class of transformers that is called `loader` reads from the folder."""
        import transformers

        folder = self.folder()
        if not (folder / "config.json").is_file():
            raise UserError(f"Could not load the model {self.name}: it has no config.json.")
        advice = "Check that its files are whole, and are not git-LFS pointers."
        with _quietly(), self._explaining(advice), torch.random.fork_rng([]):
            return getattr(transformers, loader).from_pretrained(
                folder, local_files_only=True, trust_remote_code=False, **options
            )

    def load_model(self, loader: str = "AutoModel") -> Any:
        """The model in float32 and evaluation mode. One that lacks some weights is refused."""
        if not any(self.folder().glob(_WEIGHTS)):
            raise UserError(
                f"Could not load the model {self.name}: it has no model.safetensors, and pickled "
                "weights such as pytorch_model.bin can run code.\nIf you trust them, load the "
                "model with transformers, call save_pretrained(FOLDER), and give that folder."
            )
        model, report = self.load(
            loader,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
        missing = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
        # Only a classifier reads the pooler, and its weights then have the base model's prefix.
        if missing := {name for name in missing if not name.startswith("pooler.")}:
            raise UserError(
                f"The model {self.name} has no weights of the right shape for {len(missing)} of "
                f"the tensors of a {type(model).__name__}, such as {min(missing)}. They would be "
                "random.\nChoose a model that was trained and saved as that kind."
            )
        model.config.name_or_path = ""
        return model

    def _local_folder(self) -> Path | None:
        folder = Path(self.name).expanduser()
        if folder.is_dir() and self.revision:
            raise UserError(f"The model {self.name} is a folder, so it takes no `revision`.")
        return folder if folder.is_dir() else None

    def _snapshot(self) -> Path:
        advice = "Check its name, its revision and the network, or give a folder that holds it."
        with self._explaining(advice):
            return _pinned_snapshot(self.name, self.revision)

    @contextmanager
    def _explaining(self, advice: str) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            cause = " ".join(str(error).split())[:300]
            raise UserError(f"The model {self.name} needs another package: {cause}") from error
        # The libraries raise many types for a bad file, the bare Exception among them.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(f"Could not load the model {self.name}: {cause}\n{advice}") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _pinned_snapshot(name: str, revision: str | None) -> Path:
    """The hub cache's folder for a revision, which is named after its commit. Works offline."""
    from huggingface_hub import hf_hub_download

    config = hf_hub_download(name, "config.json", revision=revision, tqdm_class=_no_progress_bar())
    return Path(config).parent


@cache
def _download(name: str, snapshot: Path) -> Path:
    from huggingface_hub import snapshot_download

    if not any(snapshot.glob(_WEIGHTS)):
        log.info("Downloading %s, once.", name)
    snapshot_download(
        name,
        revision=snapshot.name,
        allow_patterns=_FILES,
        ignore_patterns=_OTHER_FILES,
        tqdm_class=_no_progress_bar(),
    )
    return snapshot


def _no_progress_bar() -> Any:
    from tqdm import tqdm

    class Hidden(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

    return Hidden


@contextmanager
def _quietly() -> Iterator[None]:
    """Hides transformers' loading report, which `load_model` checks, and then restores logging."""
    from transformers.utils import logging as theirs

    def hidden(_: Any, arguments: Any, options: Any) -> Any:
        return _no_progress_bar()(*arguments, **options)

    with _loading:
        verbosity, hook = theirs.get_verbosity(), theirs.set_tqdm_hook(hidden)
        theirs.set_verbosity_error()
        try:
            yield
        finally:
            theirs.set_verbosity(verbosity)
            theirs.set_tqdm_hook(hook)
