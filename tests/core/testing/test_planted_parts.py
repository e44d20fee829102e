"""Each rule for stages, tasks and modalities must catch a fault planted in a sound part."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import dakit
from dakit.testing import ContractError, check_component, checks_for
from dakit.testing.options import required_options
from dakit_plugins.tasks.regression import Regression
from dakit_plugins.texts.documents import Documents


class Shift(dakit.Transform):
    def fit(self, features):
        self.keep(gap=features.source.mean(0) - features.target.mean(0))

    def forward(self, features, target):
        return features + self.gap if target else features


class Nearest(dakit.FittedHead):
    needs_classes = True

    def fit(self, features):
        means = [features.source[features.labels == c].mean(0) for c in range(features.classes)]
        self.keep(means=torch.stack(means))

    def forward(self, features):
        return -(features[:, None] - self.means).norm(dim=2)


class Recall(dakit.Calibration):
    def fit(self, logits, shares):
        counts = logits.validation_labels.bincount(minlength=logits.classes)
        self.keep(shift=(counts + 1).log())

    def forward(self, logits, target):
        return logits + self.shift


class Weigh(dakit.Stage):
    def run(self, state):
        weights = 1 + torch.rand(len(state.data.source))
        return replace(state, weights=weights / weights.mean())


class Lengths(Documents):
    def fit(self, tables):
        self.longest = int(max(table.cells["text"].str.len().max() for table in tables))

    def read(self, tables):
        reading = super().read(tables)
        lengths = np.float32([len(text) for text in reading.rows.texts])
        columns = {**reading.rows.columns, "length": lengths / self.scale(lengths)}
        return replace(reading, rows=dakit.Rows(self.kind, columns))

    def scale(self, lengths):
        return self.longest

    def state(self):
        return {"longest": self.longest}

    def load_state(self, state):
        self.longest = state["longest"]


def zero_the_head(stage, state):
    state.networks[0].heads[0].weight.data.zero_()
    return state


def keep_a_row(part, features):
    part.keep(gap=features.target[3])


def quote_a_row(modality, tables):
    Lengths.fit(modality, tables)
    modality.state = lambda: {"example": tables[0].cells["text"].iloc[2]}


def lower_in_place(modality, tables):
    Lengths.fit(modality, tables)
    tables[0].cells["text"] = tables[0].cells["text"].str.lower()


def unseeded(*_):
    return np.random.default_rng().random()


FAULTS = [
    (Shift, "row independence", "alone", {"forward": lambda _, x, target: x - x.mean(0)}),
    (Shift, "state round trip", "no attribute", {"fit": lambda s, _: setattr(s, "gap", 1.0)}),
    (Shift, "state holds no row", "holds rows", {"fit": keep_a_row}),
    (
        Shift,
        "deterministic",
        "one seed",
        {"fit": lambda s, _: s.keep(gap=torch.tensor(unseeded()))},
    ),
    (Shift, "inputs unchanged", "features", {"fit": lambda s, f: s.keep(gap=f.source.zero_()[0])}),
    (
        Shift,
        "finite",
        "constant col",
        {"forward": lambda _, x, t: x / (x[:, :1] - 0.3).round(decimals=4)},
    ),
    (Nearest, "shapes", "shape", {"forward": lambda _, x: x[:, :2]}),
    (Nearest, "finite", "regression", {"needs_classes": False}),
    (
        Nearest,
        "needs no target",
        "uses_target",
        {"fit": lambda s, f: s.keep(means=torch.eye(3, 6) + f.target.sum(0))},
    ),
    (
        Recall,
        "finite",
        "missing from validation",
        {"fit": lambda s, z, _: s.keep(shift=z.validation_labels.bincount(minlength=3).log())},
    ),
    (Weigh, "inputs unchanged", "networks", {"run": zero_the_head}),
    (Weigh, "shapes", "mean is 2", {"run": lambda _, s: replace(s, weights=2 * torch.ones(41))}),
    (Regression, "shapes", "`prediction`", {"columns": lambda _, outputs: {"y": outputs[:, 0]}}),
    (
        Regression,
        "row independence",
        "alone",
        {"encode": lambda s, y: Regression.encode(s, y) - Regression.encode(s, y).mean()},
    ),
    (Regression, "finite", "r2 is nan", {"score": lambda *_: {"r2": float("nan")}}),
    (Regression, "deterministic", "scores", {"score": lambda *_: {"r2": unseeded()}}),
    (Regression, "state round trip", "other", {"state": lambda s: {"mean": 0, "scale": s.scale}}),
    (Regression, "state round trip", "JSON", {"state": lambda s: {"mean": np.float32(s.mean)}}),
    (
        Lengths,
        "one row in, one row out",
        "left out",
        {"read": lambda s, t: Lengths.read(s, [replace(t[0], cells=t[0].cells[:2])])},
    ),
    (
        Lengths,
        "empty cells",
        "left out",
        {"read": lambda s, tables: replace(Lengths.read(s, tables), problems={})},
    ),
    (Lengths, "chunks", "only in `fit`", {"scale": lambda _, lengths: lengths.max()}),
    (Lengths, "deterministic", "differ", {"scale": unseeded}),
    (Lengths, "inputs unchanged", "in place", {"fit": lower_in_place}),
    (Lengths, "state round trip", "other rows", {"state": lambda _: {"longest": 1}}),
    (Lengths, "state holds no row", "quotes", {"fit": quote_a_row}),
    (Lengths, "shown as text", "int", {"show": lambda *_: {"length": 3}}),
]


@pytest.mark.parametrize("sound", [Shift, Nearest, Recall, Weigh, Lengths])
def test_a_sound_part_passes(sound):
    check_component(sound)


@pytest.mark.parametrize(
    ("sound", "rule", "message", "changes"),
    FAULTS,
    ids=[f"{sound.__name__}: {rule}" for sound, rule, *_ in FAULTS],
)
def test_the_rule_catches_the_fault(sound, rule, message, changes):
    (check,) = (c for c in checks_for(type("Planted", (sound,), changes)) if c.rule.name == rule)
    with pytest.raises(ContractError, match=message):
        check()


def test_required_parts_are_filled_in_and_any_other_required_option_is_named():
    class Nesting(Weigh):
        def __init__(self, candidates: dict[str, list[dakit.Stage]]):
            self.candidates = candidates

    class Sized(Weigh):
        def __init__(self, size: int):
            self.size = size

    check_component(Nesting, **required_options(Nesting))
    with pytest.raises(ContractError, match="without a value for size"):
        required_options(Sized)
