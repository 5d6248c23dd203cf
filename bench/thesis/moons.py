"""Figures 2.3 and A.1: PageRank, the least normalized cut and a density tree on two moons."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage, stats
from scipy.spatial import KDTree

import lapgraph as lg
from bench.thesis import drawing
from bench.thesis.findings import Array, Experiment, Finding, Results, Verdict, every, mean
from bench.thesis.global_clusters import density_tree_cut, minimum_normalized_cut
from lapgraph import datasets

METHODS = ("PageRank", "least normalized cut", "density tree")
ALPHAS = list(np.geomspace(1e-5, 1e-1, 9))
# A method recovers the seed's density cluster if it misplaces under this share of the two.
TOLERANCE = 0.05
GRID = np.linspace(-1.5, 1.5, 301)


def _density_clusters(offset: float, n_features: int) -> tuple[float, np.ndarray]:
    """The lowest level with two density clusters, and the nearest of the two to each grid cell."""
    cells = np.zeros((len(GRID) ** 2, n_features))
    cells[:, :2] = np.stack(np.meshgrid(GRID, GRID, indexing="ij"), axis=-1).reshape(-1, 2)
    density = datasets.two_moons_density(cells, offset=offset).reshape(len(GRID), -1)
    for level in density.max() * np.geomspace(1e-4, 1, 200):
        regions, count = ndimage.label(density >= level)
        if count == 2:
            _, nearest = ndimage.distance_transform_edt(regions == 0, return_indices=True)
            return level, regions[tuple(nearest)] - 1
    raise ValueError(f"No level splits the moons in two at offset={offset}.")


def _run(
    data: datasets.ClusterData, level: float, regions: np.ndarray, rng: np.random.Generator
) -> Array:
    """Rows of x, y, the true cluster (-1: none), the seed's mask, and each method's mask."""
    cell = np.searchsorted(GRID, data.X[:, :2]).clip(max=len(GRID) - 1)
    truth = np.where(data.density >= level, regions[tuple(cell.T)], -1)
    seed, rows = rng.choice(np.flatnonzero(truth == 0)), np.arange(len(truth))
    graph = lg.radius_graph(data.X, KDTree(data.X).query(data.X, [3])[0].max())
    pagerank = np.isin(rows, lg.local_cluster(graph, seed, alpha=ALPHAS, eps=0).nodes)
    splits = minimum_normalized_cut(graph), density_tree_cut(data.X)
    masks = [pagerank, *(split == split[seed] for split in splits)]
    return np.vstack([data.X[:, :2].T, truth, rows == seed, *masks])


def measure(
    offsets: list[float], n_features: int, quick: bool, rng: np.random.Generator
) -> Results:
    errors, pictures = [], []
    for offset in offsets:
        clusters = _density_clusters(offset, n_features)
        make = partial(datasets.make_two_moons, offset=offset, n_features=n_features, rng=rng)
        runs = np.array([_run(make(), *clusters, rng) for _ in range(2 if quick else 50)])
        truth, found = runs[:, 2:3], runs[:, 4:]
        wrong = (found != (truth == 0)) & (truth >= 0)
        errors.append((wrong.sum(axis=2) / (truth >= 0).sum(axis=2)).T)
        # Show the run whose errors are most like the medians.
        unusual = np.abs(errors[-1] - np.median(errors[-1], axis=1, keepdims=True)).sum(axis=0)
        pictures.append(runs[unusual.argmin()])
    return {"offset": np.array(offsets), "errors": np.array(errors), "pictures": np.array(pictures)}


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(len(results["offset"]), 4, height=1.9)
    for row, offset, picture in zip(
        np.atleast_2d(axes), results["offset"], results["pictures"], strict=True
    ):
        x, y, truth, seed, *masks = picture
        colors = np.array([drawing.RED, drawing.BLUE, drawing.GREY])[truth.astype(int)]
        row[0].scatter(x, y, 6, colors, linewidths=0)
        row[0].set_title(f"density clusters, offset {offset}")
        for ax, method, mask in zip(row[1:], METHODS, masks, strict=True):
            drawing.cluster(ax, x, y, mask > 0, seed > 0)
            ax.set_title(method)
        for ax in row:
            ax.set_aspect("equal")
            ax.set_axis_off()
    return figure


def _counts(recovered: np.ndarray) -> str:
    counts = "; ".join(f"{m} {k}" for m, k in zip(METHODS, recovered.sum(axis=1), strict=True))
    return f"recovered, of {recovered.shape[1]} samples: {counts}"


def _more_often(wins: np.ndarray, losses: np.ndarray) -> Verdict:
    """A sign test at the 5% level."""
    won, total = int(wins.sum()), int(wins.sum() + losses.sum())
    return won > total / 2 if total and stats.binomtest(won, total).pvalue < 0.05 else None


def judge_plane(results: Results) -> list[Finding]:
    recovered = results["errors"] < TOLERANCE
    pagerank, cut, tree = np.swapaxes(recovered, 0, 1)
    misplaced = [mean(errors[0]) for errors in results["errors"]]
    contests = {
        "PageRank fails where the least normalized cut succeeds": (cut, pagerank),
        "The density tree succeeds where both of them fail": (tree, cut | pagerank),
    }
    return [
        Finding(
            "All three recover a well-separated moon",
            f"offset 0, {_counts(recovered[0])}",
            bool((recovered[0].mean(axis=1) >= 0.5).all()),
            required=True,
        ),
        Finding(
            "PageRank degrades as the moons close in",
            "share of points misplaced, by offset: " + "; ".join(f"{m:.3f}" for m in misplaced),
            misplaced[0].below(misplaced[-1]),
        ),
        *(
            Finding(
                f"At offset {results['offset'][i]}, as a rule only the density tree recovers it",
                _counts(recovered[i]),
                every(*(_more_often(won, ~won) for won in (~pagerank[i], ~cut[i], tree[i]))),
            )
            for i in (2, 3)
        ),
        *(
            Finding(
                claim,
                f"in {np.sum(a & ~b)} of {a.size} samples, and the reverse in {np.sum(b & ~a)}",
                _more_often(a & ~b, b & ~a),
            )
            for claim, (a, b) in contests.items()
        ),
    ]


def judge_ten_dimensions(results: Results) -> list[Finding]:
    recovered = results["errors"][0] < TOLERANCE
    claim = "PageRank still separates the two density clusters, as a rule"
    return [Finding(claim, _counts(recovered), _more_often(recovered[0], ~recovered[0]))]


# The last offset is ours: at the thesis's three, the least normalized cut hardly ever fails.
PLANE = Experiment(partial(measure, [0.0, 0.07, 0.125, 0.16], 2), draw, judge_plane)
TEN_DIMENSIONS = Experiment(partial(measure, [0.025], 10), draw, judge_ten_dimensions)
