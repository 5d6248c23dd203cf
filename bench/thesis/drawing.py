"""The look that the pictures share."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from PIL import Image

from bench.thesis.findings import Array, margins

STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 3.5,
    "lines.linewidth": 1.3,
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
}
RED, BLUE, GREEN, PURPLE, GREY = "#d1495b", "#2b6cb0", "#2a9d6f", "#8e5ea2", "#b8b8b8"


def panels(
    rows: int, columns: int, height: float = 2.5, widths: list[float] | None = None
) -> tuple[Figure, np.ndarray]:
    return plt.subplots(rows, columns, figsize=(9.6, height * rows), width_ratios=widths)


def cluster(ax: Axes, x: Array, y: Array, found: np.ndarray, seed: np.ndarray | None) -> None:
    """Points, with those of the mask `found` in red and a cross on the mask `seed`."""
    size = 2 if len(x) > 2000 else 6
    ax.scatter(x, y, size, np.where(found, RED, GREY), linewidths=0)
    if seed is not None:
        ax.plot(x[seed], y[seed], "kx", markersize=8, markeredgewidth=2)


def errors(ax: Axes, x: Array, runs: Array, color: str, label: str, style: str = "o-") -> None:
    """Means over the runs, with their 95% intervals."""
    ax.errorbar(x, np.nanmean(runs, axis=1), margins(runs), fmt=style, color=color, label=label)


def rate(ax: Axes, n: Array, runs: Array, exponent: float) -> None:
    """A line of the minimax slope, through the first measured point."""
    line = np.nanmean(runs[0]) * (n / n[0]) ** exponent
    ax.plot(n, line, "k--", linewidth=1, label="minimax slope")


def log_axes(ax: Axes, which: str = "xy") -> None:
    """Logarithmic scales, with round numbers on them even within one decade."""
    for name in which:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        decades = np.ptp(np.log10(axis.get_view_interval()))
        steps = (1,) if decades > 2 else (1, 2, 5) if decades > 0.75 else (1, 1.5, 2, 3, 4, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(_round_number))
        axis.set_minor_formatter(NullFormatter())


def _round_number(value: float, _: int) -> str:
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e3 else np.format_float_positional(value, 7, trim="-")


def save(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which is a third of the size."""
    figure.canvas.draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    image.quantize(128, method=Image.Quantize.FASTOCTREE).save(path, optimize=True)
    plt.close(figure)
