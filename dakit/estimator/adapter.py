"""`DomainAdapter`: a recipe as a scikit-learn estimator."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from torch import nn

from dakit.data.columns import Columns
from dakit.data.labels import clean_label, label_key
from dakit.estimator import own_module
from dakit.estimator.inputs import as_domain, text_table
from dakit.evaluation.job import Job
from dakit.interfaces.rows import Rows
from dakit.recipe.resolve import locate
from dakit.recipe.schema import load_recipe
from dakit.training.folder import MANIFEST, METRICS, RECIPE, RunFolder
from dakit.training.model import Model
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import cell_text

log = logging.getLogger(__name__)


class DomainAdapter(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Trains a recipe, as `dakit train` does, on texts, data frames or numeric features.

    `recipe` is a shipped name or a YAML file, and `overrides` maps dotted keys to values.
    `encoder` is a module from [rows, features] to [rows, width] that replaces the recipe's.
    """

    def __init__(
        self,
        recipe: str | PathLike[str],
        *,
        overrides: Mapping[str, Any] | None = None,
        encoder: nn.Module | None = None,
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.overrides = overrides
        self.encoder = encoder
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Learn from the labelled rows X, and adapt to the unlabelled rows X_target."""
        self._columns = Columns()
        if text_table(X, self._columns) is None:
            validate_data(self, X, y, accept_sparse="csr")
            check_classification_targets(y)
        labels = column_or_1d(np.asarray(y, dtype=object), warn=True).tolist()
        source = as_domain("X", X, labels, self._columns, None)
        target = None
        if X_target is not None:
            self._check_width(X_target)
            target = as_domain("X_target", X_target, None, self._columns, source.rows.kind)
        for domain in (source, target):
            if domain is not None and domain.remarks():
                log.warning("%s", domain.summary())
        with own_module.providing(self.encoder), TemporaryDirectory() as folder:
            recipe = load_recipe(locate(str(self.recipe)), source.rows.kind, self._overrides())
            Job.of(recipe, [source], target).run(Path(folder))
            self._open(Path(folder), {label_key(clean_label(cell_text(x))): x for x in labels})
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[rows, classes], in the order of `classes_`."""
        rows = self._rows(X)
        probabilities = self._model.probabilities(rows)[:, self._order].astype(np.float64)
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The encoder's features; of several kept groups, side by side."""
        rows = self._rows(X)
        return self._model.features(rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the run folder, which `dakit.load` and the commands open."""
        check_is_fitted(self)
        RunFolder(Path(path)).check_usable(resume=False)
        RunFolder(Path(path)).write_files(self._files)

    def _overrides(self) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        encoder = {} if self.encoder is None else {"encoder": own_module.NAME}
        return {"seed": int(seed), **(self.overrides or {}), **encoder}

    def _open(self, path: Path, given: Mapping[str, Any]) -> None:
        """`given` holds the labels in the caller's own types."""
        folder = RunFolder(path)
        with own_module.providing(self.encoder):
            self._model = Model.load(path)
        self._files = folder.read_files()
        with folder.reading(MANIFEST):
            self._columns = Columns(**folder.manifest()["columns"])
        self.metrics_ = folder.read_json(METRICS)
        classes = self._model.classes
        values = [
            given.get(label_key(name), value)
            for name, value in zip(classes.names, classes.values, strict=True)
        ]
        self.classes_, self._order = np.unique(values, return_index=True)

    def _check_width(self, X: Any) -> None:
        if hasattr(self, "n_features_in_"):
            validate_data(self, X, accept_sparse="csr", reset=False)

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        self._check_width(X)
        domain = as_domain("X", X, None, self._columns, self._model.kind)
        for row, cause in domain.problems.items():
            raise UserError(f"Row {row} of X cannot be predicted: {cause}. Remove such rows first.")
        return domain.rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The run's files stand for the model, whose parts need not be picklable."""
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_files" in state:
            with own_module.providing(self.encoder), TemporaryDirectory() as folder:
                self.save(folder)
                self._model = Model.load(Path(folder))


def load(run: str | PathLike[str], encoder: nn.Module | None = None) -> DomainAdapter:
    """Open a run folder. If it was trained on your own module, give one built the same way."""
    adapter = DomainAdapter(Path(run, RECIPE), encoder=encoder)
    adapter._open(Path(run), {})
    return adapter
