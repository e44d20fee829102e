"""Small charts, as SVG images that a page can embed."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#444444"]
_STYLE: Any = {
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=_COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "dakit",
    "text.parse_math": False,
}
_LEGEND_ENTRIES = 21

Series = Mapping[str, tuple[Sequence[Any], Sequence[float]]]


@dataclass(frozen=True)
class Chart:
    title: str
    image: str
    """A data URL."""


def _short(name: str, length: int) -> str:
    """A swept key goes by its last part."""
    name = re.sub(r"(?<= )\S+\.(?=[\w-]+=)", "", name)
    return name if len(name) <= length else name[: length - 1] + "…"


def _chart(title: str, draw: Callable[[Axes], Mapping[str, Any]], height: float = 2.8) -> Chart:
    """`draw` returns the legend's entries."""
    # The browser sets the text, so a glyph that matplotlib lacks does no harm.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(4.4, height), layout="constrained")
        entries = list(draw(figure.subplots()).items())[:_LEGEND_ENTRIES]
        if len(entries) > 1:
            names = [_short(name, 44) for name, _ in entries]
            columns = max(44 // (max(map(len, names)) + 6), 1)
            figure.set_figheight(height + 0.22 * -(-len(names) // columns))
            handles = [handle for _, handle in entries]
            figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
        figure.savefig(content := BytesIO(), format="svg", metadata={"Date": None})
    return Chart(title, f"data:image/svg+xml;base64,{b64encode(content.getvalue()).decode()}")


def lines(title: str, series: Series, x: str, y: str = "", marker: str = "") -> Chart:
    def draw(axes: Axes) -> dict[str, Any]:
        axes.set(xlabel=x, ylabel=y)
        return {name: axes.plot(*points, marker=marker)[0] for name, points in series.items()}

    return _chart(title, draw)


def points(title: str, groups: Mapping[str, Any]) -> Chart:
    """Each group is [rows, 2]."""

    def draw(axes: Axes) -> dict[str, Any]:
        axes.set(xticks=[], yticks=[])
        style: Any = {
            "linestyle": "",
            "marker": "o",
            "markersize": 4,
            "markeredgewidth": 0,
            "alpha": 0.6,
        }
        return {name: axes.plot(*rows.T, **style)[0] for name, rows in groups.items()}

    return _chart(title, draw, 3.2)


def intervals(title: str, values: Mapping[str, tuple[float, float | None]], x: str) -> Chart:
    """A mean and half an interval's width for each name."""

    def draw(axes: Axes) -> dict[str, Any]:
        axes.axvline(0, color="#999999", linewidth=1)
        for place, (mean, half) in enumerate(values.values()):
            axes.errorbar(mean, place, xerr=half, fmt="o", color=_COLOURS[0], capsize=3)
        axes.set_yticks(range(len(values)), [_short(name, 28) for name in values])
        axes.set(xlabel=x, ylim=(len(values) - 0.5, -0.5))
        return {}

    return _chart(title, draw, 1 + 0.3 * len(values))


def reliability(
    confidence: Sequence[float], accuracy: Sequence[float], rows: Sequence[int]
) -> Chart:
    """A dot for each band of confidence, with an area that grows with its rows."""

    def draw(axes: Axes) -> dict[str, Any]:
        axes.plot([0, 1], [0, 1], color="#999999", linewidth=1, linestyle="--")
        sizes = [15 + 300 * count / sum(rows) for count in rows]
        axes.scatter(confidence, accuracy, sizes, _COLOURS[0], clip_on=False, zorder=3)
        axes.set(xlabel="confidence", ylabel="share that is right", xlim=(0, 1), ylim=(0, 1))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        return {}

    return _chart("Reliability diagram", draw, 3.2)
