"""Dense algebra on threads, with the same bits for any number of them."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lapgraph._core.spectrum import run_tasks

Floats = NDArray[np.floating[Any]]
T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """Shares fixed chunks of rows among the core's threads. BLAS must be held to one."""

    threads: int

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
        batch = 16 * self.threads  # Bounds the results that wait.
        for first in range(0, len(chunks), batch):
            yield from self._run(work, chunks[first : first + batch])

    def _run(self, work: Callable[[slice], T], chunks: list[slice]) -> list[T]:
        done: dict[int, T] = {}
        run_tasks(lambda i: done.setdefault(i, work(chunks[i])), len(chunks), self.threads)
        return [done[i] for i in range(len(chunks))]


def interruptibly(work: Callable[[], T], order: int) -> T:
    """Run a factorisation. Ctrl-C cannot stop one, so a long one is waited for instead."""
    if order < 600:
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run).start()
    while not outcome.done():
        wait([outcome], 0.04)  # A signal that another thread receives would not end a plain wait.
    return outcome.result()


def column_dots(a: Floats, b: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", a, b)
    return dots
