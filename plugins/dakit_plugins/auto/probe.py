"""A stage that fine-tunes only where the source shows the need."""

from dataclasses import replace

import torch
from pydantic import PositiveInt

import dakit
from dakit import Share
from dakit.nn import as_array
from dakit_plugins.auto.choice import run_all
from dakit_plugins.auto.sampling import sample_by_class


class LinearProbe(dakit.Stage):
    """Fits `head` on up to `max_rows` source rows, to see whether the features are good enough.

    They are if its macro-F1 on the validation rows gets the share `enough` of the way from
    1 / classes to 1, or if the source has under `min_rows`, too few to learn better ones from.
    Then the stages `frozen` run. Otherwise the stages `tuned` run, and start from that head.
    """

    uses_target = False
    needs_classes = True

    def __init__(
        self,
        head: dakit.FittedHead,
        frozen: list[dakit.Stage],
        tuned: list[dakit.Stage],
        enough: Share = 0.55,
        min_rows: PositiveInt = 1000,
        max_rows: PositiveInt = 1000,
    ) -> None:
        self.head, self.frozen, self.tuned = head, frozen, tuned
        self.enough, self.min_rows, self.max_rows = enough, min_rows, max_rows

    def run(self, state: dakit.State) -> dakit.State:
        if len(state.data.source) < self.min_rows:
            reason = f"the source has under {self.min_rows:,} training rows"
            return run_all(self.frozen, state.noting(f"The encoder stays frozen, since {reason}."))
        probed = self.head.run(self._on_sample(state))
        score = _validation_score(probed)
        reason = f"a head on its frozen features has a macro-F1 of {score:.0%} on the source"
        if score >= self.enough + (1 - self.enough) / state.data.classes:
            return run_all(self.frozen, state.noting(f"The encoder stays frozen, since {reason}."))
        state = replace(state.with_networks(probed.networks), shares=probed.shares)
        return run_all(self.tuned, state.noting(f"The encoder is fine-tuned, since {reason}."))

    def _on_sample(self, state: dakit.State) -> dakit.State:
        """Only these rows are encoded, which is all that is lost if the encoder is then tuned."""
        data, rows = state.data, sample_by_class(state.data.labels, self.max_rows).sort().values
        data = replace(
            data,
            source=data.source.take(rows.numpy()),
            labels=data.labels[rows],
            target=data.target.part(slice(0)),
            source_sizes=(),
        )
        weights = None if state.weights is None else state.weights[rows]
        return replace(state.with_networks(state.networks), data=data, weights=weights)


@torch.no_grad()
def _validation_score(state: dakit.State) -> float:
    logits = state.logits(state.networks[0])
    return dakit.macro_f1(as_array(logits.validation_labels), as_array(logits.validation.argmax(1)))
