"""Times a training step on the CPU and on the GPU, if there is one. The rows are synthetic."""

from functools import partial

import torch
from timing import in_turns, show

from dakit.data.synthetic import synthetic_domain
from dakit.recipe.resolve import locate
from dakit.recipe.schema import load_recipe
from dakit.runs.fitting import prepare
from dakit.runs.job import Job
from dakit.training.descent import DescentRun

CASES = {
    "difd": ("aspects", {"encoder.vectors": "random"}),
    "daml": ("documents", {"encoder.vectors": "random"}),
    "dann": ("features", {}),
}
BATCH_SIZES, STEPS = (32, 1024), 10


def stage_on(device: str, name: str, batch_size: int) -> DescentRun:
    kind, overrides = CASES[name]
    overrides = overrides | {"device": device, "train.batch_size": batch_size}
    recipe = load_recipe(locate(name), kind, overrides)
    source, target = (synthetic_domain(role, kind, 3000) for role in ("source", "target"))
    return prepare(Job(recipe, [source], target)).trainer().trial_run(recipe.stages[0])


def take_steps(stage: DescentRun) -> None:
    records = [stage.take_step(step) for step in range(STEPS)]
    # Reading a value waits for the device.
    float(records[-1].values["task"][0])


def main() -> None:
    devices = ["cpu", *["cuda"] * torch.cuda.is_available()]
    show("", "rows a domain", *(f"{device}, ms" for device in devices))
    for name in CASES:
        for size in BATCH_SIZES:
            work = {each: partial(take_steps, stage_on(each, name, size)) for each in devices}
            show(name, size, *(1000 * each / STEPS for each in in_turns(work, 3).values()))


if __name__ == "__main__":
    main()
