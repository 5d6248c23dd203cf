import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import U, dense_laplacian, grid, path, with_random_weights
from scipy.fft import dctn, idctn

import lapgraph as lg
from lapgraph._solve.smooth import make_solver

GRID = lg.Graph(grid(30))
Y = np.random.default_rng(0).normal(size=900)


def smooth_on_grid(y, rho):
    """The cosine transform diagonalises a grid's Laplacian."""
    side = round(len(y) ** 0.5)
    values = 4 * np.sin(np.pi * np.arange(side) / (2 * side)) ** 2
    spectrum = dctn(y.reshape(side, side)) / (1 + rho * (values + values[:, None]))
    return idctn(spectrum).ravel()


def smooth_by_elimination(W, y, rho, mass):
    """Gaussian elimination without a subtraction, so accurate for weights of any spread."""
    W, mass, b = rho * W.toarray(), mass.astype(float), mass * np.nan_to_num(y)
    pivots = np.empty(len(b))
    for i in range(len(b)):
        row = W[i, i + 1 :]
        pivots[i] = mass[i] + row.sum()
        W[i + 1 :, i + 1 :] += np.outer(row, row / pivots[i])
        mass[i + 1 :] += row * (mass[i] / pivots[i])
        b[i + 1 :] += row * (b[i] / pivots[i])
    for i in reversed(range(len(b))):
        b[i] = (b[i] + W[i, i + 1 :] @ b[i + 1 :]) / pivots[i]
    return b


@given(st.integers(2, 250), st.floats(0.02, 0.4), st.floats(-3, 5), st.booleans())
def test_smoothing_equals_a_dense_solve(instruction_set, n, radius, log_rho, weighted):
    rng = np.random.default_rng(n)
    graph = lg.radius_graph(U[:n], radius, kernel="inverse_square" if weighted else "boxcar")
    y, mass = rng.normal(size=(n, 2)), rng.uniform(0.1, 5, n)
    A = np.diag(mass) + 10**log_rho * dense_laplacian(graph.adjacency())
    fitted = lg.smooth(graph, y, 10**log_rho, weights=mass)
    assert_allclose(fitted, np.linalg.solve(A, mass[:, None] * y), atol=1e-6)


@given(
    st.integers(0, 1000),
    st.sampled_from([1, 1e-4, 1e-12]),
    st.sampled_from([1e-14, 1e-6, 1, 1e6, 1e14]),
    st.sampled_from([0, 0.5, 0.95]),
)
def test_wide_weights_and_unlabelled_nodes(seed, lightest, rho, unlabelled):
    rng = np.random.default_rng(seed)
    W = with_random_weights(grid(12), lightest, rng)
    y = np.where(rng.random(144) < unlabelled, np.nan, rng.normal(size=144))
    y[0] = 1
    expected = smooth_by_elimination(W, y, rho, ~np.isnan(y))
    assert_allclose(lg.smooth(W, y, rho), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [path(400), grid(15)], ids=["path", "grid"])
@pytest.mark.parametrize("seed", range(12))
def test_wide_weights_with_wide_masses(shape, seed):
    rng = np.random.default_rng(seed)
    W, n = with_random_weights(shape, 1e-12, rng), shape.shape[0]
    y, mass = rng.normal(size=n), 1e-12 ** rng.random(n)
    assert_allclose(
        lg.smooth(W, y, 1, weights=mass), smooth_by_elimination(W, y, 1, mass), atol=1e-5
    )


@pytest.mark.parametrize(("light", "heavy", "rho"), [(1e-8, 1e10, 1e8), (1e-14, 1e20, 1e14)])
@pytest.mark.parametrize("seed", range(4))
def test_the_rest_moves_as_one_beside_pinned_nodes(light, heavy, rho, seed):
    rng = np.random.default_rng(seed)
    upper = sp.triu(grid(12), format="csr").astype(float)
    upper.data[rng.random(upper.nnz) < 0.5] = light
    W, y, mass = upper + upper.T, rng.normal(size=144), np.ones(144)
    mass[: 1 + seed % 3] = heavy
    expected = smooth_by_elimination(W, y, rho, mass)
    assert_allclose(lg.smooth(W, y, rho, weights=mass), expected, atol=1e-5)


@given(st.integers(0, 10**6), st.floats(4, 20), st.floats(10, 24), st.floats(8, 18))
def test_a_few_huge_weights_beside_heavy_edges(seed, decades, log_heavy, log_rho):
    rng = np.random.default_rng(seed)
    W = with_random_weights(path(120), 10**-decades, rng)
    y, mass = rng.normal(size=120), np.where(rng.random(120) < 0.1, 10**log_heavy, 1)
    expected = smooth_by_elimination(W, y, 10**log_rho, mass)
    assert_allclose(lg.smooth(W, y, 10**log_rho, weights=mass), expected, atol=1e-5)


@pytest.mark.parametrize("thread", [1e-12, 1e-30, 1e-60, 1e-150])
def test_unlabelled_nodes_that_hang_by_a_thread(thread):
    weights = np.r_[np.ones(29), thread, 1, 1]
    y = np.r_[Y[:30], np.full(3, np.nan)]
    fitted = lg.smooth(sp.diags_array([weights, weights], offsets=[1, -1]), y, 1)
    assert_allclose(fitted[30:], fitted[29], atol=1e-5)


@given(st.integers(0, 10**6), st.floats(-4, 8), st.booleans())
def test_labels_that_are_constant_on_each_component(seed, log_rho, weighted):
    rng = np.random.default_rng(seed)
    graph = lg.radius_graph(rng.random((300, 1)), 10 ** rng.uniform(-2.5, -1))
    y = rng.normal(size=300).round(1)[graph.components]
    weights = rng.uniform(0.1, 1, 300) if weighted else None
    assert_allclose(lg.smooth(graph, y, 10**log_rho, weights=weights), y, atol=1e-13)
    mass = np.ones(300) if weights is None else weights
    A = sp.diags_array(mass) + 10 ** min(log_rho, 3) * graph.laplacian()
    assert_allclose(lg.SDDSolver(A).solve(mass * y).x, y, atol=1e-8)


def test_each_column_has_its_own_labels():
    y = np.column_stack([Y, Y, -Y])
    y[::2, 0] = y[::2, 2] = np.nan
    fitted = lg.smooth(GRID, y, 3)
    for column in range(3):
        assert_array_equal(fitted[:, column], lg.smooth(GRID, y[:, column], 3))
    assert_array_equal(fitted[:, 0], lg.smooth(GRID, Y, 3, weights=np.arange(900) % 2))


def test_a_component_without_labels_gets_the_weighted_mean():
    W = sp.block_diag([path(2), path(3), [[0]]])
    fitted = lg.smooth(W, [1, 5, np.nan, np.nan, np.nan, np.nan], 1, weights=[3, 1, 1, 1, 1, 1])
    assert_allclose(fitted[2:], 2)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1), (0, 1e-170), (0, 1e300)])
def test_the_fit_follows_the_offset_and_scale_of_y(offset, scale):
    fitted = lg.smooth(GRID, Y * scale + offset, 10)
    assert_allclose((fitted - offset) / scale, smooth_on_grid(Y, 10), atol=1e-8)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_of_the_weights_do_not_matter(scale):
    expected = smooth_on_grid(Y, 10)
    assert_allclose(lg.smooth(grid(30) * scale, Y, 10 / scale), expected, atol=1e-8)
    assert_allclose(lg.smooth(GRID, Y, 10 * scale, weights=[scale] * 900), expected, atol=1e-8)


def test_float32_labels_are_solved_in_float64():
    y = Y.astype(np.float32)
    assert_allclose(lg.smooth(GRID, y, 1e4), smooth_on_grid(y.astype(float), 1e4), atol=1e-10)


@pytest.mark.parametrize("rho", [1e12, 1e17, 1e300, np.inf])
def test_a_huge_rho_gives_the_mean_of_each_component(rho):
    fitted = lg.smooth(sp.block_diag([grid(30), path(3)]), np.r_[Y, 1, 2, 6], rho)
    assert_allclose(fitted, np.r_[np.full(900, Y.mean()), 3, 3, 3], atol=1e-10)


def test_rho_zero_keeps_the_labels_and_interpolates():
    assert_array_equal(lg.smooth(GRID, Y, 0), Y)
    y = np.r_[2, np.full(98, np.nan), 101]
    assert_allclose(lg.smooth(path(100), y, 0), np.arange(2, 102), atol=1e-6)


def star(n):
    spokes = sp.coo_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return spokes + spokes.T


def iterations(W, rho):
    graph = W if isinstance(W, lg.Graph) else lg.Graph(W)
    y = np.random.default_rng(0).normal(size=graph.n_nodes)
    (fitted,), count, _ = make_solver(graph, rho, None, 1).smooth(y[None], 1e-8, 1000, 1)
    assert np.linalg.norm(y - fitted - rho * (graph.laplacian() @ fitted)) < 2e-8 * np.linalg.norm(
        y
    )
    return count


def test_lone_nodes_and_odd_shapes():
    assert lg.smooth(sp.block_diag([path(50), [[0]]]), Y[:51], 100)[50] == Y[50]
    assert_array_equal(lg.smooth(sp.csr_array((5, 5)), Y[:5], np.inf), Y[:5])
    assert iterations(sp.block_diag([path(2)] * 2000), 1e3) <= 5
    assert iterations(star(5000), 1e3) <= 10
    assert iterations(path(20_000), 1e6) <= 40
    random = sp.random_array((5000, 5000), density=0.001, rng=0)
    assert iterations(random + random.T, 1e3) <= 25


@pytest.mark.parametrize("rho", [1e4, 1e9, 1e14])
def test_a_long_path_is_solved_though_floats_barely_suit_it(instruction_set, rho):
    n = 30_000
    y = np.random.default_rng(0).normal(size=n) + np.linspace(0, 1, n)
    expected = idctn(dctn(y) / (1 + rho * 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2))
    assert_allclose(lg.smooth(path(n), y, rho, maxiter=40), expected, atol=1e-8)


@given(st.integers(0, 1000), st.floats(-11, 0), st.floats(-10, 0), st.floats(-6, 10))
def test_either_side_of_the_switch_to_floats(instruction_set, seed, light, least_mass, log_rho):
    rng = np.random.default_rng(seed)
    W = with_random_weights(grid(12), 10**light, rng) if seed % 3 else grid(12)
    y, mass = rng.normal(size=144), 10 ** (least_mass * rng.random(144))
    expected = smooth_by_elimination(W, y, 10**log_rho, mass)
    assert_allclose(lg.smooth(W, y, 10**log_rho, weights=mass, maxiter=60), expected, atol=1e-5)


@pytest.mark.parametrize("weight", [1, 1.06, 1.12])
def test_rounded_weights_keep_a_dense_bipartite_graph_stable(weight):
    W = sp.csr_array(np.kron([[0, weight], [weight, 0]], np.ones((200, 200))))
    assert iterations(W, 1e3) <= 6


@given(st.integers(2, 250), st.floats(0.02, 0.5), st.sampled_from(["boxcar", "inverse_square"]))
def test_the_product_on_slices_is_the_laplacians(instruction_set, n, radius, kernel):
    graph = lg.radius_graph(U[:n], radius, kernel=kernel)
    x = np.random.default_rng(n).integers(-(2**14), 2**14, n).astype(np.float32)
    found, unit = graph._laplacian.sliced_product(np.pad(x, (0, 16)))
    order = graph._core.order
    terms = graph.adjacency().toarray()[order][:, order] * (x[:, None] - x)
    # Unweighted sums of integers are exact, and a weight loses less than a ninth.
    slack = np.abs(terms).sum(1) / 9 if kernel != "boxcar" else 0
    assert (np.abs(found.astype(float) / unit - terms.sum(1)) <= slack).all()


def test_a_tolerance_far_below_that_of_floats_is_reached(instruction_set):
    assert_allclose(lg.smooth(GRID, Y, 30, rtol=1e-14), smooth_on_grid(Y, 30), rtol=0, atol=1e-13)


@pytest.mark.parametrize("n", [2000, 60_000])
@pytest.mark.parametrize("rho", [0.1, 10, 1e5])
def test_iterations_stay_flat(n, rho):
    rng = np.random.default_rng(0)
    X = rng.random((n, 2))
    assert iterations(lg.radius_graph(X, (10 / n) ** 0.5), rho) <= 25
    assert iterations(lg.knn_graph(X**4, 10, kernel="inverse_square"), rho) <= 30
    assert iterations(with_random_weights(grid(round(n**0.5)), 1e-12, rng), rho) <= 45


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"maxiter": 2}, lg.ConvergenceError, "after 2 iterations"),
        ({"rho": -1}, ValueError, "rho=-1"),
        ({"rho": np.nan}, ValueError, "rho=nan"),
        ({"rtol": 0}, ValueError, "rtol"),
        ({"y": Y[1:]}, ValueError, r"y must have shape \(900,\)"),
        ({"y": np.r_[Y[1:], np.inf]}, ValueError, "infinity in row 899"),
        ({"y": Y * np.nan}, ValueError, "y has no label"),
        ({"weights": -np.ones(900)}, ValueError, "weights must not be negative"),
        ({"weights": np.zeros(900)}, ValueError, "all zero"),
        ({"G": U}, TypeError, "radius_graph"),
    ],
)
def test_failures_raise(options, error, message):
    with pytest.raises(error, match=message):
        lg.smooth(**{"G": GRID, "y": Y, "rho": 10, **options})
