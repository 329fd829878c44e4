"""The cases with NumPy in and out on a GPU, and those that show how time and memory grow."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.fft

from benchmarks import products, transforms
from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

_FLOATS = 1 << 27


def _copy(name: str, calls: dict[str, Any], on_host: bool) -> Case:
    return Case(
        family="transfers",
        name=f"{name} 512 MiB",
        target=2.0,
        work=4 * _FLOATS / 1e9,
        unit="GB/s",
        inputs=lambda: (random((_FLOATS,)),),
        exact=lambda x: x[::4099],
        tolerance=0,
        calls=calls,
        sample=slice(None, None, 4099),
        on_host=on_host,
    )


def _from_numpy(case: Case, target: float, peers: dict[str, Any], ours: Any = None) -> Case:
    calls = {OURS: ours or case.calls[OURS], **peers}
    name = f"{case.name}, NumPy in and out" + (", 1 GiB limit" if ours else "")
    return replace(case, family="transfers", name=name, target=target, calls=calls, on_host=True)


def _limited_gemm(clb: Any, a: np.ndarray, b: np.ndarray) -> Any:
    clb.set_memory_limit(1 << 30)
    try:
        return clb.blas.gemm(1, a, b)
    finally:
        clb.set_memory_limit(None)


def _tenfold(
    name: str, shape: tuple[int, int], work: float, unit: str, call: Callable[..., Any], exact: Any
) -> Case:
    """Ten times the usual rows at once, beside the usual number ten times over."""
    rows, columns = shape

    def usual(clb: Any, x: Any, y: Any) -> Any:
        for _ in range(9):
            result = call(clb, x[:rows], y)
            clb.flush()  # The result is still held, so its work can't be dropped.
            del result
        return call(clb, x[:rows], y)

    dtype = np.complex64 if name == "fft" else np.float32
    return Case(
        family="growth",
        name=f"{name}, ten times {rows} x {columns}",
        target=None,
        work=10 * work / 1e9,
        unit=unit,
        inputs=lambda: (random((10 * rows, columns), dtype), random((columns, columns), seed=1)),
        exact=lambda x, y: exact(wide(x[0]), y),
        tolerance=EPSILON * math.sqrt(columns),
        calls={OURS: call, "usual size": usual},
        sample=0,
        in_arrays=True,
    )


def growth_cases(n: int) -> Iterator[Case]:
    yield _tenfold(
        "sum", (n, n), 4 * n * n, "GB/s", lambda clb, x, _: clb.sum(x, 1), lambda x, _: x.sum()
    )
    yield _tenfold(
        "sgemm", (n, n), 2 * n**3, "GFLOP/s", lambda clb, x, y: clb.matmul(x, y), np.matmul
    )
    yield _tenfold(
        "fft",
        (n, n),
        16 * n * n,
        "GB/s",
        lambda clb, x, _: clb.fft.fft(x),
        lambda x, _: scipy.fft.fft(x),
    )


def gpu_cases() -> Iterator[Case]:
    yield _copy("upload", dict.fromkeys((OURS, "CuPy"), lambda module, x: module.asarray(x)), True)
    yield _copy("download", dict.fromkeys((OURS, "CuPy"), lambda _, x: x.get()), False)
    on_cupy = {"CuPy": lambda cupy, a, b: (cupy.asarray(a) @ cupy.asarray(b)).get()}
    yield _from_numpy(products.product(True, "s", (8192,), None), 2.5, on_cupy)
    on_cupy = {"CuPy": lambda cupy, x: cupy.fft.fft(cupy.asarray(x)).get()}
    yield _from_numpy(transforms.transform(True, "fft", (16384, 4096), None), 2.5, on_cupy)
    large = products.product(True, "s", (16384,), None)
    yield _from_numpy(large, 0.5, {"no limit": large.calls[OURS]}, _limited_gemm)
    yield from growth_cases(4096)
