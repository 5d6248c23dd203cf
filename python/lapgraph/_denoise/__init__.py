"""Values on the nodes: the choice of rho, order and K; leverages."""

from lapgraph._denoise.components import Criterion, choose_components
from lapgraph._denoise.extension import (
    DEFAULTS,
    Params,
    blocks,
    check_extension,
    extend,
    extension_mass,
    extension_weights,
)
from lapgraph._denoise.leverages import dense_leverages, probed_leverages
from lapgraph._denoise.local_average import window
from lapgraph._denoise.node_values import NodeValues
from lapgraph._denoise.projection import Projection, weighted_spectrum
from lapgraph._denoise.search import descend
from lapgraph._denoise.tuning import Estimate, held_out_error, tune
from lapgraph._denoise.twins import smoother
from lapgraph._denoise.window_tuning import Readings, tune_window

__all__ = [
    "DEFAULTS",
    "Criterion",
    "Estimate",
    "NodeValues",
    "Params",
    "Projection",
    "Readings",
    "blocks",
    "check_extension",
    "choose_components",
    "dense_leverages",
    "descend",
    "extend",
    "extension_mass",
    "extension_weights",
    "held_out_error",
    "probed_leverages",
    "smoother",
    "tune",
    "tune_window",
    "weighted_spectrum",
    "window",
]
