"""Runs repeat, resume and travel, and target labels never shape them."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from filelock import FileLock

from dakit import TrainingData
from dakit.data.synthetic import synthetic_domain
from dakit.registry.catalog import catalog
from dakit.report.page import render
from dakit.runs.saving import load_model
from dakit.utils.errors import UserError
from tests.support import history, job, same_weights, shipped, tiny, weights

pytestmark = pytest.mark.usefixtures("no_download")


@pytest.mark.parametrize(("name", "kind"), [("difd", "aspects"), ("daml", "documents")])
def test_true_shuffled_and_absent_target_labels_give_identical_weights(tmp_path, name, kind):
    brief = {"train__epochs": 3, "train__warmup": 0, "train__max_epoch_steps": 4}
    true = job(shipped(name, kind, **brief), kind)
    shuffled = np.random.default_rng(0).permutation(true.target.labels).tolist()
    outcomes = [
        replace(true, target=replace(true.target, labels=labels)).run(tmp_path / str(number))
        for number, labels in enumerate((true.target.labels, shuffled, [""] * len(shuffled)))
    ]
    assert same_weights(tmp_path / "0", tmp_path / "1")
    assert same_weights(tmp_path / "0", tmp_path / "2")
    assert outcomes[0]["stages"] == outcomes[1]["stages"] == outcomes[2]["stages"]
    assert "target" not in outcomes[2]
    assert [f.name for f in fields(TrainingData) if "target" in f.name] == ["target"]


def test_marking_a_target_row_as_conflict_changes_no_weight(files, dakit):
    Path("marked.csv").write_text(Path("target.csv").read_text().replace("neutral", "conflict"))
    for name in ("target", "marked"):
        dakit(f"train difd --source source.csv --target {name}.csv --out {name} train.epochs=1")
    assert same_weights(files / "target", files / "marked")


def test_another_seed_gives_other_weights_and_the_callers_generator_is_left_alone(tmp_path):
    before = torch.get_rng_state()
    for seed in (0, 1):
        job(tiny(f"seed: {seed}")).run(tmp_path / str(seed))
    assert not same_weights(tmp_path / "0", tmp_path / "1")
    assert torch.get_rng_state().equal(before)


def test_a_source_only_recipe_learns_nothing_from_a_target(tmp_path):
    given = job(tiny("encoder: {tune_vectors: true}"))
    given.run(tmp_path / "with")
    replace(given, target=None).run(tmp_path / "without")
    with_target, without = weights(tmp_path / "with"), weights(tmp_path / "without")
    table = without.pop("preprocessor.table")
    assert with_target.pop("preprocessor.table")[: len(table)].equal(table)
    torch.testing.assert_close(with_target, without, rtol=0, atol=0)


STAGED = """
groups: 2
losses:
  align: {type: flipped-adversary, weight: {type: ramp, epochs: 2}}
  ensemble: temporal-ensemble
train: {selector: latest}
stages: [{}, {losses: {teacher: teacher}, train: {batch_size: 7}}]
"""


def interrupt(work, out, step):
    def listener(status, share):
        if status.steps == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work.run(out, listener=listener)


@pytest.mark.parametrize("step", [1, 5, 10, 14, 18])
def test_an_interrupted_run_resumes_to_the_same_weights_and_history(toys, tmp_path, step):
    work = job(tiny(STAGED))
    work.run(tmp_path / "whole")
    interrupt(work, tmp_path / "cut", step)
    work.run(tmp_path / "cut", resume=True)
    assert same_weights(tmp_path / "whole", tmp_path / "cut")
    assert history(tmp_path / "whole") == history(tmp_path / "cut")


def test_resuming_needs_the_same_recipe_and_data_and_the_folder_to_itself(tmp_path):
    work = job(tiny())
    interrupt(work, tmp_path, 5)
    with pytest.raises(UserError, match="add --resume"):
        work.run(tmp_path)
    with pytest.raises(UserError, match="unfinished"):
        load_model(tmp_path)
    with pytest.raises(UserError, match="another recipe"):
        job(tiny("seed: 1")).run(tmp_path, resume=True)
    with pytest.raises(UserError, match="another source"):
        job(tiny(), rows=30).run(tmp_path, resume=True)
    with FileLock(tmp_path / ".lock"), pytest.raises(UserError, match="Another process"):
        work.run(tmp_path, resume=True)


def test_a_run_predicts_the_same_elsewhere_without_its_training_plugins(toys, tmp_path):
    work = job(tiny(STAGED))
    work.run(tmp_path / "run")
    saved = np.loadtxt(
        tmp_path / "run/target_predictions.csv",
        delimiter=",",
        skiprows=1,
        usecols=(4, 5, 6),
        quotechar='"',
    )
    shutil.move(tmp_path / "run", tmp_path / "moved")
    catalog().entries = [entry for entry in catalog().entries if entry.plugin.name != "toys"]
    found = load_model(tmp_path / "moved").outputs(work.target.rows)
    np.testing.assert_allclose(found, saved, atol=1e-6)


@pytest.mark.parametrize("name", ["run.json", "recipe.yaml", "model.json", "model.safetensors"])
def test_a_damaged_or_linked_file_is_named(tmp_path, name):
    run = tmp_path / "run"
    job(tiny()).run(run)
    shutil.copy(run / name, tmp_path / name)
    (run / name).write_bytes((run / name).read_bytes()[:50])
    with pytest.raises(UserError, match=name):
        load_model(run)
    (run / name).unlink()
    (run / name).symlink_to(tmp_path / name)
    with pytest.raises(UserError, match="leads out of the run folder"):
        load_model(run)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="Upgrade dakit"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "run", sorted(Path(__file__).with_name("saved").glob("*")), ids=lambda p: p.name
)
def test_saved_runs_of_each_format_predict_the_same_and_give_a_report(run):
    model, expected = load_model(run), pd.read_csv(run / "target_predictions.csv")
    found = model.outputs(synthetic_domain("target", model.modality.kind, len(expected)).rows)
    outputs = expected.filter(like="p_" if model.task.has_classes else "prediction")
    np.testing.assert_allclose(found, outputs, atol=1e-4)
    assert ("least certain" if model.task.has_classes else "RMSE") in render(run)


def test_a_thread_limit_holds_in_steps_and_is_lifted_after(tmp_path):
    seen = set()
    torch.set_num_threads(2)
    try:
        job(tiny("train: {threads: 1}")).run(
            tmp_path, listener=lambda *_: seen.add(torch.get_num_threads())
        )
        assert (seen, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(1)
