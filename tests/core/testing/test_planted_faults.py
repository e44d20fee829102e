"""The kit must catch each fault, say what broke, and pass the fault's sound twin."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import dakit
from dakit.testing import ContractError, check_component
from dakit_plugins.words.bilstm import BiLstm


def alignment(loss, *properties, rows=1):
    """A class with no docstring and no constructor."""
    members = {"loss": staticmethod(loss), "properties": set(properties), "min_rows": rows}
    return type("Planted", (dakit.Alignment,), members)


def pseudo_label(loss):
    return type("Planted", (dakit.PseudoLabel,), {"loss": lambda _, view, peers: loss(view.logits)})


def gap(source, target):
    return source.mean(0) - target.mean(0)


def covariance(rows):
    return torch.cov(rows.T)


class WrongSquare(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0]


def running_mean(buffer):
    class Planted(dakit.Alignment):
        def setup(self, setup):
            if buffer:
                self.register_buffer("mean", torch.zeros(setup.features))
            else:
                self.mean = torch.zeros(setup.features)

        def loss(self, source, target):
            self.mean = 0.5 * self.mean + 0.5 * gap(source, target).detach()
            return (gap(source, target) + self.mean).square().sum()

    return Planted


def pooling(masked):
    class Planted(BiLstm):
        def pool(self, batch, tokens):
            padded = batch.layout.pad(tokens["states"])
            return dakit.Encoding(
                padded.sum(1) / (batch.layout.sizes[:, None] if masked else padded.shape[1])
            )

    return Planted


def token_loss(masked):
    class Planted(dakit.Auxiliary):
        def loss(self, view, domain):
            losses = (view.batch.layout.pad(view.encoding.tokens["states"]) - 1).square()
            return (losses[view.batch.layout.mask] if masked else losses).mean()

    return Planted


def head(centre):
    class Planted(dakit.Head):
        def setup(self, features, classes):
            self.linear = nn.Linear(features, classes)

        def forward(self, features):
            return self.linear(features - features.mean(centre, keepdim=True))

    return Planted


def thresholded(empty):
    def loss(logits):
        sure = logits.softmax(1).amax(1) > 0.9
        return (
            F.cross_entropy(logits[sure], logits[sure].argmax(1)) if sure.any() else empty(logits)
        )

    return pseudo_label(loss)


DISTANCE = ("symmetric", "non-negative", "zero-on-equal")
FAULTS = {
    "NaN gradient at zero distance": (
        alignment(lambda s, t: gap(s, t).square().sum().sqrt()),
        alignment(lambda s, t: (gap(s, t).square().sum() + 1e-8).sqrt(), *DISTANCE),
        "gradient of the features is not finite",
    ),
    "detached target": (
        alignment(lambda s, t: gap(s, t.detach()).abs().sum()),
        alignment(lambda s, t: gap(s, t).abs().sum(), *DISTANCE),
        "no gradient reaches the target",
    ),
    "dropped rows": (
        alignment(lambda s, t: gap(s[: len(t)], t[: len(s)]).square().sum()),
        alignment(lambda s, t: gap(s, t).square().sum(), *DISTANCE, "shift-invariant"),
        "are rows dropped",
    ),
    "covariance over the wrong axis": (
        alignment(lambda s, t: (torch.cov(s) - torch.cov(t)).square().sum(), rows=2),
        alignment(lambda s, t: (covariance(s) - covariance(t)).square().sum(), *DISTANCE, rows=2),
        "raises RuntimeError|wrong axis",
    ),
    "covariance of one row": (
        alignment(lambda s, t: (s.var(0) - t.var(0)).square().sum()),
        alignment(lambda s, t: (s.var(0) - t.var(0)).square().sum(), rows=2),
        "not a finite number",
    ),
    "false symmetry": (
        alignment(lambda s, t: gap(s, t).relu().sum(), "symmetric"),
        alignment(lambda s, t: gap(s, t).relu().sum(), "non-negative", "zero-on-equal"),
        "claims to be symmetric",
    ),
    "false non-negativity": (
        alignment(lambda s, t: gap(s, t).sum(), "non-negative"),
        alignment(lambda s, t: gap(s, t).sum(), "antisymmetric"),
        "claims to be non-negative",
    ),
    "false zero": (
        alignment(lambda s, t: torch.cdist(s, t).mean(), "zero-on-equal"),
        alignment(lambda s, t: torch.cdist(s, t).mean(), "rotation-invariant"),
        "zero on equal input",
    ),
    "false invariance": (
        alignment(lambda s, t: gap(s, t).square().mean(), "scale-invariant"),
        alignment(lambda s, t: gap(s, t).square().mean(), "rotation-invariant"),
        "both domains are scaled",
    ),
    "misspelt property": (
        alignment(lambda s, t: gap(s, t).abs().max(), "symetric"),
        alignment(lambda s, t: gap(s, t).abs().max(), "symmetric"),
        "did you mean symmetric",
    ),
    "overflow": (
        pseudo_label(lambda z: -(z.softmax(1) * z.softmax(1).log()).sum(1).mean()),
        pseudo_label(lambda z: -(z.softmax(1) * z.log_softmax(1)).sum(1).mean()),
        "not a finite number",
    ),
    "a constant zero": (
        thresholded(lambda z: z.new_zeros(())),
        thresholded(lambda z: z.sum() * 0),
        "cannot be back-propagated",
    ),
    "changed input": (
        alignment(lambda s, t: (s.data.mul_(2), gap(s, t).square().sum())[1]),
        alignment(lambda s, t: gap(s * 2, t).square().sum()),
        "changes the features in place",
    ),
    "unseeded randomness": (
        alignment(lambda s, t: gap(s, t).square().sum() * np.random.default_rng().random()),
        alignment(lambda s, t: gap(s, t).square().sum() * torch.rand(())),
        "one seed gave",
    ),
    "fixed dtype": (
        alignment(lambda s, t: gap(s, t).float().square().sum()),
        alignment(lambda s, t: gap(s, t).square().sum() / (1 + s.detach().square().mean())),
        "the result is torch.float32",
    ),
    "wrong backward": (
        alignment(lambda s, t: WrongSquare.apply(gap(s, t)).sum()),
        alignment(lambda s, t: WrongSquare.apply(gap(s, t)).sum(), "custom-gradient"),
        "finite differences",
    ),
    "no reduction": (
        alignment(lambda s, t: gap(s, t).square()),
        alignment(lambda s, t: F.softplus(gap(s, t)).mean()),
        "reduce it to a scalar",
    ),
    "state outside state_dict": (
        running_mean(False),
        running_mean(True),
        "restored from its state_dict",
    ),
    "padding in an encoder": (pooling(False), pooling(True), "padding or other rows leak"),
    "padding in a loss": (token_loss(False), token_loss(True), "more padding"),
    "rows mixed in a head": (head(0), head(1), "among other rows"),
}


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize(("faulty", "sound", "complaint"), FAULTS.values(), ids=FAULTS)
def test_the_fault_is_caught_and_its_twin_passes(faulty, sound, complaint):
    check_component(sound)
    with pytest.raises(ContractError, match=complaint):
        check_component(faulty)


def test_a_failure_shrinks_to_a_small_example():
    with pytest.raises(ContractError, match=r"Example: source=\[\[0.0\]\], target=\[\[0.25\]\]$"):
        check_component(FAULTS["false symmetry"][0])


def test_options_are_checked_as_in_a_recipe():
    with pytest.raises(dakit.UserError, match="did you mean hidden"):
        check_component(BiLstm, hiden=3)
