"""Whether `auto-small`'s probabilities suit the target: their confidence and their class shares."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dakit
from dakit.runs.fitting import fit
from dakit_plugins.direct.calibrations import Temperature
from tests.support import job, shipped

SMALL = {"stages.0.heads.0.trees": 30, "stages.0.heads.0.min_leaf_rows": 20}
HALF_A_STEP = {"type": "class-shares", "steps": 1, "power": 0.5}


def patients(ill_share, seed, rows=1000):
    """Symptoms are categories, which no mixture is fitted to, and each is a weak sign."""
    random = np.random.default_rng(seed)
    ill = random.random(rows) < ill_share
    leads = np.outer(np.where(ill, 1, -1), np.linspace(0.05, 0.2, 7))
    shown = random.random(leads.shape) < 0.5 + leads
    table = pd.DataFrame(np.where(shown, "often", "seldom"), columns=list("abcdefg"))
    return table, np.where(ill, "ill", "well")


def trained(recipe, target):
    return dakit.DomainAdapter(recipe, overrides=SMALL).fit(*patients(0.3, 0), X_target=target)


@pytest.fixture(scope="module")
def plain():
    return trained("auto-small-source", None)


@pytest.mark.parametrize("ill_share", [0.05, 0.9])
def test_without_a_mixture_predictions_follow_the_targets_shares(plain, ill_share):
    (target, _), (new_rows, labels) = patients(ill_share, 1), patients(ill_share, 2)
    adapted, later = trained("auto-small", target), plain.adapt(target)
    before, after = (model.predict_proba(new_rows)[:, 0].mean() for model in (plain, adapted))
    assert abs(after - ill_share) < abs(before - ill_share) - 0.03
    assert adapted.score(new_rows, labels) > plain.score(new_rows, labels) + 0.02
    assert "corrected for the target's class shares" in adapted.metrics_["notes"][-1]
    np.testing.assert_allclose(
        later.predict_proba(new_rows), adapted.predict_proba(new_rows), atol=0.01
    )


def test_adapting_again_forgets_the_last_targets_shares(plain):
    first, second = patients(0.9, 1)[0], patients(0.05, 2)[0]
    twice, once = trained("auto-small", first).adapt(second), plain.adapt(second)
    np.testing.assert_allclose(twice.predict_proba(second), once.predict_proba(second), atol=0.01)


def test_shares_that_labels_have_taught_are_not_corrected_twice(plain):
    target, labels = patients(0.9, 1)
    taught = plain.adapt(target, target[:60], labels[:60])
    again = taught.adapt(target)
    np.testing.assert_allclose(again.predict_proba(target), taught.predict_proba(target), atol=0.01)


def test_calibrations_after_training_encode_one_sample_once(monkeypatch):
    counts, encode = [], dakit.Network.encode
    monkeypatch.setattr(
        dakit.Network,
        "encode",
        lambda self, batch: counts.append(len(batch)) or encode(self, batch),
    )
    stages = [{"train": {"epochs": 1}}, "temperature", *[HALF_A_STEP | {"new_rows": 77}] * 2]
    source, target = patients(0.3, 0, rows=500), patients(0.9, 1, rows=300)[0]
    overrides = {"stages": stages, "data.max_validation_rows": 40}
    dakit.DomainAdapter("naive", overrides=overrides).fit(*source, X_target=target)
    assert (counts.count(77), counts.count(40), counts.count(300)) == (1, 1, 0)


@pytest.mark.usefixtures("no_download")
@pytest.mark.parametrize("kind", ["aspects", "documents"])
@pytest.mark.parametrize("recipe", ["auto-small", "auto-small-source"])
def test_a_fine_tuned_model_gets_a_temperature(recipe, kind):
    changes = {"train__min_epoch_steps": 1}
    if kind == "documents":
        changes |= {"stages__0__min_rows": 1, "stages__0__enough": 1}
    work = job(shipped(recipe, kind, **changes))
    shuffled = np.random.default_rng(0).permutation(work.sources[0].labels).tolist()
    found = fit(replace(work, sources=[replace(work.sources[0], labels=shuffled)]))
    assert found.metrics["stages"]
    assert isinstance(found.model.networks[0].calibrations[0], Temperature)
