"""Sums, products, moments and extremes.

Shared parameters
-----------------
dtype : <accumulator>
ddof, correction : float
    Two names for what is taken from the number of elements before dividing by it.
include_initial : bool
    Whether the result starts with that of no elements, and so is longer by one.

Returns
-------
Array, ndarray or scalar
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import reducing_routine, routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along, into, part
from clblas_py.functions.creation import empty
from clblas_py.functions.reduction import reduction
from clblas_py.functions.views import moveaxis
from clblas_py.ops import reductions, scan
from clblas_py.runtime.dtypes import real_of, require_conversion, working
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.programs.variables import derive

__all__ = [
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


@shortcut(reducing, 1)
@reducing_routine
def sum(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The sum over all elements or along axes, as `numpy.sum`.

    Examples
    --------
    >>> x = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> print(clb.sum(x, axis=0).get())
    [4. 6.]
    >>> float(clb.sum(x))  # a 0-d Array, until float waits for it
    10.0
    """
    return reduction(call, reductions.SUM, x, axis, dtype, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def mean(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The mean over all elements or along axes, as `numpy.mean`."""
    return reduction(call, reductions.MEAN, x, axis, dtype, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def min(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`."""
    return reduction(call, reductions.MIN, x, axis, None, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def max(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`."""
    return reduction(call, reductions.MAX, x, axis, None, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def prod(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The product over all elements or along axes, as `numpy.prod`."""
    return reduction(call, reductions.PROD, x, axis, dtype, out, keepdims)


@routine
def _variance(call: Call, x: ArrayLike, axis: Any, dtype: DTypeOption, keepdims: bool) -> Any:
    return reduction(call, reductions.VARIANCE, x, axis, dtype, None, keepdims)


def _spread(
    name: str, x: Streamed, axis: Any, dtype: DTypeOption, out: Any, ddof: float, keepdims: bool
) -> Array:
    """The variance, or for "std" its root. float16 is rounded only at the end."""
    axes = as_axes(name, range(x.ndim) if axis is None else axis, x.ndim)
    wanted = (
        None
        if dtype is None and x.dtype.kind in "biu"
        else real_of(np.dtype(x.dtype if dtype is None else dtype))
    )
    work = None if wanted is None else working(wanted)
    result: Any = _variance(x.real, axes, work, keepdims)
    if x.dtype.kind == "c":
        result = xp.add(result, _variance(x.imag, axes, work, keepdims))
    if ddof := derive(float, ddof):
        count = math.prod(pick(x.shape, axes))
        result = xp.multiply(result, math.inf if count <= ddof else count / (count - ddof))
    result = xp.sqrt(result) if name == "std" else result
    return into(name, out, result if wanted == work else xp.positive(result, dtype=wanted))


@routine
def var(
    x: Streamed,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> Array:
    """The mean squared deviation from the mean, as `numpy.var`."""
    return _spread("var", x, axis, dtype, out, ddof or correction, keepdims)


@routine
def std(
    x: Streamed,
    /,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
) -> Array:
    """The square root of the variance, as `numpy.std`."""
    return _spread("std", x, axis, dtype, out, ddof or correction, keepdims)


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
    result = running = empty(shape, wanted, x.device)
    if include_initial:
        part(result, axis, 0)[...] = is_product
        running = part(result, axis, slice(1, None))
    source, target = (moveaxis(each, axis, -1)._view for each in (x, running))
    scan.scan("product" if is_product else "sum", source, target)
    return into(routine, out, result)


@routine
def cumsum(
    x: Array, /, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running sums, as `numpy.cumsum`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return _accumulated("cumsum", x, axis, dtype, out)


@routine
def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeOption = None,
    include_initial: bool = False,
) -> Array:
    """The running sums, as the array API standard has them.

    Parameters
    ----------
    axis : int, optional
        The axis to run along. Only a vector needs none.
    """
    return _accumulated("cumulative_sum", x, axis, dtype, None, include_initial)


@routine
def cumprod(
    x: Array, /, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running products, as `numpy.cumprod`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return _accumulated("cumprod", x, axis, dtype, out)


@routine
def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeOption = None,
    include_initial: bool = False,
) -> Array:
    """The running products, as the array API standard has them.

    Parameters
    ----------
    axis : int, optional
        The axis to run along. Only a vector needs none.
    """
    return _accumulated("cumulative_prod", x, axis, dtype, None, include_initial)
