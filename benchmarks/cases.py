"""What is measured. In each case the first peer is the one that the target refers to."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

from benchmarks import (
    functions,
    layouts,
    linalg,
    products,
    programs,
    small_calls,
    sparse,
    structured,
    transfers,
    transforms,
    user_kernels,
)
from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS


def _clblast_axpy(clblast: Any, x: Any, y: Any) -> Any:
    clblast.axpy(x.queue, x.size, x, y, alpha=0.5)
    return y


def _cublas_axpy(cupy: Any, x: Any, y: Any) -> Any:
    cupy.cublas.axpy(0.5, x, y)
    return y


@functools.cache
def _bare_kernel(context: cl.Context) -> cl.Kernel:
    source = """kernel void axpy(int n, float a, global const float *x, global float *y) {
        int i = get_global_id(0);
        if (i < n) y[i] += a * x[i];
    }"""
    kernel = cl.Kernel(cl.Program(context, source).build(), "axpy")
    kernel.set_scalar_arg_dtypes([np.int32, np.float32, None, None])
    return kernel


def _bare_axpy(_: Any, x: Any, y: Any) -> Any:
    if not hasattr(x, "launch"):
        arguments = (x.queue, x.shape, (256,), x.size, 0.5, x.data, y.data)
        x.launch = functools.partial(_bare_kernel(x.context), *arguments)
    x.launch()
    return y


def axpy(name: str, n: int, target: float, others: dict[str, Any]) -> Case:
    return Case(
        family="level 1",
        name=name,
        target=target,
        work=12 * n / 1e9,
        unit="GB/s",
        inputs=lambda: (random((n,)), random((n,), seed=1)),
        exact=lambda x, y: 0.5 * wide(x[:1024]) + y[:1024],
        tolerance=EPSILON,
        calls={OURS: lambda clb, x, y: clb.blas.saxpy(0.5, x, y), **others},
        sample=slice(0, 1024),
        updates=True,
    )


def reduction(
    name: str, shape: tuple[int, ...], operands: int, target: float, exact: Any, calls: Any
) -> Case:
    def inputs() -> tuple[np.ndarray, ...]:
        """The dot product of independent vectors cancels, so its relative error would be chance."""
        x = random(shape)
        return (x, x + random(shape, seed=1)) if operands == 2 else (x,)

    return Case(
        family="level 1",
        name=name,
        target=target,
        work=4 * operands * math.prod(shape) / 1e9,
        unit="GB/s",
        inputs=inputs,
        exact=exact,
        tolerance=EPSILON * math.prod(shape) ** 0.25,
        calls=calls,
    )


def _exact_dot(x: np.ndarray, y: np.ndarray) -> Any:
    return np.einsum("i,i", x, y, dtype=np.float64)


def _sum(name: str, shape: tuple[int, ...], axis: int | None, target: float) -> Case:
    calls = {OURS: lambda clb, x: clb.sum(x, axis), "torch": lambda _, x: x.sum(axis)}
    return reduction(name, shape, 1, target, lambda x: x.sum(axis, np.float64), calls)


def gpu_cases(seed: int = 0) -> Iterator[Case]:
    yield from programs.gpu_cases()
    yield from products.gpu_cases(seed)
    yield from structured.gpu_cases()
    n = 1 << 28
    yield axpy("saxpy 2^28", n, 0.97, {"cuBLAS": _cublas_axpy, "CLBlast": _clblast_axpy})
    for name, operands, exact in (
        ("dot", 2, _exact_dot),
        ("nrm2", 1, lambda x: np.sqrt(_exact_dot(x, x))),
        ("asum", 1, lambda x: np.abs(x).sum(dtype=np.float64)),
        ("iamax", 1, lambda x: np.abs(x).argmax()),
    ):
        calls = {
            OURS: lambda clb, *x, name=name: getattr(clb.blas, name)(*x),
            "cuBLAS": lambda cupy, *x, name=name: getattr(cupy.cublas, name)(*x),
        }
        title = "isamax" if name == "iamax" else f"s{name}"
        yield reduction(f"{title} 2^28", (n,), operands, 0.97, exact, calls)
    yield _sum("sum 2^28", (n,), None, 0.97)
    for axis in (0, 1):
        yield _sum(f"sum 16384^2, axis {axis}", (16384, 16384), axis, 0.9)
    yield axpy("saxpy 1024, one call", 1024, 0.5, {"bare launch": _bare_axpy})
    yield from small_calls.gpu_cases()
    yield from transforms.gpu_cases()
    yield from functions.cases(on_gpu=True)
    yield from layouts.gpu_cases()
    yield from user_kernels.gpu_cases()
    yield from transfers.gpu_cases()
    yield from linalg.gpu_cases(seed)
    yield from sparse.cases(True, seed)


def cpu_cases(seed: int = 0) -> Iterator[Case]:
    yield from programs.cpu_cases()
    yield from products.cpu_cases()
    yield from structured.cpu_cases()
    n = 1 << 24
    others = {"SciPy": lambda scipy, x, y: scipy.linalg.blas.saxpy(x, y, a=0.5)}
    yield axpy("saxpy 2^24", n, 0.9, others | {"CLBlast": _clblast_axpy})
    for case in (
        *(structured.gemv(False, "s", 16384, 16384, order, 0.9) for order in "CF"),
        axpy("saxpy 2^28", 1 << 28, 0.9, others),
    ):
        yield replace(case, family="beyond the cache")
    calls = {
        OURS: lambda clb, x, y: clb.blas.sdot(x, y),
        "SciPy": lambda scipy, x, y: scipy.linalg.blas.sdot(x, y),
    }
    yield reduction("sdot 2^24", (n,), 2, 0.8, _exact_dot, calls)
    yield from transforms.cpu_cases()
    yield from functions.cases(on_gpu=False)
    yield from layouts.cpu_cases()
    yield from user_kernels.cpu_cases()
    yield from transfers.growth_cases(1024)
    yield from linalg.cpu_cases(seed)
    yield from sparse.cases(False, seed)
