"""The contract of modalities."""

import json
from copy import deepcopy
from dataclasses import replace

from hypothesis import strategies as st

from dakit.interfaces.modality import Modality, Reading, Table
from dakit.interfaces.rows import Rows
from dakit.testing.contract import Contract, Rule, expect, through_json
from dakit.utils.errors import UserError

Classes = list[int]

_CLASSES = [0, 1, 2] * 8
# A shorter cell may be a category's name, which the state has to hold.
_QUOTED_LENGTH = 20


class ModalityContract(Contract):
    """The modality is fitted on its sample of the source. An input is a target sample's classes."""

    def strategy(self) -> st.SearchStrategy[Classes]:
        return st.lists(st.integers(0, 2), min_size=1, max_size=4)

    def typical(self) -> list[Classes]:
        return [_CLASSES[:7]]

    def fitted(self) -> Modality:
        modality: Modality = self.build()
        modality.fit([modality.sample("source", _CLASSES)])
        return modality

    def rules(self) -> list[Rule]:
        return [
            Rule("one row in, one row out", rows_are_counted),
            Rule("empty cells", empty_cells, "typical"),
            Rule("chunks", chunks_equal_the_whole, "typical"),
            Rule("deterministic", deterministic, "typical"),
            Rule("inputs unchanged", leaves_inputs_alone, "typical"),
            Rule("state round trip", state_round_trip, "typical"),
            Rule("state holds no row", state_holds_no_row, "once"),
            Rule("shown as text", shown_as_text, "typical"),
        ]


def _slice(table: Table, rows: slice) -> Table:
    matrix = table.matrix and table.matrix._replace(values=table.matrix.values[rows], labels=None)
    return replace(table, cells=table.cells.iloc[rows], matrix=matrix)


def _expect_counted(reading: Reading, rows: int) -> None:
    usable, problems = len(reading.rows), len(set(reading.problems) & set(range(rows)))
    expect(
        usable + problems == rows,
        f"{rows} rows give {usable} rows and {problems} problems; list each row that is left out",
    )


def rows_are_counted(contract: ModalityContract, classes: Classes) -> None:
    modality = contract.fitted()
    table = modality.sample("target", classes)
    expect(len(table) == len(classes), f"`sample` gives {len(table)} rows for {len(classes)}")
    reading = modality.read([table])
    _expect_counted(reading, len(table))
    expect(not reading.problems, f"it cannot use its own sample: {dict(reading.problems)}")
    expect(reading.rows.kind == modality.kind, f"its rows are of the kind {reading.rows.kind!r}")
    for name, column in reading.rows.columns.items():
        entries = column.shape[0] if hasattr(column, "shape") else len(column)
        expect(entries == len(table), f"the column {name} has {entries} entries for {len(table)}")


def empty_cells(contract: ModalityContract, classes: Classes) -> None:
    modality = contract.fitted()
    table = modality.sample("target", classes)
    cells = table.cells.astype(object)
    cells.iloc[1] = ""
    try:
        reading = modality.read([replace(table, cells=cells)])
    except UserError:
        return
    _expect_counted(reading, len(table))


def chunks_equal_the_whole(contract: ModalityContract, classes: Classes) -> None:
    modality = contract.fitted()
    table = modality.sample("target", classes)
    chunks = [_slice(table, rows) for rows in (slice(1), slice(1, 4), slice(4, None))]
    whole, apart = modality.read([table]).rows, [modality.read([chunk]).rows for chunk in chunks]
    expect(modality.read(chunks).rows == whole, "a table gives other rows when it comes in parts")
    expect(
        Rows.join(apart) == whole,
        "a row is read differently alone and among others; learn from the data only in `fit`",
    )


def deterministic(contract: ModalityContract, classes: Classes) -> None:
    first, second = (
        modality.read([modality.sample("target", classes)]).rows
        for modality in (contract.fitted(), contract.fitted())
    )
    expect(first == second, "sampled and read twice, the rows differ")


def leaves_inputs_alone(contract: ModalityContract, classes: Classes) -> None:
    modality = contract.build()
    table = modality.sample("source", _CLASSES)
    cells = deepcopy(table.cells)
    expect(modality.suits(table), "it does not suit its own sample")
    modality.fit([table])
    state = deepcopy(modality.state())
    modality.read([table])
    modality.read([modality.sample("target", classes)])
    expect(table.cells.equals(cells), "it changes the table in place")
    expect(modality.state() == state, "reading changes its state")


def state_round_trip(contract: ModalityContract, classes: Classes) -> None:
    fitted, restored = contract.fitted(), contract.build()
    restored.load_state(through_json(fitted.state()))
    table = fitted.sample("target", classes)
    same = fitted.read([table]).rows == restored.read([table]).rows
    expect(same, "restored from its state, it reads other rows")


def state_holds_no_row(contract: ModalityContract, _: None) -> None:
    modality = contract.fitted()
    saved = json.dumps(through_json(modality.state()))
    for cell in modality.sample("source", _CLASSES).cells.to_numpy().ravel():
        if isinstance(cell, str) and len(cell) >= _QUOTED_LENGTH:
            expect(json.dumps(cell)[1:-1] not in saved, f"its state quotes the cell {cell[:60]!r}")


def shown_as_text(contract: ModalityContract, classes: Classes) -> None:
    modality = contract.fitted()
    rows = modality.read([modality.sample("target", classes)]).rows
    lines = [*modality.show(rows, 0).values(), *modality.summarise(rows).values()]
    for line in (*lines, *modality.decisions()):
        expect(isinstance(line, str), f"it shows a {type(line).__name__}, not a string")
