"""Seeded synthetic shifts. Each gives the source's rows and labels, then the target's."""

import numpy as np
import pandas as pd

ROWS, WIDTH = 400, 8


def clusters(random, shares=(0.5, 0.5), gap=4.0):
    """Two classes that differ along the diagonal of all the columns."""
    labels = random.choice(2, ROWS, p=shares)
    return random.normal(size=(ROWS, WIDTH)) + (labels[:, None] - 0.5) * gap / WIDTH**0.5, labels


def moved(random, by=2.5, gap=4.0):
    (rows, labels), (target, truth) = clusters(random, gap=gap), clusters(random, gap=gap)
    return rows, labels, target + by / WIDTH**0.5, truth


def nudged(random):
    """The source's boundary cuts the edge of one target cluster, and a gap lies beside it."""
    return moved(random, by=2.4, gap=6.0)


def turned(random):
    """Elongated clusters, which the target turns by 30 degrees."""
    angle, spread = np.pi / 6, np.array([1.0, 0.3])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    labels, truth = random.integers(2, size=(2, ROWS))
    rows, target = (
        random.normal(size=(ROWS, 2)) * spread * [3, 1] + (y[:, None] - 0.5) * [0, 2]
        for y in (labels, truth)
    )
    return rows, labels, target @ turn, truth


def revealed(random):
    """The classes overlap in the source. In the target, other columns also part them."""
    (rows, labels), (target, truth) = clusters(random, gap=1.5), clusters(random, gap=1.5)
    target[:, :4] += (truth[:, None] - 0.5) * [2, -2, 2, -2]
    return rows, labels, target, truth


def skewed(random):
    return *clusters(random, gap=1.5), *clusters(random, (0.9, 0.1), gap=1.5)


def bent(random):
    """A curved boundary, of which the target sees only one side."""
    rows = random.normal(size=(2 * ROWS, 2)) * [1, 1.5]
    target = random.normal(size=(ROWS, 2)) * [0.4, 1.5] + [1.2, 0]
    labels, truth = ((x[:, 1] > 1.5 * x[:, 0] ** 2 - 1.5).astype(int) for x in (rows, target))
    return rows, labels, target, truth


def stretched(random):
    """The target varies widely along a direction that the source's boundary leans on."""
    (rows, labels), (target, truth) = clusters(random, gap=5), clusters(random, gap=5)
    target[:, :3] += 5 * random.normal(size=(ROWS, 1))
    return rows, labels, target, truth


def displaced(random):
    """Half of the columns have moved so far that the source's boundary misses the target."""
    (rows, labels), (target, truth) = clusters(random), clusters(random)
    target[:, :4] += 3.5
    return rows, labels, target, truth


def shortcut(random):
    """Two columns give the class away in the source, and say nothing in the target."""
    (rows, labels), (target, truth) = clusters(random), clusters(random)
    rows[:, :2] += 6 * (labels[:, None] - 0.5)
    target[:, :2] += 1.5
    return rows, labels, target, truth


def gushing(random):
    """Aspects. Two words of each source text give the class. In the target one is always praise."""

    def texts(exclamations):
        labels = random.integers(2, size=ROWS)
        words = [random.permutation([("bad", "good")[y], *exclamations[y]]) for y in labels]
        said = [" ".join(["item", *each]) for each in words]
        return pd.DataFrame({"text": said, "aspect": "item"}), labels

    return *texts([["meh"], ["wow"]]), *texts([["wow"] * 3] * 2)
