"""Thin scikit-learn classes, and their stored form."""

from lapgraph._estimators.base import Estimator
from lapgraph._estimators.classifier import LaplacianClassifier
from lapgraph._estimators.clustering import LaplacianClustering
from lapgraph._estimators.embedding import LaplacianEmbedding
from lapgraph._estimators.grid_axes import GridAxes, bounds_of
from lapgraph._estimators.predictor import as_bounds
from lapgraph._estimators.regressor import check_flags

__all__ = [
    "Estimator",
    "GridAxes",
    "LaplacianClassifier",
    "LaplacianClustering",
    "LaplacianEmbedding",
    "as_bounds",
    "bounds_of",
    "check_flags",
]
