"""Self-training with a second opinion from an entailment model."""

import logging
import re
import time
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

import dakit
from dakit import Share
from dakit_plugins.pseudo_labels.entailment import Entailment
from dakit_plugins.pseudo_labels.self_training import SelfTraining

log = logging.getLogger(__name__)

_MOST_CLASSES = 12
_SOURCE_ROWS_A_CLASS = 80
_TIMED_ROWS = 16
_WORD = re.compile(r"[^\W\d_]{2}")


class ZeroShot(SelfTraining):
    """`self-training`, whose teacher's logits are mixed with an entailment model's verdicts.

    The model judges `hypothesis` for each class name. A logistic regression, fitted on a few source
    rows of each class, turns its scores into logits, which count for the share `trust`. It is not
    asked where labels are not words, classes are more than 12, or rows have no text.
    """

    def __init__(
        self,
        model: str = "cross-encoder/nli-MiniLM2-L6-H768",
        hypothesis: Annotated[
            str, Field(pattern=r"\{label\}")
        ] = "The sentiment towards {aspect} is {label}.",
        trust: Share = 0.6,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.model, self.hypothesis, self.trust = model, hypothesis, trust

    def setup(self, setup: dakit.Setup) -> None:
        super().setup(setup)
        data, names = setup.data, tuple(setup.data.class_names)
        self.advice: Tensor
        self.register_buffer("advice", torch.zeros(len(data.target), setup.classes))
        self.corpus, self.labels = data.corpus, data.labels.cpu().numpy()
        words = 0 < len(names) <= _MOST_CLASSES and all(map(_WORD.search, names))
        self.asks = words and bool(self.corpus.training[0].texts) and not self.corpus.made_up
        # Built when needed and then dropped, since the model may be far larger than the network.
        self.judge = partial(Entailment, self.model, self.hypothesis, names, data.labels.device)

    def before_stage(self) -> None:
        if self.asks:
            self.ask()
        else:
            log.info("The zero-shot model is not asked: it needs texts and up to 12 class names.")
        super().before_stage()

    def ask(self) -> None:
        """Fills `advice` with the log-probabilities of each target row."""
        from sklearn.linear_model import LogisticRegression

        log.info("Asking %s about the target.", self.model)
        (source, target), known, judge = self.corpus.training, self._known_rows(), self.judge()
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
        return (time.monotonic() - start) / len(sample) * (len(target) + len(self._known_rows()))

    def teach(self, target: dakit.Batch) -> Tensor:
        logits = super().teach(target)
        return logits.lerp(self.advice[target.rows["id"]], self.trust) if self.asks else logits

    def _known_rows(self) -> list[int]:
        """An even sample of each class's source rows."""
        by_class = (np.flatnonzero(self.labels == label) for label in np.unique(self.labels))
        return [
            int(row) for rows in by_class for row in rows[:: -(-len(rows) // _SOURCE_ROWS_A_CLASS)]
        ]
