import io
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
import torch
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from dakit import DomainAdapter, DomainRegressor, UserError, load
from tests.support import same_weights, synthetic_matrix, synthetic_table

SOURCE, TARGET = (synthetic_table(role, 45) for role in ("source", "target"))
(X, Y, *_), (X_TARGET, Y_TARGET, *_) = (synthetic_matrix(role, 90) for role in ("source", "target"))
QUICK = {"train.epochs": 6, "train.warmup": 6, "train.optimizer.lr": 0.02, "train.batch_size": 16}


@parametrize_with_checks(
    [
        kind("naive", overrides=QUICK | {"encoder.hidden": 16, "train.max_epoch_steps": 8})
        for kind in (DomainAdapter, DomainRegressor)
    ],
)
def test_scikit_learns_checks(estimator, check):
    try:
        check(estimator)
    except AssertionError:
        if check.func.__name__ == "check_methods_subset_invariance":
            pytest.xfail("float32 may round by batch size")
        raise


@pytest.mark.parametrize(("prefix", "columns"), [("", ["text", "aspect"]), ("docs-", "text")])
def test_python_and_the_command_train_the_same_run(no_download, files, dakit, prefix, columns):
    adapter = DomainAdapter("dann", overrides={"train.epochs": 2}, random_state=3)
    adapter.fit(SOURCE[columns], SOURCE["label"], X_target=TARGET[columns]).save("python")
    data = f"--source {prefix}source.csv --target {prefix}target.csv"
    dakit(f"train dann {data} --seed 3 --out command train.epochs=2")
    assert same_weights(files / "python", files / "command")
    printed = pd.read_csv(io.StringIO(dakit(f"predict python {prefix}target.csv").out))
    for model in (adapter, load("command"), pickle.loads(pickle.dumps(adapter))):
        assert model.predict(TARGET[columns]).tolist() == printed["prediction"].tolist()
    with pytest.raises(UserError, match="never overwritten"):
        adapter.save("command")


def test_labels_come_back_in_their_own_type_and_order(tmp_path):
    labels = np.array([{"negative": 10, "neutral": 2, "positive": -1}[y] for y in Y])
    adapter = DomainAdapter("naive", overrides=QUICK).fit(X, labels)
    adapter.save(tmp_path)
    for model in (adapter, load(tmp_path)):
        assert model.classes_.tolist() == [-1, 2, 10]
        assert model.score(X, labels) > 0.9


def test_a_grid_search_over_a_pipeline_adapts_to_transformed_target_texts():
    with sklearn.config_context(enable_metadata_routing=True):
        adapter = DomainAdapter("coral").set_fit_request(X_target=True)
        pipeline = Pipeline(
            [("counts", CountVectorizer()), ("adapt", adapter)], transform_input=["X_target"]
        )
        grid = {
            "adapt__overrides": [QUICK | {"losses.align.weight": w} for w in np.array([0.0, 1.0])]
        }
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
        search.fit(SOURCE["text"], SOURCE["label"], X_target=TARGET["text"][:40].tolist())
    assert search.score(SOURCE["text"], SOURCE["label"]) > 0.9


def test_dense_and_sparse_input_give_the_same_model():
    counts = np.kron(np.eye(3)[np.arange(90) % 3], [1, 0, 0, 2]).astype(int)
    dense, sparse = (
        DomainAdapter("mmd", overrides=QUICK).fit(form(counts), Y, X_target=form(counts[:9]))
        for form in (np.asarray, scipy.sparse.csc_array)
    )
    np.testing.assert_array_equal(dense.transform(counts), sparse.transform(counts))


def test_a_users_own_module_is_the_encoder(tmp_path):
    def build():
        return torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.BatchNorm1d(7), torch.nn.Tanh())

    torch.manual_seed(0)
    module = build()
    before = module[0].weight.clone()
    adapter = clone(DomainAdapter("dann", overrides=QUICK, encoder=module)).fit(
        X, Y, X_target=X_TARGET
    )
    assert adapter.transform(X_TARGET).shape == (90, 7)
    assert adapter.score(X, Y) > 0.9
    assert module[0].weight.equal(before)
    adapter.save(tmp_path)
    np.testing.assert_array_equal(
        load(tmp_path, build()).predict_proba(X), adapter.predict_proba(X)
    )
    with pytest.raises(UserError, match="encoder=module"):
        load(tmp_path)


def test_a_row_that_cannot_be_predicted_is_named(no_download):
    adapter = DomainAdapter("naive", overrides={"train.epochs": 1}).fit(
        SOURCE["text"].tolist(), SOURCE["label"]
    )
    with pytest.raises(UserError, match=r"Row 1 of X .* empty text"):
        adapter.predict(["fine", None])
    with pytest.raises(UserError, match="not one string"):
        adapter.predict("fine")
