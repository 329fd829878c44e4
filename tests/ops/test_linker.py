"""Elementwise functions of any origin and dtype share one program."""

import math

import numpy as np

import clblas_py as clb
from clblas_py import fft
from clblas_py.functions.ufuncs import OFFERED
from clblas_py.ops import elementwise, expressions, ufuncs
from clblas_py.ops.lapack import scaling
from clblas_py.ops.linker import define, link
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64
from tests.support.checks import assert_equal, random

DTYPES = [*map(np.dtype, ["bool", "int8", "uint64", "float16", "f4", "f8", "c8", "c16"])]


def translated(function, *arguments):
    """The Function of a user's Python."""
    user = clb.elementwise(function)
    return user._declare(user._new_call(), user._bind(arguments, {}), [])[0].product


def fused(function, dtype):
    x = clb.empty(1, dtype)._view
    return expressions.fuse([expressions.Apply(function, (x, x), 0, dtype)])[0]


def every_ufunc(dtype):
    for ufunc in sorted(OFFERED, key=str):
        for loop in ufunc.types:
            if all(np.dtype(code) == dtype for code in loop[: ufunc.nin]):
                dtypes = tuple(map(np.dtype, loop.replace("->", "")))
                yield ufuncs.function(ufunc.__name__, dtypes)


def test_functions_of_every_kind_and_dtype_build_together():
    functions = [scaling._function(FLOAT32), scaling._function(FLOAT64)]
    for dtype in DTYPES:
        functions += every_ufunc(dtype)
        functions += [elementwise.blas_function("axpy", dtype, 2, 1)]
        functions += [elementwise.blas_function("rot", dtype, 2, 2)]
        functions += [fused(ufuncs.function("add", (dtype,) * 3), dtype)]
    shift = 3
    for x in (np.ones(1, "float32"), np.ones(1, "float64")):
        functions += [
            translated(lambda x: (x + shift, clb.fma(x, x, x)), x),
            translated(lambda x: (np.float16(x), clb.fma(x, x, x)), x),
            translated(lambda x, n: math.sin(x) * n**n, x, 2),
            translated(lambda x, u: x * (int(u) - 1), x, np.ones(1, "uint64")),
        ]
    assert len({each.name for each in functions}) == len(set(functions))
    source = "INLINE void one(float *out) { *out = 1; }"
    out = clb.zeros(2, "float32")
    elementwise.run(define("one", source, ["one"], (FLOAT32,), [link(functions)]), (), (out._view,))
    assert_equal(out, [1, 1])


def test_a_shared_definition_comes_once_and_before_its_users():
    square = ufuncs.function("square", (FLOAT32,) * 2)
    multiply = ufuncs.function("multiply", (FLOAT32,) * 3)
    source = link([square, multiply, fused(multiply, FLOAT32), square])
    assert source.count("float multiply_float32(") == source.count(multiply.name + "\n") == 1
    assert source.index("float multiply_float32(") < source.index("float square_float32(")
    assert (square.label, multiply.label) == ("square", "multiply")


def test_a_load_and_a_store_callback_share_definitions(simulator, capsys):
    def step(x):
        return fft.fft(x * 2) * 3

    x, compiled = clb.asarray(random((2, 16), "complex64")), clb.compile(step)
    compiled.describe(x)
    assert "multiply multiply" in capsys.readouterr().out
    expected = step(x).get()
    for _ in range(3):
        assert_equal(compiled(x), expected)
