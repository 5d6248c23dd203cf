"""The formulas of the thesis: rates, rate-optimal tuning, cluster bounds and limiting kernels.

Numbers in brackets are the equations of Alden Green, *Statistical Guarantees for Spectral
Methods on Neighborhood Graphs* (Carnegie Mellon University, 2021).
"""

from lapgraph.theory._bounds import (
    DensityClusterBounds,
    alpha_range,
    condition_number,
    density_cluster_bounds,
    mixing_time_bound,
    sweep_range,
)
from lapgraph.theory._dimension import intrinsic_dimension
from lapgraph.theory._kernels import (
    bessel_potential,
    equivalent_bandwidth,
    equivalent_kernel,
    interval_kernel,
    spike_height,
    spline_kernel,
    warped_kernel,
)
from lapgraph.theory._mixing import Conductance, conductance, mixing_time
from lapgraph.theory._population import Estimate, PopulationFunctionals, population_functionals
from lapgraph.theory._rates import (
    connectivity_radius,
    eigenmaps_components,
    eigenmaps_radius_range,
    extension_bandwidth,
    laplacian_scale,
    minimax_exponent,
    minimax_rate,
    smoothing_radius_range,
    smoothing_rho,
    unlabeled_radius,
)

__all__ = [
    "Conductance",
    "DensityClusterBounds",
    "Estimate",
    "PopulationFunctionals",
    "alpha_range",
    "bessel_potential",
    "condition_number",
    "conductance",
    "connectivity_radius",
    "density_cluster_bounds",
    "eigenmaps_components",
    "eigenmaps_radius_range",
    "equivalent_bandwidth",
    "equivalent_kernel",
    "extension_bandwidth",
    "interval_kernel",
    "intrinsic_dimension",
    "laplacian_scale",
    "minimax_exponent",
    "minimax_rate",
    "mixing_time",
    "mixing_time_bound",
    "population_functionals",
    "smoothing_radius_range",
    "smoothing_rho",
    "spike_height",
    "spline_kernel",
    "sweep_range",
    "unlabeled_radius",
    "warped_kernel",
]
