"""lapgraph.dask on a real cluster of two worker processes."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import psutil
import pytest
from dask_cases import R, X, Y, chunked, da, fitted_model, sorted_pairs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn.model_selection import GridSearchCV

import lapgraph as lg

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(processes=True, **options, **loopback) as cluster,
        distributed.Client(cluster) as connection,
    ):
        yield connection


def smooth(**options):
    return lg.dask.smooth(chunked(X), chunked(Y, 700), 10, radius=R, n_tiles=3, **options)


@pytest.fixture(scope="module")
def fitted(client):
    return smooth()


def test_edges_on_the_cluster_equal_brute_force(client):
    edges = lg.dask.radius_graph(chunked(X), R, n_tiles=6)
    assert edges.numblocks == (6, 1)
    assert_array_equal(
        sorted_pairs(edges.compute()), np.argwhere(np.triu(squareform(pdist(X) <= R)))
    )


def test_smoothing_solves_the_global_system_in_the_order_of_the_rows(fitted):
    assert fitted.chunks == ((1100, 1100, 800),)
    W, f = squareform(pdist(X) <= R), fitted.compute()
    residual = Y - f - 10 * (W.sum(axis=1) * f - W @ f)
    assert np.linalg.norm(residual) <= 1e-8 * np.linalg.norm(Y - Y.mean())
    assert_allclose(f, lg.smooth(lg.radius_graph(X, R), Y, 10), atol=1e-7)


def test_an_iteration_moves_only_overlaps(client):
    points = np.random.default_rng(0).random((100_000, 2))
    received = []

    def count_bytes(residual):
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        received.append(sum(totals.values()))

    options = {"radius": 0.007, "n_tiles": 4, "rtol": 1e-4, "callback": count_bytes}
    lg.dask.smooth(chunked(points, 50_000), points[:, 0], 100, **options)
    # Less than one vector. A single tile that moved would be many times more.
    assert 0 < np.diff(received).max() < 8 * len(points)


def test_an_idle_worker_steals_no_task_from_a_tile_s_home(client):
    """Dask does not document that it passes over the name that these tasks have."""

    from lapgraph.dask._placement import Placement

    def slow(*_):
        time.sleep(0.03)
        return os.getpid()

    client.wait_for_workers(2)
    placement = Placement(client, 30)
    home = placement._homes[0]
    placement._homes = [home] * 30
    stealing = client.cluster.scheduler.extensions["stealing"]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(placement.collect, slow, list(range(30)))
        while not running.done():
            assert not stealing.key_stealable
            time.sleep(0.01)
    assert len(set(running.result())) == 1

    control = client.map(slow, range(10), workers=[home], allow_other_workers=True)
    seen = False
    while not (seen or all(future.done() for future in control)):
        seen = bool(stealing.key_stealable)
    assert seen


def test_all_of_it_works_under_query_planning():
    program = """
import dask.array as da, numpy as np, lapgraph as lg
from distributed import Client

X = np.random.default_rng(0).random((600, 2))
held, graph = da.from_array(X, chunks=(250, 1)) + 0, lg.radius_graph(X, 0.1)
assert hasattr(held, "expr")
loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
with Client(processes=False, protocol="tcp", dashboard_address=None, **loopback):
    assert len(lg.dask.radius_graph(held, 0.1, n_tiles=2)[:, 0].compute()) == graph.n_edges
    f = lg.dask.smooth(held, held[:, 0].rechunk(400), 1.0, radius=0.1, n_tiles=2)
    assert np.allclose((f - held[:, 1]).compute(), lg.smooth(graph, X[:, 0], 1.0) - X[:, 1])
    assert abs(lg.dask.predict(held, f, held) - f).max().compute() < 0.1
    model = lg.dask.LaplacianSmoothing(n_tiles=2).fit(held, held[:, 0])
    assert abs(model.predict(held) - held[:, 0]).max().compute() < 0.01
    assert model.grid(0.1, max_distance=0.2)["std"].data.compute().max() < 0.01
"""
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=300)


def test_prediction_on_the_cluster_equals_the_estimator(fitted):
    new, params = np.random.default_rng(1).random((900, 2)), {"n_neighbors": 15, "ridge": 0.1}
    named = {"extension": "local_linear", "extension_params": params}
    predicted = lg.dask.predict(chunked(X), fitted, chunked(new, 400), **named)
    expected = fitted_model(X, "local_linear", params, radius=R).predict(new)[:, 0]
    assert predicted.chunks == ((400, 400, 100),)
    assert_allclose(predicted.compute(), expected, atol=1e-6)


def test_the_workers_save_and_load_a_model(client, tmp_path, monkeypatch):
    model = lg.dask.LaplacianSmoothing(n_tiles=3).fit(chunked(X), chunked(Y))
    monkeypatch.chdir(tmp_path)  # The workers stay where they are.
    model.save("model")
    opened = lg.dask.load("model")
    assert_array_equal(opened.fitted_values_, model.fitted_values_)
    assert_array_equal(*da.compute(opened.predict(X[:99], True), model.predict(X[:99], True)))


def test_joblib_runs_grid_searches_tests_of_fit_and_seeds_on_the_cluster(client):
    graph = lg.radius_graph(X[:400], 0.12)
    model = lg.LaplacianSmoothing(radius=0.12, extension="nearest")

    def run():
        search = GridSearchCV(model, {"rho": [0.1, 10]}, cv=2, n_jobs=-1).fit(X[:400], Y[:400])
        test = joblib.delayed(lg.smoothing_test)
        calls = [test(graph, y, n_resamples=19, rng=0) for y in (Y[:400], Y[400:800])]
        calls += [joblib.delayed(lg.local_cluster)(graph, seed, alpha=0.1) for seed in (0, 1)]
        *results, process = joblib.Parallel(n_jobs=-1)([*calls, joblib.delayed(os.getpid)()])
        figures = [
            search.cv_results_["mean_test_score"],
            *(r.null_distribution for r in results[:2]),
        ]
        return np.concatenate([*figures, *(cluster.nodes for cluster in results[2:])]), process

    with joblib.parallel_config(backend="sequential"):
        expected, _ = run()
    with joblib.parallel_config(backend="dask"):
        found, process = run()
    assert process in client.run(os.getpid).values()
    assert_allclose(found, expected, rtol=1e-12)


def test_killing_a_worker_in_mid_solve_changes_nothing(client, fitted):
    undisturbed = fitted.compute()
    before, residuals = set(client.run(os.getpid).values()), []

    def kill_a_worker(residual):
        residuals.append(residual)
        if len(residuals) == 4:
            psutil.Process(min(before)).kill()

    assert_array_equal(smooth(callback=kill_a_worker).compute(), undisturbed)
    assert min(before) not in client.run(os.getpid).values()


class KillsAWorker(distributed.SchedulerPlugin):
    """Once, as soon as a task of that name is done."""

    def __init__(self, prefix, process):
        self.prefix, self.process = prefix, process

    def transition(self, key, start, finish, *args, **kwargs):
        if finish == "memory" and self.process and key[0].startswith(self.prefix):
            psutil.Process(self.process).kill()
            self.process = None


def test_killing_a_worker_in_the_fit_or_the_prediction_changes_nothing(client):
    def results():
        model = lg.dask.Kriging(n_tiles=4).fit(chunked(X), chunked(Y))
        return da.compute(*model.predict(chunked(X + 0.01), return_std=True), model.outliers_)

    undisturbed = results()
    for prefix in ("screen-tile", "answered"):
        client.wait_for_workers(2)
        victim = min(client.run(os.getpid).values())
        client.cluster.scheduler.add_plugin(plugin := KillsAWorker(prefix, victim), name=prefix)
        assert_array_equal(results(), undisturbed)
        assert plugin.process is None
