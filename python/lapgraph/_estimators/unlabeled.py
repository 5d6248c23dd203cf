"""Unlabelled rows among scikit-learn's tools."""

import traceback
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline

from lapgraph._input import check_node_order, read_targets, read_weights


class Regressor(MultiOutputMixin, RegressorMixin):  # type: ignore[misc]
    """A regressor whose y may have missing values."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², over the values of y that are not missing.

        Parameters
        ----------
        X : array-like of shape (q, d)
            The points, as for `predict`.
        y : array-like of shape (q,) or (q, m)
            The observations.
        sample_weight : array-like of shape (q,), optional

        Returns
        -------
        float
            The mean over the outputs.
        """
        check_node_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        n = len(predicted)
        predicted, seen = predicted.reshape(n, -1), read_targets(y, n).reshape(n, -1)
        if seen.shape != predicted.shape:
            raise ValueError(f"y has {seen.shape[1]} columns, not {predicted.shape[1]}.")
        weights = read_weights(sample_weight, n)
        unit = np.fmax(np.nanmax(np.abs(seen), axis=0), 1e-300)  # So that no square overflows.
        seen, predicted = seen / unit, predicted / unit
        scores = [
            r2_score(seen[known, j], predicted[known, j], sample_weight=weights[known])
            for j, known in enumerate(~np.isnan(seen.T))
        ]
        return float(np.mean(scores))


def refuse_untransformed(X_unlabeled: Any) -> None:
    """A pipeline hands its fit parameters to the last step as they are, past the transformers.

    Nothing in the rows shows that, and a step is not told, so the call stack is asked.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name != "fit":
            continue
        caller, given = frame.f_locals.get("self"), frame.f_locals.get("params", {})
        if (
            isinstance(caller, Pipeline)
            and any(step not in (None, "passthrough") for _, step in caller.steps[:-1])
            and any(value is X_unlabeled for value in given.values())
        ):
            raise ValueError(
                "A Pipeline passes X_unlabeled on without transforming it. Append those rows to X, "
                "with NaN for their y."
            )
