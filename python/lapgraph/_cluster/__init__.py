"""Local clustering with personalized PageRank: chapter 2 of the thesis."""

from lapgraph._cluster.measures import (
    cut,
    local_spread,
    normalized_cut,
    symmetric_difference_volume,
    volume,
)
from lapgraph._cluster.results import Cluster, SweepProfile
from lapgraph._cluster.search import local_cluster, local_clusters
from lapgraph._cluster.vectors import pagerank, sweep_cut

__all__ = [
    "Cluster",
    "SweepProfile",
    "cut",
    "local_cluster",
    "local_clusters",
    "local_spread",
    "normalized_cut",
    "pagerank",
    "sweep_cut",
    "symmetric_difference_volume",
    "volume",
]
