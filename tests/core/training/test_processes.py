"""Two processes under torchrun, on gloo, give the run that one process gives."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dakit import Batch, Segments
from dakit.training import distributed
from tests.support import history, same_weights, steps, weights

# Without dropout in the encoder, whose masks depend on the number of processes.
RECIPE = """
encoder: {type: context-allocation, over: {type: bilstm, hidden: 6, vectors: random}}
head: {dropout: 0.2}
groups: 2
heads: 2
losses:
  adversary: {type: flipped-adversary, fresh: true}
  mmd: mmd
  coral: coral
  by-row: temporal-ensemble
  teacher: {type: self-training, threshold: 0}
  tags: aspect-detection
  peers: probers
  gap: head-discrepancy
  stop: stop-once
phases:
  - {}
  - {minimise: {task: 1, gap: -0.1}, update: [heads]}
train:
  {batch_size: 9, epochs: 3, warmup: 3, clip_norm: 1, precision: float32,
   optimizer: {type: sgd, lr: 0.1, momentum: 0.5}}
"""
PLUGIN = """
import os, pathlib, dakit
class StopOnce(dakit.Term):
    def forward(self, step):
        if step.progress.step == 7 and os.environ.get("RANK") == "1" and os.path.exists("stop"):
            os.remove("stop")
            os._exit(1)
        return step.both.features.sum() * 0
"""
TRAIN = "train r.yaml --source source.csv --target target.csv --plugin stop.py"


@pytest.fixture
def torchrun(files):
    Path("r.yaml").write_text(RECIPE)
    Path("stop.py").write_text(PLUGIN)
    launch = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"

    def run(arguments):
        command = [sys.executable, *f"{launch} -m dakit {TRAIN} {arguments}".split()]
        local = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        return subprocess.run(command, capture_output=True, text=True, env=local, timeout=300)

    return run


def test_two_processes_train_and_resume_to_the_weights_of_one(dakit, torchrun):
    Path("stop").touch()
    assert torchrun("--out two").returncode
    assert Path("two/checkpoint-1.pt").exists()
    done = torchrun("--out two --resume")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("source validation") == done.stderr.count("Source ") == 1
    dakit(f"{TRAIN} --out one")
    torch.testing.assert_close(weights(Path("two")), weights(Path("one")), atol=1e-5, rtol=1e-5)
    for ours, theirs in zip(steps(Path("two")), steps(Path("one")), strict=True):
        assert ours["losses"] == pytest.approx(theirs["losses"], abs=1e-5)


@pytest.mark.slow
def test_with_dropout_a_resumed_run_equals_an_unbroken_one(torchrun):
    dropout = "encoder.over.dropout=0.3"
    assert torchrun(f"--out whole {dropout}").returncode == 0
    Path("stop").touch()
    assert torchrun(f"--out broken {dropout}").returncode
    assert torchrun(f"--out broken {dropout} --resume").returncode == 0
    assert same_weights(Path("whole"), Path("broken"))
    assert history(Path("whole")) == history(Path("broken"))


@given(st.lists(st.integers(0, 500), min_size=4, max_size=20), st.integers(2, 4))
def test_every_process_gets_a_row_and_every_row_a_process(lengths, count):
    cuts = distributed.cuts(Batch(Segments(lengths)), count)
    assert (cuts[0], cuts[-1], len(cuts)) == (0, len(lengths), count + 1)
    assert np.diff(cuts).min() >= 1
