"""Eigenpairs of graph Laplacians, and sparser graphs with nearly the same ones."""

from lapgraph._spectrum.sparsifier import sparsify
from lapgraph._spectrum.spectrum import Spectrum, eigenpairs

__all__ = ["Spectrum", "eigenpairs", "sparsify"]
