"""Where the shipped methods' gradients go."""

import pytest
import torch

import dakit
from tests.support import gradients_of, moved_by_update, shipped, stage_of, tiny

ENCODER, HEADS = {(0, "encoder")}, {(0, "heads")}


def steps_of(stage):
    record = stage.record(0)
    views = [group.network(record.batch) for group in stage.groups]
    steps = [dakit.Step(v, record.labels, record.progress, None) for v in views]
    steps[0].peers = steps[1:]
    return steps


def reached(stage, loss):
    loss.backward()
    return {
        (number, part)
        for number, group in enumerate(stage.groups)
        for part, module in group.parts.items()
        if any(p.grad is not None and p.grad.any() for p in module.parameters())
    }


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("daml", ENCODER | {(0, "mutual")}),
        ("mutual-learning", ENCODER | HEADS),
        ("feature-alignment", ENCODER),
    ],
)
def test_a_peer_term_reaches_only_its_own_group(name, expected, groups):
    stage = stage_of(shipped(name, "documents", groups=groups))
    assert reached(stage, stage.groups[0].terms["mutual"](steps_of(stage)[0])) == expected


def test_daml_without_mutual_learning_is_independent_danns():
    def trained(name, **overrides):
        recipe = shipped(name, "documents", encoder__dropout=0, head__dropout=0, **overrides)
        stage = stage_of(recipe)
        for step in range(3):
            moved_by_update(stage, step)
        return [group.network.state_dict() for group in stage.groups]

    without = trained("daml", losses__mutual__weight=0)
    torch.testing.assert_close(without[:1], trained("dann"), rtol=0, atol=0)
    torch.testing.assert_close(without, trained("naive-ensemble"), rtol=0, atol=0)
    assert not trained("daml")[0]["heads.0.linear.weight"].equal(
        without[0]["heads.0.linear.weight"]
    )


def test_groups_share_one_table_of_vectors():
    first, second = stage_of(shipped("daml", "documents")).groups
    assert first.network.encoder.embeddings.table is second.network.encoder.embeddings.table


ADVERSARY = ("adversary of align", {(0, "align.adversary")})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("acan", [("phase 1", ENCODER | HEADS), ("phase 2", HEADS), *[("phase 3", ENCODER)] * 2]),
        ("wdgrl", [*[ADVERSARY] * 5, ("phase 1", ENCODER | HEADS)]),
        ("difd", [("phase 1", ENCODER | HEADS | {(0, "aspects")}), ADVERSARY]),
        ("difd-paper", [("phase 1", ENCODER | HEADS | {(0, "aspects")}), ADVERSARY]),
        ("dann", [("phase 1", ENCODER | HEADS | {(0, "align")})]),
    ],
)
def test_each_update_moves_only_its_own_parameters(name, expected):
    stage = stage_of(shipped(name))
    moved_by_update(stage, 0)
    assert moved_by_update(stage, 1) == expected


@pytest.mark.parametrize("term", ["mmd", "coral", "grl", "flipped-adversary", "sliced-wasserstein"])
def test_separated_domains_give_a_positive_term_whose_gradient_reaches_both(term):
    stage = stage_of(
        tiny(f"{{encoder: {{tune_vectors: true}}, losses: {{task: null, align: {term}}}}}")
    )
    record = stage.record(0)
    gradients = gradients_of(stage, record)
    assert record.values["align"][0] > 0
    touched = set(gradients["encoder.embeddings.change"].any(1).nonzero()[:, 0].tolist())
    source, target = (
        set(rows.tokens["word"].tolist()) for rows in (stage.data.source, stage.data.target)
    )
    assert touched & (source - target)
    assert touched & (target - source)


def test_a_prober_can_be_the_predictor():
    stage = stage_of(shipped("daml", predictor__use="mutual"))
    picked = stage.picked()[1]
    assert picked.heads[0] is stage.groups[1].terms["mutual"].probers[0]
