"""Figure 4.1: Laplacian eigenmaps beside spectral projection, in sample and out of it."""

import numpy as np
from matplotlib.figure import Figure

from bench.thesis import drawing
from bench.thesis import eigenmaps_model as model
from bench.thesis.findings import Array, Experiment, Finding, Results, attains, every, ratio, slope
from bench.thesis.linear_risk import cosine_basis, projection_risk, series_risk, tuned
from bench.thesis.tuning import cube_radius
from lapgraph import theory

BANDWIDTH_DEGREES = (6, 18, 54)
N_TEST = 1000


def _one_design(n: int, dim: int, rng: np.random.Generator) -> dict[str, Array]:
    """The risk of each method, by smoothness and then by its tunings."""
    X, X_new = rng.uniform(-1, 1, (n, dim)), rng.uniform(-1, 1, (N_TEST, dim))
    count = model.mode_index(n, dim, 1) + 16
    truths = [(model.hard_function(X, n, s), model.hard_function(X_new, n, s)) for s in (1, 2)]
    modes, new_modes = cosine_basis(X, count), cosine_basis(X_new, count)
    bases = [model.eigenvectors(X, radius, count) for radius in model.candidate_radii(n, dim)]
    extensions = [
        (basis, model.extended(X, basis, cube_radius(n, dim, degree), X_new))
        for basis in bases
        for degree in BANDWIDTH_DEGREES
    ]
    return {
        "eigenmaps": np.array([[projection_risk(V, f) for V in bases] for f, _ in truths]),
        "projection": np.array([series_risk(modes / n, modes, f, f) for f, _ in truths]),
        "eigenmaps_new": np.array(
            [[series_risk(*e, *truth) for e in extensions] for truth in truths]
        ),
        "projection_new": np.array([series_risk(modes / n, new_modes, *truth) for truth in truths]),
    }


def measure(quick: bool, rng: np.random.Generator) -> Results:
    sizes, repeats = ([400, 1000], 2) if quick else ([1000, 1400, 2000, 2800, 4000], 12)
    results: Results = {}
    for row, dim in enumerate((1, 2)):
        for column, n in enumerate(sizes):
            designs = [_one_design(n, dim, rng) for _ in range(repeats)]
            for method in designs[0]:
                best = results.setdefault(method, np.empty((4, len(sizes), repeats)))
                risks = np.stack([design[method] for design in designs], axis=1)
                best[2 * row : 2 * row + 2, column] = [tuned(by_run) for by_run in risks]
    return results | {"n": np.array(sizes)}


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(2, 4)
    rows = [("", "in sample"), ("_new", "at new points")]
    for row, (suffix, where) in zip(axes, rows, strict=True):
        for i, (ax, (dim, s)) in enumerate(zip(row, model.CASES, strict=True)):
            ours, theirs = results["eigenmaps" + suffix][i], results["projection" + suffix][i]
            drawing.errors(ax, results["n"], ours, drawing.RED, "eigenmaps")
            drawing.errors(ax, results["n"], theirs, drawing.GREEN, "spectral projection")
            drawing.rate(ax, results["n"], ours, theory.minimax_exponent(dim, smoothness=s))
            ax.set(title=f"d = {dim}, s = {s}", xlabel="n")
            drawing.log_axes(ax)
        row[0].set_ylabel(f"error {where}")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def judge(results: Results) -> list[Finding]:
    n, inside, outside = results["n"], results["eigenmaps"], results["eigenmaps_new"]
    findings = []
    for i, (dim, s) in enumerate(model.CASES):
        exponent = theory.minimax_exponent(dim, smoothness=s)
        ours, new, theirs = (slope(n, r[i]) for r in (inside, outside, results["projection"]))
        findings.append(
            Finding(
                f"d = {dim}, s = {s}: attains the minimax slope, {exponent:.2f}",
                f"slope {ours}, and {new} at new points; spectral projection {theirs}",
                every(attains(ours, exponent), attains(new, exponent)),
            )
        )
    first, last = (
        [ratio(inside[i, j], results["projection"][i, j]) for i in range(4)] for j in (0, -1)
    )
    cost = [ratio(outside[i, -1], inside[i, -1]) for i in range(4)]
    return [
        *findings,
        Finding(
            "Eigenmaps comes closer to spectral projection as n grows",
            "ratio of errors, by panel: "
            + "; ".join(f"{a} to {b}" for a, b in zip(first, last, strict=True)),
            every(*(b.below(a) for a, b in zip(first, last, strict=True))),
        ),
        Finding(
            "Smoothing to new points adds little error (under 25%)",
            f"ratio to the in-sample error at n = {n[-1]:,}: "
            + "; ".join(f"{c:.3f}" for c in cost),
            every(*(c.below(1.25) for c in cost)),
        ),
    ]


EXPERIMENT = Experiment(measure, draw, judge)
