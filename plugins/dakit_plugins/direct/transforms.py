"""Affine maps that bring the two domains' features together."""

import logging

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import linalg
from torch import Tensor

import dakit
from dakit import Share
from dakit.nn import Array, as_array, dense, tensor_like
from dakit_plugins.direct.coupling import entropic_plan
from dakit_plugins.direct.domains import at_most, domains, require_width
from dakit_plugins.direct.moments import (
    covariance_of,
    matrix_power,
    mean_of,
    shrunk_covariance,
    spread_of,
    variance_of,
)
from dakit_plugins.direct.regression import Design, solve_ridge

log = logging.getLogger(__name__)

# Past this width, a randomised SVD is much quicker, and its leading axes are nearly the same.
_WIDEST_EXACT = 1500


class Centring(dakit.Transform):
    """Subtracts each domain's mean. A subclass may then multiply a domain by a matrix."""

    source_mean: Tensor
    target_mean: Tensor

    def keep_arrays(self, features: dakit.Features, **arrays: Array) -> None:
        self.keep(**{name: tensor_like(features.source, array) for name, array in arrays.items()})

    def forward(self, features: Tensor, target: bool) -> Tensor:
        return features - (self.target_mean if target else self.source_mean)


class Centre(Centring):
    """Per-domain centring: x - the mean of x's domain. `scale` also divides by its spread."""

    spreads: Tensor

    def __init__(self, scale: bool = False) -> None:
        super().__init__()
        self.scale = scale

    def fit(self, features: dakit.Features) -> None:
        means = [mean_of(rows) for rows in domains(features)]
        self.keep_arrays(features, source_mean=means[0], target_mean=means[1])
        if self.scale:
            pairs = zip(domains(features), means, strict=True)
            spreads = [spread_of(variance_of(rows - mean), mean) for rows, mean in pairs]
            self.keep_arrays(features, spreads=np.stack(spreads))

    def forward(self, features: Tensor, target: bool) -> Tensor:
        centred = super().forward(features, target)
        return centred / self.spreads[int(target)] if self.scale else centred


class SourceMap(Centring):
    """Centres both domains, and multiplies the source by a square `matrix`."""

    matrix: Tensor

    def forward(self, features: Tensor, target: bool) -> Tensor:
        centred = super().forward(features, target)
        return centred if target else dense(centred, self.matrix)


class Coral(SourceMap):
    """CORAL (Sun et al. 2016): centres both domains, and maps the source by Cs^(-1/2) Ct^(1/2).

    Each covariance is moved towards its diagonal by the share `shrinkage`; by default, that of
    Ledoit and Wolf. More features than `max_width` are refused.
    """

    def __init__(self, shrinkage: Share | None = None, max_width: PositiveInt = 5000) -> None:
        super().__init__()
        self.shrinkage, self.max_width = shrinkage, max_width

    def fit(self, features: dakit.Features) -> None:
        source, target = domains(features)
        require_width(source, self.max_width)
        source_mean, target_mean = mean_of(source), mean_of(target)
        whiten = matrix_power(shrunk_covariance(source, source_mean, self.shrinkage), -0.5)
        colour = matrix_power(shrunk_covariance(target, target_mean, self.shrinkage), 0.5)
        self.keep_arrays(
            features, source_mean=source_mean, target_mean=target_mean, matrix=colour @ whiten
        )


class Transport(SourceMap):
    """Entropic optimal transport (Courty et al. 2017), as a linear map of the source.

    The plan sends each source row to a weighted mean of target rows. A ridge regression with
    penalty `strength` is fitted to those means, and only its matrix is kept. `blur` is the weight
    of the plan's entropy, as a share of the mean squared distance between centred rows. The plan
    covers up to `max_rows` rows a domain. More features than `max_width` are refused.
    """

    def __init__(
        self,
        blur: PositiveFloat = 0.02,
        strength: PositiveFloat = 1.0,
        tolerance: PositiveFloat = 0.01,
        max_rows: PositiveInt = 4000,
        max_width: PositiveInt = 5000,
    ) -> None:
        super().__init__()
        self.blur, self.strength, self.tolerance = blur, strength, tolerance
        self.max_rows, self.max_width = max_rows, max_width

    def fit(self, features: dakit.Features) -> None:
        source, target = domains(features)
        require_width(source, self.max_width)
        self.keep_arrays(features, source_mean=mean_of(source), target_mean=mean_of(target))
        drawn = at_most(self.max_rows, source)
        source, target = source[drawn], target[at_most(self.max_rows, target)]
        weights = None if features.weights is None else as_array(features.weights)[drawn]
        plan = entropic_plan(source, target, weights, self.blur, self.tolerance)
        mass = plan.sum(1)
        destinations = plan @ (target - mean_of(target)) / mass[:, None]
        weight, _ = solve_ridge(Design.of(source, mass, True), destinations, self.strength)
        self.keep_arrays(features, matrix=weight)


class Subspace(Centring):
    """Subspace alignment (Fernando et al. 2013), with the first principal axes Ps and Pt.

    Centred target rows are mapped by Pt, and centred source rows by Ps Ps' Pt. It keeps
    `components` axes; by default, half the features and at most 128. It never keeps more than half
    as many as a domain has rows.
    """

    maps: Tensor

    def __init__(self, components: PositiveInt | None = None) -> None:
        super().__init__()
        self.components = components

    def fit(self, features: dakit.Features) -> None:
        source, target = domains(features)
        width = source.shape[1]
        wanted = self.components or min(-(-width // 2), 128)
        count = min(wanted, width, len(source) // 2, len(target) // 2)
        if count < (self.components or 0):
            log.warning("The data allows %d of the %d `components` of subspace.", count, wanted)
        source_mean, target_mean = mean_of(source), mean_of(target)
        source_axes = _principal_axes(source - source_mean, count)
        target_axes = _principal_axes(target - target_mean, count)
        maps = np.stack([target_axes @ source_axes.T @ source_axes, target_axes])
        self.keep_arrays(features, source_mean=source_mean, target_mean=target_mean, maps=maps)

    def forward(self, features: Tensor, target: bool) -> Tensor:
        return dense(super().forward(features, target), self.maps[int(target)])


def _principal_axes(centred: Array, count: int) -> Array:
    """[count, width], the largest first. An axis along which nothing varies is zero."""
    from sklearn.utils.extmath import randomized_svd, svd_flip

    if centred.shape[1] <= _WIDEST_EXACT:
        values, vectors = linalg.eigh(covariance_of(centred), driver="evd")
        variances, axes = values[::-1][:count], vectors.T[::-1][:count]
    else:
        _, lengths, axes = randomized_svd(centred, count, random_state=0)
        variances = lengths**2
    varies = variances > np.finfo(centred.dtype).eps * variances[0]
    return svd_flip(None, axes, u_based_decision=False)[1] * varies[:, None]
