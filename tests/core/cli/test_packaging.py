"""Real installs with pip, into an environment that also sees this one's packages."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support import ROOT, environment, shell

DATA = ["--source", "source.csv", "--target", "target.csv", "--out", "run"]
SMALL = ["encoder.over.vectors=random", "train.epochs=1"]
INSTALL = ["-m", "pip", "install", "--no-index", "--no-build-isolation"]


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


@pytest.mark.slow
def test_a_wheel_an_sdist_and_a_git_url_each_work_in_a_clean_environment(files):
    """The dependencies are really installed, once, and no extra is."""
    shell(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    venv.create("clean")
    scripts = files / "clean" / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    built = [*Path("dist").glob("*.whl"), *Path("dist").glob("*.tar.gz")]
    for package in (*built, f"git+{ROOT.as_uri()}"):
        shell(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", package)
        assert "transformer" in shell(scripts / "dakit", "plugins", "list")
        assert "auto-small" in shell(scripts / "dakit", "recipes", "list")
        assert "target" in shell(scripts / "dakit", "train", "dann", *DATA, *SMALL)
        shown = shell(*pip, "show", "--files", "dakit-toolkit")
        assert all(name in shown for name in ("py.typed", "LICENSE"))
        refused = subprocess.run([scripts / "dakit", "plugins", "check"], capture_output=True)
        assert b'pip install "dakit-toolkit[testing]"' in refused.stderr
        shell(*pip, "uninstall", "--yes", "dakit-toolkit")
        shutil.rmtree("run")


@pytest.mark.parametrize("name", ["9lives", "mmd", "source.csv", "a b"])
def test_a_plugin_needs_a_free_and_plain_name(dakit, files, name):
    assert name in dakit("plugins new", name, status=2).err
