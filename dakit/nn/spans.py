"""From spans of characters to the tokens of many texts at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dakit.interfaces.batch import Segments
from dakit.interfaces.rows import Rows
from dakit.utils.errors import UserError

TAGS = 3
_OUTSIDE, _BEGIN, _INSIDE = range(TAGS)
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Marked:
    """Where each row's aspect and mentions lie among tokens that run end to end."""

    rows: Rows
    layout: Segments
    first: Numbers
    stop: Numbers
    """Each row's aspect is the tokens from `first` to before `stop`: at least one."""
    tags: NDArray[np.int8]

    @classmethod
    def of(cls, rows: Rows, layout: Segments, starts: Any, ends: Any) -> Self:
        """`starts` and `ends` count characters from the start of each token's text."""
        origins = np.cumsum([0, *(len(text) + 1 for text in rows.texts)])
        starts, ends = (each + np.repeat(origins[:-1], layout.lengths) for each in (starts, ends))

        def covering(spans: Sequence[Any], row: Numbers) -> tuple[Numbers, Numbers]:
            start, end = np.array(spans, np.int64).reshape(-1, 2).T + origins[row]
            first = ends.searchsorted(start, "right")
            first = first.clip(layout.offsets[row], layout.offsets[row + 1] - 1)
            return first, np.maximum(starts.searchsorted(end), first + 1)

        everyone = np.arange(len(rows))
        owners = np.repeat(everyone, list(map(len, rows.mentions)))
        first, stop = covering(list(chain.from_iterable(rows.mentions)), owners)
        mentions, tags = Segments(stop - first), np.full(layout.total, _OUTSIDE, np.int8)
        tags[mentions.ranges(first)] = _INSIDE
        tags[first] = _BEGIN
        return cls(rows, layout, *covering(rows.aspects, everyone), tags)

    def windows(self, limits: Numbers | int) -> tuple[Segments, Numbers]:
        """At most `limits` tokens a row, centred on the aspect as far as the text allows.

        Gives their layout and their places.
        """
        sizes, offsets = self.stop - self.first, self.layout.offsets
        for row in np.flatnonzero(sizes > limits):
            spelling = self.rows.texts[row][slice(*self.rows.aspects[row])]
            raise UserError(
                f"The aspect {spelling[:60]!r} has {sizes[row]} tokens, which the encoder has no "
                "room for. Raise its max_tokens."
            )
        starts = np.minimum(self.first - (limits - sizes) // 2, offsets[1:] - limits)
        kept = Segments(np.minimum(self.layout.lengths, limits))
        return kept, kept.ranges(np.maximum(starts, offsets[:-1]))

    def distances(self, kept: Segments, places: Numbers) -> Numbers:
        """Each kept token's signed distance from its aspect."""
        first, stop = (np.repeat(each, kept.lengths) for each in (self.first, self.stop))
        return places - places.clip(first, stop - 1)
