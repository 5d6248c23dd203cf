"""What the closed formulas share: plain numbers go in, and an overflow is a clear error."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
T = TypeVar("T")


def formula(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> T:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        # A narrow NumPy integer would wrap around.
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        try:
            with np.errstate(invalid="raise"):
                return function(**plain)  # type: ignore[call-arg]
        except ArithmeticError:
            numbers = ", ".join(
                f"{k}={v!r}" for k, v in plain.items() if isinstance(v, int | float)
            )
            raise ValueError(
                f"{function.__name__} is beyond the range of float64 at {numbers}. Rescale them."
            ) from None

    return checked
