"""The stored form of an estimator: plain data under these keys.

format    the class's `_FORMAT`
params    the arguments of its constructor
settings  what scikit-learn's ``set_output`` and ``set_*_request`` were told
columns   the record of the training columns, or None before a fit
nodes     the state of its nodes, or None
fitted    the attributes that the class lists in `_STORED`, and scikit-learn's two on the columns
others    if there are any, the attributes that a subclass or the user added
"""

import inspect
from typing import Any

from lapgraph._denoise import DEFAULTS
from lapgraph._graphs import Nodes
from lapgraph._input import Columns, check_format

COLUMN_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
_SETTINGS = ("_sklearn_output_config", "_metadata_request")


def state_of(estimator: Any) -> dict[str, Any]:
    held = vars(estimator)
    state = {
        "format": estimator._FORMAT,
        "params": estimator.get_params(deep=False),
        "settings": _some(held, _SETTINGS),
        "columns": held["_columns"].state() if "_columns" in held else None,
        "nodes": held["_nodes"].state() if "_nodes" in held else None,
        "fitted": _some(held, (*COLUMN_ATTRIBUTES, *estimator._STORED)),
    }
    own = {*state["params"], *state["settings"], *state["fitted"], *estimator._DERIVED}
    own |= {"_columns", "_nodes"}
    if type(estimator).__module__.partition(".")[0] == "lapgraph":
        own |= {name for name in held if name.startswith("_")}
    others = {name: value for name, value in held.items() if name not in own}
    return state | {"others": others} if others else state


def restore(estimator: Any, state: dict[str, Any]) -> None:
    state = check_format(state, estimator._FORMAT, type(estimator).__name__)
    if state["format"] < estimator._FORMAT:
        state = estimator._migrate(state)
    # A parameter that is newer than the pickle has its default.
    parameters = inspect.signature(type(estimator)).parameters.values()
    held = {each.name: each.default for each in parameters if each.default is not each.empty}
    held |= state["params"] | state["settings"] | state["fitted"] | state.get("others", {})
    if state["columns"] is not None:
        held["_columns"] = Columns.restore(state["columns"])
    if state["nodes"] is not None:
        held["_nodes"] = Nodes.restore(state["nodes"])
    vars(estimator).update(held)


def upgrade_attributes(cls: Any, state: dict[str, Any]) -> dict[str, Any]:
    """The present form of ``{"format", "attributes"}``, which 0.1.0 and 0.2.0 stored.

    Attributes that are still in `_STORED` keep their values. The caller adds the others.
    """
    held = state["attributes"]
    columns = nodes = None
    if "_tree" in held:
        tree, names = held["_tree"], held.get("feature_names_in_")
        columns = Columns.of_array(tree.n_features, tree.metric, names).state()
        old = tree, held["column_scales_"], held["node_of_row_"], held.get("graph_")
        nodes = Nodes.from_tree(*old).state()
    return {
        "format": cls._FORMAT,
        "params": _some(held, tuple(inspect.signature(cls).parameters)),
        "settings": _some(held, _SETTINGS),
        "columns": columns,
        "nodes": nodes,
        "fitted": _some(held, (*COLUMN_ATTRIBUTES, *cls._STORED)),
    }


def without_local_spline(state: dict[str, Any], extension: str) -> dict[str, Any]:
    """The state with another extension, and its defaults, in place of one that 0.3.0 had."""
    params, fitted = state["params"], state["fitted"]
    if params.get("extension") == "local_spline":
        params = params | {"extension": extension, "extension_params": None}
    if fitted.get("extension_") == "local_spline":
        kind = "kriging" if extension == "auto" else extension
        fitted = fitted | {"extension_": kind, "extension_params_": dict(DEFAULTS.get(kind, {}))}
    return state | {"params": params, "fitted": fitted}


def _some(held: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: held[name] for name in names if name in held}
