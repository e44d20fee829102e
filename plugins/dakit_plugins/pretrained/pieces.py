"""The preprocessor of a pretrained transformer."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

import dakit
from dakit.hub import load_pretrained
from dakit.nn import Marked

# A document that is too long keeps this share from its start, and the rest from its end.
_HEAD_SHARE = 0.25
_TEXTS_A_CALL = 1000


class Pieces(dakit.Preprocessor):
    """Gives a text between its model's first and last special tokens.

    An aspect is repeated after the text as a second segment, and marked where it stands.
    The run keeps the tokenizer and the model's configuration, so it loads with no download.
    """

    def __init__(self, model: str, max_tokens: int) -> None:
        self.model, self.max_tokens = model, max_tokens
        self.pretrained: Any = None
        """The model that each group starts from; None once a run is opened."""
        self.mask_piece: Any = None

    def fit(self, corpus: dakit.Corpus) -> None:
        tokenizer, self.pretrained = (
            _stand_in(corpus) if corpus.made_up else load_pretrained(self.model)
        )
        self.mask_piece = tokenizer.mask_token_id
        definition = tokenizer.backend_tokenizer.to_str()
        self.load_state(
            {"tokenizer": definition, "config": self.pretrained.config.to_json_string(False)}
        )

    def state(self) -> dict[str, Any]:
        return self.fitted

    def load_state(self, state: dict[str, Any]) -> None:
        self.fitted, self.config = state, json.loads(state["config"])
        self.tokenizer = Tokenizer.from_str(state["tokenizer"])
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        # A user's "[SEP]" is text.
        self.tokenizer.encode_special_tokens = True
        pair = self.tokenizer.encode("a", "a")
        first, *_, last = (
            place for place, special in enumerate(pair.special_tokens_mask) if not special
        )
        self.opening, self.closing = pair.ids[:first], pair.ids[last + 1 :]
        self.between = [
            i
            for i, s in zip(pair.ids[first:last], pair.special_tokens_mask[first:], strict=False)
            if s
        ]
        self.second_segment = pair.type_ids[-1]
        # RoBERTa counts positions from 2.
        limit = min(self.max_tokens, self.config.get("max_position_embeddings", 514) - 2)
        self.room = limit - len(self.opening) - len(self.closing)

    def __call__(self, rows: dakit.Rows) -> dakit.Batch:
        prepare = self._aspects if rows.aspects else self._documents
        return dakit.Batch.join(list(map(prepare, rows.chunks(_TEXTS_A_CALL))))

    def truncated(self, rows: dakit.Rows) -> int:
        if not hasattr(self, "fitted"):
            self.fit(dakit.Corpus([rows]))
        # A piece stands for at least one byte.
        long = dakit.Rows(tuple(text for text in rows.texts if len(text.encode()) > self.room))
        return sum(
            len(text) > self.room
            for part in long.chunks(_TEXTS_A_CALL)
            for text in self._encoded(part.texts)
        )

    def spell(self, rows: dakit.Rows) -> list[str]:
        return [
            self.tokenizer.decode([piece], False) for piece in self(rows).tokens["piece"].tolist()
        ]

    def _encoded(self, texts: Sequence[str]) -> list[Any]:
        return self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)

    def _documents(self, rows: dakit.Rows) -> dakit.Batch:
        head, pieces = int(self.room * _HEAD_SHARE), []
        for ids in (text.ids for text in self._encoded(rows.texts)):
            kept = ids[:head] + ids[head - self.room :] if len(ids) > self.room else ids
            pieces.append([*self.opening, *kept, *self.closing])
        flat = torch.from_numpy(np.concatenate(pieces, dtype=np.int32))
        return dakit.Batch(dakit.Segments(list(map(len, pieces))), {"piece": flat})

    def _aspects(self, rows: dakit.Rows) -> dakit.Batch:
        texts = self.tokenizer.encode_batch(list(rows.texts), add_special_tokens=False)
        # A text of marks that the tokenizer drops still needs a token to point at.
        ids = [text.ids or self.closing[:1] for text in texts]
        spans = np.array([span for text in texts for span in text.offsets or [(0, 0)]])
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


def _stand_in(corpus: dakit.Corpus) -> tuple[Any, Any]:
    """A tiny, untrained BERT that knows the corpus's words."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = [
        word for rows in corpus.training for text in rows.texts for word in text.lower().split()
    ]
    pieces = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=12,
        num_hidden_layers=2,
        intermediate_size=16,
        num_attention_heads=2,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return BertTokenizer(vocab={p: n for n, p in enumerate(pieces)}), BertModel(config)
