import signal

import pytest
from hypothesis import HealthCheck, settings

from lapgraph import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A job that a shell starts in the background inherits an order to ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=["native", "portable"])
def instruction_set(request):
    """Runs a test with the best vector instructions here, and again without."""
    _core.allow_avx2(request.param == "native")
    yield request.param
    _core.allow_avx2(True)


@pytest.fixture(scope="module")
def one_process():
    """Dask runs its tasks in this thread."""
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield
