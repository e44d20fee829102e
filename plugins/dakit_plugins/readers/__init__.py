"""File readers, and the public data sets."""

from pathlib import Path

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "reader": {
            "delimited": ".delimited:Delimited",
            "arrays": ".matrices:Arrays",
            "svmlight": ".matrices:Svmlight",
            "workbook": ".binary:Workbook",
            "parquet": ".binary:Parquet",
            "plain-text": ".lines:PlainText",
            "json": ".records:Json",
            "semeval": ".semeval:SemEval",
            "three-line": ".lines:ThreeLine",
            "tang": ".lines:Tang",
            "blitzer": ".lines:Blitzer",
        },
    }


@dakit.hookimpl
def dakit_datasets() -> Path:
    return Path(__file__).parent / "sets"
