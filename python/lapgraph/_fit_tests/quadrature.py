"""Quadratic forms in the smoother S = (I + rho L)^-1, for every rho, from Lanczos coefficients.

Powers of 1 / (1 + rho x) have derivatives of alternating sign. So the Gauss rule errs low, and the
Gauss-Radau rule with a node below the spectrum errs high (Golub and Meurant).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lapgraph._input import Floats


@dataclass(frozen=True)
class Quadrature:
    """A tridiagonal matrix T for each vector v. Arrays have a row a step and a column a vector."""

    squared_norm: Floats
    diagonal: Floats
    off_diagonal: Floats
    #: How far below zero rounding may have moved an eigenvalue of T.
    rounding: float

    def first(self, steps: int) -> Self:
        """The rule that fewer steps would have given."""
        return replace(self, diagonal=self.diagonal[:steps], off_diagonal=self.off_diagonal[:steps])

    def lower(self, rhos: ArrayLike, power: int = 1) -> Floats:
        """The squared norm of ``S^power v``, from below: a row for each v, a column a rho."""
        return self._integrate(self.diagonal, rhos, power)

    def upper(self, rhos: ArrayLike, power: int = 1) -> Floats:
        """The same from above, for ``rho * rounding`` well below 1."""
        # One more diagonal entry, chosen so that T + rounding has a last pivot of zero.
        carried = np.zeros_like(self.squared_norm)
        for alpha, beta in zip(self.diagonal, self.off_diagonal, strict=True):
            carried = beta * (beta / np.maximum(alpha + self.rounding - carried, self.rounding))
        return self._integrate(np.vstack([self.diagonal, carried - self.rounding]), rhos, power)

    def _integrate(self, diagonal: Floats, rhos: ArrayLike, power: int) -> Floats:
        """Solve with every I + rho T at once, by its factors L D L'."""
        steps = len(diagonal)
        pivots = 1.0 + np.multiply.outer(diagonal, rhos)
        couplings = np.multiply.outer(self.off_diagonal[: steps - 1], rhos)
        for j in range(steps - 1):
            multiplier = couplings[j] / pivots[j]
            pivots[j + 1] -= multiplier * couplings[j]
            couplings[j] = multiplier

        x = np.zeros_like(pivots)
        x[0] = 1.0
        for _ in range(power):
            for j in range(steps - 1):
                x[j + 1] -= couplings[j] * x[j]
            x /= pivots
            for j in reversed(range(steps - 1)):
                x[j] -= couplings[j] * x[j + 1]
        return np.asarray(self.squared_norm[:, None] * np.sum(x * x, axis=0))
