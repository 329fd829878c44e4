"""NumPy's ufuncs as functions of OpenCL C: `ufuncs.cl.j2`."""

import functools
import re
from collections.abc import Iterable

import numpy as np

from clblas_py.ops.elementwise import Function
from clblas_py.runtime.dtypes import C_NAMES, DType, working
from clblas_py.runtime.templates import render

_NAMES = """
    add subtract multiply divide floor_divide remainder fmod power float_power negative positive
    absolute fabs sign signbit copysign heaviside conjugate square reciprocal sqrt cbrt hypot
    maximum minimum fmax fmin equal not_equal less less_equal greater greater_equal
    exp exp2 expm1 log log2 log10 log1p logaddexp
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh
    degrees radians rad2deg deg2rad rint floor ceil trunc isnan isinf isfinite
    logical_and logical_or logical_xor logical_not
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
"""
SUPPORTED: frozenset[np.ufunc] = frozenset(getattr(np, name) for name in _NAMES.split())
COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}

_CALL = re.compile(rf"\b(\w+)_({'|'.join(map(str, C_NAMES))})\(")


def c_name(ufunc: np.ufunc, dtype: DType) -> str:
    """The name of the function for inputs that all have `dtype`."""
    return f"{ufunc.__name__}_{working(dtype)}"


def definitions(uses: Iterable[tuple[np.ufunc, DType]]) -> str:
    """The C of these functions, each once and after those that it calls."""
    sources: dict[str, str] = {}

    def define(ufunc: np.ufunc, dtype: DType) -> None:
        source = _definition(ufunc, working(dtype))
        for callee in _callees(source):
            define(*callee)
        sources[c_name(ufunc, dtype)] = source

    for use in uses:
        define(*use)
    return "\n".join(sources.values())


@functools.cache
def function(name: str, dtypes: tuple[DType, ...]) -> Function:
    """A ufunc or another function of `ufuncs_map.cl.j2`, for the inputs' and output's dtypes."""
    source = render("ufuncs_map", name=name, dtypes=[working(dtype) for dtype in dtypes])
    return Function(f"py_{name}", f"{definitions(_callees(source))}\n{source}", dtypes)


def _callees(source: str) -> list[tuple[np.ufunc, DType]]:
    calls = _CALL.findall(source.partition("{")[2])
    return [(getattr(np, name), np.dtype(dtype)) for name, dtype in calls]


@functools.cache
def _definition(ufunc: np.ufunc, dtype: DType) -> str:
    for loop in ufunc.types if ufunc in SUPPORTED else ():
        inputs, result = loop.split("->")
        if all(np.dtype(code) == dtype for code in inputs):
            parameters = {"name": ufunc.__name__, "arity": ufunc.nin, "result": np.dtype(result)}
            return render("ufuncs", dtype=dtype, **parameters)
    raise TypeError(f"{ufunc.__name__} is not offered for {dtype}")
