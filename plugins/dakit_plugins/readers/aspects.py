"""The line-based formats of corpora of aspects."""

import ast
import re
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby
from typing import Any

import pandas as pd

import dakit
from dakit_plugins.readers.grids import filled_lines

Span = tuple[int, int]

_POLARITIES = {"-1": "negative", "0": "neutral", "1": "positive"}
_NO_POLARITY = {"-100", "-999"}
"""What PyABSA writes for none."""


def _row(text: str, span: Span | None, label: str, mentions: list[Span]) -> list[Any]:
    aspect = [text[slice(*span)], *map(str, span)] if span else ["", "", ""]
    return [text, *aspect, "" if label in _NO_POLARITY else label, mentions]


def _table(rows: list[list[Any]]) -> pd.DataFrame:
    columns = ["text", "aspect", "start", "end", "label", dakit.Reader.MENTIONS]
    return pd.DataFrame(rows, columns=columns)


def _joined(pieces: list[str]) -> tuple[str, list[Span]]:
    """The text of some pieces, and the span of every second one."""
    ends = list(accumulate(map(len, pieces)))
    return "".join(pieces), list(zip(ends[::2], ends[1::2], strict=False))


def _word_spans(text: str) -> list[Span]:
    return [word.span() for word in re.finditer(r"\S+", text)]


class ThreeLine(dakit.Reader):
    """Three lines a row: a text with `$T$` for its aspect, the aspect, and the label.

    -1, 0 and 1 become negative, neutral and positive. The first `$T$` is the one asked about.
    """

    suffixes = {".raw", ".seg", ".apc"}
    SIGN = re.compile(r"\$T\$")

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        lines, rows = filled_lines(file), []
        for start in range(0, len(lines), 3):
            row = [line.strip() for _, line in lines[start : start + 3]]
            if [bool(self.SIGN.search(line)) for line in row] != [True, False, False]:
                cause = "expected three lines: a text with $T$ in it, the aspect and the label."
                raise file.error(lines[start][0], cause)
            template, aspect, label = row
            text, spans = _joined(
                [p for rest in template.split("$T$") for p in (rest, aspect)][:-1]
            )
            rows.append(_row(text, spans[0], _POLARITIES.get(label, label), spans))
        yield _table(rows)


class PyabsaInference(dakit.Reader):
    """PyABSA's `the [B-ASP]lamp[E-ASP] is great $LABEL$ Positive`, with a row for each aspect."""

    suffixes = {".inference"}
    SIGN = re.compile(r"\[(?:[BE]-)?ASP\]")

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows = []
        for number, line in filled_lines(file):
            marked, _, given = line.replace("!sent!", "$LABEL$").partition("$LABEL$")
            pieces = self.SIGN.split(marked.strip())
            text, spans = _joined(pieces)
            labels = given.split(",") if given.strip() else [""] * len(spans)
            if len(pieces) % 2 == 0 or (spans and len(labels) != len(spans)):
                cause = "expected [B-ASP] and [E-ASP] around each aspect, and a label for each."
                raise file.error(number, cause)
            for span, label in zip(spans, map(str.strip, labels), strict=False):
                rows.append(_row(text, span, _POLARITIES.get(label, label), spans))
            if not spans:
                rows.append(_row(text, None, given.strip(), []))
        yield _table(rows)


class PyabsaTags(dakit.Reader):
    """PyABSA's `.atepc`: a word, its tag and its polarity a line, and a blank line after a text."""

    suffixes = {".atepc"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows = []
        for _, block in groupby(enumerate(filled_lines(file)), lambda item: item[1][0] - item[0]):
            words = []
            for _, (number, line) in block:
                if len(fields := line.split()) != 3:
                    raise file.error(
                        number, "expected a word, a tag such as B-ASP, and a polarity."
                    )
                words.append(fields)
            text = " ".join(word for word, _, _ in words)
            aspects: list[tuple[Span, str]] = []
            for (start, end), (_, tag, polarity) in zip(_word_spans(text), words, strict=True):
                if tag.startswith("I") and aspects and aspects[-1][0][1] == start - 1:
                    (start, _), polarity = aspects.pop()
                if tag != "O":
                    aspects.append(((start, end), polarity))
            # A text is repeated for each aspect, and each time only one has a polarity.
            asked = [aspect for aspect in aspects if aspect[1] not in _NO_POLARITY] or aspects
            spans = [span for span, _ in aspects]
            rows += [_row(text, *aspect, spans) for aspect in asked] or [_row(text, None, "", [])]
        yield _table(rows)


class Triplets(dakit.Reader):
    """ASTE's `text####[([1], [3], 'POS')]`, with a row for each aspect and polarity.

    The numbers are the places of the aspect's words and of the opinion's, which are not used.
    """

    suffixes = {".aste"}
    SIGN = re.compile(r"####\s*\[(?:\(\[|\]\s*$)")

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows = []
        for number, line in filled_lines(file):
            text, _, triplets = line.rpartition("####")
            words = dict(enumerate(_word_spans(text)))
            try:
                aspects = dict.fromkeys(
                    ((words[min(places)][0], words[max(places)][1]), str(polarity))
                    for places, _, polarity in ast.literal_eval(triplets.strip())
                )
            except (
                LookupError,
                TypeError,
                ValueError,
                SyntaxError,
                MemoryError,
                RecursionError,
            ) as error:
                cause = "expected a text, #### and triplets such as [([1], [3], 'POS')] inside it."
                raise file.error(number, cause) from error
            spans = [span for span, _ in aspects]
            rows += [_row(text, *aspect, spans) for aspect in aspects] or [_row(text, None, "", [])]
        yield _table(rows)
