"""The facts on a run's page."""

from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file

from dakit.evaluation.distance import proxy_a_distance
from dakit.evaluation.inspection import FEATURES, FINDINGS
from dakit.recipe.blocks import read_block
from dakit.report import charts, verdict
from dakit.training.folder import HISTORY, MANIFEST, METRICS, RECIPE, RunFolder
from dakit.utils.errors import UserError

_CURVE_POINTS = 150
_ROWS_TO_COMPARE = 20


def run_facts(folder: RunFolder) -> dict[str, Any]:
    with folder.reading(MANIFEST):
        facts: dict[str, Any] = {"data": folder.manifest()["data"], "findings": None, "maps": []}
    if not folder.finished:
        raise UserError(f"{folder.path} is unfinished. Repeat its train command with --resume.")
    with folder.reading(RECIPE) as path:
        facts["recipe"] = path.read_text(encoding="utf-8")
        facts["description"] = read_block(path).get("description", "")
    with folder.reading(HISTORY) as path:
        facts["curves"] = _curves(pd.read_json(path, lines=True))
    with folder.reading(METRICS):
        metrics = facts["metrics"] = folder.read_json(METRICS)
        signs = [verdict.source_sign(metrics["source_validation"])]
    if folder.file(FINDINGS).exists():
        with folder.reading(FINDINGS):
            findings = facts["findings"] = folder.read_json(FINDINGS)
            signs += [
                verdict.share_sign(findings, metrics["collapsed_to"]),
                verdict.confidence_sign(findings),
            ]
        with folder.reading(FEATURES) as path:
            arrays = load_file(path)
            if min(len(arrays["source_after"]), len(arrays["target_after"])) >= _ROWS_TO_COMPARE:
                pairs = (
                    (arrays[f"source_{w}"], arrays[f"target_{w}"]) for w in ("before", "after")
                )
                signs.append(verdict.distance_sign(*(proxy_a_distance(*pair) for pair in pairs)))
                facts["maps"] = _maps(arrays, findings["classes"])
    return facts | {"signs": signs, "verdict": verdict.headline(signs)}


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

    return [
        charts.points("By domain", {"source": source, "target": target}),
        charts.points("Source rows, by label", by_class(source, arrays["source_classes"])),
        charts.points("Target rows, by prediction", by_class(target, arrays["target_classes"])),
    ]
