import gzip
import tracemalloc
import zipfile
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import dakit
from dakit.data.columns import Columns
from dakit.data.loading import load_domain
from dakit.registry.catalog import catalog

TEXTS = ('Café, "très" bon; €5', "NA", "two\nlines")
CSV = 'text,label\n"Café, ""très"" bon; €5",5\nNA,1\n"two\nlines",3\n'
FORMS = {
    "clean.csv": CSV.encode(),
    "bom-crlf.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "windows.CSV": CSV.encode("cp1252"),
    "titled.csv": ("My reviews\n,\n" + CSV.replace("NA", ",\n\nNA")).encode(),
    "semicolons.csv": (
        'sep=;\n Label ;TEXT;\n5;"Café, ""très"" bon; €5";\n1;NA;\n3;"two\nlines";'
    ).encode(),
    "tabs.tsv": 'text\tlabel\nCafé, "très" bon; €5\t5\nNA\t1\n"two\nlines"\t3'.encode(),
    "lines.jsonl": b'{"text": "Caf\\u00e9, \\"tr\\u00e8s\\" bon; \\u20ac5", "label": 5}\n\n'
    b'{"text": "NA", "label": "1"}\n{"label": 3, "text": "two\\nlines"}',
}
FRAME = pd.DataFrame({"Text": TEXTS, "label": [5, 1, 3]})


def saved(save, *arguments, **options):
    save(content := BytesIO(), *arguments, **options)
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


ROWS = [["My reviews"], [], [None, "Text", "label"], *([None, *row] for row in FRAME.to_numpy())]
FORMS |= {
    "unicode-text.txt": FORMS["tabs.tsv"].decode().encode("utf-16"),
    "list.json": FRAME.to_json(orient="records", indent=2, force_ascii=False).encode("cp1252"),
    "columns.json": FRAME.to_json().encode(),
    "wrapped.json": FRAME.to_json(orient="table").encode(),
    "lines.json": FRAME.to_json(orient="records", lines=True).encode("utf-16"),
    "table.parquet": saved(FRAME.to_parquet),
    "book.xlsx": workbook(Notes=[["About these"]], Reviews=ROWS),
}
XML = """<sentences><sentence><text>Good soup &amp; bread</text><aspectTerms>
<aspectTerm term="soup" polarity="positive" from="5" to="9"/>
<aspectTerm term="bread" polarity="conflict" from="12" to="17"/>
</aspectTerms></sentence></sentences>"""
REVIEW = (
    "<review>\n<rating>\n2.0\n</rating>\n<review_text>\n1 < 2 & \x1a\n</review_text>\n</review>\n"
)


@pytest.fixture
def load(tmp_path):
    def load(name, content, **columns):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_domain(str(tmp_path / name), Columns(**columns))

    return load


def zipped(name, content):
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("packing", ["", ".gz", ".zip"])
@pytest.mark.parametrize("name", FORMS)
def test_a_table_as_people_save_it(load, tmp_path, name, packing):
    packed = {"": FORMS[name], ".gz": gzip.compress(FORMS[name]), ".zip": zipped(name, FORMS[name])}
    domain = load(name + packing, packed[packing])
    assert (domain.rows.texts, domain.labels, domain.problems) == (TEXTS, ["5", "1", "3"], {})
    frame, labels = dakit.read(tmp_path / (name + packing))
    assert (tuple(frame["text"]), labels.tolist()) == (TEXTS, domain.labels)


def test_a_table_with_no_header_or_no_quoting(load):
    assert load("a.csv", "5,good\n1,bad", text=["2"], label=["1"]).labels == ["5", "1"]
    assert load("a.tsv", 'text\tlabel\n"Great" soup\t5').rows.texts == ('"Great" soup',)


def test_windows_1252_that_shows_only_late_in_a_file(load):
    content = ("text\n" + "plain\n" * 30_000 + "café").encode("cp1252")
    assert load("a.csv", content).rows.texts[-1] == "café"


def test_plain_text_has_a_row_for_each_line(load):
    domain = load("a.txt", 'Good, "really"\r\n\r\nNA\r\n')
    assert (domain.rows.texts, domain.problems) == (('Good, "really"', "NA"), {1: "empty text"})


def test_a_workbook_with_two_tables_asks_which(load, tmp_path):
    with pytest.raises(dakit.UserError, match=r"'Old', 'New', as .*a.xlsx#NAME"):
        load("a.xlsx", workbook(Old=ROWS, New=ROWS[:-1]))
    assert load_domain(f"{tmp_path}/a.xlsx#New").rows.texts == TEXTS[:2]


VALUES = np.array([[0.5, 0], [0, -2]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ",id,x,y,label\n0,7,0.5,0,1\n1,8,0,-2e0,2"),
        ("a.csv", "x;y;label\n0,5;0;1\n0;-2;2"),
        ("a.csv", "0,1\n0.5,0\n0,-2"),
        ("a.csv", "0,5;0,0\n0,0;-2,0"),
        ("a.npy", saved(np.save, VALUES)),
        ("a.npz", saved(np.savez, X=VALUES, y=[1, 2])),
        ("a.npz", saved(scipy.sparse.save_npz, scipy.sparse.coo_array(VALUES))),
        ("a.svmlight", "1 0:0.5\r\n2 1:-2\r\n"),
    ],
    ids=lambda value: value[:8],
)
def test_numeric_features(load, name, content):
    domain = load(name, content)
    values = domain.rows.features.toarray() if domain.rows.sparse else domain.rows.features
    assert values.tolist() == VALUES.tolist()
    assert domain.labels in (["1", "2"], ["", ""])


def test_a_row_with_a_gap_stays_and_one_with_an_infinite_feature_is_left_out(load):
    assert load("a.csv", "x,y\n1,NA\n2,3\n,4\n1e99,1").places == [0, 1, 2]


def test_semeval(load):
    domain = load("a.xml", XML)
    assert (domain.labels, domain.rows.mentions[0]) == (["positive", ""], ((5, 9), (12, 17)))


def test_three_lines(load):
    domain = load("a.raw", "$T$ is $T$ .\nbig ben\n-1\n")
    assert (domain.rows.texts, domain.rows.aspects) == (("big ben is big ben .",), ((0, 7),))
    assert domain.rows.mentions == (((0, 7), (11, 18)),)
    assert (domain.labels, list(domain.table)) == (
        ["negative"],
        ["text", "aspect", "start", "end", "label"],
    )


def test_tang_and_blitzer(load):
    assert load("a.ss", "u\t\tp\t\t4\t\tone <sssss> two").rows.texts == ("one\ntwo",)
    domain = load("a.review", REVIEW)
    assert (domain.rows.texts, domain.labels) == (("1 < 2 & \x1a",), ["negative"])


def test_real_samples(public_data):
    formats = public_data / "formats"
    assert set(load_domain(str(formats / "demo.yelp-2013-seg-20-20.dev.ss")).labels) <= set("12345")
    opinions = load_domain(str(formats / "EN_REST_SB1_TEST.xml.gold"))
    assert (len(opinions), set(opinions.problems.values())) == (650, {"no aspect"})
    assert load_domain(str(formats / "demo.train.csv"), Columns(["2"], ["1"])).labels[:2] == [
        "5",
        "2",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\nfine,1\ngood, really,5", "line 3: this row has 3 cells"),
        ("a.csv", 'text,label\n"open,1\nnext,2', "line 2: a quoted cell is not closed"),
        ("a.csv", "text\n" + "x" * 1_000_001, "at most 1,000,000 characters"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2: this is not valid JSON"),
        ("a.json", '{"text": ["a", "b"], "label": 1}', "one object a row"),
        ("a.csv", "text\n" + "x" * 20_000_001, "a line may hold"),
        ("a.csv", "text\né\n".encode() + b"x\n" * 70_000 + b"\xe9", "not utf-8 text throughout"),
        ("a.csv", 'x,label\n"1,234",a', "decimals or thousands"),
        ("a.csv", "review,label\nvery good,a\nnot good,b", "no text column"),
        ("a.npy", saved(np.save, np.array([{}])), "without pickles"),
        ("a.npy", saved(np.save, np.ones(3)), "shape"),
        ("a.npz", saved(np.savez, X=np.ones((3, 2)), y=[1]), "3 rows have 1 labels"),
        ("a.svm", "1 999999999:1", "features"),
        ("a.xlsx", "not a workbook", "cannot be unpacked"),
        ("a.parquet", "not parquet", "cannot be read as Parquet"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.xml", XML[:-5], "cannot be read"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "EntitiesForbidden"),
        ("a.raw", "$T$ a\nb\n$T$ c\nd\n1", "line 1: expected three lines"),
        ("a.ss", "just text", "line 1: expected user"),
        ("a.review", REVIEW + "<review>\n", "whole <review>"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(load, name, content, cause):
    with pytest.raises(dakit.UserError, match=cause):
        load(name, content)


PIECES = [
    "text",
    "$T$",
    "\n",
    "\t\t",
    ",",
    '"',
    "1",
    "{",
    "}",
    "<review>",
    "</review>",
    "\0",
    "\xe9",
]


@pytest.mark.parametrize("entry", catalog().all("reader"), ids=lambda entry: entry.name)
@given(st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode()) | st.binary())
def test_any_bytes_give_a_table_or_a_users_error(entry, content):
    try:
        outcome = list(
            entry.load()().read(dakit.DataFile("file", lambda: BytesIO(content)), ["text"])
        )
    except dakit.UserError as error:
        outcome = str(error)
    assert outcome.startswith("file") if isinstance(outcome, str) else len(outcome) == 1


@pytest.mark.parametrize("name", FORMS)
def test_each_form_trains_and_predicts_like_the_clean_file(no_download, files, dakit, name):
    for each in ("clean.csv", name):
        (files / each).write_bytes(FORMS[each])
    brief = "encoder.vectors=random train.max_epoch_steps=1"
    dakit(f"train naive --source {name} --validation clean.csv --out run {brief}")
    clean, ours = (
        pd.read_csv(StringIO(dakit("predict run", each).out)) for each in ("clean.csv", name)
    )
    pd.testing.assert_frame_equal(ours.filter(regex="^p"), clean.filter(regex="^p"))
    assert list(clean.filter(like="p_")) == ["p_1", "p_3", "p_5"]


@pytest.mark.parametrize(("copies", "cause"), [(70, "unpacks to over"), (20, "a line may hold")])
def test_a_bomb_is_refused_in_little_memory(load, copies, cause):
    bomb = gzip.compress(b"x" * 2**24) * copies
    tracemalloc.start()
    try:
        with pytest.raises(dakit.UserError, match=cause):
            load("bomb.csv.gz", bomb)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
