"""The contract of tasks."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
import torch
from hypothesis import strategies as st
from numpy.typing import NDArray

from dakit.interfaces.policies import Predictor
from dakit.interfaces.task import Task
from dakit.testing.contract import Contract, Rule, expect, expect_close, through_json

Labels = Sequence[str]


class TaskContract(Contract):
    """The task is fitted on its `sample_labels`, and an input is some of them."""

    def strategy(self) -> st.SearchStrategy[Labels]:
        return st.lists(st.sampled_from(self.build().sample_labels), min_size=1, max_size=6)

    def typical(self) -> list[Labels]:
        return [[*self.build().sample_labels] * 4]

    def fitted(self) -> Task:
        task: Task = self.build()
        task.fit(self.typical()[0])
        return task

    def rules(self) -> list[Rule]:
        return [
            Rule("shapes", shapes),
            Rule("row independence", rows_are_independent),
            Rule("finite", finite),
            Rule("deterministic", deterministic, "typical"),
            Rule("state round trip", state_round_trip, "typical"),
        ]


def _outputs(task: Task, count: int, rows: slice = slice(None)) -> NDArray[Any]:
    """What the task makes of two heads' random logits."""
    logits = torch.randn(2, count, task.width, generator=torch.Generator().manual_seed(0))
    return task.combine(logits[:, rows], Predictor()).numpy()


def _behaviour(task: Task, labels: Labels) -> dict[str, Any]:
    outputs = _outputs(task, len(labels))
    return {
        "classes": list(task.classes),
        "encoded labels": task.encode(labels).tolist(),
        "predictions": {name: list(cells) for name, cells in task.columns(outputs).items()},
        "scores": task.score(labels, outputs),
    }


def shapes(contract: TaskContract, labels: Labels) -> None:
    task = contract.fitted()
    encoded, outputs = task.encode(labels), _outputs(task, len(labels))
    columns = task.columns(outputs)
    expect(next(iter(columns), None) == "prediction", "its first column must be `prediction`")
    for name, values in {"encode": encoded, "combine": outputs, **columns}.items():
        expect(len(values) == len(labels), f"{name} has {len(values)} entries for {len(labels)}")
    if task.has_classes:
        numbered = not encoded.is_floating_point() and set(encoded.tolist()) <= {*range(task.width)}
        expect(numbered, f"it has classes, but encodes them as {encoded.tolist()}")


def rows_are_independent(contract: TaskContract, labels: Labels) -> None:
    task = contract.fitted()
    message = "a label is encoded as {} alone and {} among others; learn its scale in `fit`"
    expect_close(task.encode(labels[-1:]), task.encode(labels)[-1:], message)
    alone, together = _outputs(task, len(labels), slice(-1, None)), _outputs(task, len(labels))
    expect(np.allclose(alone, together[-1:]), "a row's outputs depend on the other rows")


def finite(contract: TaskContract, labels: Labels) -> None:
    task = contract.fitted()
    expect(task.encode(labels).isfinite().all(), "an encoded label is not a finite number")
    for name, score in task.score(labels, _outputs(task, len(labels))).items():
        expect(isfinite(score), f"the score {name} is {score}, not a finite number")
        declared = name.removeprefix("majority_") in task.measures
        expect(declared, f"the score {name} is not among its `measures`")


def deterministic(contract: TaskContract, labels: Labels) -> None:
    first, second = (_behaviour(contract.fitted(), labels) for _ in range(2))
    for name in first:
        expect(first[name] == second[name], f"two fits on the same labels give other {name}")


def state_round_trip(contract: TaskContract, labels: Labels) -> None:
    fitted, restored = contract.fitted(), contract.build()
    restored.load_state(through_json(fitted.state()))
    before, after = _behaviour(fitted, labels), _behaviour(restored, labels)
    for name in before:
        expect(before[name] == after[name], f"restored from its state, it gives other {name}")
