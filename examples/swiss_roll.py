"""Unroll a Swiss roll, then place new points without fitting again. Writes swiss_roll.png."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import spearmanr

import lapgraph as lg

rng = np.random.default_rng(0)


def swiss_roll(n):
    """Points spread evenly over a rolled sheet, and how far along and across it each one lies."""
    along, across = rng.uniform(10, 100, n), rng.uniform(0, 60, n)
    angle = np.sqrt(2 * along)
    points = np.column_stack([angle * np.cos(angle), across, angle * np.sin(angle)])
    return points + rng.normal(0, 0.05, (n, 3)), along, across


X, along, _ = swiss_roll(4000)
embedding = lg.LaplacianEmbedding().fit(X)

X_new, along_new, across_new = swiss_roll(20_000)
Z_new = embedding.transform(X_new)
for name, truth, found in zip(["along", "across"], [along_new, across_new], Z_new.T, strict=True):
    print(f"Rank correlation of new points {name} the sheet: {abs(spearmanr(truth, found)[0]):.3f}")

figure = plt.figure(figsize=(13, 4.6), layout="constrained")
rolled = figure.add_subplot(131, projection="3d", elev=12, azim=-72, title="4,000 points")
rolled.scatter(*X.T, c=along, s=4)
rolled.locator_params(nbins=3)
flat = figure.add_subplot(132, title="Their graph, drawn at their embedding")
lg.plot.graph(embedding.graph_, embedding.embedding_, along, colorbar=False, ax=flat)
placed = figure.add_subplot(133, title="20,000 new points, placed by transform")
lg.plot.graph(None, Z_new, along_new, colorbar=False, ax=placed)
figure.savefig("swiss_roll.png", dpi=120)
