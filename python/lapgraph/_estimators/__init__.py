"""Thin scikit-learn classes, and their stored form."""

from lapgraph._estimators.embedding import LaplacianEmbedding

__all__ = ["LaplacianEmbedding"]
