"""The facts on a run's page."""

from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load

from dakit.assessment.judgement import change_sentence, estimate_lines
from dakit.evaluation import verdict
from dakit.evaluation.distance import proxy_a_distance
from dakit.evaluation.metrics import score_table, scored_blocks
from dakit.recipe.blocks import read_block
from dakit.report import charts
from dakit.runs.folder import FEATURES, FINDINGS, HISTORY, MANIFEST, METRICS, RECIPE, RunFolder
from dakit.runs.migrations import current_records
from dakit.utils.errors import UserError

_CURVE_POINTS = 150
_ROWS_TO_COMPARE = 20


def run_facts(folder: RunFolder) -> dict[str, Any]:
    with folder.reading(MANIFEST):
        data, adapted = folder.manifest()["data"], folder.manifest().get("adapted", False)
    facts = {"data": data, "adapted": adapted, "findings": None, "maps": [], "distances": None}
    if not folder.finished:
        raise UserError(f"{folder.path} is unfinished. Repeat its train command with --resume.")
    with folder.reading(RECIPE) as path:
        facts["recipe"] = path.read_text(encoding="utf-8")
        facts["description"] = read_block(path).get("description", "")
    with folder.reading(HISTORY) as path:
        facts["curves"] = _curves(pd.read_json(path, lines=True)) if path.stat().st_size else []
    if folder.file(FINDINGS).exists():
        with folder.reading(FINDINGS):
            found = folder.read_json(FINDINGS)
            facts["findings"] = found | {key: found[key] for key in ("doubtful", "examples")}
    with folder.reading(METRICS):
        metrics = facts["metrics"] = folder.read_json(METRICS)
        current_records(metrics, facts["findings"])
        facts["scores"] = score_table(scored_blocks(metrics))
        facts |= _opening(metrics)
    with folder.reading(FINDINGS):
        found = facts["findings"] or {}
        facts["shifted"] = {kind: rows for kind, rows in found.get("shifted", {}).items() if rows}
        facts["reliability"] = found.get("reliability")
        if bins := facts["reliability"]:
            facts["diagram"] = charts.reliability(
                bins["confidence"], bins["accuracy"], bins["rows"]
            )
    # A run that was adapted without its source has no features to compare.
    if facts["findings"] and not adapted:
        with folder.reading(FEATURES) as path:
            arrays = load(path.read_bytes())
            if min(len(arrays["source_after"]), len(arrays["target_after"])) >= _ROWS_TO_COMPARE:
                facts["distances"] = [
                    proxy_a_distance(arrays[f"source_{when}"], arrays[f"target_{when}"])
                    for when in ("before", "after")
                ]
                facts["maps"] = _maps(arrays, metrics["predictions"].get("classes", []))
    return facts


def _opening(metrics: dict[str, Any]) -> dict[str, Any]:
    """A run with no assessment has a verdict only if something speaks against it."""
    signs, assessment = verdict.recorded_signs(metrics), metrics.get("assessment")
    level, change = verdict.worst_level(signs), metrics.get("adaptation")
    return {
        "signs": signs,
        "level": level if assessment or level != "good" else None,
        "headline": verdict.HEADLINES[level],
        "estimates": estimate_lines(assessment) if assessment else [],
        "change": change_sentence(change) if change else "",
    }


def _curves(history: pd.DataFrame) -> list[charts.Chart]:
    """Steps and epochs count on through the stages."""
    steps = pd.DataFrame(history["losses"].dropna().tolist())
    smoothed = steps.groupby(steps.index // max(len(steps) // _CURVE_POINTS, 1))
    places, means = smoothed.size().cumsum().tolist(), smoothed.mean()
    found = []
    for term in dict.fromkeys(name.partition(".")[0] for name in steps):
        series = {name: (places, means[name]) for name in steps if name.partition(".")[0] == term}
        found.append(charts.lines(f"Loss: {term}", series, "step"))
    scores = pd.DataFrame(history["selector"].dropna().tolist())
    groups = {f"group {group + 1}": (scores.index + 1, scores[group]) for group in scores}
    return [*found, charts.lines("The selector's score", groups, "epoch", marker=".")]


def _maps(arrays: dict[str, Any], classes: list[str]) -> list[charts.Chart]:
    """The features along their two main directions."""
    rows = np.concatenate([arrays["source_after"], arrays["target_after"]])
    rows = np.pad(rows - rows.mean(0), ((0, 0), (0, 1)))
    plane = rows @ np.linalg.svd(rows, full_matrices=False).Vh[:2].T
    source, target = np.split(plane, [len(arrays["source_after"])])

    def by_class(places: Any, numbers: Any) -> dict[str, Any]:
        return {name: places[numbers == number] for number, name in enumerate(classes)}

    by_domain = charts.points("By domain", {"source": source, "target": target})
    if not classes:
        return [by_domain]
    return [
        by_domain,
        charts.points("Source rows, by label", by_class(source, arrays["source_classes"])),
        charts.points("Target rows, by prediction", by_class(target, arrays["target_classes"])),
    ]
