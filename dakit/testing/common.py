"""The rules that encoders, heads and terms share."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from dakit.testing.calls import ModuleContract
from dakit.testing.contract import Rule, abridged, expect, expect_close
from dakit.testing.gradients import gradient_is_right


def finite(contract: ModuleContract, case: Any) -> None:
    call = contract.prepare(case, torch.float32)
    for compute in (call.run, *call.others):
        value = compute()
        expect(value.isfinite().all(), f"the value is {abridged(value)}, not a finite number")
        for name, gradient in call.gradients(value.sum()).items():
            expect(
                gradient.isfinite().all(),
                f"the value is {abridged(value)}, but the gradient of the {name} is not finite; a "
                "root, logarithm or division at zero is the usual cause",
            )


def deterministic(contract: ModuleContract, case: Any) -> None:
    expect_close(
        contract.prepare(case).run(),
        contract.prepare(case).run(),
        message="one seed gave {} and then {}; draw random numbers from torch's own generator",
        tolerance=0,
    )


def leaves_inputs_alone(contract: ModuleContract, case: Any) -> None:
    call = contract.prepare(case)
    call.run()
    for name, value in contract.prepare(case).inputs.items():
        expect(value.equal(call.inputs[name]), f"it changes the {name} in place")


def follows_dtype(contract: ModuleContract, case: Any) -> None:
    calls = {dtype: contract.prepare(case, dtype) for dtype in (torch.float32, torch.float64)}
    values = {dtype: call.run() for dtype, call in calls.items()}
    for dtype, value in values.items():
        expect(value.dtype == dtype, f"on {dtype} input the result is {value.dtype}")
    if contract.prepare(case).run(seed=1).equal(values[torch.float64]):
        single, double = values.values()
        expect_close(single, double, "float32 gives {} and float64 {}", tolerance=2e-3)


def state_round_trip(contract: ModuleContract, case: Any) -> None:
    used, restored = contract.prepare(case), contract.prepare(case, seed=1)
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


def module_rules(contract: ModuleContract) -> list[Rule]:
    return [
        Rule("finite", finite, "drawn and degenerate"),
        Rule("deterministic", deterministic, "typical"),
        Rule("inputs unchanged", leaves_inputs_alone, "typical"),
        Rule("dtypes", follows_dtype, "typical"),
        Rule("state round trip", state_round_trip, "typical"),
        Rule("gradcheck", gradient_is_right, "once", contract.exemption("custom-gradient")),
    ]
