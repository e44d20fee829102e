"""LSTMs whose states are pooled by attention to the aspect."""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

import dakit
from dakit.nn import AdditiveScore, BilinearScore, Recurrent
from dakit_plugins.words.aspects.base import AspectEncoder, aspect_mean, aspect_tokens


class AttentionLstm(AspectEncoder):
    """AT-LSTM or, with `aspect_input`, ATAE-LSTM (Wang et al. 2016)."""

    def __init__(
        self, hidden: PositiveInt = 128, aspect_input: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.width, self.aspect_input = hidden, aspect_input

    def build(self, inputs: int) -> None:
        self.lstm = Recurrent(inputs * (1 + self.aspect_input), self.width, bidirectional=False)
        self.score = AdditiveScore(self.width, inputs)
        self.output = nn.Linear(2 * self.width, self.width, bias=False)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        inputs = vectors = self.embed(batch)
        if self.aspect_input:
            inputs = torch.cat([vectors, batch.layout.spread(aspect_mean(batch, vectors))], 1)
        return {"vectors": vectors, "states": self.lstm(inputs, batch.layout)}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        layout, states = batch.layout, tokens["states"]
        weights = layout.softmax(self.score(states, layout, aspect_mean(batch, tokens["vectors"])))
        last = states.index_select(0, layout.tensor(layout.offsets[1:] - 1))
        features = self.output(torch.cat([layout.sum(states, weights), last], 1)).tanh()
        return dakit.Encoding(features, tokens | {"attention": weights})


class InteractiveAttention(AspectEncoder):
    """IAN (Ma et al. 2017): text and aspect have an LSTM each, and attend to each other's mean."""

    def __init__(
        self, hidden: PositiveInt = 128, bidirectional: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.hidden, self.bidirectional = hidden, bidirectional

    def build(self, inputs: int) -> None:
        self.text_lstm = Recurrent(inputs, self.hidden, bidirectional=self.bidirectional)
        self.aspect_lstm = Recurrent(inputs, self.hidden, bidirectional=self.bidirectional)
        self.width = self.text_lstm.width
        self.text_score = BilinearScore(self.width, self.width)
        self.aspect_score = BilinearScore(self.width, self.width)

    def token_states(self, batch: dakit.Batch) -> dict[str, Tensor]:
        vectors = self.embed(batch)
        return {"vectors": vectors, "states": self.text_lstm(vectors, batch.layout)}

    def pool(self, batch: dakit.Batch, tokens: dict[str, Tensor]) -> dakit.Encoding:
        texts, text = batch.layout, tokens["states"]
        vectors, aspects = aspect_tokens(batch, tokens["vectors"])
        aspect = self.aspect_lstm(vectors, aspects)
        on_text = texts.softmax(self.text_score(text, texts, aspects.mean(aspect)))
        on_aspect = aspects.softmax(self.aspect_score(aspect, aspects, texts.mean(text)))
        features = torch.cat([texts.sum(text, on_text), aspects.sum(aspect, on_aspect)], 1)
        return dakit.Encoding(features, tokens | {"attention": on_text})
