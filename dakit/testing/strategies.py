"""Hypothesis strategies for the inputs of components. They shrink to a few small whole numbers."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from hypothesis import strategies as st
from torch import Tensor

from dakit.interfaces.rows import Rows

KINDS = ("aspects", "documents", "features")
_WORDS = ["good", "the", "soup", "bad", ".", "unheard", "4.5", "\N{GRINNING FACE}", "\u597d"]


def matrices(rows: int, width: int) -> st.SearchStrategy[Tensor]:
    """float64 quarters between -4 and 4, so that ties, zeros and equal rows are common."""
    quarters = st.lists(st.integers(-16, 16), min_size=rows * width, max_size=rows * width)
    return quarters.map(lambda values: torch.tensor(values).double().view(rows, width) / 4)


@st.composite
def features(draw: st.DrawFn, min_rows: int = 1, width: int | None = None) -> Tensor:
    """One [rows, width] matrix; it serves for logits too."""
    return draw(
        matrices(draw(st.integers(min_rows, min_rows + 4)), width or draw(st.integers(1, 4)))
    )


@st.composite
def feature_pairs(draw: st.DrawFn, min_rows: int = 1) -> tuple[Tensor, Tensor]:
    """Source and target features of one width. Their numbers of rows may differ."""
    source = draw(features(min_rows))
    return source, draw(features(min_rows, source.shape[1]))


@dataclass(frozen=True, repr=False)
class Domains:
    """What a term sees of one step."""

    source: Tensor
    target: Tensor
    source_logits: Tensor
    target_logits: Tensor

    def __repr__(self) -> str:
        shown = [
            f.name for f in fields(self) if "logits" not in f.name or getattr(self, f.name).any()
        ]
        return ", ".join(
            f"{name}={getattr(self, name).round(decimals=3).tolist()}" for name in shown
        )


@st.composite
def domains(draw: st.DrawFn, min_rows: int = 1) -> Domains:
    source, target = draw(feature_pairs(min_rows))
    classes = draw(st.integers(2, 3))
    return Domains(source, target, *(draw(matrices(len(x), classes)) for x in (source, target)))


def rows_from(texts: list[list[str]], kind: str) -> Rows:
    """Each text's middle word is its aspect; as features, it is its words' lengths."""
    if kind == "features":
        return Rows(
            kind, {"features": np.array([[len(w) for w in (t * 5)[:5]] for t in texts], np.float32)}
        )
    joined = tuple(" ".join(words) for words in texts)
    if kind == "documents":
        return Rows(kind, {"texts": joined})
    spans = []
    for words in texts:
        end = len(" ".join(words[: len(words) // 2 + 1]))
        spans.append((end - len(words[len(words) // 2]), end))
    return Rows(
        kind, {"texts": joined, "aspects": tuple(spans), "mentions": tuple((s,) for s in spans)}
    )


def texts() -> st.SearchStrategy[list[list[str]]]:
    """The words of one to three short texts, with unknown words and other scripts among them."""
    return st.lists(
        st.lists(st.sampled_from(_WORDS), min_size=1, max_size=9), min_size=1, max_size=3
    )


def rows(kind: str) -> st.SearchStrategy[Rows]:
    """`texts` as rows of one of the `KINDS`."""
    return texts().map(lambda drawn: rows_from(drawn, kind))
