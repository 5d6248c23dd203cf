"""What an experiment is, and how its measurements become verdicts with 95% intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import stats

from bench.tables import table

Array = NDArray[np.float64]
Results = dict[str, Array]
# None: the confidence interval has values on both sides of the claim.
Verdict = bool | None

# The theorems fix a rate only as n grows, so a slope over a finite range gets this much room.
SLOPE_ALLOWANCE = 0.05


@dataclass(frozen=True)
class Finding:
    """A claim of the thesis, what we measured, and whether the claim held.

    A `required` finding holds by so wide a margin, even in a quick run, that any other
    verdict means a fault in the code, and fails the command.
    """

    claim: str
    measured: str
    held: Verdict
    required: bool = False


@dataclass(frozen=True)
class Experiment:
    """`measure(quick, rng)` does all the work; the other two only read its results."""

    measure: Callable[[bool, np.random.Generator], Results]
    draw: Callable[[Results], Figure]
    judge: Callable[[Results], list[Finding]]


@dataclass(frozen=True)
class Interval:
    """An estimate, and half the width of its 95% confidence interval."""

    value: float
    margin: float

    def below(self, limit: "float | Interval") -> Verdict:
        """Whether it is less than a number, or than an independent estimate."""
        other = limit if isinstance(limit, Interval) else Interval(limit, 0)
        gap = other.value - self.value
        return bool(gap > 0) if abs(gap) > np.hypot(self.margin, other.margin) else None

    def above(self, limit: float) -> Verdict:
        return Interval(limit, 0).below(self)

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec or '.2f'}} ± {self.margin:{spec or '.2f'}}"


def margins(runs: Array) -> Array:
    """Half-widths of the t intervals for means over the last axis. NaN pads missing runs."""
    count = np.isfinite(runs).sum(axis=-1)
    return stats.t.ppf(0.975, count - 1) * np.nanstd(runs, axis=-1, ddof=1) / np.sqrt(count)


def mean(runs: Array) -> Interval:
    return Interval(float(np.nanmean(runs)), float(margins(runs)))


def ratio(numerators: Array, denominators: Array) -> Interval:
    """The ratio of two means over the same runs, by the delta method."""
    scale = np.nanmean(denominators)
    value = np.nanmean(numerators) / scale
    return Interval(float(value), float(margins(numerators - value * denominators) / scale))


def slope(x: Array, runs: Array) -> Interval:
    """The log-log slope of the mean of `runs`, which has one row for each x.

    The margin comes from the spread between runs, or from the scatter about the line if that
    is larger, as it is when the curve bends or a tuning parameter moves in steps.
    """
    means = np.nanmean(runs, axis=1)
    centred = np.log(x) - np.log(x).mean()
    weights = centred / (centred @ centred)
    value = weights @ np.log(means)
    margin = np.linalg.norm(weights * margins(runs) / means)
    if len(x) > 2:
        scatter = stats.linregress(centred, np.log(means)).stderr
        margin = max(margin, stats.t.ppf(0.975, len(x) - 2) * scatter)
    return Interval(float(value), float(margin))


def attains(measured: Interval, exponent: float) -> Verdict:
    """Whether an error falls at least about as fast as ``n ** exponent``."""
    return measured.below(exponent + SLOPE_ALLOWANCE)


def every(*verdicts: Verdict) -> Verdict:
    return False if False in verdicts else None if None in verdicts else True


def padded(rows: Sequence[Sequence[float]]) -> Array:
    """Rows of unequal length as one array, filled with NaN."""
    width = max(map(len, rows))
    return np.array([[*row, *[np.nan] * (width - len(row))] for row in rows])


def markdown_table(findings: list[Finding]) -> str:
    words = {True: "yes", False: "**no**", None: "unclear"}
    rows = [(f.claim, f.measured, words[f.held]) for f in findings]
    return table(("Claim", "Measured", "Held"), rows)
