"""Helpers that several test modules share."""

import json
import os
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import torch
from safetensors.torch import load_file

from dakit.data.synthetic import synthetic_domain
from dakit.evaluation.job import Job
from dakit.recipe.blocks import parse
from dakit.recipe.resolve import locate, merge, resolve
from dakit.recipe.schema import load_recipe, recipe_from
from dakit.registry.catalog import catalog
from dakit.training.rehearsal import synthetic_trainer

ROOT = Path(__file__).parents[1]
TINY = """
encoder: {type: bilstm, hidden: 6, dropout: 0.1, vectors: {type: random, width: 8}}
train: {batch_size: 8, epochs: 3, optimizer: {lr: 0.01}}
"""


def tiny(text=""):
    """A small recipe, changed by some YAML."""
    block = resolve(catalog().find("defaults", "defaults").path, "aspects")
    for change in filter(None, (TINY, text)):
        block = merge(block, parse(change, "test"))
    return recipe_from(block, "test")


def shipped(name, kind="aspects", **overrides):
    """`__` stands for a dot in an override's key."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return load_recipe(locate(name), kind, dotted)


def job(recipe, kind="aspects", rows=24):
    return Job(
        recipe, [synthetic_domain("source", kind, rows)], synthetic_domain("target", kind, rows)
    )


def stage_of(recipe, kind="aspects"):
    return synthetic_trainer(recipe, kind).stage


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
    for update in stage.updater.updates(stage.record(step)):
        after = snapshot()
        found.append((update, {key[:2] for key in after if not after[key].equal(before[key])}))
        before = after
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
