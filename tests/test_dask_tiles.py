"""Tiles must give the one-machine results. These run in one process, which is far quicker."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dask_cases import (
    GLOBE,
    UNEVEN,
    Inline,
    R,
    X,
    Y,
    chunked,
    da,
    fitted_model,
    run_inline,
    sorted_pairs,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lapgraph as lg
from lapgraph.dask._layout import Layout
from lapgraph.dask._rows import Points


@pytest.fixture
def inline(monkeypatch):
    run_inline(monkeypatch)


def assert_same_edges(points, radius, n_tiles, rows=1100, **options):
    edges, weights = da.compute(
        *lg.dask.radius_graph(
            chunked(points, rows), radius, n_tiles=n_tiles, return_weights=True, **options
        )
    )
    expected = lg.radius_graph(points, radius, **options).adjacency().tocoo()
    upper, order = expected.row < expected.col, np.lexsort(edges.T[::-1])
    assert_array_equal(edges[order], np.column_stack(expected.coords)[upper])
    assert_array_equal(weights[order], expected.data[upper])
    return edges


def assert_same_fit(points, y, rho, radius, n_tiles=4, weights=None, atol=1e-6, **options):
    fitted = lg.dask.smooth(
        chunked(points), y, rho, radius=radius, weights=weights, n_tiles=n_tiles, **options
    )
    expected = lg.smooth(lg.radius_graph(points, radius, **options), y, rho, weights=weights)
    assert_allclose(fitted.compute(), expected, rtol=0, atol=atol)


class TestEdges:
    @pytest.mark.parametrize("scale", [0.1, 1e-170, 1e170])
    def test_ties_at_the_radius(self, scale):
        lattice = np.random.default_rng(0).permutation(np.indices((20, 20)).reshape(2, -1).T)
        assert len(assert_same_edges(lattice * scale, scale, 4, rows=150)) == 760

    def test_a_far_point_widens_the_allowance_for_rounding_in_every_tile(self):
        line = np.append(np.arange(200) * (1 + 1e-9), 1e8)[:, None]
        assert len(assert_same_edges(line, 1.0, 4, rows=50)) == 199

    def test_uneven_density_and_kernels(self):
        assert_same_edges(UNEVEN, 0.01, 9, kernel="epanechnikov")

    def test_across_the_date_line_and_the_poles(self):
        assert_same_edges(GLOBE, 500, 5, metric="great_circle", kernel="gaussian")

    @pytest.mark.parametrize("n", [1, 40])
    def test_fewer_places_than_tiles(self, n):
        assert len(assert_same_edges(np.ones((n, 2)), 1.0, 8, rows=7)) == n * (n - 1) // 2

    @settings(max_examples=15, deadline=None)
    @given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 12), st.integers(40, 400))
    def test_any_tiles_and_chunks(self, seed, d, n_tiles, rows):
        points = np.random.default_rng(seed).integers(40, size=(400, d))
        assert_same_edges(points, 1.0, n_tiles, rows)

    def test_unknown_empty_and_column_chunks(self):
        single = X.astype(np.float32)
        whole = da.from_array(single, chunks=(500, 1))
        keep = (np.arange(len(X)) >= 500) & (X[:, 0] < 0.7)
        edges = lg.dask.radius_graph(whole[chunked(keep, 500)], R, n_tiles=3).compute()
        assert_array_equal(sorted_pairs(edges), sorted_pairs(assert_same_edges(single[keep], R, 2)))

    def test_tiles_are_balanced_on_sorted_uneven_rows(self):
        points = np.sort(np.random.default_rng(0).lognormal(0, 3, (50_000, 2)), axis=0)
        held = Points.read(chunked(points, 7000), None)
        tiles = Layout.survey(held, 12, radius=0).to_tiles(held.tables(), "X")
        sizes = [len(tile["X"]) for tile in tiles.compute()]
        assert_allclose(sizes, len(points) / 12, rtol=0.2)

    @pytest.mark.parametrize(("d", "radius"), [(2, 0.5), (12, 0.3)])
    def test_halos_that_swallow_the_tiles_are_refused(self, d, radius):
        points = chunked(np.random.default_rng(0).random((3000, d)))
        with pytest.raises(ValueError, match=f"swallow.*radius={radius} in {d} dimensions"):
            lg.dask.radius_graph(points, radius, n_tiles=16)

    def test_a_bad_row_is_named_by_its_place_in_the_whole_array(self):
        points = X.copy()
        points[2500, 1] = np.nan
        with pytest.raises(ValueError, match="X must be finite, but has NaN in row 2500"):
            lg.dask.radius_graph(chunked(points), R)
        with pytest.raises(TypeError, match="X must hold real numbers"):
            lg.dask.radius_graph(chunked(X + 1j), R)
        with pytest.raises(ValueError, match=r"shape \(3000,\)"):
            lg.dask.radius_graph(chunked(Y), R)


@pytest.mark.usefixtures("inline")
class TestSmooth:
    def test_uneven_density_with_weights_columns_and_unlabelled_components(self):
        y = np.column_stack([Y, np.where(X[:, 1] < 0.7, np.nan, Y)])
        weights = np.random.default_rng(1).integers(3, size=len(X))
        assert_same_fit(UNEVEN, pd.DataFrame(y), 3.0, 0.02, 3, chunked(weights), kernel="gaussian")

    @pytest.mark.parametrize("rho", [0, 1e-12, 1e12, 1e17, np.inf])
    def test_extreme_rho_under_an_offset(self, rho):
        assert_same_fit(X, np.where(np.arange(len(X)) % 3, Y + 1e6, np.nan), rho, 0.022, 4)

    def test_tiny_and_constant_labels_on_the_globe(self):
        y = np.column_stack([Y * 1e-170, np.zeros_like(Y)])
        assert_same_fit(GLOBE, y, 1.0, 600, 2, atol=1e-176, metric="great_circle")

    @pytest.mark.parametrize("rho", [1, 1e4, 1e12])
    def test_weights_over_twelve_decades(self, rho):
        weights = 10 ** np.random.default_rng(1).uniform(-12, 0, len(X))
        assert_same_fit(X, Y, rho, 0.02, weights=weights, kernel="epanechnikov")

    @pytest.mark.parametrize(
        ("n_tiles", "rho", "most"), [(2, 100, 11), (4, 1e4, 24), (25, 1e4, 50)]
    )
    def test_few_iterations(self, n_tiles, rho, most):
        points, residuals = np.random.default_rng(0).random((20_000, 2)), []
        options = {"radius": 0.02, "n_tiles": n_tiles, "callback": residuals.append}
        lg.dask.smooth(points, points[:, 0], rho, **options)
        assert len(residuals) <= most

    def test_what_a_worker_holds_survives_being_spilled(self, monkeypatch):
        def run_and_pickle(*call):
            results = Inline.collect(*call)
            return pickle.loads(pickle.dumps((call, results)))[1]

        monkeypatch.setattr(Inline, "map", run_and_pickle)
        assert_same_fit(X, Y, 10.0, R)

    def test_a_knot_smaller_than_the_radius_is_not_refused(self):
        points = np.vstack([X[:700], 0.5 + 1e-4 * X[700:1500]])
        assert_same_edges(points, R, 12)
        assert_same_fit(points, Y[:1500], 1.0, R, 12)

    def test_one_tile(self):
        assert_same_fit(X, Y, 10.0, R, 1)

    def test_bad_input_and_no_convergence(self):
        with pytest.raises(ValueError, match=r"y must have shape \(3000,\)"):
            lg.dask.smooth(chunked(X), Y[1:], 1.0, radius=R)
        with pytest.raises(ValueError, match="y has infinity in row 2999"):
            lg.dask.smooth(chunked(X), np.append(Y[1:], np.inf), 1.0, radius=R)
        with pytest.raises(ValueError, match="y has no label"):
            lg.dask.smooth(chunked(X), Y, 1.0, radius=R, weights=0 * Y)
        with pytest.raises(lg.ConvergenceError, match="after 2 iterations"):
            lg.dask.smooth(chunked(X), Y, 1.0, radius=R, maxiter=2)


def test_smoothing_asks_for_a_cluster():
    with pytest.raises(RuntimeError, match=r"create a dask\.distributed\.Client"):
        lg.dask.smooth(X, Y, 1.0, radius=R)


@pytest.mark.parametrize(
    ("points", "new", "options"),
    [
        (UNEVEN, np.vstack([8 * X[:400] - 4, UNEVEN[::10], [[1e6, 0]]]), {"radius": 0.01}),
        (UNEVEN, np.full((5, 2), 0.5), {"radius": 0.01}),  # Most tiles get no query.
        (np.round(30 * X), np.round(60 * X[:500]) / 2, {"radius": 1}),  # Ties everywhere.
        (GLOBE, GLOBE[:500] * [-1, 1], {"radius": 500, "metric": "great_circle"}),
    ],
)
@pytest.mark.parametrize(
    ("extension", "params"),
    [
        ("local_linear", {"n_neighbors": 300, "ridge": 0.1}),  # More than a tile holds.
        ("local_linear", {"n_neighbors": 10, "ridge": 0.1}),
        ("nearest", {"n_neighbors": 1}),
    ],
)
def test_prediction_finds_neighbours_at_any_distance(points, new, options, extension, params):
    model = fitted_model(points, extension, params, **options)
    predicted = lg.dask.predict(
        chunked(points),
        model.fitted_values_,
        chunked(new, 300),
        extension=extension,
        extension_params=params,
        metric=options.get("metric", "euclidean"),
        n_tiles=12,
    )
    assert_allclose(predicted.compute(), model.predict(new), rtol=1e-7, atol=1e-9)


def test_prediction_finds_columns_by_name():
    frame = pd.DataFrame(X, columns=["east", "north"])
    swapped = lg.dask.predict(frame, Y, frame[["north", "east"]][:50])
    assert_array_equal(swapped, lg.dask.predict(X, Y, X[:50]))


def test_prediction_names_a_query_that_marks_missing_data():
    new = np.vstack([X[:7], [[-1.7e308, 0]]])
    with pytest.raises(ValueError, match=r"X_new has a point too far out .* row 7"):
        lg.dask.predict(chunked(X), Y, chunked(new, 3), extension="nearest").compute()
