"""Prints scores and verdicts."""

from typing import Any

from dakit.cli.console import results, table
from dakit.evaluation.metrics import score_table
from dakit.evaluation.verdict import headline, signs_in


def print_run(metrics: dict[str, Any]) -> None:
    """The scores, then the report's verdict with each sign that speaks against the run."""
    titles = {"source_validation": "source validation", "target": "target"}
    table(score_table({title: metrics[key] for key, title in titles.items() if key in metrics}))
    signs = signs_in(metrics)
    collapsed = "COLLAPSED. " * (metrics["collapsed_to"] is not None)
    results(f"Verdict: {collapsed}{headline(signs)[1]}.")
    for sign in signs:
        if sign.level != "good":
            results(f"  {sign.title}. {sign.text}")
