"""How an export reads documents, and the texts on which it is checked."""

from collections.abc import Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd

import dakit
from dakit_plugins.texts.samples import reviews

_VARIED = [
    "Fine",
    "lol u coming 2nite?? call me on 0800-123 :)",
    "Parliament passed the budget after a long debate, and markets fell by 2.5%.",
    "Scientists found that the river had warmed by two degrees since 1990.",
    "I wouldn't buy it again: it broke in a week, and nobody answered my e-mails.",
    "  Café  naïve\n Привет 你好 \N{THUMBS UP SIGN} [SEP] </s> <pad> ",
]
_LONG_WORDS = (40, 150, 1200)


def read_documents(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    texts = list(map(dakit.cell_text, table["text"]))
    for row, text in enumerate(texts, 1):
        if not text.strip():
            raise dakit.UserError(f"Row {row} cannot be predicted: empty text.")
    return {"texts": texts}


def varied_texts() -> pd.DataFrame:
    """Texts from one word to more than any model reads, each with an aspect."""
    lines = [(text, text.split()[0]) for text in _VARIED]
    words = " ".join(_VARIED[2:5]).split()
    for count, share in zip(_LONG_WORDS, (0, 1, 0.5), strict=True):
        long = list(islice(cycle(words), count))
        long.insert(int(share * count), "battery life")
        lines.append((" ".join(long), "battery life"))
    made = pd.DataFrame(lines, columns=["text", "aspect"])
    return pd.concat([made, reviews("target", [0, 1, 2])], ignore_index=True)
