"""Figures 5.5 and 5.6: rows of the smoother matrix on a line, beside their limit."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import lapgraph as lg
from bench.thesis import drawing
from bench.thesis.findings import Array, Experiment, Finding, Results, every, mean, ratio
from lapgraph import datasets, plot, theory

N = 500
PLACES = np.array([-0.5, 0.0, 0.5])
COLORS = (drawing.RED, drawing.BLUE, drawing.GREEN)
# The radius and the rho of chapter 5: a base, a larger radius, and four times the rho.
SETTINGS = {
    "uniform": [(0.05, 0.1), (0.15, 0.1), (0.05, 0.4)],
    "mixture": [(0.1, 0.15), (0.2, 0.15), (0.1, 0.6)],
}


def _density(design: str, x: Array) -> Array:
    if design == "uniform":
        return np.full_like(x, 0.5)
    return stats.truncnorm.pdf([1 + x, 1 - x], 0, 5, scale=0.4).mean(axis=0)


def _sample(design: str, rng: np.random.Generator) -> Array:
    if design == "uniform":
        return np.sort(rng.uniform(-1, 1, N))
    return np.sort(datasets.make_low_density(N, rng=rng).X[:, 0])


def _rho(radius: float, scaled_rho: float) -> float:
    return scaled_rho / theory.laplacian_scale(N, 1, radius)


def _rows(x: Array, radius: float, scaled_rho: float) -> tuple[Array, np.ndarray]:
    """The rows at the points nearest to PLACES. The smoother is symmetric, so they are fits."""
    centres = np.abs(x[:, None] - PLACES).argmin(axis=0)
    graph = lg.radius_graph(x[:, None], radius, kernel="gaussian")
    impulses = np.arange(N)[:, None] == centres
    return lg.smooth(graph, impulses.astype(float), _rho(radius, scaled_rho)).T, centres


def _describe(x: Array, row: Array, centre: int) -> tuple[float, float, float]:
    """The spike, the mean distance of the weight, and the roughness of the rest of the row."""
    rest = np.delete(row, centre)
    roughness = np.abs(np.diff(rest, 2)).sum() / max(rest.sum(), 1e-12)
    return row[centre], row @ np.abs(x - x[centre]), roughness


def measure(design: str, quick: bool, rng: np.random.Generator) -> Results:
    runs = []
    for _ in range(20 if quick else 200):
        x = _sample(design, rng)
        rows = [_rows(x, *setting) for setting in SETTINGS[design]]
        runs.append([[_describe(x, *one) for one in zip(*row, strict=True)] for row in rows])
    spike, width, roughness = np.transpose(runs, (3, 1, 2, 0))  # setting, place, run
    example = {"x": x, "rows": np.array([row[0] for row in rows]), "centres": rows[0][1]}
    return example | {"spike": spike, "width": width, "roughness": roughness}


def draw(design: str, results: Results) -> Figure:
    figure, axes = drawing.panels(2, 3, height=2.2)
    x, grid = results["x"], np.linspace(-1, 1, 801)
    settings = zip(axes.T, SETTINGS[design], results["rows"], strict=True)
    for (top, bottom), (radius, scaled_rho), rows in settings:
        rho = _rho(radius, scaled_rho)
        width = theory.equivalent_bandwidth(N, 1, radius, rho, kernel="gaussian")
        for row, centre, color in zip(rows, results["centres"], COLORS, strict=True):
            plot.equivalent_kernel(x, row, ax=top, color=color)
            plot.equivalent_kernel(
                np.delete(x, centre), np.delete(row, centre), ax=bottom, color=color
            )
            limit = theory.warped_kernel(grid, _density(design, grid), x[centre], width) / N
            bottom.plot(grid, limit, "k--", linewidth=0.7)
        top.set(title=f"radius {radius}, rho = {scaled_rho}", xlabel="", ylabel="")
        bottom.set(xlabel="x", ylabel="")
    axes[0, 0].set_ylabel("weight")
    axes[1, 0].set_ylabel("without the point's own")
    return figure


def judge(design: str, results: Results) -> list[Finding]:
    spike, width, roughness = (results[name] for name in ("spike", "width", "roughness"))
    wider, spikier = ratio(width[2, 0], width[0, 0]), ratio(spike[1, 0], spike[0, 0])
    rougher = ratio(roughness[1, 0], roughness[0, 0])
    findings = [
        Finding(
            "A larger rho widens the kernel",
            f"four times the rho gives {wider} times the width (the limit: 2)",
            wider.above(1),
            required=True,
        ),
        Finding(
            "A larger radius raises the spike",
            f"{spikier} times as high",
            spikier.above(1),
            required=True,
        ),
        Finding(
            "A larger radius makes the rest more regular",
            f"{rougher} times the second differences",
            rougher.below(1),
        ),
    ]
    if design == "mixture":
        narrower = ratio(width[0, 1], width[0, 0])
        limit = np.sqrt(np.divide(*_density(design, PLACES[[1, 0]])))
        text = f"at 0 it is {narrower} times as wide as at -0.5 (the limit: {limit:.2f})"
        return [
            *findings,
            Finding("It is narrower where points are sparse", text, narrower.below(1)),
        ]
    radius, rho = SETTINGS[design][0][0], _rho(*SETTINGS[design][0])
    limit = theory.equivalent_bandwidth(N, 1, radius, rho, density=0.5, kernel="gaussian")
    share = mean(width[0, 1] / limit)
    return [
        *findings,
        Finding(
            "Its width is that of the limit, within 10%",
            f"{share} times `equivalent_bandwidth`, at x = 0",
            every(share.above(0.9), share.below(1.1)),
        ),
    ]


UNIFORM, MIXTURE = (
    Experiment(partial(measure, design), partial(draw, design), partial(judge, design))
    for design in SETTINGS
)
