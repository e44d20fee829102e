"""Tables and matrices of features, and their encoders."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "modality": {"features": ".table:FeatureTable"},
        "encoder": {
            "feedforward": ".encoders:Feedforward",
            "scaled-features": ".encoders:ScaledFeatures",
        },
    }
