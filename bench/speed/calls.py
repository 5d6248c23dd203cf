"""The cost of a call from each language

Microseconds for one call on a radius graph of 1,000 points with mean degree 30, on one thread, as
the mean over a loop of 500 calls. The C++ and Cython loops reuse one workspace. Python also checks
its arguments and copies the result into new arrays.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from bench import workloads
from bench.case import Case, Contender, close
from bench.results import CaseResult
from bench.tables import figure, table
from lapgraph import Graph, local_cluster, pagerank, radius_graph, smooth

HERE = Path(__file__).parent
LANGUAGES = ["C++", "Cython", "Python"]
CALLS = 500


@cache
def compiled_loops(quick: bool) -> Any:
    """Build _calls.pyx as the extension itself is built, or unoptimised for a quick run."""
    root = HERE.parents[1]
    flags = "-O0" if quick else "-O3 -fno-wrapv -fno-math-errno -fvisibility-inlines-hidden"
    environment = os.environ | {
        "CPPFLAGS": f"{flags} -g0 -w -std=c++17 -ffp-contract=off",
        "CPATH": os.pathsep.join([str(root / "cpp/include"), str(HERE)]),
    }
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "_calls.pyx", folder)
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "-qi", "_calls.pyx"]
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        sys.path.insert(0, folder)
        return import_module("_calls").Loops


def cases(quick: bool) -> list[Case]:
    plane = workloads.plane(False).resized(1000)
    X = plane.points()
    y = workloads.response(X)
    count = 5 if quick else CALLS

    def case(
        name: str, title: str, call: Callable[[Graph, int], float], loop: Callable[[Any], float]
    ) -> Case:
        return Case(
            name=f"call-{name}",
            title=title,
            data=partial(compiled_loops, quick),
            ours=Contender(
                "Python",
                prepare=lambda _: radius_graph(X, plane.radius),
                run=lambda G, threads: sum(call(G, i) for i in range(count)),
            ),
            peers=[
                Contender(
                    language,
                    prepare=lambda Loops, cpp=language == "C++": Loops(X, plane.radius, cpp),
                    run=lambda loops, threads: loop(loops),
                )
                for language in LANGUAGES[:2]
            ],
            agree=close(1e-6),
        )

    return [
        case(
            "push",
            "the smallest push: alpha=0.5, eps=0.01",
            lambda G, i: pagerank(G, i, 0.5, eps=0.01).nnz,
            lambda loops: loops.push(0.5, 0.01, count),
        ),
        case(
            "cluster",
            "push and sweep: alpha=0.05, eps=1e-4",
            lambda G, i: local_cluster(G, i, alpha=0.05, eps=1e-4).normalized_cut,
            lambda loops: loops.cluster(0.05, 1e-4, count),
        ),
        case(
            "smooth",
            "smoothing, with the solver's set-up: rho=1",
            lambda G, i: smooth(G, y, 1.0, n_jobs=1)[i],
            lambda loops: loops.smooth(y, 1.0, count),
        ),
    ]


def report(results: dict[str, CaseResult]) -> str:
    def row(result: CaseResult) -> list[str]:
        seconds = {timing.contender: timing.seconds for timing in result.timings}
        return [result.title, *(figure(1e6 * seconds[name] / CALLS) for name in LANGUAGES)]

    return table(["Call", *LANGUAGES], map(row, results.values()))
