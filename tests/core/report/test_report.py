import os
import re
import shutil
import subprocess
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from dakit.evaluation import verdict
from tests.support import TINY, same_weights

HOSTILE = "<script>console.error(1)</script><img src=//127.0.0.1:9/x>$_{"


@pytest.fixture
def run_page(files, dakit, no_download):
    for role in ("source", "target"):
        table = pd.read_csv(f"{role}.csv").replace("neutral", HOSTILE)
        table.assign(text=table["text"] + HOSTILE).to_csv(f"{role}.csv", index=False)
    dakit(
        "train difd --source source.csv --target target.csv --out run", f"description='{HOSTILE}'"
    )
    return Path(dakit("report run").out.strip())


@pytest.fixture
def comparison_page(files, dakit):
    Path("base.yaml").write_text(TINY)
    Path("<b>.yaml").write_text("extends: base.yaml\nlosses: {align: mmd}")
    domains = "--domains source.csv target.csv --sweep losses.align.weight=0,1 --jobs 1"
    dakit(f"compare <b>.yaml --baseline base.yaml {domains} --out out")
    return Path(dakit("report out --out pages/study.html").out.strip())


def chart_texts(page):
    images = re.findall(r'base64,([^"]+)"', page)
    return {
        text for image in images for text in ElementTree.fromstring(b64decode(image)).itertext()
    }


def test_a_runs_page_has_every_section_and_users_text_stays_text(run_page):
    page = run_page.read_text()
    for part in (
        "proxy A-distance",
        "Loss: align",
        "By domain",
        "against predictions",
        "least certain",
    ):
        assert part in page
    assert page.count("<small>allocation") == page.count("<small>attention") == 8
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert HOSTILE[:43] + "…" in chart_texts(page)


def test_a_comparisons_page_has_gains_sweeps_and_curves(comparison_page):
    page = comparison_page.read_text()
    for part in ("Difference from base", "Sweep of losses.align.weight", "Chart: target → source"):
        assert part in page
    assert "<b>" not in page
    assert "<b> weight=1" in chart_texts(page)


def test_measuring_the_target_on_the_way_changes_no_weight(comparison_page, dakit, files):
    dakit("train base.yaml --source source.csv --target target.csv --out alone")
    (measured,) = Path("out/runs").glob("base-source-target-*")
    assert (measured / "target_curve.json").exists()
    assert same_weights(measured, files / "alone")


@pytest.mark.parametrize("target", ["", "--target unlabelled.csv", "--target same.csv"])
def test_the_verdict_needs_no_target_labels(files, dakit, target):
    Path("tiny.yaml").write_text(TINY)
    pd.read_csv("target.csv").drop(columns="label").to_csv("unlabelled.csv", index=False)
    Path("same.csv").write_text("text,aspect\n" + "the soup,soup\n" * 30)
    dakit(f"train tiny.yaml --source source.csv {target} --out run")
    page = Path(dakit("report run").out.strip()).read_text()
    assert "against predictions" not in page
    assert ("Class shares" in page) == bool(target)
    if "same" in target:
        assert "It has collapsed" in page
        assert "Do not rely" in page


def test_the_worst_sign_gives_the_verdict():
    findings = {
        "classes": "ab",
        "source_counts": [5, 5],
        "predicted_counts": [6, 4],
        "confidence": 0.9,
    }
    shifted, unsure = findings | {"predicted_counts": [9, 1]}, findings | {"confidence": 0.55}

    def level(findings):
        scores = {"macro_f1": 0.9, "majority_macro_f1": 0.3, "rows": 10}
        metrics = {"source_validation": scores, "collapsed_to": None}
        signs = verdict.signs_in(metrics | {"predictions": findings | {"on": "target"}})
        return verdict.worst_level(signs)

    assert [level(each) for each in (findings, shifted, unsure)] == ["good", "warn", "warn"]


def test_other_folders_and_damaged_runs_are_refused(run_page, dakit):
    assert "neither a run folder" in dakit("report .", status=2).err
    Path("run/inspection.json").write_text("{}")
    assert "inspection.json is missing or damaged" in dakit("report run", status=2).err


@pytest.mark.parametrize("page", ["run_page", "comparison_page"])
def test_a_browser_shows_it_offline_with_no_console_message(request, tmp_path, page):
    browser = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if browser is None:
        pytest.skip("needs Chromium on the PATH")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    flags += " disable-component-update enable-logging=stderr dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/profile",
    ]
    command.append("--host-resolver-rules=MAP * ~NOTFOUND")

    def visit(path):
        return subprocess.run(
            [*command, path.resolve().as_uri()], capture_output=True, text=True, timeout=120
        )

    path = request.getfixturevalue(page)
    shown = visit(path)
    assert "Macro-F1" in shown.stdout
    assert "CONSOLE" not in shown.stderr
    # The same page with a script in it does reach the console, where the page's policy blocks it.
    path.write_text(path.read_text().replace("<body>", "<body><script>1</script>"))
    assert "CONSOLE" in visit(path).stderr
