"""Axes, and the labels that users' data gives them."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

CHOSEN = "C3"


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def name_of(column: object) -> str:
    """The name of a data frame's column, or nothing for a plain array."""
    name = getattr(column, "name", None)
    return "" if name is None else str(name)


def label(ax: Axes, x: str | None = None, y: str | None = None) -> None:
    """Label the axes with text as it stands: a column named "$ per $100" is no formula."""
    if x:
        ax.set_xlabel(x, parse_math=False, usetex=False)
    if y:
        ax.set_ylabel(y, parse_math=False, usetex=False)


def add_colorbar(ax: Axes, image: ScalarMappable, title: str) -> None:
    # Inset, so that it is as tall as a map of fixed aspect.
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.0, 0.04, 1.0)))
    label(bar.ax, y=title)
