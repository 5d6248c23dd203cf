import numpy as np
import pytest
from scipy import integrate, sparse
from scipy.sparse.linalg import spsolve

import lapgraph as lg
from lapgraph import theory


@pytest.mark.parametrize("dim", [1, 2, 3, 5])
def test_bessel_potential_is_the_heat_kernel_averaged_over_time(dim):
    def heat(time, x):
        return np.exp(-time - x**2 / (4 * time)) / (4 * np.pi * time) ** (dim / 2)

    x = [0.3, 1.0, 4.0]
    expected = [integrate.quad(heat, 0, np.inf, args=(one,))[0] for one in x]
    np.testing.assert_allclose(theory.bessel_potential(x, dim), expected, rtol=1e-6)
    assert theory.bessel_potential(0, dim) == (0.5 if dim == 1 else np.inf)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_spline_kernel_has_the_fourier_transform_of_its_equation(order):
    x = np.linspace(-60, 60, 24_001)
    kernel = theory.spline_kernel(x, order)
    for omega in (0, 0.7, 2):
        transform = np.trapezoid(kernel * np.cos(omega * x), x)
        assert transform == pytest.approx(1 / (1 + omega ** (2 * order)), abs=1e-5)


@pytest.mark.parametrize("periodic", [False, True])
def test_interval_kernel_is_the_limit_on_a_chain(periodic):
    n, h = 1000, 0.2
    x = (np.arange(n) + 0.5) / n
    chain = lg.radius_graph(x[:, None], 1.5 / n, boxsize=1 if periodic else None)
    row = lg.smooth(chain, n * np.eye(n)[100], (n * h) ** 2)
    np.testing.assert_allclose(row, theory.interval_kernel(x, x[100], h, periodic=periodic), 1e-4)


def test_warped_kernel_solves_the_weighted_equation():
    x, step = np.linspace(-1, 1, 4001, retstep=True)
    p, h, at = 0.5 + 0.4 * np.sin(3 * x), 0.02, 1800
    difference = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(4000, 4001)) / step
    stiffness = difference.T @ sparse.diags_array(p[1:] * p[:-1]) @ difference
    exact = spsolve((sparse.diags_array(p) + h**2 * stiffness).tocsc(), (x == x[at]) / step)
    near = slice(at - 150, at + 150)
    np.testing.assert_allclose(theory.warped_kernel(x, p, x[at], h)[near], exact[near], rtol=0.01)


@pytest.mark.parametrize("kernel", ["boxcar", "epanechnikov", "gaussian"])
@pytest.mark.parametrize(("dim", "side"), [(1, 4000), (2, 150)])
def test_a_row_of_the_smoother_is_a_spike_plus_the_limit(kernel, dim, side):
    X = 2 * np.indices([side] * dim).reshape(dim, -1).T / side
    n, radius, density = len(X), (40.5 if dim == 1 else 6.2) * 2 / side, 0.5**dim
    model = {"density": density, "kernel": kernel}
    rho = (0.15 / theory.equivalent_bandwidth(n, dim, radius, 1, **model)) ** 2
    graph = lg.radius_graph(X, radius, kernel=kernel, boxsize=2)
    row = lg.smooth(graph, (np.arange(n) == 0) * 1.0, rho)

    distance = np.linalg.norm(np.minimum(X, 2 - X), axis=1)
    ring = (distance > 0.15) & (distance < 0.4)
    limit = theory.equivalent_kernel(distance[ring], n, dim, radius, rho, **model)
    np.testing.assert_allclose(row[ring], limit, rtol=0.06)
    spike = theory.spike_height(n, dim, radius, rho, **model)
    assert row[0] - row[1] == pytest.approx(spike, rel=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.bessel_potential([np.nan], 2), "distance"),
        (lambda: theory.interval_kernel([2.0], 0.5, 0.1), "Rescale"),
        (lambda: theory.warped_kernel([1, 0], [1, 1], 0.5, 0.1), "increasing"),
        (lambda: theory.warped_kernel([0, 1], [1, 0], 0.5, 0.1), "density"),
        (lambda: theory.spike_height(9, 1, 0.1, 1, kernel="inverse_square"), "kernel"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
