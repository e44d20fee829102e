import gzip
import hashlib
import threading
import zipfile
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dakit.data import unpack
from dakit.data.columns import Columns
from dakit.data.domain import unify_spellings
from dakit.data.loading import load_domain
from dakit.data.named import NamedSet
from dakit.data.splits import Budget, Source
from dakit.data.synthetic import synthetic_domain
from dakit.utils.errors import UserError
from dakit_plugins.tasks.classes import Classification


def source_of(domains, seed):
    return Source.of(domains, None, Classification(), Budget(seed))


@pytest.fixture
def load(tmp_path):
    def load(content, **columns):
        (tmp_path / "data.csv").write_text(content)
        return load_domain(str(tmp_path / "data.csv"), Columns(**columns))

    return load


@pytest.mark.parametrize(
    ("name", "rows", "unlabelled", "left_out"),
    [
        ("restaurants", {"train": 3602, "test": 1120}, 105, 0),
        ("laptops", {"train": 2313, "test": 638}, 61, 0),
        ("twitter", {"train": 6248, "test": 692}, 0, 0),
        ("bow-dvd", {"train": 2000, "test": 3586}, 0, 0),
        ("yelp", {"train": 10_000}, 0, 0),
        ("clothing", {"train": 23_486 - 845}, 0, 845),
        ("instruments", {"train": 10_261 - 7}, 0, 7),
        *(
            (f"amazon-{x}", {"train": 2000}, 0, 0)
            for x in ("books", "dvd", "electronics", "kitchen")
        ),
    ],
)
def test_public_sets_have_their_published_sizes(public_data, name, rows, unlabelled, left_out):
    domain = load_domain(name)
    assert Counter(domain.labelled().splits) == rows
    assert (domain.labels.count(""), len(domain.problems)) == (unlabelled, left_out)


def test_rows_are_left_out_by_stated_rules_and_counted(load):
    domain = load("text,aspect,label\na b,a,x\n ,a,x\na b,b,conflict\nc d,c,\nc d,e,x\nc d,,x\n")
    assert (domain.places, domain.labels) == ([0, 2, 3], ["x", "", ""])
    assert domain.rows.mentions[0] == ((0, 1), (2, 3))
    assert set(domain.remarks()) == {
        "1 left out: empty text",
        "1 left out: the aspect is not in the text",
        "1 left out: no aspect",
        "1 more have no label",
        "1 marked conflict count as unlabelled "
        "(to keep them, add \"data.source_labels={'conflict': 'conflict'}\")",
    }


def test_offsets_decide_and_a_bare_aspect_means_its_first_whole_word(load):
    text = "the screen is sharp but the screen flickers"
    lines = [
        f"{text},screen,28,34.0",
        f"{text},Screen,,",
        "a program eats ram,ram,,",
        f"{text},screen,0,3",
    ]
    domain = load("\n".join(["text,aspect,start,end", *lines]))
    assert domain.rows.aspects == ((28, 34), (4, 10), (15, 18))
    assert domain.problems == {3: "start and end do not mark the aspect"}
    assert "1 hold their aspect more than once; the first is taken" in domain.remarks()


def test_wrong_offsets_give_way_to_an_aspect_that_occurs_once(load):
    domain = load("text,aspect,start,end\nthe soup,soup,5,9")
    assert (domain.rows.aspects, len(domain.remarks())) == (((4, 8),), 1)


def test_missing_values_are_no_labels_but_are_texts(load):
    domain = load("text,label\nNA,NA\nnull,#N/A\nx,nan\ny,none")
    assert (domain.rows.texts, domain.labels) == (("NA", "null", "x", "y"), ["", "", "", "none"])


def test_columns_go_by_any_case_or_by_other_names(load):
    assert load(" TEXT ,Label\nhi,a").labels == ["a"]
    assert load("Review,text,stars\nhi,no,5", text=["x", "review"], label=["stars"]).rows.texts == (
        "hi",
    )
    with pytest.raises(UserError, match=r"(?s)no text column.*'Review'.*--text-column"):
        load("Review,label\nhi,5")
    with pytest.raises(UserError, match="several columns"):
        load("TEXT,Text\na,b")


@pytest.mark.parametrize(
    ("labels", "counts"),
    [
        ("Good|good|Good|bad", {"bad": 1, "Good": 3}),
        ('10|5|5.0e+00|5|-1|"5,0"', {"-1": 1, "5": 4, "10": 1}),
        ("1.1|1.10|1|01", {"01": 1, "1": 1, "1.1": 1, "1.10": 1}),
        ("caf\u00e9|cafe\u0301|caf\u00e9", {"caf\u00e9": 3}),
    ],
)
def test_spellings_of_a_label_are_one_class_and_codes_are_not(load, labels, counts):
    (domain,) = unify_spellings([load("text,label\nx," + labels.replace("|", "\nx,"))])
    assert list(domain.label_counts().items()) == list(counts.items())


@pytest.mark.parametrize(("splits", "chosen"), [("train dev test", "dev"), ("train test", "test")])
def test_a_folder_validates_on_dev_else_on_test(tmp_path, splits, chosen):
    for split in splits.split():
        (tmp_path / f"My_{split.title()}.csv").write_text(f"text,label\n{split},a\n{split},b")
    (tmp_path / "README.txt").write_text("About")
    source = source_of([load_domain(str(tmp_path))], 0)
    assert (set(source.training.rows.texts), set(source.validation.rows.texts)) == (
        {"train"},
        {chosen},
    )


def test_the_held_out_tenth_is_seeded_stratified_and_keeps_a_text_on_one_side():
    twice = synthetic_domain("source", "aspects", 90).take([*range(90), *range(90)])
    first, again, other = (source_of([twice], seed) for seed in (0, 0, 1))
    assert list(Counter(first.validation.labels).values()) == [6, 6, 6]
    assert not set(first.validation.rows.texts) & set(first.training.rows.texts)
    assert first.validation.rows == again.validation.rows != other.validation.rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text\na\nb", "no label column"),
        ("text,label\na,x\nb,x", "2 to"),
        ("text,label\na,x\nb,y", "too small"),
    ],
)
def test_an_unusable_source_is_refused(load, text, cause):
    with pytest.raises(UserError, match=cause):
        source_of([load(text)], 0)


def test_archives_give_the_same_rows_within_a_limit(tmp_path, monkeypatch):
    content = b"text,label\nhello,a\n"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", content)
        archive.writestr("__MACOSX/._a.csv", b"\0\1")
    for name in ("a.csv.gz", "a.zip"):
        assert load_domain(str(tmp_path / name)).rows.texts == ("hello",)
        with monkeypatch.context() as patch:
            patch.setattr(unpack, "MAX_UNPACKED_BYTES", 10)
            with pytest.raises(UserError, match="unpacks to over"):
                load_domain(str(tmp_path / name))
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:20])
        with pytest.raises(UserError, match="cannot be unpacked"):
            load_domain(str(tmp_path / name))


def test_a_named_set_is_fetched_once_and_checked(tmp_path, monkeypatch):
    monkeypatch.delenv("DAKIT_DATA", raising=False)
    (tmp_path / "a.csv").write_bytes(b"text\nhi")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def named(name, content):
        file = {"url": f"http://127.0.0.1:{server.server_port}/a.csv"}
        return NamedSet(
            name, "", "", {"a.csv": file | {"sha256": hashlib.sha256(content).hexdigest()}}
        )

    try:
        assert named("good", b"text\nhi").paths()[0].read_bytes() == b"text\nhi"
        with pytest.raises(UserError, match="SHA-256 is wrong"):
            named("bad", b"other").paths()
    finally:
        server.shutdown()
        server.server_close()
    assert named("good", b"text\nhi").paths()[0].exists()
    with pytest.raises(UserError, match=r"Save it as .*offline/a\.csv"):
        named("offline", b"text\nhi").paths()

    monkeypatch.setenv("DAKIT_DATA", str(tmp_path.parent))
    assert named(tmp_path.name, b"text\nhi").paths() == [tmp_path / "a.csv"]
    with pytest.raises(UserError, match="differs from the published file"):
        named(tmp_path.name, b"other").paths()
