"""Entropic optimal transport between two sets of rows."""

import numpy as np

from dakit.nn import Array
from dakit_plugins.direct.moments import mean_of

# A pair that costs this many times the blur gets no mass to speak of. Past it, float32 underflows.
_HIGHEST_COST = 50


def entropic_plan(
    source: Array, target: Array, weights: Array | None, blur: float, tolerance: float
) -> Array:
    """The [source, target] plan P that minimises <P, cost> - e H(P) (Cuturi 2013).

    The cost is the squared distance, and e is `blur` times the sum of the two domains' total
    variances. `tolerance` bounds the RMS relative error in the mass that target rows receive.
    """
    import ot

    # Neither centring, nor a constant for each row or column of the cost, changes the plan.
    source, target = source - mean_of(source), target - mean_of(target)
    scale = sum(float(np.square(rows).sum()) / len(rows) for rows in (source, target)) or 1.0
    cost = source @ (target.T * (-2 / (blur * scale)))
    cost += np.square(target).sum(1) / (blur * scale)
    cost -= cost.min(1, keepdims=True)
    cost -= cost.min(0)
    cost.clip(max=_HIGHEST_COST, out=cost)
    supply = np.ones(len(source)) if weights is None else weights.clip(1e-6)
    supply, demand = ((m / m.sum()).astype(cost.dtype) for m in (supply, np.ones(len(target))))
    return ot.sinkhorn(supply, demand, cost, 1.0, stopThr=tolerance / len(target) ** 0.5)
