"""Tiny made-up domains, for checks that must be quick and need no files."""

import numpy as np
import pandas as pd

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.tables import Table, to_domain
from dakit.interfaces.reader import Matrix
from dakit.interfaces.rows import Kind

_THINGS = {
    "source": ["soup", "wine list", "service", "bread"],
    "target": ["screen", "battery life", "keyboard", "case"],
}
_OPINIONS = {
    "negative": ["bad", "really awful"],
    "neutral": ["there", "as described"],
    "positive": ["good", "really lovely"],
}
_ENDINGS = ["", " today", ". We came at noon", ", as far as I can tell. That is all"]


def synthetic_table(role: str, rows: int, seed: int = 0) -> pd.DataFrame:
    """Rows of the `source` or the `target`, with a text, an aspect and one of three labels."""
    random = np.random.default_rng([seed, list(_THINGS).index(role)])
    lines = []
    for row in range(rows):
        label = list(_OPINIONS)[row % len(_OPINIONS)]
        thing, opinion, ending = map(random.choice, (_THINGS[role], _OPINIONS[label], _ENDINGS))
        lines.append([f"The {thing} was {opinion}{ending} on day {row}.", str(thing), label])
    return pd.DataFrame(lines, columns=["text", "aspect", "label"])


def synthetic_matrix(role: str, rows: int) -> Matrix:
    """Five features: three tell the class, and two the domain."""
    domain, classes = list(_THINGS).index(role), np.arange(rows) % len(_OPINIONS)
    centres = np.c_[3 * np.eye(len(_OPINIONS))[classes], np.full((rows, 2), 2 * domain)]
    labels = np.take(list(_OPINIONS), classes).tolist()
    return Matrix(np.random.default_rng(domain).normal(centres), labels)


def synthetic_domain(role: str, kind: Kind, rows: int = 24) -> Domain:
    content = synthetic_matrix(role, rows) if kind == "features" else synthetic_table(role, rows)
    return to_domain(role, [Table.of(role, "train", content)], Columns(), kind)
