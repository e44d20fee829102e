"""Classification scores, for selectors and for evaluation."""

import numpy as np
from numpy.typing import ArrayLike


def accuracy(true: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.equal(true, predicted)))


def macro_f1(true: ArrayLike, predicted: ArrayLike) -> float:
    """Mean F1 over the class numbers that occur on either side, as in scikit-learn.

    Importing that library would add a second to every command.
    """
    true, predicted = np.asarray(true), np.asarray(predicted)
    occurrences = np.bincount(np.concatenate([true, predicted]))
    hits = np.bincount(true[true == predicted], minlength=len(occurrences))
    return float(np.mean(2 * hits[occurrences > 0] / occurrences[occurrences > 0]))
