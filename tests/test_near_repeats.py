"""Rows that differ by rounding alone act as repeats, and real detail stays."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lapgraph import KernelSmoother, LaplacianEigenmaps, LaplacianEmbedding, LaplacianSmoothing
from lapgraph._regress import detail

RNG = np.random.default_rng(0)
X, QUERIES, NOISE = RNG.random((400, 2)), RNG.random((200, 2)), RNG.normal(size=6000)


def wave(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def single(values):
    return values.astype(np.float32).astype(np.float64)


def jittered(values, size=1e-7):
    return values + size * np.random.default_rng(1).normal(size=values.shape)


def nodes_of(X, y):
    settings = {"extension": "nearest", "noise_std": 1}
    return LaplacianSmoothing(1.0, **settings).fit(X, y).node_of_row_


Y = wave(X) + 0.3 * NOISE[:400]


@pytest.mark.parametrize("estimator", [LaplacianSmoothing, LaplacianEigenmaps, KernelSmoother])
@pytest.mark.parametrize(("blur", "copied"), [(single, 400), (jittered, 400), (jittered, 20)])
def test_duplicated_records_give_the_fit_of_exact_copies(estimator, blur, copied):
    exact = estimator().fit(np.r_[X, X[:copied]], np.r_[Y, Y[:copied]])
    near = estimator().fit(np.r_[X, blur(X[:copied])], np.r_[Y, single(Y[:copied])])
    assert_array_equal(near.node_of_row_, np.r_[:400, :copied])
    assert_allclose(near.predict(QUERIES), exact.predict(QUERIES), atol=1e-3)
    assert np.std(near.predict(QUERIES) - wave(QUERIES)) < 0.15  # The noise is 0.3.


@pytest.mark.parametrize(
    "points",
    [
        X / 10 + [-93.6, 42],
        X * 1e4 + [5e5, 5e6],
        X * [1e-3, 1e4],
        np.indices((20, 20)).reshape(2, -1).T / 7 + 0.1,
        np.c_[X, np.full(400, 0.1)],
        X[:, :1],
        np.random.default_rng(2).normal(size=(400, 20)),
    ],
    ids=["degrees", "metres", "units", "grid", "constant", "line", "wide"],
)
def test_float32_copies_are_found(points):
    assert_array_equal(nodes_of(np.r_[points, single(points)], np.r_[Y, Y]), np.r_[:400, :400])


@pytest.mark.parametrize("copies", [2, 5, 60])
@pytest.mark.parametrize("binary", [False, True])
def test_replicates_at_jittered_places_share_nodes(copies, binary):
    place = np.arange(100).repeat(copies)
    y = wave(X[place]) + NOISE[: len(place)]
    assert_array_equal(nodes_of(jittered(X[place]), y > 0 if binary else y), place)


def test_the_row_order_does_not_matter():
    points, y = np.r_[X, jittered(X, 1e-5)], np.r_[Y, Y]
    forwards, backwards = (KernelSmoother().fit(points[::s], y[::s]) for s in (1, -1))
    assert forwards.node_of_row_.max() == 399
    assert_allclose(backwards.predict(QUERIES), forwards.predict(QUERIES), atol=1e-12)


@pytest.mark.parametrize("size", [1e-12, 1e-7, 1e-4])
def test_a_tight_clump_does_not_capture_the_embedding(size):
    rows, strip = np.r_[:400, np.zeros(40, int)], X * [1.7, 1]
    points = np.r_[strip, jittered(strip[rows[400:]], size)]
    exact, near = LaplacianEmbedding().fit(strip[rows]), LaplacianEmbedding().fit(points)
    assert_allclose(np.abs(near.embedding_), np.abs(exact.embedding_), atol=0.02)
    assert_array_equal(pickle.loads(pickle.dumps(near)).transform(points), near.embedding_)


def real_detail():
    rng = np.random.default_rng(3)
    noise, burst, within = NOISE[:2000], np.arange(2000) // 50, rng.random(2000)
    seconds = 1.7e9 + rng.exponential(1, (2000, 1)).cumsum(axis=0)
    yield "timestamps", seconds, noise
    yield "timestamps of events", seconds, noise > 0
    yield "metres", rng.random((2000, 2)) * 10 + [5e5, 5e6], noise
    bursts = (1.7e9 + 86400 * burst + within)[:, None]
    yield "bursts", bursts, np.sin(6 * within) + 0.1 * noise
    yield "bursts with a faint trend", bursts, within + noise
    yield "bursts with a step", bursts, within > 0.5
    yield "a narrow column", np.c_[1e6 * burst, rng.random(2000), within / 1e3], within
    yield "two far clusters", np.r_[X, X + 1e8], noise[:800]
    yield "wild values", np.r_[X, 1e9 * QUERIES[:20]], noise[:420]
    spreads = np.geomspace(1e-4, 0.1, 40)[burst, None]
    yield "towns", X[burst] + spreads * rng.normal(size=(2000, 2)), noise
    yield "finite differences", np.r_[X, X + 1e-4], wave(np.r_[X, X + 1e-4])
    line = np.r_[np.linspace(0, 1, 101), 0.5037 + np.linspace(-3e-4, 3e-4, 20)][:, None]
    yield "a resolved peak", line, np.exp(-(((line[:, 0] - 0.5037) / 1e-4) ** 2)) + noise[:121] / 20
    spot = np.r_[X, 0.5 + 3e-4 * (2 * QUERIES[:25] - 1)]
    peak = 5 * np.exp(-(((spot - 0.5) / 2e-4) ** 2).sum(axis=1))
    yield "a hot spot", spot, spot[:, 0] + peak + noise[:425] / 20
    offsets = rng.random((300, 5))
    plots = 1e6 * rng.random((15, 5)).repeat(20, axis=0) + offsets
    yield "plots in five dimensions", plots, np.sin(4 * offsets[:, 0])
    day, after = np.divmod(np.arange(400), 2)
    yield "before and after", (86400 * day + after)[:, None], day / 50 + after + noise[:400] / 10
    flags = np.r_[np.c_[day, after][:60], [[0, 999_999]]]
    yield "a flag with a code for missing", flags, np.r_[after[:60], 0.5] + noise[:61] / 10


@pytest.mark.parametrize(("points", "y"), [pytest.param(*c[1:], id=c[0]) for c in real_detail()])
def test_real_detail_is_kept(points, y):
    assert_array_equal(nodes_of(points, y), np.arange(len(y)))


@pytest.mark.parametrize("size", [3, 4, 7])
def test_agreement_by_chance_has_the_moments_of_all_shuffles(size):
    residuals = NOISE[:size] - NOISE[:size].mean()
    first, sizes = np.array([0]), np.array([size])
    one, other = edges = detail._close_pairs(np.zeros(size, int), sizes, X[:size], 1)
    shuffles = np.array(list(itertools.permutations(residuals)))
    sums = (shuffles[:, one] * shuffles[:, other]).sum(axis=1)
    found = detail._agreement_by_chance(first, sizes, edges, residuals[:, None])
    assert_allclose(np.ravel(found), [sums.mean(), sums.std()])


def test_a_radius_or_a_bandwidth_takes_the_rows_as_given():
    for model in (LaplacianSmoothing(1.0, radius=0.1), KernelSmoother(0.1)):
        assert model.fit(np.r_[X, jittered(X)], np.r_[Y, Y]).node_of_row_.max() == 799
