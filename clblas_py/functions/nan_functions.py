"""Reductions and running results that skip NaN.

Shared parameters
-----------------
dtype : <accumulator>
ddof, correction : float
    Two names for what is taken from the number of elements before dividing by it.
initial : number, optional
    One more element for each result. For an extreme, `where` or an empty axis needs it.
where : array_like of bool
    Which elements count. It broadcasts to the shape of `a`.
mean : array_like, optional
    The mean if it is known, in the shape that `keepdims` gives it.

Returns
-------
Array, ndarray or scalar
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import publish, routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.uploads import ArrayOrNumber
from clblas_py.functions import moments, searching, statistical
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import into, part
from clblas_py.functions.reduction import reduction
from clblas_py.ops import reductions

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def _replaced(a: Array, number: float) -> Array:
    return searching.where(a == a, a, number) if a.dtype.kind in "fc" else a


def _require_floats(routine: str, a: Array, dtype: DTypeOption, out: Any) -> None:
    for each in (dtype, getattr(out, "dtype", None)):
        if a.dtype.kind in "fc" and each is not None and np.dtype(each).kind not in "fc":
            raise TypeError(f"{routine}: the result may be NaN, so it can't be {np.dtype(each)}")


def _place(routine: str, a: Array, axis: int | None, out: Any, keepdims: bool) -> Array:
    seeks_least = routine == "nanargmin"
    search = searching.argmin if seeks_least else searching.argmax
    if a.dtype.kind not in "fc" or not a.size:
        return cast("Array", search(a, axis, out, keepdims=keepdims))
    places = search(_replaced(a, math.inf if seeks_least else -math.inf), axis, keepdims=keepdims)
    first = a[(0,) * a.ndim] if axis is None or not a.ndim else part(a, axis % a.ndim, 0)
    # A slice of NaN alone gives the place 0, so the second pass is rarely needed.
    if ((places.reshape(first.shape) == 0) & (first != first)).any() and (a != a).all(axis).any():
        raise ValueError(f"{routine}: a slice holds nothing but NaN")
    return into(routine, out, places)


def _in_one_pass(call: Call, a: ArrayLike, axis: Any, keepdims: bool) -> Any:
    return reduction(call, reductions.NANMEAN, a, axis, None, None, keepdims)


_mean_of_reals: Callable[..., Array] = publish(_in_one_pass, "nanmean")


@routine
def nansum(
    a: Array,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayOrNumber = None,
    where: Any = True,
) -> Array:
    """The sum with NaN taken for 0, as `numpy.nansum`.

    Examples
    --------
    >>> print(clb.nansum(clb.asarray([1, np.nan, 3])))
    4.0
    """
    return statistical.sum(_replaced(a, 0), axis, dtype, out, keepdims, initial, where)


@routine
def nanprod(
    a: Array,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayOrNumber = None,
    where: Any = True,
) -> Array:
    """The product with NaN taken for 1, as `numpy.nanprod`."""
    return statistical.prod(_replaced(a, 1), axis, dtype, out, keepdims, initial, where)


@routine
def nanmin(
    a: Array,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayOrNumber = None,
    where: Any = True,
) -> Any:
    """The least number, or NaN if there is none, as `numpy.nanmin`."""
    return xp.fmin.reduce(a, axis, None, out, keepdims, initial, where)


@routine
def nanmax(
    a: Array,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
    initial: ArrayOrNumber = None,
    where: Any = True,
) -> Any:
    """The greatest number, or NaN if there is none, as `numpy.nanmax`.

    Examples
    --------
    >>> print(clb.nanmax(clb.asarray([1, np.nan, 3])))
    3.0
    """
    return xp.fmax.reduce(a, axis, None, out, keepdims, initial, where)


@routine
def nanargmin(
    a: Array, axis: int | None = None, out: Output | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first least number. The call waits, since a slice of NaN alone raises.

    Parameters
    ----------
    axis : <one_axis>
    out : <indices_out>
    """
    return _place("nanargmin", a, axis, out, keepdims)


@routine
def nanargmax(
    a: Array, axis: int | None = None, out: Output | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first greatest number. The call waits, since a slice of NaN alone raises.

    Parameters
    ----------
    axis : <one_axis>
    out : <indices_out>
    """
    return _place("nanargmax", a, axis, out, keepdims)


@routine
def nanmean(
    a: Array,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The mean of the numbers, or NaN if there are none, as `numpy.nanmean`.

    Examples
    --------
    >>> print(clb.nanmean(clb.asarray([1, np.nan, 3])))
    2.0
    """
    if a.dtype.kind not in "fc":
        return statistical.mean(a, axis, dtype, out, keepdims, where=where)
    _require_floats("nanmean", a, dtype, out)
    if where is True and a.dtype.kind == "f" and dtype is None and out is None:
        return _mean_of_reals(a, axis, keepdims)
    return moments.masked_mean("nanmean", a, axis, dtype, out, keepdims, where)


@routine
def nanvar(
    a: Array,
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
    """The variance of the numbers, or NaN if they are too few, as `numpy.nanvar`."""
    _require_floats("nanvar", a, dtype, out)
    name = "nanvar" if a.dtype.kind in "fc" else "var"
    lost = moments.lost_degrees(name, ddof, correction)
    return moments.spread(name, a, axis, dtype, out, lost, keepdims, where, mean)


@routine
def nanstd(
    a: Array,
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
    """The standard deviation of the numbers, or NaN if they are too few, as `numpy.nanstd`."""
    _require_floats("nanstd", a, dtype, out)
    name = "nanstd" if a.dtype.kind in "fc" else "std"
    lost = moments.lost_degrees(name, ddof, correction)
    return moments.spread(name, a, axis, dtype, out, lost, keepdims, where, mean)


@routine
def nancumsum(
    a: Array, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running sums with NaN taken for 0, as `numpy.nancumsum`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return statistical.cumsum(_replaced(a, 0), axis, dtype, out)


@routine
def nancumprod(
    a: Array, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running products with NaN taken for 1, as `numpy.nancumprod`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return statistical.cumprod(_replaced(a, 1), axis, dtype, out)
