"""Figure 2.2: a rectangle's normalized cut, conductance and local spread, beside their bounds.

As in the thesis, the rectangle's width stands for the thickness and its height for the diameter.
"""

from dataclasses import astuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from bench.thesis import drawing
from bench.thesis.findings import Array, Experiment, Finding, Results
from lapgraph import datasets, theory

FUNCTIONALS = ("normalized cut", "conductance", "local spread")
# What each row varies, over which range, and what it holds fixed (section A.6.1).
ROWS = [
    ("height", (0.25, 2.0), {"width": 0.25, "density_ratio": 0.25}, 0.25 / 8),
    ("width", (0.1, 0.2), {"height": 1.8, "density_ratio": 0.05}, 0.1 / 8),
    ("density_ratio", (0.1, 0.25), {"height": 0.5, "width": 0.25}, 0.25 / 8),
]
LABELS = ("diameter", "thickness", "density ratio")


def _one_setting(
    shape: dict[str, float], radius: float, quick: bool, rng: np.random.Generator
) -> Array:
    """Rows of estimates, their 95% margins, and the bounds."""

    def sample(n: int, rng: np.random.Generator) -> tuple[Array, np.ndarray]:
        data = datasets.make_rectangles(n, **shape, rng=rng)
        return data.X, data.labels == 0

    level = datasets.make_rectangles(1000, **shape, rng=rng).density.max()
    degree, repeats = (30, 2) if quick else (100, 6)
    n = round(degree / (level * np.pi * radius**2))
    found = theory.population_functionals(sample, radius, n_samples=n, n_repeats=repeats, rng=rng)
    values, errors = np.transpose(astuple(found)[:3])
    bounds = theory.density_cluster_bounds(
        radius,
        2,
        thickness=shape["width"],
        diameter=shape["height"],
        level=level,
        drop=level * (1 - shape["density_ratio"]),
    )
    return np.array([values, stats.t.ppf(0.975, repeats - 1) * errors, astuple(bounds)])


def measure(quick: bool, rng: np.random.Generator) -> Results:
    grids = [np.geomspace(*ends, 2 if quick else 4) for _, ends, _, _ in ROWS]
    table = [
        [_one_setting(fixed | {name: value}, radius, quick, rng) for value in grid]
        for (name, _, fixed, radius), grid in zip(ROWS, grids, strict=True)
    ]
    value, margin, bound = np.transpose(table, (2, 0, 3, 1))  # row, functional, setting
    return {"x": np.array(grids), "value": value, "margin": margin, "bound": bound}


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(3, 4, height=2.1)
    for i, (row, (name, _, fixed, _), x) in enumerate(zip(axes, ROWS, results["x"], strict=True)):
        data = datasets.make_rectangles(8000, **fixed, **{name: np.median(x)}, rng=i)
        drawing.cluster(row[0], *data.X.T, data.labels == 0, None)
        row[0].set_aspect("equal")
        row[0].set_axis_off()
        for j, ax in enumerate(row[1:]):
            value, margin = results["value"][i, j], results["margin"][i, j]
            ax.errorbar(x, value, margin, fmt="o-", color=drawing.RED, label="measured")
            ax.plot(x, results["bound"][i, j], "s--", color=drawing.BLUE, label="bound")
            ax.set(xlabel=LABELS[i], title=FUNCTIONALS[j] if i == 0 else "")
            drawing.log_axes(ax)
    axes[0, 1].legend()
    return figure


def judge(results: Results) -> list[Finding]:
    slack = results["value"] / results["bound"]
    slack[:, 0] = 1 / slack[:, 0]
    error = np.median(results["margin"] / results["value"], axis=(0, 2))
    equations = ("(2.29) is above", "(2.30) is below", "(2.28) is below")
    findings = [
        Finding(
            f"The bound {equations[j]} the {name}",
            f"by a factor of {slack[:, j].min():.2f} to {slack[:, j].max():.1f} "
            f"(± {error[j]:.0%}); it holds in {np.sum(slack[:, j] >= 1)} of {slack[:, j].size}",
            (slack[:, j] >= 1).all(),
            required=j < 2,
        )
        for j, name in enumerate(FUNCTIONALS)
    ]
    return [
        *findings,
        Finding(
            "The bounds are loose by about an order of magnitude at most (under 30)",
            f"the largest factor is {slack.max():.1f}",
            slack.max() < 30,
        ),
    ]


EXPERIMENT = Experiment(measure, draw, judge)
