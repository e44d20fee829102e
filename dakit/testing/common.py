"""The rules for every kind of component."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from dakit.testing.subject import Rule, Subject, Trial, expect, expect_close, shown

_NUDGE = 1e-6


def finite(subject: Subject, case: Any) -> None:
    trial = subject.trial(case, torch.float32)
    for compute in (trial.run, *trial.others):
        value = compute()
        expect(value.isfinite().all(), f"the value is {shown(value)}, not a finite number")
        for name, gradient in trial.gradients(value.sum()).items():
            expect(
                gradient.isfinite().all(),
                f"the value is {shown(value)}, but the gradient of the {name} is not finite; a "
                "root, logarithm or division at zero is the usual cause",
            )


def deterministic(subject: Subject, case: Any) -> None:
    expect_close(
        subject.trial(case).run(),
        subject.trial(case).run(),
        complaint="one seed gave {} and then {}; draw random numbers from torch's own generator",
        slack=0,
    )


def leaves_inputs_alone(subject: Subject, case: Any) -> None:
    trial = subject.trial(case)
    trial.run()
    for name, value in subject.trial(case).inputs.items():
        expect(value.equal(trial.inputs[name]), f"it changes the {name} in place")


def follows_dtype(subject: Subject, case: Any) -> None:
    trials = {dtype: subject.trial(case, dtype) for dtype in (torch.float32, torch.float64)}
    values = {dtype: trial.run() for dtype, trial in trials.items()}
    for dtype, value in values.items():
        expect(value.dtype == dtype, f"on {dtype} input the result is {value.dtype}")
    if subject.trial(case).run(seed=1).equal(values[torch.float64]):
        single, double = values.values()
        expect_close(single, double, "float32 gives {} and float64 {}", slack=2e-3)


def state_round_trip(subject: Subject, case: Any) -> None:
    used, restored = subject.trial(case), subject.trial(case, seed=1)
    for seed in range(2):
        used.run(seed)
        used.advance()
    restored.module.load_state_dict({k: _copy(v) for k, v in used.module.state_dict().items()})
    expect_close(
        used.run(),
        restored.run(),
        "it gives {}, but {} once restored from its state_dict, so a resumed or reloaded run would "
        "differ; keep state in parameters or buffers",
    )


def _copy(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, Tensor) else deepcopy(value)


class _StopGradientWatch(TorchFunctionMode):
    """Notices code that holds a value constant on purpose, which finite differences ignore."""

    seen = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = func.__self__.__name__
        stops = name in ("detach", "data", "item", "tolist", "__float__") and args[0].requires_grad
        self.seen |= stops or (name == "_set_grad_enabled" and not args[0])
        return func(*args, **(kwargs or {}))


def gradient_is_right(subject: Subject, case: Any) -> None:
    """Compares the slope in one random direction with finite differences."""
    trial = subject.trial(case)
    with _StopGradientWatch() as watch:
        value = trial.run()
    if watch.seen or "custom-gradient" in subject.properties:
        return
    random = torch.Generator().manual_seed(0)
    mix = 1 + torch.rand(value.shape, generator=random, dtype=value.dtype)
    gradients = trial.gradients((value * mix).sum())
    direction = {
        n: torch.randn(g.shape, generator=random, dtype=g.dtype) for n, g in gradients.items()
    }
    slope = sum((gradients[name] * direction[name]).sum() for name in gradients)
    up, down = (_nudged(subject.trial(case), direction, step) for step in (_NUDGE, -_NUDGE))
    expect_close(
        torch.as_tensor(slope),
        ((up - down) * mix).sum() / (2 * _NUDGE),
        "its gradient gives the slope {}, and finite differences {}; if that is meant, as in a "
        'gradient reversal, add "custom-gradient" to its properties',
        slack=1e-3,
    )


def _nudged(trial: Trial, direction: dict[str, Tensor], step: float) -> Tensor:
    with torch.no_grad():
        for name, leaf in trial.leaves.items():
            leaf.add_(direction[name], alpha=step)
    return trial.run()


RULES = [
    Rule("finite", finite),
    Rule("deterministic", deterministic, "typical"),
    Rule("inputs unchanged", leaves_inputs_alone, "typical"),
    Rule("dtypes", follows_dtype, "typical"),
    Rule("state round trip", state_round_trip, "typical"),
    Rule("gradcheck", gradient_is_right, "typical"),
]
