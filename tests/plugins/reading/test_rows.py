"""One row in gives one row out, in every format; and whatever is skipped is said."""

import csv
import json
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dakit
from tests.reading import cells, saved, write


def as_csv(frame, **dialect):
    csv.writer(text := StringIO(), **dialect).writerows([frame.columns, *frame.to_numpy()])
    return text.getvalue()


def as_workbook(frame):
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.to_numpy()]:
        book.active.append(list(row))
    return saved(book.save)


WRITERS = {
    "commas.csv": as_csv,
    "quoted.csv": partial(as_csv, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "semicolons.csv": partial(as_csv, delimiter=";"),
    "utf16.csv": lambda frame: as_csv(frame).encode("utf-16"),
    "tabs.tsv": partial(as_csv, delimiter="\t"),
    "lines.jsonl": lambda frame: frame.to_json(orient="records", lines=True, force_ascii=False),
    "table.parquet": lambda frame: saved(frame.to_parquet),
    "book.xlsx": as_workbook,
} | {
    f"{orient}.json": partial(pd.DataFrame.to_json, orient=orient)
    for orient in ("records", "columns", "index", "split", "table")
}
WORDS = ["text", "NA", "good", " ", ",", ";", "|", '"', "'", "é", "好", "1.10", "#", "\\", "\u2028"]
LABELS = st.sampled_from(["pos", "NA", "text", "1.10", "007", "é", "-1"])


def texts(*more):
    return st.lists(st.sampled_from([*WORDS, *more]), max_size=5).map("".join)


@pytest.mark.parametrize("name", WRITERS)
@given(st.lists(st.tuples(texts("\n"), LABELS), min_size=1, max_size=6), st.permutations([0, 1]))
def test_texts_and_labels_come_back_as_written(name, rows, order):
    frame = pd.DataFrame(rows, columns=["text", "label"]).iloc[:, order]
    with TemporaryDirectory() as folder:
        write(Path(folder), {name: WRITERS[name](frame)})
        found = cells(Path(folder, name))
    assert {column: found[column] for column in frame} == frame.to_dict("list")


# A sheet does not store its last empty rows, and one column shows no semicolon.
@pytest.mark.parametrize("name", sorted(set(WRITERS) - {"book.xlsx", "semicolons.csv"}))
@given(st.lists(texts().filter(lambda t: t == "text" or "text" not in t), min_size=1, max_size=6))
def test_a_single_column_keeps_its_empty_rows_and_its_own_name(name, rows):
    with TemporaryDirectory() as folder:
        write(Path(folder), {name: WRITERS[name](pd.DataFrame({"text": rows}))})
        assert cells(Path(folder, name))["text"] == rows


@given(
    st.lists(
        st.tuples(texts().map(lambda text: f"a{text}z".replace("text", "words")), LABELS),
        min_size=1,
        max_size=6,
    )
)
def test_line_formats_and_folders_keep_their_rows(rows):
    expected = {"text": [text for text, _ in rows], "label": [label for _, label in rows]}
    files = {
        "fast.txt": "".join(f"__label__{label} {text}\n" for text, label in rows),
        "unquoted.tsv": "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows),
        "plain.txt": "\n".join(expected["text"]),
    } | {f"docs/{label}/{n}.txt": text for n, (text, label) in enumerate(rows)}
    with TemporaryDirectory() as name:
        write(folder := Path(name), files)
        assert cells(folder / "fast.txt") == cells(folder / "unquoted.tsv") == expected
        assert cells(folder / "plain.txt") == {"text": expected["text"]}
        documents = cells(folder / "docs", "text-files")
    assert sorted(zip(documents["text"], documents["label"], strict=True)) == sorted(rows)


def test_rows_keep_their_order_and_columns_across_chunks(read, monkeypatch):
    monkeypatch.setattr(dakit.Reader, "CHUNK_ROWS", 2)
    rows = [{"text": "a", "label": "x"}, {"text": "b"}, {"text": "c"}]
    expected = {"text": ["a", "b", "c"], "label": ["x", "", ""]}
    assert read("a.jsonl", "\n".join(map(json.dumps, rows))) == expected
    assert read("a.csv", "text,label\na,x\nb\nc,") == expected


def test_skipped_rows_are_counted(read, said):
    found = read("a.csv", "My reviews\ntext,label\na,x\n\n,\ntext,label\nb,y\n")
    assert found == {"text": ["a", "b"], "label": ["x", "y"]}
    assert "1 above the table, 2 empty, 1 repeating the header" in said.text


def test_a_blank_line_in_one_column_is_a_row(read):
    rows = ["a", "", "b"]
    assert read("a.csv", "text\na\n\nb\n")["text"] == rows
    assert read("a.xlsx", as_workbook(pd.DataFrame({"text": rows})))["text"] == rows


def test_a_carriage_return_in_a_cell_stays(read):
    assert read("a.csv", 'text,label\n"a\rb",x\n')["text"] == ["a\rb"]
    assert read("b.csv", 'text,label\r"a\nb",x\rc,y\r')["text"] == ["a\nb", "c"]


def test_spaces_after_separators_are_dropped_only_as_a_style(read):
    assert read("a.csv", "label,text\nx, indented")["text"] == [" indented"]
    assert read("b.csv", 'label, text\nx, "a, b"')["text"] == ["a, b"]


def test_stray_quotes_in_a_tsv_join_no_rows(read):
    rows = ['"Fine, they said', "plain", 'only 12"', "last"]
    assert read("a.tsv", "text\tlabel\n" + "".join(f"{row}\tx\n" for row in rows))["text"] == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "nice case,voice\nstiff keys,text"),
        ("a.csv", "stiff keys,text\nnice case,voice"),
        ("a.txt", "nice, cheap\t1\nstiff keys\t0"),
    ],
)
def test_columns_asked_by_number_lose_no_row_to_a_header(read, name, content):
    found = read(name, content, text=["1"], label=["2"])
    assert (list(found), len(found["1"])) == (["1", "2"], 2)


def test_a_run_that_remembers_numbers_still_reads_a_header_or_plain_texts(read):
    numbers = {"text": ["1"], "label": ["2"]}
    assert read("a.csv", "id,text\n7,good", **numbers) == {"id": ["7"], "text": ["good"]}
    assert read("a.txt", "nice, cheap\nbad, slow", **numbers)["text"][0] == "nice, cheap"


def test_fasttext_may_start_with_an_unlabelled_line(read):
    assert read("a.txt", "bare\n__label__x a\nb __label__y")["label"] == ["", "x", "y"]


def test_a_value_that_is_a_columns_name_is_no_header(read):
    assert read("a.csv", "size,kind\n1,photo\n2,text\n3,voice")["size"] == ["1", "2", "3"]
    lines = ["Good for maps, text, music", "slow", "small, light"]
    assert read("a.txt", "\n".join(lines)) == {"text": lines}
    assert read("b.txt", lines[0]) == {"text": lines[:1]}


def test_a_table_of_features_without_a_header_loses_no_row(read, said):
    assert read("a.csv", "5.1,,iris\n4.9,3,rose\n4.7,2,iris")["1"] == ["5.1", "4.9", "4.7"]
    assert "has no header" in said.text


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", [[], ["a", "b"]])
def test_numpys_text_files_are_tables(read, delimiter, header):
    content = saved(np.savetxt, np.eye(2), delimiter=delimiter, header=delimiter.join(header))
    found = read("a.txt", content)
    assert list(found) == (header or ["1", "2"])
    assert np.float64(list(found.values())).tolist() == np.eye(2).tolist()
