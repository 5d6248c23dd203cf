"""Values on the nodes: the choice of rho, order and K; leverages."""

from lapgraph._denoise.components import Criterion, choose_components
from lapgraph._denoise.leverages import dense_leverages, probed_leverages
from lapgraph._denoise.node_values import NodeValues
from lapgraph._denoise.projection import Projection, weighted_spectrum
from lapgraph._denoise.search import descend
from lapgraph._denoise.tuning import Estimate, held_out_error, tune
from lapgraph._denoise.twins import smoother

__all__ = [
    "Criterion",
    "Estimate",
    "NodeValues",
    "Projection",
    "choose_components",
    "dense_leverages",
    "descend",
    "held_out_error",
    "probed_leverages",
    "smoother",
    "tune",
    "weighted_spectrum",
]
