"""The model: a trend, a variogram and a noise under one likelihood, and kriging by it."""

from lapgraph._kriging.fitting import Fit, Options, fit_model
from lapgraph._kriging.interpolant import Interpolant
from lapgraph._kriging.model import Model
from lapgraph._kriging.outputs import Models
from lapgraph._kriging.sites import Rows

__all__ = ["Fit", "Interpolant", "Model", "Models", "Options", "Rows", "fit_model"]
