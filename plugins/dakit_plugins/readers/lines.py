"""Plain text, and the line-based formats of well-known corpora."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate

import pandas as pd

import dakit
from dakit_plugins.readers.delimited import Delimited
from dakit_plugins.readers.grids import header_fit, in_chunks

_PLACEHOLDER = "$T$"
_POLARITIES = {"-1": "negative", "0": "neutral", "1": "positive"}


def _filled_lines(file: dakit.DataFile) -> list[tuple[int, str]]:
    return [(n, line) for n, line in enumerate(file.text.split("\n"), 1) if line.strip()]


class ThreeLine(dakit.Reader):
    """Three lines a row: a text with `$T$` for its aspect, the aspect, and the label.

    -1, 0 and 1 become negative, neutral and positive. The first `$T$` is the one asked about.
    """

    suffixes = {".raw", ".seg"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        lines, rows = _filled_lines(file), []
        for start in range(0, len(lines), 3):
            row = [line.strip() for _, line in lines[start : start + 3]]
            if [_PLACEHOLDER in line for line in row] != [True, False, False]:
                cause = "expected three lines: a text with $T$ in it, the aspect and the label."
                raise file.error(lines[start][0], cause)
            template, aspect, label = row
            pieces = template.split(_PLACEHOLDER)
            ends = accumulate(len(piece) + len(aspect) for piece in pieces[:-1])
            spans = [(end - len(aspect), end) for end in ends]
            label = _POLARITIES.get(label, label)
            rows.append([aspect.join(pieces), aspect, *map(str, spans[0]), label, spans])
        yield pd.DataFrame(rows, columns=["text", "aspect", "start", "end", "label", self.MENTIONS])


class PlainText(dakit.Reader):
    """One text a line, unless the first line holds `$T$` or is the header of a table."""

    suffixes = {".txt"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        if not (first := file.start.lstrip().partition("\n")[0]):
            raise file.empty()
        if _PLACEHOLDER in first:
            return ThreeLine().read(file, names)
        if header_fit(re.split("[\t;|,]", first.replace('"', "")), names):
            return Delimited().read(file, names)
        return in_chunks(([line.rstrip("\n")] for line in file.lines()), ["text"])


class Tang(dakit.Reader):
    """Tang et al.'s (2015) reviews: user, product, rating and text, with `<sssss>` for breaks."""

    suffixes = {".ss"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows = []
        for number, line in _filled_lines(file):
            if len(cells := line.split("\t\t", 3)) < 4:
                raise file.error(number, "expected user, product, rating and text, two tabs apart.")
            text = "\n".join(sentence.strip() for sentence in cells.pop().split("<sssss>"))
            rows.append([*map(str.strip, cells), text])
        yield pd.DataFrame(rows, columns=["user", "product", "label", "text"], dtype=str)


class Blitzer(dakit.Reader):
    """Blitzer et al.'s (2007) reviews, which look like XML but escape nothing.

    A rating over 3 is positive, and one under 3 negative.
    """

    suffixes = {".review"}
    _TAG = re.compile(r"^[ \t]*<(/?\w+)>[ \t]*$", re.MULTILINE)

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows, fields, opened = [], dict[str, str](), dict[str, int]()
        for tag in self._TAG.finditer(file.text):
            if tag[1] == "/review":
                rows.append(self._row(file, fields, tag.start()))
                fields, opened = {}, {}
            elif tag[1][0] != "/":
                opened[tag[1]] = tag.end()
            elif tag[1][1:] in opened:
                fields[tag[1][1:]] = file.text[opened[tag[1][1:]] : tag.start()].strip()
        if opened or not rows:
            raise dakit.UserError(f"{file.name}: expected whole <review> ... </review> blocks.")
        yield pd.DataFrame(rows, columns=["title", "text", "rating", "label"], dtype=str)

    def _row(self, file: dakit.DataFile, fields: dict[str, str], place: int) -> list[str]:
        rating = fields.get("rating", "")
        try:
            stars = float(rating or 3)
        except ValueError as error:
            line = file.text.count("\n", 0, place) + 1
            raise file.error(line, f"the rating {rating[:20]!r} is not a number.") from error
        label = "positive" if stars > 3 else "negative" if stars < 3 else ""
        return [fields.get("title", ""), fields.get("review_text", ""), rating, label]
