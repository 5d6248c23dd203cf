"""Figure 4.3: how the error of Laplacian eigenmaps depends on K, the radius and the bandwidth."""

import numpy as np
from matplotlib.figure import Figure

from bench.thesis import drawing
from bench.thesis import eigenmaps_model as model
from bench.thesis.findings import Array, Experiment, Finding, Interval, Results, ratio
from bench.thesis.linear_risk import cosine_basis, projection_risk, series_risk

# The thesis does not give the dimension, but its series has a finite mean square only on a line.
N, DIM, N_TERMS = 1000, 1, 80
FUNCTIONS = ("one eigenfunction", "a sum of eigenfunctions")


def _functions(X: Array) -> list[Array]:
    """The function of Figure 4.1, and ``Σ ψ_k / √λ_k`` over 200 modes with a mean square of 1/2."""
    squares = model.sobolev_squares(200, DIM, 1)
    series = cosine_basis(X, 200)[:, 1:] @ np.sqrt(squares / squares.sum() / 2)
    return [model.hard_function(X, N, 1), series]


def measure(quick: bool, rng: np.random.Generator) -> Results:
    radii = np.geomspace(0.01, 0.16, 5 if quick else 9)
    bandwidths = radii / 2
    inside, outside, projection = [], [], []
    for _ in range(3 if quick else 20):
        X, X_new = rng.uniform(-1, 1, (2, N, DIM))
        truths = list(zip(_functions(X), _functions(X_new), strict=True))
        bases = [model.eigenvectors(X, radius, N_TERMS) for radius in radii]
        pairs = [[(V, model.extended(X, V, h, X_new)) for h in bandwidths] for V in bases]
        modes = cosine_basis(X, N_TERMS)
        inside.append([[projection_risk(V, f) for V in bases] for f, _ in truths])
        outside.append([[[series_risk(*p, *t) for p in row] for row in pairs] for t in truths])
        projection.append([series_risk(modes / N, modes, f, f) for f, _ in truths])
    # Axes: function, [radius, [bandwidth,]] K, run.
    risks = {"inside": inside, "outside": outside, "projection": projection}
    results = {name: np.moveaxis(np.array(runs), 0, -1) for name, runs in risks.items()}
    return results | {"radius": radii, "bandwidth": bandwidths}


def _best(risks: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(risks.mean(axis=-1).argmin(), risks.shape[:-1])))


def _profile(risks: Array, axis: int) -> Array:
    """The runs along one tuning, with the others at their best."""
    index: list[int | slice] = list(_best(risks))
    index[axis] = slice(None)
    return risks[tuple(index)]


def draw(results: Results) -> Figure:
    figure, axes = drawing.panels(2, 2, height=2.6)
    terms = np.arange(1, N_TERMS + 1)
    for i, (by_terms, by_length) in enumerate(axes):
        inside, outside = results["inside"][i], results["outside"][i]
        for runs, color, label in [
            (_profile(inside, -1), drawing.RED, "eigenmaps"),
            (_profile(outside, -1), drawing.BLUE, "eigenmaps, smoothed"),
            (results["projection"][i], drawing.GREEN, "spectral projection"),
        ]:
            by_terms.plot(terms, runs.mean(axis=1), color=color, label=label)
        radii, bandwidths = results["radius"], results["bandwidth"]
        drawing.errors(by_length, radii, _profile(inside, 0), drawing.RED, "eigenmaps, by radius")
        drawing.errors(by_length, radii, _profile(outside, 0), drawing.BLUE, "smoothed, by radius")
        drawing.errors(
            by_length,
            bandwidths,
            _profile(outside, 1),
            drawing.BLUE,
            "smoothed, by bandwidth",
            "^--",
        )
        by_terms.set(title=FUNCTIONS[i], xlabel="K", ylabel="mean squared error")
        by_length.set(title=FUNCTIONS[i], xlabel="radius or bandwidth")
        by_length.sharey(by_terms)
        drawing.log_axes(by_terms, "y")
        drawing.log_axes(by_length, "x")
    for ax in axes[0]:
        ax.legend()
    return figure


def _penalty(runs: Array, values: Array, factors: tuple[float, ...]) -> Interval:
    """The most that the error grows when the best value is multiplied by one of the factors."""
    best = runs.mean(axis=1).argmin()
    moved = [np.abs(np.log(values / (values[best] * factor))).argmin() for factor in factors]
    return max((ratio(runs[i], runs[best]) for i in moved), key=lambda r: r.value)


def judge(results: Results) -> list[Finding]:
    terms, findings = np.arange(1, N_TERMS + 1), []
    for name, inside, outside in zip(FUNCTIONS, results["inside"], results["outside"], strict=True):
        off_terms = _penalty(_profile(inside, -1), terms, (0.5, 2))
        off_radius = _penalty(_profile(inside, 0), results["radius"], (0.5, 2))
        i, j, _ = _best(outside)
        radius, bandwidth = results["radius"][i], results["bandwidth"][j]
        plain, smoothed = (_profile(risks, -1) for risks in (inside, outside))
        plain, smoothed = (ratio(r[-1], r[r.mean(axis=1).argmin()]) for r in (plain, smoothed))
        findings += [
            Finding(
                f"{name.capitalize()}: K matters more than the radius",
                f"off by a factor of 2, K multiplies the error by {off_terms}, the radius by "
                f"{off_radius}",
                off_radius.below(off_terms),
            ),
            Finding(
                f"{name.capitalize()}: the best bandwidth is below the best radius",
                f"{bandwidth:.3f} and {radius:.3f}",
                bandwidth < radius,
            ),
            Finding(
                f"{name.capitalize()}: smoothing forgives too large a K",
                f"K = {N_TERMS} multiplies the error by {smoothed}, against {plain} without",
                smoothed.below(plain),
                required=name == FUNCTIONS[0],
            ),
        ]
    return findings


EXPERIMENT = Experiment(measure, draw, judge)
