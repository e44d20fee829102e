"""Second opinions on a model's predictions, and the stages that follow a finished fit."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "assessor": {
            "clusters": ".assessors:Clusters",
            "neighbours": ".assessors:Neighbours",
            "reference": ".assessors:Reference",
            "thresholded-confidence": ".assessors:ThresholdedConfidence",
        },
        "stage": {
            "affine-heads": ".affine:AffineHeads",
            "correct-from-labels": ".correction:CorrectFromLabels",
            "refit-from-labels": ".refit:RefitFromLabels",
        },
        "fitted-head": {"affine": ".affine:Affine"},
        "calibration": {"rescale": ".affine:Rescale"},
    }
