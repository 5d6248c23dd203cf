"""Dask

Graph and solve for uniform points in the plane, at a mean degree of 30 and rho=100, on a local
cluster of one-thread workers. The input starts in the workers' memory, in random order. The
one-machine call has the same cores, so this shows what Dask costs, not what more machines gain.
In the last case the graph is larger than a worker's memory limit. "Sent" is the data that workers
sent to each other and to the client; "all traffic" adds every message of the scheduler.
"""

import time
from dataclasses import dataclass
from functools import partial

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, Worker, wait

import lapgraph.dask
from bench import tables, workloads
from bench.case import Case, Contender, close
from bench.results import CaseResult, n_cores, proc_field
from bench.workloads import Array, Workload
from lapgraph import radius_graph, smooth

RHO = 100
CHUNK_ROWS = 250_000


@dataclass(frozen=True)
class Run:
    """A finished solve, and the time and the bytes sent at the end of each iteration."""

    client: Client
    fitted: da.Array
    marks: list[tuple[float, int]]
    loopback_bytes: int


def _sample(w: Workload) -> tuple[da.Array, da.Array]:
    rng = da.random.default_rng(0)
    X = rng.random((w.n, 2), chunks=(CHUNK_ROWS, 2))
    return X, workloads.wave(X) + rng.standard_normal(w.n, chunks=CHUNK_ROWS)


def _start(n_workers: int, memory_limit: float, sample: tuple[da.Array, da.Array]) -> tuple:
    cluster = LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=int(memory_limit),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    client = Client(cluster)
    client.run(_sent)  # The workers import this module, and lapgraph with it.
    held = client.persist(list(sample))
    wait(held)
    return client, *held


def _sent(dask_worker: Worker) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def _loopback_bytes() -> int:
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def _solve(w: Workload, n_tiles: int, state: tuple, threads: int) -> Run:
    (client, X, y), marks, before = state, [], _loopback_bytes()

    def mark(residual: float) -> None:
        marks.append((time.perf_counter(), sum(client.run(_sent).values())))

    fitted = lapgraph.dask.smooth(X, y, RHO, radius=w.radius, n_tiles=n_tiles, callback=mark)
    wait(fitted)
    return Run(client, fitted, marks, _loopback_bytes() - before)


def _facts(run: Run) -> dict[str, float]:
    seconds, sent = np.diff(run.marks, axis=0).mean(axis=0)
    peaks = run.client.run(proc_field, "self/status", "VmHWM").values()
    limits = run.client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    return {
        "Iterations": len(run.marks),
        "Seconds an iteration": seconds,
        "Sent an iteration, MB": sent / 1e6,
        "Sent in all, MB": sum(run.client.run(_sent).values()) / 1e6,
        "All traffic, MB": run.loopback_bytes / 1e6,
        "Worker's peak, MB": max(int(peak.split()[0]) for peak in peaks) * 1024 / 1e6,
        "Worker's limit, MB": max(limits.values()) / 1e6,
    }


def _collect_and_close(run: Run) -> Array:
    with run.client.cluster, run.client:
        return run.fitted.compute()


def _one_machine(w: Workload, sample: tuple[Array, Array], threads: int) -> tuple[Array, int]:
    graph = radius_graph(sample[0], w.radius, n_jobs=n_cores())
    # Two 32-bit indices for each edge, and for each node an offset, a degree and two permutations.
    return smooth(graph, sample[1], RHO, n_jobs=n_cores()), 8 * graph.n_edges + 24 * graph.n_nodes


def _case(n: int, n_tiles: int, n_workers: int, memory_limit: float) -> Case:
    w = workloads.plane.resized(n)
    ours = Contender(
        "lapgraph.dask",
        partial(_solve, w, n_tiles),
        partial(_start, n_workers, memory_limit),
        answer=_collect_and_close,
        facts=_facts,
    )
    one_machine = Contender(
        "one machine",
        partial(_one_machine, w),
        lambda sample: da.compute(*sample, scheduler="synchronous"),
        answer=lambda result: result[0],
        facts=lambda result: {"Graph, MB": result[1] / 1e6},
    )
    return Case(
        f"dask-{n}-{n_tiles}",
        f"n={n:,}, {n_tiles} tiles, {n_workers} workers",
        partial(_sample, w),
        ours,
        [one_machine],
        agree=close(1e-6),
        repeats=1,
        time_cap=300,
        wall_clock=True,
    )


def cases(quick: bool) -> list[Case]:
    if quick:
        return [_case(2000, 2, 2, 2e9)]
    return [
        *(_case(1_000_000, tiles, 2, 3e9) for tiles in (4, 16, 64)),
        _case(6_000_000, 32, 8, 8e8),
    ]


def report(results: dict[str, CaseResult]) -> str:
    """One column for each case."""
    columns = []
    for result in results.values():
        ours, peer = result.ours(), result.best_peer()
        times = {"Dask": tables.duration(ours), "One machine": tables.duration(peer)}
        facts = {name: tables.figure(value) for name, value in (ours.facts | peer.facts).items()}
        columns.append(times | facts)
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return tables.table(["", *(result.title for result in results.values())], rows)
