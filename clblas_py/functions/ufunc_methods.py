"""The work of a ufunc's `reduce`, `accumulate`, `reduceat` and `outer`.

Each routine takes the ufunc's name, which a recording can have in its key.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import publish, routine
from clblas_py.core.uploads import ArrayOrNumber
from clblas_py.functions import searching, statistical, ufunc_names, utility
from clblas_py.functions.composing import one_axis, part
from clblas_py.functions.creation import empty
from clblas_py.functions.masking import mask_for
from clblas_py.functions.reduction import cast_into, reduced_axes, reduced_shape, reduction
from clblas_py.functions.ufuncs import Ufunc, refuse_negative_integers
from clblas_py.functions.views import moveaxis
from clblas_py.ops import reduce as reduce_op
from clblas_py.ops import reductions, scan, segments, ufuncs
from clblas_py.ops.linker import Function
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.programs.variables import decide

_SAME_AS: dict[str, Any] = {
    "add": statistical.sum,
    "multiply": statistical.prod,
    "maximum": statistical.max,
    "minimum": statistical.min,
    "logical_and": utility.all,
    "logical_or": utility.any,
}


def named(name: str) -> Ufunc:
    return cast("Ufunc", getattr(ufunc_names, name))


def function_of(name: str, loop: tuple[DType, ...], terms: Array) -> Function:
    """The ufunc in C. `terms` are all that it will get as its second operand."""
    if name == "power" and terms.size:
        refuse_negative_integers(loop[1], terms._view)
    return named(name).function(loop)


def can_regroup(name: str, dtype: DType) -> bool:
    """A product of floats stays in order, or else a part of it could overflow."""
    return name in ufuncs.ASSOCIATIVE and (name != "multiply" or dtype.kind not in "fc")


def _loop(name: str, x: Array, dtype: DTypeOption, out: Any) -> tuple[DType, ...]:
    return promotion.numpy_fold(named(name).model, x.device, x.dtype, dtype, out)


def _uniform_loop(name: str, x: Array, dtype: DTypeOption, out: Any) -> tuple[DType, ...]:
    if len({*(loop := _loop(name, x, dtype, out))}) > 1:
        raise TypeError(f"{name} can't take its own result of {loop[2]} for its second operand")
    return loop


def _only_axis(routine: str, x: Array, axis: Any) -> int:
    if not x.ndim:
        raise TypeError(f"{routine}: the array must have at least one axis")
    if len(axes := reduced_axes(routine, axis, x.ndim)) != 1:
        raise ValueError(f"{routine}: there must be one axis, got {axis!r} for shape {x.shape}")
    return one_axis(routine, x, axes[0])


def reduce(
    name: str, array: Any, axis: Any, dtype: Any, out: Any, keepdims: bool, initial: Any, where: Any
) -> Any:
    if name in _SAME_AS and initial is None and where is True and dtype is None:
        options = {"keepdims": keepdims} if out is None else {"keepdims": keepdims, "out": out}
        return _SAME_AS[name](array, axis, **options)
    return _reduce(name, array, axis, dtype, out, keepdims, initial, where)


@routine
def _reduce(
    name: str,
    array: Array,
    axis: Any,
    dtype: DTypeOption,
    out: Output | None,
    keepdims: bool,
    initial: ArrayOrNumber,
    where: Any,
) -> Array:
    loop, axes = _loop(name, array, dtype, out), reduced_axes(name, axis, array.ndim)
    is_empty, start = 0 in pick(array.shape, axes), None
    mask = None if where is True else mask_for(name, where, array)
    if initial is not None:
        start = empty((), loop[0], device=array.device)
        start[()] = initial
    elif named(name).identity is None and (is_empty or mask is not None):
        raise ValueError(f"{name} has no identity, so with `where` or no elements, pass `initial`")
    shape = reduced_shape(array.shape, axes, keepdims)
    if name not in ufuncs.ASSOCIATIVE:
        if len(axes) > 1:
            raise ValueError(f"{name} depends on the order, so it takes one axis, got {axis!r}")
        return cast_into(name, out, _in_order(name, loop, array, axes, start, mask).reshape(shape))
    work = loop[0]
    if is_empty:
        result = empty(shape, work, device=array.device)
        result[...] = np.array(named(name).identity).astype(work) if start is None else start
        return cast_into(name, out, result)
    if mask is not None:
        neutral = work.type(ufuncs.neutral(name, work))
        array = searching.where(mask, array.astype(work, copy=False), neutral)
    # The plain sum starts from 0, which would hide an initial -0.
    is_signed = name == "add" and work.kind in "fc" and decide(_is_negative_zero, initial)
    result = _regrouped(array, name, is_signed, axes, work, keepdims)
    return cast_into(name, out, result if start is None else named(name)(start, result))


def _is_negative_zero(number: Any) -> bool:
    is_zero = isinstance(number, float | complex | np.inexact) and number == 0
    return bool(is_zero and np.signbit(number.real))


def _in_any_order(
    call: Call, x: ArrayLike, name: str, is_fold: bool, axes: Any, work: DType, keepdims: bool
) -> Any:
    what = reductions.fold(name) if is_fold else reductions.of_ufunc(name, work)
    return reduction(call, what, x, axes, work, None, keepdims)


_regrouped = publish(_in_any_order, "reduce")


def _in_order(
    name: str,
    loop: tuple[DType, ...],
    x: Array,
    axes: tuple[int, ...],
    start: Array | None,
    mask: Array | None,
) -> Array:
    def as_rows(each: Array) -> Array:
        return moveaxis(each, axes[0], 0) if axes else each[None]

    rows = as_rows(x)
    if start is None:
        start, rows = rows[0, ...], rows[1:]
    result, selected = empty(rows.shape[1:], loop[0], device=x.device), None
    result[...] = start.astype(loop[0], copy=False)
    if mask is not None:
        selected = as_rows(mask)._view
    segments.reduce(function_of(name, loop, rows), rows._view, result._view, selected)
    return result


@routine
def accumulate(name: str, array: Array, axis: Any, dtype: DTypeOption, out: Output | None) -> Array:
    loop, along = _uniform_loop(name, array, dtype, out), _only_axis("accumulate", array, axis)
    if name in ("add", "multiply"):
        running = statistical.cumsum if name == "add" else statistical.cumprod
        return cast_into(name, out, running(array, along, loop[0]))
    result = empty(array.shape, loop[0], device=array.device)
    if name in ufuncs.ASSOCIATIVE:
        scan.scan(name, *(moveaxis(each, along, -1)._view for each in (array, result)))
    # The first element stays as it is, where hypot or gcd with the identity would drop its sign.
    part(result, along, slice(1))[...] = part(array, along, slice(1)).astype(loop[0], copy=False)
    if name not in ufuncs.ASSOCIATIVE:
        rows, target = moveaxis(array, along, 0)[1:], moveaxis(result, along, 0)
        segments.accumulate(function_of(name, loop, rows), rows._view, target._view)
    return cast_into(name, out, result)


@routine
def reduceat(
    name: str, array: Array, indices: Array, axis: Any, dtype: DTypeOption, out: Output | None
) -> Array:
    loop, along = _uniform_loop(name, array, dtype, out), _only_axis("reduceat", array, axis)
    if indices.ndim != 1:
        raise ValueError(f"reduceat: indices must be a vector, got shape {indices.shape}")
    if indices.size and indices.dtype.kind not in "biu":
        raise TypeError(f"reduceat: indices must be integers, got {indices.dtype}")
    length = array.shape[along]

    def require_in_range(extremes: Any) -> None:
        for index in map(int, extremes):
            if not 0 <= index < length:
                raise IndexError(f"reduceat: index {index} is outside an axis of length {length}")

    shape = (*array.shape[:along], indices.size, *array.shape[along + 1 :])
    result = empty(shape, loop[0], device=array.device)
    if indices.size:
        reduce_op.check_range(indices._view, require_in_range)
        rows, target = moveaxis(array, along, 0), moveaxis(result, along, 0)
        function, starts = function_of(name, loop, rows[1:]), indices.astype(INT64)._view
        segments.reduceat(function, can_regroup(name, loop[0]), rows._view, target._view, starts)
    return cast_into(name, out, result)


@routine
def outer(name: str, A: Array, B: Array, out: Any = None, **options: Any) -> Any:
    column = A[(..., *[np.newaxis] * B.ndim)]
    return named(name)(column, B, **options, **({} if out is None else {"out": out}))
