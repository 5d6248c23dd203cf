"""The order of rows that have been through a shuffle, as after set_index, sort_values or merge.

Dask plans each selection from such a frame on its own, and the plans order the rows differently.
Two collections can be paired by position only if their rows come out of the very same shuffles.
"""

# mypy: allow-untyped-calls

import re
from typing import Any

import dask
from dask.utils import get_default_shuffle_method

from lapgraph.dask._stages import Stage

#: The tasks that deal a partition's rows out: on disk, between workers, or in the graph.
_DEALS_ROWS = re.compile(r"shuffle-(partition|transfer)|hash-join-transfer|split-\w+(shuffle|join)")


def partitions_of(frame: Any) -> Stage:
    """A shuffled frame is not optimised, so that selections from it share their tasks."""
    optimised = Stage.of_chunks(frame.optimize())
    if not shuffles_in(optimised):
        return optimised
    # A shuffle on disk leaves the rows in another order each time.
    method = get_default_shuffle_method().replace("disk", "tasks")
    with dask.config.set({"dataframe.shuffle.method": method}):
        return Stage.of_chunks(frame.expr.lower_completely())


def shuffles_in(stage: Stage) -> frozenset[str]:
    """The names of the shuffles that are still to be run for these chunks."""
    names = {key[0] for key in stage.graph if isinstance(key, tuple)}
    return frozenset(name for name in names if _DEALS_ROWS.match(name))


def unordered(problem: str) -> ValueError:
    return ValueError(
        f"{problem}: Dask fixes no order of rows after a shuffle, such as set_index, sort_values "
        "or merge. Call frame = frame.persist() first, and take the columns from that."
    )
