"""Real installs with pip, into an environment that also sees this one's packages."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import shell

ROOT = Path(__file__).parents[3]
DATA = ["--source", "source.csv", "--target", "target.csv", "--out", "run"]
SMALL = ["encoder.over.vectors=random", "train.epochs=1"]
INSTALL = ["-m", "pip", "install", "--no-index", "--no-build-isolation"]


def environment(folder, line):
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    Path(paths["purelib"], "outer.pth").write_text("\n".join(map(line, site.getsitepackages())))
    return Path(paths["scripts"], "python")


@pytest.fixture
def python(files):
    return environment(files / "env", lambda path: f"import site; site.addsitedir({path!r})")


def test_a_new_plugin_installs_passes_its_tests_and_trains(dakit, python):
    dakit("plugins new my-gap")
    shell(python, *INSTALL, "./my-gap")
    assert " passed" in shell(python, "-m", "pytest", "my-gap")
    assert "target" in shell(python, "-m", "dakit", "train", "my-gap", *DATA, *SMALL)


def test_a_run_outlives_the_third_party_plugin_that_trained_it(python):
    shutil.copytree(ROOT / "examples/dakit-cmd", "cmd")
    shell(python, *INSTALL, "./cmd")
    assert " passed" in shell(python, "-m", "pytest", "cmd")
    shell(python, "-m", "dakit", "train", "cmd", *DATA, *SMALL)
    shell(python, "-m", "pip", "uninstall", "--yes", "dakit-cmd")
    assert (
        subprocess.run(
            [python, "-m", "dakit", "recipes", "show", "cmd"], capture_output=True
        ).returncode
        == 2
    )
    predicted = shell(python, "-m", "dakit", "predict", "run", "target.csv")
    assert predicted == Path("run/target_predictions.csv").read_text()


def test_the_wheel_trains_outside_the_checkout(files):
    shell(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    # A bare path adds the outer libraries, but not the checkout that their .pth files name.
    python = environment(files / "env", str)
    shell(python, *INSTALL, "--no-deps", "--ignore-installed", *Path("dist").glob("*.whl"))
    assert str(files) in shell(python, "-c", "import dakit_recipes; print(dakit_recipes.__file__)")
    command = python.with_name("dakit")
    assert "target" in shell(command, "train", "difd", *DATA, "encoder.over.over.vectors=random")
    assert "pytest" in shell(command, "plugins", "new", "from-wheel")


@pytest.mark.parametrize("name", ["9lives", "mmd", "source.csv", "a b"])
def test_a_plugin_needs_a_free_and_plain_name(dakit, files, name):
    assert name in dakit("plugins new", name, status=2).err
