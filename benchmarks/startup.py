"""How long a new process takes to import the package, and to get its first results."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clblas_py.runtime.disk import cache_directory

PROCESSES = 3

_IMPORT = """
import time, numpy
start = time.perf_counter()
import clblas_py
print(time.perf_counter() - start)
"""
_FIRST_SAXPY = """
import time, numpy, clblas_py
y = clblas_py.blas.saxpy(2, numpy.ones(1000, "float32"), numpy.ones(1000, "float32"))
assert y[-1] == 3
print(time.time())
"""
_FIRST_FFT = """
import sys, time, numpy, scipy.fft, clblas_py as clb
length = int(sys.argv[1])
x = numpy.random.default_rng(0).standard_normal((2**24 // length, 2 * length), "f").view("F")
operand = clb.asarray(x)
clb.synchronize()
start = time.perf_counter()
spectra = clb.fft.fft(operand)
clb.synchronize()
print(time.perf_counter() - start)
assert numpy.allclose(spectra[-1].get(), scipy.fft.fft(x[-1]), atol=1e-5 * length**0.5)
"""
_FIRST_STEP = """
import functools, sys, time, clblas_py as clb
from benchmarks import programs
program = getattr(programs, sys.argv[1])
operands = [clb.asarray(x) for x in programs.PROGRAMS[program][0](512)]
step = functools.partial(program, programs.ON_ARRAYS)
start = time.perf_counter()
results = (clb.compile(step) if sys.argv[2] == "compiled" else step)(*operands)
clb.synchronize()
print(time.perf_counter() - start)
"""
_FIRST_SCRIPT = """
import json, time, clblas_py as clb
clb.devices()
start = time.perf_counter()
with clb.profile() as profile:
    x = clb.linspace(0, 1, 500)
    m = clb.outer(clb.sin(x), clb.exp(-x)).astype("float32")
    for i in range(1, 20):
        m[i, :i] += x[:i] @ x[:i] + m[:i].max() - m.mean(0)[i]
    assert m[clb.asarray([3, 1])].argmax() >= 0 < clb.where(x > 0.5, x, 0).std()
builds = sum(cost.builds for cost in profile.lines.values())
print(json.dumps([time.perf_counter() - start, builds]))
"""
_FFT_LENGTHS = (1000, 1 << 14, 1 << 20, 1 << 24, 4099, 1000003)
_PROGRAMS = ("vorticity", "conjugate_gradients", "stencil")


@contextlib.contextmanager
def _empty_caches() -> Iterator[dict[str, str]]:
    """Settings that give the library and the drivers a new folder for their caches."""
    with tempfile.TemporaryDirectory() as cache:
        yield dict.fromkeys(("CLBLAS_PY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"), cache)


def _first_call(script: str, *arguments: object) -> float:
    """The seconds of a first call, on a driver that has passed its check but built nothing."""
    with _empty_caches() as folders:
        shutil.copytree(cache_directory() / "proven", Path(folders["POCL_CACHE_DIR"], "proven"))
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return float(subprocess.check_output(command, env=os.environ | folders))


def measure() -> dict[str, Any]:
    """Seconds: of the import after NumPy, from start-up to a result, and of first calls."""
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, which a checkout may lack.
        settings = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}

        def run(script: str, **folders: str) -> float:
            command = [sys.executable, "-c", script]
            return float(subprocess.check_output(command, env=settings | folders))

        def first_saxpy(**folders: str) -> float:
            start = time.time()
            return run(_FIRST_SAXPY, **folders) - start

        first_saxpy()  # warms the caches
        with _empty_caches() as folders:
            new_driver = first_saxpy(**folders)
        with _empty_caches() as folders:
            command, cold = [sys.executable, "-c", _FIRST_SCRIPT], settings | folders
            script = [json.loads(subprocess.check_output(command, env=cold)) for _ in range(2)]
        return {
            "first script": script,
            "new driver": new_driver,
            "import": statistics.median(run(_IMPORT) for _ in range(PROCESSES)),
            "first saxpy": statistics.median(first_saxpy() for _ in range(PROCESSES)),
            "first fft": {length: _first_call(_FIRST_FFT, length) for length in _FFT_LENGTHS},
            "first step": {
                name: [_first_call(_FIRST_STEP, name, way) for way in ("compiled", "plain")]
                for name in _PROGRAMS
            },
        }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
