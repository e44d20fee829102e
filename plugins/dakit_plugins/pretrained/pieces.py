"""The preprocessor of a pretrained transformer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from tokenizers import Tokenizer

import dakit
from dakit.hub import (
    Checkpoint,
    Pretrained,
    load_text_model,
    load_tokenizer,
    refuse_unreadable,
    unreadable_share,
)
from dakit.nn import Marked
from dakit_plugins.pretrained.card import Pooling, card_pooling, card_prefix

MASKED = "masked"
"""The entry of `Batch.host` that says which rows have had pieces masked."""

_TEXTS_A_CALL = 1000


@dataclass(frozen=True)
class TextOptions:
    """The options of `Transformer` that decide what a row's features are."""

    checkpoint: Checkpoint
    multilingual: Checkpoint | None
    max_unreadable: float
    max_tokens: int
    start_share: float
    prefix: str
    pooling: Literal["auto", Pooling]
    tuned: bool


class Pieces(dakit.Preprocessor):
    """Gives a text, after its prefix, between its model's first and last special tokens.

    An aspect is repeated after the text as a second segment, and marked where it stands.
    The run keeps the tokenizer and the model's configuration, so it loads with no download.
    """

    def __init__(self, options: TextOptions) -> None:
        self.options = options
        self.pretrained: Pretrained | None = None
        """The model that each group starts from; None once a run is opened."""
        self.fitted: dict[str, Any] = {}
        self._decisions: list[str] = []

    def fit(self, corpus: dakit.Corpus) -> None:
        self._decisions = []
        tokenizer, self.pretrained, settings = self.load(corpus)
        state = {
            "tokenizer": tokenizer.backend_tokenizer.to_str(),
            "config": self.pretrained.config(),
            "mask_piece": tokenizer.mask_token_id,
        }
        self.load_state(state | settings)

    def load(self, corpus: dakit.Corpus) -> tuple[Any, Pretrained, dict[str, str]]:
        """The tokenizer and model for a corpus, with the model's name, prefix and pooling."""
        checkpoint, tokenizer = self._choose(corpus)
        prefix, pooling = self.options.prefix, self.options.pooling
        if prefix == "auto" and (prefix := card_prefix(checkpoint)):
            self._decisions.append(f"Texts get the prefix {prefix!r}, as {checkpoint.name} asks.")
        if pooling == "auto":
            # A card's pooling is for whole texts, and would lose the aspect.
            pooling = "mean" if corpus.training[0].aspects else card_pooling(checkpoint)
            if pooling != "mean":
                self._decisions.append(f"The pooling is {pooling}, as {checkpoint.name} asks.")
        model = load_text_model(checkpoint, tokenizer)
        pretrained = Pretrained.cached(model, checkpoint.version(), [pooling, self.options.tuned])
        return (
            tokenizer,
            pretrained,
            {"model": checkpoint.name, "prefix": prefix, "pooling": pooling},
        )

    def _choose(self, corpus: dakit.Corpus) -> tuple[Checkpoint, Any]:
        """The model that can read the training texts, and its tokenizer."""

        def read_by(checkpoint: Checkpoint) -> tuple[Any, list[float]]:
            tokenizer = load_tokenizer(checkpoint)
            return tokenizer, _unreadable(tokenizer, corpus.training)

        checkpoint, limit = self.options.checkpoint, self.options.max_unreadable
        tokenizer, shares = read_by(checkpoint)
        # A source-only recipe's target counts too, so that it gets its adapted twin's model.
        both = shares if len(shares) > 1 else shares + _unreadable(tokenizer, corpus.others[1:2])
        if max(both) > limit / 2 and (fallback := self.options.multilingual):
            domain = ("source", "target")[np.argmax(both)]
            self._decisions.append(
                f"{checkpoint.name} cannot read {max(both):.0%} of the {domain}'s texts, "
                f"so {fallback.name} is used."
            )
            checkpoint, (tokenizer, shares) = fallback, read_by(fallback)
        refuse_unreadable(checkpoint.name, shares, limit)
        shares += _unreadable(tokenizer, corpus.others)
        if max(shares) > limit / 2:
            self._decisions.append(
                f"{checkpoint.name} cannot read {max(shares):.0%} of one domain's texts. "
                "A multilingual `model` may do better."
            )
        return checkpoint, tokenizer

    def decisions(self) -> list[str]:
        return self._decisions

    def state(self) -> dict[str, Any]:
        return self.fitted

    def load_state(self, state: dict[str, Any]) -> None:
        # Runs of format 1 saved only the tokenizer and the configuration.
        self.fitted, self.name = state, state.get("model", self.options.checkpoint.name)
        self.pooling: Pooling = state.get("pooling", "mean")
        self.mask_piece: Any = state.get("mask_piece")
        prefix: str = state.get("prefix", "")
        self.tokenizer = Tokenizer.from_str(state["tokenizer"])
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        # A user's "[SEP]" is text.
        self.tokenizer.encode_special_tokens = True
        pair = self.tokenizer.encode("a", "a")
        first, *_, last = (
            place for place, special in enumerate(pair.special_tokens_mask) if not special
        )
        # Some tokenizers join a space to the word after it, so the prefix's goes with the text.
        self.space = prefix[len(prefix.rstrip()) :]
        prefix_ids = self.tokenizer.encode(prefix.rstrip(), add_special_tokens=False).ids
        self.opening, self.closing = pair.ids[:first] + prefix_ids, pair.ids[last + 1 :]
        self.between = [
            i
            for i, s in zip(pair.ids[first:last], pair.special_tokens_mask[first:], strict=False)
            if s
        ]
        self.second_segment = pair.type_ids[-1]
        # RoBERTa counts positions from 2.
        positions = json.loads(state["config"]).get("max_position_embeddings", 514) - 2
        self.room = min(self.options.max_tokens, positions) - len(self.opening) - len(self.closing)
        if self.room < 1:
            raise dakit.UserError(
                "The prefix and the special tokens leave no room for a text. "
                "Raise the encoder's max_tokens, or shorten its prefix."
            )

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        prepare = self._aspects if rows.aspects else self._documents
        batch = dakit.Batch.join(list(map(prepare, rows.chunks(_TEXTS_A_CALL))))
        return replace(batch, host={MASKED: np.zeros(len(batch), bool)})

    def truncated(self, rows: dakit.Rows) -> int:
        if not self.fitted:
            self.fit(dakit.Corpus([rows]))
        # A piece stands for at least one byte.
        long = [text for text in rows.texts if len(text.encode()) > self.room]
        return sum(
            len(text) > self.room
            for start in range(0, len(long), _TEXTS_A_CALL)
            for text in self._encoded(long[start : start + _TEXTS_A_CALL])
        )

    def spell(self, rows: dakit.Rows) -> list[str]:
        return [
            self.tokenizer.decode([piece], False) for piece in self(rows).tokens["piece"].tolist()
        ]

    def _encoded(self, texts: Sequence[str]) -> list[Any]:
        spaced = [self.space + text for text in texts]
        return self.tokenizer.encode_batch_fast(spaced, add_special_tokens=False)

    def _documents(self, rows: dakit.Rows) -> dakit.Batch:
        head, pieces = int(self.room * self.options.start_share), []
        for ids in (text.ids for text in self._encoded(rows.texts)):
            kept = ids[:head] + ids[head - self.room :] if len(ids) > self.room else ids
            pieces.append([*self.opening, *kept, *self.closing])
        flat = torch.from_numpy(np.concatenate(pieces, dtype=np.int32))
        return dakit.Batch(dakit.Segments(list(map(len, pieces))), {"piece": flat})

    def _aspects(self, rows: dakit.Rows) -> dakit.Batch:
        spaced = [self.space + text for text in rows.texts]
        texts = self.tokenizer.encode_batch(spaced, add_special_tokens=False)
        # A text of marks that the tokenizer drops still needs a token to point at.
        ids = [text.ids or self.closing[:1] for text in texts]
        spans = np.array([span for text in texts for span in text.offsets or [(0, 0)]])
        spans = (spans - len(self.space)).clip(0)
        marked = Marked.of(rows, dakit.Segments(list(map(len, ids))), *spans.T)
        aspects, flat = dakit.Segments(marked.stop - marked.first), np.concatenate(ids)
        kept, places = marked.windows(self.room - len(self.between) - aspects.lengths)
        opening, between, closing = map(len, (self.opening, self.between, self.closing))
        layout = dakit.Segments(opening + kept.lengths + between + aspects.lengths + closing)
        text_at = kept.ranges(layout.offsets[:-1] + opening)
        second = layout.offsets[1:] - closing - aspects.lengths
        fields = {
            name: np.zeros(layout.total, dtype)
            for name, dtype in (("piece", "i4"), ("segment", "i1"), ("aspect", "?"), ("tag", "i1"))
        }
        for special, starts in (
            (self.opening, layout.offsets[:-1]),
            (self.between, second - between),
            (self.closing, layout.offsets[1:] - closing),
        ):
            fields["piece"][starts[:, None] + np.arange(len(special))] = special
        fields["piece"][text_at] = flat[places]
        fields["piece"][aspects.ranges(second)] = flat[aspects.ranges(marked.first)]
        fields["segment"][dakit.Segments(aspects.lengths + closing).ranges(second)] = (
            self.second_segment
        )
        fields["aspect"][text_at] = marked.distances(kept, places) == 0
        fields["tag"][text_at] = marked.tags[places]
        return dakit.Batch(layout, {name: torch.from_numpy(each) for name, each in fields.items()})


def _unreadable(tokenizer: Any, domains: Sequence[dakit.Rows]) -> list[float]:
    return [unreadable_share(tokenizer.backend_tokenizer, rows.texts) for rows in domains]
