"""`match_shares` shows any term the source's classes in the target's estimated shares."""

import numpy as np
import pytest
import torch

import dakit
from dakit.comparison.thinning import in_proportion
from dakit.data.synthetic import synthetic_domain
from dakit.registry.catalog import catalog
from tests.support import job, same_weights, stage_of, tiny

QUICK = {"train.epochs": 10, "train.optimizer.lr": 0.01, "encoder.dropout": 0.0}


def clusters(shares, seed):
    random = np.random.default_rng(seed)
    labels = random.choice(2, 500, p=shares)
    return random.normal(size=(500, 6)) + 1.1 * labels[:, None], labels


def test_a_strangers_alignment_no_longer_harms_a_target_with_other_shares(tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(
        "import dakit\n"
        "class MeanGap(dakit.Alignment):\n"
        "    def loss(self, source, target):\n"
        "        return (source.mean(0) - target.mean(0)).square().sum() / source.var(0).sum()\n"
    )
    catalog().add_file(plugin)
    source, (target, truth) = clusters((0.5, 0.5), 0), clusters((0.9, 0.1), 1)

    def accuracy(matched):
        loss = {"losses.align": {"type": "mean-gap", "weight": 10, "match_shares": matched}}
        model = dakit.DomainAdapter("naive", overrides=QUICK | loss | {"train.selector": "last"})
        return model.fit(*source, X_target=target).score(target, truth)

    assert accuracy(matched=False) + 0.03 < accuracy(matched=True)


def test_rows_are_drawn_by_their_ratios_with_their_own_tokens():
    stage = stage_of(tiny("losses: {align: {type: mmd, match_shares: true}}"))
    (group,), record = stage.groups, stage.record(0)
    step = dakit.Step(group.network(record.batch), record.labels, record.progress, group.network)
    assert group.matching.matched(step).both.features.equal(step.both.features)
    wanted = int(step.labels[0])
    group.matching.ratios.copy_(torch.eye(3)[wanted])
    drawn = group.matching.matched(step)
    assert drawn.labels.tolist() == [wanted] * len(step.labels)
    assert drawn.target.features.equal(step.target.features)
    pooled = group.network.encoder.pool(drawn.both.batch, drawn.both.encoding.tokens)
    torch.testing.assert_close(pooled.features, drawn.both.features)


def test_the_estimate_is_resumed_exactly(tmp_path):
    work = job(tiny("losses: {align: {type: flipped-adversary, match_shares: true}}"))
    work.run(tmp_path / "whole")

    def stop(status, share):
        if "epoch 3" in status.label:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work.run(tmp_path / "broken", listener=stop)
    work.run(tmp_path / "broken", resume=True)
    assert same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize(
    ("loss", "task", "reason"),
    [("task: {", None, "to read both domains"), ("align: {type: mmd, ", "regression", "classes")],
)
def test_it_is_refused_where_it_has_no_meaning(loss, task, reason):
    with pytest.raises(dakit.UserError, match=f"needs {reason}"):
        stage_of(tiny(f"losses: {{{loss}match_shares: true}}}}", task=task))


def test_an_experiment_thins_a_target_to_the_wanted_shares():
    domain = synthetic_domain("target", "aspects", 90)
    first, second, _ = counts = domain.label_counts()
    thinned = in_proportion(domain, {first: 3, second: 1}, 0).label_counts()
    assert thinned == {first: counts[first], second: round(counts[first] / 3)}
    with pytest.raises(dakit.UserError, match="no row of the class other"):
        in_proportion(domain, {"other": 1}, 0)
