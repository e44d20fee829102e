"""The manual's code is run as written, and the reference is current."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, shell

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


PAGES = [page.stem for page in sorted(ROOT.glob("docs/*.md")) if "```bash" in page.read_text()]
SLOW = {"export", "index", "comparing", "scaling"}


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW)) for page in [*PAGES, "python"]],
)
def test_a_page_works_from_top_to_bottom(python, page):
    shutil.copytree(ROOT / "examples/demo", "examples/demo")
    aliases = "".join(
        f'{name}() {{ "{python}" -m {name} "$@"; }}\n' for name in ("dakit", "pip", "pytest")
    )
    aliases += f'python() {{ "{python}" "$@"; }}\n'
    aliases += f'torchrun() {{ "{python}" -m torch.distributed.run "$@"; }}\n'
    # pip reads this variable as the value of build isolation, so 0 turns it off.
    offline = os.environ | {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
    offline["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    output, program = None, ""
    for language, title, code in BLOCK.findall((ROOT / f"docs/{page}.md").read_text()):
        if title:
            Path(title).write_text(code)
        elif language == "bash":
            output = shell("bash", "-ec", f"exec 2>&1\n{aliases}{code}", env=offline)
        elif language == "text":
            assert code.strip() in output
        elif language == "python":
            program += code
    if page == "python":
        output = shell(python, "-c", program)
    assert output is not None


def test_the_manual_builds_with_every_page_in_its_menu(tmp_path):
    shell(sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    assert (tmp_path / "results/index.html").exists()


def test_the_component_reference_is_current(dakit):
    assert dakit("plugins list --markdown").out == (ROOT / "docs/components.md").read_text()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
