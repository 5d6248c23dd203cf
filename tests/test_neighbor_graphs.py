import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LATTICE, REPEATS, U, distances
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist, squareform

import lapgraph as lg
from lapgraph import _core
from lapgraph._graphs import joining as _neighbors
from lapgraph._graphs import places

KERNELS = {
    "boxcar": np.ones_like,
    "epanechnikov": lambda t: 1 - t**2,
    "gaussian": lambda t: np.exp(-(t**2) / 2),
    "inverse_square": lambda t: 1 / (t**2 + 0.01),
}


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(2, 300)), draw(st.sampled_from([1, 2, 3, 4, 5, 8, 17]))
    return draw(
        st.sampled_from(
            [
                rng.random(shape),
                rng.integers(0, 4, shape) / 4,
                rng.normal(size=shape) * 10 ** rng.uniform(-4, 0, (shape[0], 1)),
                1.0 * (rng.random(shape) < 0.1),
            ]
        )
    )


def dense(graph):
    return graph.adjacency().toarray()


def nearest_by_brute_force(D, k):
    D = D + np.diag(np.full(len(D), np.inf))
    scale = np.sort(D, axis=1)[:, k - 1]
    return scale[:, None] * (1 + 1e-13) >= D, scale


@given(clouds(), st.floats(0.01, 1.3), st.sampled_from(sorted(KERNELS)), st.sampled_from([None, 1]))
def test_radius_graph_equals_brute_force(instruction_set, X, radius, kernel, boxsize):
    D = distances(X, boxsize)
    expected = np.where(radius >= D, KERNELS[kernel](D / radius), 0) * (1 - np.eye(len(X)))
    clear = np.abs(D - radius) > 1e-12
    found = dense(lg.radius_graph(X, radius, kernel=kernel, boxsize=boxsize))
    assert_allclose(found[clear], expected[clear], rtol=1e-9, atol=1e-11)
    assert_array_equal(found, found.T)


@given(clouds(), st.integers(1, 150), st.booleans(), st.sampled_from([None, 1]))
def test_knn_graph_equals_brute_force(instruction_set, X, k, mutual, boxsize):
    k = min(k, len(X) - 1)
    lists, _ = nearest_by_brute_force(distances(X, boxsize), k)
    expected = lists & lists.T if mutual else lists | lists.T
    assert_array_equal(dense(lg.knn_graph(X, k, mutual=mutual, boxsize=boxsize)), expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_knn_weights(kernel):
    D = distances(U)
    lists, s = nearest_by_brute_force(D, 7)
    t = D / {
        "inverse_square": np.sqrt(np.outer(s, s)),
        "epanechnikov": np.maximum.outer(s, s) * np.sqrt(8 / 7),
    }.get(kernel, np.maximum.outer(s, s))
    expected = KERNELS[kernel](t) * np.where(lists & lists.T, 1, 0.25 * (lists | lists.T))
    found = dense(lg.knn_graph(U, 7, kernel=kernel, one_way_weight=0.25))
    assert_allclose(found, expected, rtol=1e-12)
    assert_array_equal(found, found.T)


@pytest.mark.parametrize("layout", ["plain", "offset", "far clusters", "outlier", "ties"])
def test_brute_force_in_many_dimensions_is_exact(instruction_set, layout):
    X = np.random.default_rng(0).normal(size=(700, 40))
    if layout == "ties":
        X = X.round()
    X += {"offset": 1e7, "far clusters": 1e6 * (np.arange(700)[:, None] % 2)}.get(layout, 0)
    X[0] *= 1e40 if layout == "outlier" else 1
    D = squareform(pdist(X))
    lists, scale = nearest_by_brute_force(D, 9)
    if layout != "outlier":  # which would leave no digits to tell ties by
        assert_array_equal(dense(lg.knn_graph(X, 9)), lists | lists.T)
    radius = 1.001 * np.median(scale)
    assert_array_equal(dense(lg.radius_graph(X, radius)), (radius >= D) & (D > 0))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_brute_force_over_many_blocks_with_repeats_and_ties(n_jobs):
    rng = np.random.default_rng(0)
    X = np.eye(5)[rng.integers(5, size=(1100, 7))].reshape(1100, -1)
    X[:300] = rng.normal(size=(100, 35))[rng.integers(100, size=300)]
    lists, scale = nearest_by_brute_force(squareform(pdist(X)), 6)
    assert_array_equal(dense(lg.knn_graph(X, 6, n_jobs=n_jobs)), lists | lists.T)
    assert_allclose(lg.KDTree(X).query(X, 7, n_jobs=n_jobs)[0][:, -1], scale)


@pytest.mark.parametrize("dims", [2, 3, 6])
def test_many_uneven_points_agree_with_scipy(dims):
    rng = np.random.default_rng(dims)
    X = rng.normal(size=(30_000, dims)) * rng.choice([1e-3, 0.1, 1], (30_000, 1))
    tree = cKDTree(X)
    lengths, neighbors = tree.query(X, 6)
    W = lg.knn_graph(X, 5).adjacency()
    pairs = np.sort(np.c_[np.repeat(np.arange(len(X)), 5), neighbors[:, 1:].ravel()], axis=1)
    assert W[pairs[:, 0], pairs[:, 1]].all()
    assert W.nnz == 2 * len(np.unique(pairs @ [len(X), 1]))
    radius = 1.001 * np.quantile(lengths[:, 5], 0.1)
    counts = tree.query_ball_point(X, radius, return_length=True) - 1
    assert_array_equal(lg.radius_graph(X, radius).degree, counts)


@pytest.mark.parametrize(
    "X", [0.7 ** np.arange(400.0)[:, None], np.eye(200)], ids=["scales", "hot"]
)
def test_points_that_split_unevenly(X):
    lists, _ = nearest_by_brute_force(distances(X), 3)
    found = dense(lg.knn_graph(X, 3))
    assert_array_equal(found, lists | lists.T)


@pytest.mark.parametrize("spacing", [1, 0.1, 1 / 3, 1e-170, 1e170])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_lattice_is_joined_at_its_spacing(instruction_set, spacing, offset):
    X = (LATTICE + offset) * spacing
    assert lg.radius_graph(X, spacing).n_edges == 760
    assert lg.radius_graph(X, spacing, kernel="epanechnikov").n_edges == 0
    assert lg.radius_graph(X, spacing * (1 - 2e-6)).n_edges == 0
    assert lg.knn_graph(X, 2).n_edges == 760


@pytest.mark.parametrize("dims", [2, 3])
def test_pairs_too_close_to_call_in_single_precision(dims):
    rng = np.random.default_rng(0)
    lattice = np.indices([30 if dims == 2 else 10] * dims).reshape(dims, -1).T
    X = (
        1e3
        + lattice
        + rng.normal(size=lattice.shape) * 10 ** rng.uniform(-10, -4, (len(lattice), 1))
    )
    D = distances(X)
    clear = np.abs(D - 1) > 1e-11
    assert_array_equal(dense(lg.radius_graph(X, 1))[clear], ((D <= 1) & (D > 0))[clear])


def uneven_points(layout, dims):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, dims))
    town = rng.integers(12, size=len(X))
    return {
        "towns": rng.random((12, dims))[town] + X * 10.0 ** -(1 + town[:, None] / 3),
        "repeats": X[rng.integers(2500, size=len(X))],
        "rounded": (X * 8).round() + 1e4,
        "nearly rounded": (X * 8).round() + 1e-6 * rng.normal(size=X.shape),
        "heavy tails": X / rng.normal(size=(len(X), 1)) ** 2,
    }[layout]


@pytest.mark.parametrize("layout", ["towns", "repeats", "rounded", "nearly rounded", "heavy tails"])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_screening_in_floats_changes_no_graph(layout, dims):
    """The portable path measures every pair in doubles."""
    tree = lg.KDTree(X := uneven_points(layout, dims))
    radius = np.median(cKDTree(X).query(X, [20])[0])
    found = []
    for allowed in (False, True):
        _core.allow_avx2(allowed)
        graphs = [lg.knn_graph(tree, k, kernel="gaussian") for k in (1, 2, 10, 42)]
        found.append([graph.adjacency() for graph in [*graphs, lg.radius_graph(tree, radius)]])
    for exact, screened in zip(*found, strict=True):
        assert (exact != screened).nnz == 0


def test_a_neighbour_at_exactly_the_radius_is_joined():
    lengths, neighbors = cKDTree(U).query(U, 7)
    tree = lg.KDTree(U)
    for i in range(len(U)):
        assert lg.radius_graph(tree, lengths[i, 6]).adjacency()[i, neighbors[i, 6]] == 1


def test_tied_neighbours_do_not_depend_on_row_order():
    shuffle = np.random.default_rng(0).permutation(len(LATTICE))
    expected = dense(lg.knn_graph(LATTICE, 3))[np.ix_(shuffle, shuffle)]
    assert_array_equal(dense(lg.knn_graph(LATTICE[shuffle], 3)), expected)


@pytest.mark.parametrize(
    ("offset", "scale"), [([5e5, 5e6], 1), (0, 1e-170), (0, 1e170), (0, 1e307)]
)
def test_offset_and_scale(offset, scale):
    assert lg.radius_graph(U * scale + offset, 0.05 * scale).n_edges == 969
    assert_array_equal(dense(lg.knn_graph(U * scale + offset, 4)), dense(lg.knn_graph(U, 4)))


@pytest.mark.parametrize("kernel", KERNELS)
def test_repeated_rows_are_joined(kernel):
    for radius in (0, 0.5):
        assert lg.radius_graph(REPEATS, radius, kernel=kernel).n_edges == 225
    graph = lg.knn_graph(np.vstack([REPEATS, [[0.3, 0]]]), 3, kernel=kernel)
    assert graph.n_edges == 235
    assert (graph.adjacency().data > 0).all()
    assert np.isfinite(graph.degree).all()


def test_too_many_edges_are_refused(monkeypatch):
    monkeypatch.setattr(_neighbors, "available_memory", lambda: 23e9)
    with pytest.raises(
        lg.TooLargeError, match=r"2\.0e10 pairs \(160\.0 GB.*23\.0 GB.*smaller radius"
    ):
        lg.radius_graph(np.zeros((200_000, 2)), 1)
    with pytest.raises(lg.TooLargeError, match=r"2\.0e10 pairs.*merge repeated rows"):
        lg.knn_graph(np.zeros((200_000, 2)), 5)


def test_the_memory_limit_is_exact(monkeypatch):
    X = np.random.default_rng(0).random((5000, 2))
    n_edges = lg.radius_graph(X, 0.05).n_edges
    monkeypatch.setattr(_neighbors, "available_memory", lambda: 8 * n_edges)
    assert lg.radius_graph(X, 0.05).n_edges == n_edges
    monkeypatch.setattr(_neighbors, "available_memory", lambda: 8 * n_edges - 8)
    with pytest.raises(MemoryError):
        lg.radius_graph(X, 0.05)


def test_great_circles_follow_the_haversine_formula():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(-180, 360, 300), rng.uniform(-90, 90, 300)]
    lon, lat = np.radians(X).T
    h = np.sin((lat - lat[:, None]) / 2) ** 2
    h += np.outer(np.cos(lat), np.cos(lat)) * np.sin((lon - lon[:, None]) / 2) ** 2
    km = 2 * 6371.0088 * np.arcsin(np.sqrt(h))
    for radius in (2000, 15_000, 1e6):
        expected = np.where(km <= radius, 1 - (km / radius) ** 2, 0) - np.eye(300)
        found = lg.radius_graph(X, radius, kernel="epanechnikov", metric="great_circle")
        assert_allclose(dense(found), expected, atol=1e-10)
    lists, _ = nearest_by_brute_force(km, 4)
    assert_array_equal(dense(lg.knn_graph(X, 4, metric="great_circle")), lists | lists.T)


def test_the_date_line_and_the_poles_are_crossed():
    X = [[179.9, 0], [-179.9, 0], [0, 89.9], [180, 89.9]]
    assert_array_equal(lg.radius_graph(X, 23, metric="great_circle").components, [0, 0, 1, 1])
    X = [[10, 90], [70, 90], [180, 5], [-180, 5]]
    assert_array_equal(lg.radius_graph(X, 0, metric="great_circle").components, [0, 0, 1, 1])


def test_a_periodic_box_wraps():
    X = [[-1e-17 % 1, 0.5], [0.01, 0.5], [-3.01, 7.5]]
    assert lg.radius_graph(X, 0.02, boxsize=1).n_edges == 3
    assert lg.radius_graph(X, 0.02, boxsize=[1, np.inf]).n_edges == 1
    assert lg.radius_graph(LATTICE * 0.1, 0.1, boxsize=2).n_edges == 800


@pytest.mark.parametrize(
    "held",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: "Int64"}),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        lambda X: np.frombuffer(b"?" + X.tobytes(), offset=1).reshape(X.shape),
    ],
)
def test_points_as_people_hold_them(held):
    assert_array_equal(dense(lg.radius_graph(held(LATTICE), 2)), dense(lg.radius_graph(LATTICE, 2)))


def spoiled(value, dtype=float):
    X = U.astype(dtype)
    X[7, 1] = value
    return X


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (spoiled(np.nan), {}, "X .* NaN in row 7"),
        (spoiled(-np.inf), {}, "X .* infinity in row 7"),
        (spoiled(None, object), {}, "X .* NaN in row 7"),
        (spoiled("0.3", object), {}, "X .* '0.3' in row 7"),
        (np.ma.masked_equal(spoiled(-999), -999), {}, "X .* NaN in row 7"),
        (spoiled(1.7e308), {}, "too wide a range .* row 7"),
        (10**18 + 100 * np.arange(9)[:, None], {}, "Column 0 of X has integers"),
        (U + 1j, {}, "X .* complex"),
        (U.astype(str), {}, "X .* text"),
        (U[:0], {}, "X needs at least one row"),
        (U[:, 0], {}, "reshape"),
        ([[1, 2], [3]], {}, "X must have rows of equal length"),
        (U, {"radius": -0.05}, "radius=-0.05"),
        (U, {"radius": np.nan}, "radius=nan"),
        (U, {"radius": "1"}, "radius must be a real number"),
        (U, {"radius": 1e-200}, "radius=1e-200 is too small"),
        (U, {"kernel": "tophat"}, "kernel must be one of"),
        (U, {"metric": "haversine"}, "great_circle"),
        (U, {"boxsize": [1, 0]}, "boxsize"),
        (U, {"boxsize": [1, 1, 1]}, "boxsize"),
        (U, {"n_jobs": 0}, "n_jobs"),
        (spoiled(120), {"metric": "great_circle"}, "120.0 in row 7.*longitude, then latitude"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lg.radius_graph(X, **{"radius": 0.1, **options})


@pytest.mark.parametrize("k", [0, -1, 500, 2.5, 10**30])
def test_bad_neighbour_counts(k):
    with pytest.raises((ValueError, TypeError), match="n_neighbors"):
        lg.knn_graph(U, k)


@given(clouds())
def test_a_tree_finds_the_distinct_rows(X):
    rows, place = places(lg.KDTree(X))
    assert_array_equal(X[rows][place], X)
    assert len(rows) == len(np.unique(X, axis=0))
    assert_array_equal(X[::-1][places(lg.KDTree(X[::-1]))[0]], X[rows])
