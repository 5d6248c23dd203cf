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


def assert_same_test(found, expected):
    assert (found.pvalue, found.question) == (expected.pvalue, expected.question)
    np.testing.assert_allclose(found.null_distribution, expected.null_distribution, rtol=1e-5)
    np.testing.assert_allclose(found.departure, expected.departure, atol=1e-6)
