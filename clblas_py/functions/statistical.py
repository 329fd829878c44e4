"""Sums, means and extremes."""

from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.call import Call, Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.functions.reduction import reduction


@routine
def sum(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The sum over all elements or along axes, as `numpy.sum`."""
    return reduction(call, x, axis, dtype, out, keepdims)


@routine
def mean(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The mean over all elements or along axes, as `numpy.mean`."""
    return reduction(call, x, axis, dtype, out, keepdims)


@routine
def min(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`."""
    return reduction(call, x, axis, None, out, keepdims)


@routine
def max(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`."""
    return reduction(call, x, axis, None, out, keepdims)
