"""The tests of fit keep their level: under awkward noise, for each family and in the far tail."""

import numpy as np
import pytest
from fit_cases import NOISE, X, Y, assert_same_test, both_tests, run
from oracles import U, dense_laplacian, path
from sklearn.linear_model import LinearRegression

from bench.fit_tests import level, models, tails
from bench.fit_tests.runs import ALPHA, PreparedTest, margin


@pytest.mark.parametrize(
    ("design", "null", "method"),
    [
        ("heavy-tailed", "constant", "smoothing"),
        ("disconnected", "constant", "eigenmaps"),
        ("a tenth of the records twice", "constant", "smoothing"),
        ("noise shared at sites", "function", "moments"),
        ("noise shared in groups", "linear", "smoothing"),
        ("noise in proportion to a skewed x", "linear", "smoothing"),
        ("lognormal and unequal", "function", "eigenmaps"),
    ],
)
def test_the_level_is_kept(design, null, method):
    (rate,) = level.rejection_rates(design, null, [method], runs=150)
    assert 0 < rate <= ALPHA + margin(150, 7)


@pytest.mark.parametrize("name", ["Poisson, overdispersed", "logistic", "fully grown tree"])
def test_a_model_keeps_its_level_and_is_caught_missing_a_column(name):
    assert models.rejection_rate(name, runs=100) <= ALPHA + margin(100, 10)
    assert models.rejection_rate(name, runs=5, missed=1.5) == 1


def test_the_noise_of_a_group_is_no_departure_but_a_trend_across_groups_is():
    rng = np.random.default_rng(0)
    points, groups = level.tracks(rng, 500), np.arange(500) // level.GROUP_SIZE
    y = level.half_of_the_group(rng, points)
    assert run("smoothing", points, y).pvalue == 0.01
    assert run("smoothing", points, y, groups=groups).pvalue > 0.05
    assert run("smoothing", points, y + 4 * points[:, 0], groups=groups).pvalue == 0.01


@pytest.mark.parametrize("n_groups", [6, 8, 12])
def test_a_few_groups_that_are_places_keep_the_level_of_a_family(n_groups):
    rng, groups, rejections = np.random.default_rng(0), np.arange(120) % n_groups, 0
    for _ in range(60):
        points = rng.random((n_groups, 2))[groups] + rng.normal(0, 0.03, (120, 2))
        y = points @ [3, 2] + rng.normal(size=120) + rng.normal(0, 2, n_groups)[groups]
        prepared = PreparedTest("smoothing", points, groups=groups)
        rejections += prepared.pvalue(y, LinearRegression(), rng) <= ALPHA
    assert rejections / 60 <= ALPHA


@pytest.mark.filterwarnings("ignore:.*Say which with groups")
@pytest.mark.parametrize("n_records", [12, 120])
def test_copies_of_records_keep_the_level_at_the_levels_of_a_factor(n_records):
    rng, record = np.random.default_rng(0), np.arange(360) % n_records
    draws = rng.standard_normal((40, n_records))[:, record]
    pvalues = np.array([run("smoothing", record[:, None] % 12, y).pvalue for y in draws])
    assert np.mean(pvalues <= ALPHA) <= ALPHA + margin(40, 2)


@pytest.mark.filterwarnings("ignore:.*Say which with groups")
@pytest.mark.parametrize("rows", [10, 11, 40])
def test_noise_of_their_own_keeps_the_level_of_sites_with_any_number_of_rows(rows):
    rng, site = np.random.default_rng(0), np.arange(40).repeat(rows)
    draws = rng.standard_normal((30, 40))[:, site] + rng.standard_normal((30, len(site)))
    pvalues = run("smoothing", X[site], draws.T, method="resample", n_resamples=39).pvalue
    assert np.mean(pvalues <= ALPHA) <= ALPHA + margin(30, 3)


@pytest.mark.parametrize("rows", [3, 30])
@pytest.mark.parametrize("evenly_spaced", [False, True])
def test_groups_are_asked_for_where_the_verdict_turns_on_them(rows, evenly_spaced):
    site = np.arange(16 * rows) % 16
    points = site[:, None] if evenly_spaced else X[site]
    y = NOISE[: len(site)] + 2 * NOISE[-16:][site]
    with pytest.warns(UserWarning, match="lie at 16 sites.*groups="):
        assert (run("smoothing", points, y).pvalue <= ALPHA) == evenly_spaced
    assert run("smoothing", points, y, groups=site).pvalue > ALPHA
    assert run("smoothing", points, y, groups=np.arange(len(y))).pvalue == 0.01
    # Both readings agree on a strong trend, and on plain noise.
    assert run("smoothing", points, y + 30 * points[:, 0] / np.ptp(points)).pvalue <= ALPHA
    assert run("smoothing", points, NOISE[: len(y)]).pvalue > ALPHA


def test_a_few_sites_of_one_size_show_a_trend():
    rng, site = np.random.default_rng(0), np.arange(12).repeat(11)
    draws = rng.standard_normal((132, 20)) + 2 * X[site, :1]
    assert (
        np.median(run("smoothing", X[site], draws, groups=site, method="resample").pvalue) <= 0.02
    )


def test_groups_may_have_any_names_and_sites_join_them():
    points, y, groups = np.r_[X, X[:40]], np.r_[Y, Y[:40]], np.arange(240) // 5
    named = run("smoothing", points, y, groups=[f"batch {-group}" for group in groups])
    assert_same_test(named, run("smoothing", points, y, groups=groups % 40 - 1))


def test_groups_that_are_all_seen_at_the_same_sites_keep_their_power():
    subject, day = np.divmod(np.arange(480), 12)
    y = 3 * NOISE[subject] + NOISE[:480] + np.sin(day / 2)
    assert run("smoothing", day[:, None], y, groups=subject).pvalue == 0.01


@both_tests
@pytest.mark.parametrize("offset", [-0.5, 0.5])
def test_an_offset_is_found_on_either_side_of_skewed_noise(name, offset):
    y = level.skewed(np.random.default_rng(0), X) + offset
    assert run(name, X, y, null=0).pvalue == 0.01


@both_tests
@pytest.mark.parametrize("method", ["resample", "moments"])
def test_no_event_is_a_departure_only_where_several_were_due(name, method):
    # Such a sample has the probability 0.55 at the first rate, and 1e-9 at the second.
    none = np.zeros(200)
    assert run(name, X, none, null=0.003, method=method).pvalue > 0.3
    assert run(name, X, none, null=0.1, method=method).pvalue < 0.05


def test_the_size_of_a_departure_is_the_same_in_whole_numbers():
    step = 1.0 * (X[:, 0] > 0.5)
    whole, halves = (run("smoothing", X, unit * step, null=unit * X[:, 0]) for unit in (1, 0.5))
    assert whole.pvalue == 0.01
    assert whole.explained == pytest.approx(halves.explained)


@pytest.mark.parametrize("expected", [0.6, 3])
@pytest.mark.parametrize("kind", ["yes or no", "counts", "shared at sites"])
def test_rare_events_keep_the_level(kind, expected):
    rng = np.random.default_rng(0)
    site = np.arange(200) // (4 if kind == "shared at sites" else 1)
    rates = np.exp(3 * X[site, 0])
    rates *= expected / rates.sum()
    prepared, rejections = PreparedTest("smoothing", X[site]), 0
    for _ in range(100):
        y = rng.poisson(rates) if kind == "counts" else rng.random(200)[site] < rates
        rejections += prepared.pvalue(1.0 * y, rates, rng) <= ALPHA
    assert rejections / 100 <= ALPHA + margin(100, 6)


def test_the_allowance_for_skew_leaves_the_statistic_of_one_scale():
    y = np.random.default_rng(0).lognormal(0, 1.5, 200) - 4
    result = run("smoothing", path(200), y, null=0, rho=50)
    fit = np.linalg.solve(np.eye(200) + 50 * dense_laplacian(path(200)), y)
    assert result.statistic == pytest.approx(np.mean(fit**2))
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 100


@pytest.mark.parametrize(
    "case",
    ["constant, three events", "constant, lognormal, a lone node", "function, one noisy spot"],
)
def test_moments_do_not_overstate_the_far_tail(case):
    assert np.all(tails.excess(case, n_draws=4000, runs_in_a_stratum=40)[:2] <= 1.2)


def test_moments_keep_a_small_hot_spot():
    y = NOISE + 30 * (np.linalg.norm(U - 0.5, axis=1) < 0.07)
    assert run("smoothing", U, y, method="moments").pvalue < 1e-3


@both_tests
def test_the_simulations_run_the_public_test(name):
    simulated = PreparedTest(name, X).pvalue(Y, None, np.random.default_rng(3), 99)
    assert simulated == run(name, X, Y, rng=3).pvalue
