"""What a surface is made from: weighted means of observations, each at the mean of their points."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lapgraph._graphs import Indices
from lapgraph._input import Floats


@dataclass(frozen=True)
class Sites:
    points: Floats
    values: Floats  # One column for each output.
    mass: Floats  # The noise of a value has the variance `noise / mass`.
    spread: Floats  # The mean squared distance of the observations from the point.
    detail: Floats  # The square of any height by which the site stands out of the model.
    level: Floats  # The squared errors of prediction around it, relative to their mean.

    @classmethod
    def of(cls, points: Floats, values: Floats, mass: Floats) -> Self:
        zeros = np.zeros(len(mass))
        return cls(points, values, mass, zeros, zeros, zeros + 1)

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    @property
    def size(self) -> int:
        return len(self.mass)

    def take(self, index: Indices) -> Self:
        return type(self)(*(field.take(index, axis=0) for field in vars(self).values()))

    def pooled(self, pool: Indices) -> Self:
        """The means of the sites in each pool. Pools are numbered from 0, and none is empty."""
        member = np.empty(pool.max() + 1, dtype=np.intp)
        member[pool] = np.arange(self.size)
        if len(member) == self.size:
            return self.take(member)

        def total(values: Floats) -> Floats:
            return np.asarray(np.bincount(pool, values), dtype=np.float64)

        mass = total(self.mass)
        shares = self.mass / mass[pool]
        # From a member, so that a pool at one place stays exactly there.
        steps = self.points - self.points[member].take(pool, axis=0)
        shift, values = (
            np.column_stack([total(shares * column) for column in table.T])
            for table in (steps, self.values)
        )
        squares = total(shares * (np.einsum("ij,ij->i", steps, steps) + self.spread))
        spread = np.maximum(squares - np.einsum("ij,ij->i", shift, shift), 0)
        detail, level = total(self.detail), total(shares * self.level)
        return type(self)(self.points[member] + shift, values, mass, spread, detail, level)
