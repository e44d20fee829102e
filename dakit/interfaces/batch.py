"""Rows as tensors. Tokens lie end to end, so there is no padding to leak or to pay for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

Indices = NDArray[np.int64]
_TOKENS_A_CHUNK = 12_000


class Segments:
    """Says which of a flat run of items belong to which row, and reduces over each row.

    Lengths stay on the host, so that no method waits for a device.
    """

    def __init__(self, lengths: ArrayLike, device: torch.device | str = "cpu") -> None:
        self.lengths: Indices = np.asarray(lengths, dtype=np.int64)
        self.offsets: Indices = np.zeros(len(self.lengths) + 1, np.int64)
        self.lengths.cumsum(out=self.offsets[1:])
        self.device = torch.device(device)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def total(self) -> int:
        return int(self.offsets[-1])

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """A host array on this layout's device."""
        tensor = torch.from_numpy(array)
        return tensor if self.device.type == "cpu" else tensor.to(self.device, non_blocking=True)

    def ranges(self, starts: Indices) -> Indices:
        """Each row's start, counted up over the row's length, end to end."""
        return np.arange(self.total) + (starts - self.offsets[:-1]).repeat(self.lengths)

    @cached_property
    def sizes(self) -> Tensor:
        """The lengths, as a tensor."""
        return self.tensor(self.lengths)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each item."""
        return self.tensor(np.repeat(np.arange(len(self)), self.lengths))

    @cached_property
    def positions(self) -> Tensor:
        """The place of each item in its row, from 0."""
        return self.tensor(self.ranges(np.zeros_like(self.lengths)))

    @cached_property
    def mask(self) -> Tensor:
        """[rows, longest]: true where `pad` puts an item."""
        return self.tensor(np.arange(self.lengths.max(initial=0)) < self.lengths[:, None])

    def pad(self, items: Tensor, value: float = 0.0) -> Tensor:
        """[items, ...] to [rows, longest, ...]."""
        padded = items.new_full((*self.mask.shape, *items.shape[1:]), value)
        return padded.index_put((self.rows, self.positions), items)

    def unpad(self, padded: Tensor) -> Tensor:
        """[rows, longest, ...] to [items, ...]."""
        return padded[self.rows, self.positions]

    def spread(self, per_row: Tensor) -> Tensor:
        """Repeat each row's value for each of its items."""
        return per_row.index_select(0, self.rows)

    def sum(self, items: Tensor, weights: Tensor | None = None) -> Tensor:
        """Each row's sum, with one optional weight an item."""
        if weights is not None:
            items = items * weights.to(items.dtype).view(-1, *[1] * (items.dim() - 1))
        return items.new_zeros(len(self), *items.shape[1:]).index_add_(0, self.rows, items)

    def mean(self, items: Tensor, weights: Tensor | None = None) -> Tensor:
        """Each row's mean, or weighted mean; zero where a row has no weight."""
        weights = items.new_ones(len(items)) if weights is None else weights.to(items.dtype)
        return self.sum(items, weights / self.spread(self.sum(weights).clamp_min(1e-12)))

    def max(self, items: Tensor) -> Tensor:
        """Each row's largest value in each column; zero for an empty row."""
        index = self.rows.view(-1, *[1] * (items.dim() - 1)).expand_as(items)
        empty = items.new_zeros(len(self), *items.shape[1:])
        return empty.scatter_reduce(0, index, items, "amax", include_self=False)

    def softmax(self, scores: Tensor) -> Tensor:
        """One score an item, normalised within each row."""
        weights = (scores - self.spread(self.max(scores.detach()))).exp()
        return weights / self.spread(self.sum(weights))

    def items(self, rows: slice) -> slice:
        """Where the items of some consecutive rows lie."""
        start, stop, _ = rows.indices(len(self))
        return slice(int(self.offsets[start]), int(self.offsets[stop]))


@dataclass(frozen=True)
class Batch:
    """Named tensors for some rows: a whole data set or a few of its rows."""

    layout: Segments
    tokens: dict[str, Tensor] = field(default_factory=dict)
    """Tensors with one entry a token, as `layout` describes."""
    rows: dict[str, Tensor] = field(default_factory=dict)
    """Tensors with one entry a row."""
    host_flags: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """Away from the CPU, copies of the boolean `tokens`."""
    host: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Arrays with one entry a row that stay on the host, such as the paths of files to read."""

    def __len__(self) -> int:
        return len(self.layout)

    def flags(self, name: str) -> NDArray[np.bool_]:
        """A boolean tensor of `tokens`, with no wait for the device."""
        return self.host_flags[name] if name in self.host_flags else self.tokens[name].cpu().numpy()

    def take(self, ids: Indices) -> Self:
        """The given rows, in that order."""
        layout = Segments(self.layout.lengths[ids], self.layout.device)
        places = layout.ranges(self.layout.offsets[ids])
        items, rows = layout.tensor(places), layout.tensor(ids)
        return type(self)(
            layout,
            {name: value.index_select(0, items) for name, value in self.tokens.items()},
            {name: value.index_select(0, rows) for name, value in self.rows.items()},
            {name: value[places] for name, value in self.host_flags.items()},
            {name: value[ids] for name, value in self.host.items()},
        )

    def part(self, rows: slice) -> Self:
        """Some consecutive rows, without a copy."""
        items = self.layout.items(rows)
        return type(self)(
            Segments(self.layout.lengths[rows], self.layout.device),
            {name: value[items] for name, value in self.tokens.items()},
            {name: value[rows] for name, value in self.rows.items()},
            {name: value[items] for name, value in self.host_flags.items()},
            {name: value[rows] for name, value in self.host.items()},
        )

    def chunks(self) -> list[Self]:
        """Parts that are large enough to be fast, and small enough to bound memory."""
        costs = (self.layout.lengths + 1).cumsum()
        starts = np.flatnonzero(np.diff(costs // _TOKENS_A_CHUNK, prepend=-1)).tolist()
        return [self.part(slice(*rows)) for rows in pairwise([*starts, len(self)])]

    def to(self, device: torch.device) -> Self:
        flags = [name for name, value in self.tokens.items() if value.dtype == torch.bool]
        return type(self)(
            Segments(self.layout.lengths, device),
            {name: value.to(device) for name, value in self.tokens.items()},
            {name: value.to(device) for name, value in self.rows.items()},
            {name: self.flags(name) for name in flags if device.type != "cpu"},
            self.host,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, in order."""
        first = parts[0]
        return cls(
            Segments(np.concatenate([part.layout.lengths for part in parts]), first.layout.device),
            {name: torch.cat([part.tokens[name] for part in parts]) for name in first.tokens},
            {name: torch.cat([part.rows[name] for part in parts]) for name in first.rows},
            {
                name: np.concatenate([part.flags(name) for part in parts])
                for name in first.host_flags
            },
            {name: np.concatenate([part.host[name] for part in parts]) for name in first.host},
        )
