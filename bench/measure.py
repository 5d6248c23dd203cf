"""Times one contender in a process of its own, under a time and a memory cap.

The process is forked, so it starts in milliseconds, with the libraries imported and the input
in place. Peak memory comes from /proc. Both tie the harness to Linux.
"""

import ctypes
import multiprocessing
import os
import resource
import signal
import statistics
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench.case import Contender
from bench.results import Timing, proc_field

#: A call too short to time well is repeated for this many seconds.
SHORTEST_SERIES = 0.3


@dataclass(frozen=True)
class Rules:
    """How one contender is timed."""

    threads: int
    repeats: int
    time_cap: float
    memory_cap: float
    #: The first call is stopped after this many seconds.
    patience: float
    #: A first call longer than this is not repeated.
    once_above: float
    #: Prepare before every call, so that nothing cached by one call serves the next.
    prepare_each_time: bool


def measure(contender: Contender, data: Any, rules: Rules) -> tuple[Timing, Any]:
    """The contender's timing and its answer, which is None unless it finished."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(contender, data, rules, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode == -signal.SIGALRM:
            return Timing(contender.name, "stopped", rules.patience), None
        return Timing(contender.name, "crashed"), None
    finally:
        receiver.close()
        process.join()


def _child(contender: Contender, data: Any, rules: Rules, sender: Connection) -> None:
    os.environ["OMP_NUM_THREADS"] = str(rules.threads)
    threadpool_limits(rules.threads)
    _cap_memory(rules.memory_cap)
    # The default action ends the process even inside compiled code, where no handler would run.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    try:
        outcome = _time_calls(contender, data, rules)
    except MemoryError:
        outcome = Timing(contender.name, "out of memory"), None
    sender.send(outcome)


def _time_calls(contender: Contender, data: Any, rules: Rules) -> tuple[Timing, Any]:
    def timed_call(state: Any, limit: float) -> tuple[float, Any]:
        signal.setitimer(signal.ITIMER_REAL, limit)
        start = time.perf_counter()
        result = contender.run(state, rules.threads)
        seconds = time.perf_counter() - start
        signal.setitimer(signal.ITIMER_REAL, 0)
        return seconds, result

    state = contender.prepare(data)
    resident = _reset_peak_memory()
    first, result = timed_call(state, rules.patience)
    peak_mb = (_status_bytes("VmHWM") - resident) / 1e6
    facts, answer = contender.facts(result), contender.answer(result)
    del result

    times = [first]
    if rules.repeats > 1 and first <= rules.once_above:
        enough = time.perf_counter() + SHORTEST_SERIES
        while len(times) < rules.repeats or time.perf_counter() < enough:
            if rules.prepare_each_time:
                del state
                state = contender.prepare(data)
            times.append(timed_call(state, rules.time_cap)[0])
    return Timing(contender.name, "done", statistics.median(times), peak_mb, facts), answer


def _status_bytes(name: str) -> int:
    return int(proc_field("self/status", name).split()[0]) * 1024


def _cap_memory(gigabytes: float) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    cap = _status_bytes("VmSize") + int(gigabytes * 1e9)
    if hard != resource.RLIM_INFINITY:
        cap = min(cap, hard)
    resource.setrlimit(resource.RLIMIT_AS, (cap, hard))


def _reset_peak_memory() -> int:
    """Restart the kernel's high-water mark, and return the bytes now resident."""
    # Freed heap that is still resident would be reused without raising the mark.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _status_bytes("VmRSS")
