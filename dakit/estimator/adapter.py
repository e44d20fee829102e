"""Recipes as scikit-learn estimators."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from torch import nn

from dakit.estimator.base import DomainEstimator
from dakit.estimator.inputs import is_matrix
from dakit.estimator.labels import class_labels, number_labels, typed_classes
from dakit.estimator.own_module import spec_for
from dakit.recipe.blocks import read_block
from dakit.runs.folder import RECIPE, RunFolder
from dakit.runs.run import read_records
from dakit.runs.saving import build_model, read_model
from dakit.training.model import Model


class DomainAdapter(ClassifierMixin, DomainEstimator):  # type: ignore[misc]
    """A classifier that learns from one domain's labels and adapts to another's unlabelled rows.

    It trains a recipe as `dakit train` does, on texts, tables, arrays or paths of images.

    Parameters
    ----------
    recipe
        A shipped name, such as `auto-small`, or a YAML file.
    overrides
        Changes to the recipe, by dotted key, such as `{"train.epochs": 5}`.
    encoder
        A module from [rows, features] to [rows, width] that replaces the recipe's encoder.
        A copy is trained, on unscaled features.
    callbacks
        Instances of `dakit.Callback` that watch the fit.
    random_state
        The seed.

    Attributes
    ----------
    classes_
        The distinct labels, sorted, in the type that they were given in.
    metrics_
        The content of the run's `metrics.json`.

    Examples
    --------
    >>> model = dakit.DomainAdapter("auto-small").fit(X, y, X_target=X_new)
    >>> model.predict(X_new)
    """

    _has_classes = True

    def fit(
        self, X: Any, y: Any, X_target: Any = None, X_labelled: Any = None, y_labelled: Any = None
    ) -> Self:
        """Learn from the rows X and their labels y, and adapt to the unlabelled rows X_target.

        `X_labelled` and `y_labelled` are a few target rows with labels, as `pick` gives them.
        """
        labels, dtype = class_labels(y, strict=is_matrix(X))
        return self._fit(X, labels, X_target, (X_labelled, y_labelled), label_dtype=dtype)

    def _labels(self, y: Any) -> list[str]:
        return class_labels(y, strict=False)[0]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probabilities, [rows, classes], in the order of `classes_`."""
        rows = self._rows(X)
        probabilities = self._model.outputs(rows)[:, self._order].astype(np.float64)
        return probabilities / probabilities.sum(1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        chosen = self.predict_proba(X).argmax(1)
        return self.classes_[chosen]

    def _adopt(self, model: Model, records: dict[str, bytes], python: dict[str, Any]) -> None:
        # A label map may give names that the caller's type cannot hold.
        dtype = None if model.architecture.data.source_labels else python.get("label_dtype")
        values = typed_classes(model.task.classes, dtype)
        self.classes_, self._order = np.unique(values, return_index=True)
        super()._adopt(model, records, python)


class DomainRegressor(RegressorMixin, DomainEstimator):  # type: ignore[misc]
    """A regressor that learns from one domain's labels and adapts to another's unlabelled rows.

    Its parameters are those of `DomainAdapter`. The recipe's terms must not need classes.

    Examples
    --------
    >>> model = dakit.DomainRegressor("coral").fit(X, y, X_target=X_new)
    >>> model.predict(X_new)
    """

    _has_classes = False

    def fit(
        self, X: Any, y: Any, X_target: Any = None, X_labelled: Any = None, y_labelled: Any = None
    ) -> Self:
        """Learn from the rows X and their numbers y, and adapt to the unlabelled rows X_target.

        `X_labelled` and `y_labelled` are a few target rows with numbers, as `pick` gives them.
        """
        labels = number_labels(y, strict=is_matrix(X))
        return self._fit(X, labels, X_target, (X_labelled, y_labelled))

    def _labels(self, y: Any) -> list[str]:
        return number_labels(y, strict=False)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's number."""
        rows = self._rows(X)
        return self._model.outputs(rows)[:, 0]


def load(
    run: str | PathLike[str], encoder: nn.Module | None = None, *, device: str = "auto"
) -> DomainAdapter | DomainRegressor:
    """Open a run folder as a fitted estimator.

    Parameters
    ----------
    run
        A folder that `dakit train` or an estimator's `save` wrote.
    encoder
        If the run was trained on your own module, one that is built the same way.
    device
        Where to predict: `auto`, `cpu`, `cuda` or `cuda:N`.

    Examples
    --------
    >>> dakit.load("run", device="cpu").predict(X_new)
    """
    folder = RunFolder(Path(run))
    settings, tensors = read_model(folder)
    with folder.reading(RECIPE) as file:
        recipe = read_block(file)
    own = None if encoder is None else spec_for(encoder)
    model = build_model(recipe, settings, tensors, str(run), device, own)
    kind = DomainAdapter if model.task.has_classes else DomainRegressor
    estimator = kind(Path(run, RECIPE), encoder=encoder, random_state=recipe.get("seed", 0))
    estimator._adopt(model, read_records(folder), settings.python)
    return estimator
