"""Statistics on neighbourhood graphs: regression, tests of fit and local clustering."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that building a graph does not wait for scikit-learn to import.
_EXPORTS = {
    "_errors": ["ConvergenceError", "TooLargeError"],
    "_tree": ["KDTree"],
    "_graph": ["Graph"],
    "_neighbors": ["knn_graph", "radius_graph"],
    "_smooth": ["smooth"],
    "_sdd": ["SDDSolver", "SolveResult"],
    "_spectrum": ["Spectrum", "eigenpairs", "sparsify"],
    "_cluster": [
        "Cluster",
        "cut",
        "local_cluster",
        "local_clusters",
        "local_spread",
        "normalized_cut",
        "pagerank",
        "sweep_cut",
        "symmetric_difference_volume",
        "volume",
    ],
    "_regress.smoothing": ["LaplacianSmoothing"],
    "_regress.eigenmaps": ["LaplacianEigenmaps"],
    "_regress.embedding": ["LaplacianEmbedding"],
    "_regress.kernel_smoother": ["KernelSmoother"],
    "_fit_tests": ["FitTestResult", "eigenmaps_test", "smoothing_test"],
    "_embed": ["get_cmake_dir", "get_include"],
}
_SUBMODULES = ["dask", "datasets", "plot", "theory"]
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_HOME)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"lapgraph.{name}")
        if name not in _HOME:
            raise AttributeError(f"module 'lapgraph' has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(f"lapgraph.{_HOME[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
