"""DIFD's recurrent baselines in plain PyTorch, on frozen vectors. Nothing here uses dakit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from plain import domain_loss, length_mask, paired_batches, reverse, run_lstm
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

WIDTH = 128


def attend(scores: Tensor, states: Tensor, lengths: Tensor) -> Tensor:
    return (scores.masked_fill(~length_mask(lengths)[..., None], -1e9).softmax(1) * states).sum(1)


def mean(states: Tensor, lengths: Tensor) -> Tensor:
    return (states * length_mask(lengths)[..., None]).sum(1) / lengths[:, None]


class AttentionLstm(nn.Module):
    features = WIDTH

    def __init__(self, aspect_input: bool) -> None:
        super().__init__()
        self.aspect_input = aspect_input
        self.lstm = nn.LSTM(100 * (1 + aspect_input), WIDTH, batch_first=True)
        self.state, self.query = nn.Linear(WIDTH, WIDTH), nn.Linear(100, WIDTH)
        self.score, self.output = nn.Linear(WIDTH, 1), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, text: Tensor, lengths: Tensor, aspect: Tensor, sizes: Tensor, _: Any) -> Any:
        query = mean(aspect, sizes)[:, None]
        inputs = torch.cat([text, query.expand_as(text)], 2) if self.aspect_input else text
        states = run_lstm(self.lstm, inputs, lengths)
        pooled = attend(
            self.score((self.state(states) + self.query(query)).tanh()), states, lengths
        )
        last = states[torch.arange(len(states)), lengths - 1]
        return self.output(torch.cat([pooled, last], 1)).tanh(), None


class InteractiveAttention(nn.Module):
    features = 2 * WIDTH

    def __init__(self, both_ways: bool) -> None:
        super().__init__()
        hidden = WIDTH // (1 + both_ways)
        self.lstms = nn.ModuleList(
            nn.LSTM(100, hidden, batch_first=True, bidirectional=both_ways) for _ in range(2)
        )
        self.queries = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(2))

    def forward(self, text: Tensor, lengths: Tensor, aspect: Tensor, sizes: Tensor, _: Any) -> Any:
        text = run_lstm(self.lstms[0], text, lengths)
        aspect = run_lstm(self.lstms[1], aspect, sizes)
        text_mean, aspect_mean = mean(text, lengths), mean(aspect, sizes)
        on_text = (text @ self.queries[0](aspect_mean)[..., None]).tanh()
        on_aspect = (aspect @ self.queries[1](text_mean)[..., None]).tanh()
        pooled = attend(on_text, text, lengths), attend(on_aspect, aspect, sizes)
        return torch.cat(pooled, 1), text_mean


class RecurrentAttention(nn.Module):
    features = WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(100, WIDTH // 2, batch_first=True, bidirectional=True)
        self.scores, self.combine = nn.Linear(WIDTH + 1, 3), nn.GRUCell(WIDTH + 1, WIDTH)

    def forward(self, text: Tensor, lengths: Tensor, *others: Tensor) -> Any:
        states = run_lstm(self.lstm, text, lengths)
        distance = (others[-1] / lengths[:, None])[..., None]
        memory, query = torch.cat([states * (1 - distance.abs()), distance], 2), None
        for scores in self.scores(memory).split(1, 2):
            query = self.combine(attend(scores, memory, lengths), query)
        return query, None


ENCODERS: dict[str, Callable[[], Any]] = {
    "at-lstm": partial(AttentionLstm, aspect_input=False),
    "atae-lstm": partial(AttentionLstm, aspect_input=True),
    "ian": partial(InteractiveAttention, both_ways=False),
    "ram": RecurrentAttention,
    "iatn": partial(InteractiveAttention, both_ways=True),
}


def epoch_of(data: dict[str, Any], method: str) -> Callable[[], None]:
    encoder, adapts = ENCODERS[method](), method == "iatn"
    head, discriminator = nn.Linear(encoder.features, 3), nn.Linear(WIDTH, 2)
    optimizer = torch.optim.Adam(nn.ModuleList([encoder, head, discriminator]).parameters())

    def embedded(words: list[Tensor]) -> tuple[Tensor, Tensor]:
        vectors = F.embedding(pad_sequence(words, batch_first=True), data["vectors"])
        return F.dropout(vectors, 0.5), torch.tensor(list(map(len, words)))

    def epoch() -> None:
        for source, target in paired_batches(data["source"], data["target"], 32, data["steps"]):
            rows = source + target * adapts
            features, means = encoder(
                *embedded([row["word"] for row in rows]),
                *embedded([row["word"][row["aspect"].bool()] for row in rows]),
                pad_sequence([row["distance"] for row in rows], batch_first=True),
            )
            labels = torch.stack([row["label"] for row in source])
            loss = F.cross_entropy(head(F.dropout(features[: len(source)], 0.3)), labels)
            if adapts:
                loss += domain_loss(discriminator, *reverse(means).tensor_split([len(source)]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return epoch
