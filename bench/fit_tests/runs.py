"""Many tests on one set of points."""

from collections.abc import Iterable

import numpy as np
from scipy.stats import binom

from lapgraph import Graph
from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.eigenmaps_scales import component_grid
from lapgraph._fit_tests.nulls import make_null
from lapgraph._fit_tests.procedure import MOMENT_RESAMPLES, judge
from lapgraph._fit_tests.scales import with_finest_scale
from lapgraph._fit_tests.smoothing_scales import rho_grid
from lapgraph._regress.nodes import default_graph

ALPHA = 0.05
#: With the data that is 160 vectors, of which ALPHA is a whole number.
N_RESAMPLES = 159
GRIDS = {"smoothing": rho_grid, "eigenmaps": component_grid}


class PreparedTest:
    """The p-value of a default test. Its graph and grid ignore y, so they are built only once."""

    def __init__(self, name, X, moments=False):
        nodes = (X, np.arange(X.n_nodes)) if isinstance(X, Graph) else default_graph(X, n_jobs=1)
        self.design = design = Design(*nodes, threads=1)
        self.features, self.moments = X, moments
        self.n_components = design.graph.n_components
        self.bands = with_finest_scale(design, GRIDS[name](design))

    def statistics(self, block):
        return np.hstack([band.statistics(block) for band in self.bands])

    def pvalue(self, y, null, rng, n_resamples=N_RESAMPLES):
        hypothesis = make_null(null, y, self.features, 1, rng)
        count = MOMENT_RESAMPLES if self.moments else n_resamples
        verdict, _ = judge(self.design, self.bands, hypothesis, count, rng, moments=self.moments)
        return verdict.pvalue


def margin(runs: int, n_cells: int) -> float:
    """What Monte Carlo error adds to ALPHA in the worst of some cells, one time in twenty."""
    return binom.isf(0.05 / n_cells, runs, ALPHA) / runs - ALPHA


def print_row(cells: Iterable, header: bool = False) -> None:
    cells = [f"{cell:.3f}" if isinstance(cell, float | np.floating) else cell for cell in cells]
    print("| " + " | ".join(cells) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells))
