"""Does runs on a Dask cluster, whose workers need share no disk with the command."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dakit.comparison.grid import PlannedRun
from dakit.registry.catalog import catalog
from dakit.runs.folder import RunFolder
from dakit.utils.digest import digest
from dakit.utils.errors import UserError, require_extra

# A run replaces the process's catalog, so a worker's threads must take turns.
_ONE_RUN = threading.Lock()


def run_on_cluster(address: str, tasks: Sequence[PlannedRun]) -> Iterator[tuple[Path, str | None]]:
    """Like `workers.run_locally`. Dask gives the run of a worker that dies to another."""
    require_extra("distributed", "cluster", "--cluster")
    import distributed

    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"--cluster: no Dask scheduler answers at {address} ({error}).") from error
    plugins = [(file.name, file.read_bytes()) for file in catalog().files]
    waiting = {task.folder: task for task in tasks}
    with client:
        running, folders = distributed.as_completed(loop=client.loop), dict[str, Path]()
        while waiting or folders:
            # A task holds its data, so only a few wait on the cluster at a time.
            while waiting and len(folders) < 2 * max(len(client.nthreads()), 1):
                task = waiting.pop(next(iter(waiting)))
                running.add(future := client.submit(_on_worker, task, plugins, pure=False))
                folders[future.key] = task.folder
            folder = folders.pop((future := next(running)).key)
            try:
                failure, files = future.result()
            except distributed.KilledWorker:
                failure, files = "each worker that took it died, perhaps for lack of memory", {}
            except Exception as error:
                failure, files = f"the cluster could not run it: {error!r}", {}
            future.release()
            if not failure:
                RunFolder(folder).write_files(files)
            yield folder, failure


def _on_worker(
    task: PlannedRun, plugins: Sequence[tuple[str, bytes]]
) -> tuple[str | None, Mapping[str, bytes]]:
    """Gives why the run failed, or its files."""
    from distributed import get_worker

    home = Path(get_worker().local_directory, "dakit")
    with _ONE_RUN:
        files = [home / digest(name, code.hex())[:16] / name for name, code in plugins]
        for file, (_, code) in zip(files, plugins, strict=True):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(code)
        # A worker outlives a comparison, and the next may bring other plugins of the same names.
        catalog.cache_clear()
        with TemporaryDirectory(dir=home.parent) as scratch:
            folder, failure = replace(task, folder=Path(scratch, "runs", "run")).run(files)
            return failure, {} if failure else RunFolder(folder).read_files()
