import numpy as np
import pytest

from dakit.evaluation.distance import proxy_a_distance
from dakit.evaluation.metrics import collapsed_to, score
from dakit_plugins.tasks.classes import Classification

STARS = Classification()
STARS.fit(["1", "2", "5"])


def scored(labels, predicted):
    return score(labels, np.eye(3)[predicted], STARS)


def test_a_partly_labelled_target_is_scored_on_its_labelled_rows():
    assert scored(["1", "", "5", "5"], [0, 0, 2, 1]) == pytest.approx(
        {
            "accuracy": 2 / 3,
            "macro_f1": (1 + 0 + 2 / 3) / 3,
            "rmse": 3**0.5,
            "majority_accuracy": 2 / 3,
            "majority_macro_f1": 0.4,
            "majority_rmse": np.std([1, 5, 5]),
            "rows": 3,
        }
    )


def test_a_label_that_the_model_lacks_is_a_miss():
    scores = scored(["1", "unsure"], [0, 0])
    assert (scores["accuracy"], "rmse" in scores) == (0.5, False)


def test_collapse_needs_nearly_all_of_enough_rows():
    assert collapsed_to(np.eye(3)[[2] * 200 + [0]], STARS) == "5"
    assert collapsed_to(np.eye(3)[[2] * 90 + [0] * 10], STARS) is None
    assert collapsed_to(np.eye(3)[[2] * 3], STARS) is None


def test_the_proxy_a_distance_runs_from_alike_to_separable_whatever_the_sizes():
    random = np.random.default_rng(0)
    few, many = random.normal(size=(600, 4)), random.normal(size=(3000, 4))
    assert 0 <= proxy_a_distance(few, many) < 0.25
    assert proxy_a_distance(few, many + 10) == 2
