"""Guards the files that commands write, so that none replaces an input, a run or another's file."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pandas as pd

from dakit.assessment.labelled import CHANCE, LABEL, ROW
from dakit.registry.catalog import catalog
from dakit.runs.folder import MANIFEST, RUN_FILES
from dakit.utils.digest import file_digest
from dakit.utils.errors import UserError
from dakit.utils.files import replacing

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_MOST_FILES = 100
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
    check_output(out, "a table of predictions", _is_predictions, inputs, digests)
    _check_ending(out, "predictions")


def check_picked_file(out: Path, inputs: Iterable[Path], digests: Collection[str]) -> None:
    """An earlier file from `pick` is replaced only while no label is filled in."""
    check_output(
        out, "an unfilled table of rows to label", lambda _: _is_unfilled(out), inputs, digests
    )
    _check_ending(out, "picked rows", (".csv",))


def table_digests(paths: Iterable[Path]) -> list[str]:
    """Those of the files that a later command might otherwise write over."""
    files = [path for path in paths if path.suffix.lower() in TABLE_ENDINGS]
    return [file_digest(path) for path in files[:_MOST_FILES] if path.is_file()]


@contextmanager
def writing(path: Path) -> Iterator[Callable[[str], object]]:
    """Gives a function that writes text. The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A device or pipe is written to, never replaced.
    special = path.exists() and not path.is_file()
    with (
        nullcontext(path) if special else replacing(path.resolve()) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file.write


def _check_ending(out: Path, what: str, allowed: Collection[str] = TABLE_ENDINGS) -> None:
    readers = catalog().usable("reader").values()
    endings = {ending for reader in readers for ending in reader.suffixes} | {".gz", ".zip", ".xls"}
    if out.suffix.lower() in endings - set(allowed):
        raise UserError(f"{out}: {what} are CSV. Give --out a name that ends in .csv.")


def _is_unfilled(file: Path) -> bool:
    try:
        table = pd.read_csv(file, header=None, dtype=str, keep_default_na=False)
    except ValueError:
        return False
    header, labels = table.iloc[0].tolist(), table.iloc[1:, -1]
    return header[-3:] == [ROW, CHANCE, LABEL] and not labels.any()


def _is_predictions(start: str) -> bool:
    """Whether a header ends in the outputs, with no column added behind them."""
    header = next(csv.reader(start.splitlines()[:1]), [])
    return bool(_OUTPUTS.search("\0".join(["", *header])))
