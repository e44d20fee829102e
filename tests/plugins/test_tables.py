"""Raw tables become clean matrices, and matrices are scaled by what they hold."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import dakit
from dakit_plugins.features.encoders import Feedforward, ScaledFeatures
from dakit_plugins.features.table import FeatureTable


def table(content, **matrix):
    if isinstance(content, dict | pd.DataFrame):
        return [dakit.Table("t", pd.DataFrame(content))]
    cells = pd.DataFrame(index=range(content.shape[0]))
    return [dakit.Table("t", cells, dakit.Matrix(content, **matrix))]


def fitted(content, **options):
    """As a saved run has it."""
    first, loaded = FeatureTable(**options), FeatureTable(**options)
    first.fit(table(content))
    loaded.load_state(json.loads(json.dumps(first.state(), allow_nan=False)))
    return loaded


def matrix(modality, content):
    return modality.read(table(content)).rows.features


def named(modality, content):
    rows = modality.read(table(content)).rows
    return dict(zip(rows.feature_names, rows.features.T.tolist(), strict=True))


def as_file(frame):
    return pd.read_csv(StringIO(frame.to_csv(index=False)), dtype=str, keep_default_na=False)


def patients(rows=40, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "PatientID": random.permutation(rows) + 500,
            "age": random.integers(20, 80, rows),
            "weight": np.where(np.arange(rows) % 7, random.normal(70, 9, rows).round(1), np.nan),
            "smokes": np.arange(rows) % 2 == 0,
            "ward": np.resize(["north", "south", "east", None], rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) * 500, "h"),
            "note": [f"complains of secret{n} since monday" for n in range(rows)],
            "token": [f"k{n}x" for n in range(rows)],
            "site": "A",
            "blank": np.nan,
        }
    )


def test_each_column_gets_a_role_that_is_shown():
    modality = fitted(patients())
    assert modality.decisions()[:8] == [
        "Columns, numbers: age, weight.",
        "Columns, booleans: smokes.",
        "Columns, categories: ward.",
        "Columns, dates: seen.",
        "Columns, side texts: note.",
        "Columns, ignored as identifiers: PatientID, token.",
        "Columns, ignored as constant: site.",
        "Columns, ignored as empty: blank.",
    ]
    reading = modality.read(table(patients().assign(extra="x")))
    assert set(reading.used) == {"age", "weight", "smokes", "ward", "seen", "note"}
    assert reading.notes == {"have a missing cell": patients().iloc[:, :5].isna().any(axis=1).sum()}


@given(st.integers(0, 100), st.integers(1, 11))
def test_a_frame_its_file_its_chunks_and_its_python_form_give_one_matrix(seed, cut):
    source, target = patients(seed=seed), patients(12, seed + 1)
    expected = matrix(fitted(source), target)
    assert (expected.dtype, np.isfinite(expected).all()) == (np.float32, True)
    modality, file = fitted(as_file(source)), as_file(target)
    chunks = [matrix(modality, part) for part in (file[:cut], file[cut:].iloc[:, ::-1])]
    np.testing.assert_array_equal(np.concatenate(chunks), expected)
    tables = table(as_file(source))
    python = modality.as_python(tables, modality.read(tables))
    np.testing.assert_array_equal(matrix(fitted(python), target), expected)


def test_the_state_holds_no_rare_value_and_no_word():
    source = patients()
    source.loc[0, "ward"] = "isolation"
    state = json.dumps(fitted(source).state())
    assert "north" in state
    assert [word for word in ("isolation", "secret", "monday", "k1x") if word in state] == []


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "-2", "1,250"], [1.5, -2, 1.25]),
        (["1,250", "1,000,000", "7"], [1250, 1e6, 7]),
        (["1.250,5", "1.250", "7"], [1250.5, 1250, 7]),
        (["1 250", "1'250.5", "\N{MINUS SIGN}3"], [1250, 1250.5, -3]),
        (["$1,250", "-$5", "($7)"], [1250, -5, -7]),
        (["12,5 €", "3 €", "1.000 €"], [12.5, 3, 1000]),
        (["12%", "0.5 %", "1e2"], [12, 0.5, 100]),
        (["\uff11\uff0e\uff15", "2", "3"], [1.5, 2, 3]),
        (["Yes", "no", "TRUE"], [1, 0, 1]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert named(fitted({"x": cells}), {"x": cells}) == {"x": values}


def test_an_unclear_mark_follows_the_table_then_the_source_or_is_refused():
    german = {"count": ["1.250", "900"], "share": ["0,5", "0,25"]}
    assert named(fitted(german), german)["count"] == [1250, 900]
    assert named(fitted(german), {"count": ["2.500"], "share": ["1"]})["count"] == [2500]
    unclear = {"x": ["1,250", "2,500"]}
    with pytest.raises(dakit.UserError, match="1,250 mark decimals or thousands"):
        fitted(unclear)
    assert named(fitted(unclear, decimal="comma"), unclear) == {"x": [1.25, 2.5]}


def test_a_stray_word_leaves_a_column_numeric_and_is_counted():
    cells = {"x": ["1", "2", "3", "6", "about 4", "?"]}
    modality = fitted(cells)
    assert named(modality, cells) == {"x": [1, 2, 3, 6, 3, 3], "x: missing": [0, 0, 0, 0, 1, 1]}
    notes = modality.read(table(cells)).notes
    assert notes["have something under 'x' that is no number, and counts as missing"] == 1


def test_categories_are_bounded_and_unseen_ones_counted():
    modality = fitted({"c": [*"aaaaabbbbccc", "d"]}, max_categories=2)
    target = {"c": ["b", "A", "c", "new"]}
    expected = {"c=a": [0, 1, 0, 0], "c=b": [1, 0, 0, 0], "c=(other)": [0, 0, 1, 1]}
    assert named(modality, target) == expected
    assert modality.read(table(target)).notes == {"have a rare or unseen value under 'c'": 2}


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y", "%d %B %Y", "%Y-%m-%dT%H:%M:%S+02:00"]
)
def test_dates_in_any_form_give_the_same_features(form):
    days = pd.Series(pd.to_datetime(["2020-03-04", "2020-12-25", "2021-07-01"]))
    written = {"day": days.dt.strftime(form)}
    expected = matrix(fitted({"day": days}), {"day": days})
    np.testing.assert_array_equal(matrix(fitted(written), written), expected)
    np.testing.assert_array_equal(
        matrix(fitted(written), {"day": written["day"][:1]}), expected[:1]
    )


def test_an_unclear_order_of_day_and_month_is_never_guessed():
    unclear = {"day": ["03/04/2020", "05/06/2020"]}
    with pytest.raises(dakit.UserError, match="03/04/2020 have the day or the month first"):
        fitted(unclear)
    modality = fitted(unclear, dates="day-first")
    assert named(modality, unclear) == named(modality, {"day": ["2020-04-03", "2020-06-05"]})
    with pytest.raises(dakit.UserError, match="some dates have the day first"):
        matrix(modality, {"day": ["12/31/2020"]})


def test_an_identifier_takes_a_name_and_fitting_values():
    rows = np.arange(30)
    cells = {"n": rows, "id": rows[::-1], "shop_id": rows % 2, "index": rows / 7, "paid": rows}
    assert list(named(fitted(cells), cells)) == ["index", "paid", "shop_id=0", "shop_id=1"]


def test_given_roles_overrule_guesses_and_must_match():
    cells = {"id": range(6), "Zip": [10, 10, 10, 20, 20, 20], "leak": range(6)}
    modality = fitted(cells, roles={"id": "number", "zip": "category", "leak": "ignore"})
    assert list(named(modality, cells)) == ["id", "Zip=10", "Zip=20"]
    with pytest.raises(dakit.UserError, match=r"names a column 'leek'.*did you mean leak"):
        fitted(cells, roles={"leek": "ignore"})


def test_a_lone_text_column_is_a_side_text_only_if_the_user_says_so():
    cells = patients()[["note"]]
    with pytest.raises(dakit.UserError, match="--text-column"):
        fitted(cells)
    assert matrix(fitted(cells, roles={"note": "text"}, text_width=8), cells).shape == (40, 8)


def test_columns_are_matched_by_name_exactly_first():
    modality = fitted({"x": [1, 2], "X": [3, 4], "Age": [5, 6], 7: [0, 1]})
    assert matrix(modality, {"7": [4], "age": [3], "X": [2], "x": [1]}).tolist() == [[1, 2, 3, 4]]
    with pytest.raises(dakit.UserError, match="the source has a column 'x'"):
        matrix(modality, {"X": [2], "Age": [3], 7: [4]})


def test_plain_numbers_pass_unchanged():
    values = np.c_[np.arange(30), np.ones(30), np.eye(30)].astype(np.float32)
    assert matrix(fitted(values), values) is values
    frame = pd.DataFrame(values[:, 1:])
    np.testing.assert_array_equal(matrix(fitted(frame), frame), values[:, 1:])
    assert len(fitted(pd.DataFrame(np.ones((2, 5000)))).decisions()[0]) < 100


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_gaps_in_arrays_are_filled_and_infinite_rows_left_out(form):
    modality = fitted(np.array([[1.0, 2], [3, 4]]))
    reading = modality.read(table(form([[np.nan, 0], [1e99, 1], [5, 6]])))
    assert sparse.csr_array(reading.rows.features).toarray().tolist() == [[2, 0], [5, 6]]
    assert (list(reading.problems), reading.notes) == ([1], {"have a missing cell": 1})


def test_only_an_open_width_is_padded_or_cut():
    modality = fitted(sparse.csr_array(np.eye(3)))
    assert matrix(modality, sparse.csr_array(np.eye(2))).shape == (2, 3)
    cut = modality.read(table(sparse.csr_array(np.eye(4))))
    assert (cut.rows.features.shape, list(cut.notes.values())) == ((4, 3), [1])
    for other in (table(np.eye(4)), table(sparse.csr_array(np.eye(4)), states_width=True)):
        with pytest.raises(dakit.UserError, match="source has 3 features, and these rows 4"):
            modality.read(other)


def test_the_simplest_state_reads_by_folded_name_or_by_place():
    modality = FeatureTable()
    modality.load_state({"numbers": ["a", "b"], "width": 2, "fill": []})
    assert matrix(modality, {"B": ["2"], "A": ["1"]}).tolist() == [[1, 2]]
    modality.load_state({"numbers": [], "width": 2, "fill": [7.0, 8.0]})
    assert matrix(modality, {"id": [0, 1], "p": [1, 2], "q": [2, None]}).tolist() == [
        [1, 2],
        [2, 8],
    ]


def rows_of(values):
    return fitted(values).read(table(values)).rows


def prepared(encoder, values):
    preprocessor = encoder.preprocessor()
    preprocessor.fit(dakit.Corpus([rows_of(values)]))
    encoder.setup(preprocessor)
    return preprocessor


def scaled(source, target=None, **options):
    preprocessor = prepared(encoder := ScaledFeatures(**options), source)
    return encoder(preprocessor(rows_of(source if target is None else target))).features.numpy()


RANDOM = np.random.default_rng(0)
ONE_HOT = np.eye(400)[RANDOM.integers(400, size=600)]
AGES = RANDOM.integers(20, 70, (600, 2))
COUNTS = RANDOM.poisson(RANDOM.uniform(1, 9, (600, 1)) / np.arange(1, 401))
PIXELS = RANDOM.integers(256, size=(600, 64)) * (RANDOM.random((600, 64)) < 0.15)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("values", "decision"),
    [
        (np.c_[AGES, ONE_HOT[:, :14]], "are standardised"),
        (np.c_[AGES, ONE_HOT], "are standardised"),
        (np.c_[AGES % 4, ONE_HOT], "are standardised"),
        (np.c_[AGES, COUNTS], "are standardised"),
        (np.c_[ONE_HOT, ONE_HOT[::-1]], "are standardised"),
        (COUNTS, "TF-IDF"),
        (COUNTS > 0, "TF-IDF"),
        (PIXELS, "pixels"),
        (PIXELS / 255, "pixels"),
    ],
)
def test_the_scale_follows_from_the_values(form, values, decision):
    assert decision in prepared(ScaledFeatures(), form(values)).decisions()[0]


@pytest.mark.parametrize("indicators", [14, 400])
def test_measurements_are_standardised_and_rare_indicators_stay_small(indicators):
    features = scaled(np.c_[AGES + 2000, ONE_HOT[:, :indicators]])
    np.testing.assert_allclose(features[:, :2], (AGES - AGES.mean(0)) / AGES.std(0), atol=1e-4)
    assert np.abs(features[:, 2:]).max() == pytest.approx(2, abs=0.01)


def test_a_far_value_in_a_nearly_constant_column_stays_small_and_in_order():
    source = np.c_[RANDOM.normal(5, 1e-4, 50), np.full(50, 3)]
    features = scaled(source, np.array([[6, 3], [600, 9]]))
    assert 8 < features[0, 0] < features[1, 0] < 25
    assert not features[:, 1].any()


def test_only_the_commonest_columns_that_some_row_has_get_weights():
    wide = sparse.csr_array(([1, 1, 2, 1], ([0, 1, 2, 3], [1, 2, 1, 2**22 - 1])))
    prepared(encoder := Feedforward(hidden=4), wide)
    assert encoder.weight.shape == (3, 4)
    assert scaled(wide, scale="none", max_features=1).tolist() == [[1], [0], [2], [0]]


def test_batch_norm_uses_the_batch_unless_it_has_one_row():
    batch = prepared(encoder := Feedforward(layers=2, norm="batch"), AGES)(rows_of(AGES))
    alone = encoder(batch.part(slice(1))).features
    assert torch.equal(alone, encoder.eval()(batch.part(slice(1))).features)
    assert not torch.allclose(alone, encoder.train()(batch).features[:1])


@pytest.mark.parametrize("values", [RANDOM.normal(size=(600, 5)), COUNTS], ids=["dense", "sparse"])
def test_strong_noise_changes_the_stated_share_of_cells(values):
    batch = prepared(encoder := Feedforward(corruption=0.4), values)(rows_of(values))
    torch.manual_seed(0)
    changed = encoder.perturb(batch).tokens["values"] != batch.tokens["values"]
    assert changed.float().mean().item() == pytest.approx(0.4, abs=0.04)
