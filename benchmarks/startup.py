"""How long a new process takes to import the package, and to get its first results."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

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
_FFT_LENGTHS = (1000, 6000, 1 << 14, 1 << 16, 1 << 20, 1 << 24, 1009, 4099, 8191, 65537, 1000003)


def _first_fft(length: int) -> float:
    """The seconds of a first call, with the library's and the driver's caches empty."""
    with tempfile.TemporaryDirectory() as cache:
        folders = dict.fromkeys(("CLBLAS_PY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"), cache)
        command = [sys.executable, "-c", _FIRST_FFT, str(length)]
        return float(subprocess.check_output(command, env=os.environ | folders))


def measure() -> dict[str, Any]:
    """Seconds: of the import after NumPy's, from a process's start to its result, of first FFTs."""
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, which a checkout may lack.
        settings = os.environ | {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}

        def run(script: str) -> float:
            return float(subprocess.check_output([sys.executable, "-c", script], env=settings))

        def first_saxpy() -> float:
            start = time.time()
            return run(_FIRST_SAXPY) - start

        first_saxpy()  # warms the caches
        return {
            "import": statistics.median(run(_IMPORT) for _ in range(PROCESSES)),
            "first saxpy": statistics.median(first_saxpy() for _ in range(PROCESSES)),
            "first fft": {length: _first_fft(length) for length in _FFT_LENGTHS},
        }


if __name__ == "__main__":
    print(json.dumps(measure(), indent=1))
