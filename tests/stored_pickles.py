"""One object of each kind that users may pickle.

For a release, ``python tests/stored_pickles.py`` writes them to tests/pickles/<version>/, each
beside what it then computed. The folders of earlier releases are never rewritten.
"""

import pickle
from pathlib import Path

import numpy as np
from public_calls import ESTIMATORS, GRAPH, SYSTEM, X, Y, contents, fitted

import lapgraph as lg

FOLDER = Path(__file__).parent / "pickles"


def grown(spectrum):
    spectrum.smallest(5)
    return spectrum


KINDS = {
    "Graph": lambda: GRAPH,
    "Graph-weighted": lambda: lg.radius_graph(X, 20, kernel="gaussian"),
    "KDTree": lambda: lg.KDTree(X),
    "KDTree-globe": lambda: lg.KDTree(X - 50, metric="great_circle"),
    "KDTree-periodic": lambda: lg.KDTree(X, boxsize=[100, np.inf]),
    "SDDSolver": lambda: lg.SDDSolver(SYSTEM),
    "Spectrum": lambda: grown(lg.Spectrum(GRAPH)),
    "SolveResult": lambda: lg.SDDSolver(SYSTEM).solve(Y),
    "Cluster": lambda: lg.local_cluster(GRAPH, 0),
    "FitTestResult": lambda: lg.smoothing_test(X, Y, n_resamples=19),
    "Variogram": lambda: fitted("Kriging").variogram_,
    "Coefficients": lambda: fitted("Kriging").trend_,
    **{name: lambda name=name: fitted(name) for name in ESTIMATORS},
}

if __name__ == "__main__":
    folder = FOLDER / lg.__version__
    folder.mkdir(parents=True, exist_ok=True)
    for kind, make in KINDS.items():
        thing = make()
        (folder / f"{kind}.pickle").write_bytes(pickle.dumps((thing, contents(thing)), protocol=4))
