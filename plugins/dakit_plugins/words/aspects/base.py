"""What the aspect-level baselines share."""

import numpy as np
from torch import Tensor

import dakit
from dakit_plugins.words.encoder import WordEncoder


class AspectEncoder(WordEncoder):
    """Its token states include `vectors`, the embedded words."""

    kinds = ("aspects",)


def aspect_mean(batch: dakit.Batch, items: Tensor) -> Tensor:
    return batch.layout.mean(items, batch.tokens["aspect"])


def aspect_tokens(batch: dakit.Batch, items: Tensor) -> tuple[Tensor, dakit.Segments]:
    """The aspects' own items, and their layout."""
    layout, marked = batch.layout, np.flatnonzero(batch.flags("aspect"))
    lengths = np.diff(marked.searchsorted(layout.offsets))
    return items.index_select(0, layout.tensor(marked)), dakit.Segments(lengths, layout.device)


def relative_distance(batch: dakit.Batch, like: Tensor) -> Tensor:
    """Each token's signed distance from the aspect, over the length of its text."""
    return batch.tokens["distance"].to(like.dtype) / batch.layout.spread(batch.layout.sizes)
