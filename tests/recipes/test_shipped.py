import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dakit
from dakit.comparison.experiment import parse_experiment, read_experiment, with_flags
from dakit.registry.catalog import catalog
from dakit.runs.dry_run import dry_run
from dakit.runs.saving import load_model
from tests.support import job, shipped, stage_of, tiny

ASPECT_RECIPES = """difd difd-paper difd-source difd-no-ca difd-no-at difd-mmd difd-coral asc-at
    at-lstm atae-lstm memnet ian ram gcae iatn""".split()  # noqa: SIM905
KINDS = [entry.name for entry in catalog().all("modality")]
NAMES = [entry.name for entry in catalog().all("recipe")]
ONLY = dict.fromkeys(ASPECT_RECIPES, "aspects") | {"daml-paper": "documents"}
ONLY |= dict.fromkeys(["difd-pretrained", "difd-pretrained-source"], "aspects")
ONLY |= dict.fromkeys(["daml-pretrained", "naive-pretrained"], "documents")
QUICK_EVERYWHERE = ("dann", "daml", "linear-coral", "auto-small")


def case(name, kind):
    """General recipes differ little by kind, so the quick tests take most on features alone."""
    quick = name in ONLY or name in QUICK_EVERYWHERE or kind == "features"
    return pytest.param(name, kind, marks=[] if quick else [pytest.mark.slow])


CASES = [case(name, kind) for name in NAMES for kind in KINDS if ONLY.get(name, kind) == kind]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_it_trains_saves_reloads_and_predicts(no_download, tmp_path, name, kind):
    assert len(catalog().find("recipe", name).path.read_text().splitlines()) <= 30
    assert not dry_run(shipped(name, kind)).idle
    work = job(shipped(name, kind, train__epochs=2, train__min_epoch_steps=1), kind)
    work.run(tmp_path)
    saved = pd.read_csv(tmp_path / "target_predictions.csv").filter(like="p_")
    np.testing.assert_allclose(load_model(tmp_path).outputs(work.target.rows), saved, atol=1e-6)


def test_the_core_names_no_method_and_no_concrete_part():
    parts = catalog().all("encoder", "loss", "selector", "predictor", "optimizer")
    # "auto" is also the default device and precision, and "image" a column's role.
    names = "|".join(map(re.escape, {*NAMES, *(entry.name for entry in parts)} - {"auto", "image"}))
    for path in Path(dakit.__file__).parent.rglob("*.py"):
        if path.parent.name == "nn":
            continue  # Its functions may share their names with parts.
        # Comments and examples may use a name; code may not hold one as a string.
        code = re.sub(r'#.*|(?s:""".*?""")', "", path.read_text())
        assert not re.findall(rf"""["'`](?:{names})["'`]|(?i:difd|daml|dann)""", code), path


def without_adaptation(recipe):
    stages = [stage | {"losses": None} for stage in recipe.get("stages", [])]
    return recipe | dict.fromkeys(["description", "losses", "groups"]) | {"stages": stages}


@pytest.mark.parametrize(
    ("method", "baseline", "kind"),
    [(name, "difd-source", "aspects") for name in ("difd", "difd-no-at", "difd-mmd", "difd-coral")]
    + [("difd-pretrained", "difd-pretrained-source", "aspects")]
    + [("daml-pretrained", "naive-pretrained", "documents")]
    + [
        (name, "naive", kind)
        for name in ("daml", "dann", "mmd")
        for kind in ("aspects", "documents")
    ],
)
def test_a_method_and_its_baseline_differ_only_in_adaptation(method, baseline, kind):
    ours, theirs = shipped(method, kind), shipped(baseline, kind)
    assert without_adaptation(ours.dump()) == without_adaptation(theirs.dump())
    assert (ours.adapts, theirs.adapts) == (True, False)


@pytest.mark.parametrize(("scale", "momenta"), [("standard", [0]), ("tf-idf", [0.9, 0])])
def test_only_the_weights_of_sparse_features_have_momentum(scale, momenta):
    stage = stage_of(shipped("dann", "features", encoder__scale=scale))
    groups = stage.updater.optimizers[""].param_groups
    assert [group["betas"][0] for group in groups] == momenta


ENCODERS = (
    {
        entry.name: f"{{type: {entry.name}}}"
        for entry in catalog().all("encoder")
        if entry.name != "scaled-features"
    }
    | {
        name: f"{{type: {name}, over: bilstm}}"
        for name in ("aspect-attention", "context-allocation", "bottleneck")
    }
    | {"image": "{type: image, frozen: 0}"}
)


QUICK_ENCODERS = ("bilstm", "feedforward", "transformer")
REFUSALS = {
    "masked-language-model": ("needs a transformer", {"transformer"}),
    "aspect-detection": (
        "needs .*(aspects|states)",
        set(ENCODERS) - {"feedforward", "han", "image"},
    ),
    "virtual-adversary": ("takes noise", set(ENCODERS) - {"image"}),
}


@pytest.mark.parametrize(
    "encoder",
    [
        pytest.param(name, marks=[] if name in QUICK_ENCODERS else [pytest.mark.slow])
        for name in ENCODERS
    ],
)
@pytest.mark.parametrize("term", [entry.name for entry in catalog().all("loss")])
def test_every_encoder_trains_with_every_term_or_is_refused_with_the_reason(encoder, term):
    stages = f"[{{}}, {{losses: {{mixed: {term}}}}}]"
    text = f"{{encoder: {ENCODERS[encoder]}, groups: 2, heads: 2, stages: {stages}}}"
    kind = catalog().find("encoder", encoder).load().kinds[0]
    recipe = tiny(text, kind, "regression" if term == "squared-error" else None)
    reason, suited = REFUSALS.get(term, ("", ENCODERS))
    if encoder in suited:
        assert not dry_run(recipe).idle
    else:
        with pytest.raises(dakit.UserError, match=reason):
            dry_run(recipe)


@pytest.mark.parametrize(
    "path",
    [p for paper in catalog().all("paper") for p in paper.path.glob("[!_]*.yaml")],
    ids=lambda p: p.stem,
)
@pytest.mark.parametrize("quick", [False, True])
def test_each_experiment_is_valid(path, quick):
    experiment = parse_experiment(with_flags(read_experiment(path), quick, {}), path.name)
    kind = "aspects" if "laptops" in experiment.domains else "documents"
    kind = "features" if "bow-books" in experiment.domains else kind
    assert all(
        shipped(variant.recipe, kind, **variant.overrides) for _, variant in experiment.rows()
    )
    sizes = {len(figures) for row in experiment.published.values() for figures in row.values()}
    assert sizes <= {len(experiment.published_pairs)}


@pytest.mark.slow
def test_difd_beats_the_majority_class_on_real_data(dakit, public_data, tmp_path):
    out = dakit("train difd --source restaurants --target laptops --out", tmp_path).out
    assert float(re.search(r"target +2,951 +\S+ +([\d.]+)%", out)[1]) > 52
