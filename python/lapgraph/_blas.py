"""Keeping BLAS to one thread: its results depend on their number, and its idle ones spin."""

import functools
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


class _OneBlasThread:
    """The limit holds for the whole process, so calls that overlap must share it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @functools.cached_property
    def _blas(self) -> Any:
        import scipy.linalg  # noqa: F401  (it loads a BLAS of its own)

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = self._blas.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


#: Use as ``with one_blas_thread:``.
one_blas_thread = _OneBlasThread()
