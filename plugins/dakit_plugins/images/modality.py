"""Rows that are one image each."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from PIL import Image

import dakit
from dakit_plugins.images import decoding
from dakit_plugins.images.decoding import DATA_URL, UnreadableError
from dakit_plugins.images.exporting import read_images, varied_images
from dakit_plugins.images.workers import read_ahead

_SAMPLED_CELLS, _NAMED_PROBLEMS = 100, 5
_THUMBNAIL_SIDE, _SAMPLE_SIDE = 96, 12


class Images(dakit.Modality):
    """A table with an `image` column of data URLs, or of paths from the table's folder."""

    kind = "images"
    roles: ClassVar[Sequence[str]] = ("image",)
    priority = 2

    def suits(self, table: dakit.Table) -> bool:
        if table.aliases.get("image"):
            return True
        if table.aliases.get("text") or (column := table.find("image")) is None:
            return False
        cells = [cell for cell in _cells(table, column) if cell][:_SAMPLED_CELLS]
        found = [cell for cell in cells if _names_an_image(cell)]
        # Reviews often name pictures that do not come with them.
        if table.find("text") is not None:
            found = [cell for cell in found if os.path.isfile(_locate(cell, table))]  # noqa: PTH113
        return 2 * len(found) > len(cells)

    def read(self, tables: Sequence[dakit.Table]) -> dakit.Reading:
        named = [
            (cell, table) for table in tables for cell in _cells(table, table.require("image"))
        ]
        digests, paths, problems = [], [], dict[int, str]()
        inspected = read_ahead(lambda each: _inspect(*each), named, os.cpu_count() or 1)
        for place, found in enumerate(inspected):
            if not isinstance(found, UnreadableError):
                digests.append(found)
                paths.append(_locate(*named[place]))
            elif (cell := named[place][0]) and len(problems) < _NAMED_PROBLEMS:
                problems[place] = f"the image {_brief(cell)} {found}"
            else:
                problems[place] = f"the image {found}"
        rows = dakit.Rows(self.kind, {"digests": tuple(digests), "paths": tuple(paths)})
        return dakit.Reading(rows, problems, used={table.find("image") for table in tables})

    def sample(self, domain: str, classes: Sequence[int]) -> dakit.Table:
        """Noise in which the class is the strongest colour. The target is brighter."""
        random = np.random.default_rng(in_target := int(domain == "target"))
        pixels = random.integers(60, size=(len(classes), _SAMPLE_SIDE, _SAMPLE_SIDE, 3))
        pixels += 40 * in_target + 150 * np.eye(3, dtype=int)[list(classes), None, None]
        urls = [decoding.as_data_url(Image.fromarray(each), "PNG") for each in pixels.astype("u1")]
        return dakit.Table(domain, pd.DataFrame({"image": urls}))

    def exportable(self) -> "dakit.Script":
        return dakit.Script(read_images)

    def probes(self) -> list[dakit.Table]:
        return [dakit.Table("synthetic", pd.DataFrame({"image": varied_images()}))]

    def summarise(self, rows: dakit.Rows) -> dict[str, str]:
        return {
            "distinct images": f"{len(set(rows.columns['digests'])):,}",
            "first image": _brief(rows.columns["paths"][0]),
        }

    def show(self, rows: dakit.Rows, row: int) -> dict[str, str]:
        path = rows.columns["paths"][row]
        image = decoding.load(path, rows.columns["digests"][row], _THUMBNAIL_SIDE)
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        # Without the file's comments and other metadata.
        image.info = {}
        name = "" if path.startswith(DATA_URL) else Path(path).name
        return {"image": decoding.as_data_url(image, "JPEG"), "file": name}

    def as_python(self, tables: Sequence[dakit.Table], reading: dakit.Reading) -> Any:
        return pd.DataFrame({"image": reading.rows.columns["paths"]})


def _cells(table: dakit.Table, column: Any) -> list[str]:
    return list(map(dakit.cell_text, table.cells[column].tolist()))


def _names_an_image(cell: str) -> bool:
    suffix = Path(cell.strip()).suffix.lower()
    known = Image.registered_extensions().get(suffix) in decoding.FORMATS
    return cell.startswith(DATA_URL) or (known and "://" not in cell)


def _locate(cell: str, table: dakit.Table) -> str:
    """An absolute path, so that a change of working folder does no harm."""
    if cell.startswith(DATA_URL):
        return cell
    return str(Path(table.folder, os.path.expanduser(cell.strip())).absolute())  # noqa: PTH111


def _inspect(cell: str, table: dakit.Table) -> str | UnreadableError:
    """The image's digest, if it can be decoded to its end."""
    if not cell.strip():
        return UnreadableError("cell is empty")
    if "://" in cell:
        return UnreadableError("is an address: download it, and give its path")
    try:
        decoding.decode(content := decoding.content_of(_locate(cell, table)), side=1)
    except UnreadableError as error:
        return UnreadableError(str(error))
    return decoding.digest_of(content)


def _brief(cell: str) -> str:
    return "in a data URL" if cell.startswith(DATA_URL) else cell[:300]
