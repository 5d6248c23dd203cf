"""Models as nulls: linear families against dense algebra, and the held-out fit of any other."""

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from fit_cases import NOISE, X, Y, assert_same_test, both_tests, run
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import dense_laplacian, path
from scipy.special import expit
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from lapgraph._fit_tests.families import LOG, LOGIT, Family, span

LINE = 1 + X @ [2.0, -3.0] + NOISE[:200]
WAVE = np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])
YES = np.random.default_rng(2).random(200) < expit(3 * X[:, 0] - 1)
COUNTS = np.random.default_rng(3).poisson(np.exp(1 + X[:, 0]))


class OwnRidge(lm.Ridge):
    pass


class Log(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.log1p(X)


@both_tests
def test_a_family_is_rejected_only_if_it_misses_something(name):
    y = 6 * (X[:, 0] - 0.5) ** 2 + X[:, 1] + 0.3 * NOISE[:200]
    assert run(name, X, y, null=lm.LinearRegression()).pvalue == 0.01
    assert run(name, X, y, null=make_pipeline(pre.PolynomialFeatures(2), lm.Ridge())).pvalue > 0.05


def logistic(penalty, **options):
    """scikit-learn 1.10 replaces C by its inverse."""
    named = "alpha" in lm.LogisticRegression().get_params()
    return lm.LogisticRegression(**{"alpha": penalty} if named else {"C": 1 / penalty}, **options)


@pytest.mark.parametrize(
    ("model", "exact", "y"),
    [
        (lm.Ridge(30), lm.LinearRegression(), LINE),
        (lm.Ridge(fit_intercept=False), lm.LinearRegression(fit_intercept=False), LINE),
        (lm.PoissonRegressor(), lm.PoissonRegressor(alpha=0, tol=1e-10), COUNTS),
        (lm.GammaRegressor(), lm.GammaRegressor(alpha=0, tol=1e-10), COUNTS + 0.5),
        (
            lm.TweedieRegressor(power=1.5),
            lm.TweedieRegressor(power=1.5, alpha=0, tol=1e-10),
            COUNTS,
        ),
        (logistic(100), logistic(1e-12, tol=1e-10), YES),
    ],
)
def test_the_departure_is_from_the_unpenalised_fit(model, exact, y):
    exact.fit(X, y)
    mean = exact.predict_proba(X)[:, 1] if y is YES else exact.predict(X)
    result = run("smoothing", X, y, null=model, rho=0, n_resamples=19)
    np.testing.assert_allclose(result.departure, y - mean, atol=1e-5)
    assert result.question == "family"


def test_a_family_at_one_scale_has_the_statistic_of_its_residuals():
    residuals = LINE - lm.LinearRegression().fit(X, LINE).predict(X)
    fit = np.linalg.solve(np.eye(200) + 5 * dense_laplacian(path(200)), residuals)
    result = run("smoothing", path(200), LINE, null=lm.Lasso(), features=X, rho=5)
    assert result.statistic == pytest.approx(np.mean(fit**2))


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([0, 1, 1.5, 2, None]), st.floats(0, 3))
def test_a_fit_solves_its_score_equations(seed, power, slope):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 2))
    eta = slope * x[:, 0]
    y = rng.random(80) < expit(eta) if power is None else rng.gamma(1, np.exp(eta / 2))
    family = Family(span(x, intercept=True), *((LOGIT,) if power is None else (LOG, power)))
    mean = family.fit(1.0 * y)
    terms = np.c_[np.ones(80), x].T * (y - mean) * (1 if power is None else mean ** (1 - power))
    assert np.all(np.abs(terms.sum(axis=1)) <= 1e-5 * np.abs(terms).sum(axis=1) + 1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "features"),
    [
        (lm.Lasso(10), X),
        (OwnRidge(1e3, solver="sag", tol=0.5), X),
        (lm.SGDRegressor(max_iter=1), X),
        (lm.BayesianRidge(), X * [1e6, 1e-6] + [0, 1e-3]),
        (lm.HuberRegressor(), np.c_[X, X.sum(axis=1), np.full(200, 0.1)]),
        (lm.Ridge(), sp.csr_array(X)),
        (lm.LinearRegression(copy_X=False), X),
        (
            make_pipeline(pre.StandardScaler(copy=False), "passthrough", make_pipeline(lm.Ridge())),
            X,
        ),
        (make_pipeline(pre.StandardScaler().set_output(transform="pandas"), lm.Ridge()), X),
        (make_pipeline(Log(), lm.Ridge()), np.expm1(X)),
    ],
)
def test_one_family_has_one_verdict(model, features):
    before = features.copy()
    found = run("smoothing", X, LINE, null=model, features=features, n_resamples=19)
    assert_same_test(found, run("smoothing", X, LINE, null=lm.LinearRegression(), n_resamples=19))
    assert abs(features - before).max() == 0


def test_a_polynomial_in_years_is_tested_as_its_whole_family():
    years, t = 2000 + 20 * X[:, :1], 2 * X[:, 0] - 1
    null = make_pipeline(pre.PolynomialFeatures(3), lm.LinearRegression())
    y = 4 * t**3 - 3 * t + NOISE[:200] / 10
    found = run("smoothing", years, y, null=null)
    assert found.pvalue == run("smoothing", t[:, None], y, null=null).pvalue > 0.05
    assert run("smoothing", years, y + t**4, null=null).pvalue == 0.01


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), ("no", "yes")])
def test_yes_and_no_may_have_any_names(labels):
    found, expected = (
        run("smoothing", X, y, null=lm.LogisticRegression(), n_resamples=19)
        for y in (np.take(labels, YES.astype(int)), YES)
    )
    assert_same_test(found, expected)


@pytest.mark.parametrize("seed", [1, 8, 10, 11])
def test_classes_that_a_line_separates_leave_nothing(seed):
    points = np.random.default_rng(seed).normal(size=(300, 2))
    result = run("smoothing", points, points @ [0.8, 0.6] > 0, null=lm.LogisticRegression())
    assert (result.pvalue, result.explained) == (1, 0)


def test_one_event_is_no_pattern():
    for row in range(10):
        assert (
            run("smoothing", X, np.arange(len(X)) == row, null=lm.LogisticRegression()).pvalue == 1
        )


@pytest.mark.parametrize(
    ("model", "classifies"),
    [
        (DecisionTreeRegressor(), False),
        (KNeighborsRegressor(1), False),
        (DummyRegressor(), False),
        (lm.LinearRegression(positive=True), False),
        (GridSearchCV(lm.Ridge(), {"alpha": [0.1, 1]}, cv=2), False),
        (make_pipeline(Log(), SVR()), False),
        (make_pipeline(SelectKBest(f_regression, k=1), lm.Ridge()), False),
        (DecisionTreeClassifier(), True),
        (GaussianNB(), True),
    ],
)
def test_any_other_model_is_tested_on_its_held_out_fit(model, classifies):
    features = np.random.default_rng(4).random((200, 8))
    for missed in (0, 3):
        y = NOISE[:200] + missed * WAVE + 2 * features[:, 0] - 1
        result = run("smoothing", X, y > 0 if classifies else y, null=model, features=features)
        assert result.question == "held-out fit"
        assert (result.pvalue <= 0.05) == (missed > 0)


def test_a_frozen_model_is_tested_as_it_stands():
    model = lm.Ridge(1e3).fit(X, LINE)
    found = run("smoothing", X, LINE, null=FrozenEstimator(model))
    assert (found.question, found.pvalue) == ("held-out fit", 0.01)
    given = run("smoothing", X, LINE, null=model.predict, rho=found.rho)
    np.testing.assert_allclose(found.departure, given.departure)


def test_a_held_out_row_takes_its_repeats_along():
    points, y = np.r_[X, X], np.r_[Y, Y]
    result = run("smoothing", points, y, null=KNeighborsRegressor(1), rho=0)
    assert np.all(result.departure != 0)


def test_more_inputs_than_rows_are_no_family():
    wide = np.hstack([X, np.random.default_rng(2).random((200, 200))])
    result = run("smoothing", X, LINE + 4 * WAVE, null=lm.Ridge(), features=wide)
    assert (result.question, result.pvalue) == ("held-out fit", 0.01)


def test_a_category_may_be_in_one_fold_only():
    category = np.minimum(np.arange(200), 30)[:, None]
    model = make_pipeline(pre.OneHotEncoder(), DecisionTreeRegressor())
    assert run("smoothing", X, NOISE[:200], null=model, features=category).pvalue > 0.05


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_any_backend_gives_the_same_result(backend):
    with joblib.parallel_config(backend=backend):
        found = run("smoothing", X, Y, null=ExtraTreeRegressor(), n_jobs=2)
    assert_same_test(found, run("smoothing", X, Y, null=ExtraTreeRegressor()))


def test_fits_run_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    cluster = {"processes": False, "n_workers": 1, "dashboard_address": None}
    cluster |= {"protocol": "tcp://", "host": "127.0.0.1"}
    with distributed.Client(**cluster) as client, joblib.parallel_config(backend="dask"):
        remote = run("smoothing", X, Y, null=ExtraTreeRegressor(), n_jobs=2)
        n_tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(n_tasks.values()) > 0
    assert_same_test(remote, run("smoothing", X, Y, null=ExtraTreeRegressor()))


def test_a_random_model_is_repeatable_and_left_as_it_was():
    model, before = ExtraTreeRegressor(max_depth=2), np.random.get_state()  # noqa: NPY002
    assert_same_test(*(run("smoothing", X, Y, null=model, n_resamples=19) for _ in range(2)))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    assert model.random_state is None
    assert not hasattr(model, "tree_")


def test_a_model_may_pick_columns_by_name():
    frame = pd.DataFrame(X, columns=["east", "north"])
    model = make_pipeline(make_column_transformer(("passthrough", ["east"])), lm.Ridge())
    named = run("smoothing", frame, Y, null=model, n_resamples=19)
    plain = run("smoothing", X, Y, null=lm.Ridge(), features=X[:, :1], n_resamples=19)
    assert_same_test(named, plain)


@pytest.mark.parametrize("make", ["numpy", "pandas", "nullable", "polars", "pyarrow"])
@pytest.mark.parametrize("model", [make_pipeline(pre.StandardScaler(), lm.Ridge()), SVR()])
def test_float32_inputs_are_fitted_in_double_precision(make, model):
    narrow = X.astype(np.float32)
    columns = {"east": narrow[:, 0], "north": narrow[:, 1]}
    held = {
        "numpy": lambda: narrow,
        "pandas": lambda: pd.DataFrame(narrow),
        "nullable": lambda: pd.DataFrame(columns, dtype="Float32"),
        "polars": lambda: pytest.importorskip("polars").DataFrame(columns),
        "pyarrow": lambda: pytest.importorskip("pyarrow").table(columns),
    }[make]()
    expected = run("smoothing", narrow.astype(float), 1e7 + Y, null=model, n_resamples=19)
    for source, features in [(held, None), (narrow, held)]:
        found = run("smoothing", source, 1e7 + Y, null=model, features=features, n_resamples=19)
        assert_same_test(found, expected)


def test_dates_reach_a_model_as_days():
    days = np.arange(200)
    frame = pd.DataFrame(
        {"day": np.datetime64("2020-01-01") + days.astype("m8[D]"), "north": X[:, 1]}
    )
    dated, plain = (
        run("smoothing", held, Y, null=lm.Ridge()) for held in (frame, np.c_[days, X[:, 1]])
    )
    assert_same_test(dated, plain)
