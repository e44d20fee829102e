"""Toy plugins show what the one trainer carries."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from dakit.data.synthetic import synthetic_domain
from dakit.runs.fitting import prepare
from dakit.runs.job import Job
from dakit.runs.saving import load_model
from dakit.training.randomness import batch_ids
from dakit.utils.errors import UserError
from dakit_plugins.alignment.adversarial import GradientReversal
from tests.support import (
    gradients_of,
    job,
    moved_by_update,
    same_weights,
    stage_of,
    steps,
    synthetic_trainer,
    tiny,
)

pytestmark = pytest.mark.usefixtures("toys")


def test_two_groups_learn_from_each_other(tmp_path):
    text = "{groups: 2, predictor: ensemble, losses: {pull: {type: peer-pull, weight: %s}}}"
    for weight in (0, 5):
        job(tiny(text % weight)).run(tmp_path / str(weight))
    apart, pulled = (steps(tmp_path / name)[-1]["losses"]["pull"] for name in "05")
    assert 0 < pulled < apart / 2
    assert len(load_model(tmp_path / "5").networks) == 2


def test_two_heads_and_three_phases_each_move_their_own_parts():
    recipe = tiny("""
        heads: 2
        losses: {gap: head-gap}
        phases:
          - {minimise: {task: 1}}
          - {minimise: {task: 1, gap: -1}, update: [heads]}
          - {minimise: {gap: 1}, update: [encoder], repeat: 2}
    """)
    encoder, heads = {(0, "encoder")}, {(0, "heads")}
    assert moved_by_update(stage_of(recipe), 0) == [
        ("phase 1", encoder | heads),
        ("phase 2", heads),
        ("phase 3", encoder),
        ("phase 3", encoder),
    ]


def test_groups_can_take_turns():
    stage = stage_of(tiny("{groups: 2, losses: {pull: peer-pull}, phases: [{groups: in-turn}]}"))
    assert [{group for group, _ in moved} for _, moved in moved_by_update(stage, 0)] == [{0}, {1}]


def test_a_teacher_follows_the_student_and_is_what_gets_saved(tmp_path):
    stage = stage_of(tiny("losses: {teacher: {type: teacher, decay: 0.75}}"))
    student, teacher = stage.groups[0].network, stage.groups[0].terms["teacher"].teacher
    start = [p.clone() for p in teacher.parameters()]
    moved_by_update(stage, 0)
    for was, now, goal in zip(start, teacher.parameters(), student.parameters(), strict=True):
        torch.testing.assert_close(now, 0.75 * was + 0.25 * goal)

    # A teacher that never moves is the untrained network, however long training is.
    text = "{predictor: teacher-predictor, losses: {teacher: {type: teacher, decay: 1}}, train: %s}"
    for epochs in (1, 2):
        job(tiny(text % f"{{epochs: {epochs}, selector: latest}}")).run(tmp_path / str(epochs))
    assert same_weights(tmp_path / "1", tmp_path / "2")


def test_a_stage_starts_from_the_weights_that_the_last_one_kept(tmp_path):
    text = """
        stages:
          - train: {epochs: %d, selector: earliest}
          - losses: {task: null, teacher: teacher}
            train: {epochs: 2, selector: latest}
    """
    job(tiny(text % 1)).run(tmp_path / "short")
    metrics = job(tiny(text % 3)).run(tmp_path / "long")
    assert [(s["epochs"], s["chosen_epochs"]) for s in metrics["stages"]] == [(3, [1]), (2, [2])]
    assert same_weights(tmp_path / "short", tmp_path / "long")
    terms = {(step["stage"], *step["losses"]) for step in steps(tmp_path / "long")}
    assert terms == {(0, "task"), (1, "teacher")}


def test_a_loss_that_two_stages_share_keeps_its_layers(monkeypatch):
    built = []
    monkeypatch.setattr(GradientReversal, "after_epoch", lambda term, _: built.append(term))
    synthetic_trainer(tiny("{losses: {align: grl}, stages: [{}, {}]}")).fit()
    assert (len(built), len(set(built))) == (6, 1)


RAMPED = """
losses: {align: {type: mmd, weight: {type: ramp, to: 2, epochs: 3}}}
train: {selector: earliest, patience: 2, epochs: %d}
"""


def test_selection_and_patience_start_after_warm_up(tmp_path):
    (outcome,) = job(tiny(RAMPED % 20)).run(tmp_path)["stages"]
    assert (outcome["chosen_epochs"], outcome["epochs"]) == ([3], 5)
    logged = [step["weights"]["align"] for step in steps(tmp_path)]
    assert logged == pytest.approx([2 * min(step / 9, 1) for step in range(15)])


def test_a_run_that_ends_in_warm_up_keeps_its_last_weights_and_says_so(tmp_path, caplog):
    assert job(tiny(RAMPED % 2)).run(tmp_path)["stages"][0]["chosen_epochs"] == [2]
    assert "last weights are kept" in caplog.text


def test_the_logged_weight_is_the_applied_one():
    def gradient(weight):
        stage = stage_of(tiny(f"losses: {{task: {{weight: {weight}}}}}"))
        torch.manual_seed(0)
        record = stage.record(3)
        return record.weights["task"], gradients_of(stage, record)["heads.0.linear.weight"]

    (logged, scaled), (_, plain) = gradient("{type: ramp, epochs: 4}"), gradient(1)
    assert logged == 0.25
    torch.testing.assert_close(scaled, logged * plain)


def test_no_batch_is_a_lone_last_row_and_every_row_is_seen():
    batches = [batch_ids(33, 32, step, ("x",)) for step in range(2)]
    assert [len(set(batch)) for batch in batches] == [32, 32]
    assert set(np.concatenate(batches)) == set(range(33))


def test_balanced_batches_draw_classes_equally_often():
    trainer = synthetic_trainer(tiny("train: {balance: 1}"))
    trainer.data.labels[:] = (torch.arange(len(trainer.data.labels)) < 2).long()
    stage = trainer.trial_run(trainer.recipe.stages[0])
    drawn = torch.cat([stage.record(step).labels for step in range(100)])
    assert 0.44 < drawn.float().mean() < 0.56


def test_domains_smaller_than_a_batch_still_take_steps(tmp_path):
    job(tiny("{losses: {align: coral}, train: {batch_size: 500}}")).run(tmp_path)
    assert len(steps(tmp_path)) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "{losses: {a: coral}, train: {batch_size: 1}}",
            r"a \(coral\) needs 2 rows.*batch_size is 1",
        ),
        ("stages: [{}, {losses: {a: probers}}]", r"a \(probers\) needs peers"),
        ("encoder: han", "reads documents, not aspects"),
        ("predictor: {use: task}", "no loss called task can predict"),
        ("device: 'cuda:99'", "no cuda:99"),
    ],
)
def test_a_mismatch_is_refused_before_anything_is_written(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        job(tiny(text)).run(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(tmp_path):
    with pytest.raises(UserError, match="is nan at step 5"):
        job(tiny("losses: {boom: blowup}")).run(tmp_path)
    state = torch.load(tmp_path / "checkpoint-1.pt")
    assert state["epoch"] == 1
    assert all(weight.isfinite().all() for weight in state["groups"][0].values())


def test_several_sources_are_drawn_from_equally_often():
    large, few = (
        synthetic_domain("source", "aspects", 300),
        synthetic_domain("target", "aspects", 3),
    )
    prepared = prepare(Job(tiny(), [large, few]))
    source, stage = prepared.source, prepared.trainer().trial_run(tiny().stages[0])
    ids = torch.cat([stage.record(step).batch.rows["id"] for step in range(100)])
    assert source.sizes == [270, 3]
    assert 0.44 < (ids >= 270).float().mean() < 0.56


@pytest.mark.parametrize(
    ("update", "moves"), [("heads", False), ("norms", True), ("encoder", True)]
)
def test_running_statistics_move_only_with_their_encoder(update, moves):
    text = f"{{encoder: {{type: feedforward, norm: batch}}, phases: [{{update: [{update}]}}]}}"
    stage = stage_of(tiny(text, "features"))
    encoder = stage.groups[0].network.encoder
    before = deepcopy(encoder.state_dict())
    stage.take_step(0)
    changed = {
        name for name, value in encoder.state_dict().items() if not value.equal(before[name])
    }
    assert any("running_mean" in name for name in changed) == moves
    assert ("weight" in changed) == (update == "encoder")


@pytest.mark.parametrize(("balance", "shares"), [(0, [9 / 13, 3 / 13, 1 / 13]), (1, [1 / 3] * 3)])
def test_the_prior_that_is_removed_is_the_one_that_training_drew(balance, shares):
    trainer = synthetic_trainer(
        tiny(f"{{train: {{balance: {balance}}}, predictor: {{remove_prior: 1}}}}")
    )
    trainer.data.labels[:] = torch.tensor([0] * 15 + [1] * 4 + [2] * 2)
    assert trainer.fit().predictor.log_prior.exp().tolist() == pytest.approx(shares, abs=0.05)
