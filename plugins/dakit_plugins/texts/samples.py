"""Synthetic reviews, for checks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_THINGS = {
    "source": ["soup", "wine list", "service", "bread"],
    "target": ["screen", "battery life", "keyboard", "case"],
}
_OPINIONS = [["bad", "really awful"], ["there", "as described"], ["good", "really lovely"]]
_ENDINGS = ["", " today", ". We came at noon", ", as far as I can tell. That is all"]


def reviews(domain: str, classes: Sequence[int]) -> pd.DataFrame:
    """A text and its aspect for each class number."""
    random, lines = np.random.default_rng([0, list(_THINGS).index(domain)]), []
    for row, number in enumerate(classes):
        thing, opinion, ending = map(random.choice, (_THINGS[domain], _OPINIONS[number], _ENDINGS))
        lines.append([f"The {thing} was {opinion}{ending} on day {row}.", str(thing)])
    return pd.DataFrame(lines, columns=["text", "aspect"])
