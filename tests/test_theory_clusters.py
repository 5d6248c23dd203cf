import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import lapgraph as lg
from lapgraph import datasets, theory


def connected_weights(n, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.3), 1) + np.eye(n, k=1) / 5
    return upper + upper.T


def steps_of_the_walk(weights):
    degree = weights.sum(axis=1)
    walk = (np.eye(len(weights)) + weights / degree[:, None]) / 2
    steps, reached = 1, walk
    while (reached < 0.75 * degree / degree.sum() - 1e-12).any():
        steps, reached = steps + 1, reached @ walk
    return steps


@given(n=st.integers(2, 9), seed=st.integers(0, 999))
def test_small_conductance_is_exact(n, seed):
    weights = connected_weights(n, seed)

    def normalized_cut(nodes):
        inside = np.isin(np.arange(n), nodes)
        return weights[inside][:, ~inside].sum() / min(
            weights[inside].sum(), weights[~inside].sum()
        )

    subsets = (s for size in range(1, n) for s in itertools.combinations(range(n), size))
    found = theory.conductance(lg.Graph(weights))
    assert found.lower == found.upper == pytest.approx(min(map(normalized_cut, subsets)))
    assert normalized_cut(found.nodes) == pytest.approx(found.upper)


@pytest.mark.parametrize(
    ("shape", "exact"), [((20, 1), 1 / 19), ((60, 1), 1 / 59), ((12, 12), 12 / 264)]
)
def test_conductance_bounds_hold_on_lattices(shape, exact):
    found = theory.conductance(lg.radius_graph(np.indices(shape).reshape(2, -1).T, 1))
    assert 0 < found.lower <= exact * (1 + 1e-12)
    assert exact * (1 - 1e-12) <= found.upper < 1.35 * exact


def test_a_disconnected_graph_never_mixes():
    graph = lg.Graph(
        sparse.block_diag([connected_weights(30, 0), sparse.coo_array(connected_weights(4, 1))])
    )
    found = theory.conductance(graph)
    assert (found.lower, found.upper, list(found.nodes)) == (0, 0, [30, 31, 32, 33])
    assert theory.mixing_time(graph) == theory.mixing_time_bound(0, 0.1) == math.inf


@given(n=st.integers(2, 60), seed=st.integers(0, 999))
def test_mixing_time_is_that_of_the_walk(n, seed):
    weights = connected_weights(n, seed)
    assert theory.mixing_time(lg.Graph(weights)) == steps_of_the_walk(weights)


def test_mixing_time_from_few_eigenvectors_and_its_bound():
    graph = lg.radius_graph(np.random.default_rng(0).random((300, 2)) * [1, 0.1], 0.2)
    steps = theory.mixing_time(graph)
    assert steps == steps_of_the_walk(graph.adjacency().toarray())
    assert 16 * graph.degree.max() <= graph.degree.min() ** 2
    spread = graph.degree.min() ** 2 / graph.degree.sum()
    assert steps < theory.mixing_time_bound(theory.conductance(graph).upper, spread)


def test_population_functionals_of_a_rectangle_match_their_closed_forms():
    width, height, ratio, r = 0.4, 1.0, 0.25, 0.08

    def sample(n, rng):
        data = datasets.make_rectangles(n, width=width, height=height, density_ratio=ratio, rng=rng)
        return data.X, data.labels == 0

    # Areas of pairs within r: across the rectangle's edge, inside it, and across its waist.
    area = width * height
    across = 4 / 3 * (width + height) * r**3 - r**4 / 2
    within = np.pi * r**2 * area - across
    waist = 2 / 3 * width * r**3 - r**4 / 4
    peak = 1 / (2 * area + ratio * (4 - 2 * area))

    found = theory.population_functionals(sample, r, n_repeats=4, rng=0)
    volume = within + ratio * across
    assert found.volume.value == pytest.approx(peak**2 * volume, rel=0.05)
    assert found.normalized_cut.value == pytest.approx(ratio * across / volume, rel=0.08)
    assert found.conductance.value == pytest.approx(waist / (within / 2), rel=0.2)
    assert found.local_spread.value == pytest.approx((np.pi * r**2 / 4) ** 2 / within, rel=0.5)
    assert 0 < found.volume.standard_error < 0.05 * found.volume.value


def test_density_cluster_bounds_hold_on_an_interval():
    """On a line the functionals of a uniform cluster of length 1 have closed forms."""
    r, ratio = 0.05, 0.2
    bounds = theory.density_cluster_bounds(r, 1, thickness=0.5, diameter=1, level=2, drop=1.6)
    within = 2 * r - r**2
    assert 1 < bounds.normalized_cut / (ratio * r**2 / (within + ratio * r**2)) < 10
    assert 1 < (r**2 / within) / bounds.conductance < 20
    assert 1 < (r**2 / within) / bounds.local_spread < 1.2


def test_density_cluster_bounds_worsen_with_uneven_density_and_bending():
    shape = {"thickness": 0.4, "diameter": 2, "level": 1, "drop": 0.5}
    plain = theory.density_cluster_bounds(0.01, 2, **shape)
    harder = theory.density_cluster_bounds(0.01, 2, **shape, max_density=2, lipschitz=3)
    assert harder.local_spread == pytest.approx(plain.local_spread / 4)
    assert harder.conductance == pytest.approx(plain.conductance / 12, rel=1e-3)


def test_alpha_and_the_condition_number_by_hand():
    # With these, the logarithm in (2.23) is 4.
    conductance, spread, delta = 0.2, 16 / math.exp(4), 0.125
    alpha = math.log(2) / 13 * 0.04 / 16
    assert theory.alpha_range(conductance, spread, delta=delta) == pytest.approx(
        (alpha / 8, alpha * 9 / 32)
    )
    kappa = theory.condition_number(1e-3, conductance, spread, delta=delta)
    assert kappa == pytest.approx(55 / 7 * 1e-3 / alpha)


def test_well_initialised_pagerank_recovers_a_well_conditioned_cluster():
    def sample(n, rng):
        data = datasets.make_hard_case(n, width=1, height=1, middle_mass=0.01, rng=rng)
        return data.X, data.labels == 0

    found = theory.population_functionals(sample, 0.3, n_repeats=2, rng=0)
    X, inside = sample(2000, 1)
    cluster = lg.local_cluster(
        lg.radius_graph(X, 0.3),
        X[:, 0].argmin(),
        alpha=theory.alpha_range(found.conductance.value, found.local_spread.value)[1],
        sweep_range=(0, theory.sweep_range(2000, found.volume.value)[1]),
        eps=0,
    )
    assert np.mean(np.isin(np.arange(2000), cluster.nodes) != inside) < 0.02
    # The levels sit at about a fifth of the cluster's stationary p / degree.
    level = 1 / lg.volume(lg.radius_graph(X, 0.3), np.flatnonzero(inside))
    low, high = theory.sweep_range(2000, found.volume.value)
    assert 0.15 * level < low < high < 0.2 * level


def halves(n, rng):
    X = rng.random((n, 2))
    return X, X[:, 0] < 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.conductance(lg.Graph([[0]])), "at least 2"),
        (lambda: theory.alpha_range(0.1, 0.1, delta=0.25), "delta"),
        (
            lambda: theory.density_cluster_bounds(1, 2, thickness=1, diameter=1, level=1, drop=0),
            "radius",
        ),
        (lambda: theory.population_functionals(halves, 0.1, n_samples=100, rng=0), "neighbours"),
        (lambda: theory.population_functionals(halves, 1e-4, rng=0), "larger radius"),
        (
            lambda: theory.population_functionals(lambda n, rng: (rng.random((n, 2)), [1]), 1),
            "booleans",
        ),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "name", ["Conductance", "DensityClusterBounds", "Estimate", "PopulationFunctionals"]
)
def test_results_pickle_by_their_public_names(name):
    assert b"lapgraph.theory._" not in pickle.dumps(getattr(theory, name))
