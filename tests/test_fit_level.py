"""The tests of fit keep their level: under skewed noise, under a penalty and in the far tail."""

import numpy as np
import pytest
from fit_cases import NOISE, X, Y, both_tests, run
from oracles import U, dense_laplacian, path
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Lasso, LinearRegression, Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from bench.fit_tests import level, penalties, tails
from bench.fit_tests.runs import ALPHA, PreparedTest, margin


@pytest.mark.parametrize(
    ("name", "null", "setting", "moments"),
    [
        ("smoothing", "constant", "heavy-tailed", False),
        ("smoothing", "regressor", "unequal variances", False),
        ("smoothing", "function", "repeated rows", True),
        ("eigenmaps", "constant", "disconnected", False),
        ("eigenmaps", "function", "skewed", False),
    ],
)
def test_the_level_is_kept(name, null, setting, moments):
    rate = level.rejection_rate(name, null, setting, runs=300, n=100, moments=moments)
    assert 0.01 <= rate <= ALPHA + margin(300, 5)


def test_a_function_keeps_its_level_under_lognormal_noise():
    """Plain sign flips reject over a tenth of these."""
    rng, test = np.random.default_rng(0), PreparedTest("smoothing", X[:100])
    pvalues = np.array([test.pvalue(level.lognormal(rng, X[:100]), 0, rng, 39) for _ in range(500)])
    assert 0.01 <= np.mean(pvalues <= ALPHA) <= ALPHA + margin(500, 1)


@both_tests
@pytest.mark.parametrize("offset", [-0.5, 0.5])
def test_an_offset_is_found_on_either_side_of_skewed_noise(name, offset):
    y = level.skewed(np.random.default_rng(0), X) + offset
    assert run(name, X, y, null=0).pvalue == 0.01


def test_the_allowance_for_skew_leaves_the_statistic_of_one_scale():
    y = np.random.default_rng(0).lognormal(0, 1.5, 200) - 4
    result = run("smoothing", path(200), y, null=0, rho=50)
    fit = np.linalg.solve(np.eye(200) + 50 * dense_laplacian(path(200)), y)
    assert result.statistic == pytest.approx(np.mean(fit**2))
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 100


@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (Ridge(30), LinearRegression()),
        (Lasso(), LinearRegression()),
        (Lasso(positive=True), LinearRegression(positive=True)),
        (Ridge(fit_intercept=False), LinearRegression(fit_intercept=False)),
        (
            make_pipeline(PolynomialFeatures(2), "passthrough", make_pipeline(Ridge(30))),
            make_pipeline(PolynomialFeatures(2), LinearRegression()),
        ),
    ],
)
def test_a_penalised_linear_model_is_tested_as_its_family(model, plain):
    y = penalties.linear(X) + NOISE[:200]
    found, expected = (run("smoothing", X, y, null=m, n_resamples=19) for m in (model, plain))
    np.testing.assert_allclose(found.null_distribution, expected.null_distribution)
    np.testing.assert_allclose(found.departure, expected.departure, atol=1e-9)


def test_the_units_of_a_penalised_models_inputs_do_not_matter():
    y = penalties.linear(X) + NOISE[:200]
    found = run("smoothing", X, y, null=Lasso(), features=X * [1e6, 1e-6])
    assert found.pvalue == run("smoothing", X, y, null=LinearRegression()).pvalue


@pytest.mark.parametrize("name", ["Ridge(1000), 302 columns", "KernelRidge(10)"])
def test_the_bias_of_a_penalty_is_no_departure(name):
    """With the penalty as given, nearly every run rejects."""
    assert penalties.rejection_rate(name, runs=8) <= 1 / 8


def test_a_weakened_penalty_leaves_the_power():
    assert penalties.rejection_rate("KernelRidge(10)", 3, lambda X: 2 * penalties.wave(X)) == 1


def test_a_penalty_is_weakened_inside_a_wrapper_and_on_a_copy():
    model = TransformedTargetRegressor(Ridge(1e6))
    y = penalties.linear(X) + NOISE[:200]
    assert run("smoothing", X, y, null=model, n_resamples=19).pvalue > 0.05
    assert model.regressor.alpha == 1e6


def test_a_tuned_ridge_on_more_inputs_than_rows_is_not_rejected():
    wide = np.hstack([X, np.random.default_rng(2).random((200, 200))])
    model = make_pipeline("passthrough", RidgeCV([30.0]))
    y = 2 * penalties.linear(X) + NOISE[:200]
    assert run("smoothing", X, y, null=model, features=wide, n_resamples=19).pvalue > 0.05


def test_a_penalised_model_may_have_a_category_for_each_few_rows():
    category = np.arange(200)[:, None] % 170
    model = make_pipeline(OneHotEncoder(sparse_output=False), Ridge(1000))
    y = 5 * (category[:, 0] % 2) + NOISE[:200]
    assert run("smoothing", X, y, null=model, features=category).pvalue > 0.05


@pytest.mark.parametrize(
    "case",
    ["constant, three events", "constant, lognormal, a lone node", "function, one noisy spot"],
)
def test_moments_do_not_overstate_the_far_tail(case):
    assert np.all(tails.excess(case, n_draws=4000, runs_in_a_stratum=40)[:2] <= 1.2)


def test_moments_keep_a_small_hot_spot():
    y = NOISE + 30 * (np.linalg.norm(U - 0.5, axis=1) < 0.07)
    assert run("smoothing", U, y, method="moments").pvalue < 1e-3


@both_tests
def test_the_simulations_run_the_public_test(name):
    simulated = PreparedTest(name, X).pvalue(Y, None, np.random.default_rng(3), 99)
    assert simulated == run(name, X, Y, rng=3).pvalue


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")  # From the given Ridge.
def test_a_penalised_polynomial_in_years_is_tested_as_its_whole_family():
    years, t = 2000 + 20 * X[:, :1], 2 * X[:, 0] - 1
    null = make_pipeline(PolynomialFeatures(3), Ridge())
    assert run("smoothing", years, 4 * t**3 - 3 * t + NOISE[:200] / 10, null=null).pvalue > 0.05
    assert run("smoothing", years, t**4 + NOISE[:200] / 10, null=null).pvalue == 0.01
