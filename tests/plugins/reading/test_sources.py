"""Where files come from: folders, archives, pipes and downloads."""

import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import dakit
from dakit.data.columns import Columns
from dakit.data.named import NamedSet
from dakit.data.sources import open_data
from tests.reading import ROLES, cells, pieces, write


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
