"""The target's class shares, from a classifier's mistakes."""

import numpy as np

from dakit.nn.arrays import Array


def shares_from_confusion(confusion: Array, predicted: Array, prior: Array) -> Array:
    """The shares q for which C q is nearest to the predicted shares (Lipton et al. 2018).

    `confusion` counts source rows by [predicted, true] class, and `predicted` counts target rows.
    A pull towards the shares `prior`, as weak as C's sampling error, decides what C leaves open.
    """
    from scipy.optimize import nnls

    pull = confusion.sum() ** -0.5
    found, _ = nnls(
        np.vstack([confusion / confusion.sum(0).clip(1e-9), pull * np.eye(len(prior))]),
        np.concatenate([predicted / predicted.sum(), pull * prior]),
    )
    return np.asarray(found / found.sum())
