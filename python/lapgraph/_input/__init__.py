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
from lapgraph._input.matrices import as_csr, describe_first, rounding_of, symmetry_tolerance

__all__ = [
    "Floats",
    "as_count",
    "as_csr",
    "as_number",
    "as_points",
    "as_real",
    "as_values",
    "as_weights",
    "check_format",
    "choose",
    "describe_first",
    "first_row",
    "largest_magnitude",
    "rounding_of",
    "symmetry_tolerance",
]
