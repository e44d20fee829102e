"""The contract of stages, among them transforms, fitted heads and calibrations."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from dakit.interfaces.batch import Batch
from dakit.interfaces.network import Network
from dakit.interfaces.stages import Fitted, Stage, State
from dakit.recipe.specs import parse_spec
from dakit.testing.contract import Contract, Rule, UncheckableError, expect, expect_close
from dakit.testing.fake_fit import SOURCE_ROWS, TARGET_ROWS, VALIDATION_ROWS, Shift, fake_state
from dakit.utils.errors import UserError


class StageContract(Contract):
    def __init__(self, build: Callable[[], Stage]) -> None:
        super().__init__(build)
        self.stage = build()

    def typical(self) -> list[Shift]:
        shifts = [Shift("three classes"), Shift("regression", has_classes=False)]
        return shifts[:1] if self.stage.needs_classes else shifts

    def degenerate(self) -> list[Shift]:
        changes: dict[str, dict[str, Any]] = {
            "constant columns": {"constant_columns": 2},
            "identical rows": {"constant_columns": 6},
            "one column": {"width": 1},
            "more columns than rows": {"width": 60},
            "values near 1000": {"scale": 1000},
            "a class missing from validation": {"validation_classes": 2},
            "weighted rows, one with no weight": {"weighted": True},
        }
        return [
            replace(shift, description=f"{shift}, {name}", **change)
            for shift in self.typical()
            for name, change in changes.items()
        ]

    def run(self, state: State) -> State:
        torch.default_generator.manual_seed(0)
        try:
            return self.build().run(state)
        except UserError as error:
            raise UncheckableError(f"it cannot be checked on synthetic features: {error}") from None

    def rules(self) -> list[Rule]:
        return [
            Rule("shapes", shapes, "typical"),
            Rule("finite", finite, "fixed"),
            Rule("deterministic", deterministic, "typical"),
            Rule("inputs unchanged", leaves_state_alone, "typical"),
            Rule("row independence", rows_are_independent, "typical"),
            Rule("state round trip", state_round_trip, "typical"),
            Rule("state holds no row", state_holds_no_row, "typical"),
            *[Rule("needs no target", needs_no_target, "typical")] * (not self.stage.uses_target),
        ]


def _all_rows(state: State) -> Batch:
    return Batch.join([state.data.source, state.data.validation, state.data.target])


def _outputs(network: Network, batch: Batch) -> Tensor:
    """The features and the logits, side by side."""
    view = network.infer(batch)
    return torch.cat([view.features, view.logits], 1)


def _results(state: State, batch: Batch) -> Tensor:
    """All the numbers that later stages and predictions depend on."""
    found = [_outputs(network, batch) for network in state.networks]
    found += [each for each in (state.weights, state.shares) if each is not None]
    return torch.cat([each.flatten() for each in found])


def _added_parts(before: State, after: State) -> list[Fitted]:
    known = {module for network in before.networks for module in network.modules()}
    parts = (module for network in after.networks for module in network.modules())
    return [part for part in parts if isinstance(part, Fitted) and part not in known]


def shapes(contract: StageContract, shift: Shift) -> None:
    after = contract.run(before := fake_state(shift))
    expect(isinstance(after, State), f"`run` returns a {type(after).__name__}, not a State")
    expect(after.networks, "it leaves no network")
    batch = _all_rows(before)
    for network in after.networks:
        view = network.infer(batch)
        expect(len(view.features) == len(batch), f"{len(batch)} rows give {len(view.features)}")
        wanted, shape = [len(batch), before.data.outputs], list(view.logits.shape)
        expect(shape == wanted, f"the logits have the shape {shape}, not {wanted}")
        expect(view.logits.dtype == torch.float32, f"float32 input gives {view.logits.dtype}")
    if (weights := after.weights) is not None:
        expect(weights.shape == (SOURCE_ROWS,), "its weights are not one for each source row")
        expect((weights >= 0).all(), "a weight is negative")
        expect_close(weights.mean(), torch.ones(()), "the weights' mean is {}, not {}", 1e-4)
    if after.shares is not None:
        expect_close(after.shares.sum(), torch.ones(()), "the class shares sum to {}, not {}")


def finite(contract: StageContract, shift: Shift) -> None:
    try:
        after = contract.run(before := fake_state(shift))
    except UncheckableError:
        if shift in contract.typical():
            raise
        return  # A refusal with its reason is a sound answer to degenerate input.
    expect(_results(after, _all_rows(before)).isfinite().all(), "a result is not a finite number")


def deterministic(contract: StageContract, shift: Shift) -> None:
    rows = _all_rows(fake_state(shift))
    first, second = (_results(contract.run(fake_state(shift)), rows) for _ in range(2))
    message = "one seed gave {} and then {}; draw random numbers from torch's own generator"
    expect_close(first, second, message, tolerance=0)


def leaves_state_alone(contract: StageContract, shift: Shift) -> None:
    def contents(state: State) -> dict[str, Tensor]:
        data, (network, *others) = state.data, state.networks
        features = state.features(network)
        return {
            "networks": torch.cat(
                [torch.tensor([len(others), network.training]), _results(state, _all_rows(state))]
            ),
            "features": torch.cat([features.source, features.validation, features.target]),
            "labels": torch.cat([data.labels, data.validation_labels]),
        }

    before = contents(state := fake_state(replace(shift, weighted=True)))
    contract.run(state)
    for name, after in contents(state).items():
        expect(after.equal(before[name]), f"it changes the given state's {name}; work on a copy")


def rows_are_independent(contract: StageContract, shift: Shift) -> None:
    after = contract.run(before := fake_state(shift))
    for network in after.networks:
        for batch in (before.data.source, before.data.target, _all_rows(before)):
            alone, together = _outputs(network, batch.part(slice(1))), _outputs(network, batch)[:1]
            message = "a row gives {} alone and {} among others; take statistics only in `fit`"
            expect_close(alone, together, message, tolerance=1e-4)


def state_round_trip(contract: StageContract, shift: Shift) -> None:
    after = contract.run(before := fake_state(shift))
    restored = {id(part): _restored(contract, part) for part in _added_parts(before, after)}
    for network in after.networks:
        expect_close(
            _outputs(network, _all_rows(before)),
            _outputs(deepcopy(network, dict(restored)), _all_rows(before)),
            "it gives {}, but {} once restored from its saved tensors; store them with `keep`",
        )


def _restored(contract: StageContract, part: Fitted) -> Fitted:
    """The part as a saved run would give it back."""
    if type(part) is type(contract.stage):
        new = contract.build()
    else:
        # A part that a stage made in code is rebuilt with its default options.
        new = parse_spec(Stage, part.spec).build() if "spec" in vars(part) else type(part)()
    tensors = {name: tensor.contiguous().clone() for name, tensor in part.state_dict().items()}
    new.load_state_dict(safetensors.torch.load(safetensors.torch.save(tensors)))
    return new


def state_holds_no_row(contract: StageContract, shift: Shift) -> None:
    after = contract.run(before := fake_state(shift))
    rows = _outputs(before.networks[0], _all_rows(before))[:, : shift.width]
    counts = {SOURCE_ROWS, VALIDATION_ROWS, TARGET_ROWS, SOURCE_ROWS + TARGET_ROWS, len(rows)}
    for part in _added_parts(before, after):
        for name, tensor in part.state_dict().items():
            copied = tensor.shape[-1:] == (shift.width,) and bool(
                torch.isclose(tensor.reshape(-1, 1, shift.width).float(), rows).all(2).any()
            )
            expect(
                not copied and counts.isdisjoint(tensor.shape),
                f"its saved tensor {name} holds rows of the data, which a saved model must not",
            )


def needs_no_target(contract: StageContract, shift: Shift) -> None:
    rows = _all_rows(fake_state(shift))
    expect_close(
        _results(contract.run(fake_state(shift)), rows),
        _results(contract.run(fake_state(replace(shift, has_target=False))), rows),
        "it gives {} with target rows and {} without; set `uses_target = True`",
    )
