"""The formats of well-known corpora of reviews."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

import dakit
from dakit_plugins.readers.grids import filled_lines


class Tang(dakit.Reader):
    """Tang et al.'s (2015) reviews: user, product, rating and text, with `<sssss>` for breaks."""

    suffixes = {".ss"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        rows = []
        for number, line in filled_lines(file):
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
