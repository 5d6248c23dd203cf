"""Writes stored results into the benchmarks page, each group between its own markers.

A section is rewritten where its markers stand, or else appended. Text outside the markers, and
the section of a group with no stored results, stay as they are.
"""

import inspect
from pathlib import Path

from bench import results
from bench.race import GRACE, MARGIN, ONCE_ABOVE
from bench.speed import group_names, load_group
from bench.tables import default_tables

METHOD = f"""\
## Method

Each contender runs in its own process, under a time cap and a memory cap, and its answer is
checked against ours. A time is the median of three calls, or of many for a short call. A peer
that takes over {ONCE_ABOVE["full"]:g} s is timed once, and so is everything in the Dask cases
and the eigenpairs of plane. Our times include all set-up,
with nothing cached from an earlier call, and results in the caller's row order.

| Column | Meaning |
| --- | --- |
| Ratio | The fastest peer's time over ours, one thread against one. Below 1, the peer wins. |
| Targets | The ratios the project aims for: a first one, and one after tuning. |
| All cores | Every contender that can use threads has all the cores. |
| Pre-sorted | One thread, on points put in kd-tree order beforehand, which helps the peers most. |
| Peak memory | The rise of the resident set during the first call: the input and the interpreter \
are not counted, but a few MB of library code are. |

`--brief` saves machine time on the peers. One that takes over {ONCE_ABOVE["brief"]:g} s is timed
once. One that has taken {MARGIN:g} times as long as the fastest peer so far, and at least
{GRACE:g} s, is stopped and shown as "> t", with its answer unchecked. Peers known to lose by a
wide margin are left out. Each section names the command that measured it."""


def render(folder: Path, page: Path) -> None:
    text = page.read_text() if page.exists() else "# Benchmarks\n"
    text = replace_section(text, "method", METHOD)
    for name in group_names():
        if stored := results.load(folder / f"{name}.json"):
            text = replace_section(text, name, _group_section(name, stored, page.parent))
    page.write_text(text)


def replace_section(text: str, name: str, body: str) -> str:
    opening, closing = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    section = f"{opening}\n\n{body}\n\n{closing}"
    before, found, rest = text.partition(opening)
    if not found:
        return f"{text.rstrip()}\n\n{section}\n"
    _, closed, after = rest.partition(closing)
    if not closed:
        raise ValueError(f"the page has {opening} but no {closing}; add it where the section ends")
    return before + section + after


def _group_section(name: str, stored: dict[str, results.CaseResult], docs: Path) -> str:
    group = load_group(name)
    current = {case.name: stored[case.name] for case in group.cases(False) if case.name in stored}
    heading, _, introduction = inspect.cleandoc(group.__doc__).partition("\n")
    body = group.report(current, docs) if hasattr(group, "report") else default_tables(current)
    conditions = {
        f"Measured by `python -m bench {name}{' --brief' * result.brief}` on {result.machine}."
        for result in current.values()
    }
    parts = [
        f"## {heading.rstrip('.')}",
        introduction.strip(),
        body,
        *sorted(conditions),
    ]
    return "\n\n".join(filter(None, parts))
