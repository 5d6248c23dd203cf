"""A valid call of every public function and method, for the tests that then spoil it."""

import dataclasses
import inspect
from functools import cache

import numpy as np
import scipy.sparse as sp
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse.linalg import LinearOperator
from sklearn.base import BaseEstimator

import lapgraph as lg

# Small whole numbers, which every dtype holds exactly.
N = 40
X = np.stack(np.divmod(np.random.default_rng(0).choice(100 * 100, N, replace=False), 100), 1) * 1.0
Y = X[:, 0] // 10 + np.arange(N) % 3
WEIGHTS = 1.0 + np.arange(N) % 2
GRAPH = lg.knn_graph(X, 5)
SYSTEM = sp.csr_array(GRAPH.laplacian() + sp.eye_array(N))

ESTIMATORS = [
    "KernelSmoother",
    "Kriging",
    "LaplacianClassifier",
    "LaplacianClustering",
    "LaplacianEigenmaps",
    "LaplacianEmbedding",
    "LaplacianSmoothing",
]
#: Parameters that spare the tuning, where a test fits hundreds of times.
TUNED = {
    "KernelSmoother": {"bandwidth": 30.0},
    "Kriging": {"column_scales": None},
    "LaplacianEigenmaps": {"n_components": 4, "extension": "nearest"},
    "LaplacianClassifier": {},
    "LaplacianClustering": {},
    "LaplacianEmbedding": {},
    "LaplacianSmoothing": {"rho": 1.0, "extension": "nearest"},
}


@cache
def fitted(name):
    return getattr(lg, name)().fit(X, Y)


#: What a parameter of this name gets, if it has no default.
REQUIRED = {
    **{"X": X, "y": Y, "b": Y, "p": Y, "G": GRAPH, "G_or_X": X, "A": SYSTEM},
    **{"adjacency": GRAPH.adjacency(), "nodes": np.arange(5), "a": np.arange(5)},
    **{"radius": 25.0, "n_neighbors": 4, "k": 3, "rho": 1.0, "alpha": 0.1, "n": 100, "dim": 2},
    **{"conductance": 0.3, "local_spread": 0.5, "normalized_cut": 0.01, "volume": 100.0},
    **{"distance": Y + 1, "x": np.array([0.0, 1.0]), "at": 0.5, "bandwidth": 0.1},
    **{"r": 25.0, "weights": WEIGHTS, "eigenvalues": np.arange(5.0)},
}
#: What a parameter of this name gets in place of its default.
OPTIONAL = {
    **{"seeds": np.array([0, 1]), "n_resamples": 19, "n_samples": 50, "rng": 0, "resolution": 5},
    **{"weights": WEIGHTS, "masses": WEIGHTS, "sample_weight": WEIGHTS, "X": X, "spacing": 20.0},
}
SPECIAL = {
    "Kriging.predict_area": lambda: {"areas": [X[:5], X[5:7]], "return_std": True},
    "Variogram": lambda: {"sills": np.array([1.0, 2.0]), "ranges": np.array([10.0, 50.0])},
    "plot.variogram": lambda: {"model": fitted("Kriging")},
    "plot.graph": lambda: {"values": Y, "colorbar": False},
    "sparsify": lambda: {"factor": 1.5},
    "symmetric_difference_volume": lambda: {"b": np.arange(3, 9)},
    "theory.conductance": lambda: {"G": lg.knn_graph(X[:8], 4)},
    "theory.density_cluster_bounds": lambda: {
        **{"radius": 0.001, "thickness": 0.1, "diameter": 1.0, "level": 2.0, "drop": 1.0}
    },
    "theory.population_functionals": lambda: {
        "sample": lambda n, rng: (x := rng.random((n, 1)), x[:, 0] < 0.5),
        **{"radius": 0.3, "n_samples": 200, "n_repeats": 2},
    },
    "theory.sweep_range": lambda: {"volume": 0.5},
    "theory.warped_kernel": lambda: {"density": np.array([1.0, 1.0])},
    "plot.null_distribution": lambda: {"result": lg.smoothing_test(GRAPH, Y, n_resamples=19)},
    "plot.surface": lambda: {"estimator": fitted("LaplacianSmoothing")},
    "plot.sweep_profile": lambda: {"cluster": lg.local_cluster(GRAPH, 0)},
    "plot.tuning_curve": lambda: {"estimator": fitted("LaplacianSmoothing")},
}


def own_methods(cls):
    return [
        name
        for name, member in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_") and member.__module__.startswith("lapgraph")
    ]


def public_names():
    """Such as "smooth", "theory.mixing_time", "SDDSolver" and "SDDSolver.solve".

    lapgraph.dask is left out: it needs a cluster.
    """
    names = []
    for prefix in ["", "theory.", "datasets.", "plot."]:
        module = getattr(lg, prefix[:-1]) if prefix else lg
        for name in module.__all__:
            member = getattr(module, name)
            if inspect.isfunction(member):
                names.append(prefix + name)
            elif inspect.isclass(member) and not (
                dataclasses.is_dataclass(member) or issubclass(member, Exception)
            ):
                names += [name, *(f"{name}.{method}" for method in own_methods(member))]
    return names


def valid_call(name):
    """Return ``call(**changes)``, and the value that each of its parameters has unless changed."""
    owner, _, method = name.rpartition(".")
    if owner in ESTIMATORS and method.startswith("fit"):
        function = getattr(getattr(lg, owner)(**TUNED[owner]), method)
    elif owner in ESTIMATORS:
        function = getattr(fitted(owner), method)
    elif owner[:1].isupper():
        function = getattr(valid_call(owner)[0](), method)
    else:
        function = getattr(getattr(lg, owner) if owner else lg, method)

    special = SPECIAL.get(name, dict)() | TUNED.get(name, {})
    arguments = {}
    for key, parameter in inspect.signature(function).parameters.items():
        if key in special:
            arguments[key] = special[key]
        elif parameter.default is not parameter.empty:
            arguments[key] = OPTIONAL.get(key, parameter.default)
        elif parameter.kind is not parameter.VAR_KEYWORD:
            arguments[key] = (OPTIONAL | REQUIRED)[key]
    if "ax" in arguments:
        arguments["ax"] = Figure().add_subplot()

    def call(**changes):
        if ax := arguments.get("ax"):
            for artist in [*ax.lines, *ax.collections]:
                artist.remove()
        result = function(**arguments | changes)
        return result.fit(X, Y) if name in ESTIMATORS else result

    return call, arguments


def contents(thing):
    """Put an object to use, and return what comes out as nested lists of arrays and numbers."""
    if isinstance(thing, lg.KDTree):
        return contents(lg.knn_graph(thing, 3, kernel="gaussian"))
    if isinstance(thing, lg.Graph):
        return [contents(thing.adjacency()), thing.degree, thing.components]
    if isinstance(thing, lg.SDDSolver):
        return thing.solve(np.arange(thing.shape[0]) - (thing.shape[0] - 1) / 2).x
    if isinstance(thing, lg.Variogram):
        return thing(lags=X)
    if isinstance(thing, lg.Spectrum):
        return list(thing.smallest(3))
    if isinstance(thing, lg.LaplacianClassifier):
        return thing.predict_proba(X[:9] + 0.5)
    if isinstance(thing, BaseEstimator):
        return (thing.predict if hasattr(thing, "predict") else thing.transform)(X[:9] + 0.5)
    if isinstance(thing, Axes):
        drawn = [line.get_xydata() for line in thing.lines]
        drawn += [get() for each in thing.collections for get in (each.get_offsets, each.get_array)]
        # A gap in the values is drawn as one, so NaN is no fault.
        return [np.nan_to_num(np.ma.filled(each, 0)) for each in drawn if each is not None]
    if isinstance(thing, xr.Dataset):
        return [np.nan_to_num(each.values) for each in thing.variables.values()]  # NaN is the mask.
    if isinstance(thing, LinearOperator):
        return thing @ np.ones(thing.shape[1])
    if sp.issparse(thing):
        return thing.toarray()
    if dataclasses.is_dataclass(thing):
        return [contents(getattr(thing, field.name)) for field in dataclasses.fields(thing)]
    if isinstance(thing, list | tuple):
        return [contents(item) for item in thing]
    return thing
