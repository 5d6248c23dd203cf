"""What users see of the tests of fit: verdicts, invariances, awkward data and errors."""

import itertools
import pickle
from dataclasses import replace

import fit_cases
import numpy as np
import pytest
import scipy.sparse as sp
from fit_cases import NOISE, X, Y, assert_same_test, both_tests, run
from oracles import REPEATS, U, dense_laplacian, grid, path, with_random_weights
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from stored_pickles import FOLDER

import lapgraph as lg


@both_tests
@pytest.mark.parametrize("method", ["resample", "moments"])
def test_the_scale_and_the_place_of_a_departure_are_found(name, method):
    trend, wave = 2 * U[:, 0], 2 * np.prod(np.sin(8 * np.pi * U), axis=1)
    coarse, fine = (run(name, U, f + NOISE, method=method) for f in (trend, wave))
    assert max(coarse.pvalue, fine.pvalue) <= 0.01
    assert coarse.degrees_of_freedom < 10 < 50 < fine.degrees_of_freedom
    assert np.corrcoef(coarse.departure, trend)[0, 1] > 0.8
    assert np.corrcoef(fine.departure, wave)[0, 1] > 0.6


@both_tests
def test_a_large_graph_keeps_both_ends_of_the_grid(name):
    u, v = np.indices((60, 60)).reshape(2, -1)
    noise = np.random.default_rng(0).standard_normal(3600)
    coarse = run(name, grid(60), noise + 0.4 * u / 60)
    fine = run(name, grid(60), noise + 0.8 * np.sin(0.9 * u) * np.sin(0.9 * v))
    assert coarse.pvalue == fine.pvalue == 0.01
    assert coarse.degrees_of_freedom < 10 < 300 < fine.degrees_of_freedom


def test_the_pvalue_counts_the_null_distribution():
    result = lg.smoothing_test(X, NOISE[:200])
    assert result.null_distribution.shape == (999,)
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 1000


def test_ties_are_counted():
    y = np.array([1.0, 1, 0, 0, 0])
    S = np.linalg.inv(np.eye(5) + dense_laplacian(path(5)))
    statistics = np.array([np.sum((S @ p) ** 2) for p in itertools.permutations(y)])
    exact = np.mean(statistics >= statistics[0] - 1e-12)
    assert exact == 0.2
    for rho in (1, "auto"):
        assert lg.smoothing_test(path(5), y, rho=rho).pvalue == pytest.approx(exact, abs=0.04)


def test_a_function_and_its_values_are_the_same_null():
    by_function = run("smoothing", X, Y, null=lambda X: 0.5 * X[:, 0])
    assert by_function.statistic == run("smoothing", X, Y, null=0.5 * X[:, 0]).statistic
    assert by_function.pvalue > 0.05
    assert run("smoothing", X, Y + 1, null=lambda X: 0.5 * X[:, 0]).pvalue == 0.01


@both_tests
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.9])
def test_the_size_of_a_departure_is_its_share_of_the_variance(name, share):
    u, v = np.indices((60, 60)).reshape(2, -1) / 60
    signal = np.sin(6 * u) * np.cos(4 * v)
    noise = np.random.default_rng(0).standard_normal(3600)
    y = share**0.5 * signal / signal.std() + (1 - share) ** 0.5 * noise
    result = run(name, grid(60), y, n_resamples=31)
    assert result.explained == pytest.approx(share, rel=0.1, abs=0.008)
    assert result.question == "dependence"


@pytest.mark.parametrize("n_sites", [2, 200])
def test_the_size_of_a_departure_counts_the_variance_within_sites(n_sites):
    points = X[:n_sites].repeat(2000 // n_sites, axis=0)
    y = points[:, 0] / points[:, 0].std() + np.random.default_rng(0).standard_normal(2000)
    assert run("smoothing", points, y).explained == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("points", [X, np.indices((20, 10)).reshape(2, -1).T], ids=["any", "grid"])
def test_the_units_of_the_columns_do_not_matter(points):
    assert_same_test(run("smoothing", points * [1e5, 0.3] + 7, Y), run("smoothing", points, Y))


def test_a_far_value_does_not_hide_its_column():
    points = np.r_[[[-9999, 0.5]], X[1:]]
    assert run("smoothing", points, NOISE[:200] + np.sin(6 * X[:, 0])).pvalue == 0.01


@pytest.mark.parametrize("fill", [-9999, 1e300])
@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("kind", ["numbers", "yes or no", "at sites"])
def test_a_fill_value_in_y_does_not_hide_a_dependence(kind, count, fill):
    points = U[np.arange(400) % (200 if kind == "at sites" else 400)]
    y = NOISE[:400] + 2 * np.sin(9 * points[:, 0])
    y = 1.0 * (y > 0) if kind == "yes or no" else y
    y[:count] = fill
    with pytest.warns(UserWarning, match=f"in {count} rows?, first .* in row 0") as caught:
        result = run("smoothing", points, y)
    assert (result.pvalue, len(caught), caught[0].filename) == (0.01, 1, fit_cases.__file__)
    assert np.flatnonzero(np.isnan(result.departure)).tolist() == list(range(count))


def test_a_spike_that_could_be_real_is_kept_and_hides_nothing():
    y = np.r_[999, 15 + NOISE[1:200] + np.sin(6 * X[1:, 0])]
    result = run("smoothing", X, y)
    assert result.pvalue == 0.01
    assert np.isfinite(result.departure).all()


@both_tests
@pytest.mark.parametrize("kind", ["constant", "array", "model", "classifier", "graph"])
def test_a_row_without_y_is_left_out(name, kind):
    kept, W = np.arange(200) % 7 > 0, lg.knn_graph(X, 8).adjacency()

    def test(rows, y):
        source = lg.Graph(W[rows][:, rows]) if kind == "graph" else X[rows]
        nulls = {"array": X[rows, 0], "model": Ridge(), "classifier": LogisticRegression()}
        return run(name, source, y[rows], null=nulls.get(kind), groups=rows // 2)

    y = 1.0 * (Y > 0)
    whole, part = test(np.arange(200), np.where(kept, y, np.nan)), test(np.flatnonzero(kept), y)
    assert_same_test(replace(whole, departure=whole.departure[kept]), part)
    assert np.isnan(whole.departure[~kept]).all()


@both_tests
@pytest.mark.parametrize("spacing", ["even", "random"])
def test_a_parabola_is_found_in_a_few_points(name, spacing):
    rng, pvalues = np.random.default_rng(0), []
    for seed in range(20):
        x = np.linspace(0, 1, 10) if spacing == "even" else rng.random(14)
        y = 8 * (x - 0.5) ** 2 + rng.normal(0, 0.25, len(x))
        pvalues.append(run(name, x[:, None], y, rng=seed).pvalue)
    assert np.median(pvalues) <= 0.05


def test_a_gap_does_not_hide_its_column():
    points = X + np.outer(np.arange(200) % 2, [50, 0])
    assert run("smoothing", points, NOISE[:200] + np.cos(12 * X[:, 0])).pvalue == 0.01


@pytest.mark.parametrize("places", [X[:40], np.c_[X[:40, 0], np.arange(40) % 3]])
def test_near_repeats_are_repeats(places):
    points = places.repeat(12, axis=0)
    jitter = np.random.default_rng(0).normal(0, 1e-7, points.shape)
    assert len(np.unique(run("smoothing", points + jitter, NOISE[:480]).departure)) == 40


@both_tests
@pytest.mark.parametrize("method", ["resample", "moments"])
def test_nothing_to_find_gives_a_pvalue_of_one(name, method):
    no_edges, complete = sp.csr_array((20, 20)), sp.csr_array(1 - np.eye(20))
    for points, y, null in [
        (X, np.full(200, 0.1), None),
        (X, np.full(200, 0.1), LinearRegression()),
        (X, 7 + X @ [0.3, 0.7], LinearRegression()),
        (np.zeros((20, 2)), Y[:20], None),
        (no_edges, Y[:20], None),
        (complete, Y[:20], None),
    ]:
        assert run(name, points, y, null=null, method=method).pvalue == 1


@both_tests
@pytest.mark.parametrize(("unit", "offset"), [(1e-170, 0), (1e300, 0), (-3, 1e9)])
def test_units_and_offset_do_not_matter(name, unit, offset):
    plain, moved = run(name, X, Y), run(name, X, unit * Y + offset)
    assert moved.pvalue == plain.pvalue
    np.testing.assert_allclose(moved.departure / unit, plain.departure, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_the_weights_does_not_matter(unit):
    plain, scaled = (run("smoothing", grid(14) * u, Y[:196]) for u in (1, unit))
    assert scaled.pvalue == plain.pvalue
    assert scaled.rho * unit == pytest.approx(plain.rho, rel=1e-3)


def test_data_as_people_hold_it():
    points, y = np.round(1000 * X), np.round(10 * Y)
    expected = run("smoothing", points, y, null=LinearRegression()).statistic
    for held in [points.tolist(), points.astype(int), np.asfortranarray(points, np.float32)]:
        found = run("smoothing", held, y.astype(int)[:, None], null=LinearRegression())
        assert found.statistic == pytest.approx(expected)


def test_a_large_rho_keeps_its_power():
    y = NOISE[:200] + 3 * X[:, 0]
    pvalues = [run("smoothing", X, y, rho=rho).pvalue for rho in (1e3, 1e6, 1e9, np.inf)]
    assert pvalues == [0.01, 0.01, 0.01, 1]


@both_tests
def test_a_few_sites_are_the_levels_of_a_factor(name):
    points = np.tile(REPEATS, (400, 1))
    y = np.random.default_rng(0).standard_normal(20_000) + 0.2 * (points[:, 0] == 2)
    result = run(name, points, y, n_resamples=19)
    assert result.pvalue == 0.05
    assert len(np.unique(result.departure)) == 5
    assert points[np.argmax(result.departure), 0] == 2


@both_tests
@pytest.mark.filterwarnings("ignore:.*Say which with groups")
@pytest.mark.parametrize("kind", ["months", "events", "one-hot", "doses", "factorial"])
def test_one_level_of_a_replicated_design_is_a_departure(name, kind):
    level, noise = np.arange(480) % 12, NOISE[:480]
    bits = np.arange(480)[:, None] >> np.arange(4) & 1
    points, y, null = {
        "months": (level[:, None], noise + 10 * (level == 11), None),
        "events": (level[:, None], 1.0 * (level == 11), None),
        "one-hot": (np.eye(12)[level], noise + level, None),
        "doses": (level[:, None], noise + level + 3 * (level == 5), LinearRegression()),
        "factorial": (bits, noise + bits[:, 0] * bits[:, 1], LinearRegression()),
    }[kind]
    assert run(name, points, y, null=null).pvalue == 0.01


@both_tests
@pytest.mark.parametrize("kind", ["wide weights", "hub", "pairs and lone nodes"])
def test_awkward_graphs(name, kind):
    rng = np.random.default_rng(0)
    hub = sp.coo_array((np.full(399, 0.05), (np.zeros(399), np.arange(1, 400))), shape=(400, 400))
    W = {
        "wide weights": with_random_weights(grid(20), 1e-12, rng),
        "hub": grid(20) + hub + hub.T,
        "pairs and lone nodes": sp.block_diag([path(2)] * 150 + [sp.csr_array((100, 100))]),
    }[kind]
    assert run(name, W, NOISE[:400]).pvalue > 0.05
    assert run(name, W, NOISE[:400] + np.linspace(0, 4, 400)).pvalue == 0.01


def test_a_result_pickles_by_its_public_name():
    result = run("smoothing", X, Y)
    saved = pickle.dumps(result)
    assert b"_fit_tests" not in saved
    np.testing.assert_equal(vars(pickle.loads(saved)), vars(result))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_stored_result_has_the_later_fields(release):
    result = pickle.loads((FOLDER / release / "FitTestResult.pickle").read_bytes())[0]
    assert (result.question, result.explained) == (None, None)


def test_progress_counts_the_resamples(capsys):
    run("smoothing", X, Y, progress=True)
    assert "99/99" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.where(np.arange(200) == 7, np.inf, Y)}, "has infinity in row 7"),
        ({"y": sp.csr_array(([np.inf], ([7], [1])), (200, 2))}, "has infinity in row 7"),
        ({"y": np.c_[Y, np.full(200, np.nan)]}, "column 1 of y: .* at least 4 rows"),
        ({"y": sp.csr_array((3, 200))}, r"200 rows, .* not shape \(3, 200\)"),
        ({"G_or_X": np.full((200, 2), np.nan)}, "X must be finite"),
        ({"y": Y[:-1]}, "each of the 200 rows"),
        ({"G_or_X": X[:3], "y": Y[:3]}, "at least 4 rows"),
        ({"n_resamples": 10}, "Use at least 19"),
        ({"null": Y[:5]}, "null must have one value"),
        ({"null": "linear"}, "null must hold real numbers"),
        ({"null": lambda X: np.full(200, np.inf)}, r"null\(X\) must be finite"),
        ({"null": LogisticRegression()}, "two classes, but y has 200"),
        ({"y": Y > 0, "null": RidgeClassifier()}, "no predict_proba"),
        ({"groups": np.arange(5)}, r"groups must have shape \(200,\)"),
        ({"groups": np.arange(200) % 5}, "With 5 groups"),
        ({"groups": [*range(199), None]}, "missing value in row 199"),
        ({"G_or_X": path(200), "null": Ridge()}, "Pass features=X"),
        ({"features": X}, "features are for"),
        ({"features": X[:5], "null": Ridge()}, "features must have 200 rows"),
        ({"rho": -1}, "rho must lie in"),
        ({"rho": "best"}, 'a number or "auto"'),
        ({"method": "exact"}, "method must be one of"),
        ({"noise_std": 1}, 'is for method="threshold"'),
        ({"method": "threshold", "noise_std": 1}, "Pass a number as rho"),
        ({"method": "threshold", "rho": 1}, "needs noise_std"),
        ({"method": "threshold", "rho": 1, "noise_std": 1, "alpha": 5}, "alpha must lie in"),
        ({"method": "threshold", "rho": 1, "noise_std": 1, "null": Ridge()}, "fitting the null"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        lg.smoothing_test(**{"G_or_X": X, "y": Y} | change)


def test_too_many_components_are_refused():
    with pytest.raises(ValueError, match="exceeds the 5 nodes"):
        lg.eigenmaps_test(REPEATS, Y[:50], n_components=6)
