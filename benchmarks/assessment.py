"""Measures `assess`, `pick`, `--labelled` and `adapt` on the suite of shifts under DAKIT_DATA.

    python benchmarks/assessment.py [--recipe auto-small] [--orders 2] [--draws 500] [--rows FILE]

Each pair runs on its natural target and on `orders` skewed ones. The first run encodes the rows.
"""

import argparse
import logging
import os
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import stats
from sklearn.linear_model import LogisticRegression

from dakit import Labels, macro_f1
from dakit.assessment.estimates import with_labels
from dakit.assessment.feature_space import FeatureSpace
from dakit.assessment.labelled import LabelledRows
from dakit.assessment.observation import SAMPLE_ROWS, Observation
from dakit.assessment.picking import Lottery
from dakit.comparison.thinning import skewed
from dakit.data.loading import read_raw
from dakit.recipe.resolve import locate
from dakit.runs.adapting import adapt
from dakit.runs.fitting import fit
from dakit.runs.planning import RecipeFile, plan_job

PAIRS = {
    "texts and images": """newsgroups-a:newsgroups-b newsgroups-b:newsgroups-a spam-sms:spam-youtube
        spam-youtube:spam-sms topics-english:topics-german topics-english:topics-chinese
        topics-english:topics-hindi pacs-photo:pacs-art pacs-photo:pacs-cartoon
        pacs-photo:pacs-sketch pacs-sketch:pacs-photo""",
    "tables": """heart-cleveland:heart-hungary heart-cleveland:heart-va
        heart-hungary:heart-switzerland mushrooms-enlarging:mushrooms-tapering
        mushrooms-tapering:mushrooms-enlarging income-older:income-younger digits-mnist:digits-usps
        digits-usps:digits-mnist""",
    "regression": """wine-white:wine-red wine-red:wine-white grades-gp:grades-ms
        bikes-2011:bikes-2012""",
}
LABELS, LESSONS = 50, 3


def read(name):
    (path,) = Path(os.environ["DAKIT_DATA"], "shifts").glob(f"{name}*")
    return read_raw(str(path))


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


class Case:
    """One finished run, with its target's true labels."""

    def __init__(self, job):
        self.fit = fit(job)
        self.run, self.task, self.target = self.fit.run, self.fit.model.task, self.fit.target
        self.seen = Observation.of(self.run.model, self.target.rows)
        self.opinions, self.random = self.run.opinions(self.seen), np.random.default_rng(0)
        self.size, self.labels = len(self.target), self.task.encode(self.target.labels)
        self.measure = "accuracy" if self.task.has_classes else "rmse"
        self.score = self.fit.metrics["target"][self.measure]

    def without_labels(self):
        found, scores = self.fit.metrics["assessment"], self.fit.metrics["target"]
        estimate, opinions = found[self.measure], self.run.opinions(self.seen.thinned())
        row = {"true": self.score, "verdict": found["verdict"], "shift": opinions.shift}
        row |= estimate | {"covered": holds(estimate, self.score)}
        row["validation"] = self.fit.metrics["source_validation"][self.measure]
        if not self.task.has_classes:
            return row
        shares, predictions = self.shares(), self.opinions.evidence.predictions
        origin = self.run.model.origin or self.run.model
        counted = np.eye(len(shares))[origin.classify(self.seen.features).argmax(1)].mean(0)
        ranges = list(found["shares"].values())
        each = (opinions.each * opinions.evidence.predictions).sum(2).mean(1).tolist()
        return (
            row
            | {f"assessor {n}": x for n, x in enumerate(each)}
            | {
                "below majority": self.score < scores["majority_accuracy"],
                "share error": abs(shares - [x["estimate"] for x in ranges]).sum() / 2,
                "counting": abs(shares - predictions.mean(0).numpy()).sum() / 2,
                "counting, source-only": abs(shares - counted).sum() / 2,
                "shares covered": np.mean(list(map(holds, ranges, shares))),
                "calibration error": self.fit.reliability["error"],
            }
        )

    def shares(self):
        return np.bincount(self.labels, minlength=self.task.width) / self.size

    def intervals(self, lottery, draws):
        """The random sample's interval is Wilson's."""
        rows = []
        for _ in range(draws):
            ids = lottery.draw(self.random)
            labels = [self.target.labels[i] for i in ids]
            given = LabelledRows("", self.target.rows, labels, 1 / lottery.chances[ids], True)
            seen = replace(self.seen, labelled=torch.tensor(ids), holds_labelled=True)
            found = with_labels(replace(self.opinions, observation=seen), given, 0.9, self.task)
            _, low, high = found.scores[self.measure]
            rows.append({"interval covers": low <= self.score <= high, "width": high - low})
            if self.task.has_classes:
                _, low, high = np.array(list(found.shares.values())).T
                rows[-1]["share intervals cover"] = np.mean(
                    (low <= self.shares()) & (self.shares() <= high)
                )
                rows[-1]["share width"] = np.mean(high - low)
        found = pd.DataFrame(rows).mean().to_dict()
        if self.task.has_classes:
            found["width"] /= self.random_width(self.score)
            found["share width"] /= np.mean(list(map(self.random_width, self.shares())))
        return found

    def random_width(self, share):
        counts, z = np.arange(LABELS + 1), stats.norm.ppf(0.95)
        widths = 2 * z * np.sqrt(counts * (LABELS - counts) / LABELS + z**2 / 4) / (LABELS + z**2)
        return widths @ stats.hypergeom.pmf(counts, self.size, round(share * self.size), LABELS)

    def lessons(self, lottery):
        """The score on the other rows, as `--labelled` leaves it."""
        model, features, rows = self.run.model, self.seen.features, []
        space = FeatureSpace.of(model, self.run.summary, features, 0)
        start = model.origin.networks if model.origin else ()
        for _ in range(LESSONS):
            draws = {
                "picked": lottery.draw(self.random),
                "random": self.random.permutation(self.size)[:LABELS],
            }
            for name, ids in draws.items():
                given = Labels(torch.tensor(ids), self.labels[ids])
                taught, _ = space.run(self.run.follow_up.with_labels, model.networks, start, given)
                rows.append({name: self.score_without(ids, taught.classify(features))})
            rows.append(
                {"no labels": self.score_without(draws["picked"], self.seen.outputs.numpy())}
            )
            if self.task.has_classes:
                rows.append({"picked alone": self.alone(draws["picked"])})
        return pd.DataFrame(rows).mean().to_dict()

    def score_without(self, ids, outputs):
        others = np.delete(np.arange(self.size), ids)
        scores = self.task.score([self.target.labels[i] for i in others], outputs[others])
        return scores["macro_f1" if self.task.has_classes else "rmse"]

    def alone(self, ids):
        features, labels = self.seen.features.numpy(), self.labels.numpy()
        features = (features - features.mean(0)) / features.var(0).mean() ** 0.5
        predicted = np.full(self.size, labels[ids[0]])
        if len(set(labels[ids])) > 1:
            head = LogisticRegression(class_weight="balanced", max_iter=500)
            predicted = head.fit(features[ids], labels[ids]).predict(features)
        return macro_f1(np.delete(labels, ids), np.delete(predicted, ids))


def measure_pair(pair, kind, arguments):
    source, target = map(read, pair.split(":"))
    overrides = {"task": "regression"} if kind == "regression" else {}
    job = plan_job(RecipeFile(locate(arguments.recipe), overrides), [source], target)
    whole = job.target.sample(SAMPLE_ROWS, 0)
    # The run to adapt has seen a few other rows, from which it chose its encoder's language.
    old = fit(replace(job, target=whole.sample(25, 1))).run
    for order in [None, *range(arguments.orders * (kind != "regression"))]:
        domain = whole if order is None else skewed(whole, 0.15, 1 + 3 * order)
        case = Case(replace(job, target=domain))
        row = {
            "kind": kind,
            "pair": pair,
            "family": pair.split("-")[0],
            "skewed": order is not None,
        }
        row |= case.without_labels()
        if case.size >= 2 * LABELS and arguments.draws:
            lottery = Lottery.of(case.opinions, np.ones(case.size), LABELS)
            row |= case.intervals(lottery, arguments.draws) | case.lessons(lottery)
        start, key = time.process_time(), "macro_f1" if case.task.has_classes else "rmse"
        row["adapt"] = adapt(old, domain).metrics["target"][key]
        yield row | {
            "adapt seconds": time.process_time() - start,
            "train": case.fit.metrics["target"][key],
        }


def with_families_left_out(runs):
    """Chooses the assessors' weights and the range's width again, without each family in turn."""
    names = [name for name in runs if name.startswith("assessor")]
    grid = [np.array(w) / sum(w) for w in product((0, 0.5, 1), repeat=len(names)) if any(w)]
    found = pd.DataFrame(index=runs.index, columns=["error", "covered"], dtype=float)
    half = np.maximum(runs["high"] - runs["estimate"], runs["estimate"] - runs["low"])
    # Where the shift is small, the estimate leans on the source's validation rows.
    nearness = (1 - runs["shift"] / 0.15).clip(lower=0)

    def errors(weights):
        opined = np.minimum(runs[names] @ weights, runs["validation"] + 0.1)
        return abs(opined + nearness * (runs["validation"] - opined) - runs["true"])

    for family in runs["family"].unique():
        own = runs["family"] == family
        error = min(map(errors, grid), key=lambda each: each[~own].mean())
        found.loc[own, "error"] = error[own]
        found.loc[own, "covered"] = 1.0 * (
            (error - half)[own] <= (error - half)[~own].quantile(0.85)
        )
    return found.add_suffix(", family left out")


def report(runs):
    runs["error"], runs["validation's error"] = (
        abs(runs[k] - runs["true"]) for k in ("estimate", "validation")
    )
    numbers, runs = runs[runs["kind"] == "regression"], runs[runs["kind"] != "regression"]
    runs = runs.join(with_families_left_out(runs))
    runs["range"], runs["verdict is use"] = runs["high"] - runs["low"], runs["verdict"] == "use"
    runs["adapt is 2 points worse"] = runs["adapt"] < runs["train"] - 0.02
    hidden = ["true", "estimate", "low", "high", "validation", "shift", "adapt seconds"]
    shown = runs.drop(columns=["pair", "family", "verdict", *hidden, *runs.filter(like="assessor")])
    means = shown.set_index(["kind", "skewed"]).astype(float).groupby(["kind", "skewed"]).mean()
    print("Means, in percent:", (100 * means.T).round(1).to_string(), sep="\n")
    below = runs[runs["below majority"].astype(bool)]
    print(f"Of {len(below)} runs below the majority, {below['verdict is use'].sum()} got `use`.")
    if "interval covers" in runs:
        print(f"The least coverage of a run's accuracy is {runs['interval covers'].min():.1%}.")
    print(f"The slowest `adapt` took {runs['adapt seconds'].max():.1f} s of CPU.")
    if len(numbers):
        numbers = numbers.drop(columns=["kind", "family", "skewed"]).dropna(axis=1)
        print(numbers.set_index("pair").T.to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="auto-small")
    parser.add_argument("--kinds", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--orders", type=int, default=2)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--rows", type=Path, help="Also write each run's figures to this CSV file.")
    arguments = parser.parse_args()
    logging.getLogger("dakit").setLevel(logging.ERROR)
    rows = []
    for kind in arguments.kinds:
        for pair in PAIRS[kind].split():
            print(pair, flush=True)
            rows += measure_pair(pair, kind, arguments)
    if arguments.rows:
        pd.DataFrame(rows).to_csv(arguments.rows, index=False)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
