"""Schedules, optimisers, selectors and predictors."""

import dakit


@dakit.hookimpl
def dakit_components() -> dict[str, dict[str, str]]:
    return {
        "schedule": {
            "decay": ".schedules:Decay",
            "ramp": ".schedules:Ramp",
            "gaussian-ramp": ".schedules:GaussianRamp",
            "sigmoid-ramp": ".schedules:SigmoidRamp",
        },
        "optimizer": {
            "adam": ".optimizers:Adam",
            "rmsprop": ".optimizers:RmsProp",
            "sgd": ".optimizers:Sgd",
        },
        "selector": {
            "deep-embedded-validation": ".target_selectors:DeepEmbeddedValidation",
            "group-agreement": ".target_selectors:GroupAgreement",
            "importance-weighted": ".target_selectors:ImportanceWeighted",
            "information-maximisation": ".target_selectors:InformationMaximisation",
            "neighbourhood-density": ".target_selectors:NeighbourhoodDensity",
            "target-entropy": ".target_selectors:TargetEntropy",
            "source-accuracy": ".selectors:SourceAccuracy",
            "last": ".selectors:Last",
            "source-error": ".selectors:SourceError",
            "source-macro-f1": ".selectors:SourceMacroF1",
        },
        "predictor": {"best-group": ".predictors:BestGroup", "ensemble": ".predictors:Ensemble"},
    }
