"""Runs every contender of a case, and checks that their answers agree."""

from collections.abc import Iterator
from dataclasses import replace

from bench.case import Case
from bench.measure import measure
from bench.results import Timing, n_cores


def race(case: Case, quick: bool) -> Iterator[Timing]:
    """Ours on one thread, ours on all cores, then each peer on one thread."""
    data = case.data()
    if quick:
        case = replace(case, repeats=1, patience=None)
    ours, reference = measure(case.ours, data, case, threads=1, afresh=True)
    yield replace(ours, is_ours=True)
    if ours.status != "done":
        return

    def checked(timing: Timing, answer: object) -> Timing:
        wrong = timing.status == "done" and not case.agree(reference, answer)
        return replace(timing, status="disagrees") if wrong else timing

    if case.ours.threaded and n_cores() > 1 and not quick:
        timing = checked(*measure(case.ours, data, case, threads=n_cores(), afresh=True))
        yield replace(timing, is_ours=True, threads=n_cores())
    if case.patience is not None:
        case = replace(case, time_cap=max(case.patience * ours.seconds, 0.05))
    for peer in case.peers:
        yield checked(*measure(peer, data, case, threads=1, afresh=False))


def is_failure(timing: Timing, quick: bool) -> bool:
    """At full size a contender may hit a cap, which the tables show. Nothing else may go wrong."""
    if timing.status in ("stopped", "too large"):
        return quick
    return timing.status != "done"
