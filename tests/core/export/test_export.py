"""An export predicts as its run does, with no torch; or it is refused, and leaves nothing."""

import io
import json
import logging
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import dakit as api
from dakit.data.synthetic import synthetic_data
from dakit.registry.catalog import catalog
from tests.stand_ins import image_model, text_model
from tests.support import ROOT, shell

SAVED = ROOT / "tests/core/training/saved"
DOCUMENTS = "--source docs-source.csv --target docs-target.csv --out run"
ASPECTS = "--source source.csv --target target.csv --out run"
BRIEFLY = "train.epochs=1 train.max_epoch_steps=2"
slow = pytest.mark.slow


def same_as_predict(dakit, data, tolerance=1e-4):
    """The example script in `out`, in a Python whose torch and dakit are broken."""
    Path("bare").mkdir(exist_ok=True)
    for name in ("torch", "dakit", "dakit_plugins", "pandas", "scipy", "sklearn", "transformers"):
        Path("bare", f"{name}.py").write_text("raise ImportError")
    lines = shell(sys.executable, "-B", "out/predict.py", data, env={"PYTHONPATH": "bare"})
    found = pd.read_csv(io.StringIO(lines))
    expected = pd.read_csv(io.StringIO(dakit("predict run", data).out))
    expected = expected.loc[:, "prediction":]
    pd.testing.assert_frame_equal(found, expected, atol=tolerance, rtol=1e-6)


def houses(rows, seed):
    random = np.random.default_rng(seed)
    area = random.uniform(30, 120, rows).round(1)
    days = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(random.integers(900, size=rows), "D")
    return pd.DataFrame(
        {
            "id": [f"secret-{seed}-{row}" for row in range(rows)],
            "area": [f"{a + 9 * seed:.1f}".replace(".", ",") for a in area],
            "floor": random.choice(["1", "2", "7", "NA", "900"][: 4 + seed], rows),
            "heating": random.choice(["gas", "Oil", "", "coal", "OIL"][: 3 + 2 * seed], rows),
            "listed": days.strftime("%d/%m/%Y"),
            "remark": [f"a quiet private{n} street" for n in random.integers(999, size=rows)],
            "label": (1e6 + 9 * area).round(2),
        }
    )


def test_a_table_exports_from_its_raw_columns_and_names_no_row_or_path(files, dakit):
    houses(80, 0).to_csv("a.csv", index=False, sep=";")
    houses(40, 1).to_csv("b.csv", index=False, sep=";")
    dakit("train linear-centre --source a.csv --target b.csv --out run")
    done = dakit("export run --out out --check b.csv --int8")
    assert "40 rows of b.csv" in done.err
    assert "stays float32" in done.err
    same_as_predict(dakit, "b.csv", tolerance=0.01)
    content = b"".join(path.read_bytes() for path in Path("out").iterdir())
    for secret in ("secret-", "private", "a.csv", str(files), str(ROOT), sys.prefix):
        assert secret.encode() not in content
    assert Path("out/requirements.txt").read_text().split() == ["numpy", "onnxruntime"]


@slow
@pytest.mark.parametrize("labels", ["numbers", "classes"])
def test_autos_forest_exports(files, dakit, labels):
    for seed, name in enumerate(("a.csv", "b.csv")):
        table = houses(60, seed).drop(columns="remark")
        if labels == "classes":
            table["label"] = np.where(table["label"] > 1e6 + 700, "dear", "cheap")
        table.to_csv(name, index=False)
    dakit("train auto-small --source a.csv --target b.csv --out run")
    dakit("export run --out out")
    same_as_predict(dakit, "b.csv", tolerance=0.01 if labels == "numbers" else 1e-4)


def test_a_text_model_loads_in_a_pipeline_and_in_int8(files, dakit, served):
    from transformers import pipeline

    encoder = f"encoder.model={text_model(files / 'bert')} encoder.max_tokens=80"
    dakit(f"train linear-centre {DOCUMENTS} {encoder}", "encoder.prefix='query: '")
    assert "loads the folder too" in dakit("export run --out out --int8").err
    texts = pd.read_csv("docs-target.csv")["text"].tolist()
    expected = api.load("run").predict_proba(texts)
    classified = pipeline("text-classification", "out")(texts, batch_size=8)
    np.testing.assert_allclose([each["score"] for each in classified], expected.max(1), atol=1e-4)
    assert [each["label"] for each in classified] == api.load("run").predict(texts).tolist()
    model = served("out")
    assert 1e-5 < abs(model.outputs(texts) - expected).mean() < 0.02
    np.testing.assert_allclose(model.outputs(texts[:1]), model.outputs(texts)[:1], atol=2e-3)
    assert b"MatMulInteger" in Path("out/model.onnx").read_bytes()
    assert not any(str(files).encode() in path.read_bytes() for path in Path("out").iterdir())
    with pytest.raises(ValueError, match="Row 2 cannot be predicted: empty text"):
        model.predict(["fine", " "])
    assert model.predict([])["prediction"] == []


@slow
@pytest.mark.parametrize(
    ("family", "changes", "why_not"),
    [
        ("bert", "encoder.pooling=cls task=ratings", None),
        ("roberta", "task=regression", None),
        ("distilbert", "", None),
        ("electra", "encoder.tuned=false", None),
        ("xlm-roberta", "", None),
        ("camembert", "", None),
        ("bert", "encoder.pooling=max", "max pooling"),
        ("mpnet", "", "mpnet model"),
        ("bert", f"stages=[{{}}] head=mlp {BRIEFLY}", "(mlp) is not one linear layer"),
        (
            "bert",
            f"stages=[{{}}] groups=2 predictor=ensemble encoder.frozen=0 {BRIEFLY}",
            "blends 2 encoders",
        ),
    ],
)
def test_a_text_model_has_a_pipeline_or_says_why_not(files, dakit, family, changes, why_not):
    numbers = {"negative": 1, "neutral": 2, "positive": 3}
    for name in ("docs-source.csv", "docs-target.csv"):
        pd.read_csv(name).replace(numbers).to_csv(name, index=False)
    model = text_model(files / "model", family, pad_token_id=0)
    dakit(f"train linear {DOCUMENTS} encoder.model={model} {changes}")
    assert (why_not or "loads the folder too") in dakit("export run --out out").err
    assert Path("out/config.json").exists() == (why_not is None)
    same_as_predict(dakit, "docs-target.csv")


@slow
@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_aspects_are_found_and_windowed_under_their_own_column_names(files, dakit, family):
    for name in ("source.csv", "target.csv"):
        pd.read_csv(name).rename(columns={"text": "Review"}).to_csv(name, index=False)
    encoder = f"encoder.model={text_model(files / 'model', family)} encoder.max_tokens=30"
    dakit(f"train linear {ASPECTS} --text-column review {encoder}")
    assert "where an aspect stands" in dakit("export run --out out --check target.csv").err
    text = "the soup was good and the soup was bad , bad , bad"
    marked = {"Review": text, "aspect": "soup", "Start": [4, 26], "End": [8, 30]}
    pd.DataFrame(marked).to_csv("marked.csv", index=False)
    same_as_predict(dakit, "marked.csv")


@pytest.mark.parametrize(
    "family", ["resnet", *(pytest.param(f, marks=slow) for f in ("vit", "dinov2"))]
)
def test_an_image_model_exports_with_its_bottleneck(files, dakit, family):
    synthetic_data("source", "images", 30).cells.to_csv("images.csv", index=False)
    encoder = f"encoder.over.model={image_model(files / 'model', family)} encoder.over.size=16"
    dakit(f"train naive --source images.csv --out run {encoder} precision=float32 {BRIEFLY}")
    dakit("export run --out out")
    same_as_predict(dakit, "images.csv")
    assert "pillow" in Path("out/requirements.txt").read_text()


def counts(seed):
    matrix = sparse.random_array((60, 900), density=0.02, random_state=seed, format="csr")
    matrix.data = np.ceil(4 * matrix.data**3)
    return matrix


@pytest.mark.parametrize(
    ("recipe", "scale"),
    [
        ("naive-batch-norm", "tf-idf"),
        pytest.param("linear-subspace", "tf-idf", marks=slow),
        pytest.param("mcd", "standard", marks=slow),
        pytest.param("linear-em", "shared", marks=slow),
    ],
)
def test_an_estimator_exports_sparse_features_and_leaves_its_process_alone(
    tmp_path, served, capfd, recipe, scale
):
    overrides = {"encoder.scale": scale, "encoder.max_features": 300, "train.epochs": 1}
    adapter = api.DomainAdapter(recipe, overrides=overrides)
    adapter.fit(counts(0), np.arange(60) % 3, X_target=counts(1))
    before = torch.get_rng_state(), logging.getLogger("torch.onnx").level
    capfd.readouterr()
    adapter.export(tmp_path / "out", X_check=counts(1))
    assert torch.get_rng_state().equal(before[0])
    assert logging.getLogger("torch.onnx").level == before[1]
    assert not capfd.readouterr().out
    for rows in (counts(2), counts(2).toarray(), np.zeros((1, 900))):
        found = served(tmp_path / "out").outputs(rows)
        np.testing.assert_allclose(found, adapter.predict_proba(rows), atol=1e-5)


@slow
def test_a_module_given_in_python_exports(tmp_path, served):
    rows, encoder = np.random.default_rng(0).normal(size=(40, 3)), torch.nn.Linear(3, 4)
    regressor = api.DomainRegressor("naive", encoder=encoder, overrides={"train.epochs": 1})
    regressor.fit(rows, rows[:, 0]).export(tmp_path)
    found = served(tmp_path).predict(rows)["prediction"]
    np.testing.assert_allclose(found, regressor.predict(rows), atol=1e-5)
    with pytest.raises(ValueError, match="rows of 3 features"):
        served(tmp_path).predict(rows[:, :2])


@slow
@pytest.mark.parametrize("name", ["dann", "auto-small"])
def test_a_run_of_format_1_exports(files, dakit, name):
    assert "Checked on" in dakit("export", SAVED / f"format-1-{name}", "--out", "out").err


@pytest.mark.parametrize(
    ("name", "encoder"), [("difd", "aspect-attention"), ("naive-ensemble", "han")]
)
def test_a_recurrent_encoder_is_refused_by_name(files, dakit, name, encoder):
    done = dakit("export", SAVED / f"format-1-{name}", "--out", "new/out", status=2)
    assert f"The encoder {encoder} cannot be exported" in done.err
    assert not Path("new").exists()


@pytest.mark.parametrize("out", [".", "source.csv", "hidden"])
def test_nothing_is_overwritten(files, dakit, out):
    Path("hidden").mkdir()
    Path("hidden/.keep").touch()
    before = sorted(files.rglob("*"))
    assert (
        "never overwritten" in dakit("export", SAVED / "format-1-dann", "--out", out, status=2).err
    )
    assert sorted(files.rglob("*")) == before


@pytest.fixture
def train_vowels(files, dakit):
    catalog().add_file(Path(__file__).with_name("toy_exports.py"))
    return lambda changes="": dakit(f"train naive {DOCUMENTS} encoder=vowels {BRIEFLY} {changes}")


def test_a_strangers_encoder_exports(train_vowels, dakit):
    train_vowels()
    dakit("export run --out out")
    same_as_predict(dakit, "docs-target.csv")
    assert json.loads(Path("out/export.json").read_text())["labels"][0] == "negative"
    script = [sys.executable, "-B", "out/predict.py"]
    assert shell(*script, "text=a = b").startswith("prediction,p_negative")
    wrong = subprocess.run([*script, "txt=a"], capture_output=True, text=True)
    assert (wrong.returncode, wrong.stderr) == (2, "Error: There is no column called text.\n")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("encoder.script_scale=1.5", "does not predict as the model does"),
        pytest.param("encoder.script_uses_torch=true", "import of torch", marks=slow),
        pytest.param("head=branching", "The head branching cannot be exported", marks=slow),
        pytest.param("head=fixed-rows", "The head fixed-rows cannot be exported", marks=slow),
    ],
)
def test_a_faulty_export_is_not_kept(train_vowels, dakit, changes, message):
    train_vowels(changes)
    Path("out").mkdir()
    assert message in dakit("export run --out out", status=2).err
    assert not any(Path("out").iterdir())


@slow
def test_int8_that_changes_the_users_classes_is_not_kept(files, dakit, monkeypatch):
    monkeypatch.setattr("dakit.export.int8._LEVELS", 2)
    dakit(f"train linear {DOCUMENTS} encoder.model={text_model(files / 'bert')}")
    done = dakit("export run --out out --int8 --check docs-target.csv", status=2)
    assert "without int8" in done.err
    assert not Path("out").exists()
