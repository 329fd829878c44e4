"""One routine of each kernel family, beside SciPy."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from scipy.linalg import blas as scipy_blas

from clblas_py import blas, fft
from clblas_py.core.selection import current_device
from clblas_py.functions.creation import asarray
from clblas_py.runtime.devices.discovery import synchronize
from clblas_py.runtime.memory.view import HostArray

_FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


class _Trial(NamedTuple):
    title: str
    ours: Callable[..., Any]
    scipys: Callable[..., Any]
    operands: tuple[HostArray, ...]
    longest_sum: int  # rounding errors grow about as its square root


def _trials(on_gpu: bool) -> Iterator[_Trial]:
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 1 << 24), np.float32)
    yield _Trial(
        "saxpy 2^24",
        lambda x, y: blas.saxpy(2, x, y),
        lambda x, y: scipy_blas.saxpy(x, y, a=2),
        (x, y),
        2,
    )
    yield _Trial("sdot 2^24", blas.sdot, scipy_blas.sdot, (x, y), x.size)
    n = 4096 if on_gpu else 2048
    a, b = (matrix.T for matrix in rng.standard_normal((2, n, n), np.float32))
    yield _Trial(
        f"sgemm {n}",
        lambda a, b: blas.sgemm(1, a, b),
        lambda a, b: scipy_blas.sgemm(1, a, b),
        (a, b),
        n,
    )
    signals = rng.standard_normal((4096, 2048), np.float32).view(np.complex64)
    yield _Trial("fft 4096 x 1024", fft.fft, lambda x: scipy.fft.fft(x, workers=-1), (signals,), 10)


def _best_milliseconds(function: Callable[..., Any], operands: list[Any]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        result = function(*operands)  # Work whose result is dropped may never run.
        synchronize()
        del result
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def run_demo() -> bool:
    """Print error and speed as they are measured. Returns whether all results agree."""
    device = current_device()
    on_gpu = device.kind == "gpu"
    place: Callable[[HostArray], Any] = asarray if on_gpu else np.copy
    print(f"{device.name} ({device.driver}), with {'device' if on_gpu else 'NumPy'} arrays\n")
    print(f"{'':16}{'difference':>11}{'clblas_py':>13}{'SciPy':>13}{'speed-up':>10}")
    all_agree = True
    for trial in _trials(on_gpu):
        ours = [place(operand) for operand in trial.operands]
        scipys = [np.copy(operand) for operand in trial.operands]
        result, expected = np.asarray(trial.ours(*ours)), trial.scipys(*scipys)
        error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
        agrees = bool(error <= _FLOAT32_EPSILON * trial.longest_sum**0.5)
        all_agree &= agrees
        our_time = _best_milliseconds(trial.ours, ours)
        scipy_time = _best_milliseconds(trial.scipys, scipys)
        print(
            f"{trial.title:16}{error:11.1e}{our_time:10.2f} ms{scipy_time:10.2f} ms"
            f"{scipy_time / our_time:8.1f} x{'' if agrees else '  WRONG'}",
            flush=True,
        )
    return all_agree
