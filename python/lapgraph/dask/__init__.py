"""Regression, graphs and smoothing on Dask arrays, for data too large for one machine."""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("lapgraph.dask needs Dask: pip install 'dask[complete]'") from error

from lapgraph.dask._edges import radius_graph
from lapgraph.dask._estimators import Kriging, LaplacianSmoothing, load
from lapgraph.dask._predict import predict
from lapgraph.dask._smooth import smooth

__all__ = ["Kriging", "LaplacianSmoothing", "load", "predict", "radius_graph", "smooth"]
