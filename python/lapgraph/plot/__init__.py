"""Pictures of graphs, fits, clusters and tests. They need matplotlib: ``lapgraph[plot]``.

Each function draws on the axes `ax`, or on a new figure, and returns the axes.
"""

from lapgraph.plot._curves import null_distribution, spectrum, sweep_profile, tuning_curve
from lapgraph.plot._maps import equivalent_kernel, graph, surface
from lapgraph.plot._variogram import variogram

__all__ = [
    "equivalent_kernel",
    "graph",
    "null_distribution",
    "spectrum",
    "surface",
    "sweep_profile",
    "tuning_curve",
    "variogram",
]
