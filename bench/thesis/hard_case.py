"""Figure 2.1: the hard case (2.32), and the point at which PageRank loses its density cluster."""

import numpy as np
from matplotlib.figure import Figure

import lapgraph as lg
from bench.thesis import drawing
from bench.thesis.findings import Experiment, Finding, Results, mean
from lapgraph import datasets

# Width and middle mass of the thesis's two pictures.
PICTURED = [(0.1, 0.3), (0.2, 0.2)]
ALPHAS = [1e-2, 1e-3, 1e-4, 1e-5]


def _run(n: int, width: float, mass: float, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The error of Algorithm 1 from a random seed, and rows of x, y, density, found, is seed."""
    data = datasets.make_hard_case(n, width=width, middle_mass=mass, rng=rng)
    graph = lg.radius_graph(data.X, width / 5)
    truth = np.flatnonzero(data.labels == 0)
    seed = rng.choice(truth)
    # The thesis assumes a connected graph. Without the cap, a stray pair in the sparse strip
    # would give all the other points together a cut of 0.
    found = lg.local_cluster(graph, seed, alpha=ALPHAS, eps=0, max_size=3 * n // 4).nodes
    error = lg.symmetric_difference_volume(graph, found, truth) / lg.volume(graph, truth)
    rows = np.arange(n)
    return error, np.vstack([data.X.T, data.density, np.isin(rows, found), rows == seed])


def measure(quick: bool, rng: np.random.Generator) -> Results:
    n, repeats = (4000, 4) if quick else (8000, 20)
    masses = [0.01, 0.3] if quick else [0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
    errors = [
        [[_run(n, width, mass, rng)[0] for _ in range(repeats)] for mass in masses]
        for width, _ in PICTURED
    ]
    pictures = [_run(n, *setting, rng)[1] for setting in PICTURED]
    return {"mass": np.array(masses), "errors": np.array(errors), "pictures": np.array(pictures)}


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(1, 5, height=3, widths=[1, 1, 1.8, 1.8, 3.6])
    for i, (width, mass) in enumerate(PICTURED):
        x, y, density, found, seed = results["pictures"][i]
        axes[2 * i].scatter(x, y, 2, density, cmap="Blues", vmin=0, vmax=4, linewidths=0)
        axes[2 * i].set_title(f"width {width},\nmass {mass}")
        drawing.cluster(axes[2 * i + 1], x, y, found > 0, seed > 0)
        axes[2 * i + 1].set_title("PageRank")
        color = (drawing.RED, drawing.BLUE)[i]
        drawing.errors(axes[4], results["mass"], results["errors"][i], color, f"width {width}")
    for ax in axes[:4]:
        ax.set_aspect("equal")
        ax.set_axis_off()
    axes[4].set(xlabel="mass of the middle strip", ylabel="wrong volume / cluster's volume")
    axes[4].legend()
    return figure


def judge(results: Results) -> list[Finding]:
    thin = results["errors"][0]
    easy, hard = mean(thin[0]), mean(thin[-1])
    return [
        Finding(
            "A thin cluster is recovered when the middle mass is small",
            f"error {easy:.4f} at width 0.1, middle mass {results['mass'][0]}",
            easy.below(1 / 8),
            required=True,
        ),
        Finding(
            "It is lost, with an error of at least 1/8, when the middle mass is large (Theorem 5)",
            f"error {hard} at width 0.1, middle mass {results['mass'][-1]}",
            hard.above(1 / 8),
            required=True,
        ),
    ]


EXPERIMENT = Experiment(measure, draw, judge)
