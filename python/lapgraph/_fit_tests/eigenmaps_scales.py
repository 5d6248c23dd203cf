"""The scales of the Laplacian eigenmaps test: a grid of K, or one K."""

from functools import partial

import numpy as np

from lapgraph._blas import one_blas_thread
from lapgraph._fit_tests.design import Design
from lapgraph._fit_tests.scales import Band, Scale
from lapgraph._fit_tests.smoothing_scales import rho_grid
from lapgraph._input import Floats
from lapgraph._spectrum import Spectrum

#: Eigenvectors beyond the null space.
_GRID = (2, 24, 144)
#: The grid asks for no more entries of eigenvectors than this, which take a few seconds.
_MOST_ENTRIES = 6_000_000


def component_grid(design: Design) -> list[Band]:
    """Values of K as far as eigenvectors are cheap, and smoothing fits for the finer scales."""
    n_nodes, n_null = design.graph.n_nodes, design.graph.n_components
    most = max(min(_MOST_ENTRIES // n_nodes, (design.n_rows - n_null) // 4), _GRID[0])
    wanted = [min(n_null + extra, n_nodes) for extra in _GRID if extra <= most]
    spectrum = Spectrum(design.graph, masses=design.mass, n_jobs=design.threads)
    # A K that cut through a repeated eigenvalue would depend on an arbitrary basis.
    allowed = spectrum.boundaries(wanted[-1])
    counts = np.unique(allowed[np.searchsorted(allowed, wanted, side="right") - 1]).tolist()
    vectors = spectrum.smallest(counts[-1], null_space=False)[1]
    projections = _projections(design, vectors, counts[::-1])

    finer = rho_grid(design, fewest_degrees=3 * counts[-1])
    is_finer = finer[0].scales[0].degrees_of_freedom > 2 * counts[-1]
    return [*finer, projections] if is_finer else [projections]


def one_count(design: Design, n_components: int) -> Band:
    """The statistic (4.6), with K raised to the end of a repeated eigenvalue."""
    if n_components > design.graph.n_nodes:
        raise ValueError(
            f"n_components={n_components} exceeds the {design.graph.n_nodes} nodes of the graph, "
            "on which repeated rows count once. Use fewer."
        )
    spectrum = Spectrum(design.graph, masses=design.mass, n_jobs=design.threads)
    vectors = spectrum.smallest(n_components, complete=True, null_space=False)[1]
    return _projections(design, vectors, [design.graph.n_components + vectors.shape[1]])


def _projections(design: Design, vectors: Floats, counts: list[int]) -> Band:
    """Projections on the null space and the first `vectors`, which are orthonormal under M."""
    n_null = design.graph.n_components

    def project(block: Floats, count: int) -> Floats:
        basis = vectors[:, : count - n_null]
        with one_blas_thread:
            fits = design.node_sums(block) @ basis @ basis.T
        return design.null_space_part(block) + fits[:, design.node_of_row]

    def statistics(block: Floats) -> Floats:
        in_null_space = np.sum(design.null_space_part(block) ** 2, axis=1)
        with one_blas_thread:
            squares = np.column_stack([in_null_space, (design.node_sums(block) @ vectors) ** 2])
        return np.cumsum(squares, axis=1)[:, np.subtract(counts, n_null)]

    scales = [Scale(float(k), partial(project, count=k), n_components=k) for k in counts]
    return Band(scales, statistics)
