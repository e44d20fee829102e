"""A stage that lets the next one fine-tune a frozen encoder."""

from copy import deepcopy

import dakit
from dakit import Rate
from dakit.hub import PretrainedEncoder


class Unfreeze(dakit.Stage):
    """Makes all but the lowest `frozen` share of a pretrained encoder's layers trainable.

    Transforms and heads are kept, so a head that was fitted on frozen features is where fine-tuning
    starts (LP-FT; Kumar et al. 2022). Layers that are trainable stay so.
    """

    uses_target = False

    def __init__(self, frozen: Rate = 0.5) -> None:
        self.frozen = frozen

    def run(self, state: dakit.State) -> dakit.State:
        return state.with_networks(
            [each.replaced(encoder=self._unfrozen(each.encoder)) for each in state.networks]
        )

    def _unfrozen(self, encoder: dakit.Encoder) -> dakit.Encoder:
        encoder = deepcopy(encoder)
        backbones = [each for each in encoder.modules() if isinstance(each, PretrainedEncoder)]
        if not backbones:
            raise dakit.UserError(
                "The stage unfreeze needs a pretrained encoder, such as transformer or image."
            )
        for backbone in backbones:
            backbone.freeze(min(self.frozen, backbone.frozen))
        return encoder
