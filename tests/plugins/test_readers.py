import pytest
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


@pytest.mark.parametrize("name", FORMS)
def test_a_table_as_people_save_it(load, name):
    domain = load(name, FORMS[name])
    assert (domain.rows.texts, domain.labels, domain.problems) == (TEXTS, ["5", "1", "3"], {})


def test_a_table_with_no_header_or_no_quoting(load):
    assert load("a.csv", "5,good\n1,bad", text=["2"], label=["1"]).labels == ["5", "1"]
    assert load("a.tsv", 'text\tlabel\n"Great" soup\t5').rows.texts == ('"Great" soup',)


def test_semeval(load):
    domain = load("a.xml", XML)
    assert (domain.labels, domain.rows.mentions[0]) == (["positive", ""], ((5, 9), (12, 17)))


def test_three_lines(load):
    domain = load("a.raw", "$T$ is $T$ .\nbig ben\n-1\n")
    assert domain.rows == dakit.Rows(("big ben is big ben .",), ((0, 7),), (((0, 7), (11, 18)),))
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
        ("a.json", '{"text": ["a", "b"]}', "one object a row"),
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
        outcome = entry.load()().read(dakit.DataFile("file", content), ["text"])
    except dakit.UserError as error:
        outcome = str(error)
    assert outcome.startswith("file") if isinstance(outcome, str) else outcome.ndim == 2
