"""Thread counts, Python threads, fork and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lapgraph as lg
from lapgraph._resources import resolve_threads

RNG = np.random.default_rng(0)
X, Y = RNG.random((70_000, 2)) ** 2, RNG.normal(size=70_000)
WIDE = RNG.normal(size=(2000, 30))
BUILDERS = {
    "radius": lambda X, n_jobs: lg.radius_graph(X, 0.003, n_jobs=n_jobs),
    "knn": lambda X, n_jobs: lg.knn_graph(X, 8, kernel="inverse_square", n_jobs=n_jobs),
}


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_the_same_bits_for_any_thread_count_and_row_order(build):
    expected = lg.smooth(build(X, 1), Y, 30, n_jobs=1)
    for n_jobs in (2, 5):
        assert_array_equal(lg.smooth(build(X, n_jobs), Y, 30, n_jobs=n_jobs), expected)
    assert_array_equal(lg.smooth(build(X[::-1], 2), Y[::-1], 30)[::-1], expected)


def test_brute_force_gives_the_same_bits_for_any_thread_count():
    one, three = (lg.knn_graph(WIDE, 5, kernel="gaussian", n_jobs=n).adjacency() for n in (1, 3))
    assert (one != three).nnz == 0


def test_python_threads_share_a_graph():
    rhos = [1, 10, 100, 1000]
    expected = [lg.smooth(lg.knn_graph(X[:20_000], 6), Y[:20_000], rho) for rho in rhos]
    graph = lg.knn_graph(X[:20_000], 6)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda rho: lg.smooth(graph, Y[:20_000], rho, n_jobs=2), rhos))
    assert_array_equal(found, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads():
    program = """
import os, numpy as np, lapgraph as lg
X = np.random.default_rng(0).random((50_000, 2))
edges = lg.knn_graph(X, 5, n_jobs=3).n_edges
if (child := os.fork()) == 0:
    os._exit(7 if lg.knn_graph(X, 5, n_jobs=3).n_edges == edges else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=100).returncode == 7


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_call_and_leaves_its_objects_usable(n_jobs):
    """Python would raise once a call returned anyway, so the first is one of about an hour."""
    tree = lg.KDTree(RNG.standard_normal((400_000, 30), np.float32), boxsize=100)
    graph = lg.knn_graph(X, 6)
    columns = np.repeat(Y[:, None], 200, axis=1)
    expected = lg.smooth(lg.knn_graph(X, 6), Y, 1e3)
    for call in (
        lambda: lg.knn_graph(tree, 5, n_jobs=n_jobs),
        lambda: lg.smooth(graph, columns, 1e3, n_jobs=n_jobs),
    ):
        timer = threading.Timer(0.4, signal.raise_signal, [signal.SIGINT])
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            call()
        timer.join()
    assert_array_equal(lg.smooth(graph, Y, 1e3, n_jobs=n_jobs), expected)


def test_the_default_thread_count_follows_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (resolve_threads(None), resolve_threads(3)) == (1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "100000")
    assert resolve_threads(None) == resolve_threads(-1) <= os.cpu_count()


def test_a_read_only_memory_map_is_accepted(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(lg.radius_graph(mapped, 0.003).degree, lg.radius_graph(X, 0.003).degree)
