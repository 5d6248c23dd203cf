"""Map land and sea floor from 1,500 spot heights, with Laplacian eigenmaps.

The data are matplotlib's sample of heights around Vancouver Island.
Writes eigenmaps_topography.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.cbook import get_sample_data

import lapgraph as lg

with get_sample_data("topobathy.npz") as sample:
    longitude, latitude = np.meshgrid(sample["longitude"] - 360, sample["latitude"])
    height = sample["topo"].ravel()
X = np.column_stack([longitude.ravel(), latitude.ravel()])
train, test = np.split(np.random.default_rng(0).permutation(len(X)), [1500])

figure, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
for n_components, ax in zip([10, 60, "auto"], axes.flat, strict=False):
    model = lg.LaplacianEigenmaps(n_components, metric="great_circle").fit(X[train], height[train])
    error = np.sqrt(np.mean((model.predict(X[test]) - height[test]) ** 2))
    chosen = " (by GCV)" if n_components == "auto" else ""
    title = f"{model.n_components_} eigenvectors{chosen}: error {error:.0f} m"
    print(title)
    lg.plot.surface(model, X, resolution=150, cmap="terrain", ax=ax)
    ax.collections[0].set_clim(-600, 2200)  # One scale for all, with the sea in blue.
    ax.set(title=title, xlabel="longitude", ylabel="latitude", aspect=1 / np.cos(np.radians(49)))
    ax.locator_params(nbins=5)

low, high = model.predict_interval(X[test], coverage=0.9)
covered = np.mean((low <= height[test]) & (height[test] <= high))
print(f"90% intervals hold {covered:.1%} of the other {len(test):,} heights")

lg.plot.tuning_curve(model, ax=axes[1, 1]).set(title="The whole curve, from one decomposition")
figure.savefig("eigenmaps_topography.png", dpi=120)
