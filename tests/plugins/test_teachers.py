from dataclasses import replace

import numpy as np
import pytest
import torch

import dakit
from dakit.data.synthetic import synthetic_domain
from dakit.hub import Checkpoint
from dakit.runs.fitting import fit, prepare
from dakit.runs.job import Job
from dakit_plugins.pseudo_labels.entailment import Entailment
from tests.support import job, shipped, steps, tiny

CLASSES = ("negative", "neutral", "positive")


def later(teacher, more="", kind="aspects"):
    """A recipe whose second stage has the teacher."""
    return tiny(f"stages: [{{}}, {{losses: {{teacher: {teacher}}}}}]\n{more}", kind)


def begun(work):
    """The teacher at the start of the last stage, on a network that is in fact untrained."""
    descents = work.recipe.descents
    stage = prepare(work).trainer().trial_run(descents[-1], len(descents) - 1)
    stage.begin()
    return stage.groups[0].terms["teacher"], stage.data


def test_the_zero_shot_model_teaches_a_network_that_knows_nothing(no_download):
    work = job(later("zero-shot"))
    term, data = begun(work)
    taught = [CLASSES[label] for label in term.teach(data.target).argmax(1)]
    assert taught == work.target.labels


def test_it_is_not_asked_about_labels_that_are_not_words(no_download):
    names = "{negative: 1, neutral: 2, positive: 3}"
    term, data = begun(job(later("zero-shot", f"data: {{source_labels: {names}}}")))
    assert term.teach(data.target).equal(term.teacher.infer(data.target).logits)


def test_scores_are_cached_by_what_was_asked(monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(Entailment, "ask", lambda _, rows: asked.append(rows) or np.zeros((1, 3)))
    rows = dakit.Rows("aspects", {"texts": ("Cold {label} soup",), "aspects": ((5, 12),)})
    for hypothesis in ("{aspect} is {label}", "{aspect} is {label}", "{label}"):
        judge = Entailment(
            Checkpoint(str(tmp_path)), hypothesis, ("Very_bad",), torch.device("cpu")
        )
        judge.scores(rows)
    assert len(asked) == 2
    judge.hypothesis = "{aspect} is {label}"
    assert judge.pairs(rows) == [("Cold {label} soup", "{label} is very bad")]


def test_self_training_keeps_a_target_whose_classes_are_unequal():
    target = synthetic_domain("target", "features", 600)
    target = target.take([i for i, y in enumerate(target.labels) if y == "positive" or i < 60])
    source = synthetic_domain("source", "features", 300)
    recipe = later("self-training", "encoder: feedforward", "features")
    scores = fit(Job(recipe, [source], target)).metrics["target"]
    assert scores["accuracy"] > scores["majority_accuracy"] > 0.8


@pytest.mark.parametrize(("trusted", "overruled"), [(0.9, False), (0, True), ("null", False)])
def test_balance_gives_way_to_an_accurate_network_and_says_so(trusted, overruled, caplog):
    caplog.set_level("INFO")
    term, _ = begun(job(later(f"{{type: self-training, balance: 1, trusted_accuracy: {trusted}}}")))
    assert term.chosen.max() > 0.4
    assert term.wanted.tolist() == pytest.approx(term.chosen.tolist() if overruled else [1 / 3] * 3)
    assert ("leaves out `balance`" in caplog.text) == overruled


@pytest.mark.parametrize("seed", range(3))
def test_in_a_first_stage_self_training_waits_and_measures_a_trained_network(seed):
    changes = {"losses__teacher": "self-training", "train__epochs": 10, "train__warmup": None}
    recipe = shipped("naive", "features", seed=seed, train__optimizer__lr=0.01, **changes)
    stage = prepare(job(recipe, rows=300)).trainer().trial_run(recipe.descents[0])
    stage.begin()
    accepted = [[r.values["teacher.accepted"][0] for r in stage.train_epoch()] for _ in range(6)]
    assert stage.warmup == pytest.approx(3)
    assert not np.any(accepted[:3])
    assert np.all(accepted[3:])
    assert stage.groups[0].terms["teacher"].wanted.min() > 0.15


def test_self_training_that_is_carried_into_a_second_stage_waits_no_more():
    stages = "stages: [{train: {warmup: 0, patience: 1, epochs: 50}}, {train: {epochs: 1}}]"
    losses = "losses: {teacher: {type: self-training, threshold: 0}}"
    history = fit(job(tiny(f"{losses}\n{stages}"))).history
    accepted = [line["losses"]["teacher.accepted"] for line in history if "step" in line]
    assert not any(accepted[:-3])
    assert accepted[-3:] == [1, 1, 1]


def test_the_teacher_follows_every_saved_buffer_and_shares_the_word_vectors():
    work = job(later("self-training"))
    stage = prepare(work).trainer().trial_run(work.recipe.descents[1], 1)
    network, term = stage.groups[0].network, stage.groups[0].terms["teacher"]
    unsaved = {n: b for n, b in network.named_buffers() if n not in network.state_dict()}
    assert unsaved
    assert all(term.teacher.get_buffer(name) is buffer for name, buffer in unsaved.items())
    network.register_buffer("covariance", torch.eye(2))
    term.teacher.register_buffer("covariance", torch.zeros(2, 2))
    stage.take_step(0)
    assert term.teacher.covariance.equal(torch.eye(2))


def test_the_masked_language_model_learns(no_download, tmp_path):
    changes = "encoder: transformer\nlosses: {words: masked-language-model}\ntrain: {epochs: 15}"
    job(tiny(changes)).run(tmp_path)
    losses = [step["losses"]["words"] for step in steps(tmp_path)]
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) - 0.2


@pytest.mark.slow
def test_the_default_entailment_model_knows_opinions_and_takes_special_tokens_as_text():
    work = job(later("{type: zero-shot, trust: 1}"))
    rows = work.target.rows
    texts = tuple(text + " </s>" * (len(text) % 2) for text in rows.texts)
    target = replace(work.target, rows=replace(rows, columns={**rows.columns, "texts": texts}))
    term, data = begun(replace(work, target=target))
    taught = np.take(CLASSES, term.teach(data.target).argmax(1))
    assert np.mean(taught == target.labels) > 0.8
