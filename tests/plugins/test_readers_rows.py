"""One row in gives one row out, in every format; and whatever is skipped is said."""

import csv
import json
import logging
import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import dakit
from dakit.data.columns import Columns
from dakit.data.named import NamedSet
from dakit.data.sources import open_data

ROLES = ("text", "label", "aspect")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def pieces(path, format=None, **columns):
    return list(open_data(str(path), Columns(**columns), ROLES, format).pieces)


def cells(path, format=None, **columns):
    """Each column's cells, through all the files."""
    frames = [piece.content for piece in pieces(path, format, **columns)]
    return pd.concat(frames).drop(columns=dakit.Reader.MENTIONS, errors="ignore").to_dict("list")


@pytest.fixture(autouse=True)
def said(caplog, monkeypatch):
    for name in ("dakit", "dakit_plugins"):
        monkeypatch.setattr(logging.getLogger(name), "propagate", True)
        caplog.set_level(logging.INFO, name)
    return caplog


@pytest.fixture
def read(tmp_path):
    def read(name, content, format=None, **columns):
        write(tmp_path, {name: content})
        return cells(tmp_path / name, format, **columns)

    return read


def saved(save, *arguments, **options):
    save(content := BytesIO(), *arguments, **options)
    return content.getvalue()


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


def rows_of(folder, names, format=None):
    """Each row of a folder of these files, as its split, its file and its label."""
    write(folder, dict.fromkeys(names.split(), "two\nlines\n"))
    return [
        " ".join([piece.split, row.get("image") or row["file"], row.get("label", "")]).strip()
        for piece in pieces(folder, format)
        for row in piece.content.to_dict("records")
    ]


@pytest.mark.parametrize("ending", [".txt", ".JPG"])
@pytest.mark.parametrize(
    ("names", "rows"),
    [
        ("b/1* a/2*", ["train a/2* a", "train b/1* b"]),
        ("1* 2* 3*", ["train 1*", "train 2*", "train 3*"]),
        ("bus/1* train/2*", ["train bus/1* bus", "train train/2* train"]),
        ("set/a/1* set/b/2*", ["train set/a/1* a", "train set/b/2* b"]),
        ("data/1* data/2* data/3*", ["train data/1*", "train data/2*", "train data/3*"]),
        (
            "test/a/1* val/b/2* train/unsup/3*",
            ["train train/unsup/3*", "dev val/b/2* b", "test test/a/1* a"],
        ),
        (
            "train/a/1* train/b/2* test/3*",
            ["train train/a/1* a", "train train/b/2* b", "test test/3*"],
        ),
    ],
)
def test_folders_of_documents_and_images(tmp_path, ending, names, rows):
    assert rows_of(tmp_path, names.replace("*", ending)) == [r.replace("*", ending) for r in rows]


def test_a_document_is_its_whole_file_in_a_folder_or_an_archive(tmp_path, said):
    files = {"a/1": "two\nlines\n", "a/2.txt": "", "b/3.txt": "Très bon café".encode("cp1252")}
    write(tmp_path / "set", files)
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    expected = {"file": [*files], "text": ["two\nlines", "", "Très bon café"], "label": [*"aab"]}
    assert cells(tmp_path / "set") == cells(tmp_path / "set.zip") == expected
    assert "files read 1 as cp1252" in said.text


@pytest.mark.parametrize(
    ("names", "unread"),
    [
        ("a/1.png a/2.png b/3.png b/4.png", "a/clip.mp4 notes.txt list.csv"),
        ("train/a/1.txt train/b/2.txt", "train/urls.txt extra/a/3.txt README"),
        ("train.csv test.csv", "other.csv test.csv.bak README.md .old.csv"),
        ("a.csv b.csv", "_SUCCESS desktop.ini more/"),
        ("train/0.csv test/0.csv", "extra/0.csv"),
        ("license_train.csv license_test.csv", "LICENSE"),
    ],
)
def test_every_file_of_a_folder_is_read_or_named(tmp_path, said, names, unread):
    files = f"{names} {unread} ".replace("/ ", "/c.csv ").split()
    write(tmp_path, dict.fromkeys(files, "text,label\na,x"))
    opened = open_data(str(tmp_path), Columns(), ROLES)
    assert sum(len(piece.content) for piece in opened.pieces) == len(names.split())
    assert {tmp_path / name for name in ["", *names.split()]} <= set(opened.paths)
    assert [name for name in unread.split() if name not in said.text] == []


def test_text_files_that_are_splits_or_tables_are_read_by_line(tmp_path):
    write(tmp_path / "a", dict.fromkeys(["train.txt", "dev.txt", "test.txt"], "one\ntwo"))
    write(tmp_path / "b", dict.fromkeys(["1.txt", "2.txt", "3.txt"], "text\tlabel\none\tx\ntwo\ty"))
    write(tmp_path / "c", dict.fromkeys(["1.txt", "2.txt", "3.txt"], "one\ntwo"))
    for name, format in (("a", None), ("b", None), ("c", "lines")):
        assert cells(tmp_path / name, format)["text"] == ["one", "two"] * 3


def test_a_table_beside_its_images_is_read_from_its_own_folder(tmp_path):
    write(
        tmp_path, {"a.csv": "image,label\nimages/1.png,x", "images/1.png": "", "images/2.png": ""}
    )
    [piece] = pieces(tmp_path)
    assert (piece.folder, piece.content["label"].tolist()) == (tmp_path, ["x"])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_since_a_file_is_read_more_than_once(tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    with pytest.raises(dakit.UserError, match="is a pipe"):
        pieces(tmp_path / "a.csv")


def test_a_failed_download_names_the_servers_answer(monkeypatch):
    import pooch

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(429)

    monkeypatch.delenv("DAKIT_DATA", raising=False)
    level = pooch.get_logger().level
    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        file = {"url": f"http://127.0.0.1:{server.server_port}/a.csv", "sha256": "0" * 64}
        with pytest.raises(dakit.UserError, match="answered 429 Too Many Requests"):
            NamedSet("busy", "", "", {"a.csv": file}).paths()
    assert pooch.get_logger().level == level
