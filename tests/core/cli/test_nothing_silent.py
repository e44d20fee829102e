"""The commands drop, merge, replace and reuse nothing in silence."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from dakit.cli import main
from tests.support import TINY

TRAIN = "train tiny.yaml --source docs-source.csv --out run"
DIRECT = "encoder=scaled-features stages=[logistic]"


@pytest.fixture(autouse=True)
def _recipe(files):
    Path("tiny.yaml").write_text(TINY.replace("epochs: 3", "epochs: 1"))


def relabel(*labels, role="source"):
    table = pd.read_csv(f"docs-{role}.csv")
    table.assign(label=np.resize(labels, len(table))).to_csv(f"docs-{role}.csv", index=False)


def metrics():
    return json.loads(Path("run/metrics.json").read_text())


def classes():
    return metrics()["predictions"]["classes"]


def test_a_class_called_na_is_counted_and_the_message_keeps_it(dakit):
    relabel("NA", "EU", "AS")
    told = dakit("data show docs-source.csv").out
    option = told.partition('to keep them, add "')[2].partition('"')[0]
    dakit(f"{TRAIN} --target docs-source.csv", option)
    assert (classes(), metrics()["target"]["rows"]) == (["AS", "EU", "NA"], 45)


def test_labels_that_look_alike_get_the_map_that_merges_them(dakit):
    relabel("POS", "positive", "negative", "Positive", "positive")
    told = dakit("data show docs-source.csv").out
    assert "9 spelt 'Positive' count as 'positive'" in told
    dakit(TRAIN, told.partition('to merge them, add "')[2].partition('"')[0])
    assert classes() == ["negative", "positive"]


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("={negative: no, neutral: 010, positive: 1.10}", ["010", "1.10", "no"]),
        (".neutral=true", ["negative", "positive", "true"]),
        ("={neutral: null}", ["negative", "positive"]),
    ],
)
def test_a_maps_values_are_taken_as_typed(dakit, override, expected):
    dakit(TRAIN, f"data.source_labels{override}")
    assert classes() == expected
    dakit("train run/recipe.yaml --source docs-source.csv --out again")
    assert Path("again/model.json").read_text() == Path("run/model.json").read_text()


def test_a_map_takes_ranges_and_serves_a_target_that_is_labelled_like_the_source(dakit):
    relabel(1, 2, 4.5, 5, 9, 10)
    dakit(TRAIN, "data.source_labels={..2: low, 4-5: middle, 6..: high}")
    assert classes() == ["high", "low", "middle"]
    done = dakit("evaluate run docs-source.csv --json")
    assert json.loads(done.out)["majority_accuracy"] == pytest.approx(16 / 45)
    assert "lacks" not in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("data.source_labels.negativ=bad", "'negativ' matches no label; did you mean negative"),
        ("--target docs-target.csv data.target_labels.x=bad", "'x' matches no label"),
        ("--label-column labels", "did you mean label?"),
        ("--text-column text --text-column body", "no column is called 'body'"),
        ("--image-column text modality=documents", "--image-column has no use"),
        ("task=regression", "'negative' is not a number"),
        ("task=ratings", "ratings must be numbers"),
        ("encoder.colour=red", "unknown key"),
    ],
)
def test_an_option_that_matches_nothing_is_refused(dakit, arguments, cause):
    assert cause in dakit(f"{TRAIN} {arguments}", status=2).err


def test_a_split_labelled_only_minus_one_is_unlabelled_unless_that_is_a_class(dakit):
    Path("set").mkdir()
    table = pd.read_csv("docs-source.csv")
    table[30:].assign(label=-1).to_csv("set/test.csv", index=False)
    table[:30].assign(label=[0, 1] * 15).to_csv("set/train.csv", index=False)
    dakit("train tiny.yaml --source set --target set --out run")
    assert (classes(), metrics()["target"]["rows"]) == (["0", "1"], 30)
    relabel(-1, 1)
    dakit("train tiny.yaml --source docs-source.csv --out signs")
    assert json.loads(dakit("evaluate signs set/test.csv --json").out)["rows"] == 15


def test_columns_that_are_not_used_are_named_and_can_be(dakit):
    table = pd.read_csv("docs-source.csv").assign(price=np.arange(45) % 3 * 1.5, shop="ab"[0])
    table.to_csv("docs-source.csv", index=False)
    assert "columns not used: price, shop" in dakit(TRAIN).err
    done = dakit(f"train naive --source docs-source.csv --out table modality=features {DIRECT}")
    assert "numbers: price" in done.err


def test_equal_feature_rows_stay_on_one_side(dakit):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 150))).add_prefix("x")
    pd.concat([table.assign(label=random.choice(["a", "b"], 200))] * 3).to_csv(
        "twice.csv", index=False
    )
    dakit(f"train naive --source twice.csv --out run {DIRECT}")
    assert metrics()["source_validation"]["accuracy"] < 0.7


def test_a_class_with_one_row_is_never_held_out(dakit):
    lines = [f"soup {n} is {word},soup,{word}" for n in range(2) for word in ("good", "bad")]
    rare = [f"soup {n} is good,is,rare{n}" for n in range(2)]
    Path("rare.csv").write_text("\n".join(["text,aspect,label", *lines, *rare]))
    dakit("train tiny.yaml --source rare.csv --out run")
    assert classes() == ["bad", "good", "rare0", "rare1"]


def test_train_and_the_report_name_a_class_that_is_never_predicted(dakit):
    values = np.r_[np.zeros(60), np.ones(60), np.zeros(4)] + np.arange(124) % 7 / 100
    table = pd.DataFrame({"x": values, "label": np.repeat(["a", "b", "rare"], [60, 60, 4])})
    table.to_csv("rare.csv", index=False)
    done = dakit(f"train naive --source rare.csv --target rare.csv --out run {DIRECT}")
    for said in (done.out, Path(dakit("report run").out.strip()).read_text()):
        assert "No target row gets “rare”. The source" in said
        assert "with care" in said


def test_a_carriage_return_splits_no_row(dakit):
    dakit(TRAIN)
    Path("new.jsonl").write_text(
        json.dumps({"text": "good\r=1+1", "input_prediction": 1, "prediction": 2})
    )
    dakit("predict run new.jsonl --out out.csv")
    table = pd.read_csv("out.csv")
    assert table.iloc[:, :3].to_dict("list") == {
        "text": ["good\r=1+1"],
        "input_prediction": [1],
        "input_input_prediction": [2],
    }


def test_no_command_replaces_an_input_a_runs_file_or_a_file_of_another_kind(dakit):
    pd.read_csv("docs-source.csv").assign(prediction="x").to_csv("docs-source.csv", index=False)
    dakit(f"{TRAIN} --target docs-target.csv")
    shutil.copytree("run", "other")
    pd.read_csv("docs-target.csv").to_excel("book.xlsx", sheet_name="A", index=False)
    os.link("docs-target.csv", "alias.csv")
    Path("results.md").write_text("My own notes")
    for command in ("predict run docs-target.csv --out out.csv", "report run --out out.html") * 2:
        dakit(command)
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    kept = (
        "docs-source.csv alias.csv book.xlsx tiny.yaml run/model.json other/target_predictions.csv"
    )
    for out in kept.split():
        dakit("predict run docs-target.csv --out", out, status=2)
        dakit("report run --out", out, status=2)
    for command in (
        "predict run book.xlsx#A --out book.xlsx",
        "predict run out.csv --out out.csv",
        "predict run docs-target.csv --out out.html",
        "predict run docs-target.csv --out new.xlsx",
        "report run --out out.csv",
        "compare tiny.yaml --domains source.csv target.csv --out .",
        "compare tiny.yaml --domains source.csv target.csv --out run",
    ):
        dakit(command, status=2)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


PLUGIN = """
import dakit
class Gap(dakit.Alignment):
    def loss(self, s, t): return 1 * (s.mean() - t.mean()) ** 2
"""
COMPARE = (
    "compare tiny.yaml --domains docs-source.csv docs-target.csv --pairs docs-source:docs-target"
)


def test_an_edited_plugin_vector_file_or_target_label_is_never_met_with_an_old_run(dakit):
    Path("mine.py").write_text(PLUGIN)
    Path("vectors.txt").write_text("good 1 0\nbad 0 1\n")
    options = [
        "--plugin",
        "mine.py",
        "losses.align=gap",
        "encoder.vectors={type: file, path: vectors.txt}",
    ]
    train = f"{TRAIN} --target docs-target.csv --resume"
    for file, old, new, cause in (
        ("mine.py", "1 *", "9 *", "plugin"),
        ("vectors.txt", "1 0", "2 0", "vector file"),
        ("docs-target.csv", ",neutral", ",positive", "target"),
    ):
        dakit(train, *options)
        dakit(f"{COMPARE} --out out --jobs 1", *options)
        assert "Runs to do: 0" in dakit(f"{COMPARE} --out out --jobs 1", *options).err
        Path(file).write_text(Path(file).read_text().replace(old, new))
        assert "Runs to do: 1" in dakit(f"{COMPARE} --out out --jobs 1", *options).err
        assert cause in dakit(train, *options, status=2).err
        shutil.rmtree("run")


def test_an_override_after_the_domains_is_no_domain(dakit):
    assert (
        "no encoder is called"
        in dakit(f"{COMPARE} --out out --domains a=source.csv encoder=x", status=2).err
    )


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGKILL")
def test_the_workers_of_a_killed_comparison_end_with_it():
    words = f"{COMPARE} --out out --seeds 2 --jobs 2 train.epochs=100000".split()
    with subprocess.Popen([sys.executable, "-m", "dakit", *words]) as command:
        while len(runs := list(Path("out/runs").glob("*/history.jsonl"))) < 2:
            assert command.poll() is None
            time.sleep(0.2)
        command.send_signal(signal.SIGKILL)
    for run in runs:
        with FileLock(run.with_name(".lock"), timeout=60) as lock:
            assert lock.is_locked


def test_a_plugins_bug_is_not_called_a_damaged_file(dakit):
    head = "import dakit, torch\nclass Mine(dakit.Head):\n"
    head += "    def forward(self, x): return self.layer(x)\n"
    Path("mine.py").write_text(
        head + "    def setup(self, a, b): self.layer = torch.nn.Linear(a, b)"
    )
    dakit(f"{TRAIN} --plugin mine.py head=mine")
    Path("mine.py").write_text(head + "    def setup(self, a, b): self.oops")
    with pytest.raises(AttributeError, match="oops"):
        dakit("predict run docs-target.csv --plugin mine.py")


def test_an_unknown_device_is_a_users_mistake(dakit):
    dakit(TRAIN)
    assert "Choose auto, cpu" in dakit("predict run docs-target.csv --device gpu", status=2).err


def test_a_narrow_code_page_stops_no_command(monkeypatch):
    relabel("好", "坏")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["data", "show", "docs-source.csv"])
    sys.stdout.flush()
    assert rb"label \u597d" in pipe.getvalue()


def test_recipes_check_says_what_it_did_not_load(dakit):
    said = dakit(
        "recipes check naive --kind documents", "encoder={type: transformer, model: no/such}"
    ).out
    assert "Not loaded, and so not checked" in said
    assert "no/such" in said
