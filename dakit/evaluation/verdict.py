"""Judges a run without target labels. The thresholds are rules of thumb."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dakit.evaluation.metrics import ROWS_TO_JUDGE

Level = Literal["good", "warn", "bad"]

_SHIFTED_SHARES = 0.3
_NEAR_GUESSING = 0.2
_LEAST_LEAD = 0.05
_UNEVEN = 3
COLLAPSED = "It has collapsed"
VERDICTS: dict[Level, str] = {"bad": "do-not-use", "warn": "check", "good": "use"}
HEADLINES: dict[Level, str] = {
    "bad": "Do not rely on these predictions",
    "warn": "Use these predictions with care",
    "good": "These predictions look usable",
}


@dataclass(frozen=True)
class Sign:
    level: Level
    title: str
    text: str


def worst_level(signs: Iterable[Sign]) -> Level:
    levels = {sign.level for sign in signs} | {"good"}
    return next(level for level in VERDICTS if level in levels)


def recorded_signs(metrics: Mapping[str, Any]) -> list[Sign]:
    """Those of a run's assessment or, if it has none, those that its other metrics show."""
    return [Sign(**x) for x in metrics["signs"]] if "signs" in metrics else signs_in(metrics)


def signs_in(metrics: Mapping[str, Any]) -> list[Sign]:
    """What speaks against a run, if no labelled target row speaks for it."""
    predictions = metrics["predictions"]
    signs = [_source_sign(metrics["source_validation"]), *failure_signs(metrics)]
    if predictions.get("on") == "target" and "confidence" in predictions:
        if metrics["collapsed_to"] is None and "source_counts" in predictions:
            signs.append(_share_sign(predictions))
        signs.append(_confidence_sign(predictions))
    return list(filter(None, signs))


def failure_signs(metrics: Mapping[str, Any]) -> list[Sign]:
    """Whether some classes, or all but one, are never predicted."""
    predictions = metrics["predictions"]
    if (collapsed := metrics["collapsed_to"]) is not None:
        return [Sign("bad", COLLAPSED, f"Nearly every row gets “{collapsed}”. {_advice(metrics)}")]
    return _missing_class_signs(predictions, _advice(metrics)) if "classes" in predictions else []


def _advice(metrics: Mapping[str, Any]) -> str:
    predictions, descended = metrics["predictions"], bool(metrics.get("stages"))
    counts = predictions.get("source_counts", [1])
    if max(counts) >= _UNEVEN * min(counts):
        balance = ", or set train.balance=1" * descended
        return f"The source's classes are uneven: add rows of the rare ones{balance}."
    if _source_sign(metrics["source_validation"]):
        longer = ", or train for longer" * descended
        return f"It has not learnt the source either: add labelled rows{longer}."
    if not predictions.get("adapts"):
        return "Unless the target really is like that, try a recipe that adapts."
    if descended:
        return "Unless the target really is like that, lower the weights of the adaptation losses."
    return "Unless the target really is like that, give some of its rows with --labelled."


def _source_sign(scores: dict[str, Any]) -> Sign | None:
    text = f"On {scores['rows']:,} source rows that it did not train on, the model"
    if "macro_f1" in scores:
        ours, majority = scores["macro_f1"], scores["majority_macro_f1"]
        lead = ours - majority
        text += f"'s macro-F1 is {ours:.0%}, against {majority:.0%} for the majority class."
    elif "r2" in scores:
        lead = scores["r2"]
        text += f" explains {max(lead, 0):.0%} of the labels' variance."
    else:
        return None
    if lead <= _LEAST_LEAD:
        advice = "Add labelled rows, check the label column, or try a pretrained recipe."
        return Sign("bad", "It has not learnt the source", f"{text} {advice}")
    return None


def _missing_class_signs(predictions: dict[str, Any], advice: str) -> list[Sign]:
    counts = predictions["predicted_counts"]
    missing = [
        name for name, count in zip(predictions["classes"], counts, strict=True) if not count
    ]
    if not missing or sum(counts) < max(ROWS_TO_JUDGE, 2 * len(counts)):
        return []
    listed = " or ".join(f"“{name}”" for name in missing[:5]) + ", among others" * (
        len(missing) > 5
    )
    text = f"No {predictions['on']} row gets {listed}. {advice}"
    return [Sign("warn", "A class is never predicted", text)]


def _share_sign(predictions: dict[str, Any]) -> Sign | None:
    source, predicted = (
        np.array(predictions[k]) / sum(predictions[k])
        for k in ("source_counts", "predicted_counts")
    )
    moved = np.abs(source - predicted).sum() / 2
    text = (
        f"{moved:.0%} of the predictions would have to change to match the source's class shares."
    )
    if moved > _SHIFTED_SHARES:
        advice = "That is right only if the target's classes really are in other proportions."
        return Sign("warn", "Class shares have shifted", f"{text} {advice}")
    return None


def _confidence_sign(predictions: dict[str, Any]) -> Sign | None:
    confidence, guess = predictions["confidence"], 1 / len(predictions["classes"])
    text = (
        f"Its chosen class gets {confidence:.0%} on average; a blind guess would give {guess:.0%}."
    )
    if confidence - guess < _NEAR_GUESSING * (1 - guess):
        return Sign("warn", "It is nearly guessing on the target", text)
    return None
