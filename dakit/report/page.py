"""Chooses the kind of report, and fills its template."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dakit.report.comparison import comparison_facts
from dakit.report.run import run_facts
from dakit.runs.folder import MANIFEST, RunFolder
from dakit.utils.errors import UserError


def is_report(start: str) -> bool:
    """Whether a file that starts so is a page that `render` made."""
    return start.startswith("<!doctype html>") and " · dakit</title>" in start


def render(path: Path) -> str:
    templates = Environment(
        loader=PackageLoader("dakit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["percent"] = lambda share, decimals=0: f"{share:.{decimals}%}"
    templates.filters["number"] = lambda value: (
        f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    )
    templates.filters["count"] = "{:,}".format
    folder, name = RunFolder(path), path.resolve().name
    if (path / MANIFEST).exists():
        facts = run_facts(folder)
        with folder.reading("metrics.json"):
            return templates.get_template("run.html").render(facts, name=name)
    if studies := [comparison_facts(folder, p.name) for p in sorted(path.glob("*.report.json"))]:
        return templates.get_template("comparison.html").render(studies=studies, name=name)
    raise UserError(f"{path} is neither a run folder nor the --out of a finished comparison.")
