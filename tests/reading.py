"""Writes files and reads them back, for the tests of the readers."""

from io import BytesIO

import pandas as pd

import dakit
from dakit.data.columns import Columns
from dakit.data.sources import open_data

ROLES = ("text", "label", "aspect")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def pieces(path, format=None, **columns):
    return list(open_data(str(path), Columns(**columns), ROLES, format).pieces)


def cells(path, format=None, **columns):
    """Each column's cells, through all the files."""
    frames = [piece.content for piece in pieces(path, format, **columns)]
    return pd.concat(frames).drop(columns=dakit.Reader.MENTIONS, errors="ignore").to_dict("list")


def saved(save, *arguments, **options):
    save(content := BytesIO(), *arguments, **options)
    return content.getvalue()
