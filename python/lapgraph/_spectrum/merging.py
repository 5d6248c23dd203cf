"""The positive eigenvalues of a graph, put together from those of its components."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lapgraph._spectrum.basis import group_ends
from lapgraph._spectrum.component import Component
from lapgraph._spectrum.workers import Floats

#: How far past the wanted pairs a repeated eigenvalue is followed, only to fix its basis.
_LOOK_AHEAD = 32


@dataclass(frozen=True)
class Merged:
    """The eigenvalues found so far, ascending."""

    values: Floats
    #: The component of each. Equal values are in the order of their components.
    owners: NDArray[np.intp]
    #: Where each run of equal values ends.
    ends: NDArray[np.intp]

    def end_of_run(self, count: int) -> int:
        """The least number, from ``count`` on, that does not cut a run of equal values."""
        return int(self.ends[np.searchsorted(self.ends, count)])


def merge(components: list[Component]) -> Merged:
    counts = [len(component.values) for component in components]
    values = np.concatenate([component.values for component in components])
    order = np.argsort(values, kind="stable")
    slack = np.repeat([component.slack for component in components], counts)
    ends = group_ends(values[order], slack[order])
    owners = np.repeat(np.arange(len(components)), counts)[order]
    runs = np.searchsorted(ends, np.arange(len(values)), side="right")
    return Merged(values[order], owners[np.lexsort([owners, runs])], ends)


def first_request(count: int, share: float) -> int:
    """The pairs to seek in a component with this share of the nodes, if ``count`` are wanted.

    One more than is wanted shows whether the last of them repeats.
    """
    return min(count + 1, math.ceil(1.2 * share * count) + 2)


def shortfalls(
    components: list[Component], merged: Merged, count: int, complete: bool
) -> list[tuple[Component, int]]:
    """The components that may yet hold some of the first ``count``, and how many to seek in each.

    A component is done once it has shown a value above them all.
    """
    enough = len(merged.values) >= count
    inside = merged.owners[: merged.end_of_run(count)] if enough else merged.owners
    nodes = sum(component.size for component in components)
    requests = []
    for component, used in zip(
        components, np.bincount(inside, minlength=len(components)), strict=True
    ):
        found = len(component.values)
        if component.exhausted or used < found:
            continue
        if found <= count:
            wanted = min(count + 1, max(first_request(count, component.size / nodes), 2 * found))
        elif complete or found < count + _LOOK_AHEAD:
            wanted = found + 3 * (found - count) + 4
        else:
            continue
        requests.append((component, min(wanted, component.size - 1)))
    return requests
