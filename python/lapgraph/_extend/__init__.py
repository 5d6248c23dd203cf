"""Values at new points: one model learned by its likelihood, kriging, and simple local fits."""

from lapgraph._extend.extension import (
    DEFAULTS,
    Params,
    blocks,
    check_extension,
    extend,
    extension_mass,
    extension_weights,
)
from lapgraph._extend.geometry import Geometry
from lapgraph._extend.learning import Learned, learn, learn_model, relearn
from lapgraph._extend.local_average import window
from lapgraph._extend.model import Model
from lapgraph._extend.observations import Observations
from lapgraph._extend.sites import Sites
from lapgraph._extend.surface import Calibration, Surface
from lapgraph._extend.surprises import fill_values
from lapgraph._extend.survey import refined
from lapgraph._extend.window_tuning import Readings, tune_window

__all__ = [
    "DEFAULTS",
    "Calibration",
    "Geometry",
    "Learned",
    "Model",
    "Observations",
    "Params",
    "Readings",
    "Sites",
    "Surface",
    "blocks",
    "check_extension",
    "extend",
    "extension_mass",
    "extension_weights",
    "fill_values",
    "learn",
    "learn_model",
    "refined",
    "relearn",
    "tune_window",
    "window",
]
