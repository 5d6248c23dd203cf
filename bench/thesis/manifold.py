"""Manifold adaptivity (Theorem 9): one two-dimensional problem, in 2, 10 and 50 columns."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from bench.thesis import drawing
from bench.thesis.findings import Experiment, Finding, Results, attains, ratio, slope
from bench.thesis.tuning import stacked, tuned_smoothing
from lapgraph import datasets, plot, theory

COLUMNS = (2, 10, 50)


def measure(quick: bool, rng: np.random.Generator) -> Results:
    sizes = [1000, 4000] if quick else [1000, 2000, 4000, 8000, 16_000, 32_000]
    repeats = [3, 3] if quick else [24, 16, 12, 8, 7, 6]
    seed = rng.integers(2**32)
    runs, dimensions = [], []
    for d in COLUMNS:
        # One seed gives every embedding the same latent points and the same noise.
        same = np.random.default_rng(seed)
        make = partial(datasets.make_manifold, n_features=d, frequency=2, rng=same)
        runs.append(tuned_smoothing(make, sizes, repeats))
        dimensions.append(theory.intrinsic_dimension(make(sizes[-1]).X))
    return {"n": np.array(sizes), "dimension": np.array(dimensions)} | stacked(runs)


def draw(results: Results) -> Figure:
    figure, (left, middle, right) = drawing.panels(1, 3, height=3)
    data = datasets.make_manifold(8000, n_features=50, frequency=2, rng=0)
    plot.graph(None, data.latent, values=data.signal, colorbar=False, ax=left)
    left.set_title("the function, in 2 columns")
    components = PCA(3, svd_solver="full").fit_transform(data.X)
    plot.graph(None, components[:, 1:], values=data.signal, colorbar=False, ax=middle)
    middle.set_title("in 50: principal components 2 and 3")
    styles = zip((drawing.GREEN, drawing.BLUE, drawing.RED), ("o-", "s--", "^:"), strict=True)
    for d, errors, (color, style) in zip(COLUMNS, results["errors"], styles, strict=True):
        drawing.errors(right, results["n"], errors, color, f"{d} columns", style)
    drawing.rate(right, results["n"], results["errors"][0], theory.minimax_exponent(2))
    right.set(xlabel="n", ylabel="mean squared error")
    drawing.log_axes(right)
    right.legend()
    return figure


def judge(results: Results) -> list[Finding]:
    exponent, findings = theory.minimax_exponent(2), []
    for d, errors, dimension in zip(COLUMNS, results["errors"], results["dimension"], strict=True):
        measured = slope(results["n"], errors)
        text = f"slope {measured}; estimated dimension {dimension:.2f}"
        claim = f"{d} columns: attains the slope of two dimensions, {exponent:.2f}"
        findings.append(Finding(claim, text, attains(measured, exponent)))
    cost = ratio(results["errors"][-1, -1], results["errors"][0, -1])
    claim = f"{COLUMNS[-1]} columns cost under 5% more error than 2"
    text = f"ratio {cost:.4f} at n = {results['n'][-1]:,}"
    return [*findings, Finding(claim, text, cost.below(1.05), required=True)]


EXPERIMENT = Experiment(measure, draw, judge)
