"""Dask

Uniform points in the plane, in random order, on a local cluster of one-thread workers. One machine
has the same cores, so this shows what Dask costs, by the wall clock. `smooth` is at a mean degree
of 30 and rho=100. The estimators' data have noise of 0.1. The map, by `Kriging`, has a million
cells, from data that exceed a worker's memory limit.
"""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import dask.array as da
import psutil
from distributed import Client, LocalCluster, Worker, wait

import lapgraph.dask
from bench import tables, workloads
from bench.case import Case, Contender, close
from bench.results import CaseResult, n_cores, proc_field
from bench.workloads import Array, Workload
from lapgraph import Kriging, LaplacianSmoothing, radius_graph, smooth

RHO = 100
CHUNK_ROWS = 250_000
Sample = tuple[da.Array, da.Array]


@dataclass(frozen=True)
class Run:
    client: Client
    result: da.Array
    #: Of the workers and the scheduler together.
    bytes_moved: int
    facts: dict[str, float] = field(default_factory=dict)


def _sample(n: int, noise: float) -> Sample:
    rng = da.random.default_rng(0)
    X = rng.random((n, 2), chunks=(CHUNK_ROWS, 2))
    return X, workloads.wave(X) + noise * rng.standard_normal(n, chunks=CHUNK_ROWS)


def _start(n_workers: int, memory_limit: float, sample: Sample) -> tuple:
    """The input starts on the workers."""
    cluster = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=int(memory_limit),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )
    client = Client(cluster)
    client.run(_limit)  # The workers import this module, and lapgraph with it.
    held = client.persist(list(sample))
    wait(held)
    return client, *held


def _limit(dask_worker: Worker) -> int:
    return dask_worker.memory_manager.memory_limit


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _run(job: Callable[..., tuple[da.Array, dict]], state: tuple, threads: int) -> Run:
    (client, X, y), before = state, _loopback_bytes()
    result, facts = job(X, y)
    wait(result := result.persist())
    data = {"Data, MB": (X.nbytes + y.nbytes) / 1e6}
    return Run(client, result, _loopback_bytes() - before, facts | data)


def _facts(run: Run) -> dict[str, float]:
    peaks = run.client.run(proc_field, "self/status", "VmHWM").values()
    return run.facts | {
        "Moved, MB": run.bytes_moved / 1e6,
        "Worker's peak, MB": max(int(peak.split()[0]) for peak in peaks) * 1024 / 1e6,
        "Worker's limit, MB": max(run.client.run(_limit).values()) / 1e6,
    }


def _collect_and_close(run: Run) -> Array:
    with run.client.cluster, run.client:
        return run.result.compute()


def _case(
    name: str, data: Callable, ours: Callable, peer: Callable, cluster: tuple, rtol: float
) -> Case:
    start = partial(_start, *cluster)
    in_memory = partial(da.compute, scheduler="synchronous")
    return Case(
        "-".join([name.split()[0].strip(","), *re.findall(r"\d+", name.replace(",", ""))]),
        f"{name}, {cluster[0]} workers",
        data,
        Contender("lapgraph.dask", partial(_run, ours), start, _collect_and_close, _facts),
        [Contender("one machine", lambda held, _: peer(*held[0]), in_memory)],
        agree=close(rtol),
        repeats=1,
        time_cap=600,
        wall_clock=True,
    )


def _smoothing(w: Workload, n_tiles: int | None) -> Case:
    def ours(X: da.Array, y: da.Array) -> tuple[da.Array, dict]:
        residuals: list[float] = []
        options = {"radius": w.radius, "n_tiles": n_tiles, "callback": residuals.append}
        return lapgraph.dask.smooth(X, y, RHO, **options), {"Iterations": len(residuals)}

    def peer(X: Array, y: Array) -> Array:
        return smooth(radius_graph(X, w.radius, n_jobs=n_cores()), y, RHO, n_jobs=n_cores())

    name = f"smooth, {w.n:,} points" + (f", {n_tiles} tiles" if n_tiles else "")
    return _case(name, partial(_sample, w.n, 1), ours, peer, (2, 4e9), 1e-6)


def _mapping(n: int, spacing: float, n_tiles: int, cluster: tuple[int, float]) -> Case:
    def ours(X: da.Array, y: da.Array) -> tuple[da.Array, dict]:
        model = lapgraph.dask.Kriging(n_tiles=n_tiles).fit(X, y)
        return model.grid(spacing, (0, 1, 0, 1))["prediction"].data, {}

    def peer(X: Array, y: Array) -> Array:
        model = Kriging(n_jobs=n_cores()).fit(X, y)
        return model.grid(spacing, (0, 1, 0, 1))["prediction"].data

    name = f"fit and map, {n:,} points, {n_tiles} tiles"
    return _case(name, partial(_sample, n, 0.1), ours, peer, cluster, 0.02)


def _denoising(n: int) -> Case:
    def ours(X: da.Array, y: da.Array) -> tuple[da.Array, dict]:
        return lapgraph.dask.LaplacianSmoothing().fit(X, y).fitted_values_, {}

    def peer(X: Array, y: Array) -> Array:
        return LaplacianSmoothing(n_jobs=n_cores()).fit(X, y).fitted_values_

    name = f"LaplacianSmoothing, {n:,} points"
    return _case(name, partial(_sample, n, 0.1), ours, peer, (2, 4e9), 0.05)


def cases(quick: bool) -> list[Case]:
    plane = workloads.plane.resized
    if quick:
        return [_smoothing(plane(2000), None)]
    return [
        *(
            _smoothing(plane(n), tiles)
            for n, tiles in [(10**6, None), (10**6, 16), (4 * 10**6, None)]
        ),
        _denoising(2_000_000),
        _mapping(22_000_000, 0.001, 96, (4, 5e8)),
    ]


def report(results: dict[str, CaseResult]) -> str:
    """One row for each case."""
    names = ["Iterations", "Data, MB", "Moved, MB", "Worker's peak, MB", "Worker's limit, MB"]
    rows = []
    for result in results.values():
        ours, peer = result.ours(), result.best_peer()
        facts = [tables.figure(ours.facts[name]) if name in ours.facts else "" for name in names]
        rows.append([result.title, tables.duration(ours), tables.duration(peer), *facts])
    return tables.table(["", "Dask", "One machine", *names], rows)
