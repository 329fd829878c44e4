"""The calls that candidates are timed on, each with the result that it must give."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.ops.level3.problem import Precision
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, DType
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import HostArray

_TF32_ROUNDOFF = 2.0**-10


@dataclass(frozen=True)
class Step:
    """One call, which writes to the array that it is given."""

    run: Callable[[clb.Array], object]
    shape: Shape
    dtype: DType
    expected: HostArray  # It covers the result's sample, in double precision.
    tolerance: float
    sample: Any = ...
    initial: float = math.nan  # NaN reveals an element that was never written.

    def is_right(self, result: HostArray) -> bool:
        errors = np.abs(result[self.sample] - self.expected)
        return bool(np.isfinite(result).all() and errors.max() <= self.tolerance)


class Workload(NamedTuple):
    name: str  # Its first word is the kernel family whose keys it tunes.
    prepare: Callable[[], list[Step]]  # It is pickled for the child process.


def workloads_for(device: clb.Device) -> list[Workload]:
    """Those that fit the device, the most valuable first."""
    specs = device.specs
    room = min(specs.max_allocation_bytes // 2, specs.memory_bytes // 16)  # It bounds one operand.
    stream_bytes = min(room, 1 << 25 if specs.is_cpu else 1 << 28)  # This exceeds the caches.
    workloads = []
    for dtype, shape, precision in _CPU_PRODUCTS if specs.is_cpu else _GPU_PRODUCTS:
        if device.supports(dtype):
            m, n, k = shape
            while max(m * n, m * k, k * n) * dtype.itemsize > room:
                m, n, k = (side // 2 if side == max(m, n, k) else side for side in (m, n, k))
            name = f"gemm {dtype} {m}x{n}x{k} {precision or ''}".strip()
            workloads.append(Workload(name, functools.partial(_gemm, dtype, m, n, k, precision)))
    for family, prepare, dtype in _STREAMS:
        if device.supports(dtype):
            size = 1 << (stream_bytes // dtype.itemsize).bit_length() - 1
            workloads.append(Workload(f"{family} {dtype}", functools.partial(prepare, dtype, size)))
    # Shrinking can make two workloads the same.
    return list({workload.name: workload for workload in workloads}.values())


def _gemm(dtype: DType, m: int, n: int, k: int, precision: Precision) -> list[Step]:
    a, b = _random((m, k), dtype, seed=0), _random((k, n), dtype, seed=1)
    rows, columns = _sample(m), _sample(n)
    expected = _wide(a[rows]) @ _wide(b[:, columns])
    tolerance = _tolerance(dtype, k, math.sqrt(k), _TF32_ROUNDOFF if precision == "tf32" else 0)
    run = functools.partial(blas.gemm, 1, clb.asarray(a), clb.asarray(b), 0, precision=precision)
    return [Step(run, (m, n), dtype, expected, tolerance, (rows, columns))]


def _elementwise(dtype: DType, size: int) -> list[Step]:
    x, sample = _random((size,), dtype), _sample(size, 1 << 16)
    run = functools.partial(blas.axpy, 2, clb.asarray(x))
    expected = 2 * _wide(x[sample]) + 1
    return [Step(run, x.shape, dtype, expected, _tolerance(dtype, 4, 1), sample, initial=1)]


def _reduction(dtype: DType, size: int) -> list[Step]:
    """One Config serves a whole array, its columns and its rows."""
    x = _random((size // 4096, 4096), dtype)
    operand, wide = clb.asarray(x), _wide(x)

    def step(axis: int | None) -> Step:
        expected = np.asarray(wide.sum(axis))
        terms = size // expected.size
        tolerance = _tolerance(dtype, terms, math.log2(size))
        run = functools.partial(clb.sum, operand, axis, None)
        return Step(run, expected.shape, dtype, expected, tolerance)

    return [step(axis) for axis in (None, 0, 1)]


def _fft(dtype: DType, size: int) -> list[Step]:
    x = _random((size,), dtype)

    def step(length: int) -> Step:
        signals, rows = x.reshape(-1, length), _sample(size // length, 16)
        operand, expected = clb.asarray(signals), np.fft.fft(_wide(signals[rows]))
        tolerance = _tolerance(dtype, length, math.log2(length))
        return Step(
            lambda out: fft.fft(operand, out=out), signals.shape, dtype, expected, tolerance, rows
        )

    return [step(length) for length in (256, 1024, 4096)]


def _random(shape: Shape, dtype: DType, seed: int = 0) -> HostArray:
    if dtype.kind == "c":
        pairs = _random((*shape, 2), np.finfo(dtype).dtype, seed)
        return pairs.view(dtype)[..., 0]
    generator = np.random.default_rng(seed)
    if dtype == FLOAT64:
        return generator.standard_normal(shape)
    return generator.standard_normal(shape, np.float32).astype(dtype, copy=False)


def _wide(x: HostArray) -> HostArray:
    return x.astype(np.promote_types(x.dtype, FLOAT64), copy=False)


def _sample(extent: int, count: int = 256) -> slice:
    """From the last index down. An odd step meets every place in a tile."""
    return slice(None, None, -(extent // count | 1))


def _tolerance(dtype: DType, terms: int, growth: float, input_roundoff: float = 0) -> float:
    """For a sum of Gaussian terms, whose error is `growth` roundings of the working precision."""
    stored, summed = (float(np.finfo(t).eps) / 2 for t in (dtype, np.promote_types(dtype, FLOAT32)))
    return 32 * math.sqrt(terms) * (growth * summed + stored / 2 + input_roundoff / 2)


_Product = tuple[DType, tuple[int, int, int], Precision]

_CPU_PRODUCTS: list[_Product] = [
    (dtype, (1024, 1024, 1024), None) for dtype in (FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)
]
_GPU_PRODUCTS: list[_Product] = [
    (FLOAT32, (4096, 4096, 4096), None),
    (FLOAT32, (1024, 1024, 1024), None),
    (FLOAT64, (4096, 4096, 4096), None),
    (FLOAT16, (4096, 4096, 4096), None),
    (FLOAT32, (512, 512, 512), None),
    (FLOAT32, (256, 256, 256), None),
    (FLOAT32, (4096, 4096, 4096), "plain"),
    (FLOAT32, (1024, 1024, 1024), "plain"),
    (FLOAT32, (4096, 4096, 4096), "tf32"),
    (FLOAT32, (8192, 8192, 64), None),
    (FLOAT32, (16, 8192, 8192), None),
    (FLOAT32, (8192, 16, 8192), None),
    (FLOAT32, (1 << 18, 64, 64), None),
    (FLOAT32, (1 << 18, 128, 128), None),
    (COMPLEX64, (2048, 2048, 2048), None),
    (COMPLEX128, (2048, 2048, 2048), None),
    (COMPLEX64, (2048, 2048, 2048), "plain"),
    (FLOAT32, (1536, 1536, 1536), None),
    (FLOAT16, (1024, 1024, 1024), None),
    (FLOAT64, (1024, 1024, 1024), None),
    (FLOAT64, (512, 512, 512), None),
    (FLOAT16, (512, 512, 512), None),
    (COMPLEX64, (512, 512, 512), None),
    (COMPLEX128, (512, 512, 512), None),
    (COMPLEX64, (512, 512, 512), "plain"),
]
_STREAMS: list[tuple[str, Callable[[DType, int], list[Step]], DType]] = [
    ("fft", _fft, COMPLEX64),
    ("reduction", _reduction, FLOAT32),
    ("elementwise", _elementwise, FLOAT32),
    ("fft", _fft, COMPLEX128),
    ("reduction", _reduction, FLOAT64),
    ("elementwise", _elementwise, FLOAT64),
    ("reduction", _reduction, COMPLEX64),
    ("elementwise", _elementwise, COMPLEX64),
    ("elementwise", _elementwise, FLOAT16),
]
