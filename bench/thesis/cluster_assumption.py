"""Figures 5.1 to 5.4: four smoothers on a function that is rough only where the data are sparse."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import lapgraph as lg
from bench.thesis import drawing
from bench.thesis.findings import Array, Experiment, Finding, Results, every, mean, ratio, slope
from bench.thesis.linear_risk import least_squares_basis, projection_risk
from lapgraph import datasets, theory

METHODS = {
    "eigenmaps": drawing.RED,
    "Laplacian smoothing": drawing.GREEN,
    "cosine least squares": drawing.BLUE,
    "kernel smoothing": drawing.PURPLE,
}
N_EIGENVECTORS = {"gap": 6, "step": 12, "root": 24, "doppler": 48}
N_DESIGNS = {"gap": 30, "step": 24, "root": 20, "doppler": 12}
N_COSINES = 120
BANDWIDTHS = np.geomspace(0.005, 0.64, 22)
# Rho is tried at these equivalent bandwidths, taken where the density is 1.
SMOOTHING_WIDTHS = np.array([0.015, 0.025, 0.04, 0.06, 0.1, 0.16, 0.25, 0.4, 0.7, 1.5, 100])


def _make(model: str, n: int, rng: np.random.Generator) -> datasets.RegressionData:
    if model == "gap":
        return datasets.make_separated_step(n, rng=rng)
    return datasets.make_low_density(n, function=model, rng=rng)


def _radii(model: str, n: int) -> Array:
    if model == "gap":
        return np.log(n) ** 2 / (2 * n) * np.array([0.5, 1])
    return np.geomspace(0.0133, 0.152, 7) * (n / 1000) ** -0.5


def _rhos(n: int, radius: float) -> Array:
    return (SMOOTHING_WIDTHS / theory.equivalent_bandwidth(n, 1, radius, 1)) ** 2


def _kernel_fit(X: Array, y: Array, bandwidth: float) -> Array:
    return lg.KernelSmoother(bandwidth, kernel="boxcar").fit(X, y).predict(X)


def _cosines(model: str, X: Array, count: int) -> Array:
    return least_squares_basis(2 * X - 1 if model == "gap" else X, count)


def smoothing_risk(
    graph: lg.Graph, rho: float, signal: Array, pairs: tuple[Array, Array], noise: Array
) -> float:
    """The risk given the points: exact on the known eigenpairs, and from `noise` on the rest."""
    values, vectors = pairs
    probe = noise - vectors @ (noise @ vectors)
    fit, rest = lg.smooth(graph, np.column_stack([signal + probe, probe]), rho, rtol=1e-6).T
    variance = np.sum((1 + rho * values) ** -2.0) + rest @ rest
    return (np.sum((fit - rest - signal) ** 2) + variance) / len(signal)


def _risks(model: str, data: datasets.RegressionData) -> list[Array]:
    """The risk of each method at each of its tunings."""
    X, f, n = data.X, data.signal, len(data.X)
    eigenmaps, smoothing = [], []
    for radius in _radii(model, n):
        graph = lg.radius_graph(X, radius)
        pairs = lg.eigenpairs(graph, N_EIGENVECTORS[model])
        # The fit keeps the whole null space, so fewer terms than components are no option.
        risk = projection_risk(pairs[1], f)
        missed = lg.smooth(graph, f, np.inf) - f
        risk[: graph.n_components - 1] = (missed @ missed + graph.n_components) / n
        eigenmaps.append(risk)
        smoothing.append([smoothing_risk(graph, r, f, pairs, data.y - f) for r in _rhos(n, radius)])
    kernel = [
        np.mean((_kernel_fit(X, f, h) - f) ** 2 + 1 / (lg.radius_graph(X, h).degree + 1))
        for h in BANDWIDTHS
    ]
    cosines = projection_risk(_cosines(model, X, N_COSINES), f)
    return [np.array(risk) for risk in (eigenmaps, smoothing, cosines, kernel)]


def _fits(model: str, data: datasets.RegressionData, best: list[tuple[int, ...]]) -> list[Array]:
    X, y, radii = data.X, data.y, _radii(model, len(data.X))
    (i, terms), (j, width), (cosines,), (bandwidth,) = best
    basis = _cosines(model, X, cosines + 1)
    rho = _rhos(len(X), radii[j])[width]
    return [
        lg.LaplacianEigenmaps(terms + 1, radius=radii[i]).fit(X, y).fitted_values_,
        lg.LaplacianSmoothing(rho, radius=radii[j]).fit(X, y).fitted_values_,
        basis @ (y @ basis),
        _kernel_fit(X, y, BANDWIDTHS[bandwidth]),
    ]


def measure(model: str, quick: bool, rng: np.random.Generator) -> Results:
    sizes, repeats = ([300, 500], 2) if quick else ([400, 700, 1200, 2000], N_DESIGNS[model])
    errors = []
    for n in sizes:
        designs = [_risks(model, _make(model, n, rng)) for _ in range(repeats)]
        risks = [np.stack(runs, axis=-1) for runs in zip(*designs, strict=True)]
        best = [np.unravel_index(r.mean(axis=-1).argmin(), r.shape[:-1]) for r in risks]
        errors.append([risk[index] for risk, index in zip(risks, best, strict=True)])
    example = _make(model, sizes[-1], rng)
    curves = np.array([example.X[:, 0], example.y, example.signal, *_fits(model, example, best)])
    return {
        "n": np.array(sizes),
        "errors": np.swapaxes(errors, 0, 1),
        "example": curves[:, curves[0].argsort()],
    }


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(1, 4, height=2.7)
    x, y, signal, *fits = results["example"]
    axes[0].plot(x, y, ".", color=drawing.GREY, markersize=1.5)
    axes[0].plot(x, signal, "k.", markersize=1)
    axes[0].set_title(f"truth and data, n = {len(x):,}")
    axes[2].sharey(axes[1])
    for i, (method, color) in enumerate(METHODS.items()):
        ax = axes[1 + i // 2]
        ax.plot(x, signal, ".", color=drawing.GREY, markersize=1, zorder=0)
        ax.plot(x, fits[i], ".", color=color, markersize=1.5)
        drawing.errors(axes[3], results["n"], results["errors"][i], color, method)
    axes[1].set_title("the graph's fits")
    axes[2].set_title("the other fits")
    axes[3].set(title="mean squared error", xlabel="n")
    drawing.log_axes(axes[3])
    figure.legend(*axes[3].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _beats_the_others(results: Results, required: bool) -> list[Finding]:
    *ours, cosines, kernel = results["errors"][:, -1]
    findings = []
    for method, errors in zip(list(METHODS)[:2], ours, strict=True):
        gains = ratio(errors, cosines), ratio(errors, kernel)
        findings.append(
            Finding(
                f"{method[0].upper()}{method[1:]} beats both others",
                f"{gains[0]:.3f} times the error of cosines and {gains[1]:.3f} times that of "
                f"kernel smoothing, at n = {results['n'][-1]:,}",
                every(*(gain.below(1) for gain in gains)),
                required,
            )
        )
    return findings


def judge_gap(results: Results) -> list[Finding]:
    slopes = [slope(results["n"], errors) for errors in results["errors"]]
    scaled = mean(results["errors"][0, -1] * results["n"][-1])
    return [
        *_beats_the_others(results, required=True),
        Finding(
            "The graph's errors fall faster",
            "slopes: " + "; ".join(f"{m} {s}" for m, s in zip(METHODS, slopes, strict=True)),
            every(*(ours.below(theirs) for ours in slopes[:2] for theirs in slopes[2:])),
        ),
        Finding(
            "The risk of eigenmaps is 1/n, up to a vanishing term (5.14)",
            f"n times the risk is {scaled}: each of the two eigenvectors adds 1/n",
            scaled.below(1.5),
        ),
    ]


def experiment(model: str) -> Experiment:
    judge: Callable[[Results], list[Finding]] = (
        judge_gap if model == "gap" else partial(_beats_the_others, required=False)
    )
    return Experiment(partial(measure, model), draw, judge)
