"""`naive` beside logistic regression, by the size of the source: accuracy on held-out rows.

    python benchmarks/baseline.py [KEY.PATH=VALUE]...

A baseline that does not train would credit every other recipe with a gain.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import show

import dakit
from dakit.recipe.resolve import parse_overrides

SIZES, HELD_OUT, SEEDS = (300, 3000, 30_000), 2500, 3


def sets() -> Iterator[tuple[str, Any, Any, Any]]:
    """Each one's name, rows, labels, and the scaling that logistic regression gets."""
    rows, labels = make_classification(
        max(SIZES) + HELD_OUT,
        50,
        n_informative=10,
        n_classes=3,
        n_clusters_per_class=1,
        random_state=0,
    )
    yield "synthetic measurements", rows, labels, StandardScaler()
    texts, stars = zip(*map(dakit.read, ("clothing", "yelp")), strict=True)
    counts = CountVectorizer(max_features=5000).fit_transform([t for x in texts for t in x["text"]])
    yield "word counts of reviews", counts, np.concatenate(stars), TfidfTransformer()


def main() -> None:
    overrides = parse_overrides(sys.argv[1:])
    show("", "rows", "logistic regression", "naive")
    for name, rows, labels, scaling in sets():
        for size in SIZES:
            scores = []
            for seed in range(SEEDS):
                seen, new, known, truth = train_test_split(
                    rows, labels, train_size=size, test_size=HELD_OUT, random_state=seed
                )
                models = (
                    make_pipeline(scaling, LogisticRegression(max_iter=1000)),
                    dakit.DomainAdapter("naive", overrides=overrides, random_state=seed),
                )
                scores.append([100 * m.fit(seen, known).score(new, truth) for m in models])
            show(name, size, *np.mean(scores, 0))


if __name__ == "__main__":
    main()
