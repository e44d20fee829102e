"""Folders in which each file is one row: an image, or a document."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from pandas import DataFrame

from dakit.data.folders import SPLIT_WORDS, is_about, say_unread, split_of, splits_in
from dakit.interfaces.reader import Reader
from dakit.utils.datafile import DataFile
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import cell_text

log = logging.getLogger(__name__)

IMAGES, DOCUMENTS = "images", "text-files"
SUFFIXES = {
    IMAGES: {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".avif", ".tif", ".tiff"}
    | {".ppm", ".pgm", ".pbm"},
    DOCUMENTS: {".txt", ".text", ".md", ""},
}
_UNLABELLED = {"unsup", "unlabelled", "unlabeled"}
_CONTAINERS = {"images", "imgs", "img", "photos", "data", "files", "texts", "docs", "documents"}
"""Names that are no class's, where a folder has no sibling."""


class Item(NamedTuple):
    path: PurePosixPath
    split: str
    label: str


@dataclass(frozen=True)
class Items:
    """The files of a folder or archive, with the splits and classes that their folders name."""

    data: str
    form: str
    """`IMAGES` or `DOCUMENTS`."""
    items: list[Item]
    nested: bool
    """Whether some class's folder has folders of its own."""

    @classmethod
    def among(cls, data: str, paths: Sequence[PurePosixPath], form: str | None) -> "Items":
        """The files that could be rows. Without `form`, those of the commoner form."""
        found = {
            name: [path for path in paths if path.suffix.lower() in suffixes]
            for name, suffixes in SUFFIXES.items()
        }
        chosen = form or max(found, key=lambda name: len(found[name]))
        files = list(paths) if form == DOCUMENTS else found[chosen]
        files = [path for path in files if len(path.parts) > 1 or not is_about(path.name)]
        if chosen == DOCUMENTS and 2 * sum(len(path.parts) > 1 for path in files) > len(files):
            files = [path for path in files if len(path.parts) > 1]
        items, nested = [], False
        for split, folders in _by_split(data, files).items():
            folders = _without_wrappers(folders)
            classes = {parts[0] for parts in folders.values() if parts}
            no_class = _UNLABELLED | (_CONTAINERS if len(classes) == 1 else set())
            nested |= any(len(parts) > 1 for parts in folders.values())
            for path, parts in folders.items():
                # A text beside the classes' folders is a note about them, such as a list of URLs.
                if parts or not classes or chosen == IMAGES:
                    label = parts[0] if parts and parts[0].lower() not in no_class else ""
                    items.append(Item(path, split, label))
        return cls(data, chosen, items, nested)

    @property
    def classes(self) -> set[str]:
        return {item.label for item in self.items} - {""}

    def describe(self, paths: Sequence[PurePosixPath]) -> None:
        """Tells the user how the folder is read, and which of all its files are not."""
        if not self.items:
            raise UserError(f"{self.data} holds no {self.form.replace('-', ' ')}.")
        read = {item.path for item in self.items}
        why = f"since they are not among the {self.form.replace('-', ' ')} of its classes or splits"
        say_unread(self.data, (path for path in paths if path not in read), why)
        if self.nested:
            log.warning(
                "%s: the outer folders, such as %s, are the classes, and not those inside.",
                self.data,
                min(self.classes, default=""),
            )
        if self.form == DOCUMENTS and not self.classes:
            log.info("%s: each file is one text. For one a line, use --format lines.", self.data)

    def tables(self, file: Callable[[PurePosixPath], DataFile]) -> Iterator[tuple[str, DataFrame]]:
        """Each split's rows, in chunks."""
        encodings: Counter[str] = Counter()
        start, labelled = 0, bool(self.classes)
        for split in SPLIT_WORDS:
            items = [item for item in self.items if item.split == split]
            for first in range(0, len(items), Reader.CHUNK_ROWS):
                chunk = items[first : first + Reader.CHUNK_ROWS]
                names = [cell_text(str(item.path)) for item in chunk]
                if self.form == IMAGES:
                    columns = {"image": names}
                else:
                    files = [replace(file(item.path), quiet=True) for item in chunk]
                    columns = {"file": names, "text": [f.read().rstrip("\n") for f in files]}
                    encodings.update(each.encoding for each in files)
                if labelled:
                    columns["label"] = [cell_text(item.label) for item in chunk]
                yield split, DataFrame(columns, range(start, start + len(chunk)), dtype=str)
                start += len(chunk)
        if others := [f"{n:,} as {e}" for e, n in encodings.items() if not e.startswith("utf-8")]:
            advice = "If that is wrong, save them as UTF-8."
            log.warning("%s: files read %s. %s", self.data, ", ".join(others), advice)


Folders = dict[PurePosixPath, tuple[str, ...]]
"""Each file, with the names of the folders above it that are still to be explained."""


def _without_wrappers(folders: Folders) -> Folders:
    """Drops a folder that holds everything else in further folders, unless it names a split."""
    while (
        len(firsts := {parts[:1] for parts in folders.values()}) == 1
        and all(len(parts) > 1 for parts in folders.values())
        and not splits_in(*firsts.pop())
    ):
        folders = {path: parts[1:] for path, parts in folders.items()}
    return folders


def _by_split(data: str, files: Sequence[PurePosixPath]) -> dict[str, Folders]:
    """`train` beside `bus` and `car` is a class. It is a split if alone, or if it has classes."""
    folders = _without_wrappers({path: path.parts[:-1] for path in files})
    names = {parts[0] for parts in folders.values() if parts}
    named = {name for name in names if splits_in(name)}
    with_classes = {parts[0] for parts in folders.values() if len(parts) > 1}
    if not named or (names - named - _UNLABELLED and not named & with_classes):
        return {"train": folders}
    splits = {name: split_of(name, f"{data}/{name}") for name in named}
    by_split: dict[str, Folders] = defaultdict(dict)
    for path, parts in folders.items():
        if parts and (split := splits.get(parts[0])):
            by_split[split][path] = parts[1:]
    return by_split
