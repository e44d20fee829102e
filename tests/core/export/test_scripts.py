"""The code that an export runs in place of pandas and scikit-learn reads cells as they do."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32

import dakit
from dakit.export.runtime import read_file
from dakit.export.standalone import standalone
from dakit_plugins.features.dates import parse_dates
from dakit_plugins.features.exported_table import days_since_2000, murmur_hash
from dakit_plugins.features.table import FeatureTable

DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%b %d, %Y",
    "%d-%b-%y",
    "%b %Y",
]
TIMES = ["", " %H:%M", "T%H:%M:%S.%f", " %I:%M %p", " %H:%M:%S+02:00"]


def assert_same_day(value):
    expected = (parse_dates([value], "day-first")[0] - pd.Timestamp(2000, 1, 1)) / pd.Timedelta(
        "1D"
    )
    np.testing.assert_allclose(days_since_2000(value, day_first=True), expected, err_msg=value)


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)))
def test_dates_are_read_as_predict_reads_them(time):
    for day in DAYS:
        for clock in TIMES[: 1 if day == "%b %Y" else None]:
            assert_same_day(time.strftime(day + clock))


@pytest.mark.parametrize(
    "value", ["", "soon", "20200229", "2020-02", "2021-02-30", "Sept. 3, 2020", "2020-01-01 25:00"]
)
def test_odd_dates_are_read_as_predict_reads_them(value):
    assert_same_day(value)


@given(st.text())
def test_words_are_hashed_as_scikit_learn_hashes_them(word):
    assert murmur_hash(word) == murmurhash3_32(word)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234", "2,5", "?"],
        ["1.234", "$7", "(3)"],
        ["yes", "12%", "2024_01"],
        [1.234, None, 3],
        pd.array([1.234, pd.NA, 3], "Float64"),
        pd.to_timedelta([1, None, 3], "h"),
    ],
)
@pytest.mark.parametrize("source", [["1", "2.5", ""], ["1,234", "2,5", "3"]])
def test_numbers_are_read_as_predict_reads_them(source, cells):
    modality = FeatureTable()
    modality.fit([dakit.Table("source", pd.DataFrame({"x": source}))])
    table = pd.DataFrame({"X": cells})
    found = modality.exportable()({"X": list(table["X"])}, Path())["features"]
    np.testing.assert_array_equal(found, modality.read([dakit.Table("new", table)]).rows.features)


@pytest.mark.parametrize(
    ("content", "message"), [("a,b\n1\n", "row 1 has 1 cells"), ("a,a\n1,2\n", "the same name")]
)
def test_a_crooked_file_is_refused(tmp_path, content, message):
    (tmp_path / "rows.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_file(tmp_path / "rows.csv")


def test_only_what_a_function_uses_is_copied():
    code = standalone([days_since_2000], "Dates.")
    assert code.modules == ["numpy"]
    exec(code.source, namespace := {})
    assert namespace["days_since_2000"]("3 Jan 2000", False) == 2
    assert "murmur_hash" not in namespace
