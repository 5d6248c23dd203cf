"""Figure 3.1: the error of Laplacian smoothing against n, in two to five dimensions."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from bench.thesis import drawing
from bench.thesis.findings import Experiment, Finding, Results, attains, slope
from bench.thesis.tuning import stacked, tuned_smoothing
from lapgraph import datasets, theory

DIMENSIONS = (2, 3, 4, 5)


def _measure(sizes: list[int], repeats: list[int], rng: np.random.Generator) -> Results:
    makers = [
        partial(datasets.make_cosine, n_features=d, frequency=2 if d == 2 else 1, rng=rng)
        for d in DIMENSIONS
    ]
    return {"n": np.array(sizes)} | stacked([tuned_smoothing(m, sizes, repeats) for m in makers])


def measure_thesis_sizes(quick: bool, rng: np.random.Generator) -> Results:
    if quick:
        return _measure([1000, 4000], [3, 3], rng)
    return _measure([1000, 1800, 3200, 5600, 10_000], [40, 32, 24, 20, 16], rng)


def measure_to_a_million(quick: bool, rng: np.random.Generator) -> Results:
    if quick:
        return _measure([1000, 10_000], [3, 2], rng)
    sizes = [1000, 3200, 10_000, 32_000, 100_000, 320_000, 1_000_000]
    return _measure(sizes, [24, 16, 12, 8, 6, 4, 3], rng)


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(1, 4, height=2.7)
    for ax, d, errors in zip(axes, DIMENSIONS, results["errors"], strict=True):
        drawing.errors(ax, results["n"], errors, drawing.GREEN, "Laplacian smoothing")
        drawing.rate(ax, results["n"], errors, theory.minimax_exponent(d))
        ax.set(title=f"d = {d}", xlabel="n")
        drawing.log_axes(ax)
    axes[0].set_ylabel("mean squared error")
    axes[0].legend()
    return figure


def judge(results: Results, smallest: int) -> list[Finding]:
    """The thesis sees the minimax rate in two and three dimensions, and less beyond."""
    used = results["n"] >= min(smallest, results["n"][-2])
    findings = []
    for i, d in enumerate(DIMENSIONS):
        measured = slope(results["n"][used], results["errors"][i, used])
        exponent = theory.minimax_exponent(d)
        degrees = results["degree"][i, used]
        text = f"slope {measured:.3f}; best degree {degrees[-1]:.0f} at the largest n"
        if d <= 3:
            claim = f"d = {d}: attains the minimax slope, {exponent:.3f}"
            findings.append(Finding(claim, text, attains(measured, exponent)))
        else:
            claim = f"d = {d}: falls short of the minimax slope, {exponent:.3f}"
            findings.append(Finding(claim, text, measured.above(exponent)))
    return findings


THESIS_SIZES = Experiment(measure_thesis_sizes, draw, partial(judge, smallest=1000))
TO_A_MILLION = Experiment(measure_to_a_million, draw, partial(judge, smallest=100_000))
