"""What a caller gives comes back as it was, and the caller's process is left alone."""

import logging
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import dakit
from dakit import DomainAdapter, DomainRegressor, UserError, load
from dakit.registry.catalog import catalog
from tests.support import shell, synthetic_matrix, synthetic_table

X, TARGET = (synthetic_matrix(role, 60).values for role in ("source", "target"))
CLASSES = np.arange(60) % 3
DIRECT = {"encoder": "scaled-features", "stages": ["logistic"]}
WORDS = {"encoder.vectors": "random", "encoder.hidden": 4, "train.epochs": 1}


def direct(**options):
    return DomainAdapter("naive", overrides=DIRECT, **options)


def reopened(model, folder):
    model.save(folder)
    return load(folder), pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["1", "2", "10"]),
        np.array(["a", "A", "NA"], object),
        np.array(["1.1", "1.10", " 1.1"]),
        np.array([True, False, True]),
        np.array([3, 1, 200], np.uint8),
        np.array([2.0, -1.0, 1e6]),
        np.array([2**60 + 1, 2**60, 5]),
        np.array(["2020-01-02", "2021-01-01", "1999-01-01"], "datetime64[D]"),
    ],
    ids=str,
)
def test_labels_keep_their_type_and_order_through_saving(tmp_path, labels):
    y = labels[CLASSES]
    model = direct().fit(X, y)
    for each in (model, *reopened(model, tmp_path)):
        assert each.classes_.dtype == y.dtype
        np.testing.assert_array_equal(each.classes_, np.unique(y))
        np.testing.assert_array_equal(each.predict_proba(X), model.predict_proba(X))
        assert np.mean(each.predict(X) == y) > 0.9


NAMES = st.lists(st.text(min_size=1, max_size=4), min_size=5, max_size=5, unique=True)


@settings(max_examples=10)
@given(NAMES, NAMES)
def test_any_names_and_labels_survive_saving(tmp_path_factory, columns, labels):
    frame, y = pd.DataFrame(X, columns=columns), pd.Series(labels[:3], dtype=object)[CLASSES]
    model = DomainAdapter("naive", overrides=DIRECT).fit(frame, y)
    for each in reopened(model, tmp_path_factory.mktemp("run")):
        assert (each.classes_.tolist(), each.feature_names_in_.tolist()) == (
            sorted(labels[:3]),
            columns,
        )
        np.testing.assert_array_equal(each.predict_proba(frame), model.predict_proba(frame))


def test_columns_that_differ_in_case_are_two_and_other_columns_pass():
    frame = pd.DataFrame(X, columns=["t", "T", "a", "b", "c"])
    model = direct().fit(frame, CLASSES)
    expected = model.predict_proba(frame)
    assert not np.allclose(model.predict_proba(frame.assign(t=0)), expected, atol=0.05)
    np.testing.assert_array_equal(
        model.predict_proba(frame.iloc[:, ::-1].assign(name="x")), expected
    )
    with pytest.raises(UserError, match="a column 'b'"):
        model.predict(frame.drop(columns="b"))


def test_data_of_another_width_is_refused_after_loading(tmp_path):
    for model in reopened(direct().fit(X, CLASSES), tmp_path):
        with pytest.raises(ValueError, match="4 features"):
            model.predict(X[:, :4])


def test_a_data_frame_with_categories_and_gaps_is_a_regressors_input(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"size": random.normal(size=200), "town": random.choice([*"abc"], 200)})
    y = 1e6 + frame["size"] + 3 * (frame["town"] == "b")
    frame.loc[::50, "size"] = np.nan
    model = DomainRegressor("dann", overrides={"encoder.dropout": 0, "train.optimizer.lr": 0.01})
    model.fit(frame, y, X_target=frame[:150])
    for each in reopened(model, tmp_path):
        assert isinstance(each, DomainRegressor)
        assert each.score(frame, y) > 0.9
    with pytest.raises(UserError, match=r"needs dakit\.DomainRegressor"):
        DomainAdapter("naive", overrides={"task": "regression"}).fit(X, CLASSES)


def test_neither_a_saved_nor_a_pickled_model_holds_a_row(tmp_path):
    source, target = (synthetic_table(role, 30) for role in ("source", "target"))
    secret = "zebra mango xylophone quartz"
    model = DomainAdapter("dann", overrides=WORDS)
    model.fit([secret, *source["text"][1:]], source["label"], X_target=[secret, *target["text"]])
    model.save(tmp_path)
    words = model._model.preprocessor.state()["words"]
    assert sorted(secret.split(), key=words.index) == sorted(secret.split())
    for content in (pickle.dumps(model), *(path.read_bytes() for path in tmp_path.iterdir())):
        assert not any(text.encode() in content for text in (secret, *target["text"]))


def test_a_loaded_model_does_not_change_with_its_files_and_keeps_its_seed(tmp_path):
    direct(random_state=7).fit(X, CLASSES).save(tmp_path)
    model, weights = load(tmp_path, device="cpu"), tmp_path / "model.safetensors"
    expected = model.predict_proba(X)
    with weights.open("r+b") as file:
        file.write(bytes(weights.stat().st_size))
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert clone(model).random_state == 7


def test_a_refit_forgets_the_last_fit_and_a_failed_one_leaves_none():
    model, table = direct().fit(X, CLASSES), synthetic_table("source", 30)
    model.set_params(overrides=WORDS).fit(table["text"], table["label"])
    assert len(model.predict(["fine"])) == 1
    with pytest.raises(UserError, match="one class"):
        model.fit(table["text"], ["a"] * 30)
    with pytest.raises(NotFittedError):
        model.predict(["fine"])


def test_a_pipeline_can_ask_for_data_frames():
    pipeline = make_pipeline(direct()).set_output(transform="pandas").fit(X, CLASSES)
    assert pipeline.transform(X).columns[0] == "domainadapter0"


def fitted(seed=0):
    model = DomainAdapter("dann", overrides={"train.epochs": 3}, random_state=seed)
    return model.fit(X, CLASSES, X_target=TARGET).predict_proba(TARGET)


def test_the_callers_torch_settings_change_nothing_and_are_kept():
    expected = fitted()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad():
            np.testing.assert_array_equal(fitted(), expected)
            assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float64, False)
    finally:
        torch.set_default_dtype(torch.float32)


def test_fits_on_threads_equal_fits_in_turn():
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(fitted, range(3))), list(map(fitted, range(3))))


def test_a_fit_and_a_load_leave_the_process_as_it_was(tmp_path):
    def process():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),
            torch.get_num_threads(),
            threading.enumerate(),
            logging.getLogger("transformers").level,
            list(catalog().entries),
        )

    table, own = synthetic_table("source", 30), torch.nn.Linear(5, 4)
    torch.set_num_threads(2)
    try:
        before = process()
        model = DomainAdapter("naive", overrides={"encoder.vectors": "random", "train.epochs": 1})
        model.fit(table[["text", "aspect"]], table["label"]).save(tmp_path)
        load(tmp_path).predict(table)
        DomainAdapter("naive", encoder=own, overrides={"train.epochs": 1}).fit(X, CLASSES)
        assert process() == before
    finally:
        torch.set_num_threads(1)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_freed_memory_still_goes_back_to_the_system_after_a_fit():
    code = """
import numpy as np, dakit
dakit.DomainAdapter("naive").fit(np.eye(30), np.arange(30) % 2)
resident = lambda: int(open("/proc/self/statm").read().split()[1])
before = resident()
np.ones(40_000_000)
print(resident() - before)
"""
    assert int(shell(sys.executable, "-c", code)) < 10_000


def test_a_callback_sees_every_step_and_the_end():
    class Watcher(dakit.Callback):
        seen = []

        def on_metrics(self, metrics):
            self.seen.append(metrics.get("step", "epoch"))

        def on_end(self):
            self.seen.append("end")

    two_steps = {"train.epochs": 2, "train.min_epoch_steps": 1}
    DomainAdapter("naive", overrides=two_steps, callbacks=[Watcher()]).fit(X, CLASSES)
    assert Watcher.seen == [1, "epoch", 2, "epoch", "end"]


def test_a_module_that_autocasts_sees_its_updated_weights():
    class Mixed(torch.nn.Linear):
        def forward(self, rows):
            with torch.autocast("cpu", torch.bfloat16):
                outputs = super().forward(rows)
            expected = torch.nn.functional.linear(rows, self.weight, self.bias)
            torch.testing.assert_close(outputs.float(), expected, atol=0.2, rtol=0.05)
            return outputs.float()

    overrides = {"train.epochs": 8, "train.optimizer.lr": 0.1}
    assert (
        DomainAdapter("naive", encoder=Mixed(5, 4), overrides=overrides)
        .fit(X, CLASSES)
        .score(X, CLASSES)
        > 0.9
    )
