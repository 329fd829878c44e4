"""How long a new process takes to import the package, and to get its first result."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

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
import sys, time, clblas_py as clb
x = clb.ones((4, int(sys.argv[1])), "complex64")
clb.synchronize()
start = time.perf_counter()
clb.fft.fft(x)
clb.synchronize()
print(time.perf_counter() - start)
"""
_FFT_LENGTHS = (1000, 1009, 4099, 16384, 65537, 1 << 20)


def first_fft(length: int) -> float:
    """The seconds of a first call, with the library's and the driver's caches empty."""
    with tempfile.TemporaryDirectory() as cache:
        folders = dict.fromkeys(("CLBLAS_PY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"), cache)
        command = [sys.executable, "-c", _FIRST_FFT, str(length)]
        return float(subprocess.check_output(command, env=os.environ | folders))


def measure() -> dict[str, float]:
    """Median seconds: of the import after NumPy's, and from a process's start to its result."""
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
        }


if __name__ == "__main__":
    for name, seconds in measure().items():
        print(f"{name}: {seconds:.3f} s")
    for length in _FFT_LENGTHS:
        print(f"first fft of {length}: {first_fft(length):.2f} s")
