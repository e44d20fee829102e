"""Judges a run without target labels. The thresholds are rules of thumb."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Level = Literal["good", "note", "warn", "bad"]

_SHIFTED_SHARES = 0.3
_NEAR_GUESSING = 0.2
_SEPARATE = 1.5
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
    """That of the worst sign."""
    levels = {sign.level for sign in signs} | {"good"}
    return next(item for item in _HEADLINES.items() if item[0] in levels)


def source_sign(scores: dict[str, Any]) -> Sign:
    ours, majority = scores["macro_f1"], scores["majority_macro_f1"]
    text = (
        f"On {scores['rows']:,} source rows that it did not train on, the model's macro-F1 is "
        f"{ours:.0%}, against {majority:.0%} for always giving the commonest class."
    )
    if ours <= majority + 0.05:
        return Sign("bad", "It has not learnt the source", text)
    return Sign("good", "It has learnt the source", f"{text} Expect less on the target.")


def share_sign(findings: dict[str, Any], collapsed_to: str | None) -> Sign:
    if collapsed_to is not None:
        advice = "Train for longer, or lower the weights of the adaptation losses."
        return Sign(
            "bad", "It has collapsed", f"Nearly every target row gets “{collapsed_to}”. {advice}"
        )
    source, predicted = (
        np.array(findings[k]) / sum(findings[k]) for k in ("source_counts", "predicted_counts")
    )
    moved = np.abs(source - predicted).sum() / 2
    text = (
        f"{moved:.0%} of the predictions would have to change to match the source's class shares."
    )
    if moved > _SHIFTED_SHARES:
        advice = "That is right only if the target's classes really are in other proportions."
        return Sign("warn", "Class shares have shifted", f"{text} {advice}")
    return Sign("good", "Class shares are near the source's", text)


def confidence_sign(findings: dict[str, Any]) -> Sign:
    confidence, guess = findings["confidence"], 1 / len(findings["classes"])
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
