"""Runs every contender of a case, and checks that their answers agree."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, Literal

from bench.case import Case, Contender
from bench.measure import Rules, measure
from bench.results import Timing, n_cores

Mode = Literal["full", "brief", "quick"]

#: A peer that takes more seconds than this is timed once.
ONCE_ABOVE = {"full": 60.0, "brief": 10.0, "quick": 0.0}
#: A brief run stops a peer at this multiple of the fastest peer's time, but not before GRACE.
MARGIN = 1.2
GRACE = 5.0


def race(case: Case, mode: Mode) -> Iterator[Timing]:
    """One thread, then all cores, then one thread on pre-sorted points."""
    data = case.data()
    reference = yield from _heat(case, mode, data, threads=1)
    if mode == "quick" or reference is None:
        return
    if n_cores() > 1:
        yield from _heat(case, mode, data, threads=n_cores(), reference=reference)
    del data
    if case.presorted is not None:
        for timing in _heat(case, mode, case.presorted(), threads=1):
            yield replace(timing, presorted=True)


def is_failure(timing: Timing, mode: Mode) -> bool:
    """At full size a peer may hit a cap. Nothing else may go wrong."""
    if timing.status in ("stopped", "out of memory"):
        return timing.is_ours or mode == "quick"
    return timing.status != "done"


def _heat(
    case: Case, mode: Mode, data: Any, threads: int, reference: tuple[Any] | None = None
) -> Generator[Timing, None, tuple[Any] | None]:
    """Time everyone in one setting. Returns our answer, boxed since an answer may be None."""
    rules = Rules(
        threads=threads,
        repeats=1 if mode == "quick" else case.repeats,
        time_cap=case.time_cap,
        memory_cap=case.memory_cap,
        patience=case.time_cap,
        once_above=ONCE_ABOVE[mode],
        prepare_each_time=False,
    )

    def enters(contender: Contender) -> bool:
        return threads == 1 or contender.threaded

    if enters(case.ours):
        our_rules = replace(rules, once_above=case.time_cap, prepare_each_time=True)
        timing, answer = measure(case.ours, data, our_rules)
        if timing.status == "done" and reference and not case.agree(answer, *reference):
            timing = replace(timing, status="disagrees")
        yield replace(timing, is_ours=True, threads=threads)
        if timing.status != "done":
            return None
        reference = (answer,)

    peers = [*case.peers, *(() if mode == "brief" else case.slower_peers)]
    for peer in filter(enters, peers):
        timing, answer = measure(peer, data, rules)
        if timing.status == "done" and not case.agree(*reference, answer):
            timing = replace(timing, status="disagrees")
        yield replace(timing, threads=threads)
        if mode == "brief" and timing.status == "done":
            patience = min(rules.patience, max(MARGIN * timing.seconds, GRACE))
            rules = replace(rules, patience=patience)
    return reference
