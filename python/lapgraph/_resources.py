"""How many threads and how much memory a call may use."""

import functools
import os
from numbers import Integral

import psutil

from lapgraph._errors import TooLargeError

_MOST_THREADS = 256


@functools.cache
def _usable_cores(_process_id: int) -> int:
    import joblib  # Slow to import, and not needed when n_jobs is given.

    return int(joblib.cpu_count())


def resolve_threads(n_jobs: int | None) -> int:
    """None is every usable core, capped by OMP_NUM_THREADS; -1 is all, -2 all but one."""
    if n_jobs is None:
        cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        n_jobs = _usable_cores(os.getpid())
        if cap.isdecimal() and int(cap) > 0:
            n_jobs = min(n_jobs, int(cap))
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    elif n_jobs < 0:
        n_jobs = max(_usable_cores(os.getpid()) + 1 + n_jobs, 1)
    return min(int(n_jobs), _MOST_THREADS)


def available_memory() -> int:
    """The bytes that can be allocated without swapping."""
    return int(psutil.virtual_memory().available)


def format_bytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.1f} MB"


def require_memory(n_bytes: float, what: str, way_out: str) -> None:
    """Raise ``TooLargeError`` if `what` needs more bytes than are available."""
    if n_bytes > 1e7 and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{what} needs {format_bytes(n_bytes)}, but {format_bytes(available)} is available. "
            f"{way_out}"
        )
