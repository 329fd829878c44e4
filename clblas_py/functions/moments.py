"""The work of `mean`, `var` and `std`, and of their twins that skip NaN."""

import math
from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.methods import package
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_axes
from clblas_py.core.uploads import Streamed
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.masking import mask_for
from clblas_py.functions.reduction import cast_into, reduction
from clblas_py.ops import reductions
from clblas_py.runtime.dtypes import DType, complex_of, real_of, working
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.programs.variables import derive


def lost_degrees(routine: str, ddof: float, correction: float | None) -> float:
    if correction is not None and ddof != 0:
        raise ValueError(f"{routine}: pass either ddof or correction, not both")
    return derive(float, ddof if correction is None else correction)


def _axes(routine: str, x: Streamed, axis: Any) -> tuple[int, ...]:
    return as_axes(routine, range(x.ndim) if axis is None else axis, x.ndim)


def _counted(routine: str, x: Array, where: Any) -> Array | None:
    """The mask of the elements that count, or None if all do."""
    mask = None if where is True else mask_for(routine, where, x)
    if routine.startswith("nan"):
        return x == x if mask is None else mask & (x == x)
    return mask


def _total(x: Array, mask: Array | None, axes: Any, dtype: DType, keepdims: bool) -> Any:
    terms = x if mask is None else package.where(mask, x, x.dtype.type(0))
    return package.sum(terms, axes, dtype, keepdims=keepdims)


def _count(x: Array, mask: Array | None, axes: Any, keepdims: bool) -> Any:
    if mask is None:
        return math.prod(pick(x.shape, axes))
    return package.sum(mask, axes, keepdims=keepdims)


def masked_mean(
    name: str, x: Array, axis: Any, dtype: DTypeOption, out: Any, keepdims: bool, where: Any
) -> Array:
    """float16 is rounded only at the end."""
    axes, mask = _axes(name, x, axis), _counted(name, x, where)
    wanted = promotion.inexact(x.dtype, x.device) if dtype is None else promotion.requested(dtype)
    work = working(wanted)
    if dtype is None and hasattr(out, "dtype"):
        wanted = work = promotion.accumulator(x.device, work, out.dtype)
    total, count = _total(x, mask, axes, work, keepdims), _count(x, mask, axes, keepdims)
    if work.kind in "iu" and not x.device.specs.fp64:  # float32 would lose digits.
        count = package.asarray(count, f"{work.kind}8", device=x.device)
        average = (total - xp.fmod(total, count)) // count
    else:
        average = total / count
    return cast_into(name, out, average.astype(wanted, copy=False))


@routine
def mean(
    a: Array, axis: Any, dtype: DTypeOption, out: Output | None, keepdims: bool, where: Any
) -> Array:
    return masked_mean("mean", a, axis, dtype, out, keepdims, where)


@routine
def _variance(call: Call, x: ArrayLike, axis: Any, dtype: DTypeOption, keepdims: bool) -> Any:
    return reduction(call, reductions.VARIANCE, x, axis, dtype, None, keepdims)


@routine
def _nanvar(call: Call, x: ArrayLike, axis: Any, dtype: DTypeOption, keepdims: bool) -> Any:
    return reduction(call, reductions.NANVARIANCE, x, axis, dtype, None, keepdims)


def spread(
    name: str,
    x: Streamed,
    axis: Any,
    dtype: DTypeOption,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: Any,
    center: Any,
) -> Array:
    """The variance, or its root if the name ends in "std". float16 is rounded only at the end."""
    axes = _axes(name, x, axis)
    wanted = None if x.dtype.kind in "biu" else real_of(x.dtype)
    if dtype is not None:
        wanted = promotion.requested(dtype)
    work = None if wanted is None else working(real_of(wanted))
    is_plain = where is True and center is None
    if is_plain and not name.startswith("nan"):
        result: Any = _variance(x.real, axes, work, keepdims)
        if x.dtype.kind == "c":
            result = xp.add(result, _variance(x.imag, axes, work, keepdims))
        if ddof:
            count = math.prod(pick(x.shape, axes))
            result = xp.multiply(result, math.inf if count <= ddof else count / (count - ddof))
    elif is_plain and x.dtype.kind == "f":
        result = _nanvar(x, axes, work, keepdims)
        if ddof:
            counts = package.sum(x == x, axes, keepdims=keepdims)
            factor = package.where(counts > ddof, counts / (counts - ddof), math.nan)
            result = xp.multiply(result, factor, dtype=result.dtype)
    else:
        result = _in_two_passes(name, package.asarray(x), axes, work, ddof, keepdims, where, center)
    result = xp.sqrt(result) if name.endswith("std") else result
    if wanted is not None and wanted != result.dtype:
        result = xp.positive(result, dtype=wanted)
    return cast_into(name, out, result)


def _in_two_passes(
    name: str,
    x: Array,
    axes: tuple[int, ...],
    real: DType | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    center: Any,
) -> Any:
    real = x.device.default_float if real is None else real
    if real.kind != "f":
        raise TypeError(f"{name}: can't work in {real}; choose a float dtype")
    work, mask = complex_of(real) if x.dtype.kind == "c" else real, _counted(name, x, where)
    count = _count(x, mask, axes, True)
    if center is None:
        center = (_total(x, mask, axes, work, True) / count).astype(work, copy=False)
    gap = xp.subtract(x, center, dtype=promotion.common(x.device, x.dtype, work))
    squares = gap.real * gap.real + gap.imag * gap.imag if gap.dtype.kind == "c" else gap * gap
    total = _total(squares, mask, axes, real, keepdims)
    degrees = (count if mask is None else count.reshape(total.shape)) - ddof
    if name.startswith("nan"):
        return (total / package.where(degrees > 0, degrees, math.nan)).astype(real, copy=False)
    return (total / xp.maximum(degrees, 0)).astype(real, copy=False)
