import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from oracles import U, dense_laplacian
from scipy.linalg import eigh
from scipy.stats import spearmanr
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from lapgraph import LaplacianEmbedding, TooLargeError

STRIP = U[:300] * [1.7, 1]
ISLANDS = np.vstack([U[:size] + 5 * i for i, size in enumerate([40, 90, 20, 20])])


def assert_equal_up_to_sign(found, expected):
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The graph has")
@parametrize_with_checks([LaplacianEmbedding(), LaplacianEmbedding(metric="precomputed")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_agrees_with_dense_algebra():
    w = np.arange(300) % 3 + 0.5
    model = LaplacianEmbedding(4).fit(STRIP, sample_weight=w)
    values, V = eigh(dense_laplacian(model.graph_.adjacency()), np.diag(w))
    np.testing.assert_allclose(model.eigenvalues_, values[1:5])
    assert_equal_up_to_sign(model.embedding_, V[:, 1:5] * np.sqrt(w.sum()))


def test_random_walk_agrees_with_scikit_learn():
    model = LaplacianEmbedding(3, laplacian="random_walk", radius=0.25).fit(STRIP)
    theirs = spectral_embedding(model.graph_.adjacency().toarray(), n_components=3, random_state=0)
    assert_equal_up_to_sign(model.embedding_, theirs * np.sqrt(model.graph_.degree.sum()))


@pytest.mark.parametrize("extension", ["local_linear", "kernel", "nearest"])
def test_new_points_of_a_swiss_roll_land_in_order(extension):
    X, along = make_swiss_roll(2000, random_state=0)
    model = LaplacianEmbedding(extension=extension).fit(X[:1500])
    np.testing.assert_array_equal(model.transform(X[:1500]), model.embedding_)
    assert abs(spearmanr(model.transform(X[1500:])[:, 0], along[1500:]).statistic) > 0.995
    assert np.abs(model.transform(1e6 * X)).max() < 3 * np.abs(model.embedding_).max()


@pytest.mark.parametrize("shape", [(100, 12), (300, 21)])
def test_the_first_coordinate_of_scan_lines_follows_the_long_side(shape):
    X = np.indices(shape).reshape(2, -1).T / shape * [2, 1]
    X += np.random.default_rng(0).normal(0, 1e-4, X.shape)
    assert abs(spearmanr(LaplacianEmbedding().fit_transform(X)[:, 0], X[:, 0]).statistic) > 0.99


def test_a_loud_column_is_evened_out_unless_there_is_a_radius():
    side = np.arange(600) % 2
    X = (np.random.default_rng(0).normal(size=(600, 2)) + np.outer(side, [6, 0])) * [1, 1000]
    assert abs(np.corrcoef(LaplacianEmbedding().fit_transform(X)[:, 0], side)[0, 1]) > 0.95
    np.testing.assert_array_equal(LaplacianEmbedding(radius=2000).fit(X).column_scales_, 1)


def test_weights_are_repeated_rows():
    w = np.arange(300) % 4
    weighted = LaplacianEmbedding().fit_transform(STRIP, sample_weight=w)
    repeated = LaplacianEmbedding().fit(np.repeat(STRIP, w, axis=0)[::-1])
    np.testing.assert_allclose(repeated.transform(STRIP), weighted, atol=1e-4)


def test_components_come_first_and_ignore_the_row_order():
    model = LaplacianEmbedding(5).fit(ISLANDS)
    Z, L = model.embedding_, model.graph_.laplacian()
    np.testing.assert_array_equal(model.eigenvalues_ == 0, [True] * 3 + [False] * 2)
    np.testing.assert_allclose(L @ Z, Z * model.eigenvalues_, atol=1e-4)
    np.testing.assert_allclose(np.cov(Z.T, bias=True), np.eye(5), atol=1e-9)
    backwards = LaplacianEmbedding(5).fit_transform(ISLANDS[::-1])[::-1]
    np.testing.assert_allclose(backwards, Z, atol=1e-4)


def test_too_few_coordinates_still_tell_components_apart_and_warn():
    with pytest.warns(UserWarning, match="4 components"):
        Z = LaplacianEmbedding(1).fit_transform(ISLANDS)
    assert len(np.unique(Z)) == 4


def test_many_rows_at_two_places():
    model = LaplacianEmbedding().fit((np.arange(40_000) % 2)[:, None])
    np.testing.assert_allclose(np.abs(model.transform([[0], [1]])), [[1, 0], [1, 0]])
    assert model.eigenvalues_[1] == np.inf


def test_data_frames_keep_their_index():
    frame = pd.DataFrame(STRIP, columns=["x", "y"], index=range(300, 600))
    Z = LaplacianEmbedding().set_output(transform="pandas").fit_transform(frame)
    assert list(Z.columns) == ["laplacianembedding0", "laplacianembedding1"]
    assert Z.index.equals(frame.index)


def test_threads_and_pickling_change_no_bit():
    one, three = (LaplacianEmbedding(n_jobs=n).fit(STRIP) for n in (1, 3))
    stored = pickle.dumps(three)
    assert b"lapgraph._" not in stored
    assert three.__getstate__()["format"] == 4
    np.testing.assert_array_equal(pickle.loads(stored).transform(U), one.transform(U))


@pytest.mark.parametrize(
    "bad",
    [
        {"n_components": 0},
        {"n_components": 10**12},
        {"laplacian": "signless"},
        {"extension": "gp"},
        {"solver": "qr"},
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(bad):
    model = LaplacianEmbedding().fit(STRIP)
    before = model.transform(U)
    with pytest.raises((ValueError, TooLargeError), match=next(iter(bad))):
        model.set_params(**bad).fit(U)
    np.testing.assert_array_equal(model.transform(U), before)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("LaplacianEmbedding", LaplacianEmbedding())


def widened(points):
    return sp.csr_array(np.pad(points, ((0, 0), (0, 500))))


def test_a_graph_neighbours_and_sparse_rows_give_the_embedding_of_the_points():
    direct, new = LaplacianEmbedding().fit(STRIP), U[300:] * [1.7, 1]
    assert_equal_up_to_sign(LaplacianEmbedding().fit_transform(direct.graph_), direct.embedding_)
    listed = make_pipeline(
        KNeighborsTransformer(n_neighbors=15), LaplacianEmbedding(metric="precomputed")
    )
    for model, held in (
        (listed, STRIP),
        (make_pipeline(FunctionTransformer(widened), LaplacianEmbedding()), STRIP),
    ):
        assert_equal_up_to_sign(model.fit_transform(held), direct.embedding_)
        placed = pickle.loads(pickle.dumps(model)).transform(new)
        assert np.abs(np.abs(placed) - np.abs(direct.transform(new))).mean() < 0.05


def test_arpack_gives_the_same_embedding():
    found, expected = (
        LaplacianEmbedding(solver=name).fit_transform(STRIP) for name in ("arpack", "auto")
    )
    assert_equal_up_to_sign(found, expected)
