"""Writes a group's stored results into the benchmarks page, under the group's own heading."""

import inspect
import re
import textwrap
from pathlib import Path

from bench import results
from bench.speed import load_group
from bench.tables import ratio_table


def render(name: str, folder: Path, page: Path) -> None:
    group, stored = load_group(name), results.load(folder / f"{name}.json")
    current = {case.name: stored[case.name] for case in group.cases(False) if case.name in stored}
    heading, _, introduction = inspect.cleandoc(group.__doc__).partition("\n\n")
    introduction = _paragraph(f"`python -m bench {name}`. {introduction}")
    body = f"{introduction}\n\n{getattr(group, 'report', ratio_table)(current)}"
    text = replace_section(page.read_text(), heading, body)
    page.write_text(re.sub(r"(?m)^Machine: .*", f"Machine: {results.describe_machine()}.", text))


def replace_section(text: str, heading: str, body: str) -> str:
    """Rewrite the section with this heading, or else append it."""
    top, *rest = (part.rstrip() for part in text.split("\n## "))
    sections = {part.partition("\n")[0]: part for part in rest} | {heading: f"{heading}\n\n{body}"}
    return "\n\n## ".join([top, *sections.values()]) + "\n"


def _paragraph(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)
