"""Dense algebra on threads, with the same bits for any number of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lapgraph._blas import one_blas_thread

Floats = NDArray[np.floating[Any]]
T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """Shares out fixed chunks of rows. BLAS's own threads would round by their number."""

    threads: int
    pool: ThreadPoolExecutor

    def each(self, work: Callable[[slice], object], shape: tuple[int, ...]) -> None:
        """Call ``work`` on each chunk of the rows of a block."""
        for _ in self.map(work, shape):
            pass

    def total(self, work: Callable[[slice], Floats], shape: tuple[int, ...]) -> Floats:
        """Add up ``work`` over the chunks, in double precision."""
        parts = self.map(work, shape)
        total = next(parts).astype(np.float64)
        for part in parts:
            total += part
        return total

    def map(self, work: Callable[[slice], T], shape: tuple[int, ...]) -> Iterator[T]:
        n, columns = shape
        # Small enough for the cache, and a multiple of the core's runs of nodes.
        step = 512 * max(1, 128 // max(columns, 1))
        chunks = [slice(first, min(first + step, n)) for first in range(0, n, step)]
        if self.threads == 1 or len(chunks) < 4:
            yield from map(work, chunks)
            return
        batch = 16 * self.threads  # Bounds the results that wait, and the work left to cancel.
        for first in range(0, len(chunks), batch):
            yield from self.pool.map(work, chunks[first : first + batch])

    def lapack(self, work: Callable[[], T], order: int) -> T:
        """Run a factorisation. Ctrl-C cannot stop one, so a long one is waited for instead."""
        return work() if order < 600 else self.pool.submit(work).result()


@contextmanager
def start_workers(threads: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(threads)
    try:
        with one_blas_thread:
            yield Workers(threads, pool)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def column_dots(a: Floats, b: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", a, b)
    return dots
