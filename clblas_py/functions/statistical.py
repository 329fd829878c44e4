"""Sums, products, moments and extremes.

Shared parameters
-----------------
dtype : <accumulator>
ddof, correction : float
    Two names for what is taken from the number of elements before dividing by it.
initial : number, optional
    One more element for each result. For `min` and `max`, `where` or an empty axis needs it.
where : array_like of bool
    Which elements count. It broadcasts to the shape of `a`.
mean : array_like, optional
    The mean if it is known, in the shape that `keepdims` gives it.
include_initial : bool
    Whether the result starts with that of no elements, and so is longer by one.

Returns
-------
Array, ndarray or scalar
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import reducing_routine, routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import ArrayOrNumber, Streamed
from clblas_py.functions import moments
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along, part
from clblas_py.functions.creation import empty
from clblas_py.functions.reduction import cast_into, reduction
from clblas_py.functions.views import moveaxis
from clblas_py.ops import reductions, scan
from clblas_py.runtime.dtypes import require_conversion

__all__ = [
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]


@shortcut(reducing, 1)
@reducing_routine
def sum(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """The sum over all elements or along axes, as `numpy.sum`.

    Examples
    --------
    >>> x = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> print(clb.sum(x, axis=0).get())
    [4. 6.]
    >>> float(clb.sum(x, where=x > 1))  # a 0-d Array, until float waits for it
    9.0
    """
    if initial is not None or where is not True:
        return xp.add.reduce(a, axis, dtype, out, keepdims, initial, where)
    return reduction(call, reductions.SUM, a, axis, dtype, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def prod(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """The product over all elements or along axes, as `numpy.prod`.

    Examples
    --------
    >>> print(clb.prod(clb.asarray([[1, 2], [3, 4]]), axis=1))
    [ 2 12]
    """
    if initial is not None or where is not True:
        return xp.multiply.reduce(a, axis, dtype, out, keepdims, initial, where)
    return reduction(call, reductions.PROD, a, axis, dtype, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def min(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`.

    Examples
    --------
    >>> x = clb.asarray([3, -1, 2])
    >>> print(clb.min(x), clb.min(x, where=x > 0, initial=9))
    -1 2
    """
    if initial is not None or where is not True:
        return xp.minimum.reduce(a, axis, None, out, keepdims, initial, where)
    return reduction(call, reductions.MIN, a, axis, None, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def max(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`.

    Examples
    --------
    >>> print(clb.max(clb.asarray([[1, 5], [3, 4]]), axis=0))
    [3 5]
    """
    if initial is not None or where is not True:
        return xp.maximum.reduce(a, axis, None, out, keepdims, initial, where)
    return reduction(call, reductions.MAX, a, axis, None, out, keepdims)


@routine
def ptp(
    a: Streamed, axis: ShapeLike | None = None, out: Output | None = None, keepdims: bool = False
) -> Any:
    """The greatest element minus the least, as `numpy.ptp`.

    Examples
    --------
    >>> print(clb.ptp(clb.asarray([4, 9, 2])))
    7
    """
    return xp.subtract(max(a, axis, keepdims=keepdims), min(a, axis, keepdims=keepdims), out)


@shortcut(reducing, 1)
@reducing_routine
def mean(
    call: Call,
    a: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """The mean over all elements or along axes, as `numpy.mean`.

    Examples
    --------
    >>> print(clb.mean(clb.asarray([[1, 2], [3, 5]]), axis=1))
    [1.5 4. ]
    """
    if where is not True or (dtype is not None and np.dtype(dtype).kind in "biu"):
        return moments.mean(a, axis, dtype, out, keepdims, where)
    return reduction(call, reductions.MEAN, a, axis, dtype, out, keepdims)


@routine
def var(
    a: Streamed,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: ArrayOrNumber = None,
    correction: float | None = None,
) -> Array:
    """The mean squared deviation from the mean, as `numpy.var`.

    Examples
    --------
    >>> print(clb.var(clb.asarray([1, 3]), ddof=1))
    2.0
    """
    lost = moments.lost_degrees("var", ddof, correction)
    return moments.spread("var", a, axis, dtype, out, lost, keepdims, where, mean)


@routine
def std(
    a: Streamed,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: ArrayOrNumber = None,
    correction: float | None = None,
) -> Array:
    """The square root of the variance, as `numpy.std`.

    Examples
    --------
    >>> print(clb.std(clb.asarray([[1, 2], [3, 6]]), axis=0))
    [1. 2.]
    """
    lost = moments.lost_degrees("std", ddof, correction)
    return moments.spread("std", a, axis, dtype, out, lost, keepdims, where, mean)


def _accumulated(
    routine: str,
    x: Array,
    axis: int | None,
    dtype: DTypeOption,
    out: Any,
    include_initial: bool = False,
) -> Array:
    if routine.startswith("cumulative") and axis is None and x.ndim > 1:
        raise ValueError(f"{routine}: x has shape {x.shape}, so axis must be given")
    x, axis = flat_or_along(routine, x if x.ndim else x[None], axis)
    default = promotion.accumulator(x.device, x.dtype, getattr(out, "dtype", None))
    wanted, is_product = np.dtype(default if dtype is None else dtype), routine.endswith("prod")
    require_conversion(x.dtype, wanted, routine, "x")
    shape = [n + (include_initial and i == axis) for i, n in enumerate(x.shape)]
    result = running = empty(shape, wanted, device=x.device)
    if include_initial:
        part(result, axis, 0)[...] = is_product
        running = part(result, axis, slice(1, None))
    source, target = (moveaxis(each, axis, -1)._view for each in (x, running))
    scan.scan("product" if is_product else "sum", source, target)
    return cast_into(routine, out, result)


@routine
def cumsum(
    a: Array, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running sums, as `numpy.cumsum`.

    Parameters
    ----------
    axis : <along_or_flat>

    Examples
    --------
    >>> print(clb.cumsum(clb.asarray([1, 2, 3])))
    [1 3 6]
    """
    return _accumulated("cumsum", a, axis, dtype, out)


@routine
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums, as the array API standard has them.

    Parameters
    ----------
    axis : int, optional
        The axis to run along. Only a vector needs none.
    """
    return _accumulated("cumulative_sum", x, axis, dtype, out, include_initial)


@routine
def cumprod(
    a: Array, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running products, as `numpy.cumprod`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return _accumulated("cumprod", a, axis, dtype, out)


@routine
def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products, as the array API standard has them.

    Parameters
    ----------
    axis : int, optional
        The axis to run along. Only a vector needs none.
    """
    return _accumulated("cumulative_prod", x, axis, dtype, out, include_initial)
