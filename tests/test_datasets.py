import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

from lapgraph import datasets

GENERATORS = [getattr(datasets, name) for name in datasets.__all__ if name.startswith("make_")]


@pytest.mark.parametrize("make", GENERATORS)
def test_a_seed_fixes_the_sample_and_global_state_is_untouched(make):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second, other = make(50, rng=1), make(50, rng=1), make(50, rng=2)
    for name, value in vars(first).items():
        assert len(value) == 50
        np.testing.assert_array_equal(value, getattr(second, name))
    assert not np.array_equal(first.X, other.X)
    assert len(make(1).X) == 1
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("data", "area"),
    [
        (datasets.make_rectangles(100_000, height=1.5, density_ratio=0.2, rng=0), 4),
        (datasets.make_hard_case(100_000, width=0.2, height=2, middle_mass=0.1, rng=0), 1.2),
    ],
)
def test_the_stated_density_is_the_one_sampled(data, area):
    # The mean of 1 / density is the area of the support.
    assert np.mean(1 / data.density) == pytest.approx(area, rel=0.01)
    assert data.X[data.labels == 0, 0].max() < 0 < data.X[data.labels == 1, 0].min()
    assert data.density[data.labels == -1].max() < data.density[data.labels >= 0].min()


def test_rectangles_have_the_background_of_the_corrected_formula():
    data = datasets.make_rectangles(20_000, width=0.3, height=0.8, density_ratio=0.1, rng=0)
    peak, area = data.density.max(), 0.3 * 0.8
    assert data.density.min() == pytest.approx((1 - 2 * peak * area) / (4 - 2 * area))
    np.testing.assert_allclose(np.ptp(data.X[data.labels == 1], axis=0), [0.3, 0.8], rtol=0.01)


def test_moons_lie_on_their_arcs():
    data = datasets.make_two_moons(500, offset=0.1, noise=1e-3, rng=0)
    for label, centre, up in [(0, [-0.5, -0.1], 1), (1, [0, 0.1], -1)]:
        spokes = data.X[data.labels == label] - centre
        np.testing.assert_allclose(np.linalg.norm(spokes, axis=1), 0.5, atol=5e-3)
        assert (up * spokes[:, 1] > -5e-3).all()


def test_moon_density_matches_counts_in_small_balls():
    data = datasets.make_two_moons(200_000, offset=0.07, n_features=3, rng=0)
    dense = np.flatnonzero(data.density > 2)[:200]
    counts = KDTree(data.X).query_ball_point(data.X[dense], 0.03, return_length=True) - 1
    expected = data.density[dense] * len(data.X) * 4 / 3 * np.pi * 0.03**3
    assert np.mean(counts / expected) == pytest.approx(1, abs=0.04)
    assert np.corrcoef(counts, expected)[0, 1] > 0.9


@pytest.mark.parametrize("frequency", [1, 2, [0, 1, 3]])
def test_cosines_have_unit_mean_square_and_the_noise_asked_for(frequency):
    data = datasets.make_cosine(50_000, n_features=3, frequency=frequency, noise=0.3, rng=0)
    assert np.mean(data.signal**2) == pytest.approx(1, rel=0.03)
    assert np.std(data.y - data.signal) == pytest.approx(0.3, rel=0.02)


@pytest.mark.parametrize(("dim", "n_features"), [(1, 3), (2, 3), (2, 10), (2, 50), (3, 11)])
def test_the_manifold_is_bent_but_not_stretched(dim, n_features):
    data = datasets.make_manifold(4000, n_features=n_features, dim=dim, rng=0)
    flat = datasets.make_cosine(4000, n_features=dim, rng=0)
    np.testing.assert_array_equal(data.y, flat.y)
    assert data.X.shape == (4000, n_features)

    # Neighbours in space are neighbours on the manifold, at the same distance.
    chords, neighbors = KDTree(data.X).query(data.X, [2])
    arcs = np.linalg.norm(data.latent - data.latent[neighbors[:, 0]], axis=1)
    np.testing.assert_allclose(chords[:, 0], arcs, rtol=0.02)
    spread = np.linalg.svd(data.X - data.X.mean(axis=0), compute_uv=False)
    assert spread[dim] > 0.1 * spread[0]


def test_separated_step():
    data = datasets.make_separated_step(2000, height=3, rng=0)
    x, gap = data.X[:, 0], np.log(2000) ** 2 / 4000
    assert stats.kstest(np.abs(x - 0.5), stats.uniform(gap, 0.5 - gap).cdf).pvalue > 0.01
    assert np.abs(x - 0.5).min() >= gap
    np.testing.assert_array_equal(data.signal, np.where(x < 0.5, 3, -3))


def test_low_density_design_is_the_truncated_mixture():
    def mixture(x):
        return stats.norm.cdf(x, -1, 0.4) + stats.norm.cdf(x, 1, 0.4)

    data = datasets.make_low_density(20_000, function="root", rng=0)
    levels = (mixture(data.X[:, 0]) - mixture(-1)) / (mixture(1) - mixture(-1))
    assert stats.kstest(levels, "uniform").pvalue > 0.01
    np.testing.assert_allclose((data.signal / 4) ** 4 * np.sign(data.signal), data.X[:, 0])


@pytest.mark.parametrize(
    ("make", "argument", "value"),
    [
        (datasets.make_cosine, "n_samples", 0),
        (datasets.make_cosine, "noise", -1),
        (datasets.make_cosine, "frequency", [1, 2, 3]),
        (datasets.make_cosine, "frequency", np.nan),
        (datasets.make_manifold, "n_features", 1),
        (datasets.make_rectangles, "width", 1.5),
        (datasets.make_hard_case, "middle_mass", 2),
        (datasets.make_two_moons, "offset", np.inf),
        (datasets.make_separated_step, "separation", 0.5),
        (datasets.make_low_density, "function", "sine"),
    ],
)
def test_bad_arguments_are_named(make, argument, value):
    with pytest.raises(ValueError, match=argument):
        make(**{argument: value})


@pytest.mark.parametrize("make", GENERATORS)
def test_a_sample_pickles_by_its_public_name(make):
    data = make(20, rng=0)
    saved = pickle.dumps(data)
    assert b"lapgraph.datasets._" not in saved
    np.testing.assert_equal(vars(pickle.loads(saved)), vars(data))
