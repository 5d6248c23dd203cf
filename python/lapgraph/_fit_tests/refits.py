"""Refitting a scikit-learn regressor to many responses."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np
from sklearn import kernel_ridge, linear_model, preprocessing
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from lapgraph._input import Floats

#: These fit each column of y as they would fit it alone, and the transformers never look at y.
_COLUMNWISE = (linear_model.LinearRegression, linear_model.Ridge, kernel_ridge.KernelRidge)
_BLIND = (
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.PolynomialFeatures,
    preprocessing.SplineTransformer,
    preprocessing.StandardScaler,
)
_REFITS_IN_A_TASK = 8


def seeded_clone(model: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy that is repeatable, and leaves NumPy's global random state alone."""
    model = clone(model)
    if is_classifier(model):
        raise TypeError(f"null must be a regressor, but {type(model).__name__} is a classifier.")
    seed = int(rng.integers(2**31))
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unset, seed))


def steps_of(model: Any) -> list[Any]:
    """The transformers of a pipeline, if it is one, and then the regressor."""
    if type(model) is not Pipeline:
        return [model]
    *transformers, last = (step for _, step in model.steps)
    return [*transformers, *steps_of(last)]


def fit(model: Any, features: Any, y: Floats) -> Any:
    """Each call gets a copy, since a model may work in place, as with ``copy_X=False``."""
    return clone(model).fit(deepcopy(features), y.copy())


def predict(fitted: Any, features: Any) -> Any:
    return fitted.predict(deepcopy(features))


def residuals_of(
    model: Any, features: Any, responses: Iterable[Floats], n_jobs: int
) -> Iterator[Floats]:
    """The residuals of a new fit to each response, in order and in blocks."""
    if _fits_columns_apart(model):
        for block in blocks_of(responses, int(np.clip(2**22 // np.shape(features)[0], 2, 1024))):
            yield block - predict(fit(model, features, block.T), features).T.reshape(block.shape)
        return
    # Tasks hold plain arrays and draw nothing, so any backend and any split give the same result.
    tasks = (
        delayed(_refit)(model, features, block) for block in blocks_of(responses, _REFITS_IN_A_TASK)
    )
    yield from Parallel(n_jobs=n_jobs, return_as="generator")(tasks)


def blocks_of(vectors: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Stack vectors, `size` at a time."""
    stream = iter(vectors)
    while block := list(islice(stream, size)):
        yield np.array(block)


def _refit(model: Any, features: Any, block: Floats) -> Floats:
    try:
        return np.array([y - np.ravel(predict(fit(model, features, y), features)) for y in block])
    except ValueError as error:
        raise ValueError(
            f"null fits y, but not a resample of it: {error} Resamples flip the signs of the "
            "residuals, so they can leave the range of y. Fit the model on other rows, and pass "
            "null=model.predict."
        ) from error


def _fits_columns_apart(model: Any) -> bool:
    *transformers, last = steps_of(model)
    return (
        type(last) in _COLUMNWISE
        and np.ndim(getattr(last, "alpha", 0)) == 0
        and all(type(step) in _BLIND for step in transformers)
    )
