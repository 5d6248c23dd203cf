"""Which solver suits a component, and what it will take."""

from dataclasses import dataclass

from lapgraph._spectrum.block import width_for

SOLVERS = {name: name for name in ("auto", "block", "arpack", "dense")}


@dataclass(frozen=True)
class Plan:
    solver: str
    #: On one core of a recent processor. Only ratios and orders of magnitude mean anything.
    seconds: float
    kept_bytes: float
    #: On top of those that are kept.
    working_bytes: float


def plan(size: int, count: int, solver: str) -> Plan:
    """How to find ``count`` pairs past zero in a component of ``size`` nodes."""
    n, width = float(size), width_for(count)
    dense = Plan("dense", 2e-4 + 8e-8 * n**2 + 1.2e-10 * n**3, 8 * n**2, 32 * n**2)
    # An iteration needs room beside its vectors, whichever solver was asked for.
    if solver == "dense" or size < 2 * width + 24:
        return dense
    if solver == "arpack":
        return Plan(
            "arpack", 0.01 + n * width * (2e-6 + 6e-9 * width), 8 * n * width, 40 * n * (width + 48)
        )
    seconds = 0.003 + n * width * (4e-7 + 8e-10 * width) + 2e-9 * width**3
    block = Plan("block", seconds, 8 * n * width, 32 * n * (width + 32))
    return dense if solver == "auto" and dense.seconds < block.seconds else block
