"""Wherever a call runs out of memory, it raises MemoryError, and the same objects work later."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")

# The limit is raised step by step, so that ever later allocations are the ones that fail.
SCRIPT = """
import resource
from concurrent.futures import ThreadPoolExecutor
import numpy as np, psutil
import lapgraph as lg

# NumPy itself can crash when a ufunc's buffer is the allocation that fails. Tiny ones never are.
np.setbufsize(16)
# OpenBLAS ends the process if it cannot get a buffer, and takes one for each call that overlaps.
with ThreadPoolExecutor(3) as pool:
    list(pool.map(np.matmul, *np.ones((2, 6, 1000, 1000))))

X = np.random.default_rng(0).random((20_000, 2))
y = X[:, 0].copy()
fresh = lambda: lg.radius_graph(X, 0.014, n_jobs=1)
calls = {
    "radius_graph": lambda G: lg.radius_graph(X, 0.02, n_jobs=2).degree,
    "knn_graph": lambda G: lg.knn_graph(X, 8, kernel="gaussian", n_jobs=2).degree,
    "Graph": lambda G: lg.Graph(G.adjacency(n_jobs=2), n_jobs=2).degree,
    "smooth": lambda G: lg.smooth(G, y, 100, n_jobs=2),
    "local_cluster": lambda G: lg.local_cluster(G, 0, alpha=1e-3, eps=1e-7, n_jobs=2).nodes,
    "eigenpairs": lambda G: lg.eigenpairs(G, G.n_components + 2, n_jobs=2)[0],
    "smoothing_test": lambda G: lg.smoothing_test(G, y, n_resamples=19, n_jobs=2).statistic,
    "fit": lambda G: lg.LaplacianSmoothing(1.0, n_jobs=2).fit(X, y).fitted_values_,
}
before = resource.getrlimit(resource.RLIMIT_AS)
for name, call in calls.items():
    expected = call(fresh())
    G, failures, spare = fresh(), 0, 0
    used, ballast = psutil.Process().memory_info().vms, []
    while psutil.Process().memory_info().vms <= used:  # Takes up what the heap has free.
        ballast.append(bytearray(66_000))
    # Leaves holes that are too small for a vector, for the 64 kB buffers of NumPy's indexing.
    ballast += [bytearray(66_000) for _ in range(100)]
    del ballast[-100::2]
    while True:
        used = psutil.Process().memory_info().vms
        resource.setrlimit(resource.RLIMIT_AS, (used + spare, before[1]))
        try:
            found = call(G)
            break
        except MemoryError:
            failures, spare = failures + 1, int(1.5 * spare) + 100_000
        finally:
            resource.setrlimit(resource.RLIMIT_AS, before)
    print(name, failures, flush=True)
    assert failures > 0, name
    assert np.array_equal(found, expected), name
"""


def test_running_out_of_memory_raises_memory_error():
    # glibc would otherwise serve the calls from address space that it has reserved already.
    environment = os.environ | {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "70000"}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True, timeout=300)
