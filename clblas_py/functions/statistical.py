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

from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import reducing_routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along, into, on_arrays, part
from clblas_py.functions.creation import empty
from clblas_py.functions.reduction import reduction
from clblas_py.functions.views import moveaxis
from clblas_py.ops import reduce, scan
from clblas_py.runtime.dtypes import INT64, DType, available, real_of, require_conversion, working
from clblas_py.runtime.memory.layout import pick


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
    return reduction(call, x, axis, dtype, out, keepdims)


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
    return reduction(call, x, axis, dtype, out, keepdims)


@reducing_routine
def min(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`."""
    return reduction(call, x, axis, None, out, keepdims)


@reducing_routine
def max(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`."""
    return reduction(call, x, axis, None, out, keepdims)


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
    return reduction(call, x, axis, dtype, out, keepdims)


def _variance(
    routine: str, x: Array, axis: Any, dtype: DTypeOption, ddof: float, keepdims: bool
) -> tuple[Array, DType]:
    """In the working dtype, and the dtype of the result."""
    axes = as_axes(routine, range(x.ndim) if axis is None else axis, x.ndim)
    default = x.dtype if x.dtype.kind in "fc" else x.device.default_float
    wanted = real_of(default if dtype is None else np.dtype(dtype))
    if wanted.kind != "f":
        raise TypeError(f"{routine}: dtype must be a float, got {wanted}")
    shape, parts = [n for i, n in enumerate(x.shape) if i not in axes], []
    for reals in (x.real, x.imag) if x.dtype.kind == "c" else (x,):
        parts.append(empty(shape, working(wanted), x.device))
        reduce.reduce(
            "variance", working(wanted), (reals._view,), tuple(sorted(axes)), parts[-1]._view
        )
    result = parts[0] + parts[1] if len(parts) > 1 else parts[0]
    if ddof:
        count = math.prod(pick(x.shape, axes))
        result = result * (count / (count - ddof) if count > ddof else math.inf)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape)]
    return result.reshape(kept) if keepdims else result, wanted


@on_arrays
def var(
    x: Array,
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
    result, wanted = _variance("var", x, axis, dtype, ddof or correction, keepdims)
    return into("var", out, result.astype(wanted, copy=False))


@on_arrays
def std(
    x: Array,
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
    result, wanted = _variance("std", x, axis, dtype, ddof or correction, keepdims)
    return into("std", out, xp.sqrt(result).astype(wanted, copy=False))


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
    default = {"b": INT64, "i": INT64, "u": np.dtype(np.uint64)}.get(x.dtype.kind, x.dtype)
    if isinstance(out, Array | np.ndarray):
        default = available(np.promote_types(x.dtype, out.dtype), x.device.specs.fp64)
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


@on_arrays
def cumsum(
    x: Array, /, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running sums, as `numpy.cumsum`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return _accumulated("cumsum", x, axis, dtype, out)


@on_arrays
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


@on_arrays
def cumprod(
    x: Array, /, axis: int | None = None, dtype: DTypeOption = None, out: Output | None = None
) -> Array:
    """The running products, as `numpy.cumprod`.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    return _accumulated("cumprod", x, axis, dtype, out)


@on_arrays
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
