"""The kit must catch each fault, say what broke, and pass the fault's sound twin."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import dakit
from dakit.testing import (
    ContractError,
    SkippedCheckWarning,
    check_component,
    checks_for,
    parametrize_with_checks,
)
from dakit_plugins.alignment.adversarial import GradientReversal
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


class Flip(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.detach().clone()

    @staticmethod
    def backward(ctx, grad):
        return -grad


class Square(WrongSquare):
    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]


def rescaled(x, factor):
    """The value of x, with its gradient multiplied."""
    return factor * x + (1 - factor) * x.detach()


def distance(source, target):
    return gap(source, target).square().sum()


def scale_under_no_grad(rows):
    with torch.no_grad():
        return 1 + Square.apply(rows[:, :1]).mean() + rows.abs().max(0).values.mean()


def scale_in_place(rows):
    scale = rows.new_ones(2)
    with torch.no_grad():
        scale[0] = rows.square().mean()
        scale.add_(rows.abs().mean())
    return scale.sum()


STOPPED_SCALES = {
    "detach": lambda rows: 1 + rows.detach().square().mean(),
    "data": lambda rows: 1 + rows.data.square().mean(),
    "item": lambda rows: 1 + rows.square().mean().item(),
    "numpy": lambda rows: 1 + float(np.square(rows.numpy(force=True)).mean()),
    "no_grad": scale_under_no_grad,
    "in place": scale_in_place,
}


def critic(square):
    class Planted(dakit.Alignment):
        def setup(self, setup):
            self.adversary = dakit.Adversary(nn.Linear(setup.features, 1))

        def loss(self, source, target):
            return self.adversary(gap(source, target)).sum()

        def adversary_loss(self, source, target):
            return square.apply(self.loss(source, target))

    return Planted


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
    "wrong backward in an adversary's loss": (
        critic(WrongSquare),
        critic(Square),
        "finite differences",
    ),
    "sign flipped by detach": (
        alignment(lambda s, t: rescaled(distance(s, t), -1)),
        alignment(lambda s, t: distance(s, t) * distance(s, t).detach()),
        "gradient is -1 times",
    ),
    "loss shrunk by detach": (
        alignment(lambda s, t: rescaled(distance(s, t), 0.5)),
        alignment(lambda s, t: distance(s, t) / (1e-6 + distance(s, t).detach()).sqrt()),
        "gradient is 0.5 times",
    ),
    "input's gradient amplified by detach": (
        alignment(lambda s, t: rescaled(gap(s, t), 3).square().sum()),
        pseudo_label(lambda z: F.cross_entropy(z, (z.detach() * 2).softmax(1))),
        "gradient is 3 times",
    ),
    "one domain's sign flipped, beside a detached scale": (
        alignment(lambda s, t: distance(s, rescaled(t, -0.5)) / STOPPED_SCALES["detach"](s)),
        alignment(
            lambda s, t: (gap(s, t) + (gap(s, t).sign() - gap(s, t)).detach()).square().sum()
        ),
        "for the target rows has the wrong sign",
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


@pytest.mark.filterwarnings("ignore:.*degrees of freedom", "ignore:.*not checked")
@pytest.mark.parametrize(("faulty", "sound", "complaint"), FAULTS.values(), ids=FAULTS)
def test_the_fault_is_caught_and_its_twin_passes(faulty, sound, complaint):
    check_component(sound)
    with pytest.raises(ContractError, match=complaint):
        check_component(faulty)


def gradcheck(component):
    (check,) = (check for check in checks_for(component) if check.rule.name == "gradcheck")
    check()


@pytest.mark.parametrize("scale", STOPPED_SCALES.values(), ids=STOPPED_SCALES)
def test_a_value_held_constant_hides_no_wrong_gradient(scale):
    gradcheck(alignment(lambda s, t: Square.apply(gap(s, t)).sum() / scale(s)))
    for square in (WrongSquare.apply, lambda x: Flip.apply(x).square()):
        for size in (1, 1e-5):
            faulty = alignment(lambda s, t: size * square(gap(s, t)).sum() / scale(s))  # noqa: B023
            with pytest.raises(ContractError, match="finite differences"):
                gradcheck(faulty)


def test_a_skipped_rule_is_named_in_every_form(dakit):
    with pytest.warns(SkippedCheckWarning, match="gradcheck: not checked, since it declares"):
        check_component(GradientReversal)
    _, cases = parametrize_with_checks([GradientReversal]).args
    skipped = [str(case.values[0]) for case in cases if case.marks[0].args[0]]
    assert skipped == ["GradientReversal: gradcheck"]
    first, second = dakit("plugins check entropy grl").out.splitlines()
    assert first == "ok      entropy"
    assert second.startswith("partly  grl: passed, but skipped gradcheck")


def test_a_stand_in_is_named_as_skipped():
    skipped = [check.rule.name for check in checks_for(BiLstm) if check.skipped]
    assert len(skipped) == 1
    assert "word vectors" in skipped[0]


def test_a_failure_shrinks_to_a_small_example():
    with pytest.raises(ContractError, match=r"Example: source=\[\[0.0\]\], target=\[\[0.25\]\]$"):
        check_component(FAULTS["false symmetry"][0])


def test_options_are_checked_as_in_a_recipe():
    with pytest.raises(dakit.UserError, match="did you mean hidden"):
        check_component(BiLstm, hiden=3)
