"""Self-training with a second opinion from an entailment model."""

import logging
import re
import time
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

import dakit
from dakit import Share
from dakit.hub import Checkpoint
from dakit_plugins.pseudo_labels.entailment import Entailment
from dakit_plugins.pseudo_labels.self_training import SelfTraining

log = logging.getLogger(__name__)

_TIMED_ROWS = 16
_WORD = re.compile(r"[^\W\d_]{2}")


class ZeroShot(SelfTraining):
    """`self-training`, whose teacher's logits are mixed with an entailment model's verdicts.

    The model judges `hypothesis` for each class name. A logistic regression, fitted on up to
    `rows_per_class` source rows of each class, turns its scores into logits, which count for the
    share `trust`. It is not asked where labels are not words, classes are more than `max_classes`,
    or rows have no text.
    """

    def __init__(
        self,
        model: str = "cross-encoder/nli-MiniLM2-L6-H768",
        hypothesis: Annotated[
            str, Field(pattern=r"\{label\}")
        ] = "The sentiment towards {aspect} is {label}.",
        trust: Share = 0.6,
        revision: str | None = None,
        max_classes: PositiveInt = 12,
        rows_per_class: PositiveInt = 80,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.model, self.hypothesis, self.trust = Checkpoint(model, revision), hypothesis, trust
        self.max_classes, self.rows_per_class = max_classes, rows_per_class
        self.asks = True

    def identity(self) -> dict[str, str]:
        return self.model.identity() if self.asks else {}

    def for_check(self, skipped: list[str]) -> Self:
        if self.asks:
            skipped.append(f"the model {self.model.name}")
        self.asks = False
        return self

    def setup(self, setup: dakit.Setup) -> None:
        super().setup(setup)
        data, names = setup.data, tuple(setup.data.class_names)
        self.advice: Tensor
        self.register_buffer("advice", torch.zeros(len(data.target), setup.classes))
        self.corpus, self.labels = data.corpus, data.labels.cpu().numpy()
        words = 0 < len(names) <= self.max_classes and all(map(_WORD.search, names))
        self.asks &= words and bool(self.corpus.training[0].texts)
        # Built when needed and then dropped, since the model may be far larger than the network.
        self.judge = partial(Entailment, self.model, self.hypothesis, names, data.labels.device)

    def before_stage(self) -> None:
        if self.asks:
            self.ask()
        else:
            needs = f"texts and up to {self.max_classes} class names"
            log.info("The zero-shot model is not asked: it needs %s.", needs)
        super().before_stage()

    def ask(self) -> None:
        """Fills `advice` with the log-probabilities of each target row."""
        from sklearn.linear_model import LogisticRegression

        log.info("Asking %s about the target.", self.model.name)
        (source, target), known, judge = (
            self.corpus.training,
            self._calibration_rows(),
            self.judge(),
        )
        scale = LogisticRegression(class_weight="balanced", max_iter=1000)
        scale.fit(judge.scores(source.take(known)), self.labels[known])
        self.advice.copy_(
            torch.from_numpy(scale.predict_proba(judge.scores(target))).add(1e-6).log()
        )

    def seconds_before_stage(self) -> float:
        if not self.asks:
            return 0.0
        target, judge = self.corpus.training[1], self.judge()
        judge.ask(target.take([0]))
        sample, start = (
            target.take(range(0, len(target), -(-len(target) // _TIMED_ROWS))),
            time.monotonic(),
        )
        judge.ask(sample)
        return (
            (time.monotonic() - start) / len(sample) * (len(target) + len(self._calibration_rows()))
        )

    def teach(self, target: dakit.Batch) -> Tensor:
        logits = super().teach(target)
        return logits.lerp(self.advice[target.rows["id"]], self.trust) if self.asks else logits

    def _calibration_rows(self) -> list[int]:
        """An even sample of each class's source rows."""
        by_class = (np.flatnonzero(self.labels == label) for label in np.unique(self.labels))
        return [
            int(row) for rows in by_class for row in rows[:: -(-len(rows) // self.rows_per_class)]
        ]
