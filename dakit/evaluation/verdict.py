"""Judges a run without target labels. The thresholds are rules of thumb."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dakit.evaluation.metrics import ROWS_TO_JUDGE

Level = Literal["good", "note", "warn", "bad"]

_SHIFTED_SHARES = 0.3
_NEAR_GUESSING = 0.2
_SEPARATE = 1.5
_LEAST_LEAD = 0.05
_UNEVEN = 3
_HEADLINES: dict[Level, str] = {
    "bad": "Do not rely on these predictions",
    "warn": "Use these predictions with care",
    "good": "No warning sign",
}


@dataclass(frozen=True)
class Sign:
    level: Level
    title: str
    text: str


def headline(signs: list[Sign]) -> tuple[Level, str]:
    """The level and headline of the worst sign."""
    levels = {sign.level for sign in signs} | {"good"}
    return next(item for item in _HEADLINES.items() if item[0] in levels)


def signs_in(metrics: dict[str, Any]) -> list[Sign]:
    """The signs that a run's metrics show."""
    source, predictions = _source_sign(metrics["source_validation"]), metrics["predictions"]
    signs, learnt = [source] if source else [], not source or source.level == "good"
    if (collapsed := metrics["collapsed_to"]) is not None:
        text = f"Nearly every row gets “{collapsed}”. {_advice(predictions, learnt)}"
        signs.append(Sign("bad", "It has collapsed", text))
    elif "classes" in predictions:
        signs += _missing_class_signs(predictions, learnt)
        signs += [_share_sign(predictions)] * (predictions["on"] == "target")
    if predictions.get("on") == "target" and "confidence" in predictions:
        signs.append(_confidence_sign(predictions))
    return signs


def _advice(predictions: dict[str, Any], learnt: bool) -> str:
    """What to try when some classes, or all but one, are not predicted."""
    counts = predictions.get("source_counts", [1])
    if max(counts) >= _UNEVEN * min(counts):
        return "The source's classes are uneven: add rows of the rare ones, or set train.balance=1."
    if not learnt:
        return "It has not learnt the source either: add labelled rows, or train for longer."
    if predictions.get("adapts"):
        return "Unless the target really is like that, lower the weights of the adaptation losses."
    return "Unless the target really is like that, try a recipe that adapts."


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
    return Sign("good", "It has learnt the source", f"{text} Expect less on the target.")


def _missing_class_signs(predictions: dict[str, Any], learnt: bool) -> list[Sign]:
    counts = predictions["predicted_counts"]
    missing = [
        name for name, count in zip(predictions["classes"], counts, strict=True) if not count
    ]
    if not missing or sum(counts) < max(ROWS_TO_JUDGE, 2 * len(counts)):
        return []
    listed = " or ".join(f"“{name}”" for name in missing[:5]) + ", among others" * (
        len(missing) > 5
    )
    text = f"No {predictions['on']} row gets {listed}. {_advice(predictions, learnt)}"
    return [Sign("warn", "A class is never predicted", text)]


def _share_sign(predictions: dict[str, Any]) -> Sign:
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
    return Sign("good", "Class shares are near the source's", text)


def _confidence_sign(predictions: dict[str, Any]) -> Sign:
    confidence, guess = predictions["confidence"], 1 / len(predictions["classes"])
    text = (
        f"Its chosen class gets {confidence:.0%} on average; a blind guess would give {guess:.0%}."
    )
    if confidence - guess < _NEAR_GUESSING * (1 - guess):
        return Sign("warn", "It is nearly guessing on the target", text)
    return Sign("good", "It is decided on the target", f"{text} A model can be sure and wrong.")


def distance_sign(before: float, after: float) -> Sign:
    text = (
        f"The distance between the domains went from {before:.2f} before training to {after:.2f} "
        "after. This proxy A-distance is 0 if a simple classifier cannot tell source rows from "
        "target rows by the model's features, and 2 if it always can."
    )
    if after > _SEPARATE:
        return Sign(
            "note", "The domains still look different", f"{text} Good models often leave it high."
        )
    return Sign("good", "The domains overlap in its features", text)
