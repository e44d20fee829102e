"""Guards the files that commands write, so that none replaces an input, a run or another's file."""

import csv
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from dakit.registry.catalog import catalog
from dakit.runs.folder import MANIFEST, RUN_FILES
from dakit.utils.digest import file_digest
from dakit.utils.errors import UserError

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_START_LENGTH = 100_000
_OUTPUTS = re.compile(r"\0prediction(\0p_[^\0]*)*(\0expected)?(\0problem)?\Z")


def check_output(
    out: Path,
    what: str,
    is_earlier: Callable[[str], bool],
    inputs: Iterable[Path] = (),
    input_digests: Collection[str] = (),
) -> None:
    """Refuse `out` unless it is new, empty, or an earlier file of this kind by its first text."""
    real = out.resolve()
    if (real.parent / MANIFEST).exists() and any(map(real.match, RUN_FILES)):
        raise UserError(f"{out} is part of a run. Choose another --out.")
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out a file's name.")
    if not out.is_file():
        return
    if any(path.exists() and out.samefile(path) for path in inputs):
        raise UserError(f"{out} is the input. Choose another --out.")
    with out.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        start = file.read(_START_LENGTH)
    if start and (not is_earlier(start) or (input_digests and file_digest(out) in input_digests)):
        raise UserError(
            f"{out} exists and is not {what} that dakit wrote, so it is not replaced. "
            "Choose another --out, or delete it first."
        )


def check_predictions_file(out: Path, inputs: Iterable[Path], digests: Collection[str]) -> None:
    """`digests` are those of the files that the run was trained on."""
    readers = catalog().usable("reader").values()
    endings = {ending for reader in readers for ending in reader.suffixes} | {".gz", ".zip", ".xls"}
    check_output(out, "a table of predictions", _is_predictions, inputs, digests)
    if out.suffix.lower() in endings - set(TABLE_ENDINGS):
        raise UserError(f"{out}: predictions are CSV. Give --out a name that ends in .csv.")


def _is_predictions(start: str) -> bool:
    """Whether a header ends in the outputs, with no column added behind them."""
    header = next(csv.reader(start.splitlines()[:1]), [])
    return bool(_OUTPUTS.search("\0".join(["", *header])))
