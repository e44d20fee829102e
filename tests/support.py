"""Helpers that several test modules share."""

import json
import os
import site
import subprocess
import sysconfig
import venv
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file

from dakit.data.synthetic import synthetic_data, synthetic_domain
from dakit.interfaces.reader import Matrix
from dakit.recipe.blocks import parse
from dakit.recipe.resolve import locate, merge
from dakit.recipe.schema import load_recipe, recipe_from, resolved
from dakit.recipe.specs import checking
from dakit.registry.catalog import catalog
from dakit.runs.dry_run import prepare_synthetic
from dakit.runs.job import Job
from dakit.runs.recording import run_job

ROOT = Path(__file__).parents[1]
TINY = """
encoder: {type: bilstm, hidden: 6, dropout: 0.1, vectors: {type: random, width: 8}}
train: {batch_size: 8, epochs: 3, optimizer: {lr: 0.01}}
"""


def tiny(text="", kind="aspects", task=None):
    """A small recipe, changed by some YAML."""
    block = resolved(catalog().find("defaults", "defaults").path, kind, task=task)
    for change in filter(None, (TINY, text)):
        block = merge(block, parse(change, "test"))
    return recipe_from(block, "test")


def shipped(name, kind="aspects", **overrides):
    """`__` stands for a dot in an override's key."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return load_recipe(locate(name), kind, dotted)


def pretend_processor(monkeypatch, **instructions):
    capabilities = {**torch.cpu.get_capabilities(), **instructions}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)


def synthetic_table(role, rows):
    """Aspects, with the columns text, aspect and label."""
    return synthetic_data(role, "aspects", rows).cells


def synthetic_matrix(role, rows):
    data = synthetic_data(role, "features", rows)
    return Matrix(data.tables[0].matrix.values, data.labels)


class RunnableJob(Job):
    run = run_job


def job(recipe, kind=None, rows=24):
    kind, labels = kind or recipe.modality.name, recipe.task.entry.load().sample_labels
    source, target = (synthetic_domain(role, kind, rows, labels) for role in ("source", "target"))
    return RunnableJob(recipe, [source], target)


def synthetic_trainer(recipe):
    with checking():
        return prepare_synthetic(recipe).trainer()


def stage_of(recipe, number=0):
    """A stage of gradient descent, set up on synthetic rows with stand-ins for all downloads."""
    with checking():
        return synthetic_trainer(recipe).trial_run(recipe.descents[number])


def gradients_of(stage, record):
    """The network's gradients in a step's first update, by name."""
    found = []
    named = dict(stage.groups[0].network.named_parameters())
    record.after_update = lambda _: found.append({name: p.grad for name, p in named.items()})
    stage.updater.take_step(record)
    return found[0]


def weights(run):
    return load_file(run / "model.safetensors")


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def history(run):
    return [json.loads(line) for line in (run / "history.jsonl").read_text().splitlines()]


def steps(run):
    return [line for line in history(run) if "step" in line]


def moved_by_update(stage, step):
    """For each update of a step, its name and the (group, part) pairs whose weights changed."""

    def snapshot():
        return {
            (number, part + ".adversary" * name.startswith("adversary."), name): p.detach().clone()
            for number, group in enumerate(stage.groups)
            for part, module in group.parts.items()
            for name, p in module.named_parameters()
        }

    before, found = snapshot(), []

    def note(update):
        after = snapshot()
        found.append((update, {key[:2] for key in after if not after[key].equal(before[key])}))
        before.update(after)

    stage.updater.take_step(replace(stage.record(step), after_update=note))
    return found


def shell(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(folder, line):
    """A new environment's Python. `line` makes a .pth line from each of this one's folders."""
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "outer.pth").write_text("\n".join(map(line, site.getsitepackages())))
    return Path(paths["scripts"], "python")
