"""Lays sequences of any lengths into a nearly full rectangle."""

import heapq
from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dakit.interfaces.batch import Segments


def _round_up(count: int) -> int:
    """To one of a few sizes, since oneDNN compiles a kernel for each new shape."""
    return count + -count % (1 << max(count.bit_length() - 4, 1))


@dataclass(frozen=True)
class PackedGrid:
    """A [steps, width] grid in which each column holds several sequences, one after another.

    At least one empty slot parts two sequences. A recurrence that clears its state at empty slots
    therefore treats each sequence alone, in either direction, and wastes almost no work.
    """

    steps: int
    width: int
    step_of: NDArray[np.int64]
    column_of: NDArray[np.int64]

    @classmethod
    def pack(cls, layout: Segments) -> Self:
        spans = layout.lengths + 1
        width = _round_up(ceil(spans.sum() / _round_up(int(spans.max()))))
        columns, starts = [0] * len(spans), [0] * len(spans)
        loads = [(0, column) for column in range(width)]
        longest_first = np.argsort(-spans, kind="stable")
        for row, span in zip(longest_first.tolist(), spans[longest_first].tolist(), strict=True):
            starts[row], columns[row] = loads[0]
            heapq.heapreplace(loads, (starts[row] + span, columns[row]))
        steps = _round_up(max(max(loads)[0] - 1, 1))
        return cls(
            steps, width, layout.ranges(np.array(starts)), np.repeat(columns, layout.lengths)
        )
