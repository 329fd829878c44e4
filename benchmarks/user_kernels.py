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


def _example(file: str, name: str) -> Any:
    return runpy.run_path(str(Path(__file__).parent.parent / "examples" / f"{file}.py"))[name]


def tiled_product(n: int) -> Case:
    in_python = _example("tiled_product", "tiled_product").over((n, n), (16, 16))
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


@clb.kernel
def _gather(x: Any, places: Any, y: Any) -> None:
    y[clb.global_id(0)] = x[places[clb.global_id(0)]]


def checks(name: str, kernel: Any, over: Any, inputs: Any, exact: Any, sample: Any) -> Case:
    """A kernel with its default checks beside itself with none. Its last operand is the result."""

    def launch(checked: bool | None) -> Callable[..., Any]:
        run = kernel.over(*over, checked=checked)
        return lambda _, *arrays: run(*arrays) or arrays[-1]

    return Case(
        family="checked calls",
        name=f"{name}, checked",
        target=0.87,
        work=1,
        unit="ms",
        inputs=inputs,
        exact=exact,
        tolerance=EPSILON * 2048**0.5,
        calls={OURS: launch(None), "unchecked": launch(False)},
        sample=sample,
    )


def _checked_cases() -> Iterator[Case]:
    n, side, first = 1 << 26, 2048, slice(0, 1024)
    yield checks(
        f"tiled product {side}",
        _example("tiled_product", "tiled_product"),
        ((side, side), (16, 16)),
        lambda: tuple(random((side, side), seed=seed) for seed in range(3)),
        lambda a, b, c: wide(a[-1]) @ wide(b),
        side - 1,
    )
    yield checks(
        "k-means' assignment 2^22",
        _example("k_means", "assign"),
        (n // 16,),
        lambda: (random((n // 16, 8)), random((32, 8), seed=1), np.zeros(n // 16, "int32")),
        lambda x, centres, _: ((wide(x[first, None]) - centres) ** 2).sum(2).argmin(1),
        first,
    )
    yield checks(
        "gather 2^26",
        _gather,
        (n,),
        lambda: (random((n,)), np.arange(n)[::-1].copy(), np.zeros(n, "float32")),
        lambda x, places, _: x[places[first]],
        first,
    )


def gpu_cases() -> Iterator[Case]:
    yield from (fused(name, 27, "device copy", 0.9) for name in _FUNCTIONS)
    yield fused("polynomial", 27, "cupy.fuse", None)
    yield tiled_product(2048)
    yield from _checked_cases()


def cpu_cases() -> Iterator[Case]:
    yield fused("polynomial", 24, "NumPy", 2.0)
