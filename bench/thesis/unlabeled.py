"""Theorem 21: in five dimensions, Laplacian smoothing is better where a point has no label."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

import lapgraph as lg
from bench.thesis import drawing
from bench.thesis.findings import (
    Experiment,
    Finding,
    Results,
    attains,
    mean,
    padded,
    ratio,
    slope,
)
from bench.thesis.tuning import cube_radius, tuned_smoothing
from lapgraph import datasets, theory

DIM = 5
# The theorem hides one label. Hiding 2% measures many such points in a fit, and few are adjacent.
HIDDEN_SHARE = 0.02
# The theorem leaves the radius's constant open; this one gives 16 neighbours at n = 1,000.
RADIUS_CONSTANT = cube_radius(1000, DIM, 16) / theory.unlabeled_radius(1000, DIM)


def _errors(data: datasets.RegressionData) -> tuple[float, float]:
    n = len(data.y)
    radius = RADIUS_CONSTANT * theory.unlabeled_radius(n, DIM)
    rho = theory.minimax_rate(n, DIM) / theory.laplacian_scale(n, DIM, radius)
    hidden = np.arange(n) < HIDDEN_SHARE * n
    fit = lg.smooth(lg.radius_graph(data.X, radius), np.where(hidden, np.nan, data.y), rho)
    squares = (fit - data.signal) ** 2
    return squares[hidden].mean(), squares[~hidden].mean()


def measure(quick: bool, rng: np.random.Generator) -> Results:
    sizes = [1000, 10_000] if quick else [1000, 3200, 10_000, 32_000, 100_000]
    repeats = [10, 3] if quick else [200, 80, 30, 12, 6]
    make = partial(datasets.make_cosine, n_features=DIM, rng=rng)
    runs = [[_errors(make(n)) for _ in range(k)] for n, k in zip(sizes, repeats, strict=True)]
    return {
        "n": np.array(sizes),
        "unlabeled": padded([[run[0] for run in row] for row in runs]),
        "labeled": padded([[run[1] for run in row] for row in runs]),
        "tuned": tuned_smoothing(make, sizes, [3 + k // 8 for k in repeats])["errors"],
    }


def draw(results: Results) -> Figure:
    figure, ax = drawing.panels(1, 1, height=3)
    figure.set_figwidth(6.4)
    n = results["n"]
    drawing.errors(ax, n, results["unlabeled"], drawing.RED, "unlabelled points")
    drawing.errors(ax, n, results["labeled"], drawing.BLUE, "labelled points, same fit")
    drawing.errors(ax, n, results["tuned"], drawing.GREEN, "labelled points, tuned for them")
    drawing.rate(ax, n, results["unlabeled"], theory.minimax_exponent(DIM))
    ax.set(title=f"d = {DIM}", xlabel="n", ylabel="mean squared error")
    drawing.log_axes(ax)
    ax.legend()
    return figure


def judge(results: Results) -> list[Finding]:
    n, exponent = results["n"], theory.minimax_exponent(DIM)
    hidden, tuned = slope(n, results["unlabeled"]), slope(n, results["tuned"])
    gain = ratio(results["unlabeled"][-1], results["labeled"][-1])
    ours, best = mean(results["unlabeled"][-1]), mean(results["tuned"][-1])
    return [
        Finding(
            f"At unlabelled points the error attains the minimax slope, {exponent:.2f}",
            f"slope {hidden}",
            attains(hidden, exponent),
        ),
        Finding(
            "One fit is better at its unlabelled points than at its labelled ones",
            f"{gain} times the error, at n = {n[-1]:,}",
            gain.below(1),
            required=True,
        ),
        Finding(
            "Unlabelled points also beat labelled points that have their own best tuning",
            f"error {ours:.3f} against {best:.3f} at n = {n[-1]:,}; the latter has slope {tuned}",
            ours.below(best),
        ),
    ]


EXPERIMENT = Experiment(measure, draw, judge)
