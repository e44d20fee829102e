"""Does an experiment's runs in parallel, on this machine."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import torch
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky import BrokenProcessPool

from dakit.comparison.grid import PlannedRun
from dakit.registry.catalog import catalog
from dakit.utils.allocator import keep_freed_memory

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 0.2


def run_locally(runs: Sequence[PlannedRun], jobs: int) -> Iterator[tuple[Path, str | None]]:
    """Yields each run's folder, with its failure if it had one, as the runs end."""
    gpus = cycle([f"cuda:{number}" for number in range(torch.cuda.device_count())] or ["auto"])
    pending, files = {run.folder: run.on(next(gpus)) for run in runs}, catalog().files
    workers = min(effective_n_jobs(jobs), max(len(pending), 1))
    options = {"max_nbytes": None, "initializer": _start_worker, "initargs": (os.getpid(),)}
    try:
        parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, **options)
        for folder, failure in parallel(delayed(run.run)(files) for run in [*pending.values()]):
            del pending[folder]
            yield folder, failure
    except BrokenProcessPool:
        log.warning("A worker died. The other runs go on one at a time, to find out which fail.")
        for run in pending.values():
            try:
                yield from Parallel(2, **options)([delayed(run.run)(files)])
            except BrokenProcessPool:
                yield run.folder, "its process died, perhaps for lack of memory"


def _start_worker(command: int) -> None:
    """A worker ends with the command, even one that was killed, and so frees its run's folder."""

    def watch() -> None:
        while parent == os.getppid():
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    # On Windows a launcher may stand between the two.
    parent = command if os.name == "posix" else os.getppid()
    keep_freed_memory()
    threading.Thread(target=watch, daemon=True).start()
