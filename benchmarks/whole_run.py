"""Times `dakit train auto-small` beside sentence-transformers and logistic regression.

Both start cold, with no cached features, read the same two files of Amazon sentences, use
e5-small-v2 in one precision, and write the target's predictions. dakit also adapts and assesses.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import in_a_process, show

SIZES = (3000, 20_000)


def plain(source: str, target: str, out: str, precision: str) -> None:
    import pandas as pd
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    model = SentenceTransformer("intfloat/e5-small-v2", model_kwargs={"dtype": precision})
    model.max_seq_length = 256
    tables = [pd.read_csv(file, keep_default_na=False) for file in (source, target)]
    known, new = (model.encode(table["text"].tolist(), prompt="query: ") for table in tables)
    predicted = LogisticRegression().fit(known, tables[0]["label"]).predict(new)
    tables[1].assign(prediction=predicted).to_csv(out, index=False)


def main() -> None:
    from reviews import sentences

    show("rows", "precision", "dakit, s", "plain, s", "lead")
    for rows in SIZES:
        for precision in ("float32", "bfloat16"):
            with TemporaryDirectory() as os.environ["DAKIT_CACHE"]:
                names = "source.csv", "target.csv", "run", "out.csv"
                source, target, run, out = (Path(os.environ["DAKIT_CACHE"], n) for n in names)
                sentences(("kitchen", "electronics"), rows // 2).to_csv(source, index=False)
                sentences(("books", "dvd"), rows // 2).to_csv(target, index=False)
                files = "--source", source, "--target", target, "--out", run
                frozen = "stages.0.enough=0", f"precision={precision}"
                ours = in_a_process("-m", "dakit", "train", "auto-small", *files, *frozen).seconds
                theirs = in_a_process(__file__, source, target, out, precision).seconds
            show(rows, precision, ours, theirs, theirs / ours)


if __name__ == "__main__":
    plain(*sys.argv[1:]) if sys.argv[1:] else main()
