"""Files of numeric features."""

import logging
from collections.abc import Collection, Iterator
from io import BytesIO
from math import prod
from typing import Any

import numpy as np

import dakit
from dakit_plugins.readers.binary import parsing

log = logging.getLogger(__name__)

_MAX_MATLAB_NUMBERS = 1 << 28
_FEATURE_NAMES = {"x", "fea", "feas", "fts", "features", "data"}
_LABEL_NAMES = {"y", "gnd", "label", "labels", "target"}


class Arrays(dakit.Reader):
    """NumPy's `.npy`; `.npz` with `X` and optional labels `y`; or SciPy's sparse `.npz`."""

    suffixes = {".npy", ".npz"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[dakit.Matrix]:
        with parsing(file, "arrays without pickles") as stream:
            content = BytesIO(stream.read())
            saved = np.load(content, allow_pickle=False)
            if isinstance(saved, np.ndarray):
                matrix = dakit.Matrix(saved)
            elif "format" in saved:
                from scipy.sparse import load_npz

                matrix = dakit.Matrix(load_npz(BytesIO(content.getvalue())), states_width=True)
                matrix.values.tocsr().check_format()
            else:
                arrays = {key.lower(): saved[key] for key in saved}
                if "x" not in arrays:
                    raise dakit.UserError(f"{file.name}: expected X and y, not {', '.join(saved)}.")
                labels = arrays["y"].ravel().tolist() if "y" in arrays else None
                matrix = dakit.Matrix(arrays["x"], labels)
                _name_unread(file, [key for key in saved if key.lower() not in ("x", "y")])
        yield matrix


class Matlab(dakit.Reader):
    """A MATLAB file up to version 7, with a matrix of features and an optional vector of labels.

    Where it holds several, `FILE.mat#FEATURES,LABELS` names the variables.
    """

    suffixes = {".mat"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[dakit.Matrix]:
        from scipy.io import loadmat, whosmat

        with parsing(file, "a MATLAB file saved with -v7") as stream:
            variables = whosmat(stream)
            features, labels = self._choose(file, {name: shape for name, shape, _ in variables})
            for name, shape, kind in variables:
                if name == features and kind != "sparse" and prod(shape) > _MAX_MATLAB_NUMBERS:
                    limit = f"{_MAX_MATLAB_NUMBERS:,} numbers"
                    raise dakit.UserError(f"{file.name}: {name} may hold {limit}. Split it.")
            saved = loadmat(stream, variable_names=[features, labels])
            values, texts = saved[features], None
            if labels:
                texts = list(map(_matlab_label, saved[labels].ravel()))
                if values.shape[0] != len(texts) == values.shape[1]:
                    log.info("%s: each column of %s is read as a row.", file.name, features)
                    values = values.T
        yield dakit.Matrix(values, texts, states_width=True)

    def _choose(self, file: dakit.DataFile, shapes: dict[str, tuple[int, ...]]) -> tuple[str, str]:
        """The names of the features and of the labels, which may be empty."""
        first, _, second = file.part.partition(",")
        matrices = [name for name, shape in shapes.items() if len(shape) > 1 and min(shape) > 1]
        found = [first] if first else [n for n in shapes if n.lower() in _FEATURE_NAMES] or matrices
        labels = [second] if second else []
        if len(found) == 1 and found[0] in shapes and not second:
            others = {name: shape for name, shape in shapes.items() if name != found[0]}
            vectors = [n for n, s in others.items() if 1 < prod(s) == max(s) in shapes[found[0]]]
            labels = [name for name in others if name.lower() in _LABEL_NAMES] or vectors
        if len(found) != 1 or len(labels) > 1 or not shapes.keys() >= {*found, *labels}:
            raise dakit.UserError(
                f"{file.name}: name the variables, as {file.name}#FEATURES,LABELS. "
                f"It holds: {', '.join(shapes) or 'none'}."
            )
        log.info("%s: features %s, labels %s.", file.name, found[0], *labels or ["none"])
        if not file.part:
            _name_unread(file, [name for name in shapes if name not in found + labels])
        return found[0], "".join(labels)


def _matlab_label(value: Any) -> str:
    """MATLAB keeps whole numbers as floats, pads texts with spaces, and wraps cells in arrays."""
    item = np.asarray(value).item() if np.size(value) else ""
    whole = isinstance(item, float) and item.is_integer()
    return dakit.cell_text(int(item) if whole else item).rstrip()


def _name_unread(file: dakit.DataFile, names: list[str]) -> None:
    if names:
        log.warning("%s: not read: %s.", file.name, ", ".join(names))


class Svmlight(dakit.Reader):
    """`label index:value ...` lines. All files must count their indices from the same start."""

    suffixes = {".svmlight", ".libsvm", ".svm"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[dakit.Matrix]:
        from sklearn.datasets import load_svmlight_file

        with parsing(file, "svmlight"):
            values, labels = load_svmlight_file(BytesIO(file.text.encode()), zero_based=True)
        yield dakit.Matrix(values, [f"{label:.15g}" for label in labels])
