"""Real processes are killed, or run out of disk, and their runs still finish the same."""

import multiprocessing
import os
import random
import time

import pytest

from tests.support import history, job, same_weights, shipped

resource = pytest.importorskip("resource", reason="needs a system with fork and resource limits")
pytestmark = pytest.mark.usefixtures("no_download")

RECIPES = {"difd": "aspects", "das": "documents", "shot": "features"}


def work(name):
    short = {"epochs": 4, "batch_size": 8, "warmup": 2, "min_epoch_steps": 1}
    recipe = shipped(name, RECIPES[name], train=short)
    return job(recipe, RECIPES[name])


def in_a_process(target):
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    return process


@pytest.mark.parametrize("kills", [1, pytest.param(7, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", RECIPES)
def test_kills_at_random_moments(tmp_path, name, kills):
    moments, killed, run = random.Random(0), 0, work(name).run
    run(tmp_path / "warm")
    started = time.perf_counter()
    run(tmp_path / "whole")
    duration = time.perf_counter() - started
    for attempt in range(50 * kills):
        out = tmp_path / str(attempt)
        process = in_a_process(lambda out=out: run(out))
        process.join(moments.uniform(0, duration))
        process.kill()
        process.join()
        # Only a kill that falls between the run's first file and its last counts.
        killed += out.exists() and not (out / "metrics.json").exists()
        run(out, resume=True)
        assert same_weights(out, tmp_path / "whole")
        assert history(out) == history(tmp_path / "whole")
        if killed == kills:
            break
    assert killed == kills


@pytest.mark.parametrize("room", [100, 1000, 100_000])
def test_a_full_disk(tmp_path, room):
    run = work("difd").run
    run(tmp_path / "whole")

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            run(tmp_path / "cut")
        except OSError:
            os._exit(7)

    (process := in_a_process(cramped)).join()
    assert process.exitcode == 7
    run(tmp_path / "cut", resume=True)
    assert same_weights(tmp_path / "cut", tmp_path / "whole")
