from dataclasses import replace

import numpy as np
import pytest
import torch
from dakit.evaluation.job import Job

import dakit
from dakit.data.synthetic import synthetic_domain
from dakit.hub import Checkpoint
from dakit.training.preparation import prepare
from dakit.training.trainer import Trainer
from dakit_plugins.pseudo_labels.entailment import Entailment
from tests.support import job, shipped, steps, tiny

CLASSES = ("negative", "neutral", "positive")


def begun(work):
    prepared = prepare(work.recipe, work.split_source(), work.split_target()[0].rows)
    stage = Trainer(work.recipe, *prepared).stage
    stage.begin()
    return stage.groups[0].terms["teacher"], stage.data


def test_the_zero_shot_model_teaches_a_network_that_knows_nothing(no_download):
    work = job(tiny("losses: {teacher: zero-shot}"))
    term, data = begun(work)
    taught = [CLASSES[label] for label in term.teach(data.target).argmax(1)]
    assert taught == work.target.labels


def test_it_is_not_asked_about_labels_that_are_not_words(no_download):
    names = "{negative: 1, neutral: 2, positive: 3}"
    term, data = begun(
        job(tiny(f"losses: {{teacher: zero-shot}}\ndata: {{source_labels: {names}}}"))
    )
    assert term.teach(data.target).equal(term.teacher.infer(data.target).logits)


def test_scores_are_cached_by_what_was_asked(monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(Entailment, "ask", lambda _, rows: asked.append(rows) or np.zeros((1, 3)))
    rows = dakit.Rows(("Cold {label} soup",), ((5, 12),))
    for hypothesis in ("{aspect} is {label}", "{aspect} is {label}", "{label}"):
        judge = Entailment(
            Checkpoint(str(tmp_path)), hypothesis, ("Very_bad",), torch.device("cpu")
        )
        judge.scores(rows)
    assert len(asked) == 2
    judge.hypothesis = "{aspect} is {label}"
    assert judge.pairs(rows) == [("Cold {label} soup", "{label} is very bad")]


def test_self_training_keeps_a_target_whose_classes_are_unequal(tmp_path):
    target = synthetic_domain("target", "features", 600)
    target = target.take([i for i, y in enumerate(target.labels) if y == "positive" or i < 60])
    source = synthetic_domain("source", "features", 300)
    recipe = shipped("auto-small", "features", train__epochs=4, encoder__dropout=0.1)
    scores = Job(recipe, [source], target).run(tmp_path)["target"]
    assert scores["accuracy"] > scores["majority_accuracy"] > 0.8


def test_only_a_network_that_is_often_wrong_is_pulled_to_equal_shares():
    term, data = begun(job(tiny("losses: {teacher: {type: self-training, balance: 1}}")))
    assert term.wanted.tolist() == pytest.approx([1 / 3] * 3)
    own = term.teacher.infer(data.validation).logits.argmax(1)
    term.data = replace(data, validation_labels=own)
    term.before_stage()
    assert term.wanted.tolist() == pytest.approx(term.chosen.tolist())
    assert term.wanted.max() > 0.4


def test_the_masked_language_model_learns(no_download, tmp_path):
    changes = "encoder: transformer\nlosses: {words: masked-language-model}\ntrain: {epochs: 15}"
    job(tiny(changes)).run(tmp_path)
    losses = [step["losses"]["words"] for step in steps(tmp_path)]
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) - 0.2


@pytest.mark.slow
def test_the_default_entailment_model_knows_opinions_and_takes_special_tokens_as_text():
    work = job(tiny("losses: {teacher: {type: zero-shot, trust: 1}}"))
    texts = tuple(text + " </s>" * (len(text) % 2) for text in work.target.rows.texts)
    target = replace(work.target, rows=replace(work.target.rows, texts=texts))
    term, data = begun(replace(work, target=target))
    taught = np.take(CLASSES, term.teach(data.target).argmax(1))
    assert np.mean(taught == target.labels) > 0.8
