"""A caller's labels as the strings that a task takes, and back in the caller's own type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from dakit.utils.errors import UserError
from dakit.utils.numbers import as_number

_LARGEST_WHOLE = 2**53


def _present(y: Any, strict: bool) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The labels that are there, and which rows have one. If `strict`, NaN is an error."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    # A list's own objects, since NumPy would turn 1 and None among strings into text.
    values = column_or_1d(np.asarray(y, object if isinstance(y, list | tuple) else None), warn=True)
    if strict and values.dtype.kind == "f":
        assert_all_finite(values, input_name="y")
    present = ~pd.isna(values)
    if values.dtype.kind in "OU":
        present[present] = values[present] != ""
    values = values[present]
    if values.dtype == object:
        strings = [isinstance(value, str) for value in values]
        if any(strings) and not all(strings):
            raise UserError("y mixes strings with other labels. Give them all one type.")
        values = (
            values
            if any(strings) and not isinstance(y, list | tuple)
            else np.array(values.tolist())
        )
    return values, present


def _spread(names: Any, present: NDArray[np.bool_]) -> list[str]:
    labels = np.full(len(present), "", object)
    labels[present] = names
    return labels.tolist()


def class_labels(y: Any, strict: bool) -> tuple[list[str], str]:
    """Each row's label as a string, empty if it has none; and the dtype that restores them."""
    values, present = _present(y, strict)
    classes, numbers = np.unique(values, return_inverse=True)
    if classes.dtype.kind in "fc":
        check_classification_targets(values)
    names = np.array(classes.astype(str).tolist() if classes.dtype != object else classes, object)
    return _spread(names[numbers], present), classes.dtype.str


def number_labels(y: Any, strict: bool) -> list[str]:
    """Numbers as strings that lose no digit. Strings stay, as `dakit.read` gives them."""
    values, present = _present(y, strict)
    if values.dtype.kind not in "OU":
        assert_all_finite(values := values.astype(np.float64), input_name="y")
        values = np.array([np.format_float_positional(value, trim="-") for value in values])
    return _spread(values.tolist(), present)


def typed_classes(names: Sequence[str], dtype: str | None) -> NDArray[Any]:
    """Without `dtype` the names came from a file, and are integers if all are whole numbers."""
    if dtype is not None:
        strings = np.array(names, object if np.dtype(dtype) == object else str)
        return strings == "True" if np.dtype(dtype) == bool else strings.astype(dtype)
    numbers = list(map(as_number, names))
    whole = all(x is not None and x.is_integer() and abs(x) < _LARGEST_WHOLE for x in numbers)
    return (
        np.array(numbers, np.int64)
        if whole and len(set(numbers)) == len(names)
        else np.array(names)
    )
