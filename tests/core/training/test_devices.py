"""A step never waits for its device. Torch's `meta` device shows that without a GPU."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dakit.runs.saving import load_model
from dakit.utils.precision import products_in
from tests.support import job, shipped, stage_of

ASPECTS = ["difd", "at-lstm", "memnet", "ram", "gcae", "iatn", "vat", "auto-small"]
DOCUMENTS = ["daml", "daml-paper", "acan", "auto-small"]
FEATURES = ["mmd", "coral", "cdan", "jmmd", "wdgrl", "mcc", "mcd", "mdd", "swd", "das"]
CASES = pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "aspects") for name in ASPECTS]
    + [(name, "documents") for name in DOCUMENTS]
    + [(name, "features") for name in FEATURES],
)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


class _OneDevice(TorchDispatchMode):
    """Fails where CUDA would: `meta` alone lets host tensors into products and lookups."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [x for x in tree_leaves(arguments) if isinstance(x, torch.Tensor) and x.dim()]
        exempt = any(
            word in str(operation) for word in ("copy", "aten.index.", "index_put", "lstm", "gru")
        )
        assert exempt or len({x.device for x in tensors}) < 2, operation
        return operation(*arguments, **options or {})


def last_stage(name, kind, **overrides):
    recipe = shipped(name, kind, **overrides)
    return stage_of(recipe, -1)


@CASES
def test_a_step_runs_on_tensors_that_hold_no_values(name, kind):
    stage, meta = last_stage(name, kind, device="cpu", train__clip_norm=None), torch.device("meta")
    record = stage.record(1)
    batch, labels = record.batch.to(meta), record.labels.to(meta)
    for group in stage.groups:
        for term in group.to(meta).terms.values():
            if hasattr(term, "domains") and not isinstance(term.domains[0], str):
                term.domains = [rows.to(meta) for rows in term.domains]
    updater = type(stage.updater)(stage.stage, stage.groups)
    for optimizer in updater.optimizers.values():
        # Torch's fused optimisers have no meta kernel.
        optimizer.step = lambda: None
    record.batch, record.labels = batch, labels
    with _OneDevice():
        updater.take_step(record)
    assert record.values
    assert all(value.is_meta for values in record.values.values() for value in values)


@needs_cuda
@CASES
def test_a_mixed_precision_step_on_cuda_does_not_synchronise(name, kind):
    stage = last_stage(name, kind, device="cuda")
    stage.take_step(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        with products_in(stage.dtype):
            record = stage.take_step(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(value.isfinite() for values in record.values.values() for value in values)


@needs_cuda
@CASES
def test_a_run_trained_on_cuda_predicts_the_same_on_the_cpu(no_download, tmp_path, name, kind):
    work = job(shipped(name, kind, train__epochs=2, device="cuda"), kind)
    work.run(tmp_path)
    on_cpu, on_cuda = (load_model(tmp_path, d).outputs(work.target.rows) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(on_cpu, on_cuda, atol=2e-3)
