"""Tests of whole arrays, and of the kinds of their elements.

Shared parameters
-----------------
where : array_like of bool
    Which elements count. It broadcasts to the shape of `a`.
a1, a2 : array_like
    The two to compare.

Returns
-------
Array, ndarray or scalar of bool
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array, first_array
from clblas_py.core.call import Call, Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import reducing_routine, routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import asarray
from clblas_py.functions.elementwise import isclose
from clblas_py.functions.reduction import reduction
from clblas_py.ops import reductions
from clblas_py.runtime.dtypes import BOOL
from clblas_py.runtime.memory.layout import Shape, broadcast_shapes

__all__ = [
    "all",
    "allclose",
    "any",
    "array_equal",
    "array_equiv",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
]


@shortcut(reducing, 1)
@reducing_routine
def any(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether any element is nonzero, as `numpy.any`.

    Examples
    --------
    >>> print(clb.any(clb.asarray([[0, 0], [0, 2]]), axis=1))
    [False  True]
    """
    if where is not True:
        return xp.logical_or.reduce(a, axis, BOOL, out, keepdims, where=where)
    return reduction(call, reductions.ANY, a, axis, BOOL, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def all(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether every element is nonzero, as `numpy.all`.

    Examples
    --------
    >>> bool(clb.all(clb.asarray([1, 2]) > 0))
    True
    """
    if where is not True:
        return xp.logical_and.reduce(a, axis, BOOL, out, keepdims, where=where)
    return reduction(call, reductions.ALL, a, axis, BOOL, out, keepdims)


@documented
def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere, as `numpy.allclose`.

    Returns
    -------
    bool
        The call waits for it.

    Examples
    --------
    >>> clb.allclose(clb.asarray([0.1]) * 3, 0.3)
    True
    """
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def _shape_of(value: Any) -> Shape | None:
    """The result is None for what equals no array of numbers: None, a string or a ragged list."""
    if value is None or isinstance(value, str | bytes):
        return None
    try:
        return np.shape(value) if first_array(value) is None else asarray(value).shape
    except ValueError:
        return None


@routine
def _are_equal(a1: Streamed, a2: Streamed, equal_nan: bool) -> Any:
    matches = xp.equal(a1, a2)
    if equal_nan:
        matches = xp.logical_or(matches, xp.logical_and(xp.isnan(a1), xp.isnan(a2)))
    return all(matches)


@documented
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements, as `numpy.array_equal`.

    Parameters
    ----------
    equal_nan : bool
        Whether two NaNs count as equal.

    Returns
    -------
    bool
        The call waits for it.

    Examples
    --------
    >>> clb.array_equal(clb.arange(2), [0, 1])
    True
    """
    shape = _shape_of(a1)
    return shape is not None and shape == _shape_of(a2) and bool(_are_equal(a1, a2, equal_nan))


@documented
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays broadcast, and then have the same elements, as `numpy.array_equiv`.

    Returns
    -------
    bool
        The call waits for it.
    """
    first, second = _shape_of(a1), _shape_of(a2)
    if first is None or second is None or broadcast_shapes(first, second) is None:
        return False
    return bool(_are_equal(a1, a2, False))


@routine
def iscomplex(x: Array) -> Array:
    """Where the imaginary part is not zero, as `numpy.iscomplex`."""
    return x.imag != 0


@routine
def isreal(x: Array) -> Array:
    """Where the imaginary part is zero, as `numpy.isreal`."""
    return x.imag == 0


def _equals_infinity(routine: str, x: Streamed, infinity: float, out: Any) -> Any:
    if x.dtype.kind == "c":
        raise TypeError(f"{routine}: a complex infinity has no sign, but x is {x.dtype}")
    return xp.equal(x, infinity, out=out)


@routine
def isposinf(x: Streamed, out: Output | None = None) -> Any:
    """Where a real number is +inf, as `numpy.isposinf`."""
    return _equals_infinity("isposinf", x, math.inf, out)


@routine
def isneginf(x: Streamed, out: Output | None = None) -> Any:
    """Where a real number is -inf, as `numpy.isneginf`."""
    return _equals_infinity("isneginf", x, -math.inf, out)
