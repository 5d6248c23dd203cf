"""Rebuild a real landscape from survey lines with a hole in them, beside scipy's interpolators.

The heights are the Jacksboro fault elevation model that ships with matplotlib.
Usage: python examples/terrain.py [picture.png]
"""

import sys
import time
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from matplotlib.colors import LightSource, Normalize
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator, griddata

from lapgraph import Kriging

terrain = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"].astype(float)
pixels, heights = np.indices(terrain.shape).reshape(2, -1).T, terrain.ravel()
row, column = pixels.T
# A line along every seventh row, a few lines across them, and a cloud that hides a disc.
flown = (row % 7 == 0) | (column % 67 == 0)
flown &= np.hypot(row - 170, column - 150) > 36
X, y = pixels[flown], heights[flown]


def report(name: str, fit_and_predict: Callable[[], NDArray]) -> None:
    start = time.perf_counter()
    errors = (fit_and_predict() - heights)[~flown]
    print(f"{name:42}{np.sqrt(np.mean(errors**2)):6.1f} m{time.perf_counter() - start:7.1f} s")


print(f"Fitting {len(X):,} heights, and mapping {len(pixels):,}.\n\n{'':42}{'RMSE':>8}{'time':>9}")
model = Kriging()
report("lapgraph, all tuning included", lambda: model.fit(X, y).predict(pixels))
report("scipy, linear", lambda: griddata(X, y, pixels))
report(
    "scipy, thin-plate spline, 40 neighbours", lambda: RBFInterpolator(X, y, neighbors=40)(pixels)
)
rebuilt, std = model.predict(pixels, return_std=True)
low, high = model.predict_interval(pixels[~flown], coverage=0.9)
print(f"\n90% intervals hold {np.mean((low <= heights[~flown]) & (heights[~flown] <= high)):.0%}.")

colors = {"cmap": plt.get_cmap("gist_earth"), "norm": Normalize(y.min() - 200, y.max() + 100)}
figure, axes = plt.subplots(1, 4, figsize=(16, 4.4), layout="constrained")
lines, mapped, real, errors = axes
for ax, surface in [(mapped, rebuilt.reshape(terrain.shape)), (real, terrain)]:
    ax.imshow(LightSource().shade(surface, blend_mode="soft", vert_exag=0.03, **colors))
dots = lines.scatter(*X.T[::-1], c=y, s=4, marker="s", linewidths=0, **colors)
lines.set(xlim=real.get_xlim(), ylim=real.get_ylim(), aspect="equal", facecolor="0.15")
image = errors.imshow(std.reshape(terrain.shape), cmap="magma")
bar = {"location": "bottom", "shrink": 0.9, "pad": 0.02}
figure.colorbar(dots, ax=[lines, mapped, real], label="Height (m)", aspect=75, **bar)
figure.colorbar(image, ax=errors, label="Standard error (m)", aspect=25, **bar)
titles = "Survey lines", "Kriging()", "The real terrain", "Kriging's standard error"
for ax, title in zip(axes, titles, strict=True):
    ax.set(title=title, xticks=[], yticks=[])

path = sys.argv[1] if len(sys.argv) > 1 else "terrain.png"
figure.savefig(path, dpi=110)
print(f"Saved {path}")
