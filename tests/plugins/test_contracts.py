"""Every built-in component passes the contract that a stranger's would."""

import pytest

from dakit.registry.catalog import catalog
from dakit.registry.kinds import STAGE_KINDS
from dakit.testing import check_component

BILSTM = {"type": "bilstm", "hidden": 4}
REQUIRED = {
    name: {"over": BILSTM} for name in ("aspect-attention", "bottleneck", "context-allocation")
}
REQUIRED |= {
    "image": {"size": 16},
    "forest": {"trees": 10},
    "choose": {"candidates": {"centred": ["centre", "ridge"]}},
    "corrected": {"head": "ridge"},
    "linear-probe": {"head": "ridge", "frozen": ["ridge"], "tuned": ["centre", "ridge"]},
    "stack": {"heads": ["ridge"]},
}
VARIANTS = [
    (
        "aspect-attention",
        {"over": {"type": "context-allocation", "over": BILSTM}, "softmax": False},
    ),
    ("context-allocation", {"over": {"type": "han", "hidden": 4, "cell": "gru"}}),
    ("bilstm", {"positions": 1, "tune_vectors": True, "dropout": 0.5}),
    ("attention-lstm", {"aspect_input": True}),
    ("interactive-attention", {"bidirectional": True}),
    ("linear", {"max_norm": 0.1}),
    ("mmd", {"kernel": "linear"}),
    ("mmd", {"unbiased": True}),
    ("mmd", {"bandwidth": 2}),
    ("grl", {"reads": "states", "hidden": 3, "strength": {"type": "ramp"}}),
    ("aspect-detection", {"domains": "source"}),
    ("probers", {"domain": "both"}),
    ("forest", {}),
    ("logistic", {"standardise": True, "balance": 1}),
    ("ridge", {"standardise": True, "balance": 1}),
    ("image", {"frozen": 0, "size": 16}),
    ("centre", {"scale": True}),
    ("class-shares", {"method": "bbse"}),
    ("label-propagation", {"head": "ridge", "prior": 0, "max_rows": 20, "target_share": 1}),
]
# These need a transformer or a fitted head, which the kit lacks and their own tests supply.
UNCHECKABLE = ["masked-language-model", "target-mixture", "unfreeze", "word-mixture"]
ENTRIES = [
    entry
    for entry in catalog().all("encoder", "head", "loss", "modality", "task", *STAGE_KINDS)
    if entry.name not in UNCHECKABLE
]


def case(entry, options, marks=()):
    return pytest.param(entry, options, marks=marks, id=f"{entry.kind} {entry.name} {options}")


CASES = [case(entry, REQUIRED.get(entry.name, {})) for entry in ENTRIES] + [
    case(entry, options, pytest.mark.slow)
    for name, options in VARIANTS
    for entry in ENTRIES
    if entry.name == name
]


@pytest.mark.filterwarnings("ignore::dakit.testing.SkippedCheckWarning")
@pytest.mark.parametrize(("entry", "options"), CASES)
def test_contract(entry, options):
    check_component(entry.load(), **options)


@pytest.mark.parametrize("name", UNCHECKABLE)
def test_a_part_that_needs_a_real_network_is_not_called_sound(dakit, name):
    assert dakit("plugins check", name).out.startswith(f"skipped {name}: it cannot be checked")
