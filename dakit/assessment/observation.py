"""One pass of a model over some rows, and what the assessors make of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dakit.assessment.labelled import LabelledRows
from dakit.assessment.summary import summarise
from dakit.interfaces.assessment import Assessor, Evidence, SourceSummary
from dakit.interfaces.rows import Rows
from dakit.training.model import Model
from dakit.training.randomness import reseed
from dakit.utils.sampling import sorted_sample

SAMPLE_ROWS = 4000
_ENOUGH_ROWS, _ENOUGH_A_GROUP = 1000, 50


def enough_rows(groups: int) -> int:
    """A sample for estimates that every fit makes, and whose error is not that of sampling."""
    return min(max(_ENOUGH_ROWS, _ENOUGH_A_GROUP * groups), SAMPLE_ROWS)


@dataclass(frozen=True)
class Observation:
    """A random sample of a domain, then any labelled rows that it lacks."""

    features: Tensor
    outputs: Tensor
    sampled: NDArray[np.int64]
    """The number in the domain of each row of the random sample."""
    rows: int
    """The domain's size."""
    labelled: Tensor
    """Where here each labelled row stands."""
    holds_labelled: bool = False
    """Whether all the labelled rows are rows of the domain."""

    @classmethod
    def of_all(
        cls, model: Model, rows: Rows, earlier: Self | None = None
    ) -> tuple[Self, NDArray[Any]]:
        """Also gives every row's outputs, from the same pass.

        No pass is needed if an `earlier` observation, through the same encoders, holds every row.
        """
        sampled = sorted_sample(len(rows), SAMPLE_ROWS)
        if earlier and len(earlier.sampled) == len(rows):
            outputs = model.classify(features := earlier.features[: len(rows)])
        else:
            outputs, features = model.observe(rows, sampled)
        found = torch.tensor(outputs[sampled]).double()
        return cls(features, found, sampled, len(rows), torch.empty(0).long()), outputs

    @classmethod
    def of(
        cls, model: Model, rows: Rows, labelled: LabelledRows | None = None, most: int = SAMPLE_ROWS
    ) -> Self:
        joined, places = labelled.among(rows) if labelled else (rows, np.empty(0, np.int64))
        sampled = sorted_sample(len(rows), most)
        ids = np.concatenate([sampled, np.setdiff1d(places, sampled)])
        outputs, features = model.observe(joined.take(ids.tolist()))
        order = ids.argsort()
        here = torch.tensor(order[ids[order].searchsorted(places)])
        inside = len(joined) == len(rows)
        return cls(features, torch.tensor(outputs).double(), sampled, len(rows), here, inside)

    def under(self, model: Model) -> Self:
        """The same rows, as another model with the same encoders predicts them."""
        return replace(self, outputs=torch.tensor(model.classify(self.features)).double())

    def thinned(self) -> Self:
        """Enough of the random sample to estimate from without labels."""
        ids = sorted_sample(len(self.sampled), enough_rows(self.outputs.shape[1]))
        kept = self.features[ids], self.outputs[ids], self.sampled[ids]
        return type(self)(*kept, self.rows, self.labelled[:0])


@dataclass(frozen=True)
class Opinions:
    observation: Observation
    evidence: Evidence
    each: Tensor
    """[assessors, rows, width]"""
    consensus: Tensor
    """Their weighted mean."""
    shift: float | None
    """None if the run kept no summary of its source."""

    @classmethod
    def of(
        cls, observation: Observation, summary: SourceSummary | None, assessors: Sequence[Assessor]
    ) -> Self:
        reseed("opinions")
        features, outputs = observation.features, observation.outputs
        evidence = Evidence(features, outputs, summary or stand_in_summary(observation))
        each = torch.stack([assessor.opinion(evidence).double() for assessor in assessors])
        shift = summary.shift(features[: len(observation.sampled)]) if summary else None
        weights = each.new_tensor([assessor.weight for assessor in assessors])
        return cls(observation, evidence, each, each.movedim(0, 2) @ weights / weights.sum(), shift)


def stand_in_summary(observation: Observation) -> SourceSummary:
    """For a run of format 1: the rows under their predicted classes stand for the source."""
    features, classes = observation.features, observation.outputs.argmax(1)
    counts = classes.bincount(minlength=observation.outputs.shape[1]).clamp_min(1)
    return summarise(features, classes, counts, (features, classes))
