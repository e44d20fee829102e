"""Tells whether a pretrained tokenizer can read some texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from dakit.utils.errors import UserError

_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS, _SAMPLED_PIECES = 400, 600, 1000
_MOST_LOST_LETTERS = 0.25
_SHORT_WORD, _FRAGMENT = 7, 2.3
_MOST_FOREIGN_PIECES, _MOST_LETTER_PIECES = 0.2, 1000
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}]|[\p{L}\p{M}--\p{Han}--\p{Hiragana}]+", regex.VERSION1)
_ADDRESS = regex.compile(r"\S*(?:://|www\.|@)\S*")


def unreadable_share(tokenizer: Any, texts: Sequence[str], fragments: bool = True) -> float:
    """The share of the texts that lose over a quarter of their letters, in an even sample.

    A word is lost if it has an unknown piece. With `fragments`, so is a short word that is split,
    and a long one that is spelt out: jargon splits only long words, and a foreign language splits
    its common ones too. Short pieces are normal in a vocabulary of letters, or of other scripts
    than ASCII, so that is judged by unknown pieces alone.

    `tokenizer` is a `tokenizers.Tokenizer` that does not pad.
    """
    sample = texts[:: len(texts) // _SAMPLED_TEXTS + 1]
    rows = [_WORD.findall(_ADDRESS.sub("", text[:_SAMPLED_CHARACTERS])) for text in sample]
    if not (rows := [row for row in rows if row]):
        return 0.0
    words = list({word for row in rows for word in row})
    fragments = fragments and _holds_ascii_words(tokenizer)
    # A cased vocabulary may know a word in only one of these spellings.
    lost = _lost(tokenizer, words, fragments) & _lost(
        tokenizer, [*map(str.lower, words)], fragments
    )
    lost_letters = dict(zip(words, lost * [*map(len, words)], strict=True))
    shares = [sum(map(lost_letters.__getitem__, row)) / sum(map(len, row)) for row in rows]
    return float(np.mean(np.array(shares) > _MOST_LOST_LETTERS))


def refuse_unreadable(model: str, shares: Sequence[float], limit: float) -> None:
    """Raise if the source's or the target's `unreadable_share` is over the limit."""
    for domain, share in zip(("source", "target"), shares, strict=False):
        if share > limit:
            example = "" if model == _MULTILINGUAL else f", such as {_MULTILINGUAL}"
            raise UserError(
                f"The model {model} cannot read {share:.0%} of the {domain}'s texts: their words "
                f"are unknown to it, or fall into fragments.\nSet `model` to one that knows their "
                f"language{example}. To go on with this one, set `max_unreadable` to 1."
            )


def _holds_ascii_words(tokenizer: Any) -> bool:
    if tokenizer.get_vocab_size() <= _MOST_LETTER_PIECES:
        return False
    ids = range(0, tokenizer.get_vocab_size(), tokenizer.get_vocab_size() // _SAMPLED_PIECES + 1)
    pieces = tokenizer.decode_batch([[piece] for piece in ids])
    return sum(not piece.isascii() for piece in pieces) <= _MOST_FOREIGN_PIECES * len(pieces)


def _lost(tokenizer: Any, words: Sequence[str], fragments: bool) -> NDArray[np.bool_]:
    encodings = tokenizer.encode_batch_fast([f" {w}" for w in words], add_special_tokens=False)
    # The only special piece that letters can give is the unknown one.
    special = {i for i, piece in tokenizer.get_added_tokens_decoder().items() if piece.special}
    unknown = np.array([not special.isdisjoint(each.ids) for each in encodings])
    pieces, letters = np.array([*map(len, encodings)]), np.array([*map(len, words)])
    shattered = (pieces > 1) & ((letters <= _SHORT_WORD) | (letters <= _FRAGMENT * pieces))
    return unknown | (pieces == 0) | (shattered & fragments)
