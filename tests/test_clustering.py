import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from cluster_oracles import cliques
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.datasets import load_digits, load_wine, make_blobs, make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.utils.estimator_checks import parametrize_with_checks

import lapgraph as lg
from lapgraph._cluster.merging import link_parts


def fit(X, n_clusters=None, **options):
    return lg.LaplacianClustering(n_clusters, **options).fit(X)


@parametrize_with_checks([lg.LaplacianClustering(), lg.LaplacianClustering(2)])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_rings_and_new_points():
    X, ring = make_circles(1000, noise=0.06, factor=0.4, random_state=0)
    model = fit(X[:800], 2)
    assert agreement(np.r_[model.labels_, model.predict(X[800:])], ring) == 1
    assert_array_equal(model.predict(X[:800]), model.labels_)


def test_unequal_clusters_are_numbered_from_the_largest():
    X, blob = make_blobs([1500, 200, 40], centers=[[0, 0], [7, 0], [0, 7]], random_state=0)
    assert np.mean(fit(X, 3).labels_ == blob) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_equal_clusters_that_touch_are_found_as_by_the_nearest_centre(seed):
    blob, centres = np.arange(2500) // 100, 4.5 * np.column_stack(np.divmod(np.arange(25), 5))
    X = centres[blob] + np.random.default_rng(seed).normal(size=(2500, 2))
    best = agreement(np.linalg.norm(X[:, None] - centres, axis=2).argmin(axis=1), blob)
    assert agreement(fit(X, 25).labels_, blob) > best - 0.06


@pytest.mark.parametrize("units", [(1, 1000), (1e-3, 0.1), (1e-40, 1e40)])
def test_a_loud_column_of_noise_hides_no_cluster(units):
    X, blob = make_blobs(600, centers=[[0, 0], [8, 0]], random_state=0)
    X = np.c_[X * units, np.full(600, 0.3)]
    model = fit(X[:500], 2)
    assert agreement(np.r_[model.labels_, model.predict(X[500:])], blob) == 1
    assert agreement(fit(X, 2, column_scales=None).labels_, blob) < 0.1


def test_a_table_has_the_same_clusters_in_any_unlike_units():
    X, kind = load_wine(return_X_y=True)
    labels = fit(X, 3).labels_
    assert agreement(labels, kind) > 0.8
    assert_array_equal(fit(X * np.logspace(-3, 3, 13), 3).labels_, labels)


def test_pixels_principal_components_and_thin_maps_keep_their_units():
    pixels = load_digits().data
    row = make_blobs(1000, centers=[[8 * i, 0] for i in range(20)], random_state=0)[0]
    strip = np.random.default_rng(0).random((1000, 2)) * [100, 1]
    for X in (pixels, PCA(50, svd_solver="full").fit_transform(pixels), row, strip):
        assert_array_equal(fit(X, 2).column_scales_, 1)


@pytest.mark.parametrize(
    "extra",
    [
        lambda rng: rng.integers(2, size=600),
        lambda rng: 0.01 * rng.integers(5, size=600),
        lambda rng: 0.01 * np.eye(4)[rng.integers(4, size=600)],
        lambda rng: 0.001 * rng.normal(size=(600, 8)),
        lambda rng: 0.002 * rng.exponential(size=(600, 48)),
    ],
    ids=["flag", "levels", "one-hot", "faint", "many faint"],
)
def test_idle_columns_are_not_magnified(extra):
    blobs = make_blobs(600, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    moons, moon = make_moons(600, noise=0.05, random_state=0)
    for X, truth in (blobs, (10 * moons, moon)):
        model = fit(np.c_[X, extra(np.random.default_rng(0))], truth.max() + 1)
        assert agreement(model.labels_, truth) > 0.98


@pytest.mark.parametrize(("sizes", "gap"), [([1000] * 3, 6), ([100] * 3, 6), ([500, 100, 30], 10)])
def test_chance_gaps_on_a_line(sizes, gap):
    truth = np.repeat([0, 1, 2], sizes)
    x = gap * truth + np.random.default_rng(0).normal(size=len(truth))
    for X in (x[:, None], np.c_[x, -2 * x]):
        assert agreement(fit(X, 3).labels_, truth) > 0.96
    assert fit(X, 3, n_neighbors=10).graph_.n_edges <= 10 * len(X)


def test_digits():
    X, digit = load_digits(return_X_y=True)
    assert agreement(fit(X, 10).labels_, digit) > 0.78


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_surplus_components_join_the_nearest(form):
    centres = [[1000 * group + 40 * i, 0] for group in range(3) for i in range(8)]
    X, blob = make_blobs(720, centers=centres, random_state=0)
    model = fit(form(X), 3)
    assert model.graph_.n_components == 24
    assert agreement(model.labels_, blob // 8) == 1


def test_surplus_components_of_a_graph_stay_whole():
    G = lg.Graph(cliques(40, 30, 8, 8, 9, bridge=0))
    model = fit(G, 3)
    assert_array_equal(model.predict(G), np.minimum(G.components, 2))


def test_strays_take_no_cluster_from_a_network():
    G = lg.Graph(
        sp.block_diag([sp.coo_array(cliques(40, 40, 40)), cliques(*[1, 2] * 10, bridge=0)])
    )
    assert agreement(fit(G, 3).labels_[:120], np.arange(120) // 40) == 1


@pytest.mark.parametrize("count", [2, 3])
def test_one_stray_takes_no_cluster_either(count):
    G = lg.Graph(sp.block_diag([cliques(*[40] * count), sp.coo_array(cliques(2))]))
    assert agreement(fit(G, count).labels_[:-2], np.arange(40 * count) // 40) == 1


def test_the_links_of_parts_match_brute_force():
    rng = np.random.default_rng(0)
    cuts, sizes = np.triu(rng.random((12, 12)) ** 8, 1), rng.integers(1, 99, 12)
    cuts += cuts.T
    groups = {i: np.eye(12)[i] for i in range(12)}

    def cost(pair):
        a, b = (groups[i] for i in pair)
        ward = (a @ sizes) * (b @ sizes) / ((a + b) @ sizes)
        return ward * (ward / (a @ cuts @ b)) ** 0.25

    for step, row in enumerate(link_parts(sp.csr_array(cuts), sizes)):
        a, b = min(((a, b) for a in groups for b in groups if a < b), key=cost)
        groups[12 + step] = groups.pop(a) + groups.pop(b)
        assert_array_equal(row[[0, 1, 3]], [a, b, groups[12 + step].sum()])


@settings(max_examples=25)
@given(
    n=st.integers(2, 150),
    count=st.integers(1, 9),
    kind=st.sampled_from(["points", "grid", "graph"]),
)
def test_the_tree_is_scipys_and_gives_the_labels(n, count, kind):
    X = np.random.default_rng(n).random((n, 2))
    X = X.round(1) if kind == "grid" else X
    count = min(count, len(np.unique(X, axis=0)))
    model = fit(lg.radius_graph(X, 0.1) if kind == "graph" else X, count)
    assert_array_equal(np.unique(model.labels_), range(count))
    assert is_valid_linkage(model.linkage_)
    assert is_monotonic(model.linkage_)
    assert agreement(fcluster(model.linkage_, count, "maxclust")[model.parts_], model.labels_) == 1


def test_threads_order_repeats_and_pickling_change_nothing():
    X = make_blobs(600, cluster_std=3, random_state=0)[0]
    rows = np.random.default_rng(0).permutation(np.r_[:600, :200])
    model = fit(X, 4, n_jobs=1)
    stored = pickle.dumps(fit(X[rows], 4, n_jobs=3))
    assert b"lapgraph._" not in stored
    assert_array_equal(pickle.loads(stored).predict(X), model.labels_)


def test_as_many_clusters_as_distinct_rows_and_no_more():
    X = np.repeat([[0, 0], [1, 1], [5, 5]], 10, axis=0)
    model = fit(X, 3)
    assert agreement(model.labels_, X[:, 0]) == 1
    with pytest.raises(ValueError, match="n_clusters=4 is more than the 3 distinct"):
        model.set_params(n_clusters=4).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
