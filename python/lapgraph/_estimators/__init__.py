"""Thin scikit-learn classes, and their stored form."""

from lapgraph._estimators.classifier import LaplacianClassifier
from lapgraph._estimators.clustering import LaplacianClustering
from lapgraph._estimators.embedding import LaplacianEmbedding

__all__ = ["LaplacianClassifier", "LaplacianClustering", "LaplacianEmbedding"]
