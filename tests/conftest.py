"""The devices that tests run on. Unless a test asks for another, it is CLBLAS_PY_DEVICE's."""

import functools
import math
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import hypothesis
import numpy as np
import pyopencl
import pytest

import clblas_py as clb
from clblas_py.graph import tiers
from clblas_py.ops.fft import execute
from clblas_py.ops.level3 import gemm
from tests.support.checks import ROOT

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No build starts in the background, so which kernels a test runs doesn't depend on timing.
tiers.BUILD_SECONDS = math.inf

# A cache of their own keeps the developer's tuning out of the tests.
os.environ["CLBLAS_PY_CACHE_DIR"] = str(ROOT / ".test_cache")

# Oclgrind reports a race or an invalid access only in its log.
_log_directory = tempfile.TemporaryDirectory()
OCLGRIND_LOG = Path(_log_directory.name) / "oclgrind.log"
os.environ.update(
    OCLGRIND_LOG=str(OCLGRIND_LOG), OCLGRIND_DATA_RACES="1", OCLGRIND_MAX_ERRORS="1000000000"
)
os.environ.setdefault("OCLGRIND_LOCAL_MEM_SIZE", str(48 * 1024))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each dtype is a build of its own, so the sweeps of kernels in double precision are slow."""
    for item in items:
        dtype = str(getattr(item, "callspec", None) and item.callspec.params.get("dtype"))
        if dtype in ("float64", "complex128") and item.path.parent.name in ("blas", "fft", "ops"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _checked_driver():
    """A new driver is checked now, before any test forces or counts kernels."""
    execute.check_driver(clb.current_device())
    gemm.check_driver(clb.current_device())


# The handle is in the key, so a disguise that was made of Oclgrind never serves another device.
_device_with = functools.cache(clb.Device)


def disguised(**changes):
    """The device in use, with other specs."""
    device = clb.current_device()
    return _device_with(device.handle, replace(device.specs, **changes))


def unused_device(**changes):
    """Like that of a new process, it has built nothing. It shares a context, as a GPU holds few."""
    device = clb.current_device()
    queue = pyopencl.CommandQueue(device.connect().context)
    return clb.Device(device.handle, replace(device.specs, **changes), queue)


def _simulated():
    found = [device for device in clb.devices() if device.kind == "simulator"]
    if not found:
        assert not os.environ.get("CI"), "CI must have Oclgrind"
        pytest.skip("Oclgrind is not installed")
    with clb.use_device(found[0]) as device:
        device.connect()
        known = len(OCLGRIND_LOG.read_text())
        yield device
        device.synchronize()
    assert OCLGRIND_LOG.read_text()[known:][:4000] == ""


@pytest.fixture
def simulator():
    yield from _simulated()


@pytest.fixture
def cpu():
    """The device in use, for a test that is skipped on any other kind."""
    if clb.current_device().kind != "cpu":
        pytest.skip("needs a CPU device")
    return clb.current_device()


@pytest.fixture
def gpu():
    """A real GPU if one is in use, else Oclgrind. Both build sooner than a CPU's runtime."""
    if clb.current_device().kind == "gpu":
        yield clb.current_device()
    else:
        yield from _simulated()


@pytest.fixture(params=["native", "simulator"])
def device(request):
    """Runs a test on the device in use, and on the GPU kernels under Oclgrind."""
    if request.param == "native":
        yield clb.current_device()
    else:
        yield from _simulated()


@pytest.fixture
def gpu_shaped():
    """The GPU kernels at full speed: on a CPU device, if there is no GPU."""
    device = clb.current_device()
    if device.kind == "cpu":
        device = disguised(kind="gpu", local_bytes=48 * 1024, max_group_size=256)
    with clb.use_device(device):
        yield device


@pytest.fixture(params=["host", "device"])
def put(request):
    """Makes an operand, as a new NumPy array or as an Array. Lists become float32."""

    def make(x, dtype=None):
        dtype = dtype or getattr(x, "dtype", np.float32)
        return np.array(x, dtype) if request.param == "host" else clb.asarray(x, dtype)

    return make
