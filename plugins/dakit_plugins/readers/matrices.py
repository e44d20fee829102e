"""Files of numeric features."""

from collections.abc import Collection, Iterator
from io import BytesIO

import numpy as np

import dakit
from dakit_plugins.readers.binary import parsing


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

                matrix = dakit.Matrix(load_npz(BytesIO(content.getvalue())))
                matrix.values.tocsr().check_format()
            else:
                arrays = {key.lower(): saved[key] for key in saved}
                if "x" not in arrays:
                    raise dakit.UserError(f"{file.name}: expected X and y, not {', '.join(saved)}.")
                labels = arrays["y"].ravel().tolist() if "y" in arrays else None
                matrix = dakit.Matrix(arrays["x"], labels)
        yield matrix


class Svmlight(dakit.Reader):
    """`label index:value ...` lines. All files must count their indices from the same start."""

    suffixes = {".svmlight", ".libsvm", ".svm"}

    def read(self, file: dakit.DataFile, names: Collection[str]) -> Iterator[dakit.Matrix]:
        from sklearn.datasets import load_svmlight_file

        with parsing(file, "svmlight"):
            values, labels = load_svmlight_file(BytesIO(file.text.encode()), zero_based=True)
        yield dakit.Matrix(values, [f"{label:.15g}" for label in labels])
