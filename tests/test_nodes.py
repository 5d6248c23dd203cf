"""Rows that differ by rounding alone share a node, real detail stays, and every X has nodes."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsTransformer
from sklearn.preprocessing import normalize

import lapgraph as lg
from lapgraph._graphs import GraphOptions, Nodes, Space, read

RNG = np.random.default_rng(0)
X, QUERIES = RNG.random((400, 2)), RNG.random((200, 2))
WIDE = RNG.random((150, 12)) * (RNG.random((150, 12)) < 0.8)


def single(values):
    return values.astype(np.float32).astype(np.float64)


def jittered(values, size=1e-7):
    return values + size * np.random.default_rng(1).normal(size=values.shape)


def nodes_of(held, metric=None, **options):
    data, columns = read(held, metric)
    return Nodes.of(data, Space(columns.metric), **options)


@pytest.mark.parametrize(
    "points",
    [
        X / 10 + [-93.6, 42],
        X * 1e4 + [5e5, 5e6],
        X * [1e-3, 1e4],
        np.indices((20, 20)).reshape(2, -1).T / 7 + 0.1,
        np.c_[X, np.full(400, 0.1)],
        np.linspace(0, 1, 400)[:, None],
        np.random.default_rng(2).normal(size=(400, 20)),
    ],
    ids=["degrees", "metres", "units", "grid", "constant", "line", "wide"],
)
def test_float32_copies_are_found(points):
    found = nodes_of(np.r_[points, single(points)]).node_of_row
    assert np.mean(found[:400] == found[400:]) > 0.98
    assert len(set(found[:400])) > 395


def test_a_few_copies_and_rounded_copies_are_found():
    assert_array_equal(nodes_of(np.r_[X, jittered(X[:3])]).node_of_row, np.r_[:400, :3])
    assert_array_equal(nodes_of(np.r_[X, X.round(4)]).node_of_row, np.r_[:400, :400])


@pytest.mark.parametrize("copies", [2, 5, 60])
@pytest.mark.parametrize(
    "sites", [X[:121], np.indices((11, 11)).reshape(2, -1).T], ids=["", "grid"]
)
def test_replicates_at_jittered_places_share_nodes(sites, copies):
    place = np.arange(121).repeat(copies)
    points = jittered(sites[place])
    nodes = nodes_of(points)
    assert_array_equal(nodes.node_of_row, place)
    assert_array_equal(nodes.find(np.r_[points, QUERIES]), np.r_[place, np.full(200, -1)])


@pytest.mark.parametrize("size", [1e-12, 1e-7, 1e-4])
def test_a_crowd_does_not_cut_itself_off(size):
    nodes = nodes_of(np.r_[X, jittered(X[np.zeros(40, int)], size)])
    assert (nodes.size, nodes.graph.n_components) == (400, 1)


def test_the_order_of_the_rows_and_the_unit_do_not_matter():
    points = np.r_[X, jittered(X, 1e-4)]  # On the verge: some pairs merge, and some do not.
    nodes = nodes_of(points)
    assert 400 < nodes.size < 800
    for other, unit, rows in (points[::-1], 1, np.s_[::-1]), (points * 2**40, 2**40, np.s_[:]):
        again = nodes_of(other)
        assert_array_equal(
            again.points[again.node_of_row][rows] / unit, nodes.points[nodes.node_of_row]
        )


def real_detail():
    rng = np.random.default_rng(3)
    yield "timestamps", 1.7e9 + rng.exponential(1, (2000, 1)).cumsum(axis=0)
    yield "metres", rng.random((20_000, 2)) * 10 + [5e5, 5e6]
    yield "two far clusters", np.r_[X, X + 1e8]
    yield "a small far cluster", np.r_[X, X[:30] / 4 + 1e4]
    yield "wild values", np.r_[X, 1e9 * QUERIES[:20]]
    yield "survey lines", np.c_[np.arange(11).repeat(500), np.tile(np.linspace(0, 1, 500), 11)]
    yield "a long tail", rng.lognormal(0, 3, (2000, 2))


@pytest.mark.parametrize("points", [pytest.param(p, id=name) for name, p in real_detail()])
def test_real_detail_is_kept(points):
    # On a line, a pair or two may be tighter than chance explains.
    assert nodes_of(points).size >= len(points) - 2 * (points.shape[1] == 1)


def test_no_clump_is_wider_than_the_resolution():
    bursts = (1.7e9 + 86400 * (np.arange(2000) // 50) + RNG.random(2000))[:, None]
    assert nodes_of(bursts).size == nodes_of(bursts, resolution=2.0).size == 40
    assert nodes_of(bursts, resolution=0.1).size > 1990
    assert nodes_of(np.r_[bursts, bursts], resolution=0).size == 2000


def test_a_radius_takes_the_rows_as_given():
    assert nodes_of(np.r_[X, X], options=GraphOptions(radius=0.1)).size == 800


def test_the_globe_with_a_further_column():
    points = np.array([[179.5, 0, 0], [-179.5, 0, 0], [179.5 - 720, 0, 3], [539.5, 0, 0]])
    nodes = Nodes.of(points, Space("great_circle", scales=np.array([2.0, 2, 10])))
    assert_array_equal(nodes.node_of_row, [0, 1, 2, 0])
    assert_allclose(nodes.nearest(points[:1], 3)[0], [[0, 30, 2 * 111.195]], rtol=1e-4)


def forms():
    """Training rows with repeats, and new rows: as they are held, and as a plain array."""
    old, new = np.r_[WIDE[:100], WIDE[:3]], WIDE[100:]
    lists = KNeighborsTransformer(n_neighbors=30, algorithm="kd_tree").fit(old)
    yield "sparse", None, (sp.csr_array(old), sp.csr_array(new)), (old, new)
    yield "distances", "precomputed", (cdist(old, old), cdist(new, old)), (old, new)
    yield "neighbours", "precomputed", (lists.transform(old), lists.transform(new)), (old, new)
    longer, units = old * np.linspace(1, 9, 103)[:, None], (normalize(old), normalize(new))
    yield "cosine", "cosine", (longer, new), units
    yield "sparse cosine", "cosine", (sp.coo_array(longer), sp.csr_array(new)), units


@pytest.mark.parametrize(
    ("metric", "held", "plain"), [pytest.param(*f[1:], id=f[0]) for f in forms()]
)
def test_every_form_gives_the_nodes_of_the_plain_array(metric, held, plain):
    kept = np.arange(103) != 7
    expected, queries = nodes_of(plain[0], kept=kept), read(held[0], metric)[1].read(held[1])
    nodes = Nodes.restore(pickle.loads(pickle.dumps(nodes_of(held[0], metric, kept=kept).state())))
    assert_array_equal(nodes.node_of_row, np.r_[:7, -1, 7:99, :3])
    assert_allclose(nodes.graph.adjacency().toarray(), expected.graph.adjacency().toarray())
    assert_allclose(nodes.neighbors(4), expected.neighbors(4))
    truth = np.sort(cdist(plain[1], expected.points))[:, :5]
    assert_allclose(nodes.nearest(queries, 5)[0], truth)
    values = WIDE[:99, :2]
    assert_allclose(nodes.average(queries, values), expected.average(plain[1], values))
    own = read(held[0], metric)[0]
    assert_array_equal(nodes.find(own), nodes.node_of_row)
    assert_allclose(nodes.average(own, values)[kept], values[nodes.node_of_row[kept]], atol=1e-12)


def test_an_average_is_continuous():
    nodes = nodes_of(X)
    coarse, fine = (
        abs(
            np.diff(nodes.average(np.linspace([0, 0], [1, 1], n), QUERIES.reshape(400, 1)), axis=0)
        ).max()
        for n in (2000, 20_000)
    )
    assert fine < coarse / 8


def test_a_graph_knows_only_its_own_nodes():
    graph = lg.knn_graph(X, 5)
    assert_array_equal(nodes_of(graph).average(lg.Graph(graph.adjacency()), X), X)
    with pytest.raises(ValueError, match="only the nodes of that graph"):
        nodes_of(graph).average(lg.knn_graph(X, 6), X)
