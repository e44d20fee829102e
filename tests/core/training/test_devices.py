"""A step never waits for its device. Torch's `meta` device shows that without a GPU."""

import pickle
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import dakit
from dakit.recipe.resolve import resolve
from dakit.registry.catalog import catalog
from dakit.runs.saving import load_model
from dakit.utils.precision import products_in
from dakit_plugins.alignment.moments import Coral
from dakit_plugins.words.vectors import RandomVectors, Word2Vec
from tests.support import job, shell, shipped, stage_of, steps, synthetic_matrix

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


def encoder_for(entry, kind):
    return resolve(entry.path, kind).get("encoder")


GENERAL = [
    e.name
    for e in catalog().all("recipe")
    if encoder_for(e, "images") != encoder_for(e, "features")
]
WHOLE_RUNS = [
    *CASES.args[1],
    *((name, "features") for name in GENERAL if name not in FEATURES),
    *((name, "images") for name in ("dann", "fixmatch", "tent", "linear-coral", "auto-small")),
    *((name, kind) for name in ("linear-centre", "fixmatch") for kind in ("aspects", "documents")),
]


@needs_cuda
@pytest.mark.parametrize(("name", "kind"), WHOLE_RUNS)
def test_a_run_trained_on_cuda_predicts_the_same_on_the_cpu(
    no_download, monkeypatch, tmp_path, name, kind
):
    monkeypatch.setattr(Word2Vec, "lookup", lambda _, *asked: RandomVectors().lookup(*asked))
    work = job(shipped(name, kind, train__epochs=2, precision="float32", device="cuda"), kind)
    work.run(tmp_path)
    on_cpu, on_cuda = (load_model(tmp_path, d).outputs(work.target.rows) for d in ("cpu", "cuda"))
    np.testing.assert_allclose(on_cpu, on_cuda, atol=2e-3)


@needs_cuda
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_estimator_stays_on_its_device_and_leaves_the_gpus_generator_alone(tmp_path, device):
    (x, y, *_), before = synthetic_matrix("source", 60), torch.cuda.get_rng_state()
    model = dakit.DomainAdapter("dann", overrides={"device": device}).fit(x, y, X_target=x)
    model.save(tmp_path)
    for each in (model, dakit.load(tmp_path, device=device), pickle.loads(pickle.dumps(model))):
        assert {p.device.type for p in each._model.networks[0].parameters()} == {device}
        assert each.score(x, y) == model.score(x, y)
    assert torch.cuda.get_rng_state().equal(before)


@needs_cuda
def test_a_term_may_log_a_host_tensor_on_cuda(tmp_path, monkeypatch):
    def forward(term, step):
        step.log("one", torch.tensor(1.0))
        return step.both.features.square().mean()

    monkeypatch.setattr(Coral, "forward", forward)
    job(shipped("coral", "features", device="cuda")).run(tmp_path)
    assert steps(tmp_path)[-1]["losses"]["align.one"] == 1


@needs_cuda
def test_two_processes_share_the_gpus_that_there_are(files):
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    train = "-m dakit train mmd --source source.csv --target target.csv --out run"
    out = shell(sys.executable, *f"{launch} {train} encoder.vectors=random train.epochs=2".split())
    assert "target" in out
