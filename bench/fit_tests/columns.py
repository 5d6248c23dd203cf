"""How often the test of many columns gives a small p-value to a column of pure noise."""

import numpy as np

import lapgraph as lg
from bench.fit_tests.runs import print_row

N, LEVELS, COLUMNS_ON_A_DESIGN = 500, np.array([0.05, 0.01, 0.001]), 2000

DESIGNS = {
    "points in a square": lambda rng: rng.random((N, 2)),
    "15 neighbours in ten dimensions": lambda rng: lg.knn_graph(rng.normal(size=(N, 10)), 15),
    "a radius graph with lone nodes": lambda rng: lg.radius_graph(rng.random((N, 2)), 0.05),
}
NOISES = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "counts, mean 0.3": lambda rng, shape: rng.poisson(0.3, shape),
    "rare bursts": lambda rng, shape: rng.negative_binomial(0.02, 0.1, shape),
    "about three events": lambda rng, shape: rng.poisson(3 / N, shape),
}


def rejection_rates(design, noise, runs):
    """At each of LEVELS."""
    rng = np.random.default_rng([list(DESIGNS).index(design), list(NOISES).index(noise)])
    pvalues = [
        lg.smoothing_test(DESIGNS[design](rng), NOISES[noise](rng, (N, size)), rng=rng).pvalue
        for size in np.diff([*range(0, runs, COLUMNS_ON_A_DESIGN), runs])
    ]
    return np.mean(np.concatenate(pvalues)[:, None] <= LEVELS, axis=0)


def of_many_columns(runs):
    print(f"Each cell: the share rejected at {', '.join(map(str, LEVELS))}, over that level.\n")
    print_row(["Noise", *DESIGNS], header=True)
    ratios = []
    for noise in NOISES:
        found = [rejection_rates(design, noise, runs) / LEVELS for design in DESIGNS]
        print_row([noise, *(", ".join(f"{ratio:.1f}" for ratio in cell) for cell in found)])
        ratios += found
    return np.all(np.array(ratios) <= 1.1 + 3 / np.sqrt(runs * LEVELS))
