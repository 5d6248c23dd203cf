"""Rebuild a real landscape from 20,000 scattered heights, beside scipy and scikit-learn.

The heights are the Jacksboro fault elevation model that ships with matplotlib.
Usage: python examples/terrain.py [picture.png]
"""

import sys
import time
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from matplotlib.colors import LightSource
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator
from sklearn.neighbors import KNeighborsRegressor

from lapgraph import LaplacianSmoothing

terrain = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(float)
pixels, heights = np.indices(terrain.shape).reshape(2, -1).T, terrain.ravel()
known, unknown = np.split(np.random.default_rng(0).permutation(len(heights)), [20_000])
X, y, X_new = pixels[known], heights[known], pixels[unknown]


def report(name: str, fit_and_predict: Callable[[], NDArray]) -> NDArray:
    start = time.perf_counter()
    prediction = fit_and_predict()
    seconds = time.perf_counter() - start
    error = np.sqrt(np.mean((prediction - heights[unknown]) ** 2))
    print(f"{name:48}{error:6.1f} m{seconds:7.1f} s")
    return prediction


print(f"Fitting {len(X):,} points and predicting the other {len(X_new):,}.\n")
print(f"{'':48}{'RMSE':>8}{'time':>9}")
model = LaplacianSmoothing()
predicted = report("lapgraph, all tuning included", lambda: model.fit(X, y).predict(X_new))
report("scipy thin-plate spline, 25 neighbours", lambda: RBFInterpolator(X, y, neighbors=25)(X_new))
neighbors = KNeighborsRegressor(5, weights="distance")
report("scikit-learn 5 nearest neighbours, weighted", lambda: neighbors.fit(X, y).predict(X_new))

rebuilt = np.empty(len(heights))
rebuilt[known], rebuilt[unknown] = model.fitted_values_, predicted
colors = {"cmap": plt.get_cmap("gist_earth"), "vmin": heights.min() - 200, "vmax": heights.max()}
figure, axes = plt.subplots(1, 3, figsize=(15, 4.4), sharex=True, sharey=True, layout="constrained")
dots = axes[0].scatter(X[:, 1], X[:, 0], c=y, s=1.5, linewidths=0, **colors)
axes[0].set(title=f"{len(X):,} scattered heights", aspect="equal", xticks=[], yticks=[])
for ax, surface, title in [
    (axes[1], rebuilt.reshape(terrain.shape), "LaplacianSmoothing().fit(X, y).predict(X_new)"),
    (axes[2], terrain, "The real terrain"),
]:
    ax.imshow(LightSource().shade(surface, blend_mode="soft", vert_exag=0.03, **colors))
    ax.set_title(title)
figure.colorbar(dots, ax=axes, label="height (m)", shrink=0.85, pad=0.01)

path = sys.argv[1] if len(sys.argv) > 1 else "terrain.png"
figure.savefig(path, dpi=110)
print(f"\nSaved {path}")
