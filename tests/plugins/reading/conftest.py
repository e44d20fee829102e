import logging

import pytest

from tests.reading import cells, write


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
