"""From estimates to a verdict, and the words that explain both."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import floor, log10
from typing import Any, NamedTuple

from dakit.assessment.estimates import Estimates
from dakit.evaluation.verdict import VERDICTS, Sign, worst_level

_SHIFTS = {0.15: "small", 0.4: "moderate", float("inf"): "large"}
_TITLES = {"accuracy": "accuracy", "rmse": "RMSE", "mae": "MAE", "mean": "mean label"}
_LABEL_SOME = "Label some rows with `dakit pick`, and give them with --labelled."


@dataclass(frozen=True)
class Assessment:
    estimates: Estimates
    basis: str
    """What the estimates rest on."""
    signs: Sequence[Sign]

    def summary(self) -> dict[str, Any]:
        """What `dakit assess --json` prints."""
        found: dict[str, Any] = {name: x._asdict() for name, x in self.estimates.scores.items()}
        if shares := self.estimates.shares:
            found["shares"] = {name: share._asdict() for name, share in shares.items()}
        verdict = VERDICTS[worst_level(self.signs)]
        return found | {"labelled_rows": self.estimates.labelled_rows, "verdict": verdict}

    def records(self) -> dict[str, Any]:
        """Its entries in `metrics.json`."""
        signs = list(map(asdict, self.signs))
        return {"assessment": self.summary(), "basis": self.basis, "signs": signs}


def lead_sign(estimates: Estimates) -> Sign:
    """Whether the model beats the best constant prediction, over the whole of its range."""
    constant, measured = estimates.constant, bool(estimates.labelled_rows)
    if accuracy := estimates.scores.get("accuracy"):
        worst, best = accuracy.low - constant.high, accuracy.high - constant.estimate
        rival = "the majority class"
        text = f"Always predicting that gets {constant.low:.0%} to {constant.high:.0%} right."
    else:
        rmse, spread = estimates.scores["rmse"], _number(constant.estimate, constant.estimate)
        worst, best = constant.low - rmse.high, constant.estimate - rmse.low
        rival = "a constant"
        text = f"The mean has an RMSE of about {spread}{'' if measured else ' on the source'}."
    if worst > 0:
        return Sign("good", f"It beats {rival}", text)
    if measured and best <= 0:
        return Sign("bad", f"It does not beat {rival}", f"{text} Train with more labelled rows.")
    advice = "More labelled rows would tell." if measured else _LABEL_SOME
    return Sign("warn", f"It may not beat {rival}", f"{text} {advice}")


UNKNOWN_SOURCE = Sign(
    "warn",
    "The run has no summary of its source",
    f"So the model could be compared only with itself. Train it again. Or: {_LABEL_SOME}",
)


def unlabelled_basis(shift: float, seen: bool, learnt_from_labels: bool) -> str:
    """A shift that is not `seen` is assumed."""
    size = next(word for most, word in _SHIFTS.items() if shift < most)
    size = f"{size} ({shift:.2f})" if seen else f"taken to be {size}, since this run cannot show it"
    return (
        "Estimated without labels. The ranges are empirical, and no guarantee. They widen with the "
        f"shift from the source, which here is {size}."
    ) + " What the model learnt from labelled rows may be underrated." * learnt_from_labels


def labelled_basis(rows: int, picked: bool, coverage: float, cross_validated: bool) -> str:
    how = "by cross-validation over" if cross_validated else "on"
    ranges = f"{'approximate ' * cross_validated}{coverage:.0%} intervals"
    drawn = "" if picked else ", if the rows that `pick` did not write were drawn at random"
    return f"Measured {how} {rows:,} labelled rows. The ranges are {ranges}{drawn}."


class Line(NamedTuple):
    """One estimate, as it is shown."""

    title: str
    estimate: str
    range: str
    fractions: Mapping[str, float] | None
    """Its three numbers, if they lie between 0 and 1."""


def estimate_lines(summary: Mapping[str, Any]) -> list[Line]:
    found = [(title, summary[key]) for key, title in _TITLES.items() if key in summary]
    found += [(f"share of {name}", share) for name, share in summary.get("shares", {}).items()]
    if "accuracy" in summary:
        return [
            Line(t, f"{x['estimate']:.0%}", "{low:.0%} to {high:.0%}".format(**x), x)
            for t, x in found
        ]
    text = partial(_number, unit=summary["rmse"]["estimate"])
    return [
        Line(t, text(x["estimate"]), f"{text(x['low'])} to {text(x['high'])}", None)
        for t, x in found
    ]


def _number(value: float, unit: float) -> str:
    """With as many decimals as give `unit` three digits."""
    return f"{value:,.{max(2 - floor(log10(unit or 1)), 0)}f}"


def change_sentence(change: Mapping[str, Any]) -> str:
    """Words the `adaptation` of `metrics.json`."""
    if not (size := change.get("changed", change.get("moved"))):
        what = "The predictions are the same as"
    elif "changed" in change:
        what = f"{size:.{int(size < 0.01)}%} of the predictions differ from"
    else:
        what = f"The predictions lie on average {_number(size, size)} from"
    return f"{what} those of {change['against']}."
