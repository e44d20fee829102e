"""Picks the rows that are most worth labelling, as a table to fill in."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from dakit.assessment.identity import TrainedRows, row_keys
from dakit.assessment.labelled import CHANCE, LABEL, ROW
from dakit.assessment.observation import SAMPLE_ROWS, Observation
from dakit.assessment.picking import Lottery
from dakit.data.domain import Domain
from dakit.data.raw import RawData
from dakit.interfaces.modality import Modality, Reading
from dakit.interfaces.rows import Rows
from dakit.runs.assessing import require_rows
from dakit.runs.run import Run
from dakit.training.isolation import isolated
from dakit.utils.errors import UserError
from dakit.utils.spreadsheet import column_key

log = logging.getLogger(__name__)

_CANDIDATES_A_ROW = 4
Ids = NDArray[np.int64]


def pick(
    run: Run,
    raw: RawData,
    domain: Domain,
    count: int,
    labelled: Rows | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Every input column, then the row's number, its chance and an empty label.

    `domain` is what the run's modality made of `raw`. The index counts the input's rows from 0.
    """
    run.require_assessable()
    require_rows(domain)
    if count < 1:
        raise UserError(f"Pick at least 1 row, not {count}.")
    random = np.random.default_rng(seed)
    candidates, copies = _distinct(domain, _unlabelled(run, domain, count, labelled), random)
    if len(candidates) < count:
        log.warning("Only %d distinct rows are left to label, so all are picked.", len(candidates))
    size = min(len(candidates), max(SAMPLE_ROWS, _CANDIDATES_A_ROW * count))
    pool = np.sort(random.permutation(len(candidates))[:size])
    with isolated(str(run.model.device)):
        seen = Observation.of(run.model, domain.rows.take(candidates[pool].tolist()), most=size)
        lottery = Lottery.of(run.opinions(seen), copies[pool], min(count, size))
    drawn = lottery.draw(random)
    chances = lottery.chances[drawn] / copies[pool[drawn]] * size / len(candidates)
    table = _input_columns(raw, domain, run.model.modality, candidates[pool[drawn]])
    rounded = [float(f"{chance:.6g}") for chance in chances]
    return table.assign(**{ROW: table.index + 1, CHANCE: rounded, LABEL: ""})


def _unlabelled(run: Run, domain: Domain, count: int, labelled: Rows | None) -> Ids:
    known = run.trained.include(domain.rows)
    if labelled:
        known |= TrainedRows().with_labelled(labelled).were_labelled(domain.rows)
    written = np.array(list(map(bool, domain.written_labels)))
    if (~written & ~known).sum() >= count or 2 * written.sum() <= len(written):
        known |= written
    else:
        log.warning("%s is labelled already. Rows are picked as if it were not.", domain.name)
    if known.all():
        raise UserError(f"{domain.name}: every row is labelled already, or trained this model.")
    return np.flatnonzero(~known)


def _distinct(domain: Domain, ids: Ids, random: np.random.Generator) -> tuple[Ids, Ids]:
    """One of each row's copies, at random, and how many there are."""
    shuffled = random.permutation(ids)
    _, first, copies = np.unique(row_keys(domain.rows)[shuffled], True, return_counts=True)
    order = shuffled[first].argsort()
    return shuffled[first][order], copies[order]


def _input_columns(raw: RawData, domain: Domain, modality: Modality, ids: Ids) -> pd.DataFrame:
    """With all that reading the rows again needs, wherever the table is saved."""
    table = domain.table.iloc[np.array(domain.places)[ids]]
    table = table[[name for name in table if column_key(name) not in (ROW, CHANCE, LABEL)]]
    first, pictures = raw.tables[0], set(modality.pictures) & set(modality.roles)
    if first.matrix is None and not pictures:
        return table
    given = modality.as_python(raw.tables, Reading(domain.rows, domain.problems))
    if first.matrix is None:
        # The paths in a table start from its own folder, and these from the root.
        return table.assign(**{first.require(role): given[role].array[ids] for role in pictures})
    if isinstance(given, pd.DataFrame):
        return given.iloc[ids].set_axis(table.index)
    values = given[ids].toarray() if sparse.issparse(given) else given[ids]
    names = [f"feature_{number + 1}" for number in range(values.shape[1])]
    return pd.DataFrame(values, table.index, names)
