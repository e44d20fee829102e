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
            "fasttext": ".lines:FastText",
            "lines": ".lines:Lines",
            "matlab": ".matrices:Matlab",
            "json": ".records:Json",
            "semeval": ".semeval:SemEval",
            "three-line": ".aspects:ThreeLine",
            "pyabsa-inference": ".aspects:PyabsaInference",
            "pyabsa-tags": ".aspects:PyabsaTags",
            "triplets": ".aspects:Triplets",
            "tang": ".reviews:Tang",
            "blitzer": ".reviews:Blitzer",
        },
    }


@dakit.hookimpl
def dakit_datasets() -> Path:
    return Path(__file__).parent / "sets"
