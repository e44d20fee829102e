"""What takes a pretrained transformer's place in a check."""

import re
from typing import Any

import torch

import dakit
from dakit.hub import Pretrained
from dakit_plugins.pretrained.pieces import Pieces


class StandInPieces(Pieces):
    """Gives a tiny, untrained BERT that knows the training texts' words, and caches nothing."""

    def load(self, corpus: dakit.Corpus) -> tuple[Any, Pretrained, dict[str, str]]:
        from transformers import BertConfig, BertModel, BertTokenizer

        texts = (text.lower() for rows in corpus.training for text in rows.texts)
        words = sorted({word for text in texts for word in re.findall(r"\w+|\S", text)})
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
        tokenizer = BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
        config = BertConfig(
            vocab_size=len(pieces),
            hidden_size=12,
            num_hidden_layers=2,
            intermediate_size=16,
            num_attention_heads=2,
        )
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)
            model = BertModel(config)
        asked = {"prefix": self.options.prefix, "pooling": self.options.pooling}
        return tokenizer, Pretrained(model), {k: v for k, v in asked.items() if v != "auto"}
