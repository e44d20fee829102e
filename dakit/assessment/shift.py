"""Finds the words or columns that most tell two domains apart."""

import re
from collections import Counter
from typing import Any

import numpy as np

from dakit.interfaces.rows import Rows
from dakit.utils.sampling import sample_ids

_MOST_ROWS, _MOST_CHARACTERS, _SHOWN = 2000, 2000, 6
_WORD = re.compile(r"[^\W\d_]{2,30}")
_FEWEST_ROWS = 5
# In standard errors. Among thousands of words, chance alone gives 3.
_CLEAR = 4.0
_LEAST_EFFECT = 0.2


def differences(source: Rows, target: Rows) -> dict[str, list[dict[str, Any]]]:
    """Under `words`, the share of each domain's rows with the word; under `columns`, the means."""
    ours, theirs = (rows.take(sample_ids(len(rows), _MOST_ROWS)) for rows in (source, target))
    if source.texts:
        return {"words": _words(ours, theirs)}
    return {} if source.features is None else {"columns": _columns(ours, theirs)}


def _words(source: Rows, target: Rows) -> list[dict[str, Any]]:
    """The most typical of the target, and then of the source."""
    counts = [
        Counter(
            w for text in rows.texts for w in set(_WORD.findall(text[:_MOST_CHARACTERS].lower()))
        )
        for rows in (source, target)
    ]
    words = sorted(word for word, n in (counts[0] + counts[1]).items() if n >= _FEWEST_ROWS)
    sizes = np.array([[len(source)], [len(target)]])
    shares = np.array([[each[word] for word in words] for each in counts]) / sizes
    # The square root gives every share the same standard error.
    leads = 2 * np.diff(np.arcsin(shares**0.5), axis=0)[0] / np.sqrt((1 / sizes).sum())
    ends = [(-sign * leads).argsort(kind="stable")[:_SHOWN] for sign in (1, -1)]
    chosen = [*ends[0][leads[ends[0]] > _CLEAR], *ends[1][leads[ends[1]] < -_CLEAR]]
    return [_entry(words[n], *shares[:, n]) for n in chosen]


def _columns(source: Rows, target: Rows) -> list[dict[str, Any]]:
    """By the gap between the means, in standard deviations."""
    (ours, our_variance), (theirs, their_variance) = _moments(source), _moments(target)
    gaps = abs(theirs - ours)
    effects = gaps / np.sqrt((our_variance + their_variance) / 2 + (gaps / 10) ** 2 + 1e-30)
    least = max(_LEAST_EFFECT, _CLEAR * (1 / len(source) + 1 / len(target)) ** 0.5)
    names, chosen = source.feature_names, (-effects).argsort(kind="stable")[:_SHOWN]
    return [
        _entry(names[n] if names else f"feature {n + 1}", ours[n], theirs[n])
        for n in chosen[effects[chosen] > least]
        if min(len(source), len(target)) >= _FEWEST_ROWS
    ]


def _moments(rows: Rows) -> tuple[Any, Any]:
    values = rows.features.astype(np.float64)
    if not rows.sparse:
        return values.mean(0), values.var(0)
    mean, square = (np.asarray(each.mean(0)).ravel() for each in (values, values.power(2)))
    return mean, (square - mean**2).clip(0)


def _entry(name: str, source: float, target: float) -> dict[str, Any]:
    return {"name": name, "source": float(source), "target": float(target)}
