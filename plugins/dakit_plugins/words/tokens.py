"""Splits rows into lower-case words, and marks their aspects or sentences."""

import html
import unicodedata
from array import array
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

import dakit
from dakit_plugins.words.spans import aspect_window, covering, mention_tags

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


# A run tokenises its rows to fit, to train and to predict; a comparison does so for many runs.
@lru_cache(maxsize=12)
def tokenise(rows: dakit.Rows, limits: Limits) -> Tokenised:
    """Every row gets at least one token."""
    return _aspects(rows, limits) if rows.aspects else _documents(rows, limits)


def _distinct(spellings: dict[str, int], numbers: NDArray[Any]) -> tuple[list[str], NDArray[Any]]:
    """Each spelling is normalised once, however often it occurs."""
    words: dict[str, int] = defaultdict(count().__next__)
    merged = np.array([words[_normal(spelling)] for spelling in spellings], dtype=np.int32)
    return list(words), merged[numbers]


def _documents(rows: dakit.Rows, limits: Limits) -> Tokenised:
    spellings: dict[str, int] = defaultdict(count().__next__)
    found, lengths = array("i"), []
    for text in rows.texts:
        tokens = _TOKEN.findall(html.unescape(text).strip()) or [""]
        found.extend(map(spellings.__getitem__, tokens))
        lengths.append(len(tokens))
    words, numbers = _distinct(spellings, np.asarray(found))
    row = np.repeat(np.arange(len(rows), dtype=np.int32), lengths)
    breaks = np.array([word == "\n" for word in words])[numbers]
    stops = np.array([word in _STOPS for word in words])[numbers]
    starts = np.diff(row, prepend=-1).astype(bool)
    starts[1:] |= breaks[:-1] | (stops[:-1] & ~stops[1:])
    numbers, row, starts = numbers[~breaks], row[~breaks], starts[~breaks]

    place, first = np.arange(len(row)), np.diff(row, prepend=-1).astype(bool)
    if limits.sentences is None:
        keep = _since(first, place) < limits.tokens
    else:
        keep = _since(starts, place) < limits.tokens
        keep &= _since(first, starts.cumsum()) < limits.sentences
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
    spellings: dict[str, int] = defaultdict(count().__next__)
    found, tags, distances, lengths = array("i"), array("b"), array("i"), []
    truncated = 0
    parsed: dict[object, tuple[list[int], list[int], list[int], list[int]]] = {}

    for text, aspect, mentions in zip(rows.texts, rows.aspects, rows.mentions, strict=True):
        if (text, mentions) not in parsed:
            matches = [match for match in _TOKEN.finditer(text) if match[0] != "\n"]
            starts, ends = [m.start() for m in matches], [m.end() for m in matches]
            text_tags = mention_tags(mentions, starts, ends)
            parsed[text, mentions] = [spellings[m[0]] for m in matches], starts, ends, text_tags
        numbers, starts, ends, text_tags = parsed[text, mentions]
        asked = covering(aspect, starts, ends)
        window = aspect_window(len(numbers), asked, limits.tokens, text[slice(*aspect)])
        truncated += len(numbers) > limits.tokens
        found.extend(numbers[window])
        tags.extend(text_tags[window])
        distances.extend(range(window.start - asked.start, 0))
        distances.extend([0] * len(asked))
        distances.extend(range(1, window.stop - asked.stop + 1))
        lengths.append(window.stop - window.start)
    distance = np.asarray(distances)
    marks = {"aspect": distance == 0, "distance": distance, "tag": np.asarray(tags)}
    return Tokenised(*_distinct(spellings, np.asarray(found)), np.array(lengths), marks, truncated)
