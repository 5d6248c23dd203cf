import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import lapgraph as lg
from lapgraph import datasets, plot

DATA = datasets.make_cosine(200, noise=0.3, rng=0)
X, y = DATA.X, DATA.y


@pytest.fixture(autouse=True)
def _close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_graph_draws_each_edge_once_between_its_nodes():
    _, given = plt.subplots()
    ax = plot.graph(lg.radius_graph(X, 0.2), X.tolist(), y, ax=given)
    edges, nodes = ax.collections
    lengths = np.linalg.norm(np.diff(edges.get_segments(), axis=1), axis=2).ravel()
    distances = np.linalg.norm(X[:, None] - X, axis=2)[np.triu_indices(len(X), 1)]
    np.testing.assert_allclose(np.sort(lengths), np.sort(distances[distances <= 0.2]))
    np.testing.assert_array_equal(nodes.get_array(), y)
    assert ax is given


def test_a_thinned_graph_says_so():
    graph = lg.radius_graph(X, 0.5)
    ax = plot.graph(graph, X, max_edges=100)
    assert len(ax.collections[0].get_segments()) == 100
    assert ax.texts[0].get_text() == f"100 of {graph.n_edges:,} edges"


def test_surface_puts_each_prediction_in_its_place():
    plane = LinearRegression().fit(X, X[:, 0] + 10 * X[:, 1])
    image = plot.surface(plane, X, resolution=5).collections[0]
    corners = image.get_coordinates()
    centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    np.testing.assert_allclose(image.get_array(), centres @ [1, 10], atol=1e-9)

    x, fit = (
        plot.surface(LinearRegression().fit(X[:, :1], 3 * X[:, 0]), X[:, :1], y).lines[0].get_data()
    )
    np.testing.assert_allclose(fit, 3 * x, atol=1e-9)


def test_column_names_are_drawn_as_text():
    frame = pd.DataFrame(X, columns=["$ per $100", r"$\nosuchcommand$"])
    response = pd.Series(y, name="$a_b_c$")
    ax = plot.surface(LinearRegression().fit(frame, y), frame, response, resolution=5)
    ax.figure.canvas.draw()  # Fails if any of them is read as a formula.
    assert [ax.get_xlabel(), ax.get_ylabel()] == list(frame.columns)
    assert ax.child_axes[0].get_ylabel() == response.name


def test_equivalent_kernel_keeps_weights_with_their_points():
    x, weights = plot.equivalent_kernel(X[:, 0], X[:, 0] ** 2, at=0.1).lines[0].get_data()
    assert (np.diff(x) >= 0).all()
    np.testing.assert_array_equal(weights, x**2)
    dots = plot.equivalent_kernel(X, X[:, 1][None], at=[0, 0]).collections[0]
    np.testing.assert_array_equal(dots.get_array(), dots.get_offsets()[:, 1])


@pytest.mark.parametrize("name", ["LaplacianSmoothing", "LaplacianEigenmaps", "KernelSmoother"])
def test_tuning_curve_marks_the_choice(name):
    model = getattr(lg, name)().fit(X, y)
    curve, mark = plot.tuning_curve(model).lines
    tried = model.tuning_curve_
    assert len(curve.get_xdata()) >= 3
    assert set(zip(*curve.get_data(), strict=True)) <= set(
        zip(tried["values"], tried["errors"], strict=True)
    )
    assert mark.get_xdata()[0] == getattr(model, tried["parameter"] + "_")


def test_spectrum_of_values_or_of_an_estimator():
    np.testing.assert_array_equal(
        plot.spectrum([3, 0, 1]).lines[0].get_data(), [[1, 2, 3], [0, 1, 3]]
    )
    model = lg.LaplacianEigenmaps(5).fit(X, y)
    np.testing.assert_array_equal(plot.spectrum(model).lines[0].get_ydata(), model.eigenvalues_)


@pytest.mark.parametrize("gap", [0, 10])
def test_sweep_profile_shows_the_cluster_even_at_a_cut_of_zero(gap):
    points = X + gap * (X[:, :1] > 0.3)
    cluster = lg.local_cluster(lg.radius_graph(points, 0.4), X[:, 0].argmax(), alpha=0.01)
    ax = plot.sweep_profile(cluster)
    assert (cluster.normalized_cut == 0) == (gap > 0)
    assert ax.lines[1].get_xydata().tolist() == [[len(cluster.nodes), cluster.normalized_cut]]
    assert ax.get_ylim()[0] < cluster.normalized_cut < ax.get_ylim()[1]


def test_null_distribution_counts_every_resample():
    result = lg.smoothing_test(X, y, n_resamples=99, rng=0)
    ax = plot.null_distribution(result)
    assert sum(bar.get_height() for bar in ax.patches) == 99
    assert ax.lines[0].get_xdata()[0] == result.statistic


def test_null_distribution_of_statistics_that_differ_only_by_rounding():
    ax = plot.null_distribution(lg.smoothing_test(X, y, rho=0))
    assert sum(bar.get_height() for bar in ax.patches) == 999


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.graph(None, np.zeros((5, 3))), "3 columns"),
        (lambda: plot.graph(lg.radius_graph(X, 0.1), X[:10]), "200 nodes"),
        (lambda: plot.graph(None, X, y[:10]), "values"),
        (lambda: plot.surface(LinearRegression().fit(X, X), X), "prediction"),
        (lambda: plot.equivalent_kernel(X, y, at=0), "at has 1"),
        (lambda: plot.tuning_curve(lg.LaplacianSmoothing()), "fitted"),
        (lambda: plot.tuning_curve(lg.LaplacianSmoothing(1.0).fit(X, y)), "rho was not tuned"),
        (lambda: plot.spectrum(np.eye(3)), "not the vectors"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert plt.get_fignums() == []
