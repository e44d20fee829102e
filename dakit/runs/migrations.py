"""Reads the files of earlier run formats as those of the current one. The folder is not changed."""

import re
from typing import Any

from torch import Tensor

from dakit.interfaces.modality import Table
from dakit.utils.spreadsheet import column_key

_NO_FEATURE = re.compile(r"|id|index|unnamed: \d+")


def current_settings(
    settings: dict[str, Any], tensors: dict[str, Tensor], version: int
) -> dict[str, Any]:
    """The content of `model.json`."""
    if version > 1:
        return settings
    heads = {name.split(".")[3] for name in tensors if name.startswith("groups.0.heads.")}
    parts = {"transforms": [], "heads": [None] * max(len(heads), 1), "calibrations": []}
    return {
        "modality": {"component": {"type": settings["kind"]}, "state": _columns(settings, tensors)},
        "task": {"component": {"type": "classification"}, "state": {"classes": settings["labels"]}},
        "networks": [
            {"encoder": group, "features": settings["features"], **parts}
            for group in range(settings["groups"])
        ],
        "preprocessor": settings["preprocessor"],
    }


def _columns(settings: dict[str, Any], tensors: dict[str, Tensor]) -> dict[str, Any] | None:
    """In format 1 all features were numbers, and the preprocessor knew their names and means."""
    if settings["kind"] != "features":
        return {}
    known, means = settings["preprocessor"], tensors.get("preprocessor.shift")
    if "names" not in known or (means is None and "width" not in known):
        return None
    fill = [] if means is None else means.tolist()
    return {"numbers": known["names"], "width": known.get("width", len(fill)), "fill": fill}


def columns_of(table: Table) -> dict[str, Any]:
    """The columns as format 1 handed them to a plugin's preprocessor, if the run knows none."""
    names = [key for key in map(column_key, table.cells.columns) if not _NO_FEATURE.fullmatch(key)]
    width = table.matrix.values.shape[1] if table.matrix else len(names)
    return {"numbers": names, "width": width, "fill": []}


def current_records(metrics: dict[str, Any], findings: dict[str, Any] | None) -> None:
    """Brings the contents of `metrics.json` and `inspection.json` up to date, in place."""
    if "predictions" in metrics:
        return
    metrics |= {"task": "classification", "notes": [], "predictions": {}}
    if findings:
        moved = ("classes", "source_counts", "predicted_counts", "confidence")
        metrics["predictions"] = {"on": "target", "adapts": True} | {k: findings[k] for k in moved}
        for row in (*findings["doubtful"], *findings["examples"]):
            row["shown"] = {key: row[key] for key in ("text", "aspect") if row[key]}
