"""The facts on a comparison's page."""

from collections import defaultdict
from typing import Any

import numpy as np

from dakit.report import charts
from dakit.runs.folder import RunFolder


def comparison_facts(folder: RunFolder, name: str) -> dict[str, Any]:
    with folder.reading(name):
        study = folder.read_json(name)
        for table in study["tables"]:
            table["charts"] = [
                *_gains(table, study["baseline"]),
                *_sweeps(table, study["settings"]),
            ]
        study["curves"] = [
            charts.lines(pair, series, "step", "target accuracy (%)", marker=".")
            for pair, series in _curves(study["curves"]).items()
        ]
    return study


def _gains(table: dict[str, Any], baseline: str | None) -> list[charts.Chart]:
    if not table["gains"]:
        return []
    return [charts.intervals(f"Difference from {baseline}", table["gains"], table["title"])]


def _sweeps(table: dict[str, Any], settings: dict[str, Any]) -> list[charts.Chart]:
    """For each swept key, each recipe's mean over the pairs, seeds and other swept keys."""
    scores: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for row, mean in table["means"].items():
        recipe, setting = settings[row]
        for key, value in setting.items():
            scores[key][recipe][str(value)].append(mean)
    return [
        charts.lines(
            f"Sweep of {key}",
            {r: (list(by), [np.mean(v) for v in by.values()]) for r, by in recipes.items()},
            key,
            table["title"],
            marker="o",
        )
        for key, recipes in scores.items()
    ]


def _curves(curves: list[dict[str, Any]]) -> dict[str, charts.Series]:
    """For each pair, each row's mean over its seeds and groups."""
    scores: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for curve in curves:
        for step, groups in curve["scores"].items():
            scores[curve["pair"]][curve["row"]][int(step)] += groups
    return {
        pair: {
            r: (sorted(by), [100 * np.mean(by[s]) for s in sorted(by)]) for r, by in rows.items()
        }
        for pair, rows in scores.items()
    }
