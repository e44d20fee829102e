"""Every general method on the same frozen features of the suite of shifts, and the selectors.

    python benchmarks/guide.py OUT [--skewed] [--jobs N]

Texts and images are encoded once, into benchmarks/features/. A method's gain is over its own
source-only baseline, with a 95% interval over the pairs. A second call reuses finished runs.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from timing import in_a_process, show

import dakit
from dakit.comparison.experiment import beside, parse_experiment, read_experiment
from dakit.comparison.summary import paired_interval, picked
from dakit.data.loading import load_domain
from dakit.registry.catalog import catalog

FEATURES = Path(__file__).resolve().with_name("features")
MULTILINGUAL = {"encoder.model": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
MAX_ROWS = 1500
METHODS = {
    "naive": """dann cdan mdd wdgrl mmd jmmd coral sliced-wasserstein deepjdot mcd swd acan das mcc
        bnm entropy vat pseudo-labels fixmatch daml mutual-learning feature-alignment
        naive-ensemble mmd+shares dann+shares""",
    "naive-batch-norm": "adabn tent shot",
    "linear": """linear-centre linear-coral linear-subspace linear-transport linear-label-transport
        linear-propagation linear-importance linear-em linear-bbse""",
}
SELECTORS = """source-accuracy source-macro-f1 importance-weighted deep-embedded-validation
    target-entropy information-maximisation neighbourhood-density neighbour-agreement
    group-agreement"""


def encoded(name: str, data: str, size: int | None) -> str:
    if not (path := FEATURES / f"{name}.npz").exists():
        domain, (rows, labels) = load_domain(data), dakit.read(data)
        kept = np.isin(domain.places, domain.sample(size, 0).places)
        rows, labels = rows[kept], labels[kept].astype(str)
        overrides = {"precision": "auto"} | (MULTILINGUAL if "topics" in name else {})
        model = dakit.DomainAdapter("linear", overrides=overrides).fit(rows, labels)
        FEATURES.mkdir(exist_ok=True)
        np.savez(path, X=model.transform(rows), y=labels)
    return str(path)


def experiment(skewed: bool) -> dict[str, Any]:
    folder, domains, pairs = catalog().find("paper", "auto").path, {}, []
    for file in ("shifts.yaml", "tables.yaml"):
        suite = parse_experiment(read_experiment(folder / file), file)
        pairs += suite.pairs
        for name, spec in suite.domains.items():
            data = beside(folder, spec.data)
            data = encoded(name, data, spec.rows) if file == "shifts.yaml" else data
            domains[name] = {"data": data, "rows": MAX_ROWS}
    recipes = {}
    for name in " ".join([*METHODS, *METHODS.values()]).split():
        recipe, matched, _ = name.partition("+")
        overrides = {"losses.align.match_shares": True} if matched else {}
        recipes[name] = {"recipe": recipe, "overrides": overrides}
    return {
        "recipes": recipes,
        "domains": domains,
        "pairs": pairs,
        "overrides": {"task": "classification", "device": "cpu"},
        "skewed": 0.15 if skewed else None,
        "selectors": SELECTORS.split(),
        "measures": ["macro_f1"],
        "curve_points": 0,
    }


def with_interval(values: pd.Series) -> str:
    return f"{values.mean():+.1f} ± {paired_interval(values):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--skewed", action="store_true")
    parser.add_argument("--jobs", default=2)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    (file := options.out / "guide.yaml").write_text(yaml.dump(experiment(options.skewed)))
    in_a_process("-m", "dakit", "compare", file, "--out", options.out, "--jobs", options.jobs)
    runs = pd.read_csv(options.out / "results.csv")
    runs = runs.assign(pair=runs["source"] + ":" + runs["target"], score=100 * runs["macro_f1"])
    scores = runs.pivot(index=["pair", "seed"], columns="row", values="score")
    show("", "macro-F1", "gain", "worst pair")
    show("majority class", 100 * runs["majority_macro_f1"].mean(), "", "")
    for baseline, methods in METHODS.items():
        show(baseline, scores[baseline].mean(), "", "")
        for name in methods.split():
            gains = scores[name] - scores[baseline]
            show(name, scores[name].mean(), with_interval(gains), f"{gains.min():+.0f}")
    show("selector", "its pick, over one at random", "regret")
    for name in SELECTORS.split():
        chosen = picked(runs, name).set_index(["pair", "seed"])["score"]
        regret = (scores.max(axis=1) - chosen).mean()
        show(name, with_interval(chosen - scores.mean(axis=1)), regret)


if __name__ == "__main__":
    main()
