"""How a graph regressor's values at the nodes reach new points."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from lapgraph._denoise import DEFAULTS, Params, blocks, extend, extension_mass, extension_weights
from lapgraph._graphs import Nodes
from lapgraph._input import Floats
from lapgraph._kriging import Interpolant, Model


@dataclass(frozen=True)
class Extension:
    kind: str
    params: Params
    values: Floats
    mass: Floats
    interpolant: Interpolant | None  # For kriging.

    @classmethod
    def of(
        cls,
        kind: str,
        params: Params,
        nodes: Nodes,
        values: Floats,
        mass: Floats,
        model: Model | None,
        share: float,
    ) -> Self:
        """`share` is that of the residuals in the values. Only dense points have a model."""
        kind = kind if kind != "auto" else "kriging" if model else "neighbors"
        interpolant = None
        if model and kind == "kriging":
            interpolant = Interpolant.of(model, nodes.points, values, share, nodes.threads)
        made = cls(kind, DEFAULTS.get(kind, {}) | params, values, extension_mass(mass), interpolant)
        if kind in DEFAULTS:
            made.at(nodes, nodes.points[:1])  # Raises if the settings are bad.
        return made

    def at(self, nodes: Nodes, data: Any) -> Floats:
        if self.interpolant is not None:
            return self.interpolant.at(data, nodes.threads)
        if self.kind == "neighbors":
            return nodes.average(data, self.values, self.mass)
        found, rule = (
            np.empty((len(data), self.values.shape[1])),
            (self.kind, self.params, nodes.threads),
        )
        for part in blocks(len(data), nodes.tree):
            found[part] = extend(
                nodes.tree, self.values, self.mass, nodes.locate(data[part]), *rule
            )
        return found

    def weights(self, nodes: Nodes, data: Any) -> Floats:
        """The weight of each node in each prediction."""
        if self.interpolant is not None:
            return self.interpolant.weights(data, nodes.points, nodes.threads)
        if self.kind == "neighbors":
            return nodes.average(data, sp.eye_array(nodes.size, format="csr"), self.mass)
        return extension_weights(
            nodes.tree, self.mass, nodes.locate(data), self.kind, self.params, nodes.threads
        )

    def state(self) -> dict[str, Any]:
        return vars(self) | {"interpolant": self.interpolant and self.interpolant.state()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        interpolant = state["interpolant"] and Interpolant.restore(state["interpolant"])
        return replace(cls(**state), interpolant=interpolant)
