"""SemEval's aspect-based sentiment XML."""

import codecs
import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd
from defusedxml import DefusedXmlException, ElementTree

import dakit

log = logging.getLogger(__name__)

_DECLARATION = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")


class SemEval(dakit.Reader):
    """SemEval-2014 `aspectTerm` and SemEval-2016 `Opinion` elements, a row for each."""

    suffixes = {".xml"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[pd.DataFrame]:
        try:
            root = ElementTree.fromstring(_as_declared(file).text.lstrip())
        except (ElementTree.ParseError, DefusedXmlException) as error:
            raise dakit.UserError(f"{file.name}: this XML cannot be read: {error}.") from error
        rows, bare = [], 0
        for sentence in root.iter("sentence"):
            elements = [*sentence.iter("aspectTerm"), *sentence.iter("Opinion")]
            bare += not elements
            for element in elements:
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
        if bare:
            log.info("%s: sentences with no aspect give no row: %s.", file.name, f"{bare:,}")
        yield pd.DataFrame(rows, columns=["text", "aspect", "start", "end", "label"], dtype=str)


def _as_declared(file: dakit.DataFile) -> dakit.DataFile:
    """The declaration decides the encoding. Unicode's own forms are told from the bytes."""
    with file.open() as stream:
        declared = _DECLARATION.match(stream.read(200))
    if not declared or declared[1].lower().startswith(b"utf"):
        return file
    name = declared[1].decode()
    try:
        "".encode(name)
    except LookupError as error:
        raise file.error(1, f"the encoding {name} is unknown. Save the file as UTF-8.") from error
    return replace(file, stated_encoding=codecs.lookup(name).name)
