"""Scaling

Time and peak memory on uniform points in the plane. The graph has a mean degree of 30, and the
solve is at rho=100. The estimators fit at their defaults, then predict at a tenth as many points.
"""

from functools import partial

from bench import tables, workloads
from bench.case import Case, Contender
from bench.results import CaseResult
from bench.workloads import Array, Workload
from lapgraph import Kriging, LaplacianSmoothing, radius_graph, smooth

SIZES = (10**4, 10**5, 10**6, 10**7)
JOBS = {
    "graph": ("radius graph", lambda X, y, r: radius_graph(X, r)),
    "solve": ("graph and solve", lambda X, y, r: smooth(radius_graph(X, r), y, 100)),
    "kriging-fit": ("`Kriging`, the fit alone", lambda X, y, r: Kriging().fit(X, y)),
    "kriging": ("`Kriging`", lambda X, y, r: Kriging().fit(X, y).predict(1 - X[::10])),
    "fit": (
        "`LaplacianSmoothing`",
        lambda X, y, r: LaplacianSmoothing().fit(X, y).predict(1 - X[::10]),
    ),
}


def _sample(w: Workload) -> tuple[Array, Array, float]:
    X = w.points()
    return X, workloads.response(X), w.radius


def _case(job: str, n: int) -> Case:
    title, run = JOBS[job]
    ours = Contender("lapgraph", lambda sample, _: run(*sample), answer=type, threaded=n == 10**6)
    data = partial(_sample, workloads.plane.resized(n))
    return Case(f"scale-{job}-{n:.0e}", f"{title}, n={n:,}", data, ours, time_cap=300)


def cases(quick: bool) -> list[Case]:
    return [_case(job, n) for job in JOBS for n in ((1000,) if quick else SIZES)]


def report(results: dict[str, CaseResult]) -> str:
    def row(job: str) -> list[str]:
        series = [results.get(f"scale-{job}-{n:.0e}", CaseResult("", [])) for n in SIZES]
        timings = [result.ours() for result in series]
        cells = [f"{tables.duration(t)}, {tables.memory(t)}" if t else "" for t in timings]
        return [JOBS[job][0], *cells, tables.ratio(timings[2], series[2].ours(all_cores=True))]

    header = ["Job", *(f"n={n:,}" for n in SIZES), f"All cores, n={SIZES[2]:,}"]
    return tables.table(header, map(row, JOBS))
