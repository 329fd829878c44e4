"""NumPy's indexing, to read and to assign.

Shared parameters
-----------------
indices : array_like of ints
    The places to take. A negative one counts from the end.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import ArrayScalar, element, scalar_if_0d
from clblas_py.core.call import Call, Output, is_complex
from clblas_py.core.host import NUMBERS, as_host_array, require_plain_data
from clblas_py.core.operand import Operand
from clblas_py.core.routine import routine
from clblas_py.core.shape_rules import gathering
from clblas_py.core.shapes import select, select_if_basic
from clblas_py.core.shortcuts import shortcut
from clblas_py.functions.composing import flat_or_along, into
from clblas_py.functions.creation import arange, asarray
from clblas_py.functions.mask_positions import positions, remembered_positions
from clblas_py.ops import elementwise, gather, reduce, ufuncs
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import BOOL, COMPLEX128, INT64, DType, require_conversion
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import Shape, broadcast_shapes, dense_strides, pick
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.variables import derive

__all__ = ["take", "take_along_axis"]


class _Index(NamedTuple):
    """An array in a key, and the axes that it indexes. Only a mask has other than one."""

    operand: Operand
    axes: range


def get_item(array: Array, key: tuple[Any, ...], basic: View | None) -> Array:
    """`basic` is the 0-d view that the key picks, if it is a basic one."""
    if basic is not None:
        return Array(basic) if Ellipsis in key else element(basic)
    if len(key) == 1 and _is_vector_of_places(key[0], array._view):
        places, view = key[0], array._view
        reduce.check_range(places._view, functools.partial(_require_in_range, view.shape[0]))
        return _rows(places if _can_stay(places._view, view) else _as_int64(places), array)
    has_ellipsis = any(item is Ellipsis for item in key)
    if any(map(is_array, key)):
        with Call("indexing", converts=True) as call:
            view, indices = parsed(call, call.input("the Array", array).view, key)
            picked = Array(gather.gather(places_of(view, indices)))
        is_view = all(
            type(x.operand.given) is ArrayScalar and x.operand.dtype != BOOL for x in indices
        )
        if is_view and (picked.ndim or has_ellipsis):
            raise dry_run.NeedsData("it takes a view at an index that is on the device")
    else:
        picked = Array(select(array._view, key))
        if not picked.ndim and not has_ellipsis:
            return element(picked._view)
        if any(type(item) is Array or isinstance(item, np.ndarray) for item in key):
            picked = picked.copy()
    return picked if has_ellipsis else scalar_if_0d(picked)


def _is_vector_of_places(item: Any, view: View) -> bool:
    if type(item) is not Array or item.device is not view.device or not view.shape:
        return False
    return item.ndim == 1 and item.size > 0 and item.dtype.kind in "iu"


@shortcut(gathering)
def _rows(indices: Array, array: Array) -> Array:
    """The simplest gather takes the short way to the tape."""
    return Array(gather.gather(gather.Places(array._view, range(1), indices._view)))


@shortcut()
def _as_int64(indices: Array) -> Array:
    return Array(elementwise.duplicate(indices._view, INT64))


def set_item(array: Array, key: tuple[Any, ...], value: Any) -> None:
    value = _stacked(value) if isinstance(value, list | tuple) else value
    target = select_if_basic(array._view, key)
    if target is None and not any(map(is_array, key)):
        target = select(array._view, key)
    if target is not None:
        is_done = type(value) is Array and value._view.coincides(target)  # as after `x[key] += y`
        if not (is_done and target.is_writable):
            _assign(value, out=Array(target))
        return
    with Call("assignment", converts=True) as call:
        view, indices = parsed(call, call.output("the Array", array).view, key)
        source = _declare_value(call, value, array.dtype)
        if len(indices) == 1 and indices[0].operand.dtype == BOOL and not source.shape:
            _fill_where(view, indices[0], _placed(call, source, (), array.dtype))
            return
        places = places_of(view, indices)
        if places.indices.size > gather.MOST_SCATTERED and not places.are_distinct:
            raise ValueError(f"assignment: at most 2^32 indices, got {places.indices.size:,}")
        gather.scatter(_placed(call, source, places.shape, array.dtype), places)


def _fill_where(view: View, mask: _Index, value: View) -> None:
    """It needs no count of the places, and so doesn't wait for the device."""
    condition = select(
        _on_device(view, mask.operand), (..., *[None] * (len(view.shape) - mask.axes.stop))
    )
    function = ufuncs.function("where", (BOOL, *[view.dtype] * 3))
    elementwise.run(function, (condition, value, view), (view,))


@routine
def assignment(call: Call, value: ArrayLike, out: Output) -> None:
    target = call.output("the Array", out).view
    if value.__class__ in NUMBERS:
        if is_complex(value):
            require_conversion(COMPLEX128, target.dtype, call.name, "the value")
        number = derive(functools.partial(_assigned, target.dtype), value)
        elementwise.fill(target, number)
        return
    source = _placed(call, _declare_value(call, value, target.dtype), target.shape, target.dtype)
    if not source.coincides(target):
        elementwise.copy(source, target)


_assign = shortcut()(assignment)


def _assigned(dtype: DType, number: Any) -> Any:
    """As NumPy assigns a number. It refuses NaN and what is out of range for an integer."""
    if dtype.kind in "fc":
        return dtype.type(number)
    element = np.empty((), dtype)
    element[()] = number
    return element[()]


def _declare_value(call: Call, value: Any, dtype: DType) -> Operand:
    host = None if isinstance(value, Array) else as_host_array(call.name, "the value", value, dtype)
    operand = call.input("the value", value, host)
    require_conversion(operand.dtype, dtype, call.name, "the value")
    if type(value) is ArrayScalar and dtype.kind in "iu" and not np.can_cast(value.dtype, dtype):
        transfers.check(operand.view, lambda number: _assigned(dtype, number[()]))
    elif host is not None and not host.shape and value.__class__ not in NUMBERS:
        require_plain_data(call.name, "the value", value)
    return operand


def _placed(call: Call, value: Operand, shape: Shape, dtype: DType) -> View:
    """What is assigned, as a view that broadcasts to `shape`."""
    spare = max(len(value.shape) - len(shape), 0)
    pairs = zip(value.shape[::-1], shape[::-1] + (1,) * spare, strict=False)
    if any(n not in (1, wanted) for n, wanted in pairs):
        raise ValueError(f"assignment: can't broadcast shape {value.shape} to {shape}")
    call.place({value: dtype})
    return value.view.restrided(value.shape[spare:], value.view.strides[spare:])


def _stacked(value: Any) -> Any:
    """A list that holds Arrays becomes one Array, with no trip through the host."""
    is_nested = isinstance(value, list | tuple) and first_array(value) is not None
    return asarray(value) if is_nested else value


def is_array(item: Any) -> bool:
    """A 0-d array of integers is a plain index, unless it can't be read on the host."""
    if isinstance(item, Array | np.ndarray):
        return (
            bool(item.shape)
            or item.dtype == BOOL
            or (isinstance(item, Array) and dry_run.is_active())
        )
    return isinstance(item, list | tuple | range | bool | np.bool_)


def parsed(call: Call, view: View, key: tuple[Any, ...]) -> tuple[View, list[_Index]]:
    """The view that the rest of a key picks, with the indexed axes side by side; and its arrays."""
    arrays = {
        i: call.input("an index", _stacked(item)) for i, item in enumerate(key) if is_array(item)
    }
    ranks = {i: len(x.shape) if x.dtype == BOOL else 1 for i, x in arrays.items()}
    basic = [
        y for i, x in enumerate(key) for y in ([slice(None)] * ranks[i] if i in ranks else [x])
    ]
    picked = select(view, tuple(basic))
    widths = [ranks.get(i, x is None or isinstance(x, slice)) for i, x in enumerate(key)]
    hidden = len(picked.shape) - sum(widths)
    widths = [hidden if x is Ellipsis else width for x, width in zip(key, widths, strict=True)]
    indexed = [sum(widths[:i]) + axis for i in arrays for axis in range(ranks[i])]

    # NumPy puts the indices' axes first if anything stands between the arrays and integers.
    picks = [i for i, x in enumerate(key) if not (x is None or x is ... or isinstance(x, slice))]
    start = sum(widths[: min(arrays)]) if picks[-1] - picks[0] < len(picks) else 0
    others = [axis for axis in range(len(picked.shape)) if axis not in indexed]
    picked, indices = picked.transposed(others[:start] + indexed + others[start:]), []
    for i, operand in arrays.items():
        axes = range(start, start := start + ranks[i])
        if operand.dtype == BOOL and operand.shape != pick(picked.shape, axes):
            raise IndexError(
                f"a mask of shape {operand.shape} doesn't fit axes of {pick(picked.shape, axes)}"
            )
        indices.append(_Index(operand, axes))
    return picked, indices


def places_of(view: View, indices: list[_Index]) -> gather.Places:
    extents = [math.prod(pick(view.shape, axes)) for _, axes in indices]
    flat = [
        _masked(view, x) if x.dtype == BOOL else _checked(view, x, extent)
        for (x, _), extent in zip(indices, extents, strict=True)
    ]
    axes = range(indices[0].axes.start, indices[-1].axes.stop)
    if len(indices) == 1 and indices[0].operand.dtype == BOOL:
        return gather.Places(view, axes, flat[0], are_distinct=True)
    if len(flat) == 1 and _can_stay(flat[0], view):
        return gather.Places(view, axes, flat[0])
    return gather.Places(view, axes, _raveled(flat, extents))


def _can_stay(indices: View, array: View) -> bool:
    """Whether `ops.gather` can take the indices as they are."""
    is_in_order = indices.strides == dense_strides(indices.shape)
    return indices.dtype == INT64 and is_in_order and not indices.may_overlap(array)


def _raveled(indices: Sequence[View], extents: Sequence[int]) -> View:
    """One index that counts through several axes, as `ops.gather` takes it."""
    if (shape := broadcast_shapes(*(x.shape for x in indices))) is None:
        raise IndexError(f"the indices must broadcast, got shapes {[x.shape for x in indices]}")
    flat = pool.empty(indices[0].device, shape, INT64)
    function = ufuncs.function("ravel_index", (INT64,) * 4)
    for turn, (index, extent) in enumerate(zip(indices, extents, strict=True)):
        elementwise.run(function, (flat if turn else np.int64(0), index, np.int64(extent)), (flat,))
    return flat


def _masked(beside: View, mask: Operand) -> View:
    """A mask on the host is a constant, so even a compiled function can count it now."""
    if mask.host is not None:
        with dry_run.inside(None):
            return positions(_on_device(beside, mask))
    return remembered_positions(mask.view)


def _on_device(beside: View, operand: Operand, dtype: DType = BOOL) -> View:
    return (
        operand.view
        if operand.host is None
        else transfers.upload(beside.device, operand.host, dtype)
    )


def _checked(beside: View, operand: Operand, extent: int) -> View:
    """Integers that are in range. Checking those on the device waits, unless it has been done."""
    size = math.prod(operand.shape)
    if operand.dtype.kind not in "iu" and (size or operand.has_own_dtype):
        raise TypeError(
            f"an array that is an index must hold integers or bools, got {operand.dtype}"
        )
    if size and operand.host is None:
        reduce.check_range(operand.view, functools.partial(_require_in_range, extent))
    elif size and operand.host is not None:
        _require_in_range(extent, [operand.host.min(), operand.host.max()])
    return _on_device(beside, operand, INT64)


def _require_in_range(extent: int, extremes: Iterable[Any]) -> None:
    for index in extremes:
        if not -extent <= int(index) < extent:
            raise IndexError(f"index {index} is out of bounds for an axis of length {extent}")


def take_unchecked(x: Array, axis: int, indices: Any) -> Array:
    """For an Array of indices that are known to be in range. It doesn't wait for the device."""
    return Array(gather.gather(places_at(x, range(axis, axis + 1), indices)))


def places_at(x: Array, axes: range, indices: Array) -> gather.Places:
    """For indices that count through some axes in C order, and are known to be in range."""
    flat = indices._view
    if not _can_stay(flat, x._view):
        flat = _raveled([flat], [math.prod(pick(x.shape, axes))])
    return gather.Places(x._view, axes, flat)


def in_range(routine: str, indices: Array, extent: int, mode: str) -> Array:
    """Indices once `mode` has been applied. With "raise" it waits, and they may be negative."""
    if indices.size and indices.dtype.kind not in "biu":
        raise TypeError(f"{routine}: indices must be integers, got {indices.dtype}")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{routine}: mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    if indices.dtype.kind != "u":
        indices = indices.astype(INT64, copy=False)
    if mode == "raise" or not extent:
        if indices.size:
            reduce.check_range(indices._view, functools.partial(_require_in_range, extent))
        return indices
    last = np.array(extent - 1, "uint64" if indices.dtype.kind == "u" else INT64)
    return indices.clip(0, last) if mode == "clip" else indices % (last + 1)


@routine
def take(
    a: Array,
    indices: Array,
    axis: int | None = None,
    out: Output | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Array:
    """The elements at some places along an axis.

    Parameters
    ----------
    axis : <along_or_flat>
    mode : {"raise", "wrap", "clip"}
        What an index out of range does. Only "raise" waits for the device. With "clip", a negative
        index means the first element.

    Examples
    --------
    >>> print(clb.take(clb.arange(5) * 10, [4, 0, 7], mode="clip"))
    [40  0 40]
    """
    a, axis = flat_or_along("take", a if a.ndim else a[None], axis)
    inside = in_range("take", indices, a.shape[axis], mode)
    if mode == "raise" and not axis and _is_vector_of_places(inside, a._view):
        return into("take", out, a[inside])  # Indexing has a quicker way to the tape.
    return into("take", out, take_unchecked(a, axis, inside))


@routine
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> Array:
    """The elements that indices name within each row along an axis, as those of `argsort` do.

    Parameters
    ----------
    axis : <along_or_flat>
    """
    arr, axis = flat_or_along("take_along_axis", arr, axis)
    checked = checked_along("take_along_axis", arr, axis, indices)
    return take_along_unchecked(arr, axis, checked)


def checked_along(routine: str, x: Array, axis: int, indices: Array) -> Array:
    if indices.ndim != x.ndim:
        raise ValueError(f"{routine}: indices must have {x.ndim} axes, got {indices.ndim}")
    if indices.dtype.kind not in "iu":
        raise IndexError(f"{routine}: indices must be integers, got {indices.dtype}")
    with Call(routine) as call:
        view, given = call.input("arr", x).view, call.input("indices", indices)
        return Array(_checked(view, given, x.shape[axis]))


def take_along_unchecked(x: Array, axis: int, indices: Array) -> Array:
    return Array(gather.gather(places_along(x, axis, indices)))


def places_along(x: Array, axis: int, indices: Array) -> gather.Places:
    every = [
        indices if i == axis else arange(n, device=x.device).reshape((n, *[1] * (x.ndim - 1 - i)))
        for i, n in enumerate(x.shape)
    ]
    return gather.Places(x._view, range(x.ndim), _raveled([each._view for each in every], x.shape))


def unravel(flat: Any, shape: Shape) -> tuple[Array, ...]:
    """The index along each axis, from int64 that count in C order and are in range."""
    indices = []
    for extent in shape[:0:-1]:
        indices.append(flat % extent)
        flat = flat // extent
    return (flat, *indices[::-1])[: len(shape)]
