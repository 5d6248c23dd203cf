"""Keeping BLAS to one thread: its results depend on their number, and its idle ones spin."""

import functools
import os
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries() -> tuple[Any, Any]:
    """The BLAS libraries whose limit holds for one thread, and those where it is the process's."""
    import scipy.linalg  # noqa: F401  (it loads a BLAS of its own)

    blas = ThreadpoolController().select(user_api="blas")
    own = blas.select(internal_api="mkl", threading_layer="openmp")
    shared = [lib.filepath for lib in blas.lib_controllers if lib not in own.lib_controllers]
    return own, blas.select(filepath=shared)


def _set_shared(counts: list[int]) -> None:
    shared = _libraries()[1]
    for library, count in zip(shared.lib_controllers, counts, strict=True):
        library.set_num_threads(count)
    # threadpoolctl ignores all threads but the one that set a limit, until that leaves a `with`.
    with shared.limit():
        pass


def _shared_counts() -> list[int]:
    return [library.num_threads for library in _libraries()[1].lib_controllers]


class _OneBlasThread:
    """A limit on the process is set by the first thread in, and lifted by the last one out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        #: For each thread that is inside, its own limiters, the innermost last.
        self._inside: dict[int, list[Any]] = {}
        self._found: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._found = _shared_counts()
                _set_shared([1] * len(self._found))
            limiter = _libraries()[0].limit(limits=1)
            self._inside.setdefault(threading.get_ident(), []).append(limiter)

    def __exit__(self, *_: object) -> None:
        self._leave(threading.get_ident()).restore_original_limits()

    def _leave(self, thread: int) -> Any:
        with self._lock:
            limiter = self._inside[thread].pop()
            if not self._inside[thread]:
                del self._inside[thread]
            if not self._inside:
                # A count other than 1 is one that the program has set meanwhile.
                pairs = zip(self._found, _shared_counts(), strict=True)
                _set_shared([found if now == 1 else now for found, now in pairs])
            return limiter

    def forget_other_threads(self) -> None:
        """In a forked child they do not exist, and so would never leave."""
        self._lock = threading.Lock()
        for thread in self._inside.keys() - {threading.get_ident()}:
            while thread in self._inside:
                self._leave(thread)


#: Use as ``with one_blas_thread:``.
one_blas_thread = _OneBlasThread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.forget_other_threads)
