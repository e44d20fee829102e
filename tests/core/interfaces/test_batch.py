import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from torch.testing import assert_close

import dakit
from dakit.utils.spreadsheet import as_text, from_text

lengths = st.lists(st.integers(1, 6), min_size=1, max_size=5)


@given(lengths)
def test_reductions_equal_a_loop_over_rows(lengths):
    layout = dakit.Segments(lengths)
    items = torch.randn(layout.total, 3, generator=torch.Generator().manual_seed(0))
    rows = items.split(lengths)
    assert_close(layout.sum(items), torch.stack([row.sum(0) for row in rows]))
    assert_close(layout.mean(items), torch.stack([row.mean(0) for row in rows]))
    assert_close(layout.max(items), torch.stack([row.amax(0) for row in rows]))
    assert_close(layout.softmax(items * 1000), torch.cat([(r * 1000).softmax(0) for r in rows]))
    assert_close(layout.pad(items), torch.nn.utils.rnn.pad_sequence(rows, batch_first=True))
    assert_close(layout.unpad(layout.pad(items)), items)


@given(lengths, st.data())
def test_taking_rows_equals_joining_their_parts(lengths, data):
    layout = dakit.Segments(lengths)
    batch = dakit.Batch(layout, {"t": torch.arange(layout.total)}, {"r": torch.arange(len(layout))})
    ids = data.draw(st.lists(st.integers(0, len(lengths) - 1), min_size=1))
    taken = batch.take(np.array(ids))
    joined = dakit.Batch.join([batch.part(slice(i, i + 1)) for i in ids])
    assert taken.rows["r"].tolist() == ids
    assert taken.tokens["t"].equal(joined.tokens["t"])
    assert taken.layout.lengths.tolist() == [lengths[i] for i in ids]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_macro_f1_is_scikit_learns(pairs):
    true, predicted = zip(*pairs, strict=True)
    assert np.isclose(dakit.macro_f1(true, predicted), f1_score(true, predicted, average="macro"))


@given(st.text("'=+-@1a\t", max_size=5))
def test_spreadsheet_escape_is_reversible_and_leaves_no_formula(cell):
    assert from_text(as_text(cell)) == cell
    assert not as_text(cell).startswith(("=a", "=1", "+a", "-a", "@a"))


def test_every_public_name_loads():
    assert all(getattr(dakit, name) for name in dakit.__all__)
