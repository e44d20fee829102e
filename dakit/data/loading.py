"""Reads DATA: a file, a folder of split files, or the name of a public set."""

from collections.abc import Iterator
from dataclasses import replace

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.sources import open_data
from dakit.data.tables import Table, to_domain
from dakit.interfaces.rows import Kind


def load_domain(data: str, columns: Columns | None = None, kind: Kind | None = None) -> Domain:
    tables, columns, scored_split = _open(data, columns or Columns())
    return replace(to_domain(data, list(tables), columns, kind), scored_split=scored_split)


def load_chunks(data: str, columns: Columns, kind: Kind) -> Iterator[Domain]:
    """The same rows, a few thousand at a time."""
    tables, columns, _ = _open(data, columns)
    return (to_domain(data, [table], columns, kind) for table in tables)


def _open(data: str, columns: Columns) -> tuple[Iterator[Table], Columns, str | None]:
    pieces, columns, scored_split, *_ = open_data(data, columns, ("text", "label", "aspect"))
    return (Table.of(*piece[:3]) for piece in pieces), columns, scored_split
