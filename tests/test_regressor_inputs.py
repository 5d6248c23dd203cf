"""The regressors on each kind of X, and unlabelled rows among scikit-learn's tools."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import lapgraph as lg

RNG = np.random.default_rng(0)
X = RNG.random((400, 2))
TRUTH = np.sin(4 * X[:, 0]) + X[:, 1]
Y = TRUTH + RNG.normal(0, 0.05, 400)
PARTLY = np.where(np.arange(400) % 2, Y, np.nan)
ON_GRAPHS = [lg.LaplacianSmoothing, lg.LaplacianEigenmaps]
REGRESSORS = [*ON_GRAPHS, lg.KernelSmoother]


def error(found, expected=TRUTH):
    return np.sqrt(np.mean((found - expected) ** 2))


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_column_names_are_checked(regressor):
    check_dataframe_column_names_consistency(regressor.__name__, regressor())


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_missing_y_passes_through_pipelines_and_cross_validation(regressor):
    model = make_pipeline(StandardScaler(), regressor())
    assert error(cross_val_predict(model, 50 * X, PARTLY, cv=2)) < 0.12
    assert cross_val_score(model, 50 * X, PARTLY, cv=2).min() > 0.93


def test_each_output_is_scored_where_it_is_known():
    y, weights = np.c_[PARTLY, -Y], 1 + X[:, 0]
    model = lg.KernelSmoother(0.2).fit(X, y)
    w = weights[:, None] * ~np.isnan(y)
    spread = np.nansum(w * (y - np.nansum(w * y, axis=0) / w.sum(axis=0)) ** 2, axis=0)
    unexplained = np.nansum(w * (y - model.predict(X)) ** 2, axis=0) / spread
    assert_allclose(model.score(X, y, weights), 1 - unexplained.mean())


def test_unlabelled_rows_cannot_bypass_a_transformer():
    last, rows = lg.LaplacianSmoothing(1.0), {"laplaciansmoothing__X_unlabeled": X[200:]}
    with pytest.raises(ValueError, match="NaN for their y"):
        make_pipeline(StandardScaler(), last).fit(X[:200], Y[:200], **rows)
    search = GridSearchCV(make_pipeline(StandardScaler(), last), {}, error_score="raise")
    with pytest.raises(ValueError, match="NaN for their y"):
        search.fit(X[:200], Y[:200], **rows)
    make_pipeline("passthrough", last).fit(X[:200], Y[:200], **rows)
    with sklearn.config_context(enable_metadata_routing=True):
        last.set_fit_request(X_unlabeled=True)
        routed = make_pipeline(StandardScaler(), last, transform_input=["X_unlabeled"])
        routed.fit(X[:200], Y[:200], X_unlabeled=X[200:])
    marked = make_pipeline(StandardScaler(), lg.LaplacianSmoothing(1.0))
    marked.fit(X, np.r_[Y[:200], np.full(200, np.nan)])
    assert error(last.unlabeled_values_, marked[-1].unlabeled_values_) < 0.02


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_narrow_sparse_rows_get_the_fit_of_the_array(regressor):
    found = regressor().fit(sp.csr_matrix(X), Y).predict(sp.coo_array(X))
    assert_array_equal(found, regressor().fit(X, Y).predict(X))


@pytest.mark.parametrize("regressor", ON_GRAPHS)
def test_wide_sparse_rows_and_distances_are_fitted_on_their_graph(regressor):
    wide, old, new = sp.csr_array(np.pad(X, ((0, 0), (0, 500)))), X[:300], X[300:]
    listed = make_pipeline(KNeighborsTransformer(n_neighbors=15), regressor(metric="precomputed"))
    for model, train, test in [
        (regressor(), wide[:300], wide[300:]),
        (regressor(metric="precomputed"), cdist(old, old), cdist(new, old)),
        (listed, old, new),
    ]:
        restored = pickle.loads(pickle.dumps(model.fit(train, Y[:300])))
        assert error(restored.predict(test), TRUTH[300:]) < 0.1


@pytest.mark.parametrize("regressor", ON_GRAPHS)
def test_the_nodes_of_a_graph_are_fitted(regressor):
    graph = nx.from_scipy_sparse_array(lg.knn_graph(X, 8, kernel="inverse_square").adjacency())
    model = regressor().fit(graph, PARTLY)
    assert max(error(model.fitted_values_), error(model.predict(graph))) < 0.1
    assert model.extension_ == "neighbors"
    with pytest.raises(TypeError, match="fitted on a graph"):
        model.predict(X)


def test_without_coordinates_rho_and_the_intervals_come_from_held_out_errors():
    old, new = X[:300], X[300:]
    model = lg.LaplacianSmoothing(metric="precomputed").fit(cdist(old, old), Y[:300])
    assert (model.tuning_curve_["criterion"], model.extension_) == ("held out", "neighbors")
    low, high = model.predict_interval(cdist(new, old))
    assert np.mean((low <= Y[300:]) & (high >= Y[300:])) == pytest.approx(0.9, abs=0.07)
    with pytest.raises(ValueError, match="needs dense points"):
        model.set_params(extension="local_linear").fit(cdist(old, old), Y[:300])


@pytest.mark.filterwarnings("ignore:X .* feature names")  # Older scikit-learn sees none in polars.
def test_the_globe_with_dates_has_no_seam():
    dates = np.datetime64("2020-01-01") + (365 * X[:, 1]).astype(int).astype("m8[D]")
    table = pd.DataFrame({"t": dates, "LAT": RNG.uniform(-10, 10, 400), "LON": 170 + 20 * X[:, 0]})
    model = lg.Kriging(metric="great_circle").fit(table, Y)
    wrapped = pl.from_pandas(table.assign(LON=(table.LON + 180) % 360 - 180))
    assert error(model.predict(wrapped)) < 0.03
    again = lg.Kriging(metric="great_circle").fit(wrapped, Y)
    assert_allclose(again.predict(table), model.predict(table), atol=1e-3)
