"""The preprocessor of a pretrained transformer."""

import json
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

import dakit
from dakit_plugins.words.hub import load_pretrained
from dakit_plugins.words.spans import aspect_window, covering, mention_tags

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
        encoded = []
        for start in range(0, len(rows), _TEXTS_A_CALL):
            texts = list(rows.texts[start : start + _TEXTS_A_CALL])
            for row, text in enumerate(
                self.tokenizer.encode_batch(texts, add_special_tokens=False), start
            ):
                encoded.append(
                    self._aspect(rows, row, text) if rows.aspects else self._document(text)
                )
        fields = {name: np.concatenate([row[name] for row in encoded]) for name in encoded[0]}
        layout = dakit.Segments([len(row["piece"]) for row in encoded])
        return dakit.Batch(
            layout, {name: torch.from_numpy(values) for name, values in fields.items()}
        )

    def truncated(self, rows: dakit.Rows) -> int:
        if not hasattr(self, "fitted"):
            self.fit(dakit.Corpus([rows]))
        texts = (self.tokenizer.encode(text, add_special_tokens=False) for text in rows.texts)
        return sum(len(text) > self.room for text in texts)

    def spell(self, rows: dakit.Rows) -> list[str]:
        return [
            self.tokenizer.decode([piece], False) for piece in self(rows).tokens["piece"].tolist()
        ]

    def _document(self, text: Any) -> dict[str, Any]:
        ids, head = text.ids, int(self.room * _HEAD_SHARE)
        if len(ids) > self.room:
            ids = ids[:head] + ids[head - self.room :]
        return {"piece": np.array([*self.opening, *ids, *self.closing], np.int32)}

    def _aspect(self, rows: dakit.Rows, row: int, text: Any) -> dict[str, Any]:
        # A text of marks that the tokenizer drops still needs a token to point at.
        ids, offsets = text.ids or self.closing, text.offsets or [(0, 0)]
        starts, ends = map(list, zip(*offsets, strict=True))
        asked = covering(rows.aspects[row], starts, ends)
        second = [*self.between, *ids[asked.start : asked.stop], *self.closing]
        room = self.room + len(self.closing) - len(second)
        window = aspect_window(len(ids), asked, room, rows.texts[row][slice(*rows.aspects[row])])
        around = len(self.opening), len(second)
        places = np.arange(len(ids))[window]
        pieces = np.array([*self.opening, *ids[window], *second], np.int32)
        in_second = np.arange(len(pieces)) >= len(pieces) - len(asked) - len(self.closing)
        return {
            "piece": pieces,
            "segment": in_second.astype(np.int8) * self.second_segment,
            "aspect": np.pad((places >= asked.start) & (places < asked.stop), around),
            "tag": np.pad(
                np.array(mention_tags(rows.mentions[row], starts, ends)[window], np.int8), around
            ),
        }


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
