"""Runs stages on given features, with synthetic source rows in place of the real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from dakit.interfaces.assessment import SourceSummary
from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Encoder, Encoding, Network, Preprocessor
from dakit.interfaces.stages import Labels, State
from dakit.interfaces.step import TrainingData
from dakit.recipe.specs import ComponentSpec
from dakit.training.model import FEATURES, Model, feature_batch
from dakit.training.preparation import class_shares
from dakit.training.randomness import reseed
from dakit.utils.errors import UserError

_MOST_ROWS, _VALIDATION_ROWS, _FEWEST_A_GROUP = 5000, 1000, 2


class _Given(Encoder):
    """Stands for one of a model's encoders, whose features lie side by side in the batch."""

    def __init__(self, number: int, count: int) -> None:
        super().__init__()
        self.number, self.count = number, count

    def preprocessor(self) -> Preprocessor:
        raise UserError("A stage that follows a fit has only features, and no rows to preprocess.")

    def setup(self, preprocessor: Any) -> None:
        """It has no layers."""

    def forward(self, batch: Batch) -> Encoding:
        return Encoding(batch.rows[FEATURES].chunk(self.count, 1)[self.number])


@dataclass(frozen=True)
class FeatureSpace:
    """A model's encoders stay as they are here, so that no row is encoded again."""

    model: Model
    data: TrainingData
    seed: int

    @classmethod
    def of(cls, model: Model, summary: SourceSummary, target: Tensor, seed: int) -> "FeatureSpace":
        reseed(seed, "synthetic source")
        task, rows = model.task, int(summary.counts.sum())
        labels = torch.arange(len(summary.counts))
        if not task.has_classes:
            labels = task.encode([repr(value) for value in summary.values.tolist()])

        def synthetic(count: int) -> tuple[Batch, Tensor]:
            sizes = (summary.counts * count / rows).round().long().clamp_min(_FEWEST_A_GROUP)
            groups = torch.repeat_interleave(sizes)[torch.randperm(int(sizes.sum()))]
            features = summary.draw(groups)
            return feature_batch(features, False).to(model.device), labels[groups].to(model.device)

        source, validation = synthetic(min(rows, _MOST_ROWS)), synthetic(_VALIDATION_ROWS)
        batch = feature_batch(target, True).to(model.device)
        classes, sizes = task.classes, [len(source[0])]
        data = TrainingData(len(classes), *source, *validation, batch, sizes, classes, task=task)
        return cls(model, data, seed)

    def run(
        self,
        stages: Sequence[ComponentSpec],
        networks: Sequence[Network],
        source_only: Sequence[Network] = (),
        labelled: Labels | None = None,
        shares: Tensor | None = None,
    ) -> tuple[Model, Sequence[str]]:
        """The model with the networks that the stages make of these, and the stages' notes."""
        model, real = self.model, self.model.encoders
        given = {encoder: _Given(n, len(real)).eval() for n, encoder in enumerate(real)}
        start, unadapted = (
            [network.replaced(encoder=given[network.encoder]) for network in each]
            for each in (networks, source_only)
        )
        state = State(self.data, model.preprocessor, start, model.predictor, _refuse_descent)
        shares = class_shares(self.data, None) if shares is None else shares
        state = replace(state, shares=shares, source_only=unadapted, labelled=labelled)
        for number, spec in enumerate(stages):
            if (stage := spec.build()).needs_classes and not self.data.classes:
                raise UserError(f"follow_up: {spec.name} needs classes, and this task has none.")
            reseed(self.seed, "follow-up", number)
            state = stage.run(state)
        widths = [state.features(network).target.shape[1] for network in state.networks]
        found = [n.replaced(encoder=real[_number(n.encoder)]).eval() for n in state.networks]
        origin = model.origin or model
        return replace(model, networks=found, widths=widths, origin=origin), state.notes


def _number(encoder: Encoder) -> int:
    if not isinstance(encoder, _Given):
        raise UserError("follow_up: a stage has replaced the encoder, which none of these may do.")
    return encoder.number


def _refuse_descent(stage: Any, state: State) -> State:
    raise UserError("follow_up: gradient descent needs the source's rows. Use a direct stage.")
