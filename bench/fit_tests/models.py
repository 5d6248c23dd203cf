"""How often the default test rejects a model: when it is true, and when it misses a column."""

import numpy as np
from scipy.special import expit
from sklearn import linear_model as lm
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from bench.fit_tests.runs import ALPHA, PreparedTest, margin, print_row

N, RUNS_ON_A_DESIGN = 300, 50


def gaussian(rng, eta):
    return rng.normal(eta)


def counts(rng, eta):
    return rng.poisson(np.exp(eta))


def overdispersed(rng, eta):
    return rng.poisson(np.exp(eta) * rng.gamma(2, 1 / 2, len(eta)))


def positive(rng, eta):
    return rng.gamma(2, np.exp(eta) / 2)


def yes_or_no(rng, eta):
    return rng.random(len(eta)) < expit(2 * eta - 2)


def rare_events(rng, eta):
    """About one row in twenty."""
    return rng.random(len(eta)) < expit(2 * eta - 5.5)


def as_it_is(rng, x):
    return x


def root_in_years(rng, x):
    return 1990 + 30 * np.sqrt(x)


def with_idle_columns(rng, x):
    return np.hstack([x, rng.random((len(x), len(x) // 2))])


#: A model; how y follows from its predictor, which is 2 x; and what the model gets of x.
MODELS = {
    "quadratic in the year": (
        make_pipeline(PolynomialFeatures(2), lm.LinearRegression()),
        gaussian,
        root_in_years,
    ),
    "Lasso()": (lm.Lasso(), gaussian, as_it_is),
    "Ridge(1000), 151 columns": (lm.Ridge(1000), gaussian, with_idle_columns),
    "Poisson": (lm.PoissonRegressor(), counts, as_it_is),
    "Poisson, overdispersed": (lm.PoissonRegressor(), overdispersed, as_it_is),
    "gamma": (lm.GammaRegressor(), positive, as_it_is),
    "logistic": (lm.LogisticRegression(), yes_or_no, as_it_is),
    "logistic, rare events": (lm.LogisticRegression(), rare_events, as_it_is),
    "fully grown tree": (DecisionTreeRegressor(), gaussian, as_it_is),
    "GaussianNB()": (GaussianNB(), yes_or_no, as_it_is),
}


def rejection_rate(name, runs, missed=0.0):
    model, outcome, inputs = MODELS[name]
    rng = np.random.default_rng(list(MODELS).index(name))
    rejections = 0
    for run in range(runs):
        if run % RUNS_ON_A_DESIGN == 0:
            X = rng.random((N, 2))
            prepared = PreparedTest("smoothing", X, features=inputs(rng, X[:, :1]))
        y = outcome(rng, 2 * X[:, 0] + missed * np.sin(6 * X[:, 1]))
        rejections += prepared.pvalue(1.0 * y, model, rng) <= ALPHA
    return rejections / runs


def of_models(runs):
    print_row(["Null", "True", "Misses a column"], header=True)
    rates = []
    for name in MODELS:
        rates.append(rejection_rate(name, runs))
        print_row([name, rates[-1], rejection_rate(name, runs // 10, missed=0.7)])
    return max(rates) <= ALPHA + margin(runs, len(rates))
