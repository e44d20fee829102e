"""Heads, and the source losses that train them."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "head": {"linear": ".heads:LinearHead", "mlp": ".heads:MlpHead"},
        "term": {"cross-entropy": ".task:CrossEntropy", "squared-error": ".task:SquaredError"},
    }
