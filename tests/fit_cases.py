"""Data and a quick call, shared by the checks on the tests of fit."""

import numpy as np
import pytest
from oracles import U

import lapgraph as lg

X = U[:200]
NOISE = np.random.default_rng(1).standard_normal(500)
Y = NOISE[:200] + 0.5 * X[:, 0]
both_tests = pytest.mark.parametrize("name", ["smoothing", "eigenmaps"])


def run(name, *arguments, **options):
    return getattr(lg, f"{name}_test")(*arguments, **{"n_resamples": 99, "n_jobs": 1} | options)
