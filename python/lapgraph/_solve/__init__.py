"""Linear systems on a graph: smoothing of any order, and general SDD matrices."""

from lapgraph._solve.sdd import SDDSolver, SolveResult
from lapgraph._solve.smooth import as_stopping_rule, make_solver, smooth
from lapgraph._solve.smoother import MAX_ORDER, Smoother, laplacian_power

__all__ = [
    "MAX_ORDER",
    "SDDSolver",
    "Smoother",
    "SolveResult",
    "as_stopping_rule",
    "laplacian_power",
    "make_solver",
    "smooth",
]
