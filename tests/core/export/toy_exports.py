"""An encoder and heads from outside the package, written against the public names only."""

import numpy as np
import torch

import dakit

VOWELS = "aeiou"


def counted(texts):
    return np.float32([[dakit.cell_text(t).count(v) for v in VOWELS] for t in texts])


def vowel_batches(rows, scale):
    yield range(len(rows["texts"])), {"counts": scale * counted(rows["texts"])}


def batches_with_torch(rows):
    yield range(len(rows["texts"])), {"counts": torch.tensor(counted(rows["texts"])).numpy()}


class _Counts(dakit.Preprocessor):
    def __call__(self, rows):
        counts = torch.tensor(counted(rows.texts))
        return dakit.Batch(dakit.Segments([1] * len(rows)), {"counts": counts})


class _Layer(torch.nn.Linear):
    def forward(self, counts):
        return super().forward(counts / 8).tanh()


class Vowels(dakit.Encoder):
    def __init__(self, script_scale: float = 1, script_uses_torch: bool = False):
        super().__init__()
        self.script = dakit.Script(vowel_batches, {"scale": script_scale})
        if script_uses_torch:
            self.script = dakit.Script(batches_with_torch)

    def preprocessor(self):
        return _Counts()

    def setup(self, preprocessor):
        self.layer = _Layer(len(VOWELS), 4)

    def forward(self, batch):
        return dakit.Encoding(self.layer(batch.tokens["counts"]))

    def exportable(self, preprocessor, kind):
        return dakit.Exportable(self.layer, self.script)


class Branching(dakit.Head):
    def setup(self, features, classes):
        self.layer = torch.nn.Linear(features, classes)

    def forward(self, features):
        return self.layer(features / 2 if features.max() > 100 else features)


class FixedRows(Branching):
    def forward(self, features):
        return torch.stack([self.layer(row) for row in features])


@dakit.hookimpl
def dakit_components():
    return {
        "encoder": {"vowels": Vowels},
        "head": {"branching": Branching, "fixed-rows": FixedRows},
    }
