"""Plugin-based domain adaptation on PyTorch.

Names load on first use, so that importing dakit does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dakit.estimator.adapter import DomainAdapter, load
    from dakit.estimator.inputs import read
    from dakit.interfaces.batch import Batch, Segments
    from dakit.interfaces.cache import cached_arrays
    from dakit.interfaces.errors import UserError, require_extra
    from dakit.interfaces.network import (
        Encoder,
        Encoding,
        Head,
        Network,
        Preprocessor,
        TokenEncoder,
        View,
    )
    from dakit.interfaces.policies import Candidate, Optimizer, Predictor, Schedule, Selector
    from dakit.interfaces.precision import product_dtype
    from dakit.interfaces.reader import DataFile, Matrix, Reader
    from dakit.interfaces.rows import Corpus, Rows
    from dakit.interfaces.scores import accuracy, macro_f1
    from dakit.interfaces.spreadsheet import cell_text, from_text
    from dakit.interfaces.step import Progress, Setup, Step, TrainingData
    from dakit.interfaces.terms import Adversary, Alignment, Auxiliary, PseudoLabel, Term
    from dakit.interfaces.vectors import Lexicon, Vectors
    from dakit.registry.hooks import hookimpl

_NAMES_BY_MODULE = {
    "estimator.adapter": "DomainAdapter load",
    "estimator.inputs": "read",
    "interfaces.batch": "Batch Segments",
    "interfaces.cache": "cached_arrays",
    "interfaces.errors": "UserError require_extra",
    "interfaces.network": "Encoder Encoding Head Network Preprocessor TokenEncoder View",
    "interfaces.policies": "Candidate Optimizer Predictor Schedule Selector",
    "interfaces.precision": "product_dtype",
    "interfaces.reader": "DataFile Matrix Reader",
    "interfaces.rows": "Corpus Rows",
    "interfaces.scores": "accuracy macro_f1",
    "interfaces.spreadsheet": "cell_text from_text",
    "interfaces.step": "Progress Setup Step TrainingData",
    "interfaces.terms": "Adversary Alignment Auxiliary PseudoLabel Term",
    "interfaces.vectors": "Lexicon Vectors",
    "registry.hooks": "hookimpl",
}

__all__ = [
    "Adversary", "Alignment", "Auxiliary", "Batch", "Candidate", "Corpus", "DataFile",
    "DomainAdapter", "Encoder", "Encoding", "Head", "Lexicon", "Matrix", "Network", "Optimizer",
    "Predictor", "Preprocessor", "Progress", "PseudoLabel", "Reader", "Rows", "Schedule",
    "Segments", "Selector", "Setup", "Step", "Term", "TokenEncoder", "TrainingData", "UserError",
    "Vectors", "View", "accuracy", "cached_arrays", "cell_text", "from_text", "hookimpl", "load",
    "macro_f1", "product_dtype", "read", "require_extra",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"dakit.{module}"), name)
                return globals()[name]
        if name == "testing":
            return import_module("dakit.testing")
        raise AttributeError(f"module 'dakit' has no attribute {name!r}")
