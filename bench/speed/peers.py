"""Beside the strongest libraries

Graphs start from the points. The peers first sort them along a Morton curve, which is timed, and
stop at lists of neighbours, while we go on to a symmetric graph; faiss works in float32. Solves
have n=300,000 and `rtol=1e-8`. On points we start from a new graph, and the peers from the
matrix in kd-tree order. Eigenpairs have n=100,000 and `rtol=1e-6`; `eigsh` gets a factor with the
null space projected out. "SciPy" is the best of `cKDTree`, `cg`, `splu`, `eigsh` and scikit-learn.
"""

from bench.case import Case
from bench.speed import _eigenpairs, _graphs, _solves


def cases(quick: bool) -> list[Case]:
    return [*_graphs.cases(quick), *_solves.cases(quick), *_eigenpairs.cases(quick)]
