"""Every example runs, and so do the Python blocks of every page, from top to bottom."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.manual

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^( *)```(?:python|py)\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)


def script_of(page):
    """The page's blocks, each on its own line numbers, so that a traceback points into the page."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        gap = text.count("\n", 0, block.start(2)) - script.count("\n")
        script += "\n" * gap + textwrap.dedent(block[2])
    return script


def run(script, folder):
    environment = os.environ | {"MPLBACKEND": "agg"}
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True, timeout=600)


EXAMPLES = sorted(ROOT.glob("examples/*.py"))
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if script_of(page)]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example(example, tmp_path):
    run(example, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page, tmp_path):
    script = tmp_path / f"{page.stem}_page.py"
    script.write_text(script_of(page), encoding="utf-8")
    run(script, tmp_path)
