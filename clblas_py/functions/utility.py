"""Tests of whole arrays."""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.functions.elementwise import isclose
from clblas_py.functions.reduction import reduction
from clblas_py.runtime.dtypes import BOOL


@routine
def any(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether any element is nonzero, as `numpy.any`."""
    return reduction(call, x, axis, BOOL, out, keepdims)


@routine
def all(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether every element is nonzero, as `numpy.all`."""
    return reduction(call, x, axis, BOOL, out, keepdims)


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose`."""
    result = all(isclose(a, b, rtol, atol, equal_nan))
    return result if isinstance(result, Array) else bool(result)
