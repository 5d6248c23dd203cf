"""The two sums over the whole spectrum in the threshold of the smoothing test (section 3.4)."""

import numpy as np
import scipy.linalg

from lapgraph._blas import one_blas_thread
from lapgraph._fit_tests.design import Design

_MOST_EXACT_NODES = 1500
_N_PROBES, _BLOCK = 256, 16
_MOST_STEPS = 2048
#: Minus the log of the chance that a trace exceeds its bound: under one in a million for the two.
_CONFIDENCE = np.log(2e6)


def smoother_traces(design: Design, rho: float, rng: np.random.Generator) -> tuple[float, float]:
    """The traces of S^2 and S^4: exact on a small graph, and bounds from above on a large one."""
    n_null = design.graph.n_components
    if rho in (0, np.inf) or design.graph.n_edges == 0:
        return (n_null, n_null) if rho else (design.graph.n_nodes, design.graph.n_nodes)
    is_small = design.graph.n_nodes <= _MOST_EXACT_NODES
    second, fourth = _exact(design, rho) if is_small else _bounded(design, rho, rng)
    return n_null + second, n_null + fourth


def _exact(design: Design, rho: float) -> tuple[float, float]:
    """The traces without the null space."""
    root = np.sqrt(design.mass)
    matrix = design.graph.laplacian(n_jobs=design.threads).toarray() / np.outer(root, root)
    with one_blas_thread:
        eigenvalues = scipy.linalg.eigvalsh(matrix)[design.graph.n_components :]
    with np.errstate(over="ignore"):
        gains = 1 / (1 + rho * np.maximum(eigenvalues, 0))
    return float(np.sum(gains**2)), float(np.sum(gains**4))


def _bounded(design: Design, rho: float, rng: np.random.Generator) -> tuple[float, float]:
    """The same by stochastic Lanczos quadrature, with each source of error pushed upwards."""
    rho = min(rho, 1e9 / design.largest_stiffness)  # The traces only fall as rho grows.
    steps, sums = 8, np.zeros(2)
    for _ in range(_N_PROBES // _BLOCK):
        probes = rng.standard_normal((_BLOCK, design.n_rows))
        probes -= design.null_space_part(probes)
        while True:
            rule = design.quadrature(probes, steps)
            high = rule.upper([rho])
            gap = high.mean() - rule.lower([rho]).mean()
            # What counts is the gap against the spread of the statistic, the root of the S^4 trace.
            spread = np.sqrt(design.graph.n_components + rule.lower([rho], power=2).mean())
            if gap <= 0.02 * spread or steps >= _MOST_STEPS:
                break
            steps *= 2
        sums += high.sum(), rule.upper([rho], power=2).sum()
    second, fourth = sums / _N_PROBES

    # The mean of m Gaussian probes of B falls short of its trace by more than
    # 2 sqrt(x trace(B^2) / m) with chance at most exp(-x) (Laurent and Massart).
    # For B = S^2 and for B = S^4, trace(B^2) is at most the trace of S^4.
    margin = np.sqrt(_CONFIDENCE / _N_PROBES)
    root = margin + np.sqrt(margin**2 + fourth)
    return float(second + 2 * margin * root), float(root**2)
