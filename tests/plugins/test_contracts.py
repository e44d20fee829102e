"""Every built-in encoder, head and term passes the kit that a stranger's would."""

import pytest

from dakit.registry.catalog import catalog
from dakit.testing import check_component

BILSTM = {"type": "bilstm", "hidden": 4}
WRAPPERS = {
    name: {"over": BILSTM} for name in ("aspect-attention", "bottleneck", "context-allocation")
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
]
# The kit has no transformer to give it; test_teachers.py trains it on one.
NAMES = {e.name for e in catalog().all("encoder", "head", "loss")} - {"masked-language-model"}
DEFAULTS = [(name, WRAPPERS.get(name, {})) for name in sorted(NAMES)]


@pytest.mark.parametrize(("name", "options"), DEFAULTS + VARIANTS, ids=str)
def test_contract(name, options):
    (entry,) = (e for e in catalog().all("encoder", "head", "loss") if e.name == name)
    check_component(entry.load(), **options)


def test_a_term_that_needs_its_own_encoder_is_not_called_sound(dakit):
    assert dakit("plugins check masked-language-model").out.startswith("skipped masked-language")
