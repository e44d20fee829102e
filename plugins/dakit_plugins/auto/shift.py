"""Keeps a regression from extrapolating a gap between the domains."""

from torch import Tensor

import dakit
from dakit import Share


class ShiftIntoRange(dakit.Transform):
    """Moves the target towards the source's mean, only as far as it lies outside the source.

    Where the domains overlap, the source shows what a difference in features means, and nothing is
    moved. Along the gap between the means, the target is moved until its median reaches the
    source's `quantile`, but by at most `max_share` of the gap, since some of it may be real. The
    column that differs most is left out of this measure: domains are often cut along one column,
    and the model still holds.
    """

    moves_source = False
    shift: Tensor
    share: Tensor

    def __init__(self, quantile: Share = 0.95, max_share: Share = 0.5) -> None:
        super().__init__()
        self.quantile, self.max_share = quantile, max_share

    def fit(self, features: dakit.Features) -> None:
        source, target = features.source, features.target
        gap = target.mean(0) - source.mean(0)
        share = gap.new_zeros(())
        # The mean of fewer rows would spell them out in the saved model.
        if min(len(source), len(target)) >= 3:
            spread = ((source.var(0) + target.var(0)) / 2).sqrt().clamp_min(1e-12)
            direction = gap / spread**2
            direction[(gap / spread).abs().argmax()] = 0
            excess = (target @ direction).median() - (source @ direction).quantile(self.quantile)
            share = (excess / (gap @ direction).clamp_min(1e-12)).clamp(0, self.max_share)
        self.keep(shift=share * gap, share=share)

    def forward(self, features: Tensor, target: bool) -> Tensor:
        return features - self.shift if target else features

    def run(self, state: dakit.State) -> dakit.State:
        state = super().run(state)
        if share := float(state.networks[0].transforms[-1].get_buffer("share")):
            return state.noting(
                f"Chose to move the target's features {share:.0%} of the way to the source's mean, "
                "since most of its rows lie outside the source's range."
            )
        return state.noting("Chose no adaptation, since the target lies within the source's range.")
