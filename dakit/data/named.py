"""Public data sets, which plugins describe and dakit fetches by name."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml

from dakit.registry.catalog import Entry
from dakit.utils.cache import cache_folder
from dakit.utils.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NamedSet:
    name: str
    description: str
    credit: str
    files: dict[str, dict[str, str]]
    """The `url` and `sha256` of each file."""
    columns: dict[str, list[str]] | None = None
    score_on: str | None = None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        return cls(entry.name, **yaml.safe_load(entry.path.read_text(encoding="utf-8")))

    def paths(self) -> list[Path]:
        """The checked files: under `DAKIT_DATA` if that is set, else downloaded once."""
        root = os.environ.get("DAKIT_DATA")
        return [self._local(Path(root), f) if root else self._fetch(f) for f in self.files]

    def _local(self, root: Path, file: str) -> Path:
        path = root / self.name / file
        if not path.is_file():
            raise UserError(
                f"DAKIT_DATA is set, but {path} is missing. Put {self.files[file]['url']} there, "
                "or unset DAKIT_DATA to have it downloaded."
            )
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.files[file]["sha256"]:
            raise UserError(
                f"{path} differs from the published file. To use it anyway, give its folder's path."
            )
        return path

    def _fetch(self, file: str) -> Path:
        import pooch

        url, path = self.files[file]["url"], cache_folder() / "data" / self.name / file
        if not path.exists():
            log.info(
                "Fetching %s of %s, under its authors' terms: %s", file, self.name, self.credit
            )
        level = pooch.get_logger().level
        pooch.get_logger().setLevel(logging.WARNING)
        try:
            return Path(pooch.retrieve(url, self.files[file]["sha256"], file, path.parent))
        except (OSError, ValueError) as error:
            message = f"Could not fetch {url} ({_cause(error)}). Save it as {path}."
            raise UserError(message) from error
        finally:
            pooch.get_logger().setLevel(level)


def _cause(error: OSError | ValueError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason}"
    if isinstance(error, OSError):
        # The network's errors carry no text of the operating system's; the disk's do.
        return error.strerror or "no answer"
    return "its SHA-256 is wrong"
