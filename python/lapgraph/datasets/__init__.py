"""Random samples from the models of the thesis, with the truth that generated them."""

from lapgraph.datasets._clusters import (
    ClusterData,
    make_hard_case,
    make_rectangles,
    make_two_moons,
    two_moons_density,
)
from lapgraph.datasets._regression import (
    RegressionData,
    make_cosine,
    make_low_density,
    make_manifold,
    make_separated_step,
)

__all__ = [
    "ClusterData",
    "RegressionData",
    "make_cosine",
    "make_hard_case",
    "make_low_density",
    "make_manifold",
    "make_rectangles",
    "make_separated_step",
    "make_two_moons",
    "two_moons_density",
]
