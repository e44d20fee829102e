"""Prints assessments, verdicts and scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from dakit.assessment.judgement import change_sentence, estimate_lines
from dakit.cli.console import results, table
from dakit.evaluation.metrics import score_table, scored_blocks
from dakit.evaluation.verdict import COLLAPSED, HEADLINES, VERDICTS, recorded_signs, worst_level


def print_assessment(metrics: Mapping[str, Any]) -> None:
    """The verdict with each sign that speaks against the run, then any estimates."""
    level = worst_level(signs := recorded_signs(metrics))
    collapsed = "COLLAPSED. " * any(sign.title == COLLAPSED for sign in signs)
    if "assessment" in metrics or level != "good":
        results(f"Verdict: {VERDICTS[level]}. {collapsed}{HEADLINES[level]}.")
    for sign in signs:
        if sign.level != "good":
            results(f"  {sign.title}. {sign.text}")
    if "assessment" in metrics:
        lines = [line[:3] for line in estimate_lines(metrics["assessment"])]
        table([("", "estimate", "range"), *lines])
        results(metrics["basis"])


def print_run(
    metrics: Mapping[str, Any], shifted: Mapping[str, Sequence[Any]] | None = None
) -> None:
    """The assessment, what adaptation changed, what shifted, and then the scores."""
    print_assessment(metrics)
    if "adaptation" in metrics:
        results(change_sentence(metrics["adaptation"]))
    for kind, entries in (shifted or {}).items():
        words = ("Commoner", "Rarer") if kind == "words" else ("Higher", "Lower")
        for word, higher in zip(words, (True, False), strict=True):
            if names := [x["name"][:40] for x in entries if (x["target"] > x["source"]) == higher]:
                results(f"{word} in the target: {', '.join(names)}.")
    if "assessment" in metrics:
        results()
    table(score_table(scored_blocks(metrics)))
