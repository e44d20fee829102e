import runpy
from pathlib import Path

import pytest


@pytest.fixture
def served():
    """Opens an exported folder with its own code."""
    return lambda folder: runpy.run_path(str(Path(folder, "runtime.py")))["Model"](threads=1)
