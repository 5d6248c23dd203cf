"""The benchmark harness must notice wrong answers, enforce its caps and keep the page's prose."""

import sys
import time

import numpy as np
import pytest

if sys.platform != "linux":
    pytest.skip("the harness needs fork and /proc", allow_module_level=True)

from bench import race, results, tables
from bench.case import Case, Contender, close
from bench.page import replace_section

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

DOUBLE = Contender("ours", lambda x, threads: 2 * x)


def run(*peers, ours=DOUBLE, **fields):
    case = Case("case", "A case", lambda: np.arange(4.0), ours, peers, repeats=1, **fields)
    return list(race.race(case, quick=True))


def test_a_wrong_answer_or_a_crash_is_a_failure():
    timings = run(
        Contender("right", lambda x, _: x + x),
        Contender("wrong", lambda x, _: x + x + 1e-3),
        Contender("broken", lambda x, _: x.missing),
        agree=close(1e-6),
    )
    assert [t.status for t in timings] == ["done", "done", "disagrees", "crashed"]
    assert [race.is_failure(t, False) for t in timings] == [False, False, True, True]


def test_the_caps_stop_a_peer():
    sleeper = Contender("sleeper", lambda x, _: time.sleep(60))
    glutton = Contender("glutton", lambda x, _: np.ones(10**9))
    _, stopped = run(sleeper, time_cap=0.2, wall_clock=True)
    assert (stopped.status, tables.duration(stopped)) == ("stopped", "> 200 ms")
    spinner = Contender("spinner", lambda x, _: sum(range(10**12)))
    assert run(spinner, time_cap=0.05)[1].status == "stopped"
    assert run(glutton, memory_cap=1)[1].status == "too large"
    assert race.is_failure(stopped, True)
    assert not race.is_failure(stopped, False)


def test_peak_memory_counts_the_call_but_not_its_preparation():
    ours = Contender("ours", lambda _, threads: np.ones(10**7).sum(), lambda _: np.ones(2 * 10**7))
    (timing,) = run(ours=ours)
    assert timing.peak_mb == pytest.approx(80, abs=10)


def test_results_are_merged_by_case_and_give_the_ratio_to_the_fastest_peer(tmp_path):
    timings = [
        results.Timing("ours", "done", 2.0, is_ours=True),
        results.Timing("wrong", "disagrees", 0.1),
        results.Timing("fast", "done", 8.0),
        results.Timing("slow", "stopped", 9.6),
    ]
    result = results.CaseResult("A case", timings)
    for name in "ab":
        results.store(tmp_path / "group.json", name, result)
    assert results.load(tmp_path / "group.json") == {"a": result, "b": result}
    row = "| A case | 2 s | < 1 MB | fast: 8 s | **4.0x** |".replace("x", tables.TIMES)
    assert row in tables.ratio_table({"a": result})


def test_rendering_replaces_only_its_own_section():
    page = replace_section("Before.\n", "one", "old") + "\n## two\n\nAfter.\n"
    assert replace_section(page, "one", "new") == page.replace("old", "new")
