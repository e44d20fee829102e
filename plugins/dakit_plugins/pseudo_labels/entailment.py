"""Asks an entailment model how well each class describes each row."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import dakit
from dakit.hub import Checkpoint, load_text_model, load_tokenizer

_MOST_TOKENS = 256
_CHARACTERS_AROUND_ASPECT = 300
_PAIRS_A_BATCH = 48


class Entailment:
    """Scores `hypothesis`, filled in with each label, against each row (Yin et al. 2019)."""

    def __init__(
        self, model: Checkpoint, hypothesis: str, labels: tuple[str, ...], device: torch.device
    ) -> None:
        self.model, self.hypothesis, self.labels, self.device = model, hypothesis, labels, device

    def scores(self, rows: dakit.Rows) -> NDArray[np.float32]:
        """[rows, classes * verdicts]: the model's log-probabilities. Cached on disk."""
        key = self.model.version(), self.pairs(rows), str(dakit.product_dtype())
        return dakit.cached_arrays("entailment-2", key, lambda: {"scores": self.ask(rows)})[
            "scores"
        ]

    def pairs(self, rows: dakit.Rows) -> list[tuple[str, str]]:
        """A premise and a hypothesis for each row and class."""
        found = []
        for number, text in enumerate(rows.texts):
            premise, aspect = text, "text"
            if rows.aspects:
                (start, end), around = rows.aspects[number], _CHARACTERS_AROUND_ASPECT
                premise, aspect = text[max(start - around, 0) : end + around], text[start:end]
            for label in self.labels:
                claim = self.hypothesis.replace("{label}", label.replace("_", " ").lower())
                found.append((premise, claim.replace("{aspect}", aspect)))
        return found

    @torch.inference_mode()
    def ask(self, rows: dakit.Rows) -> NDArray[np.float32]:
        tokenizer, model = self.loaded
        # RoBERTa counts positions from 2.
        limit = min(_MOST_TOKENS, getattr(model.config, "max_position_embeddings", 514) - 2)
        # A user's "</s>" is text.
        encoded = tokenizer(
            self.pairs(rows), truncation=True, max_length=limit, split_special_tokens=True
        )
        order = np.argsort(list(map(len, encoded["input_ids"])), kind="stable")
        logits = []
        for batch in np.array_split(order, -(-len(order) // _PAIRS_A_BATCH)):
            inputs = {name: [values[i] for i in batch] for name, values in encoded.items()}
            logits.append(
                model(
                    **tokenizer.pad(inputs, padding_side="right", return_tensors="pt").to(
                        self.device
                    )
                ).logits
            )
        in_order = torch.cat(logits).float().cpu()[order.argsort()]
        # A model with one output scores entailment against a fixed zero.
        scores = in_order.log_softmax(1) if in_order.shape[1] > 1 else in_order
        return scores.reshape(len(rows), -1).numpy()

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        tokenizer = load_tokenizer(self.model)
        model = load_text_model(self.model, tokenizer, "AutoModelForSequenceClassification")
        return tokenizer, model.to(self.device, dakit.product_dtype()).eval()
