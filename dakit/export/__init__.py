"""A trained model as ONNX, with the code that feeds it, checked against the model itself."""

from dakit.utils.errors import require_extra


def require_libraries() -> None:
    """Call this before importing the package's other modules."""
    for module in ("onnx", "onnxruntime", "onnxscript"):
        require_extra(module, "export", "Exporting")
