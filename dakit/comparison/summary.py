"""From the runs' scores to tables of means, spreads and gains."""

from dataclasses import dataclass, field

import pandas as pd
from scipy import stats

from dakit.comparison.experiment import DISTANCE, Experiment
from dakit.evaluation.metrics import measure

COLLAPSED = "†"


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[list[str]]
    """The first is the header."""
    means: dict[str, float] = field(default_factory=dict)
    gains: dict[str, tuple[float, float | None]] = field(default_factory=dict)
    """Over all pairs, with half the interval's width. Rows with a failed run have neither."""


def paired_interval(gains: pd.Series) -> float | None:
    """Half the width of the 95% t interval of the mean gain.

    Seeds of one pair share their data, so with several pairs each pair's mean is one observation.
    """
    by_pair = gains.groupby("pair").mean()
    observed = by_pair if len(by_pair) > 1 else gains
    return (
        float(stats.t.ppf(0.975, len(observed) - 1) * observed.sem()) if len(observed) > 1 else None
    )


def summarise(experiment: Experiment, runs: pd.DataFrame) -> list[Table]:
    """`runs` has a line for each run: its row, pair, seed, failure and scores."""
    measures = [m for m in experiment.measures if m in runs and runs[m].notna().any()]
    summaries = [_Summary(experiment, runs, name) for name in measures]
    tables = [summary.table() for summary in summaries]
    names = [part.name for part in experiment.selectors if f"selector {part.name}" in runs]
    if names and summaries:
        picks = {name: picked(runs, name) for name in names}
        tables += [_picks_table(picks), summaries[0].regrets(picks)]
    return tables


def picked(runs: pd.DataFrame, selector: str) -> pd.DataFrame:
    """For each pair and seed, the run that the selector scores highest."""
    scores = runs.dropna(subset=f"selector {selector}").groupby(["pair", "seed"], sort=False)
    return runs.loc[scores[f"selector {selector}"].idxmax()]


def _picks_table(picks: dict[str, pd.DataFrame]) -> Table:
    rows = [
        [name, pair.replace(":", " → "), " / ".join(dict.fromkeys(runs["row"]))]
        for name, chosen in picks.items()
        for pair, runs in chosen.groupby("pair", sort=False)
    ]
    return Table("Picked without target labels", [["selector", "pair", "pick"], *rows])


def notes(experiment: Experiment, runs: pd.DataFrame) -> list[str]:
    found = [f"Seeds a pair: {experiment.seeds}."]
    if experiment.seeds > 1:
        found[0] += " ± is the standard deviation over seeds."
    if "rows" in runs:
        sizes = runs.dropna(subset="rows").groupby("target", sort=False)["rows"].max()
        found.append("Rows scored: " + ", ".join(f"{k} {v:,.0f}" for k, v in sizes.items()) + ".")
        if runs["collapsed"].eq(True).any():
            found.append(f"{COLLAPSED} A run collapsed: it predicts one class for nearly all rows.")
    if experiment.baseline:
        found.append(f"Gains are over {experiment.baseline}, paired, with their 95% t interval.")
    if failed := runs["failure"].notna().sum():
        found.append(f"Failed runs: {failed}. Their rows have no mean; the CSV file says why.")
    return [*found, *filter(None, [experiment.published_note])]


def _form(name: str) -> tuple[str, int, int]:
    """A measure's title, and the factor and decimals of its figures."""
    if name.startswith(DISTANCE):
        of = name.removeprefix(DISTANCE)
        return f"Proxy A-distance of the {of}{' token states' * (of != 'features')}", 1, 2
    title, percent, _ = measure(name)
    title = title[0].upper() + title[1:]
    return (f"{title} (%)", 100, 1) if percent else (title, 1, 3)


class _Summary:
    def __init__(self, experiment: Experiment, runs: pd.DataFrame, name: str) -> None:
        self.experiment, self.runs, self.measure = experiment, runs, name
        self.title, self.factor, self.decimals = _form(name)
        self.higher_is_better = measure(name).higher_is_better and not name.startswith(DISTANCE)
        self.pairs = list(runs["pair"].unique())
        self.means = {"mean": self.pairs}
        held_out = [pair for pair in self.pairs if pair not in experiment.tuning_pairs]
        if 0 < len(held_out) < len(self.pairs):
            self.means["without tuning pairs"] = held_out
        self.baseline = experiment.baseline if experiment.baseline in set(runs["row"]) else None

    def table(self) -> Table:
        header = ["", *(pair.replace(":", " → ") for pair in self.pairs)]
        for name in self.means:
            header += [name, "gain"] if self.baseline else [name]
        rows, means, gains = [header], {}, {}
        for row, runs in self.runs.groupby("row", sort=False):
            rows.append([row, *self._cells(runs, self.measure, row != self.baseline)])
            if not (values := self._values(runs, self.measure)).isna().any():
                means[row] = float(values.mean())
                if self.baseline not in (None, row) and (gain := self._gain(values)):
                    gains[row] = gain
            if any(published := self._published(row)):
                rows.append([f"{row}, published", *published])
        if (majority := f"majority_{self.measure}") in self.runs:
            scored = self.runs.groupby(["pair", "seed"], sort=False)[majority].first().reset_index()
            constant = "majority class" if self.factor == 100 else "best constant"
            rows.append([constant, *self._cells(scored.assign(collapsed=False), majority)])
        return Table(self.title, rows, means, gains)

    def regrets(self, picks: dict[str, pd.DataFrame]) -> Table:
        """How far each selector's pick falls short of the best run, and the mean run does."""
        values = self._values(self.runs, self.measure).groupby(["pair", "seed"])
        best = values.max() if self.higher_is_better else values.min()
        chosen = {name: self._values(runs, self.measure) for name, runs in picks.items()}
        rows = [["", *(pair.replace(":", " → ") for pair in self.pairs), "mean"]]
        for name, scores in (chosen | {"a pick at random": values.mean()}).items():
            by_pair = (best - scores).abs().groupby("pair").mean()[self.pairs]
            means = [*by_pair, by_pair.mean(skipna=False)]
            rows.append([name, *(self._spread(pd.Series([mean])) for mean in means)])
        return Table(f"Regret: {self.title}", rows)

    def _values(self, runs: pd.DataFrame, column: str) -> pd.Series:
        return runs.set_index(["pair", "seed"])[column].astype(float) * self.factor

    def _cells(self, runs: pd.DataFrame, column: str, gains: bool = False) -> list[str]:
        values, cells = self._values(runs, column), []
        collapsed = set(runs.loc[runs["collapsed"].eq(True), "pair"])
        for pair in self.pairs:
            cells.append(self._spread(values.loc[pair]) + COLLAPSED * (pair in collapsed))
        for pairs in self.means.values():
            chosen = values.loc[pairs]
            mark = COLLAPSED * bool(collapsed.intersection(pairs))
            cells.append(self._spread(chosen.groupby("seed").mean(skipna=False)) + mark)
            if self.baseline:
                cells.append(self._gain_text(chosen) if gains else "")
        return cells

    def _spread(self, by_seed: pd.Series) -> str:
        if by_seed.isna().any():
            return "n/a"
        spread = f" ± {by_seed.std():.{self.decimals}f}" if by_seed.nunique() > 1 else ""
        return f"{by_seed.mean():.{self.decimals}f}{spread}"

    def _gain(self, values: pd.Series) -> tuple[float, float | None] | None:
        baseline = self._values(self.runs[self.runs["row"] == self.baseline], self.measure)
        gains = values - baseline.loc[values.index]
        return None if gains.isna().any() else (float(gains.mean()), paired_interval(gains))

    def _gain_text(self, values: pd.Series) -> str:
        if (gain := self._gain(values)) is None:
            return "n/a"
        (mean, half), form = gain, f"+.{self.decimals}f"
        interval = "" if half is None else f" [{mean - half:{form}}, {mean + half:{form}}]"
        return f"{mean:{form}}{interval}"

    def _published(self, row: str) -> list[str]:
        def text(figure: float, sign: str = "") -> str:
            return "" if pd.isna(figure) else f"{figure:{sign}.{self.decimals}f}"

        cells = [text(self._published_mean(row, [pair])) for pair in self.pairs]
        for name, pairs in self.means.items():
            mean = self._published_mean(row, pairs, name)
            cells.append(text(mean))
            if self.baseline:
                gain = mean - self._published_mean(self.baseline, pairs, name)
                cells.append("" if row == self.baseline else text(gain, "+"))
        return cells

    def _published_mean(self, row: str, pairs: list[str], otherwise: str = "") -> float:
        listed = self.experiment.published.get(row, {}).get(self.measure, [])
        figures = dict(zip(self.experiment.published_pairs, listed, strict=False))
        if all(pair in figures for pair in pairs):
            return sum(figures[pair] for pair in pairs) / len(pairs)
        return figures.get(otherwise, float("nan"))
