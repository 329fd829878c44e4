"""The cases of kernels written in Python."""

import functools
import math
import runpy
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import clblas_py as clb
from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

_TILED_PRODUCT = """
kernel void product(global const float *a, global const float *b, global float *c, int n) {
    local float a_tile[16][16], b_tile[16][16];
    const int x = get_local_id(0), y = get_local_id(1);
    const int column = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (int front = 0; front < n; front += 16) {
        a_tile[y][x] = a[row * n + front + x];
        b_tile[y][x] = b[(front + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            total += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = total;
}"""


def polynomial(x: Any) -> Any:
    return 3 * x**2 + 2 * x + 1


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": lambda x, y: x + y,
    "polynomial": polynomial,
    "logit": lambda x: math.log(x / (1 - x)),
    "logistic": lambda x: 1 / (1 + math.exp(-x)),
}


def fused(name: str, bits: int, peer: str, target: float | None) -> Case:
    function, n = _FUNCTIONS[name], 1 << bits
    kernel, operands = clb.elementwise(function), function.__code__.co_argcount

    def inputs() -> tuple[np.ndarray, ...]:
        arrays = (random((n,), seed=seed) for seed in range(operands))
        return tuple(x / 16 + 0.5 if name == "logit" else x for x in arrays)

    def copy(torch: Any, x: Any, *_: Any) -> Any:
        """As many bytes as the function reads and writes."""
        if operands == 2:
            x[: n // 2].clone()
        return x.clone()

    theirs = copy if peer == "device copy" else lambda _, x: function(x)
    calls = {OURS: lambda _, *arrays: kernel(*arrays), peer: theirs}
    if peer == "cupy.fuse":
        fuse = functools.cache(lambda cupy: cupy.fuse(function))
        calls |= {peer: lambda cupy, x: fuse(cupy)(x), "CuPy": theirs}
    return Case(
        family="kernels",
        name=f"elementwise {name} 2^{bits}" + ("" if peer == "device copy" else ", fused"),
        target=target,
        work=4 * (operands + 1) * n / 1e9,
        unit="GB/s",
        inputs=inputs,
        exact=lambda *arrays: np.vectorize(function)(*(wide(x[:1024]) for x in arrays)),
        tolerance=4 * EPSILON,
        calls=calls,
        sample=slice(0, 1024),
    )


def tiled_product(n: int) -> Case:
    example = Path(__file__).parent.parent / "examples" / "tiled_product.py"
    in_python = runpy.run_path(str(example))["tiled_product"].over((n, n), (16, 16))
    in_c = functools.cache(
        lambda: clb.compile_opencl(_TILED_PRODUCT).product.over((n, n), (16, 16))
    )
    return Case(
        family="kernels",
        name=f"tiled product {n}, in Python",
        target=0.9,
        work=2 * n**3 / 1e9,
        unit="GFLOP/s",
        inputs=lambda: (random((n, n)), random((n, n), seed=1), random((n, n))),
        exact=lambda a, b, c: wide(a[-1]) @ wide(b),
        tolerance=EPSILON * math.sqrt(n),
        calls={
            OURS: lambda _, a, b, c: in_python(a, b, c) or c,
            "OpenCL C": lambda _, a, b, c: in_c()(a, b, c, n) or c,
        },
        sample=n - 1,
    )


def gpu_cases() -> Iterator[Case]:
    yield from (fused(name, 27, "device copy", 0.9) for name in _FUNCTIONS)
    yield fused("polynomial", 27, "cupy.fuse", None)
    yield tiled_product(2048)


def cpu_cases() -> Iterator[Case]:
    yield fused("polynomial", 24, "NumPy", 2.0)
