"""DIFD, DAML and their baselines as one would write them in plain PyTorch. Nothing here uses dakit.

Each `*_epoch` function builds its model and returns a function that trains for one epoch.
They have the layers, dropout, frozen vectors and optimiser of dakit's recipes, and send both
domains through the encoder in one pass.
"""

from collections.abc import Callable
from itertools import chain, cycle, islice
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader


def run_lstm(lstm: nn.LSTM, inputs: Tensor, lengths: Tensor) -> Tensor:
    # One direction never reads its padding before a word, so it needs no packing.
    if not lstm.bidirectional:
        return lstm(inputs)[0]
    sequences = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(sequences)[0], batch_first=True)[0]


def length_mask(lengths: Tensor) -> Tensor:
    return torch.arange(int(lengths.max())) < lengths[:, None]


def paired_batches(source: list[Any], target: list[Any], size: int, steps: int) -> Any:
    loaders = [DataLoader(rows, size, shuffle=True, collate_fn=list) for rows in (source, target)]
    return islice(zip(*map(cycle, loaders), strict=False), steps)


def domain_loss(classifier: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    return sum(
        F.cross_entropy(classifier(features), torch.full((len(features),), domain))
        for domain, features in enumerate((source, target))
    )


def reverse(features: Tensor) -> Tensor:
    return features.detach() * 1.005 - features * 0.005


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


class DifdEncoder(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors)
        self.dropout = nn.Dropout(0.5)
        angles = torch.arange(200)[:, None] / 10_000 ** (torch.arange(0, 100, 2) / 100)
        self.positions = 0.1 * torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        self.lstm = nn.LSTM(100, 64, bidirectional=True, batch_first=True)
        self.allocation = nn.Sequential(
            nn.Linear(128, 128, bias=False), nn.Tanh(), nn.Linear(128, 2, bias=False)
        )
        self.query = nn.Linear(128, 128, bias=False)
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, rows: list[dict[str, Tensor]]) -> tuple[Tensor, ...]:
        words, aspect, tags = (
            pad_sequence([row[key] for row in rows], batch_first=True)
            for key in ("word", "aspect", "tag")
        )
        lengths = torch.tensor([len(row["word"]) for row in rows])
        mask = length_mask(lengths)
        inputs = self.dropout(self.embedding(words)) + self.positions[: words.shape[1]]
        states = run_lstm(self.lstm, inputs, lengths)
        shares = self.allocation(states).softmax(-1)
        invariant, specific = states * shares[..., :1], states * shares[..., 1:]
        query = self.query((invariant * aspect[..., None]).sum(1))
        scores = torch.tanh(invariant @ query[..., None] + self.bias)
        weights = scores.masked_fill(~mask[..., None], -torch.inf).softmax(1)
        return (weights * invariant).sum(1), specific, tags, mask


def tag_loss(tagger: nn.Module, specific: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    weights = 1 - tags[mask].bincount(minlength=3) / mask.sum()
    losses = F.cross_entropy(tagger(specific).transpose(1, 2), tags, weights, reduction="none")
    return ((losses * mask).sum(1) / mask.sum(1)).mean()


def difd_epoch(data: dict[str, Any]) -> Callable[[], None]:
    encoder, discriminator = DifdEncoder(data["vectors"]), mlp(128, 2)
    classifier = nn.Sequential(nn.Dropout(0.3), mlp(128, 3))
    taggers = nn.ModuleList(nn.Linear(128, 3) for _ in range(2))
    main = torch.optim.Adam(nn.ModuleList([encoder, classifier, taggers]).parameters(), 4e-3)
    adversary = torch.optim.Adam(discriminator.parameters(), 4e-3)

    def epoch() -> None:
        for source, target in paired_batches(data["source"], data["target"], 32, data["steps"]):
            halves = (part.tensor_split([len(source)]) for part in encoder(source + target))
            (f_s, *tokens_s), (f_t, *tokens_t) = zip(*halves, strict=True)
            loss = F.cross_entropy(classifier(f_s), torch.stack([row["label"] for row in source]))
            loss += 0.03 * domain_loss(discriminator, f_t, f_s)
            loss += 0.1 * (tag_loss(taggers[0], *tokens_s) + tag_loss(taggers[1], *tokens_t))
            main.zero_grad()
            loss.backward()
            main.step()
            adversary.zero_grad()
            (0.03 * domain_loss(discriminator, f_s.detach(), f_t.detach())).backward()
            adversary.step()

    return epoch


class AttentiveLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(200, 100, bidirectional=True, batch_first=True)
        self.score = nn.Sequential(nn.Linear(200, 200), nn.Tanh(), nn.Linear(200, 1, bias=False))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        states = run_lstm(self.lstm, inputs, lengths)
        scores = self.score(states).masked_fill(~length_mask(lengths)[..., None], -torch.inf)
        return (scores.softmax(1) * states).sum(1)


class DamlGroup(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.sentences = AttentiveLstm(), AttentiveLstm()
        self.classifier, self.prober = nn.Linear(200, 5), nn.Linear(200, 5)
        self.discriminator = nn.Linear(200, 2)

    def forward(self, vectors: Tensor, words: Tensor, sentences: Tensor) -> Tensor:
        encoded = self.words(vectors, words).split(sentences.tolist())
        return self.sentences(pad_sequence(encoded, batch_first=True), sentences)


def documents(rows: list[dict[str, Any]], vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    sentences = list(chain.from_iterable(row["sentences"] for row in rows))
    return (
        F.embedding(pad_sequence(sentences, batch_first=True), vectors),
        torch.tensor([len(sentence) for sentence in sentences]),
        torch.tensor([len(row["sentences"]) for row in rows]),
    )


def daml_epoch(data: dict[str, Any], method: str = "daml") -> Callable[[], None]:
    """Only real sentences reach the word layer: documents are not padded with empty ones."""
    groups = nn.ModuleList(DamlGroup() for _ in range(1 + (method == "daml")))
    optimizer = torch.optim.Adam(groups.parameters(), 1e-3)

    def epoch() -> None:
        for source, target in paired_batches(data["source"], data["target"], 50, data["steps"]):
            inputs = documents(source + target * (method != "naive"), data["vectors"])
            halves = [group(*inputs).tensor_split([len(source)]) for group in groups]
            labels, loss = torch.stack([row["label"] for row in source]), torch.zeros(())
            for g, (group, (d_s, d_t)) in enumerate(zip(groups, halves, strict=True)):
                loss += F.cross_entropy(group.classifier(d_s), labels)
                if method != "naive":
                    loss += domain_loss(group.discriminator, reverse(d_s), reverse(d_t))
                if method == "daml":
                    taught = groups[1 - g].classifier(halves[1 - g][1]).softmax(1).detach()
                    probed = group.prober(d_t).log_softmax(1)
                    loss += F.kl_div(probed, taught, reduction="batchmean")
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    return epoch
