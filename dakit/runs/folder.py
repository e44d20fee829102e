"""The files of a run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dakit.utils.errors import UserError
from dakit.utils.files import replacing

FORMAT = 2
MANIFEST = "run.json"
RECIPE = "recipe.yaml"
METRICS = "metrics.json"
HISTORY = "history.jsonl"
PREDICTIONS = "target_predictions.csv"
SETTINGS = "model.json"
WEIGHTS = "model.safetensors"
SUMMARY = "source_summary.safetensors"
TRAINED = "trained_rows.safetensors"
FINDINGS = "inspection.json"
FEATURES = "inspection.safetensors"
CURVE = "target_curve.json"
DISTANCES = "distances.json"
CHECKPOINTS = "checkpoint*.pt"
RUN_FILES = (
    MANIFEST,
    RECIPE,
    METRICS,
    HISTORY,
    PREDICTIONS,
    SETTINGS,
    WEIGHTS,
    SUMMARY,
    TRAINED,
    FINDINGS,
    FEATURES,
    CURVE,
    DISTANCES,
    CHECKPOINTS,
)
_LOCK = ".lock"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def file(self, name: str) -> Path:
        if (self.path / name).resolve().parent != self.path.resolve():
            raise UserError(f"{self.path / name} is a link that leads out of the run folder.")
        return self.path / name

    @property
    def finished(self) -> bool:
        """The metrics are written last."""
        return self.file(METRICS).exists()

    def check_usable(self, resume: bool) -> None:
        """Refuse a folder that holds anything but a run that is being resumed."""
        if resume and self.file(MANIFEST).exists():
            return
        leftovers = {_LOCK, f".{MANIFEST}.draft"}
        if self.path.is_file() or {file.name for file in self.path.glob("*")} - leftovers:
            is_run = self.path.is_dir() and self.file(MANIFEST).exists()
            advice = ", or add --resume to finish that run" if is_run and not self.finished else ""
            raise UserError(
                f"{self.path} exists and is never overwritten. Use a new --out{advice}."
            )

    @contextmanager
    def claim(self, manifest: dict[str, Any], resume: bool) -> Iterator[None]:
        """Lock the folder, then start or continue the run that `manifest` describes."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.file(_LOCK)).acquire(timeout=0)
        except Timeout as error:
            raise UserError(f"Another process is writing {self.path}. Wait for it.") from error
        with lock:
            self.check_usable(resume)
            if not self.file(MANIFEST).exists():
                self.write_json(MANIFEST, manifest)
            for what, fingerprint in manifest["hashes"].items():
                if self.manifest()["hashes"].get(what) != fingerprint:
                    raise UserError(
                        f"{self.path} was started with another {what}, so it cannot be resumed. "
                        "Repeat the first command, or use a new --out."
                    )
            yield
            self._remove_checkpoints()

    def manifest(self) -> dict[str, Any]:
        if not (self.path / MANIFEST).is_file():
            raise UserError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        manifest = self.read_json(MANIFEST)
        with self.reading(MANIFEST):
            newer = manifest["format"] > FORMAT
        if newer:
            raise UserError(
                f"{self.path} has run format {manifest['format']}, and this dakit reads up to "
                f"{FORMAT}. Upgrade dakit."
            )
        return manifest

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Puts an error inside down to the file, so no plugin's code may run inside."""
        try:
            yield self.file(name)
        except UserError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise UserError(
                f"{self.path / name} is missing or damaged ({cause}). Copy or train it again."
            ) from error

    def read_json(self, name: str) -> dict[str, Any]:
        with self.reading(name) as path:
            return dict(json.loads(path.read_bytes()))

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write_bytes(name, json_bytes(content))

    def write_bytes(self, name: str, content: bytes) -> None:
        with replacing(self.file(name)) as draft:
            draft.write_bytes(content)

    def read_files(self) -> dict[str, bytes]:
        paths = (path for path in self.path.glob("[!.]*") if path.is_file())
        return {path.name: self.file(path.name).read_bytes() for path in paths}

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """The metrics go last, since they mark a run as finished."""
        self.path.mkdir(parents=True, exist_ok=True)
        for name in sorted(files, key=METRICS.__eq__):
            self.write_bytes(name, files[name])
        self._remove_checkpoints()

    def _remove_checkpoints(self) -> None:
        for path in self.path.glob(CHECKPOINTS):
            path.unlink()


def json_bytes(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
