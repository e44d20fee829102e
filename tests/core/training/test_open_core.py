"""New kinds of data, tasks and stages need no change to the core, and keep its guarantees."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import dakit as api
from dakit.data.synthetic import synthetic_data
from dakit.recipe.schema import detect_task
from dakit.registry.catalog import catalog
from dakit.runs.dry_run import dry_run
from dakit.runs.saving import load_model
from dakit.utils.errors import UserError
from tests.support import ROOT, history, job, same_weights, shipped, stage_of, tiny, weights


@pytest.fixture(autouse=True)
def _toys():
    catalog().add_file(ROOT / "tests/open_toys.py")


TAGS = """
encoder: letters
train: {epochs: 30, optimizer: {lr: 0.05}, selector: last}
when: {tags: {losses: {task: tag-loss}}}
stages: [{}, shift]
"""


def test_a_strangers_modality_and_task_train_predict_and_report(files, dakit):
    Path("mine.yaml").write_text(TAGS)
    for role in ("source", "target"):
        synthetic_data(role, "dna", 60, ("a+b", "b", "c+a")).cells.to_csv(
            f"{role}.csv", index=False
        )
    assert "On dna" in dakit("recipes check mine.yaml task=tags").out
    done = dakit("train mine.yaml --source source.csv --target target.csv --out run")
    assert "Task: tags, since some labels hold a +" in done.err
    assert json.loads(dakit("evaluate run target.csv --json").out)["exact"] > 0.9
    assert dakit("predict run target.csv").out == Path("run/target_predictions.csv").read_text()
    assert "Counts" in Path(dakit("report run").out.strip()).read_text()


MIXED = """
encoder: {type: feedforward, hidden: 6, dropout: 0.1}
stages:
  - {}
  - type: blend
    candidates:
      direct: [shift, centroids, {type: cool, spread: 2}]
      plain: [centroids]
      tuned: [centroids, {losses: {align: mmd}}, cool]
  - cool
"""
CASES = {
    "stages": (MIXED, "features", None),
    "narrowed": (
        "{encoder: feedforward, stages: [{type: subspace, components: 3}, {}]}",
        "features",
        None,
    ),
    "dna": ("{encoder: letters, stages: [shift, centroids, {losses: {align: grl}}]}", "dna", None),
    "regression": ("{encoder: feedforward, losses: {align: grl}}", "features", "regression"),
    "ratings": ("losses: {align: coral}", "documents", "ratings"),
    "target only": (
        "stages: [{}, {losses: {task: null, sure: entropy}, train: {domains: target}}]",
        "documents",
        None,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_run_resumes_exactly_reloads_and_ignores_target_labels(tmp_path, case):
    work = job(tiny(*CASES[case]))
    work.run(tmp_path / "whole")
    saved = pd.read_csv(tmp_path / "whole/target_predictions.csv")
    model = load_model(tmp_path / "whole")
    found = pd.DataFrame(model.task.columns(model.outputs(work.target.rows)))
    np.testing.assert_allclose(found.iloc[:, -1], saved.iloc[:, -1], atol=1e-5)

    replace(work, target=replace(work.target, labels=[""] * 24)).run(tmp_path / "unlabelled")
    assert same_weights(tmp_path / "whole", tmp_path / "unlabelled")

    def stop_near_the_end(status, share):
        if status.steps == status.total_steps - 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work.run(tmp_path / "cut", listener=stop_near_the_end)
    work.run(tmp_path / "cut", resume=True)
    assert same_weights(tmp_path / "whole", tmp_path / "cut")
    assert history(tmp_path / "whole") == history(tmp_path / "cut")


def test_candidates_leave_each_other_alone_and_share_one_saved_encoder(tmp_path):
    metrics = job(tiny(MIXED, "features")).run(tmp_path / "blend")
    job(tiny("encoder: {type: feedforward, hidden: 6, dropout: 0.1}", "features")).run(
        tmp_path / "first"
    )
    blend, first = weights(tmp_path / "blend"), weights(tmp_path / "first")
    assert metrics["notes"] == ["Blended direct and plain and tuned."]
    assert blend["groups.0.encoder.weight"].equal(first["groups.0.encoder.weight"])
    assert "groups.1.encoder.weight" not in blend
    assert not blend["groups.2.encoder.weight"].equal(first["groups.0.encoder.weight"])
    assert dry_run(tiny(MIXED, "features")).fitted == ["blend", "cool"]


def test_a_transform_maps_each_domain_of_a_mixed_batch_its_own_way(tmp_path):
    work = job(tiny("{encoder: scaled-features, stages: [shift, centroids]}", "features"))
    work.run(tmp_path)
    model, rows = load_model(tmp_path), work.target.rows
    as_target, as_source = model.features(rows), model.features(rows, in_target=False)
    assert np.abs(as_target.mean(0)).max() < 0.2 < np.abs(as_source.mean(0)).max()
    both = api.Batch.join([*model.batches(rows, in_target=False), *model.batches(rows)])
    np.testing.assert_allclose(model.networks[0](both).features, np.r_[as_source, as_target])


@pytest.mark.parametrize(
    ("text", "task", "cause"),
    [
        ("stages: [shift]", None, "no stage trains the head"),
        ("stages: [centroids, coral]", None, "no stage trains the head"),
        ("losses: {sure: entropy}", "regression", "entropy needs classes, and regression has none"),
        ("stages: [{type: blend, candidates: {a: [cool]}}]", "regression", "cool needs classes"),
        ("train: {balance: 1}", "regression", "train.balance: this needs classes"),
        ("train: {domains: target}", None, "needs source rows"),
        ("stages: [{type: blend, candidates: {a: [{train: {epoch: 1}}]}}]", None, "mean epochs"),
    ],
)
def test_a_mismatch_of_stages_is_refused_with_the_reason(text, task, cause):
    with pytest.raises(UserError, match=cause):
        stage_of(tiny(text, "documents", task))


@pytest.mark.parametrize("name", ["dann", "mmd", "coral", "wdgrl", "sliced-wasserstein"])
@pytest.mark.parametrize("kind", ["aspects", "features"])
def test_every_feature_alignment_works_for_regression(name, kind):
    assert not dry_run(shipped(name, kind, task="regression")).idle


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (RANDOM.normal(size=500), "regression"),
        (RANDOM.normal(11, 3, 400).round(), "regression"),
        (RANDOM.poisson(200, 300), "regression"),
        ([*RANDOM.normal(size=99), "unknown"], "regression"),
        (RANDOM.integers(1, 6, 200), "ratings"),
        (RANDOM.integers(2, 11, 200) / 2, "ratings"),
        (RANDOM.integers(0, 10, 200), "classification"),
        (RANDOM.integers(0, 100, 2000), "classification"),
        (RANDOM.choice([404, 200, 500], 200), "classification"),
        (["1", "2"], "classification"),
    ],
)
def test_the_task_follows_from_the_labels(labels, task):
    assert detect_task(list(map(str, labels)))[0] == task


def test_on_ratings_a_far_miss_costs_more():
    def cost(task, guess):
        stage = stage_of(tiny("", "documents", task))
        view = api.View(None, None, 5 * torch.eye(3)[None, [guess]])
        return stage.groups[0].terms["task"](api.Step(view, torch.tensor([0]), None, None))

    assert cost("ratings", 2) > cost("ratings", 1) + 0.4
    assert cost("classification", 2) == cost("classification", 1)


def test_tensorboard_gets_each_steps_losses(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    job(tiny(f"callbacks: [{{type: tensorboard, folder: '{tmp_path}/board'}}]")).run(
        tmp_path / "run"
    )
    logged = events.EventAccumulator(str(tmp_path / "board")).Reload().Scalars("losses/task")
    expected = [line["losses"]["task"] for line in history(tmp_path / "run") if "step" in line]
    assert [event.value for event in logged] == pytest.approx(expected)
