"""The cases of level 2, and of level 3 beyond gemm."""

import ctypes
import functools
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg

from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS
from benchmarks.products import DTYPES

_ONE, _ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)
_LEFT = _LOWER = _PLAIN = 0  # cuBLAS's side, triangle, transposition and diagonal


def gemv(on_gpu: bool, letter: str, m: int, n: int, order: str, target: float) -> Case:
    dtype = np.dtype(DTYPES[letter])

    def inputs() -> tuple[np.ndarray, ...]:
        return random((m, n) if order == "C" else (n, m), dtype), random((n,), dtype, seed=1)

    def matrix(stored: Any) -> Any:
        return stored if order == "C" else stored.T

    def cublas(cupy: Any, a: Any, x: Any) -> Any:
        y = cupy.empty(m, dtype)
        cupy.cublas.gemv("T" if order == "C" else "N", 1.0, a.T, x, 0.0, y)
        return y

    calls: dict[str, Any] = {OURS: lambda clb, a, x: clb.blas.gemv(1, matrix(a), x)}
    if on_gpu:
        calls["cuBLAS"] = cublas
    else:
        calls["SciPy"] = lambda _, a, x: scipy.linalg.blas.sgemv(1, a.T, x, trans=order == "C")
    return Case(
        family="level 2",
        name=f"{letter}gemv {m} x {n}, order {order}",
        target=target,
        work=m * n * dtype.itemsize / 1e9,
        unit="GB/s",
        inputs=inputs,
        exact=lambda a, x: wide(matrix(a)[:16]) @ wide(x),
        tolerance=float(np.finfo(dtype).eps) * math.sqrt(n),
        calls=calls,
        sample=slice(0, 16),
    )


def ger(n: int, order: str) -> Case:
    def ours(clb: Any, x: Any, y: Any, a: Any) -> Any:
        clb.blas.sger(1, *((x, y, a) if order == "C" else (y, x, a.T)))
        return a

    def cublas(cupy: Any, x: Any, y: Any, a: Any) -> Any:
        cupy.cublas.ger(1.0, y, x, a.T)
        return a

    return Case(
        family="level 2",
        name=f"sger {n} x {n}, order {order}",
        target=0.95,
        work=8 * n * n / 1e9,
        unit="GB/s",
        inputs=lambda: (random((n,)), random((n,), seed=1), random((n, n))),
        exact=lambda x, y, a: a[-1] + x[-1] * wide(y),
        tolerance=EPSILON,
        calls={OURS: ours, "cuBLAS": cublas},
        sample=n - 1,
        updates=True,
    )


@functools.cache
def _cublas() -> Any:
    """The library that CuPy has loaded, for the routines that it doesn't wrap."""
    (path, *_) = re.findall(r"/\S*/libcublas\.so\S*", Path("/proc/self/maps").read_text())
    return ctypes.CDLL(path)


def _call_cublas(cupy: Any, name: str, *arguments: Any) -> None:
    """Fortran's order of arguments. A matrix is followed by its leading dimension."""
    converted: list[Any] = [ctypes.c_void_p(cupy.cuda.device.get_cublas_handle())]
    for each in arguments:
        if isinstance(each, cupy.ndarray):
            converted += [ctypes.c_void_p(each.data.ptr), len(each) if each.ndim == 2 else 1]
        else:
            converted.append(ctypes.c_void_p(each.ctypes.data) if np.ndim(each) else each)
    if status := getattr(_cublas(), f"cublasS{name}_v2")(*converted):
        raise RuntimeError(f"cuBLAS's {name} failed with status {status}")


def _cublas_routine(name: str, cupy: Any, a: Any, b: Any) -> Any:
    """Like SciPy's. cuBLAS sees each array transposed, as the other contenders are given it."""
    n, triangle = len(a), (_LOWER, _PLAIN, _PLAIN)
    c = b.copy() if name in ("trsm", "trsv") else cupy.empty_like(b)
    arguments = {
        "symm": (_LEFT, _LOWER, n, n, _ONE, a, b, _ZERO, c),
        "syrk": (_LOWER, _PLAIN, n, n, _ONE, a, _ZERO, c),
        "trmm": (_LEFT, *triangle, n, n, _ONE, a, b, c),
        "trsm": (_LEFT, *triangle, n, n, _ONE, a, c),
        "trsv": (*triangle, n, a, c),
    }
    _call_cublas(cupy, name, *arguments[name])
    return c.T


def _routine(name: str, blas: Any, a: Any, b: Any) -> Any:
    arguments = {"syrk": (1, a.T), "trsv": (a.T, b)}.get(name) or (1, a.T, b.T)
    return getattr(blas, f"s{name}")(*arguments, lower=True)


def _solve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return scipy.linalg.solve_triangular(a, b, lower=True)


# The first column of each result, from Fortran-ordered operands.
_FIRST_COLUMNS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "symm": lambda a, b: scipy.linalg.blas.dsymv(1, a, b[:, 0], lower=True),
    "syrk": lambda a, b: a @ a[0],
    "trmm": lambda a, b: scipy.linalg.blas.dtrmv(a, b[:, 0], lower=True),
    "trsm": lambda a, b: _solve(a, b[:, 0]),
    "trsv": _solve,
}


def structured(on_gpu: bool, name: str, n: int, target: float) -> Case:
    is_vector = name == "trsv"

    def inputs() -> tuple[np.ndarray, ...]:
        a = random((n, n)).copy()
        if name in ("trsm", "trsv"):  # a Gaussian triangle's inverse would overflow
            np.fill_diagonal(a, 2 * math.sqrt(n))
        return a, random((n,) if is_vector else (n, n), seed=1)

    calls: dict[str, Any] = {OURS: lambda clb, a, b: _routine(name, clb.blas, a, b)}
    if on_gpu:
        calls["cuBLAS"] = functools.partial(_cublas_routine, name)
    else:
        calls["SciPy"] = lambda _, a, b: _routine(name, scipy.linalg.blas, a, b)
    return Case(
        family="level 2" if is_vector else "level 3",
        name=f"s{name} {n}",
        target=target,
        work=(n * n if is_vector else n**3 * (1 + (name == "symm"))) / 1e9,
        unit="GFLOP/s",
        inputs=inputs,
        exact=lambda a, b: _FIRST_COLUMNS[name](wide(a.T), b.T),
        tolerance=EPSILON * math.sqrt(n),
        calls=calls,
        sample=None if is_vector else (slice(None), 0),
    )


def gpu_cases() -> Iterator[Case]:
    for order in "CF":
        yield from (gemv(True, letter, 16384, 16384, order, 0.95) for letter in "sd")
        yield ger(16384, order)
        yield from (gemv(True, "s", *shape, order, 0.8) for shape in ((2**20, 64), (64, 2**20)))
    for name, target in {"symm": 2.5, "syrk": 2.5, "trmm": 2.5, "trsm": 1.5, "trsv": 0.9}.items():
        yield structured(True, name, 8192, target)


def cpu_cases() -> Iterator[Case]:
    yield from (gemv(False, "s", 4096, 4096, order, 0.9) for order in "CF")
    yield from (structured(False, name, 2048, 0.7) for name in ("syrk", "trsm"))
