"""The C of every ufunc against NumPy. One build holds all the ufuncs of a dtype."""

import re

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.functions.ufuncs import OFFERED
from clblas_py.ops import elementwise, ufuncs
from clblas_py.ops.linker import define
from clblas_py.runtime.dtypes import C_NAMES, FLOAT32
from tests.support.checks import assert_equal, random, roundoff


def samples(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, 8, 31, 32, 64, -1, -2, -7]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max], dtype))
    if dtype.kind == "f":
        special = [0.0, -0.0, 1, -1, 2, -3, 0.5, 2.5, 0.1, 1e-6, np.inf, -np.inf, np.nan]
    else:
        cuts = [complex(real, imaginary) for real in (-2, 2) for imaginary in (0.0, -0.0)]
        special = [0, 1, 3, 2j, -2j, 0.5, 1e-6 + 1e-6j, 1.001 + 0.001j, *cuts]
    return np.append(special, 2 * random(5, dtype)).astype(dtype)


def run_all(chosen, x, y, pragma=""):
    """The results of ufuncs, from one kernel."""
    dtype, results, lines = x.dtype, [], []
    parameters = [f"{C_NAMES[dtype]} x", f"{C_NAMES[dtype]} y"]
    for index, ufunc in enumerate(chosen):
        result = ufunc.resolve_dtypes((dtype,) * ufunc.nin + (None,))[-1]
        results.append(clb.empty(np.broadcast_shapes(x.shape, y.shape), result))
        parameters.append(f"{C_NAMES[result]} *out{index}")
        lines.append(
            f"*out{index} = {ufuncs.c_name(ufunc, dtype)}({', '.join('xy'[: ufunc.nin])});"
        )
    needs = [pragma, *ufuncs.definitions((ufunc, dtype) for ufunc in chosen)]
    source = f"INLINE void py_all({', '.join(parameters)}) {{ {' '.join(lines)} }}"
    dtypes = (dtype, dtype, *(each.dtype for each in results))
    function = define("all", source, ["py_all"], dtypes, needs)
    inputs = [clb.asarray(each)._view for each in (x, y)]
    elementwise.run(function, inputs, [each._view for each in results])
    return [each.get() for each in results]


def expectation(ufunc, x, y):
    """NumPy's result, from double precision where it rounds, and where it has a meaning."""
    defined = np.ones(np.broadcast_shapes(x.shape, y.shape), bool)
    if x.dtype.kind in "iu" and ufunc is np.power:
        defined, y = defined & (y >= 0), np.maximum(y, 0)
    if x.dtype.kind in "iu" and ufunc is np.reciprocal:
        defined &= x != 0
    if x.dtype.kind == "c":
        x, y = x.astype(complex), y.astype(complex)
    expected = np.broadcast_to(ufunc(*(x, y)[: ufunc.nin]), defined.shape)
    return expected, defined & np.isfinite(expected) if x.dtype.kind == "c" else defined


def check_all(dtype):
    dtype = np.dtype(dtype)
    x, y = samples(dtype)[:, None], samples(dtype)
    chosen = [
        ufunc
        for ufunc in sorted(OFFERED, key=str)
        if any(loop.startswith(dtype.char * ufunc.nin + "-") for loop in ufunc.types)
    ]
    with np.errstate(all="ignore"):
        for ufunc, actual in zip(chosen, run_all(chosen, x, y), strict=True):
            expected, defined = expectation(ufunc, x, y)
            actual, expected = actual[defined], expected[defined]
            if actual.dtype.kind in "biu":
                np.testing.assert_array_equal(actual, expected, str(ufunc))
                continue
            rtol = 32 * roundoff(dtype)  # OpenCL allows its built-ins up to 16 ulp
            if dtype.kind == "c" and ufunc in (np.power, np.float_power):
                rtol *= 8  # the exponential magnifies the error of y * log(x)
            # NumPy's complex log1p rounds 1 + x, and logaddexp cancels.
            atol = (
                rtol if ufunc in (np.log1p, np.logaddexp, np.logaddexp2) else np.finfo(dtype).tiny
            )
            np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=str(ufunc))
            if dtype.kind == "f" and ufunc in (np.absolute, np.floor_divide, np.remainder):
                assert_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "uint16", "float32", "complex64"])
def test_ufuncs_match_numpy(dtype):
    check_all(dtype)


@pytest.mark.parametrize(
    "dtype", ["int16", "int32", "uint8", "uint32", "uint64", "float64", "complex128"]
)
def test_ufuncs_match_numpy_in_gpu_kernels(simulator, dtype):
    check_all(dtype)


def test_definitions_come_once_and_float16_shares_those_of_float32():
    half = np.dtype("float16")
    assert len(ufuncs.definitions([(np.square, half), (np.multiply, FLOAT32)])) == 2
    assert ufuncs.c_name(np.square, half) == "square_float32"
    with pytest.raises(TypeError, match="sqrt is not offered for int32"):
        ufuncs.definitions([(np.sqrt, np.dtype("int32"))])


def test_a_program_holds_only_the_functions_that_it_calls():
    for ufunc in OFFERED:
        for dtype in map(np.dtype, ["int32", "float32", "complex64"]):
            if any(loop.startswith(dtype.char * ufunc.nin + "-") for loop in ufunc.types):
                source = "".join(ufuncs.definitions([(ufunc, dtype)]))
                *helpers, last = re.findall(r"^INLINE \w+ (\w+)", source, re.MULTILINE)
                called = re.findall(r"(\w+_(?:int32|float32|complex64))\(", source)
                assert last == ufuncs.c_name(ufunc, dtype)
                assert set(called) == {*helpers, last}
                assert all(called.count(helper) > 1 for helper in helpers)
                assert "double" not in source


def test_a_function_without_inputs_stores_complex_as_bool(simulator):
    source = "INLINE void py_i(float2 *out) { *out = (float2)(0, 1); }"
    out = clb.zeros(3, bool)
    elementwise.run(define("i", source, ["py_i"], (np.dtype("complex64"),)), (), (out._view,))
    assert_equal(out, [True] * 3)


def test_a_failed_build_shows_the_log():
    function = define("f", "INLINE void py_f(float *out) { *out = missing; }", ["py_f"], (FLOAT32,))
    with pytest.raises(clb.DeviceError, match="missing"):
        elementwise.run(function, (), (clb.empty(1, "float32")._view,))
