import json
import re
from pathlib import Path
from unittest.mock import create_autospec

import pandas as pd
import pytest
from scipy import stats

from dakit.comparison.formats import to_latex, to_markdown
from dakit.comparison.summary import Table, paired_interval
from dakit_plugins.words.vectors import Word2Vec
from tests.support import TINY

DOMAINS = "--domains source.csv target.csv"


@pytest.fixture(autouse=True)
def _recipes(files):
    Path("base.yaml").write_text(TINY)
    Path("adapted.yaml").write_text("extends: base.yaml\nlosses: {align: mmd}")


def test_a_runs_notes_stay_in_its_folder(dakit):
    Path("shares.yaml").write_text("extends: base.yaml\nstages: [{}, class-shares]")
    done = dakit(f"compare shares.yaml {DOMAINS} --out out --jobs 1 train.epochs=1")
    saved = [json.loads(file.read_text()) for file in Path("out").glob("runs/*/metrics.json")]
    notes = [note for metrics in saved for note in metrics["notes"]]
    assert notes
    assert not any(note in done.err for note in notes)


def test_a_grid_is_tabulated_and_a_restart_skips_finished_runs(dakit):
    command = f"compare adapted.yaml {DOMAINS} --baseline base.yaml --out out --jobs 1"
    command += " --sweep losses.align.weight=1e-1,1 train.epochs=1"
    assert "Runs to do: 6," in dakit(command).err
    done = dakit(f"{command} --seeds 2")
    assert "Runs to do: 6," in done.err
    runs = pd.read_csv("out/results.csv")
    assert (len(runs), runs["run"].nunique()) == (12, 12)
    first = json.loads(Path("out/runs", runs["run"][0], "metrics.json").read_text())
    assert runs["accuracy"][0] == pytest.approx(first["target"]["accuracy"])
    means = runs.groupby("row")["accuracy"].mean() * 100
    row = "adapted losses.align.weight=0.1"
    for text in (done.out, Path("out/results.md").read_text(), Path("out/results.tex").read_text()):
        line = next(line for line in text.splitlines() if row in line)
        assert f"{means[row]:.1f}" in line
        assert f"{means[row] - means['base']:+.1f} " in line
        assert "majority class" in text


@pytest.mark.parametrize(
    ("source_labels", "target_labels", "domains"),
    [
        pytest.param(
            ["1", "1", "2"],
            ["1.0", "good", "great"],
            "{a: source.csv, b: {data: target.csv, labels: {good: 2, great: 2}}}",
            id="its own map and the source's spelling",
        ),
        pytest.param(
            ["bad", "bad", "good"],
            ["bad", "good", "good"],
            "{a: {data: source.csv, labels: {bad: low, good: high}}, b: target.csv}",
            id="the source's map",
        ),
    ],
)
def test_a_target_is_thinned_by_its_labels_as_training_reads_them(
    dakit, source_labels, target_labels, domains
):
    for file, labels in (("source.csv", source_labels), ("target.csv", target_labels)):
        pd.read_csv(file).assign(label=labels * 15).to_csv(file, index=False)
    Path("study.yaml").write_text(f"""
        recipes: [base.yaml]
        domains: {domains}
        pairs: [a:b]
        target_shares: source
    """)
    dakit("compare study.yaml --out out --jobs 1")
    assert pd.read_csv("out/results.csv")["rows"].tolist() == [15 + 8]


def test_workers_load_plugin_files_and_outlive_a_failed_run_and_a_dead_process(dakit):
    Path("mine.py").write_text(
        "import os, dakit\n"
        "class Gap(dakit.Alignment):\n"
        "    def loss(self, s, t): return (s.mean() - t.mean()) ** 2\n"
        "class Raises(Gap):\n"
        "    def loss(self, s, t): raise KeyError('oops')\n"
        "class Dies(Gap):\n"
        "    def loss(self, s, t): os._exit(1)\n"
    )
    command = f"compare adapted.yaml {DOMAINS} --pairs source:target --plugin mine.py --jobs 2"
    done = dakit(f"{command} --sweep losses.align.type=gap,raises,dies --out out", status=1)
    runs = pd.read_csv("out/results.csv", keep_default_na=False)
    assert [failure[:16] for failure in runs["failure"]] == [
        "",
        "KeyError: 'oops'",
        "its process died",
    ]
    assert "Failed runs: 2" in done.out


def test_an_experiment_file_maps_labels_shares_a_corpus_and_measures_distances(
    dakit, files, monkeypatch
):
    monkeypatch.setenv("DAKIT_CACHE", str(files / "cache"))
    learn = create_autospec(Word2Vec._learn, side_effect=Word2Vec._learn)
    monkeypatch.setattr(Word2Vec, "_learn", learn)
    Path("there").mkdir()
    for split, rows in (("train", slice(30)), ("test", slice(30, None))):
        table = pd.read_csv("target.csv")[rows].replace("positive", "great")
        table.to_csv(f"there/{split}.csv", index=False)
    Path("study.yaml").write_text("""
        recipes: {mine: adapted.yaml}
        domains:
          here: source.csv
          there: {data: there, labels: {great: positive}, score_on: test}
        tuning_pairs: [here:there]
        shared_corpus: true
        overrides: {encoder.vectors: {type: word2vec, width: 8, min_count: 2}}
        measures: [accuracy, distance_features, distance_specific]
        published_pairs: [here:there]
        published: {mine: {accuracy: [12.3]}}
    """)
    done = dakit("compare study.yaml --out out --jobs 1")
    runs = pd.read_csv("out/results.csv")
    assert runs["rows"].tolist() == [15, 45]
    assert runs[["distance_features", "distance_specific"]].stack().between(0, 2).all()
    assert (learn.call_count, "lacks" in done.err) == (1, False)
    assert "12.3" in done.out
    assert "without tuning pairs" in done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"{DOMAINS} --pairs source:targt", "did you mean source:target"),
        (f"{DOMAINS} --sweep train.epoch=1,2", "did you mean epochs"),
        ("--domains source.csv", "at least 2"),
    ],
)
def test_mistakes_are_found_before_any_run(dakit, arguments, cause):
    assert cause in dakit(f"compare base.yaml {arguments} --out out", status=2).err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("paper", "prefix", "tables"),
    [("difd", "", 6), pytest.param("daml", "docs-", 10, marks=pytest.mark.slow)],
)
def test_a_papers_experiments_run_on_other_files(dakit, no_download, paper, prefix, tables):
    domains = f"--domains a={prefix}source.csv b={prefix}target.csv --pairs a:b"
    briefly = "train.epochs=1 train.min_epoch_steps=1"
    done = dakit(f"reproduce {paper} --quick {domains} --out out --jobs 1 {briefly}")
    assert "about" in done.err
    assert len(list(Path("out").glob("*-quick.md"))) == tables


def test_the_interval_is_the_paired_t_interval_over_pairs():
    index = pd.MultiIndex.from_product([["a", "b", "c"], [0, 1]], names=["pair", "seed"])
    low, high = stats.ttest_1samp([1.5, 4, 2], 0).confidence_interval()
    assert paired_interval(pd.Series([1, 2, 3, 5, 2, 2], index)) == pytest.approx((high - low) / 2)


def test_names_stay_text():
    tables = [Table("T", [["", "a|b"], [r"<b>\input{x}_&", "1"]])]
    assert r"| \<b\>\\input{x}\_\& | 1 |" in to_markdown("", tables, [])
    assert r"\textbackslash{}input\{x\}\_\& & 1" in to_latex("", tables, [])


def test_selectors_pick_a_setting_without_target_labels(dakit):
    command = f"compare base.yaml {DOMAINS} --pairs source:target --jobs 1 train.epochs=8"
    command += " --sweep train.optimizer.lr=1e-7,0.03 --selector target-entropy"
    done = dakit(f"{command} --selector group-agreement --out out")
    runs = pd.read_csv("out/results.csv")
    assert runs["selector target-entropy"].idxmax() == runs["accuracy"].idxmax() == 1
    regret = 100 * (runs["accuracy"].max() - runs["accuracy"].mean())
    assert re.search(r"target-entropy +source → target +base train.optimizer.lr=0.03", done.out)
    assert re.search(rf"target-entropy +0.0 +0.0\n.*\na pick at random +{regret:.1f}", done.out)
    assert "Regret" in Path(dakit("report out").out.strip()).read_text()
    table = pd.read_csv("target.csv")
    table.assign(label=table["label"].to_numpy()[::-1]).to_csv("target.csv", index=False)
    dakit(f"{command} --out relabelled")
    again = pd.read_csv("relabelled/results.csv")
    assert again["selector target-entropy"].equals(runs["selector target-entropy"])
