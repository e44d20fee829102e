"""A modality, a task and stages from outside the package, written against the public names only."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

import dakit


class Dna(dakit.Modality):
    kind, roles, priority = "dna", ("sequence",), 9

    def suits(self, table):
        return table.find("sequence") is not None

    def fit(self, tables):
        self.letters = sorted({x for table in tables for x in "".join(table.cells["sequence"])})

    def read(self, tables):
        cells = [cell for table in tables for cell in table.cells[table.require("sequence")]]
        counts = [[cell.count(letter) for letter in self.letters] for cell in cells if cell]
        rows = dakit.Rows(self.kind, {"counts": np.float32(counts).reshape(-1, len(self.letters))})
        problems = {place: "no sequence" for place, cell in enumerate(cells) if not cell}
        return dakit.Reading(rows, problems, used=["sequence"])

    def sample(self, domain, classes):
        ending = "T" * (1 + 3 * (domain == "target"))
        cells = ["ACG"[n] * (4 + row % 5) + ending * (1 + row % 4) for row, n in enumerate(classes)]
        return dakit.Table(domain, pd.DataFrame({"sequence": cells}))

    def show(self, rows, row):
        return {"counts": str(rows.columns["counts"][row].tolist())}

    def state(self):
        return {"letters": self.letters}

    def load_state(self, state):
        self.letters = state["letters"]


class _Counts(dakit.Preprocessor):
    def __call__(self, rows):
        return dakit.Batch(
            dakit.Segments([1] * len(rows)), {"x": torch.tensor(rows.columns["counts"])}
        )


class Letters(dakit.Encoder):
    kinds = ("dna",)

    def preprocessor(self):
        return _Counts()

    def setup(self, preprocessor):
        self.layer = torch.nn.Linear(4, 6)

    def forward(self, batch):
        return dakit.Encoding(self.layer(batch.tokens["x"] / 4))


class Tags(dakit.Task):
    """Several labels a row, written as `a+b`."""

    priority, measures, sample_labels = 9, ("exact",), ("a+b", "b", "c+a")

    def suits(self, labels):
        return "some labels hold a +" if any("+" in label for label in labels) else None

    def fit(self, labels):
        self.tags = sorted({tag for label in labels for tag in label.split("+")})

    @property
    def width(self):
        return len(self.tags)

    def encode(self, labels):
        return torch.tensor([[float(tag in x.split("+")) for tag in self.tags] for x in labels])

    def columns(self, outputs):
        return {"prediction": ["+".join(np.array(self.tags)[row > 0]) for row in outputs]}

    def score(self, labels, outputs):
        return {"exact": float(((outputs > 0) == self.encode(labels).numpy()).all(1).mean())}

    def state(self):
        return {"tags": self.tags}

    def load_state(self, state):
        self.tags = state["tags"]


class TagLoss(dakit.Term):
    uses_target = False

    def forward(self, step):
        return F.binary_cross_entropy_with_logits(step.source.logits, step.labels)


class Shift(dakit.Transform):
    moves_source = False

    def fit(self, features):
        self.keep(gap=features.source.mean(0) - features.target.mean(0))

    def forward(self, features, target):
        return features + self.gap if target else features


class Centroids(dakit.FittedHead):
    needs_classes = True

    def fit(self, features):
        means = [features.source[features.labels == n].mean(0) for n in range(features.classes)]
        self.keep(means=torch.nn.Parameter(torch.stack(means)))

    def forward(self, features):
        return -(features[:, None] - self.means).square().sum(2)


class Cool(dakit.Calibration):
    def __init__(self, spread: float = 1.0):
        super().__init__()
        self.spread = spread

    def fit(self, logits, shares):
        # The noise shows whether a resumed fit seeds this stage as an unbroken one does.
        self.keep(scale=logits.target.std() + torch.rand(()))

    def forward(self, logits, target):
        return logits * self.spread / self.scale


class Blend(dakit.Stage):
    def __init__(self, candidates: dict[str, list[dakit.Stage]]):
        self.candidates = candidates

    def run(self, state):
        networks = []
        for stages in self.candidates.values():
            own = state
            for stage in stages:
                own = stage.run(own)
            networks += own.networks
        return replace(state, networks=networks).noting(f"Blended {' and '.join(self.candidates)}.")
