"""The one recurrent layer behind every LSTM and GRU encoder."""

from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from dakit.interfaces.batch import Segments
from dakit.nn._cpu.cells import Cell, GruCell, LstmCell
from dakit.nn._cpu.packed_grid import PackedGrid
from dakit.nn._cpu.side_by_side import side_by_side
from dakit.nn._cpu.stepping import Stepping
from dakit.nn.products import dense, dtype_for

CellName = Literal["lstm", "gru"]

# With fewer gate values a step than this, Python's overhead outweighs what stepping saves.
_WORTH_STEPPING = 40_000


class Recurrent(nn.Module):
    """`nn.LSTM` or `nn.GRU` over sequences that lie end to end, with the same results.

    Torch's packed kernels are slow on the CPU, so there the sequences are packed into a grid.
    """

    def __init__(
        self, inputs: int, hidden: int, cell: CellName = "lstm", bidirectional: bool = True
    ) -> None:
        super().__init__()
        layer = nn.LSTM if cell == "lstm" else nn.GRU
        self.layer = layer(inputs, hidden, bidirectional=bidirectional, batch_first=True)
        self.cell: Cell = LstmCell() if cell == "lstm" else GruCell()
        self.directions = 2 if bidirectional else 1
        self.width = hidden * self.directions
        self.clearing: Tensor
        clearing = torch.tensor(self.cell.clearing).repeat_interleave(hidden)
        self.register_buffer("clearing", clearing, persistent=False)

    def forward(self, vectors: Tensor, layout: Segments, ids: Tensor | None = None) -> Tensor:
        """[tokens, width] states.

        With `ids`, token i reads `vectors[ids[i]]`, and each vector is projected only once.
        """
        ids = torch.arange(len(vectors), device=vectors.device) if ids is None else ids
        if not vectors.is_cpu:
            return self.packed(vectors.index_select(0, ids), layout)
        grid = PackedGrid.pack(layout)
        small = grid.width * self.directions * len(self.clearing) < _WORTH_STEPPING
        if isinstance(self.cell, LstmCell) and (small or len(ids) == len(vectors)):
            return self.fused(vectors, ids, grid)
        return self.stepped(vectors, ids, grid)

    def packed(self, inputs: Tensor, layout: Segments) -> Tensor:
        """Torch's own path, cuDNN on CUDA, without the packing helpers that wait for a device."""
        lengths, steps = layout.lengths, layout.ranges(np.zeros_like(layout.lengths))
        order = np.lexsort((-np.repeat(lengths, lengths), steps))
        sizes = torch.from_numpy(np.bincount(steps))
        states, _ = self.layer(PackedSequence(inputs.index_select(0, layout.tensor(order)), sizes))
        return states.data.index_select(0, layout.tensor(order.argsort()))

    def fused(self, vectors: Tensor, ids: Tensor, grid: PackedGrid) -> Tensor:
        """oneDNN's whole-sequence LSTM. One more input, set in empty slots, closes the gates."""
        dtype = dtype_for(vectors)
        table = F.pad(vectors.to(dtype), (0, 1, 0, 1))
        table[-1, -1] = 1
        zeros = table.new_zeros(1, grid.width, self.layer.hidden_size)

        def one_direction(
            table: Tensor, slots: Tensor, weight_ih: Tensor, *others: Tensor
        ) -> Tensor:
            index = torch.full((grid.steps * grid.width,), len(vectors)).index_copy_(0, slots, ids)
            weights = [torch.cat([weight_ih, self.clearing[:, None]], 1), *others]
            states, _, _ = torch.lstm(
                table.index_select(0, index).view(grid.steps, grid.width, -1),
                (zeros, zeros),
                [weight.to(dtype) for weight in weights],
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=False,
                batch_first=False,
            )
            return states.flatten(0, 1).index_select(0, slots)

        sides = [
            (table, torch.from_numpy(steps * grid.width + grid.column_of), *weights)
            for steps, weights in zip(self._steps(grid), self._weights(), strict=True)
        ]
        return torch.cat(side_by_side(one_direction, sides), 1).to(vectors.dtype)

    def stepped(self, vectors: Tensor, ids: Tensor, grid: PackedGrid) -> Tensor:
        """Projects each vector once, then steps through the grid."""
        weight_ih, weight_hh, bias_ih, bias_hh = map(
            torch.stack, zip(*self._weights(), strict=True)
        )
        # An LSTM adds its two biases; a GRU's reset gate scales the second.
        bias, step_bias = (
            (bias_ih + bias_hh, None)
            if isinstance(self.cell, LstmCell)
            else (bias_ih, bias_hh[:, None])
        )
        projected = dense(vectors, weight_ih.flatten(0, 1), bias.flatten())
        table = torch.cat([projected.view(-1, len(self.clearing)), self.clearing[None]])

        direction = np.arange(self.directions)
        step = np.stack(self._steps(grid), 1)
        slots = (step * self.directions + direction) * grid.width + grid.column_of[:, None]
        index = np.full((grid.steps, self.directions, grid.width), len(table) - 1)
        index.reshape(-1)[slots] = ids.numpy()[:, None] * self.directions + direction

        states = Stepping.apply(table, torch.from_numpy(index), weight_hh, step_bias, self.cell)
        in_order = states.flatten(0, 2).index_select(0, torch.from_numpy(slots.ravel()))
        return in_order.view(len(ids), self.width)

    def _steps(self, grid: PackedGrid) -> list[Any]:
        """For each direction, the step at which each token is read."""
        return [grid.step_of, grid.steps - 1 - grid.step_of][: self.directions]

    def _weights(self) -> list[list[Tensor]]:
        """For each direction: input weight, state weight, input bias, state bias."""
        return [list(weights) for weights in self.layer.all_weights]
