"""Reads DATA, and finds the modality that suits it."""

from collections.abc import Iterator
from dataclasses import replace

from dakit.data.columns import Columns
from dakit.data.domain import Domain
from dakit.data.raw import RawData
from dakit.data.sources import Opened, open_data
from dakit.interfaces.modality import Modality, Table
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError


def read_raw(data: str, columns: Columns | None = None, format: str | None = None) -> RawData:
    opened = _open(data, columns or Columns(), format)
    raw = RawData.of(data, opened.pieces, opened.columns)
    return replace(raw, scored_split=opened.scored_split, paths=opened.paths)


def read_chunks(data: str, columns: Columns, format: str | None = None) -> Iterator[RawData]:
    """The same rows as `read_raw`, a few thousand at a time."""
    opened = _open(data, columns, format)
    for piece in opened.pieces:
        yield replace(RawData.of(data, [piece], opened.columns), paths=opened.paths)


def _open(data: str, columns: Columns, format: str | None) -> Opened:
    roles = {role for modality in catalog().ranked("modality").values() for role in modality.roles}
    return open_data(data, columns, ["label", *sorted(roles)], format)


def detect_kind(table: Table) -> str:
    """The name of the modality that reads a table unless the recipe names another."""
    for name, modality in catalog().ranked("modality").items():
        if modality.suits(table):
            return name
    raise UserError(f"{table.name}: no installed modality reads this kind of data.")


def fitted_modality(raw: RawData, kind: str | None = None) -> Modality:
    """A modality with its default options, fitted on this data alone."""
    modality = catalog().find("modality", kind or detect_kind(raw.tables[0])).load()()
    modality.fit(raw.tables)
    return modality


def load_domain(data: str, columns: Columns | None = None, kind: str | None = None) -> Domain:
    """DATA on its own, with no source whose columns it must match."""
    raw = read_raw(data, columns)
    return Domain.of(raw, fitted_modality(raw, kind))
