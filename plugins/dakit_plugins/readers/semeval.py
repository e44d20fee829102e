"""SemEval's aspect-based sentiment XML."""

from collections.abc import Collection, Iterator

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

import dakit


class SemEval(dakit.Reader):
    """SemEval-2014 `aspectTerm` and SemEval-2016 `Opinion` elements, a row for each."""

    suffixes = {".xml"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        try:
            root = ElementTree.fromstring(file.text.lstrip())
        except (ElementTree.ParseError, DefusedXmlException) as error:
            raise dakit.UserError(f"{file.name}: this XML cannot be read: {error}.") from error
        rows = []
        for sentence in root.iter("sentence"):
            for element in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
                aspect = element.get("term") or element.get("target", "NULL")
                marks = [aspect, element.get("from", ""), element.get("to", "")]
                rows.append(
                    [
                        sentence.findtext("text", ""),
                        *(["", "", ""] if aspect == "NULL" else marks),
                        element.get("polarity", ""),
                    ]
                )
        if not rows:
            raise dakit.UserError(f"{file.name}: no <sentence> holds an <aspectTerm> or <Opinion>.")
        yield pd.DataFrame(rows, columns=["text", "aspect", "start", "end", "label"], dtype=str)
