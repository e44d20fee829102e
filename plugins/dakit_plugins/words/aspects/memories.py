"""Encoders that read a position-weighted memory in several hops."""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit.nn import Recurrent
from dakit_plugins.words.aspects.base import AspectEncoder, aspect_mean, relative_distance


class MemoryNetwork(AspectEncoder):
    """MemNet (Tang et al. 2016): hops with shared weights over the words outside the aspect."""

    def __init__(self, hops: PositiveInt = 3, **options: Any) -> None:
        super().__init__(**options)
        self.hops = hops

    def build(self, inputs: int) -> None:
        self.width = inputs
        self.memory_score = nn.Linear(inputs, 1)
        self.query_score = nn.Linear(inputs, 1, bias=False)
        self.carry = nn.Linear(inputs, inputs)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        vectors = self.embed(batch)
        return {"vectors": vectors, "states": vectors}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        layout, states = batch.layout, tokens["states"]
        memory = states * (1 - relative_distance(batch, states).abs())[:, None]
        query, scores = aspect_mean(batch, tokens["vectors"]), self.memory_score(memory)
        for _ in range(self.hops):
            # A weighted mean is the softmax over the context, and reads zero where there is none.
            weights = (scores + layout.spread(self.query_score(query))).tanh().exp()[:, 0]
            query = layout.mean(memory, weights * ~batch.tokens["aspect"]) + self.carry(query)
        return dakit.Encoding(query, tokens)


class RecurrentAttention(AspectEncoder):
    """RAM (Chen et al. 2017): a GRU combines several attentions over BiLSTM states.

    Its score is linear, so the query and aspect cancel in the softmax and are left out of it.
    """

    def __init__(self, hidden: PositiveInt = 64, hops: PositiveInt = 3, **options: Any) -> None:
        super().__init__(**options)
        self.hidden, self.hops = hidden, hops

    def build(self, inputs: int) -> None:
        self.lstm = Recurrent(inputs, self.hidden)
        self.width = self.lstm.width
        self.scores = nn.Linear(self.width + 1, self.hops, bias=False)
        self.combine = nn.GRUCell(self.width + 1, self.width)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        return {"states": self.lstm(self.embed(batch), batch.layout)}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        distance = relative_distance(batch, tokens["states"])[:, None]
        memory = torch.cat([tokens["states"] * (1 - distance.abs()), distance], 1)
        query = memory.new_zeros(len(batch), self.width)
        for weights in batch.layout.softmax(self.scores(memory)).unbind(1):
            query = self.combine(batch.layout.sum(memory, weights), query)
        return dakit.Encoding(query, tokens | {"attention": weights})
