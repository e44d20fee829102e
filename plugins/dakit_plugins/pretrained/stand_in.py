"""What takes a pretrained transformer's place in a check."""

import re
from typing import Any

import dakit
from dakit.hub import Pretrained, tiny_model
from dakit_plugins.pretrained.pieces import Pieces


class StandInPieces(Pieces):
    """Gives a tiny, untrained BERT that knows the training texts' words, and caches nothing."""

    def load(self, corpus: dakit.Corpus) -> tuple[Any, Pretrained, dict[str, str]]:
        from transformers import BertTokenizer

        texts = (text.lower() for rows in corpus.training for text in rows.texts)
        words = sorted({word for text in texts for word in re.findall(r"\w+|\S", text)})
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
        tokenizer = BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
        model = tiny_model("bert", vocab_size=len(pieces))
        asked = {"prefix": self.options.prefix, "pooling": self.options.pooling}
        return tokenizer, model, {k: v for k, v in asked.items() if v != "auto"}
