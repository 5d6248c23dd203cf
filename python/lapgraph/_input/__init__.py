"""Whatever users hold becomes points, targets or a graph."""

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
from lapgraph._input.columns import Columns, Rows, is_table
from lapgraph._input.containers import as_filled, as_one_row, in_memory, shuffles_in, unordered
from lapgraph._input.geo import in_degrees, is_geo
from lapgraph._input.matrices import (
    as_csr,
    as_sparse_rows,
    check_node_order,
    describe_first,
    is_networkx,
    looks_like_adjacency,
    rounding_of,
    symmetry_tolerance,
    zero_rounded_negatives,
)
from lapgraph._input.missing_values import (
    describe_impossible,
    distinct_values,
    drop_impossible,
    extreme_values,
    impossible_values,
)
from lapgraph._input.places import map_axis
from lapgraph._input.points import read_points
from lapgraph._input.tables import is_frame
from lapgraph._input.targets import as_per_column, read_labels, read_targets, read_weights

__all__ = [
    "Columns",
    "Floats",
    "Rows",
    "as_count",
    "as_csr",
    "as_filled",
    "as_number",
    "as_one_row",
    "as_per_column",
    "as_points",
    "as_real",
    "as_sparse_rows",
    "as_values",
    "as_weights",
    "check_format",
    "check_node_order",
    "choose",
    "describe_first",
    "describe_impossible",
    "distinct_values",
    "drop_impossible",
    "extreme_values",
    "first_row",
    "impossible_values",
    "in_degrees",
    "in_memory",
    "is_frame",
    "is_geo",
    "is_networkx",
    "is_table",
    "largest_magnitude",
    "looks_like_adjacency",
    "map_axis",
    "read_labels",
    "read_points",
    "read_targets",
    "read_weights",
    "rounding_of",
    "shuffles_in",
    "symmetry_tolerance",
    "unordered",
    "zero_rounded_negatives",
]
