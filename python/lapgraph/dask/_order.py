"""The order of rows that have been through a shuffle, as after set_index, sort_values or merge.

Dask plans each selection from such a frame on its own, and the plans order the rows differently.
Two collections can be paired by position only if their rows come out of the very same shuffles.
"""

# mypy: allow-untyped-calls

from typing import Any

import dask
from dask.utils import get_default_shuffle_method

from lapgraph._input import shuffles_in
from lapgraph.dask._stages import Stage


def partitions_of(frame: Any) -> Stage:
    """A shuffled frame is not optimised, so that selections from it share their tasks."""
    optimised = Stage.of_chunks(frame.optimize())
    if not shuffles_in(optimised.graph):
        return optimised
    # A shuffle on disk leaves the rows in another order each time.
    method = get_default_shuffle_method().replace("disk", "tasks")
    with dask.config.set({"dataframe.shuffle.method": method}):
        return Stage.of_chunks(frame.expr.lower_completely())
