"""The stages with which `auto` fits the source, adapts, and chooses whether to."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "stage": {
            "choose": ".choice:Choose",
            "linear-probe": ".probe:LinearProbe",
            "target-mixture": ".target_mixture:TargetMixture",
            "word-mixture": ".word_mixture:WordMixture",
        },
        "fitted-head": {
            "corrected": ".correction:Corrected",
            "forest": ".forest:Forest",
            "stack": ".stack:Stack",
        },
        "transform": {"shift-into-range": ".shift:ShiftIntoRange"},
        "calibration": {"onto-scale": ".ratings:OntoScale"},
        "selector": {"neighbour-agreement": ".neighbours:NeighbourAgreement"},
    }
