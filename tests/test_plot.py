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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.graph(None, np.zeros((5, 3))), "3 columns"),
        (lambda: plot.graph(lg.radius_graph(X, 0.1), X[:10]), "200 nodes"),
        (lambda: plot.graph(None, X, y[:10]), "values"),
        (lambda: plot.surface(LinearRegression().fit(X, X), X), "prediction"),
        (lambda: plot.equivalent_kernel(X, y, at=0), "at has 1"),
        (lambda: plot.spectrum(np.eye(3)), "not the vectors"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert plt.get_fignums() == []
