"""The core's kriging and likelihood, against dense Gaussian algebra and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import LATTICE, U, distances
from scipy.stats import multivariate_normal, norm

from lapgraph import KDTree
from lapgraph._core import kriging as core
from lapgraph._graphs import core_of, query_tree

RANGES = np.geomspace(0.01, 8, 12)
VARIOGRAM = np.array([RANGES / 4, RANGES])
NOTHING_HELD_OUT = np.empty(0, np.int32), np.empty(0), np.empty(0)


def semivariance(variogram, squared):
    squared = np.asarray(squared)[..., None]
    return (variogram[0] * squared / (squared + variogram[1] ** 2)).sum(axis=-1)


def conditioned(points, spread, noise, variogram=VARIOGRAM):
    """The weights of the other points in predicting the last, and the variance of the error."""
    squared = distances(points) ** 2 + (spread + spread[:, None]) / 2
    K = variogram[0].sum() - semivariance(variogram, squared) + np.diag(noise)
    ones = np.ones((len(points) - 1, 1))
    system = np.block([[K[:-1, :-1], ones], [ones.T, 0]])
    weights = np.linalg.solve(system, np.append(K[:-1, -1], 1))[:-1]
    return weights, np.append(weights, -1) @ K @ np.append(weights, -1)


def sites(n, d=2, seed=0):
    """Points, the precisions of their values, and two outputs that suit the variogram."""
    rng = np.random.default_rng(seed)
    points, precision = rng.random((n, d)), rng.uniform(20, 200, n)
    values = np.sin(points @ rng.normal(size=(d, 2))) + rng.normal(0, 0.05, (n, 2))
    return points, precision, values


def krige(points, precision, values, queries, counts, held=NOTHING_HELD_OUT, threads=1):
    """The predictions, their variances, and the weights of the sites."""
    tree, zeros = KDTree(points), np.zeros(len(points))
    columns = np.c_[values, zeros + 1]  # The last is averaged, not kriged.
    model = core.Kriging(core_of(tree), precision, zeros, zeros, columns, VARIOGRAM, *counts)
    queries = query_tree(tree, queries, 1)
    found, variance = model.predict(queries, *held, threads)
    assert_allclose(found[:, -1], 1)
    return found[:, :-1], variance, model.weights(queries, threads)


@given(seed=st.integers(0, 1000), decades=st.floats(0.1, 14), longest=st.floats(-6, 6))
def test_the_variogram_is_the_sum_of_its_rungs(seed, decades, longest):
    ranges = np.logspace(longest - decades, longest, 12)
    variogram = np.array([10 ** np.random.default_rng(seed).uniform(-12, 6, 12), ranges])
    squared = np.r_[0, np.geomspace(ranges[0] / 1e3, ranges[-1] * 1e3, 50)] ** 2
    assert_allclose(core.semivariance(variogram, squared), semivariance(variogram, squared), 1e-12)
    assert_allclose(core.semivariance(variogram, [1e300]), variogram[0].sum(), 2e-6)


@pytest.mark.parametrize(("axis", "outputs"), [([0], 1), ([0, 1, 0], 1), ([0, 1, 2, 3, 3], 3)])
def test_the_terms_are_gaussian_conditionals_with_the_right_slopes(instruction_set, axis, outputs):
    rng, n, k = np.random.default_rng(0), 14, 8
    features, values = rng.random((n, len(axis))), rng.normal(size=(n, outputs))
    factor, spread, noise = rng.uniform(0.5, 2, len(axis)), *rng.uniform(0, 0.01, (2, n))
    earlier = [np.arange(i)[-k:] for i in range(1, n)]
    members = np.int32([[*e, *[-1] * (k - len(e)), e[-1] + 1] for e in earlier])

    def dense(step):
        """The step is in the logarithms of the weights and of the noise, and in the factors."""
        variogram = np.array([VARIOGRAM[0] * np.exp(step[:12]), RANGES])
        points = features * (factor + step[13:]) @ np.eye(max(axis) + 1)[axis]
        for term in members:
            used = term[term >= 0]
            parts = points[used], spread[used], noise[used] * np.exp(step[12]), variogram
            weights, variance = conditioned(*parts)
            yield *(weights @ values[used[:-1]]), variance

    errors, variance, by_prediction, by_variance = core.terms(
        features, factor, np.int32(axis), spread, noise, values, VARIOGRAM, members, len(axis), 1
    )
    steps = 1e-5 * np.eye(13 + len(axis))
    expected = np.array([*dense(0 * steps[0])])
    assert_allclose(np.c_[values[1:] - errors, variance], expected, atol=1e-9)
    slopes = np.array([np.subtract([*dense(step)], [*dense(-step)]) / 2e-5 for step in steps])
    assert_allclose(by_variance, slopes[..., -1].T, atol=1e-7)
    assert_allclose(by_prediction, (slopes[..., :-1] * errors).sum(axis=2).T, atol=1e-6)


def test_with_all_earlier_sites_the_terms_add_up_to_the_likelihood_of_the_differences():
    (points, precision, values), rows = sites(20), np.arange(20, dtype=np.int32)
    members = core.earlier(core_of(KDTree(points)), 1.0 * rows, rows[1:], 19, 1).reshape(19, 20)
    arrays = points, np.ones(2), rows[:2], np.zeros(20), 1 / precision, values, VARIOGRAM
    errors, variance, *_ = core.terms(*arrays, members, 0, 1)
    steps = np.diff(np.eye(20), axis=0)
    K = np.diag(1 / precision) - semivariance(VARIOGRAM, distances(points) ** 2)
    expected = multivariate_normal(cov=steps @ K @ steps.T).logpdf((steps @ values).T)
    assert_allclose(norm.logpdf(errors, scale=np.sqrt(variance)[:, None]).sum(axis=0), expected)


@pytest.mark.parametrize("points", [U[:1], U[:, :1], U, LATTICE, U.reshape(-1, 10), 0 * U[:40]])
@pytest.mark.parametrize("k", [1, 20])
def test_earlier_neighbours_are_those_of_brute_force(points, k):
    n = len(points)
    keys = np.random.default_rng(0).integers(n, size=n) * 1.0  # Some of them tie.
    rows = np.arange(n, dtype=np.int32)[::-1].copy()
    members = core.earlier(core_of(KDTree(points)), keys, rows, k, 2).reshape(n, k + 1)[::-1]
    allowed = np.c_[
        np.where(keys < keys[:, None], distances(points), np.inf), np.full((n, k), np.inf)
    ]
    assert_array_equal(members[:, -1], np.arange(n))
    found = np.take_along_axis(allowed, members[:, :-1], axis=1)
    assert_allclose(found, np.sort(allowed, axis=1)[:, :k])
    assert all(len(set(row[row >= 0])) == np.sum(row >= 0) for row in members)


@pytest.mark.parametrize(("n", "d"), [(1, 2), (2, 1), (7, 2), (38, 3), (64, 12)])
def test_a_few_sites_give_ordinary_kriging(instruction_set, n, d):
    points, precision, values = sites(n, d)
    queries = np.r_[points[:1], 3 * sites(6, d, seed=1)[0] - 1]
    found, variance, weights = krige(points, precision, values, queries, (64, 0))
    for i, query in enumerate(queries):
        expected = conditioned(np.r_[points, [query]], np.zeros(n + 1), np.r_[1 / precision, 0])
        assert_allclose([*weights[i], variance[i]], np.append(*expected), atol=1e-8)
    assert_allclose(found, weights @ values, atol=1e-12)


def test_sites_and_cells_come_close_to_kriging_from_all(instruction_set):
    points, precision, values = sites(400)
    outside = np.hypot(*(points - 0.5).T) > 0.25
    points, precision, values = points[outside], precision[outside], values[outside]
    queries, n = np.r_[U[:5], [[0.5, 0.5]]], outside.sum()
    found, variance, weights = krige(points, precision, values, queries, (40, 18))
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(found, weights @ values, atol=1e-12)
    for i, query in enumerate(queries):
        parts = np.r_[points, [query]], np.zeros(n + 1), np.r_[1 / precision, 0]
        best, least = conditioned(*parts)
        assert np.abs(found[i] - best @ values).max() < 0.3 * np.sqrt(least)
        assert variance[i] == pytest.approx(least, rel=0.1)


@pytest.mark.parametrize("share", [1, 0.4])
def test_holding_out_is_refitting_without_the_reading(instruction_set, share):
    """The reading is all of its site's precision, or a share of it."""
    points, precision, values = sites(21)
    readings = values + (share < 1) * 0.05
    held = np.arange(21, dtype=np.int32), share * precision, readings
    found, variance, _ = krige(points, precision, values, points, (40, 0), held)
    for row in range(21):
        left, means = precision.copy(), values.copy()
        left[row] *= 1 - share
        means[row] -= share * (readings[row] - values[row]) / (1 - share or 1)
        rest = points[left > 0], left[left > 0], means[left > 0]
        expected = krige(*rest, points[[row]], (40, 0))
        assert_allclose([*found[row], variance[row]], np.append(*expected[:2]), atol=1e-9)


def test_a_held_out_value_does_not_leak_through_the_cells():
    points, precision, values = sites(600)
    spoilt = values + 1000 * (np.arange(600) == 7)[:, None]
    clean, found = (
        krige(points, precision, y, points[[7]], (40, 18), (np.int32([7]), precision[[7]], y[[7]]))
        for y in (values, spoilt)
    )
    assert_allclose(found[0], clean[0], atol=1e-9)


def test_threads_and_other_queries_change_no_bit(instruction_set):
    together = krige(*sites(900), 2 * U - 0.5, (40, 18), threads=3)
    alone = krige(*sites(900), 2 * U[::-37] - 0.5, (40, 18))
    for whole, part in zip(together, alone, strict=True):
        assert_array_equal(whole[::-37], part)


def test_sites_are_pooled_as_far_as_the_noise_hides_them():
    def pools(precision, most=500, detail=np.zeros(500)):  # noqa: B008
        arrays = np.full(500, precision), np.zeros(500), detail, VARIOGRAM
        return core.pools(core_of(KDTree(U)), *arrays, 3.0, most, 0.0)

    assert_array_equal(np.sort(pools(1e9)), np.arange(500))
    assert_array_equal(pools(1e-9), 0)
    assert (
        1 < np.bincount(pools(1e-9, most=100)).min() <= np.bincount(pools(1e-9, 100)).max() <= 100
    )
    spared = pools(1e-9, detail=np.eye(500)[3])
    assert np.sum(spared == spared[3]) == 1


def test_the_bindings_check_their_arguments():
    tree, ones, rows = core_of(KDTree(U[:9])), np.ones(9), np.arange(9, dtype=np.int32)
    arrays = {"precision": ones, "spread": ones, "detail": ones, "variogram": VARIOGRAM}
    fitted = {"tree": tree, **arrays, "values": U[:9], "n_sites": 5, "n_cells": 5}
    terms = {"features": U[:9], "factor": ones[:2], "axis": rows[:2], "spread": ones, "noise": ones}
    terms |= {"values": U[:9], "variogram": VARIOGRAM, "members": rows.reshape(3, 3)}
    queries = {"queries": tree, "threads": 1}
    wide = core_of(KDTree(np.eye(9)))
    for call, valid, faults in [
        (core.Kriging, fitted, {"values": [ones], "precision": [0 * ones], "n_sites": [0, 999]}),
        (core.Kriging, fitted, {"tree": [core_of(KDTree(U[:9], boxsize=1))], "n_cells": [-1]}),
        (core.Kriging, fitted, {"variogram": [0 * VARIOGRAM, np.nan * VARIOGRAM]}),
        (core.pools, {"tree": tree, **arrays, "blur": 3.0, "most": 3, "tiny": 0.0}, {}),
        (
            core.Kriging(**fitted).predict,
            {**queries, "rows": rows, "precision": ones / 2, "values": ones},
            {"rows": [rows + 1], "queries": [wide]},
        ),
        (core.Kriging(**fitted).weights, queries, {"queries": [wide]}),
        (
            core.earlier,
            {"tree": tree, "keys": ones, "rows": [0], "k": 2, "threads": 1},
            {"rows": [[-1], [9]], "k": [0, 2**40]},
        ),
        (
            core.terms,
            {**terms, "free_factors": 2, "threads": 1},
            {
                "members": [rows, [[0, 9]], [[0, -1]], [[0]]],
                "axis": [[0, 2]],
                "free_factors": [-1, 3],
            },
        ),
    ]:
        call(**valid)
        whole = [name for name, value in valid.items() if np.ndim(value) and name != "members"]
        short = [(name, valid[name][1:]) for name in whole if isinstance(valid[name], np.ndarray)]
        for name, value in short + [(key, each) for key in faults for each in faults[key]]:
            with pytest.raises(ValueError, match=r"must|needs|has|takes|wrong number"):
                call(**valid | {name: value})
