"""Changes a target's class shares by leaving rows out, to see what the shares do to a method."""

from collections.abc import Mapping

import numpy as np

from dakit.data.domain import Domain
from dakit.utils.errors import UserError


def skewed(domain: Domain, least: float, seed: int) -> Domain:
    """Keeps each class's rows with a chance that falls from 1 to `least`, in a seeded order."""
    random, classes = np.random.default_rng(seed), list(domain.label_counts())
    chances = dict(
        zip(classes, random.permutation(np.geomspace(1, least, len(classes))), strict=True)
    )
    kept = random.random(len(domain)) < [chances.get(label, 1) for label in domain.labels]
    return domain.take(np.flatnonzero(kept).tolist())


def in_proportion(domain: Domain, wanted: Mapping[str, float], seed: int) -> Domain:
    """The largest seeded sample whose classes have sizes in the `wanted` proportions."""
    counts, labels = domain.label_counts(), np.array(domain.labels)
    if missing := [label for label in wanted if label not in counts]:
        raise UserError(f"target_shares: {domain.name} has no row of the class {missing[0]}.")
    random, scale = np.random.default_rng(seed), min(counts[k] / wanted[k] for k in wanted)
    kept = [
        random.permutation(np.flatnonzero(labels == label))[: max(round(scale * size), 1)]
        for label, size in wanted.items()
    ]
    return domain.take(np.sort(np.concatenate(kept)).tolist())
