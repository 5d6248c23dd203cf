"""Scaling

Uniform points in the plane at a mean degree of 30, from ten thousand to ten million. The solve is
at rho=100. The default fit builds its own graph and tunes itself, then predicts at a tenth as
many new points. The aims: ten times the points cost at most 13 times the time and 11 times the
memory; two threads are 1.6 times as fast as one, where memory is not the limit; graph and solve
on a million points peak under 500 MB; ten million points fit in 8 GB.
"""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench import tables, workloads
from bench.case import Case, Contender, close
from bench.results import CaseResult
from bench.speed import _peers
from bench.speed.graphs import fingerprint, graph_fingerprint
from bench.tables import TIMES
from bench.workloads import Array, Workload
from lapgraph import LaplacianSmoothing, radius_graph, smooth

RHO = 100
EXPONENTS = (4, 5, 6, 7)
#: Past this size a case runs without the peers, which would need over 12 GB.
LARGEST_WITH_PEERS = 1_000_000
JOBS = {"graph": "radius graph", "solve": "graph and solve", "fit": "default fit and prediction"}


def _sample(w: Workload) -> tuple[Array, Array]:
    X = w.points()
    return X, workloads.response(X)


def _graph(w: Workload) -> tuple[Contender, list[Contender]]:
    ours = Contender(
        "lapgraph",
        lambda sample, _: radius_graph(sample[0], w.radius),
        answer=graph_fingerprint if w.n <= LARGEST_WITH_PEERS else lambda graph: graph.degree,
        threaded=True,
    )
    vesin = Contender(
        "vesin",
        lambda sample, _: _peers.vesin_radius_graph(sample[0], w.radius, 1, sort=False),
        answer=fingerprint,
    )
    return ours, [vesin]


def _solve(w: Workload) -> tuple[Contender, list[Contender]]:
    def ours(sample: tuple[Array, Array], threads: int) -> Array:
        return smooth(radius_graph(sample[0], w.radius), sample[1], RHO, rtol=_peers.RTOL)

    def theirs(sample: tuple[Array, Array], threads: int) -> Array:
        adjacency = _peers.scipy_radius_graph(sample[0], w.radius)
        return _peers.aggregation_cg(_peers.smoothing_matrix(adjacency, RHO, 1.0), sample[1])

    return Contender("lapgraph", ours, threaded=True), [Contender("scipy and pyamg", theirs)]


def _fit(w: Workload) -> tuple[Contender, list[Contender]]:
    def new_points() -> Array:
        return np.random.default_rng(2).random((w.n // 10, 2))

    def error(predicted: Array) -> dict[str, float]:
        return {"RMSE": float(np.sqrt(np.mean((predicted - workloads.wave(new_points())) ** 2)))}

    ours = Contender(
        "lapgraph",
        lambda data, _: LaplacianSmoothing().fit(data[0], data[1]).predict(data[2]),
        prepare=lambda sample: (*sample, new_points()),
        facts=error,
        threaded=True,
    )
    return ours, []


def cases(quick: bool) -> list[Case]:
    builders = {"graph": _graph, "solve": _solve, "fit": _fit}
    found = []
    for job, build in builders.items():
        for exponent in (3,) if quick else EXPONENTS:
            w = workloads.plane.resized(10**exponent)
            ours, peers = build(w)
            case = Case(
                name=f"scale-{job}-1e{exponent}",
                title=f"{JOBS[job]}, n={w.n:,}",
                data=partial(_sample, w),
                ours=ours,
                peers=peers if w.n <= LARGEST_WITH_PEERS else [],
                agree=np.array_equal if job == "graph" else close(1e-6),
            )
            found.append(case)
    return found


def _series(results: dict[str, CaseResult], job: str) -> dict[int, CaseResult]:
    found = {10**exponent: results.get(f"scale-{job}-1e{exponent}") for exponent in EXPONENTS}
    return {n: result for n, result in found.items() if result and result.ours()}


def _rows(job: str, series: dict[int, CaseResult]) -> list[list[str]]:
    rows = []
    for n, result in series.items():
        one, many, peer = result.ours(), result.ours(all_cores=True), result.best_peer()
        tenth = series[n // 10].ours() if n // 10 in series else None
        rows.append(
            [
                "" if rows else JOBS[job],
                f"{n:,}",
                tables.duration(one),
                f"{one.seconds / tenth.seconds:.1f}{TIMES}" if tenth else "",
                tables.memory(one),
                f"{one.peak_mb / tenth.peak_mb:.1f}{TIMES}" if tenth and tenth.peak_mb >= 1 else "",
                f"{one.seconds / many.seconds:.2f}{TIMES}" if many else "",
                f"{peer.contender}: {tables.duration(peer)}, {tables.memory(peer)}" if peer else "",
            ]
        )
    return rows


def _plot(results: dict[str, CaseResult], path: Path) -> None:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, (job, label) in enumerate(JOBS.items()):
        series = _series(results, job)
        times = [result.ours().seconds for result in series.values()]
        axes.loglog(list(series), times, "o-", color=f"C{index}", label=f"{label}: lapgraph")
        peers = {n: peer for n, result in series.items() if (peer := result.best_peer())}
        if peers:
            name = next(iter(peers.values())).contender
            times = [peer.seconds for peer in peers.values()]
            axes.loglog(list(peers), times, "s--", color=f"C{index}", label=f"{label}: {name}")
    axes.set(xlabel="points", ylabel="seconds, on one thread")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=120)


def report(results: dict[str, CaseResult], docs: Path) -> str:
    _plot(results, docs / "scaling.png")
    header = ["Job", "n", "One thread", "Over n/10", "Peak memory", "Over n/10"]
    header += ["Gain on all cores", "Peer"]
    rows = [row for job in JOBS for row in _rows(job, _series(results, job))]
    picture = "![Time against the number of points](scaling.png)"
    return f"{picture}\n\n{tables.table(header, rows)}"
