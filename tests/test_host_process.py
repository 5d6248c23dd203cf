"""The library leaves its process as it found it, and keeps within a container's memory."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import lapgraph as lg
from lapgraph import _blas, _resources
from lapgraph._blas import one_blas_thread


def blas_counts():
    return {pool["num_threads"] for pool in ThreadpoolController().select(user_api="blas").info()}


@pytest.fixture
def thread():
    """Calls a function on a second thread, the same each time. BLAS starts at three threads."""
    if not _blas._libraries()[1].lib_controllers:
        pytest.skip("needs a BLAS with a limit for the process")
    found = _blas._shared_counts()
    _blas._set_shared([3] * len(found))
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()
    _blas._set_shared(found)


def test_calls_that_overlap_share_the_limit_and_lift_it(thread):
    with one_blas_thread, one_blas_thread:
        thread(one_blas_thread.__enter__)
    assert blas_counts() == {1}
    thread(one_blas_thread.__exit__)
    assert blas_counts() == {3}


def test_the_program_s_own_limits_work_on_any_thread_afterwards(thread):
    def limited():
        with threadpool_limits(2, "blas"):
            with one_blas_thread:
                inside = blas_counts()
            return inside, blas_counts()

    with one_blas_thread:
        pass
    assert thread(limited) == limited() == ({1}, {2})
    assert blas_counts() == {3}


def test_a_limit_that_ends_during_a_call_is_not_brought_back(thread):
    with threadpool_limits(2, "blas"):
        thread(one_blas_thread.__enter__)
    thread(one_blas_thread.__exit__)
    assert blas_counts() == {3}


def test_a_limit_that_holds_for_one_thread_is_lifted_on_that_thread(thread, monkeypatch):
    class PerThread(threading.local):
        count = 3

        def limit(self, limits):
            found, self.count = self.count, limits
            return SimpleNamespace(restore_original_limits=lambda: setattr(self, "count", found))

    library, shared = PerThread(), _blas._libraries()[1]
    monkeypatch.setattr(_blas, "_libraries", lambda: (library, shared))
    with one_blas_thread:
        thread(one_blas_thread.__enter__)
    assert (library.count, thread(lambda: library.count)) == (3, 1)
    thread(one_blas_thread.__exit__)
    assert thread(lambda: library.count) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_call_gets_its_threads_back(thread):
    thread(one_blas_thread.__enter__)
    if (child := os.fork()) == 0:
        os._exit(max(blas_counts()))
    thread(one_blas_thread.__exit__)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_the_interpreter_exits_while_daemon_threads_are_in_the_core():
    """One thread is about to return from the core, and the other to poll for Ctrl-C."""
    program = """
import sys, threading, time, numpy as np, lapgraph as lg

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

def build(tree):
    while True:
        lg.knn_graph(tree, 5, n_jobs=1)

sys.slow_exit = SlowExit()
for shape in (5000, 2), (50_000, 12):
    tree = lg.KDTree(np.random.default_rng(0).random(shape))
    threading.Thread(target=build, args=[tree], daemon=True).start()
time.sleep(0.2)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=100)


MB = 10**6
CONTAINERS = {
    "version 2": {
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/memory.max": 100 * MB,
        "sys/fs/cgroup/memory.current": 90 * MB,
        "sys/fs/cgroup/memory.stat": f"anon 7\nactive_file {5 * MB}\ninactive_file {15 * MB}",
    },
    "a limit on the group above": {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/memory.max": 50 * MB,
        "sys/fs/cgroup/job/memory.current": 20 * MB,
        "sys/fs/cgroup/job/step/memory.max": "max",
        "sys/fs/cgroup/job/step/memory.current": MB,
    },
    "version 1, under the host's name for the group": {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": 100 * MB,
        "sys/fs/cgroup/memory/memory.usage_in_bytes": 80 * MB,
        "sys/fs/cgroup/memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MB}",
    },
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_container_s_memory_limit_is_honoured(container, tmp_path, monkeypatch):
    monkeypatch.setattr(_resources, "_ROOT", tmp_path)
    assert _resources.available_memory() > 100 * MB
    for name, text in CONTAINERS[container].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert _resources.available_memory() == 30 * MB
    with pytest.raises(lg.TooLargeError, match=r"30\.0 MB"):
        lg.radius_graph(np.random.default_rng(0).random((5000, 2)), 2.0)
