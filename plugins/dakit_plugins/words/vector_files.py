"""Word vectors from a file. The content tells its format, whatever its name."""

import gzip
import logging
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import NonNegativeInt

import dakit
from dakit.hub import file_digest
from dakit_plugins.words.vectors import SlowVectors, require_gensim

log = logging.getLogger(__name__)

_FASTTEXT, _GZIP, _ZIP = struct.pack("<i", 793712314), b"\x1f\x8b", b"PK\x03\x04"
_LONGEST_LINE = 1 << 20
Entries = Iterator[tuple[str, Any]]


class FileVectors(SlowVectors):
    """A GloVe, word2vec or fastText file, as text or binary; plain, gzipped or zipped.

    `FILE.zip#NAME` picks one of several files. The run also keeps the file's first `common` words,
    for texts that it has not seen.
    """

    def __init__(self, path: str, common: NonNegativeInt = 30_000) -> None:
        archive, mark, self.member = path.partition(".zip#")
        self.path, self.common = Path(archive + mark[:-1]).expanduser(), common
        self.origin = f"the word vectors in {path}"

    def identity(self) -> dict[str, str]:
        found = file_digest(self.path) if self.path.is_file() else "not found"
        return {f"vectors {self.path.name}": found}

    def lookup(self, words: Sequence[str], corpus: dakit.Corpus) -> dakit.Lexicon:
        wanted, found = set(words), dict[str, Any]()
        try:
            for rank, (spelling, values) in enumerate(self._entries()):
                word = spelling.lower()
                # Tokens are lower-case: that spelling wins, and else the file's first.
                if (word in wanted or rank < self.common) and (
                    word == spelling or word not in found
                ):
                    found[word] = values
            vectors = np.array([np.asarray(_fields(v), np.float32) for v in found.values()])
        except dakit.UserError:
            raise
        except (ValueError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
            cause = str(error)[:200]
            raise dakit.UserError(f"{self.path} is not a file of word vectors: {cause}") from error
        if wanted.isdisjoint(found) or not np.isfinite(vectors).all():
            raise dakit.UserError(f"{self.path} has no finite vector for any word of the data.")
        log.info(
            "%s has vectors for %d of %d words.", self.path, len(wanted & set(found)), len(wanted)
        )
        return dakit.Lexicon(list(found), vectors)

    def _entries(self) -> Entries:
        if not self.path.is_file():
            raise dakit.UserError(f"There is no file of word vectors at {self.path}.")
        with ExitStack() as stack:
            file: Any = stack.enter_context(self.path.open("rb"))
            if zipped := file.peek().startswith(_ZIP):
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(self._member_of(archive)))
            elif file.peek().startswith(_GZIP):
                file = stack.enter_context(gzip.open(file))
            header, first = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE)
            file.seek(0)
            if header.startswith(_FASTTEXT) and zipped:
                raise dakit.UserError(f"{self.path} holds a fastText model. Unzip it first.")
            if header.startswith(_FASTTEXT):
                yield from _fasttext(self.path)
            else:
                yield from (_word2vec if _is_binary(header, first) else _text)(file)

    def _member_of(self, archive: zipfile.ZipFile) -> str:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if self.member in names or (len(names) == 1 and not self.member):
            return self.member or names[0]
        hint = dakit.suggest(self.member, names)
        raise dakit.UserError(f"Name one of the archive's files, as {self.path}#NAME; {hint}")


def _stated_width(line: bytes) -> int:
    """From word2vec's header of two numbers; 0 for any other line."""
    fields = line.removeprefix(b"\xef\xbb\xbf").split()
    return int(fields[1]) if len(fields) == 2 and all(map(bytes.isdigit, fields)) else 0


def _is_binary(header: bytes, first: bytes) -> bool:
    """Whether there is a header, and the first word's values are not written out after it."""
    width, fields = _stated_width(header), first.split()
    try:
        np.array(fields[-width:], np.float32)
    except ValueError:
        return width > 0
    return 0 < len(fields) <= min(width, 2)


def _text(file: IO[bytes]) -> Entries:
    """Not through gensim, which fails on GloVe's words with spaces, such as ". . ."."""
    width = 0
    for number, raw in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
        line = raw.decode(errors="replace").removeprefix("\ufeff")
        if not (line := line.rstrip(" \r\n").replace("\t", " ")):
            continue
        if not width and (width := _stated_width(raw)):
            continue
        spaces = line.count(" ")
        width = width or spaces
        if spaces < max(width, 1):
            raise ValueError(f"line {number} has {spaces} values after its word")
        *word, values = line.split(" ", spaces - width + 1)
        yield " ".join(word), values


def _word2vec(file: IO[bytes]) -> Entries:
    """After the header, each word is followed by a space and its float32 values."""
    count, width = map(int, file.readline().split())
    for number in range(1, count + 1):
        word = b"".join(takewhile(b" ".__ne__, iter(lambda: file.read(1), b"")))
        if len(values := file.read(min(4 * width, _LONGEST_LINE))) < 4 * width:
            raise ValueError(f"it ends in word {number} of {count}")
        yield word.lstrip(b"\n").decode(errors="replace"), np.frombuffer(values, "<f4")


def _fasttext(path: Path) -> Entries:
    require_gensim(f"The fastText model {path}", "give its .vec file")
    from gensim.models.fasttext import load_facebook_vectors

    try:
        # Resolved, since gensim would take `s3://...` and the like for an address.
        loaded = load_facebook_vectors(str(path.resolve()))
    except (AssertionError, NotImplementedError, struct.error) as error:
        raise ValueError(error) from error
    yield from zip(loaded.index_to_key, loaded.vectors, strict=True)


def _fields(values: Any) -> Any:
    return values.split(" ") if isinstance(values, str) else values
