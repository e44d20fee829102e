from pathlib import Path

import pandas as pd
import pytest

from tests.support import TINY, same_weights

distributed = pytest.importorskip("distributed")

# The first worker that meets the loss dies in the middle of its run.
PLUGIN = """
import os, dakit
class Gap(dakit.Alignment):
    calls = 0
    def loss(self, s, t):
        self.calls += 1
        if self.calls == 7 and os.path.exists({fuse!r}):
            os.remove({fuse!r})
            os._exit(1)
        return (s.mean() - t.mean()) ** 2
"""
COMMAND = "compare mine.yaml --domains source.csv target.csv --seeds 2 --plugin outside.py"


def test_a_cluster_gives_the_local_results_though_a_worker_dies(dakit, files):
    Path("mine.yaml").write_text(TINY + "losses: {align: gap}")
    Path("outside.py").write_text(PLUGIN.format(fuse=str(files / "fuse")))
    dakit(f"{COMMAND} --out here --jobs 1")
    Path("fuse").touch()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(files)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        dakit(f"{COMMAND} --out there --cluster {cluster.scheduler_address}")
    assert not Path("fuse").exists()
    runs = pd.read_csv("there/results.csv")
    pd.testing.assert_frame_equal(runs, pd.read_csv("here/results.csv"))
    assert all(same_weights(Path("here/runs", r), Path("there/runs", r)) for r in runs["run"])
