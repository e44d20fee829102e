"""Finds the source's columns in another table."""

from collections import defaultdict
from collections.abc import Iterable

import dakit


def match_columns(wanted: Iterable[str], names: Iterable[str], file: str, asker: str) -> list[str]:
    """The column for each wanted name: its own or, failing that, the only one alike in case."""
    wanted, present = list(wanted), dict.fromkeys(names)
    if not (absent := [name for name in wanted if name not in present]):
        return wanted
    spare, taken, found = defaultdict(list), set(wanted), {}
    for name in present:
        if name not in taken:
            spare[dakit.column_key(name)].append(name)
    for name in absent:
        if len(alike := spare.pop(dakit.column_key(name), [])) != 1:
            others = [other for other in present if other not in taken][:50]
            hint = f"; {dakit.suggest(name, others)}" if others else "."
            raise dakit.UserError(
                f"{file}: {asker} a column {name!r}, and this table does not{hint}"
            )
        found[name] = alike[0]
    return [found.get(name, name) for name in wanted]
