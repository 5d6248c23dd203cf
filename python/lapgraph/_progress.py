"""Progress bars that cost nothing when hidden."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Bar:
    """Counts the steps of a job, and draws them if it was given a tqdm."""

    def __init__(self, display: Any = None) -> None:
        self._display = display
        self.done = 0

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        if self._display is not None:
            self._display.update(steps)

    def describe(self, text: str, *, redraw: bool = True) -> None:
        """Put `text` in front of the bar. Without `redraw`, it waits for the next steps."""
        if self._display is not None:
            self._display.set_description(text, refresh=redraw)


@contextmanager
def progress_bar(shown: bool, unit: str, total: int | None = None) -> Iterator[Bar]:
    """A hidden bar stays clear of tqdm, which even when disabled starts a thread."""
    if not shown:
        yield Bar()
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit) as display:
        yield Bar(display)
