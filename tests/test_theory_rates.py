import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lapgraph as lg
from lapgraph import datasets, theory

problems = given(
    n=st.integers(10**6, 10**9),
    dim=st.integers(1, 3),
    smoothness=st.integers(1, 3),
    norm=st.floats(1, 3),
)


def test_exponents_of_tables_3_1_and_3_2():
    estimation = [theory.minimax_exponent(d) for d in (1, 2, 3, 4)]
    testing = [theory.minimax_exponent(d, task="testing") for d in (1, 2, 3, 4, 9)]
    assert estimation == pytest.approx([-2 / 3, -1 / 2, -2 / 5, -1 / 3])
    assert testing == pytest.approx([-4 / 5, -2 / 3, -4 / 7, -1 / 2, -1 / 2])
    assert theory.minimax_rate(500, 3, norm=2) == pytest.approx(2 ** (6 / 5) * 500 ** (-2 / 5))


@problems
def test_components_balance_bias_and_variance_at_the_minimax_rate(n, dim, smoothness, norm):
    """By (4.24) and (4.25) the bias is M² / K^(2s/d), and the variance is K/n or √K/n."""
    for task, power in [("estimation", 1), ("testing", 0.5)]:
        options = {"smoothness": smoothness, "norm": norm, "task": task}
        k = theory.eigenmaps_components(n, dim, **options)
        rate = theory.minimax_rate(n, dim, **options)
        assert k**power / n * (1 - 1e-9) <= rate < (k + 1) ** power / n
        assert norm**2 / (k + 1) ** (2 * smoothness / dim) < rate


@problems
def test_rho_balances_bias_and_variance_at_the_minimax_rate(n, dim, smoothness, norm):
    """The bias is rho·M², and rho^(-d/2) eigenvectors pass the filter."""
    for task, power in [("estimation", 1), ("testing", 0.5)]:
        radius = theory.smoothing_radius_range(n, dim, norm=norm, task=task)[1]
        rho = theory.smoothing_rho(n, dim, radius, norm=norm, task=task) * n * radius ** (dim + 2)
        rate = theory.minimax_rate(n, dim, norm=norm, task=task)
        assert rho * norm**2 == pytest.approx(rate)
        assert rho ** (-dim / 2 * power) / n == pytest.approx(rate)


def test_the_largest_radius_is_where_the_spike_costs_the_minimax_rate():
    n, norm = 10**24, 2
    for dim in (1, 2, 3):
        low, high = theory.smoothing_radius_range(n, dim, norm=norm)
        spike = 1 / (theory.smoothing_rho(n, dim, high, norm=norm) * n * high**dim)
        assert low == theory.connectivity_radius(n, dim) < high
        assert spike**2 == pytest.approx(theory.minimax_rate(n, dim, norm=norm), rel=1e-9, abs=0)


def test_values_at_round_sizes():
    assert theory.connectivity_radius(100, 2) == pytest.approx(0.2146, abs=1e-4)
    assert theory.smoothing_radius_range(10**8, 2, task="testing")[1] == pytest.approx(1e-3)
    assert theory.eigenmaps_components(1000, 1) == 10
    assert theory.eigenmaps_components(1000, 1, norm=1e-3) == 1
    assert theory.eigenmaps_components(1000, 1, norm=1e9) == 1000
    assert theory.eigenmaps_radius_range(10**12, 2, smoothness=2) == pytest.approx((1e-3, 1e-2))
    assert theory.extension_bandwidth(10**4, 2) == pytest.approx(0.01)
    assert theory.extension_bandwidth(10**4, 2, smoothness=2) == pytest.approx(0.1)
    assert theory.unlabeled_radius(10**7, 5) == pytest.approx(0.1)
    assert theory.smoothing_rho(10**6, 8, 0.1) == pytest.approx(0.1 / 1e-4)
    assert theory.smoothing_rho(1000, 4, 0.1) == pytest.approx(190.4, abs=0.1)
    assert theory.smoothing_rho(1000, 4, 0.1, task="testing") == 0


def test_scaled_eigenvalues_approach_those_of_the_continuum():
    """On a ring the first is (2π)², times half the boxcar's second moment of 2/3."""
    n, radius = 4000, 0.01 + 0.5 / 4000
    ring = lg.radius_graph(np.arange(n)[:, None] / n, radius, boxsize=1)
    wave = np.cos(2 * np.pi * np.arange(n) / n)
    eigenvalue = wave @ ring.laplacian() @ wave / (wave @ wave)
    scaled = eigenvalue / theory.laplacian_scale(n, 1, radius)
    assert scaled == pytest.approx(4 * np.pi**2 / 3, rel=1e-3)


@pytest.mark.parametrize(("dim", "n_features"), [(1, 3), (2, 2), (2, 50), (3, 10)])
def test_intrinsic_dimension(dim, n_features):
    X = datasets.make_manifold(3000, n_features=n_features, dim=dim, rng=0).X
    assert theory.intrinsic_dimension(X) == pytest.approx(dim, rel=0.08)


@pytest.mark.parametrize("n_copies", [100, 2000])
def test_intrinsic_dimension_sees_past_rounded_copies(n_copies):
    X = datasets.make_manifold(2000, rng=0).X
    merged = np.vstack([X, X[:n_copies].astype(np.float32)])
    assert theory.intrinsic_dimension(merged) == pytest.approx(2, rel=0.08)


def test_intrinsic_dimension_ignores_repeats_order_and_units():
    X = datasets.make_manifold(500, rng=0).X
    messy = np.random.default_rng(0).permutation(np.repeat(X, 3, axis=0)) * 1e-30
    assert theory.intrinsic_dimension(messy) == pytest.approx(theory.intrinsic_dimension(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.minimax_rate(0, 2), "n"),
        (lambda: theory.minimax_rate(10, np.nan), "dim"),
        (lambda: theory.minimax_rate(10, 2, task="fitting"), "task"),
        (lambda: theory.smoothing_rho(10, 2, -0.1), "radius"),
        (lambda: theory.eigenmaps_components(10, 2, smoothness=0), "smoothness"),
        (lambda: theory.intrinsic_dimension(np.zeros((50, 2))), "distinct"),
        (lambda: theory.intrinsic_dimension(np.eye(30)), "equally far"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
