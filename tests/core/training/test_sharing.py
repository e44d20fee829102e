import logging

import pytest

from dakit.data.synthetic import synthetic_domain
from dakit.runs.sharing import shared_stages
from dakit.training.duration import in_words
from dakit_plugins.pseudo_labels.self_training import SelfTraining
from tests.support import RunnableJob, history, job, same_weights, synthetic_trainer, tiny

STAGED = "stages: [{}, {losses: {teacher: self-training}}]"


def steps_taken(work, out, shared):
    taken = []
    work.run(out, listener=lambda *at: taken.append(at), shared=shared)
    return len(taken)


def test_a_shared_stage_is_trained_once_and_changes_nothing(tmp_path):
    first, shared = job(tiny(STAGED + "\nencoder: feedforward", "features")), tmp_path / "shared"
    second = RunnableJob(first.recipe, first.sources, first.sources[0].take(range(12)))
    whole = steps_taken(first, tmp_path / "first", shared)
    assert steps_taken(second, tmp_path / "second", shared) == whole / 2
    second.run(tmp_path / "alone")
    assert same_weights(tmp_path / "second", tmp_path / "alone")
    assert history(tmp_path / "second") == history(tmp_path / "alone")


@pytest.mark.parametrize("change", ["seed: 1", "train: {balance: 1}", "head: {dropout: 0.5}"])
def test_another_source_stage_is_not_shared(tmp_path, change):
    whole = steps_taken(job(tiny(STAGED)), tmp_path / "first", tmp_path / "shared")
    changed = job(tiny(f"{STAGED}\n{change}"))
    assert steps_taken(changed, tmp_path / "second", tmp_path / "shared") == whole


def test_the_time_is_told_before_the_first_step_and_its_trial_changes_nothing(tmp_path, caplog):
    work, told = job(tiny(STAGED)), []
    with caplog.at_level(logging.INFO, "dakit"):
        work.run(tmp_path / "told", listener=lambda *_: told.append("run takes" in caplog.text))
    work.run(tmp_path / "untold")
    assert told[0]
    assert same_weights(tmp_path / "told", tmp_path / "untold")
    assert [in_words(s) for s in (5, 290, 11_000)] == [
        "a minute or less",
        "about 5 minutes",
        "about 3 hours",
    ]


def test_progress_counts_the_wait_before_a_stage(tmp_path, monkeypatch):
    monkeypatch.setattr(SelfTraining, "seconds_before_stage", lambda _: 1e6)
    seen = []
    job(tiny(STAGED)).run(tmp_path, listener=lambda _, share: seen.append(round(share, 2)))
    assert seen == [0] * 9 + [1] * 9


def test_budgets_bound_what_training_sees_and_not_what_is_predicted(tmp_path):
    budgets = "data: {max_adapted_rows: 10, max_validation_rows: 4}\ntrain: {min_epoch_steps: 20}"
    work = RunnableJob(
        tiny(budgets), [synthetic_domain("source", "aspects", 90)], job(tiny()).target
    )
    metrics = work.run(tmp_path)
    assert len(work.split_target(work.split_source().task)[0]) == 10
    assert (metrics["source_validation"]["rows"], metrics["target"]["rows"]) == (4, 24)
    assert history(tmp_path)[-2]["step"] == 60


def test_runs_with_other_word_vectors_share_no_stage(tmp_path):
    trainer = synthetic_trainer(tiny(STAGED))
    before = shared_stages(tmp_path, trainer.recipe, trainer.start)
    trainer.start.networks[0].encoder.embeddings.table += 1
    assert before != shared_stages(tmp_path, trainer.recipe, trainer.start) != []
