"""What is particular to an encoding or a file format."""

import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import dakit
from tests.reading import pieces, saved, write


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "这家饭馆的菜很好吃我们下次还会再来"),
        ("cp1251", "Очень хороший чайник и быстрая доставка"),
        ("shift_jis", "これはとても良い製品だと思います"),
        ("cp1252", "Très bon café à côté"),
    ],
)
def test_other_encodings_are_read_and_named(read, said, encoding, text):
    assert read("a.csv", f"text,label\n{text},x\n".encode(encoding))["text"] == [text]
    assert "a.csv is read as" in said.text


@pytest.mark.parametrize("text", ["é" * 150_000, "1+1 +AOk- ~{ab~}", "\x1b[0m\x01"], ids=len)
def test_utf8_is_read_without_remark(read, said, text):
    assert read("a.txt", f"a{text}") == {"text": [f"a{text}"]}
    assert not said.text


def test_xml_is_read_in_the_encoding_that_it_declares(read):
    xml = """<?xml version="1.0" encoding="{}"?><sentences><sentence><text>ąś</text>
    <aspectTerm term="ąś" polarity="positive"/></sentence></sentences>"""
    assert read("a.xml", xml.format("ISO-8859-2").encode("iso-8859-2"))["text"] == ["ąś"]
    with pytest.raises(dakit.UserError, match="encoding klingon is unknown"):
        read("a.xml", xml.format("klingon"))


def test_bytes_are_text(read, tmp_path):
    frame = pd.DataFrame({"text": ["café".encode()]})
    assert read("a.parquet", saved(frame.to_parquet)) == {"text": ["café"]}


def test_a_workbooks_hidden_sheet_is_no_rival_and_is_named(read, said):
    book = openpyxl.Workbook()
    for sheet, text in ((book.active, "a_x000A_b"), (book.create_sheet("Old"), "c")):
        sheet.append(["text"])
        sheet.append([text])
    book["Old"].sheet_state = "veryHidden"
    assert read("a.xlsx", saved(book.save)) == {"text": ["a\nb"]}
    assert "and not Old" in said.text


def test_reading_leaves_the_csv_modules_limit_alone(tmp_path):
    write(tmp_path, {"a.csv": "text\n" + "x" * 200_000})
    program = (
        "import csv, pathlib, sys, dakit; from dakit_plugins.readers.delimited import Delimited;"
        "[table] = Delimited().read(dakit.DataFile.at(pathlib.Path(sys.argv[1])), ['text']);"
        "print(len(table.text[0]), csv.field_size_limit())"
    )
    out = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.csv"], text=True)
    assert out.split() == ["200000", "131072"]


ASPECTS = {
    "text": ["the wine list beats the soup"] * 2,
    "aspect": ["wine list", "soup"],
    "start": ["4", "24"],
    "end": ["13", "28"],
    "label": ["POS", "NEG"],
}
THREE_LINES = "the $T$ beats the soup\nwine list\nPOS\nthe wine list beats the $T$\nsoup\nNEG\n"
TAGS = "the O -100\nwine B-ASP {0}\nlist I-ASP {0}\nbeats O -100\nthe O -100\nsoup B-ASP {1}\n\n"
TRIPLETS = "####[([1, 2], [3], 'POS'), ([1, 2], [0], 'POS'), ([5], [3], 'NEG')]"
MARKED = "the [B-ASP]wine list[E-ASP] beats the [B-ASP]soup[E-ASP] $LABEL$ POS, NEG"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml.dat", THREE_LINES),
        ("a.dat.apc", THREE_LINES),
        ("a.txt.atepc", TAGS.format("POS", -100) + TAGS.format(-100, "NEG")),
        ("a.txt.inference", MARKED),
        ("a.txt", MARKED),
        ("b.txt", ASPECTS["text"][0] + TRIPLETS),
    ],
    ids=lambda value: value[:12],
)
def test_corpora_of_aspects(read, name, content):
    assert read(name, content) == ASPECTS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "__label__a fine\n__label__a __label__b both", "line 2: a text may have one"),
        ("a.txt", "short####[([7], [0], 'POS')]", "line 1: expected a text, ####"),
        ("a.inference", "[B-ASP]a[E-ASP] $LABEL$ x, y", "a label for each"),
        ("a.atepc", "word O", "line 1: expected a word"),
        ("a.mat", "not matlab", "cannot be read as a MATLAB file"),
        ("a.unknown", "text", "--format"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(dakit.UserError, match=cause):
        read(name, content)


VALUES = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("variables", "part"),
    [
        ({"fts": VALUES, "labels": [1.0, 2.0, 1.0]}, ""),
        ({"xx": scipy.sparse.csc_array(VALUES.T), "yy": [[1], [2], [1]]}, ""),
        ({"X": VALUES, "y": np.array(["1", "2", "1"], object)}, ""),
        ({"A": VALUES, "a": [1, 2, 1], "B": VALUES + 1, "b": [0, 0, 0]}, "#A,a"),
    ],
)
def test_matlab_files(tmp_path, variables, part):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    [(_, _, matrix, _)] = pieces(f"{tmp_path}/a.mat{part}")
    assert scipy.sparse.csr_array(matrix.values).toarray().tolist() == VALUES.tolist()
    assert matrix.labels == ["1", "2", "1"]
    if part:
        with pytest.raises(dakit.UserError, match=r"#FEATURES,LABELS\. It holds: A, a, B, b"):
            pieces(tmp_path / "a.mat")


def test_a_format_overrules_the_ending(read):
    for format in ("csv", ".CSV", "delimited"):
        assert read("export", "text,label\na,x", format) == {"text": ["a"], "label": ["x"]}
    assert read("a.txt", "text\n$T$", "lines") == {"text": ["text", "$T$"]}
    with pytest.raises(dakit.UserError, match="did you mean fasttext"):
        read("a.txt", "a", "fastext")
