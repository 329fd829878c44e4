"""Tests of whole arrays.

Returns
-------
Array, ndarray or scalar of bool
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import reducing_routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.shortcuts import shortcut
from clblas_py.functions.elementwise import isclose
from clblas_py.functions.reduction import reduction
from clblas_py.ops import reductions
from clblas_py.runtime.dtypes import BOOL

__all__ = ["all", "allclose", "any"]


@shortcut(reducing, 1)
@reducing_routine
def any(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether any element is nonzero, as `numpy.any`."""
    return reduction(call, reductions.ANY, x, axis, BOOL, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def all(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """Whether every element is nonzero, as `numpy.all`."""
    return reduction(call, reductions.ALL, x, axis, BOOL, out, keepdims)


@documented
def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose`.

    Returns
    -------
    bool
        The call waits for it.
    """
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))
