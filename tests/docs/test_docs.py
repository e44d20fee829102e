"""The manual's code is run as written, and the reference is current."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, shell

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text()
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
RUNNABLE = [*(page for page, text in PAGES.items() if "```bash" in text), "docs/python.md"]
QUICK = {"table", "python"}


@pytest.mark.parametrize(
    "page",
    [pytest.param(x, marks=[] if Path(x).stem in QUICK else [pytest.mark.slow]) for x in RUNNABLE],
)
def test_a_page_works_from_top_to_bottom(request, python, page):
    shutil.copytree(ROOT / "examples/demo", "examples/demo")
    if page == "README.md":
        shutil.copy("docs-source.csv", "labelled.csv")
        shutil.copy("docs-target.csv", "unlabelled.csv")
    if "dakit reproduce" in "".join(code for *_, code in BLOCK.findall(PAGES[page])):
        request.getfixturevalue("public_data")
    aliases = "".join(
        f'{name}() {{ "{python}" -m {name} "$@"; }}\n' for name in ("dakit", "pip", "pytest")
    )
    aliases += f'python() {{ "{python}" "$@"; }}\n'
    aliases += f'torchrun() {{ "{python}" -m torch.distributed.run "$@"; }}\n'
    # pip reads this variable as the value of build isolation, so 0 turns it off.
    offline = os.environ | {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
    offline["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    output, program = None, ""
    for language, title, code in BLOCK.findall(PAGES[page]):
        if title:
            Path(title).write_text(code)
        elif language == "bash":
            output = shell("bash", "-ec", f"exec 2>&1\n{aliases}{code}", env=offline)
        elif language == "text":
            assert code.strip() in output
        elif language == "python":
            program += code
    if page == "docs/python.md":
        output = shell(python, "-c", program)
    assert output is not None


def test_the_manual_builds_with_every_page_in_its_menu(tmp_path):
    shell(sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path, cwd=ROOT)
    assert (tmp_path / "results/index.html").exists()


def test_the_component_reference_is_current(dakit):
    assert dakit("plugins list --markdown").out == (ROOT / "docs/components.md").read_text()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page])
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
