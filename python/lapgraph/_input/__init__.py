"""The one door: whatever users hold becomes points, targets or a graph."""

from lapgraph._input.arrays import (
    Floats,
    as_count,
    as_number,
    as_points,
    as_real,
    as_values,
    as_weights,
    check_format,
    choose,
    first_row,
    largest_magnitude,
)
from lapgraph._input.columns import Columns, Rows, read_points
from lapgraph._input.matrices import (
    as_csr,
    as_sparse_rows,
    describe_first,
    is_networkx,
    looks_like_adjacency,
    rounding_of,
    symmetry_tolerance,
)
from lapgraph._input.missing_values import (
    describe_impossible,
    drop_impossible,
    extreme_values,
    impossible_values,
)
from lapgraph._input.tables import is_frame, is_geo
from lapgraph._input.targets import as_per_column, read_labels, read_targets, read_weights

__all__ = [
    "Columns",
    "Floats",
    "Rows",
    "as_count",
    "as_csr",
    "as_number",
    "as_per_column",
    "as_points",
    "as_real",
    "as_sparse_rows",
    "as_values",
    "as_weights",
    "check_format",
    "choose",
    "describe_first",
    "describe_impossible",
    "drop_impossible",
    "extreme_values",
    "first_row",
    "impossible_values",
    "is_frame",
    "is_geo",
    "is_networkx",
    "largest_magnitude",
    "looks_like_adjacency",
    "read_labels",
    "read_points",
    "read_targets",
    "read_weights",
    "rounding_of",
    "symmetry_tolerance",
]
