"""Figure 4.2: the faintest functions that the eigenmaps and spectral projection tests detect.

The alternatives are the Laplacian's eigenfunctions, each at the edge of one Sobolev ball. For a
risk b, the critical radius is the norm of the largest that a test misses more often than b. As in
the thesis, we average it over b.
"""

import numpy as np
from matplotlib.figure import Figure

from bench.thesis import drawing
from bench.thesis import eigenmaps_model as model
from bench.thesis.findings import Array, Experiment, Finding, Results, attains, every, ratio, slope
from bench.thesis.linear_risk import cosine_basis, tuned
from lapgraph import theory

LEVEL = 0.05
RISKS = np.arange(1, 101) / 100
# About the faintest that 16 terms detect among 1,000 points, so that the best K is near 16 there.
BASE_MEAN_SQUARE = 0.02


def critical_radii(analysis: Array, alternatives: Array, norms: Array, noise: Array) -> Array:
    """The squared critical radius of the statistic ``|analysis[:, :K].T @ y|²``, for each K.

    `alternatives` has a function in each column, and `norms` holds their norms. `noise` is
    standard normal, with a row for each term; it calibrates the test and measures its power.
    """
    scores = np.linalg.cholesky(analysis.T @ analysis) @ noise
    null, shifts = np.cumsum(scores**2, axis=0), analysis.T @ alternatives
    thresholds = np.quantile(null, 1 - LEVEL, axis=1, keepdims=True)
    missed = np.array(
        [(np.cumsum((scores + s[:, None]) ** 2, axis=0) <= thresholds).mean(1) for s in shifts.T]
    )
    # Fainter alternatives exist beyond the last, and no test detects them.
    largest = np.where(missed[..., None] > RISKS, norms[:, None, None], norms.min()).max(axis=0)
    return largest.mean(axis=1) ** 2


def _one_design(n: int, dim: int, n_draws: int, rng: np.random.Generator) -> tuple[Array, Array]:
    X = rng.uniform(-1, 1, (n, dim))
    growth = 2 * dim / (4 + dim)
    count = round(1.3 * model.BASE_INDEX * (n / model.BASE_SIZE) ** growth) + 6
    modes = cosine_basis(X, 2 * count)
    noise = rng.standard_normal((count, n_draws))
    norms = np.sqrt(BASE_MEAN_SQUARE * model.sobolev_squares(2 * count, dim, 1))
    bases = [model.eigenvectors(X, radius, count) for radius in model.candidate_radii(n, dim)]
    radii = [
        critical_radii(analysis, modes[:, 1:] * norms, norms, noise)
        for analysis in [*bases, modes[:, :count]]
    ]
    return np.array(radii[:-1]), radii[-1]


def measure(quick: bool, rng: np.random.Generator) -> Results:
    sizes, repeats = ([400, 1000], 2) if quick else ([1000, 1400, 2000, 2800, 4000], 12)
    best = np.empty((2, 2, len(sizes), repeats))
    for row, dim in enumerate((1, 2)):
        for column, n in enumerate(sizes):
            designs = [_one_design(n, dim, 300 if quick else 1000, rng) for _ in range(repeats)]
            best[:, row, column] = [tuned(np.array(runs)) for runs in zip(*designs, strict=True)]
    return {"n": np.array(sizes), "eigenmaps": best[0], "projection": best[1]}


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(1, 2, height=2.8)
    figure.set_figwidth(7)
    for i, ax in enumerate(axes):
        ours = results["eigenmaps"][i]
        drawing.errors(ax, results["n"], ours, drawing.RED, "eigenmaps")
        drawing.errors(
            ax, results["n"], results["projection"][i], drawing.GREEN, "spectral projection"
        )
        drawing.rate(ax, results["n"], ours, theory.minimax_exponent(i + 1, task="testing"))
        ax.set(title=f"d = {i + 1}, s = 1", xlabel="n")
        drawing.log_axes(ax)
    axes[0].set_ylabel("squared critical radius")
    axes[0].legend()
    return figure


def judge(results: Results) -> list[Finding]:
    n, findings = results["n"], []
    for dim, ours, theirs in zip((1, 2), results["eigenmaps"], results["projection"], strict=True):
        exponent, measured = theory.minimax_exponent(dim, task="testing"), slope(n, ours)
        gap = ratio(ours[-1], theirs[-1])
        findings += [
            Finding(
                f"d = {dim}: attains the minimax slope, {exponent:.2f}",
                f"slope {measured}; spectral projection {slope(n, theirs)}",
                attains(measured, exponent),
            ),
            Finding(
                f"d = {dim}: close to spectral projection (within 25%)",
                f"ratio {gap} at n = {n[-1]:,}",
                every(gap.above(0.75), gap.below(1.25)),
            ),
        ]
    return findings


EXPERIMENT = Experiment(measure, draw, judge)
