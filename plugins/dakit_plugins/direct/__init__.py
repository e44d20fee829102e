"""Methods that are solved directly on features, with no gradient descent."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "fitted-head": {"logistic": ".heads:Logistic", "ridge": ".heads:Ridge"},
        "transform": {
            "centre": ".transforms:Centre",
            "coral": ".transforms:Coral",
            "subspace": ".transforms:Subspace",
            "transport": ".transforms:Transport",
        },
        "stage": {
            "importance-weights": ".importance:ImportanceWeights",
            "label-propagation": ".propagation:LabelPropagation",
            "label-transport": ".propagation:LabelTransport",
        },
        "calibration": {
            "class-shares": ".calibrations:ClassShares",
            "temperature": ".calibrations:Temperature",
        },
    }
