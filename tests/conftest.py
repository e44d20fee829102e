import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

from dakit.cli import main
from dakit.registry.catalog import catalog
from tests.stand_ins import no_download  # noqa: F401
from tests.support import environment, synthetic_table

# Tests compare bits and fork, which CUDA allows neither of. `make test-gpu` lifts this.
if not os.environ.get("DAKIT_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
settings.register_profile("dakit", derandomize=True, database=None, deadline=None, max_examples=30)
settings.load_profile("dakit")
# The models here are so small that a second thread only adds waiting.
torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["DAKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _fresh_catalog():
    """Forgets the plugin files that a test loads."""
    entries, failures = list(catalog().entries), dict(catalog().failures)
    yield
    catalog().entries, catalog().failures, catalog().files = entries, failures, []


@pytest.fixture
def toys():
    catalog().add_file(Path(__file__).with_name("toys.py"))


@pytest.fixture
def public_data():
    if not os.environ.get("DAKIT_DATA"):
        pytest.skip("needs the public data sets: set DAKIT_DATA")
    return Path(os.environ["DAKIT_DATA"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A working folder with source.csv and target.csv of aspects, and docs-*.csv of documents."""
    monkeypatch.chdir(tmp_path)
    for role in ("source", "target"):
        table = synthetic_table(role, 45)
        table.to_csv(f"{role}.csv", index=False)
        table.drop(columns="aspect").to_csv(f"docs-{role}.csv", index=False)
    return tmp_path


@pytest.fixture
def python(files):
    """A Python that sees this one's packages, and into which a test may install others."""
    return environment(files / "env", lambda path: f"import site; site.addsitedir({path!r})")


@pytest.fixture
def dakit(capsys):
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        words = arguments[0].split() + [str(argument) for argument in arguments[1:]]
        with pytest.raises(SystemExit) as stop:
            main(words)
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run
