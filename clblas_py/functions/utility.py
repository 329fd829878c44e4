"""Tests of whole arrays.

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

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import reducing_routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.shortcuts import shortcut
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.elementwise import isclose
from clblas_py.functions.reduction import reduction
from clblas_py.ops import reductions
from clblas_py.runtime.dtypes import BOOL

__all__ = ["all", "allclose", "any"]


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
    """
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))
