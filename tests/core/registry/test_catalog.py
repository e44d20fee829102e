import sys
from importlib import invalidate_caches

import pytest

from dakit.registry.catalog import Catalog, catalog, kebab_case
from dakit.utils.errors import UserError

HOOK = """
import dakit
@dakit.hookimpl
def dakit_components():
    return {%s}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a distribution with one entry point on the path, and reloads the catalog."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(code, package="stranger"):
        (tmp_path / f"{package}.py").write_text(code)
        info = tmp_path / f"{package}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[dakit]\nalignment = {package}\n")
        sys.modules.pop(package, None)
        invalidate_caches()
        found = Catalog()
        found.add_installed()
        vars(catalog()).update(vars(found))

    return install


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import missing_library", "missing_library"),
        ("raise SystemExit('bye')", "bye"),
        ("DAKIT_API = 99", "needs plugin API 99"),
        (HOOK % "'aligment': {}", "did you mean alignment"),
        (HOOK.replace("dakit_components", "dakit_parts") % "", "dakit_parts"),
    ],
)
def test_a_broken_plugin_is_named_and_breaks_nothing_else(install, dakit, code, cause):
    install(code)
    listing = dakit("plugins list").out
    assert "coral" in listing
    assert "BROKEN: plugin alignment of stranger 1.2" in listing
    assert "is sound" in dakit("recipes check coral").out
    error = dakit("recipes check coral losses.align.type=theirs", status=2).err
    assert "stranger 1.2" in error
    assert cause in error
    assert cause in dakit("plugins check stranger", status=1).out


def test_a_component_is_imported_only_when_used(install, dakit):
    install(HOOK % "'alignment': {'late': 'nowhere:Late'}")
    assert catalog().find("loss", "coral").load()
    with pytest.raises(UserError, match=r"stranger 1.2.*nowhere"):
        catalog().find("loss", "late").load()
    assert "BROKEN: late" in dakit("plugins list").out


def test_two_claims_to_a_name_say_how_to_choose(install, dakit):
    install(HOOK % "'alignment': {'coral': 'dakit_plugins.alignment.moments:MeanKl'}")
    error = dakit("recipes check coral", status=2).err
    assert "stranger/coral" in error
    assert "dakit-toolkit/coral" in error
    assert catalog().find("loss", "stranger/coral").load().__name__ == "MeanKl"
    dakit("recipes check coral losses.align.type=dakit-toolkit/coral")


def test_classes_of_a_file_are_named_in_kebab_case(toys):
    assert catalog().find("loss", "peer-pull").kind == "pseudo-label"
    assert [kebab_case(n) for n in ("MeanGap", "MMDLoss", "L2Gap")] == [
        "mean-gap",
        "mmd-loss",
        "l2-gap",
    ]


@pytest.mark.parametrize(("code", "cause"), [("1 / 0", "ZeroDivisionError"), ("", "no component")])
def test_a_bad_plugin_file_is_a_users_mistake(dakit, tmp_path, code, cause):
    (tmp_path / "mine.py").write_text(code)
    assert cause in dakit("plugins list --plugin", tmp_path / "mine.py", status=2).err
