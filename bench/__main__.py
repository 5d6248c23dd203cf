"""Time lapgraph beside its peers, and check that the answers agree."""

import argparse
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import results
from bench.case import Case
from bench.page import render
from bench.race import GRACE, MARGIN, ONCE_ABOVE, Mode, is_failure, race
from bench.speed import group_names, load_group
from bench.tables import describe

TOP = Path(__file__).parent


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="group or case", help="default: all of them")
    parser.add_argument(
        "--results",
        type=Path,
        default=TOP / "results",
        help="where the results are stored",
    )
    modes = parser.add_mutually_exclusive_group()
    for mode, text in {
        "quick": "small sizes, to check agreement only; nothing is stored",
        "brief": f"time a peer once if it takes over {ONCE_ABOVE['brief']:g} s, stop it at "
        f"{MARGIN:g} times the fastest peer (not before {GRACE:g} s), and skip known losers",
        "list": "name the groups and their cases",
        "render": "write the stored results into docs/benchmarks.md",
    }.items():
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    parser.set_defaults(mode="full")
    return parser


def select(names: list[str], quick: bool) -> list[tuple[str, Case]]:
    """The named cases, each with its group. Groups alone are loaded without the others."""
    groups = names if names and set(names) <= set(group_names()) else group_names()
    return [
        (group, case)
        for group in groups
        for case in load_group(group).cases(quick)
        if not names or group in names or case.name in names
    ]


def run(group: str, case: Case, mode: Mode, folder: Path) -> bool:
    """Race one case, print and store its timings, and say whether all went well."""
    print(f"{group} / {case.name}: {case.title}", flush=True)
    timings = []
    for timing in race(case, mode):
        timings.append(timing)
        if mode != "quick" or is_failure(timing, mode):
            print(f"    {describe(timing)}", flush=True)
    if mode != "quick":
        machine = results.describe_machine()
        result = results.CaseResult(case.title, case.targets, timings, machine, mode == "brief")
        results.store(folder / f"{group}.json", case.name, result)
    return not any(is_failure(timing, mode) for timing in timings)


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    if options.mode == "render":
        render(options.results, TOP.parent / "docs" / "benchmarks.md")
        return

    chosen = select(options.names, options.mode == "quick")
    known = {name for group, case in chosen for name in (group, case.name)}
    if unknown := sorted(set(options.names) - known):
        parser.error(f"no group or case is called {', '.join(unknown)}; see --list")
    if options.mode == "list":
        for group, case in chosen:
            print(f"{group:14}{case.name:28}{case.title}")
        return

    # An OpenMP pool started while the data is built would hang the forked contenders.
    threadpool_limits(1)
    failed = [c.name for group, c in chosen if not run(group, c, options.mode, options.results)]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    print(f"{len(chosen)} cases ran, with no disagreement")


if __name__ == "__main__":
    main()
