"""Weights that rise from zero, and a learning rate that falls."""

import math

from pydantic import NonNegativeFloat, PositiveFloat

import dakit
from dakit import Rate


class Ramp(dakit.Schedule):
    """Rises in a straight line to `to` over `epochs`, and stays there."""

    def __init__(self, to: NonNegativeFloat = 1.0, epochs: PositiveFloat = 5.0) -> None:
        self.to, self.warmup = to, epochs

    def __call__(self, progress: dakit.Progress) -> float:
        return self.to * min(progress.epoch / self.warmup, 1)


class GaussianRamp(Ramp):
    """0 at first, then to * exp(-5 (1 - t / epochs)^2) in epoch t (Laine and Aila 2017)."""

    def __call__(self, progress: dakit.Progress) -> float:
        if not (epoch := math.floor(progress.epoch)):
            return 0.0
        return self.to * math.exp(-5 * (1 - min(epoch / self.warmup, 1)) ** 2)


class SigmoidRamp(Ramp):
    """to * (2 / (1 + exp(-10 p)) - 1), as p goes from 0 to 1 over `epochs` (Ganin et al. 2016)."""

    def __call__(self, progress: dakit.Progress) -> float:
        return self.to * math.tanh(5 * min(progress.epoch / self.warmup, 1))


class Decay(dakit.Schedule):
    """Rises to 1 over the first `rise` of a stage, then falls in a straight line to 0."""

    def __init__(self, rise: Rate = 0.0) -> None:
        self.rise = rise

    def __call__(self, progress: dakit.Progress) -> float:
        if progress.fraction < self.rise:
            return progress.fraction / self.rise
        return (1 - progress.fraction) / (1 - self.rise)
