import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import dakit
from dakit.registry.catalog import catalog
from dakit_plugins.policies import target_selectors as selectors
from dakit_plugins.policies.predictors import Ensemble
from tests.support import history, job, shipped

VARIED, COLLAPSED, UNSURE = (
    torch.eye(2).repeat(4, 1),
    torch.eye(2)[[0] * 8],
    torch.full((8, 2), 0.5),
)


def candidate(target, *peers):
    return SimpleNamespace(target=target, probabilities=lambda x: x, peers=[*map(candidate, peers)])


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (selectors.TargetEntropy(), [0, 0, -math.log(2)]),
        (selectors.InformationMaximisation(), [math.log(2), 0, 0]),
        (selectors.NeighbourhoodDensity(), [math.log(3), math.log(7), math.log(7)]),
        (selectors.GroupAgreement(), [1, 1 / 3, 1 / 3]),
    ],
)
def test_known_scores(selector, expected):
    scores = [selector.score(candidate(target, VARIED)) for target in (VARIED, COLLAPSED, UNSURE)]
    assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "selector", [selectors.ImportanceWeighted(), selectors.DeepEmbeddedValidation()]
)
def test_errors_on_rows_that_look_like_the_target_count_more(selector):
    features = torch.linspace(-1, 1, 100)[:, None]

    def score(wrong):
        view = dakit.View(None, dakit.Encoding(features), torch.eye(2)[None, wrong.long()])
        data = SimpleNamespace(validation_labels=torch.zeros(100))
        target = SimpleNamespace(features=features[50:])
        return selector.score(
            SimpleNamespace(
                validation=view, target=target, data=data, probabilities=lambda v: v.logits
            )
        )

    assert score(features[:, 0] > 0) < -0.5 < score(features[:, 0] < 0)


@pytest.mark.parametrize("name", [entry.name for entry in catalog().all("selector")])
def test_each_selector_chooses_its_best_epoch_in_a_run(tmp_path, name):
    task = "regression" if name == "source-error" else "classification"
    train = {"epochs": 4, "warmup": 0, "selector": name}
    recipe = shipped("naive", "features", task=task, groups=2, train=train)
    (outcome,) = job(recipe, "features").run(tmp_path)["stages"]
    scores = [line["selector"] for line in history(tmp_path) if "selector" in line]
    assert outcome["chosen_epochs"] == (np.argmax(scores, 0) + 1).tolist()


def test_removing_the_prior_undoes_the_sources_class_shares():
    predictor = Ensemble(remove_prior=1)
    predictor.setup(torch.tensor([9, 1]))
    torch.testing.assert_close(
        predictor(torch.tensor([[[0.9, 0.1]]]).log()), torch.full((1, 2), 0.5)
    )
