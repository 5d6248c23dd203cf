"""Reading the arguments that only `Kriging` has."""

import secrets
from dataclasses import replace
from typing import Any

import numpy as np

from lapgraph._estimators.base import is_auto
from lapgraph._estimators.targets import Targets
from lapgraph._graphs import Indices
from lapgraph._input import Columns, Floats, as_count, first_row, read_labels
from lapgraph._kriging.variogram import Variogram

#: Categories and groups together. The algebra of their offsets is dense.
MOST_OFFSETS = 2000


def read_variograms(given: Any, outputs: int, columns: Columns) -> tuple[Variogram, ...]:
    """One for each output, or none if they are to be learned."""
    if is_auto(given):
        return ()
    each = tuple(given) if isinstance(given, list | tuple) else (given,) * outputs
    if not all(isinstance(one, Variogram) for one in each):
        raise TypeError(
            f'variogram must be "auto", a lapgraph.Variogram or a list of them, not {given!r}. '
            "For a classical model, see Variogram.from_model."
        )
    if len(each) != outputs:
        raise ValueError(f"variogram lists {len(each)} variograms, but y has {outputs} outputs.")
    order = sorted(columns.order, key=lambda j: j in columns.categories)[len(columns.place) :]
    names = [columns.names[j] for j in order] if columns.names else []
    for one in each:
        known = list(one._anisotropy.names[3 * (one._anisotropy.turn is not None) :])
        if known != names and sorted(known) == sorted(names):
            raise ValueError(
                f"variogram was fitted on the columns {known}, but X has them as {names}. "
                "Put them in the same order."
            )
    return each


def read_groups(groups: Any, n_rows: int) -> tuple[tuple[Any, ...], Indices | None]:
    """The sorted labels, and each row's place among them."""
    if groups is None:
        return (), None
    labels, codes = read_labels(groups, n_rows, "groups", unlabelled=None)
    if codes.min() < 0:
        raise ValueError(
            f"groups has a missing value in row {codes.argmin()}. Give such rows a group of "
            "their own."
        )
    return tuple(labels.tolist()), codes


def count_levels(columns: Columns, n_groups: int) -> Indices:
    """For each clean column, its number of categories, or 0."""
    counts = {f"{columns.label(j)} of X": len(each) for j, each in columns.categories.items()}
    counts["groups"] = n_groups
    if sum(counts.values()) > MOST_OFFSETS:
        name = max(counts, key=counts.__getitem__)
        raise ValueError(
            f"{name} has {counts[name]:,} different values, and Kriging fits at most "
            f"{MOST_OFFSETS:,} categories and groups in all. Merge the rare ones; or leave it out, "
            "if it only names the rows."
        )
    if columns.metric == "cosine" and len(columns.categories) == columns.count:
        raise ValueError("metric='cosine' needs a numeric column, and X has only categories.")
    return np.array([len(columns.categories.get(j, ())) for j in columns.order], dtype=np.intp)


def in_logarithms(y: Floats, weights: Floats, *, apart: bool) -> Targets:
    """Fill values are told as they were given, before their logarithms bring them near."""
    if (wrong := (y <= 0) & (weights[:, None] > 0)).any():
        row = first_row(wrong)
        raise ValueError(
            f'transform="log" needs positive y, but row {row} has {y[row][wrong[row]][0]:g}. Set '
            "such values to NaN, or to a share of the detection limit."
        )
    return replace(Targets.of(y, weights, apart=apart), y=np.log(np.where(y > 0, y, np.nan)))


def read_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return (
        secrets.randbits(64) if random_state is None else as_count(random_state, "random_state", 0)
    )
