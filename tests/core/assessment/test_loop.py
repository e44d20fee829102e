"""Assess, pick, label and adapt, as a user runs them."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import dakit as package
from dakit.recipe.follow_up import follow_up_for
from dakit.training.model import Model
from tests.support import ROOT, TINY, same_weights, shipped, synthetic_table

SAVED = ROOT / "tests/core/training/saved"
TRAIN = "train linear --source source.csv --target target.csv"


def domain(rows, shift, seed, shares=(1, 1, 1), numbers=False):
    """Three clusters. A shift moves the second towards where the source has the first."""
    random = np.random.default_rng(seed)
    classes = random.choice(3, rows, p=np.array(shares) / sum(shares))
    values = random.normal(size=(rows, 6)) + 4 * np.eye(3, 6)[classes]
    values[:, [0, 5]] += shift
    table = pd.DataFrame(values.round(4), columns=[f"x{n}" for n in range(6)])
    level = values[:, 1] * 3 + values[:, 2] + random.normal(size=rows) + 4 * shift
    return table.assign(label=level.round(3) if numbers else np.array(list("abc"))[classes])


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    domain(200, 0, 0).to_csv("source.csv", index=False)
    target = domain(240, 4.5, 1, (1, 2, 3))
    target.to_csv("target.csv", index=False)
    target.drop(columns="label").to_csv("new.csv", index=False)
    return target


@pytest.fixture
def run(tables, dakit):
    return dakit(f"{TRAIN} --out run")


def metrics(run):
    return json.loads(Path(run, "metrics.json").read_text())


def assessed(dakit, arguments):
    return json.loads(dakit(f"assess {arguments} --json").out)


def fill_in(file, labels):
    picked = pd.read_csv(file, dtype=str, keep_default_na=False)
    assert set(picked["label"]) == {""}
    picked["label"] = np.asarray(labels)[picked["pick_row"].astype(int) - 1]
    picked.to_csv(file, index=False)
    return picked


def within(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def test_train_opens_with_the_assessment_that_assess_gives_without_any_label(run, dakit):
    found = assessed(dakit, "run new.csv")
    assert found == metrics("run")["assessment"] == assessed(dakit, "run target.csv")
    assert list(found) == ["accuracy", "shares", "labelled_rows", "verdict"]
    assert sum(x["estimate"] for x in found["shares"].values()) == pytest.approx(1)
    assert run.out.startswith("Verdict: check.")
    assert "empirical" in run.out
    assert "Higher in the target: x5, x0" in run.out
    assert metrics("run")["source_validation"]["accuracy"] > 0.9 > found["accuracy"]["high"]
    assert within(found["accuracy"], metrics("run")["target"]["accuracy"])


def test_the_range_widens_with_the_shift(run, dakit):
    domain(240, 0, 2).to_csv("alike.csv", index=False)
    alike, shifted = (assessed(dakit, f"run {name}.csv") for name in ("alike", "new"))
    assert alike["verdict"] == "use"
    near, far = (x["accuracy"]["estimate"] - x["accuracy"]["low"] for x in (alike, shifted))
    assert near < 0.7 * far


def test_picked_labels_measure_the_model_then_improve_it_and_never_score_it(run, tables, dakit):
    dakit("pick run new.csv --rows 40 --out picked.csv")
    picked = fill_in("picked.csv", tables["label"])
    assert list(picked) == [*tables.columns[:-1], "pick_row", "pick_chance", "label"]
    before, measured = metrics("run"), assessed(dakit, "run new.csv --labelled picked.csv")
    assert measured["labelled_rows"] == 40
    assert measured["accuracy"]["estimate"] == pytest.approx(before["target"]["accuracy"], abs=0.1)

    dakit(f"{TRAIN} --labelled picked.csv --out trained")
    dakit("adapt run --target target.csv --labelled picked.csv --out adapted")
    for name in ("trained", "adapted"):
        after = metrics(name)
        assert after["target"]["rows"] == 200
        assert after["target"]["accuracy"] > 0.9 > before["target"]["accuracy"] + 0.1
        assert after["assessment"]["labelled_rows"] == 40
        assert after["assessment"]["verdict"] == "use"
        assert json.loads(dakit(f"evaluate {name} target.csv --json").out) == after["target"]
        again = dakit(f"assess {name} new.csv --labelled picked.csv --json")
        assert json.loads(again.out)["labelled_rows"] == 0
        assert "40 of the 40 labelled rows trained this model" in again.err
        written = Path(name, "target_predictions.csv").read_text()
        assert dakit(f"predict {name} target.csv").out == written
        page = Path(dakit(f"report {name}").out.strip()).read_text()
        assert "Reliability diagram" in page
        assert "cross-validation over 40" in page

    for later in ("run new.csv --labelled picked.csv", "adapted new.csv"):
        dakit(f"pick {later} --rows 200 --out more.csv")
        assert {*pd.read_csv("more.csv", dtype=str)["pick_row"]}.isdisjoint(picked["pick_row"])


def test_labels_that_are_noise_are_not_believed_by_cross_validation(run, tables, dakit):
    noise = np.random.default_rng(0).choice(list("abc"), 60)
    tables.head(60).assign(label=noise).to_csv("noise.csv", index=False)
    dakit("adapt run --target new.csv --labelled noise.csv --out once")
    dakit("adapt once --target new.csv --labelled noise.csv --out twice")
    assert metrics("once")["assessment"] == metrics("twice")["assessment"]
    assert metrics("once")["assessment"]["accuracy"]["estimate"] < 0.5
    assert metrics("once")["assessment"]["verdict"] != "use"


def test_the_source_s_training_rows_never_score_the_model(run, dakit):
    found = assessed(dakit, "run source.csv --labelled source.csv")
    assert found["labelled_rows"] == metrics("run")["source_validation"]["rows"]


def test_the_target_s_own_labels_change_no_weight(run, tables, dakit):
    tables.head(30).to_csv("some.csv", index=False)
    for name in ("target", "new"):
        dakit(f"adapt run --target {name}.csv --labelled some.csv --out {name}")
    assert same_weights(Path("target"), Path("new"))
    assert metrics("target")["assessment"] == metrics("new")["assessment"]


@pytest.mark.parametrize("recipe", ["linear-centre", "linear-em", "auto-small"])
def test_adapt_needs_no_source_and_matches_training_with_it(tables, dakit, recipe):
    domain(240, 3, 3).to_csv("target.csv", index=False)
    domain(100, -2, 4).to_csv("earlier.csv", index=False)
    dakit(f"train {recipe} --source source.csv --target target.csv --out trained")
    dakit(f"train {recipe} --source source.csv --target earlier.csv --out old")
    Path("source.csv").unlink()
    files = {path.name: path.read_bytes() for path in Path("old").iterdir()}
    dakit("adapt old --target target.csv --out new")
    assert files == {path.name: path.read_bytes() for path in Path("old").iterdir()}
    trained, adapted = (metrics(name)["target"]["accuracy"] for name in ("trained", "new"))
    assert adapted == pytest.approx(trained, abs=0.03)
    dakit("adapt new --target target.csv --out again")
    assert same_weights(Path("new"), Path("again"))


@pytest.mark.parametrize("labelled", ["", "--labelled few.csv"])
def test_adapt_encodes_each_row_once_and_saves_what_predict_gives(
    run, tables, dakit, monkeypatch, labelled
):
    tables[:30].to_csv("few.csv", index=False)
    observed, observe = [], Model.observe

    def counting(model, rows, *others):
        observed.append(len(rows))
        return observe(model, rows, *others)

    monkeypatch.setattr(Model, "observe", counting)
    dakit(f"adapt run --target new.csv {labelled} --out second")
    assert observed == [len(tables)]
    dakit("predict second new.csv --out again.csv")
    saved, again = map(pd.read_csv, ("second/target_predictions.csv", "again.csv"))
    pd.testing.assert_frame_equal(saved, again, atol=1e-5)


def test_adapt_falls_back_on_the_stage_with_which_auto_small_adapts():
    fallback = follow_up_for("classification", None, "test").with_new_target[-1]
    assert fallback.dump() == shipped("auto-small", "images").stages[-1].dump()


def test_a_later_target_keeps_what_labels_taught(run, tables, dakit):
    tables.head(40).replace({"label": {"a": "b", "b": "a"}}).to_csv("some.csv", index=False)
    later = domain(150, 4.5, 5, (1, 2, 3)).replace({"label": {"a": "b", "b": "a"}})
    later.to_csv("later.csv", index=False)
    dakit("adapt run --target new.csv --labelled some.csv --out taught")
    dakit("adapt taught --target later.csv --out later")
    assert metrics("later")["target"]["accuracy"] > 0.85


def test_regression_goes_round_the_loop(tmp_path, monkeypatch, dakit):
    monkeypatch.chdir(tmp_path)
    domain(200, 0, 0, numbers=True).to_csv("source.csv", index=False)
    (target := domain(200, 2, 1, numbers=True)).to_csv("target.csv", index=False)
    dakit(f"{TRAIN} --out run")
    assert list(metrics("run")["assessment"]) == ["rmse", "mae", "mean", "labelled_rows", "verdict"]
    dakit("pick run target.csv --out picked.csv")
    fill_in("picked.csv", target["label"])
    measured = assessed(dakit, "run target.csv --labelled picked.csv")
    assert within(measured["rmse"], metrics("run")["target"]["rmse"])
    assert measured["mean"]["estimate"] == pytest.approx(target["label"].mean(), abs=0.5)
    dakit("adapt run --target target.csv --labelled picked.csv --out adapted")
    assert metrics("adapted")["target"]["rmse"] < 1.5 < 5 < metrics("run")["target"]["rmse"]
    assert "RMSE" in Path(dakit("report adapted").out.strip()).read_text()


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.glob("format-1-*")))
def test_a_run_of_format_1_is_assessed_and_adapted(tmp_path, monkeypatch, dakit, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAVED / name, "old")
    table = pd.read_csv("old/target_predictions.csv", dtype=str)
    table = table.loc[:, :"prediction"].drop(columns="prediction")
    if list(table) == ["label"]:
        table = domain(len(table), 0, 0).iloc[:, :5].join(table)
    table.to_csv("target.csv", index=False)
    assert assessed(dakit, "old target.csv")["verdict"] != "use"
    dakit("pick old target.csv --rows 6 --out picked.csv")
    fill_in("picked.csv", table["label"])
    dakit("adapt old --target target.csv --out same")
    # So few rows give no mixture, and so the head's conversion must change nothing.
    if "ensemble" not in name and len(table) < 30:
        assert metrics("same")["adaptation"]["changed"] == 0
    dakit("adapt old --target target.csv --labelled picked.csv --out new")
    assert metrics("new")["assessment"]["labelled_rows"] == 6
    assert dakit("predict new target.csv").out == Path("new/target_predictions.csv").read_text()
    dakit("report new")


def write_data(kind, role):
    """The name of the data, and its labels."""
    table = domain(60, role == "target", len(role))
    values, labels = table.iloc[:, :-1].to_numpy(), table["label"].to_numpy(str)
    if kind == "array":
        np.savez(f"{role}.npz", X=values, y=labels)
        return f"{role}.npz", labels
    if kind == "sparse":
        labels = np.unique(labels, return_inverse=True)[1]
        dump_svmlight_file(sparse.csr_matrix(values.clip(0)), labels, f"{role}.svm")
        return f"{role}.svm", labels
    if kind == "images":
        Path(role).mkdir()
        for number, row in enumerate((values[:, :3] * 25 + 80).clip(0, 255).astype(int).tolist()):
            Image.new("RGB", (8, 8), tuple(row)).save(f"{role}/{number}.png")
        table = pd.DataFrame({"image": [f"{n}.png" for n in range(60)], "label": labels})
        table.to_csv(f"{role}/table.csv", index=False)
        return f"{role}/table.csv", labels
    table = synthetic_table(role, 60)
    table["text"] = [f"=A{number} {text}" for number, text in enumerate(table["text"])]
    table.to_csv(f"{role}.csv", index=False)
    return f"{role}.csv", table["label"]


@pytest.mark.parametrize("kind", ["array", "sparse", "images", "aspects"])
def test_a_picked_file_of_any_kind_is_known_again(files, dakit, no_download, kind):
    (source, _), (target, labels) = (write_data(kind, role) for role in ("source", "target"))
    Path("tiny.yaml").write_text(TINY + "groups: 2\npredictor: ensemble")
    train = f"train {'tiny.yaml' if kind == 'aspects' else 'linear'} --source {source}"
    dakit(f"{train} --out run")
    dakit(f"pick run {target} --rows 12 --out elsewhere/picked.csv")
    assert "\n=" not in Path("elsewhere/picked.csv").read_text()
    fill_in("elsewhere/picked.csv", labels)
    dakit(f"{train} --target {target} --labelled elsewhere/picked.csv --out taught")
    assert metrics("taught")["target"]["rows"] == 48
    assert json.loads(dakit(f"evaluate taught {target} --json").out) == metrics("taught")["target"]


def test_pick_takes_one_of_each_copy_and_its_chances_add_up(run, tables, dakit):
    pd.concat([tables.head(20)] * 5).assign(label="").to_csv("copies.csv", index=False)
    assert "Only 20 distinct rows" in dakit("pick run copies.csv --rows 30 --out all.csv").err
    picked = pd.read_csv("all.csv")
    assert len(picked) == len(picked.drop_duplicates("x0")) == 20
    assert (1 / picked["pick_chance"]).sum() == pytest.approx(100)
    tables.assign(label=tables["label"].where(tables.index < 200)).to_csv("part.csv", index=False)
    dakit("pick run part.csv --rows 30 --out all.csv")
    assert pd.read_csv("all.csv")["pick_row"].min() > 200


def test_a_source_s_own_label_column_does_not_hide_the_picked_labels(tables, dakit):
    for role in ("source", "target"):
        table = pd.read_csv(f"{role}.csv").rename(columns={"label": "kind"})
        table.assign(kind=table["kind"] if role == "source" else "").to_csv(
            f"{role}.csv", index=False
        )
    dakit(f"{TRAIN} --label-column kind --out run")
    dakit("pick run target.csv --rows 10 --out picked.csv")
    fill_in("picked.csv", tables["label"])
    assert assessed(dakit, "run target.csv --labelled picked.csv")["labelled_rows"] == 10


def test_mistakes_are_refused_and_nothing_is_lost(run, tables, dakit):
    def refusal(command):
        return dakit(command, status=2).err

    dakit("pick run new.csv --rows 10 --out picked.csv")
    assert "Fill in" in refusal("assess run new.csv --labelled picked.csv")
    picked = fill_in("picked.csv", tables["label"])
    for out in ("picked.csv", "new.csv", "source.csv", "run/target_predictions.csv", "x.xlsx"):
        assert out in refusal(f"pick run new.csv --out {out}")
    assert pd.read_csv("picked.csv")["label"].notna().all()
    assert "never changed" in refusal("adapt run --target new.csv --out run/inner")
    assert "need a target" in refusal(
        "train linear --source source.csv --labelled picked.csv --out r"
    )
    picked.assign(label="d").to_csv("unknown.csv", index=False)
    assert "'d' is in no training row" in refusal(f"{TRAIN} --labelled unknown.csv --out r")
    assert assessed(dakit, "run new.csv --labelled unknown.csv")["verdict"] != "use"
    picked.assign(pick_chance="often").to_csv("chance.csv", index=False)
    assert "chance.csv, row 1" in refusal("assess run new.csv --labelled chance.csv")
    assert "follow_up.assessors" in refusal(f"{TRAIN} --out r follow_up.assessors=[cluster]")
    assert not Path("r").exists()
    Path("run/source_summary.safetensors").write_bytes(b"broken")
    assert "source_summary.safetensors is missing or damaged" in refusal("assess run new.csv")


def test_a_stranger_s_assessor_is_heard(tables, dakit):
    Path("mine.py").write_text(
        "import dakit\n"
        "class Contrary(dakit.Assessor):\n"
        "    def opinion(self, evidence):\n"
        "        return evidence.predictions.roll(1, 1)\n"
    )
    dakit(f"{TRAIN} --plugin mine.py --out run follow_up.assessors=[contrary]")
    assert metrics("run")["assessment"]["accuracy"]["estimate"] == 0


def test_the_summary_holds_no_row_even_of_a_tiny_class_or_an_outlier(tables, dakit):
    source = pd.read_csv("source.csv")
    source.loc[0, "label"], source.iloc[1, :-1] = "lone", [9, -7, 8, 6, -9, 7]
    source.to_csv("source.csv", index=False)
    dakit(f"{TRAIN} --out run")
    rows = package.load("run").transform(source)
    summary = load_file("run/source_summary.safetensors")
    assert np.linalg.norm(rows[:, None] - summary["means"], axis=2).min() > 0.05
    assert all(len(array) <= 6 for array in summary.values() if array.ndim)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray], ids=["frame", "array"])
@pytest.mark.parametrize("kind", ["DomainAdapter", "DomainRegressor"])
def test_an_estimator_goes_round_the_loop(tmp_path, kind, form):
    numbers = kind == "DomainRegressor"
    source, target = domain(200, 0, 0, numbers=numbers), domain(200, 4.5, 1, numbers=numbers)
    rows, new = (form(table.drop(columns="label")) for table in (source, target))
    model = getattr(package, kind)("linear").fit(rows, source["label"], X_target=new)
    state, before = torch.get_rng_state(), model.predict(new)
    assert model.assess(new) == model.metrics_["assessment"]
    picked = model.pick(new, 30)
    labelled = {"X_labelled": picked, "y_labelled": target["label"][picked.index]}
    assert model.assess(new, **labelled)["labelled_rows"] == 30
    assert not {*picked.index} & {*model.pick(new, 100, X_labelled=picked).index}
    adapted = model.adapt(new, **labelled)
    assert torch.get_rng_state().equal(state)
    assert (model.predict(new) == before).all()
    refitted = getattr(package, kind)("linear").fit(rows, source["label"], new, **labelled)
    adapted.save(tmp_path / "run")
    for each in (refitted, pickle.loads(pickle.dumps(adapted)), package.load(tmp_path / "run")):
        assert each.score(new, target["label"]) > 0.9 > model.score(new, target["label"])
        assert each.assess(new, **labelled)["labelled_rows"] == 0
