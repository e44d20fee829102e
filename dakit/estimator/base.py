"""What the estimators share: fitting a recipe in memory, and saving, loading and pickling it."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import safetensors.torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from dakit.assessment.labelled import LabelledRows, without_pick_columns
from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.raw import RawData
from dakit.estimator.inputs import as_raw, is_matrix
from dakit.estimator.own_module import spec_for
from dakit.export import require_libraries
from dakit.interfaces.callbacks import Callback
from dakit.interfaces.modality import Modality
from dakit.interfaces.rows import Rows
from dakit.recipe.blocks import parse
from dakit.recipe.resolve import locate
from dakit.recipe.specs import ComponentSpec
from dakit.runs.adapting import adapt, adapted_records
from dakit.runs.assessing import assess
from dakit.runs.fitting import fit
from dakit.runs.folder import (
    FORMAT,
    HISTORY,
    MANIFEST,
    METRICS,
    RECIPE,
    SETTINGS,
    WEIGHTS,
    RunFolder,
    json_bytes,
)
from dakit.runs.picking import pick
from dakit.runs.planning import RecipeFile, plan_job
from dakit.runs.run import Run
from dakit.runs.saving import Settings, build_model, model_files, read_domain
from dakit.training.hardware import is_present
from dakit.training.model import Model
from dakit.utils.errors import UserError

_SHAPE = ("n_features_in_", "feature_names_in_")


class DomainEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base of `DomainAdapter` and `DomainRegressor`."""

    _has_classes: ClassVar[bool]
    _model: Model
    _records: dict[str, bytes]
    """The run's files besides the model's own. None of them quotes a row."""

    def __init__(
        self,
        recipe: str | PathLike[str],
        *,
        overrides: Mapping[str, Any] | None = None,
        encoder: nn.Module | None = None,
        callbacks: Sequence[Callback] = (),
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.overrides = overrides
        self.encoder = encoder
        self.callbacks = callbacks
        self.random_state = random_state

    def _labels(self, y: Any) -> Sequence[str]:
        """Each row's label as a string, empty if it has none."""
        raise NotImplementedError

    def _fit(
        self, X: Any, labels: Sequence[str], X_target: Any, labelled: tuple[Any, Any], **python: Any
    ) -> Self:
        """`python` is saved with the model, for `_adopt`."""
        for name in ("_model", *_SHAPE):
            self.__dict__.pop(name, None)
        file, source, target = self._recipe_file(), as_raw("X", X, labels), None
        modality = file.reading(source).modality.build()
        if not modality.roles:
            validate_data(self, X, skip_check_array=True)
        if X_target is not None:
            self._check_width(X_target)
            target = as_raw("X_target", X_target, modality=modality)
        job = plan_job(file, [source], target, labelled=self._labelled_raw(*labelled, modality))
        fitted = fit(job, self.callbacks)
        records = {
            MANIFEST: json_bytes(job.manifest(hashes=False)),
            RECIPE: job.recipe.to_yaml().encode(),
            HISTORY: "".join(json.dumps(line) + "\n" for line in fitted.history).encode(),
            METRICS: json_bytes(fitted.metrics),
            **fitted.run.files(),
        }
        shape = {
            name: np.asarray(vars(self)[name]).tolist() for name in _SHAPE if name in vars(self)
        }
        self._adopt(fitted.model, records, python | shape)
        return self

    def _adopt(self, model: Model, records: dict[str, bytes], python: dict[str, Any]) -> None:
        self._records, self._python, self._device = records, python, str(model.device)
        self._columns = Columns(**json.loads(records[MANIFEST])["columns"])
        self.metrics_ = json.loads(records[METRICS]) if METRICS in records else {}
        self._n_features_out = sum(model.widths)
        if "n_features_in_" in python:
            self.n_features_in_ = python["n_features_in_"]
        if "feature_names_in_" in python:
            self.feature_names_in_ = np.array(python["feature_names_in_"], object)
        self._model = model

    def _recipe_file(self) -> RecipeFile:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        overrides = {"seed": int(seed), **(self.overrides or {})}
        if self.encoder is not None:
            overrides["encoder"] = self._own_encoder()
        return RecipeFile(locate(str(self.recipe)), overrides, self._has_classes)

    def _own_encoder(self) -> ComponentSpec | None:
        return None if self.encoder is None else spec_for(self.encoder)

    def transform(self, X: Any) -> NDArray[np.float32]:
        """The features that the head receives; of several kept networks, side by side."""
        rows = self._rows(X)
        return self._model.features(rows)

    def assess(self, X: Any, X_labelled: Any = None, y_labelled: Any = None) -> dict[str, Any]:
        """Estimate how good the predictions for X are, as `dakit assess --json` does.

        Parameters
        ----------
        X
            Rows of one domain.
        X_labelled, y_labelled
            The table that `pick` gave, or a random sample of that domain, and its labels. Rows
            that trained the model are left out.

        Returns
        -------
        dict
            `accuracy` and `shares` or, for a regressor, `rmse`, `mae` and `mean`, each with its
            `estimate`, `low` and `high`; `labelled_rows`; and the `verdict`.
        """
        domain, labelled = self._domain(X)[1], self._labelled(X_labelled, y_labelled)
        return assess(Run.of(self._model, self._records), domain, labelled).summary()

    def pick(
        self, X: Any, rows: int = 50, *, X_labelled: Any = None, random_state: int = 0
    ) -> pd.DataFrame:
        """The rows of X that are most worth labelling, as `dakit pick` writes them.

        Rows in `X_labelled`, or that trained the model, are avoided. The table has X's index, or
        its positions. Give the table itself as `X_labelled` later: it holds each row's chance.
        """
        raw, domain = self._domain(X)
        known = None if X_labelled is None else self._rows(X_labelled)
        table = pick(Run.of(self._model, self._records), raw, domain, rows, known, random_state)
        indexed = isinstance(X, pd.DataFrame | pd.Series)
        return table.set_axis(X.index[table.index]) if indexed else table

    def adapt(self, X_target: Any, X_labelled: Any = None, y_labelled: Any = None) -> Self:
        """A new estimator, adapted to X_target without the source. This one stays as it is."""
        domain, labelled = (
            self._domain(X_target, "X_target")[1],
            self._labelled(X_labelled, y_labelled),
        )
        fitted = adapt(Run.of(self._model, self._records), domain, labelled)
        names = {"target": domain.name} | ({"labelled": labelled.name} if labelled else {})
        adapted = type(self)(**self.get_params(deep=False))
        adapted._adopt(
            fitted.model, adapted_records(self._records, fitted, names, {}), self._python
        )
        return adapted

    def save(self, path: str | PathLike[str]) -> None:
        """Write a run folder, which `dakit.load` and the commands open. It holds no row."""
        check_is_fitted(self)
        folder = RunFolder(Path(path))
        folder.check_usable(resume=False)
        manifest = json.loads(self._records[MANIFEST]) | {"format": FORMAT}
        files = self._records | model_files(self._model, self._python)
        folder.write_files(files | {MANIFEST: json_bytes(manifest)})

    def export(self, path: str | PathLike[str], int8: bool = False, X_check: Any = None) -> None:
        """Write `model.onnx`, and a script that runs it without torch, into a new folder.

        The export is kept only if it predicts as this model does, on synthetic rows and on
        `X_check`. `int8` makes a transformer smaller and faster, and slightly less exact.
        """
        check_is_fitted(self)
        require_libraries()
        from dakit.export.exporting import export_model

        model = self._rebuilt(model_files(self._model), "cpu")
        given = self._columns, model.modality
        check = None if X_check is None else as_raw("X_check", X_check, None, *given)
        export_model(model, Path(path), self._columns, int8, check)

    def _rebuilt(self, files: Mapping[str, bytes], device: str) -> Model:
        recipe = parse(self._records[RECIPE].decode(), RECIPE)
        settings = Settings.model_validate_json(files[SETTINGS])
        tensors = safetensors.torch.load(files[WEIGHTS])
        return build_model(recipe, settings, tensors, "", device, self._own_encoder())

    def _check_width(self, X: Any) -> None:
        """A data frame is matched by its names instead, so its other columns may differ."""
        if hasattr(self, "n_features_in_") and is_matrix(X):
            validate_data(self, X, accept_sparse="csr", ensure_all_finite="allow-nan", reset=False)

    def _rows(self, X: Any) -> Rows:
        return self._domain(X)[1].rows

    def _domain(self, X: Any, name: str = "X") -> tuple[RawData, Domain]:
        check_is_fitted(self)
        self._check_width(X)
        raw = without_pick_columns(as_raw(name, X, None, self._columns, self._model.modality))
        if (domain := read_domain(self._model, raw)).problems:
            row, cause = next(iter(domain.problems.items()))
            raise UserError(
                f"Row {row} of {name} cannot be predicted: {cause}. Remove such rows first."
            )
        return raw, domain

    def _labelled_raw(
        self, X: Any, y: Any, modality: Modality, columns: Columns | None = None
    ) -> list[RawData]:
        if (X is None) != (y is None):
            raise UserError("Give both X_labelled and y_labelled, or neither.")
        if X is None:
            return []
        self._check_width(X)
        labels = self._labels(y)
        return [without_pick_columns(as_raw("X_labelled", X, labels, columns, modality))]

    def _labelled(self, X: Any, y: Any) -> LabelledRows | None:
        model = self._model
        given = self._labelled_raw(X, y, model.modality, self._columns)
        domains = [read_domain(model, raw) for raw in given]
        return LabelledRows.of(domains, model.architecture.data, model.task)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model's files stand for it: its parts need not be picklable, and may cache rows."""
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_model"] = model_files(self._model, self._python)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("_model", None)
        super().__setstate__(state)
        if files:
            self._model = self._rebuilt(files, self._device if is_present(self._device) else "auto")
