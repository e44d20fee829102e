import io
import json
import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from dakit import Reader
from tests.support import TINY, same_weights, shell, synthetic_matrix

TRAIN = "train tiny.yaml --source source.csv --target target.csv --out run"


@pytest.fixture(autouse=True)
def _recipe(files):
    Path("tiny.yaml").write_text(TINY + "losses: {align: mmd}")


def test_train_learns_and_evaluate_and_predict_agree_with_it(dakit):
    done = dakit(
        f"{TRAIN} train.epochs=25 train.warmup=20 encoder=aspect-attention",
        "encoder.over={type: bilstm, vectors: random}",
    )
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert metrics["target"]["accuracy"] > 0.8
    assert metrics["target"]["majority_accuracy"] == pytest.approx(1 / 3)
    assert "majority class" in done.out
    assert json.loads(dakit("evaluate run target.csv --json").out) == metrics["target"]
    assert dakit("predict run target.csv").out == Path("run/target_predictions.csv").read_text()


def test_a_runs_recipe_trains_it_again(dakit, files):
    dakit(f"{TRAIN} --seed 7 head.type=mlp")
    dakit("train run/recipe.yaml --source source.csv --target target.csv --out again")
    assert same_weights(files / "run", files / "again")


def test_predict_keeps_every_row_and_column_and_runs_no_formula(dakit):
    dakit(TRAIN)
    Path("new.csv").write_text(
        "id,Text,aspect,prediction\n007,=1+1 soup,soup,x\n-2,,soup,y\n3,NA,NA,z\n"
    )
    done = dakit("predict run new.csv --out out/new.csv")
    table = pd.read_csv("out/new.csv", dtype=str, keep_default_na=False)
    assert table["id"].tolist() == ["007", "-2", "3"]
    assert table["Text"].tolist() == ["'=1+1 soup", "", "NA"]
    assert table["input_prediction"].tolist() == ["x", "y", "z"]
    assert table["problem"].tolist() == ["", "empty text", ""]
    assert table.filter(like="p_").loc[0].astype(float).sum() == pytest.approx(1, abs=1e-5)
    assert "1 left out: empty text" in done.err


def test_other_column_names_and_a_label_map_carry_over_to_later_commands(dakit):
    for role in ("source", "target"):
        table = pd.read_csv(f"docs-{role}.csv").replace(
            {"negative": 1, "neutral": 5, "positive": 10}
        )
        table.set_axis(["Review", "Stars"], axis=1).to_csv(f"{role}.csv", index=False)
    maps = [f"data.{role}_labels={{5: 2, 10: 3}}" for role in ("source", "target")]
    dakit(f"{TRAIN} --text-column review --label-column stars", *maps)
    assert "RMSE" in dakit("evaluate run target.csv").out
    predictions = pd.read_csv(io.StringIO(dakit("predict run target.csv").out))
    assert list(predictions) == ["Review", "Stars", "prediction", "p_1", "p_2", "p_3", "expected"]


def test_a_collapse_is_said_plainly(dakit):
    Path("target.csv").write_text("text,aspect,label\n" + "the soup,soup,odd\n" * 30)
    done = dakit(TRAIN)
    assert "COLLAPSED" in done.out
    assert "labels that the source lacks: 'odd' (30 rows)" in done.err
    assert json.loads(Path("run/metrics.json").read_text())["collapsed_to"]


def test_nothing_of_the_users_is_overwritten(dakit):
    dakit(TRAIN)
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "never overwritten" in dakit(f"{TRAIN} --seed 1", status=2).err
    assert "never overwritten" in dakit(f"{TRAIN} --resume --out .", status=2).err
    assert "never overwritten" in dakit("recipes copy difd tiny.yaml", status=2).err
    assert "is the input" in dakit("predict run target.csv --out target.csv", status=2).err
    dakit(f"{TRAIN} --resume")
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train dfid --source source.csv --out run", "did you mean difd"),
        ("train tiny.yaml --source resturants --out run", "did you mean restaurants"),
        ("train tiny.yaml --source nothing.csv --out run", "no file or folder nothing.csv"),
        ("train tiny.yaml --source source.csv --out run", "--target"),
        (f"{TRAIN} --target docs-target.csv", "no aspect column"),
        (f"{TRAIN} epochs", "key.path=value"),
        (f"{TRAIN} encoder.vectors.type=file encoder.vectors.path=no.txt", "no.txt"),
        (f"{TRAIN} --source tiny.yaml", "no reader knows"),
        ("predict . target.csv", "not a run folder"),
        ("recipes show no.yaml", "no recipe file"),
    ],
)
def test_a_mistake_gets_a_few_lines_and_status_2(dakit, command, cause):
    done = dakit(command, status=2)
    assert cause in done.err
    assert not done.out
    assert not Path("run").exists()


def test_listings(dakit):
    assert "Hu et al. 2019" in dakit("recipes list").out
    assert "Pontiki" in dakit("data list").out
    assert "kernel=gaussian" in dakit("plugins list").out
    assert "15 (33.3%)" in dakit("data show source.csv").out
    assert "type: han" in dakit("recipes show dann --resolved documents").out
    dakit("recipes copy difd-coral")
    assert Path("difd-coral.yaml").read_text() == dakit("recipes show difd-coral").out


def test_users_text_cannot_steer_the_terminal(dakit):
    Path("odd.csv").write_text("text,label\nhi,\x1b[2J[bold]\n")
    assert r"\x1b[2J[bold]" in dakit("data show odd.csv").out


def test_recipes_check_shows_what_moves_and_fails_on_an_idle_part(dakit, toys):
    lines = dakit("recipes check acan --kind documents").out.splitlines()
    assert [("encoder" in line, "heads" in line) for line in lines[1:4]] == [(1, 1), (0, 1), (1, 0)]
    assert "Not for documents" in dakit("recipes check difd").out
    assert "reaches: heads" in dakit("recipes check tiny.yaml losses.task=null", status=2).err
    assert (
        "reaches: align" in dakit("recipes check tiny.yaml losses.align=idle-layer", status=2).err
    )


@pytest.mark.parametrize("command", ["--help", "recipes list", "data list"])
def test_quick_commands_import_nothing_heavy(command):
    code = f"""
import atexit, sys
atexit.register(lambda: print("heavy:", {{"torch", "pandas", "sklearn"}} & set(sys.modules)))
from dakit.cli import main
main({command.split()})
"""
    assert "heavy: set()" in shell(sys.executable, "-c", code)


def test_predict_gives_the_same_in_chunks_though_columns_and_problems_come_late(dakit, monkeypatch):
    dakit(f"{TRAIN} --source target.csv")
    rows = [{"text": f"soup {n}", "aspect": "soup"} for n in range(7)] + [
        {"text": "", "note": "late"}
    ]
    Path("new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    whole = pd.read_csv(io.StringIO(dakit("predict run new.jsonl").out))
    monkeypatch.setattr(Reader, "CHUNK_ROWS", 2)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(dakit("predict run new.jsonl").out)), whole, atol=1e-5
    )
    assert whole.loc[7, ["note", "problem"]].tolist() == ["late", "empty text"]


def test_feature_columns_are_matched_by_name(dakit):
    values, labels, *_ = synthetic_matrix("source", 60)
    table = pd.DataFrame(values, columns=list("abcde")).assign(label=labels)
    table.to_csv("numbers.csv", index=False)
    table.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    table.drop(columns="c").to_csv("fewer.csv", index=False)
    dakit("train auto-small --source numbers.csv --target reversed.csv --out run")
    assert (
        dakit("evaluate run numbers.csv --json").out
        == dakit("evaluate run reversed.csv --json").out
    )
    assert "a column 'c'" in dakit("predict run fewer.csv", status=2).err


def test_shared_and_overlong_rows_are_named_before_training(dakit):
    done = dakit(f"{TRAIN} --target source.csv encoder.max_tokens=9")
    assert re.search(
        r"(?s)\d+ target rows are in the source too.*of 45 target rows are cut", done.err
    )
    Path("long.txt").write_text("short\n" + "word " * 60)
    assert "1 rows, by naive" in dakit("data show long.txt --recipe naive").out
    Path("empty.csv").write_text("text,aspect\n")
    assert "no usable row" in dakit(f"{TRAIN} --target empty.csv --out other", status=2).err


def test_predict_on_a_header_alone_and_through_a_link(dakit):
    dakit(TRAIN)
    Path("none.csv").write_text("text,aspect\n")
    Path("link.csv").symlink_to("real.csv")
    dakit("predict run none.csv --out link.csv")
    assert (
        Path("real.csv").read_text() == "text,aspect,prediction,p_negative,p_neutral,p_positive\n"
    )
