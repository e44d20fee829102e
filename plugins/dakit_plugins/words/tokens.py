"""Splits rows into lower-case words, and marks their aspects or sentences."""

import html
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

import dakit
from dakit.nn import Marked

_TOKEN = regex.compile(
    r"""
      [a-z]++(?![\w'’.])                              # most words, found quickly
    | (?:mrs?|ms|dr|st|vs|e\.g|i\.e)\.                # a full stop that ends no sentence
    | n['’]t\b | ['’](?:s|re|ve|ll|d|m)\b
    | \d+(?:[.,]\d+)+
    | [\p{Han}\p{Hiragana}]                           # written without spaces
    | (?:(?!n['’]t\b)[\w--[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]])+
    | \.{2,}
    | \n
    | (?=\S)\X                                        # any other mark; a whole emoji
    """,  # noqa: RUF001
    regex.VERBOSE | regex.IGNORECASE | regex.VERSION1,
)
# Stands in for a text of nothing but escaped spaces.
_NO_WORD = "\N{REPLACEMENT CHARACTER}"
_ROWS_AT_ONCE = 20_000
_STOPS = set(".!?。！？।؟")  # noqa: RUF001


def _normal(token: str) -> str:
    token = unicodedata.normalize("NFC", token).lower().replace("’", "'")  # noqa: RUF001
    return "..." if token.startswith("..") else token


@dataclass(frozen=True)
class Limits:
    tokens: int
    """In a row or, where `sentences` is set, in a sentence."""
    sentences: int | None = None


@dataclass(frozen=True)
class Tokenised:
    words: list[str]
    """The distinct words, in order of appearance."""
    numbers: NDArray[np.int32]
    """Each token's place in `words`."""
    lengths: NDArray[np.int64]
    marks: dict[str, NDArray[Any]]
    """Further values for each token."""
    truncated: int


def tokenise(rows: dakit.Rows, limits: Limits) -> Tokenised:
    """Every row gets at least one token."""
    if not rows.aspects:
        return tokenise_texts(rows.texts, limits)
    return _joined([_aspects(part, limits) for part in rows.chunks(_ROWS_AT_ONCE)])


def tokenise_texts(texts: Sequence[str], limits: Limits) -> Tokenised:
    starts = range(0, len(texts), _ROWS_AT_ONCE)
    return _joined([_documents(texts[start : start + _ROWS_AT_ONCE], limits) for start in starts])


def _joined(parts: Sequence[Tokenised]) -> Tokenised:
    words: dict[str, int] = defaultdict(count().__next__)
    numbers = [np.array([words[w] for w in part.words], np.int32)[part.numbers] for part in parts]
    return Tokenised(
        list(words),
        np.concatenate(numbers),
        np.concatenate([part.lengths for part in parts]),
        {name: np.concatenate([part.marks[name] for part in parts]) for name in parts[0].marks},
        sum(part.truncated for part in parts),
    )


class _TokenTable:
    """The tokens of many texts. Each distinct chunk between two spaces is matched only once."""

    def __init__(self, texts: Iterable[str], breaks: bool) -> None:
        chunks: dict[str, int] = defaultdict(count().__next__)
        found, counts = array("i"), []
        for text in texts:
            found.extend(map(chunks.__getitem__, parts := text.split(" ")))
            counts.append(len(parts))
        words: dict[str, int] = defaultdict(count().__next__)
        tokens, sizes = array("i"), []
        for chunk in chunks:
            spans = _spans(chunk, breaks)
            for start, end in spans:
                tokens.extend((words[_normal(chunk[start:end])], start, end))
            sizes.append(len(spans))
        self.words, self._texts, self._found = (
            list(words),
            dakit.Segments(counts),
            np.asarray(found),
        )
        self._widths = np.array([len(chunk) + 1 for chunk in chunks])
        distinct, self._table = dakit.Segments(sizes), np.asarray(tokens).reshape(-1, 3)
        self._each = dakit.Segments(distinct.lengths[self._found])
        self._places = self._each.ranges(distinct.offsets[self._found])
        self.numbers = self._table[self._places, 0]
        self.layout = dakit.Segments(np.diff(self._each.offsets[self._texts.offsets]))

    def spans(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Where in its text each token starts and ends."""
        starts = dakit.Segments(self._widths[self._found]).offsets
        starts = starts[:-1] - np.repeat(starts[self._texts.offsets[:-1]], self._texts.lengths)
        starts = np.repeat(starts, self._each.lengths)
        return starts + self._table[self._places, 1], starts + self._table[self._places, 2]


def _spans(chunk: str, breaks: bool) -> list[tuple[int, int]]:
    if chunk.isascii() and chunk.isalpha():
        return [(0, len(chunk))]
    return [match.span() for match in _TOKEN.finditer(chunk) if breaks or match[0] != "\n"]


def _documents(texts: Sequence[str], limits: Limits) -> Tokenised:
    split = _TokenTable((html.unescape(text).strip() or _NO_WORD for text in texts), breaks=True)
    words, numbers, lengths = split.words, split.numbers, split.layout.lengths
    row = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    breaks = np.array([word == "\n" for word in words])[numbers]
    stops = np.array([word in _STOPS for word in words])[numbers]
    starts = np.diff(row, prepend=-1).astype(bool)
    starts[1:] |= breaks[:-1] | (stops[:-1] & ~stops[1:])
    numbers, row, starts = numbers[~breaks], row[~breaks], starts[~breaks]

    place, first = np.arange(len(row), dtype=np.int32), np.diff(row, prepend=-1).astype(bool)
    if limits.sentences is None:
        keep = _since(first, place) < limits.tokens
    else:
        keep = _since(starts, place) < limits.tokens
        keep &= _since(first, starts.cumsum(dtype=np.int32)) < limits.sentences
    return Tokenised(
        words,
        numbers[keep],
        np.bincount(row[keep]),
        {"starts_sentence": starts[keep]},
        len(np.unique(row[~keep])),
    )


def _since(marks: NDArray[np.bool_], counter: NDArray[Any]) -> NDArray[Any]:
    """How far a rising counter has come since the last mark."""
    return counter - np.maximum.accumulate(np.where(marks, counter, 0))


def _aspects(rows: dakit.Rows, limits: Limits) -> Tokenised:
    split = _TokenTable(rows.texts, breaks=False)
    marked = Marked.of(rows, split.layout, *split.spans())
    kept, places = marked.windows(limits.tokens)
    distance = marked.distances(kept, places).astype(np.int32)
    marks = {"aspect": distance == 0, "distance": distance, "tag": marked.tags[places]}
    truncated = int((split.layout.lengths > limits.tokens).sum())
    return Tokenised(split.words, split.numbers[places], kept.lengths, marks, truncated)
