"""Assignment, and indexing by an integer array along one axis."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import mapping
from clblas_py.core.array import Array
from clblas_py.core.call import Call, is_complex
from clblas_py.core.host import NUMBERS, as_host_array
from clblas_py.core.operand import Operand
from clblas_py.core.routine import routine
from clblas_py.core.shapes import select
from clblas_py.ops import elementwise, gather, reduce
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import COMPLEX128, INT64, DType, require_conversion
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import View


class _Places(NamedTuple):
    view: View
    axis: int
    indices: View


def get_item(array: Array, key: Any) -> Array:
    key = key if isinstance(key, tuple) else (key,)
    if _only_slices(key):
        return Array(select(array._view, key))
    if any(map(_is_array, key)):
        with Call("indexing") as call:
            return Array(gather.gather(*_places(call, call.input("the Array", array), key)))
    picked = Array(select(array._view, key))
    is_element = picked.ndim == 0 and not any(item is Ellipsis for item in key)
    has_0d_array = any(isinstance(item, np.ndarray | Array) for item in key)
    return picked.copy() if is_element or has_0d_array else picked


def set_item(array: Array, key: Any, value: Any) -> None:
    key = key if isinstance(key, tuple) else (key,)
    if _only_slices(key) or not any(map(_is_array, key)):
        assignment(Array(select(array._view, key)), value)
        return
    with Call("assignment") as call:
        target, source = call.output("the Array", array), _declare_value(call, value, array.dtype)
        places = _places(call, target, key)
        if places.indices.size > gather.MOST_SCATTERED:
            raise ValueError(f"assignment: at most 2^32 indices, got {places.indices.size:,}")
        gather.scatter(_placed(call, source, gather.list_shape(*places), array.dtype), *places)


@routine
def assignment(call: Call, array: Array, value: ArrayLike) -> None:
    target = call.output("the Array", array).view
    if value.__class__ in NUMBERS:
        if is_complex(value):
            require_conversion(COMPLEX128, target.dtype, call.name, "the value")
        elementwise.apply("copy", target.dtype, (mapping.rounded(value, target.dtype),), (target,))
        return
    source = _placed(call, _declare_value(call, value, target.dtype), target.shape, target.dtype)
    if not (source.dtype == target.dtype and source.coincides(target)):  # as after `x[key] += y`
        elementwise.copy(source, target)


def _declare_value(call: Call, value: Any, dtype: DType) -> Operand:
    host = None if isinstance(value, Array) else as_host_array(call.name, "the value", value, dtype)
    operand = call.input("the value", value, host)
    require_conversion(operand.dtype, dtype, call.name, "the value")
    return operand


def _placed(call: Call, value: Operand, shape: Shape, dtype: DType) -> View:
    """What is assigned, as a view that broadcasts to `shape`."""
    spare = max(len(value.shape) - len(shape), 0)
    pairs = zip(value.shape[::-1], shape[::-1] + (1,) * spare, strict=False)
    if any(n not in (1, wanted) for n, wanted in pairs):
        raise ValueError(f"assignment: can't broadcast shape {value.shape} to {shape}")
    call.place({value: dtype})
    return value.view.restrided(value.shape[spare:], value.view.strides[spare:])


def _only_slices(key: tuple[Any, ...]) -> bool:
    """Whether the key is of the commonest kind, which takes no further checks."""
    for item in key:
        if type(item) is not slice:
            return False
    return bool(key)


def _is_array(item: Any) -> bool:
    if type(item) is Array and dry_run.is_active():  # Even a 0-d one can't be read on the host.
        return True
    return isinstance(item, list | tuple | range) or getattr(item, "shape", ()) != ()


def _places(call: Call, array: Operand, key: tuple[Any, ...]) -> _Places:
    """What a key with an array in it names."""
    found = [position for position, item in enumerate(key) if _is_array(item)]
    if len(found) > 1:
        raise TypeError(f"an Array takes at most one array as an index, got {len(found)}")
    (at,) = found
    view = select(array.view, (*key[:at], slice(None), *key[at + 1 :]))
    keeps_axis = [item is None or isinstance(item, slice) for item in key]
    axis = sum(keeps_axis[:at])
    if any(item is Ellipsis for item in key[:at]):
        axis = len(view.shape) - 1 - sum(keeps_axis[at:])
    # NumPy puts the axes of the indices first if anything stands between them and an integer.
    picks = [i for i, item in enumerate(key) if not keeps_axis[i] and item is not Ellipsis]
    if picks[-1] - picks[0] >= len(picks):
        others = (each for each in range(len(view.shape)) if each != axis)
        view, axis = view.transposed((axis, *others)), 0
    return _Places(view, axis, _checked_indices(call, key[at], view.shape[axis]))


def _checked_indices(call: Call, given: Any, extent: int) -> View:
    """Indices as `ops.gather` takes them. Checking those on the device waits for it."""
    operand, device = call.input("index", given), call.device
    data = operand.view if operand.host is None else operand.host
    if data.dtype.kind not in "iu" and (data.size or operand.has_own_dtype):
        raise TypeError(
            f"an array that is an index must hold integers, got {data.dtype}; "
            "to choose by a mask, use where()"
        )

    def require_in_range(extremes: Iterable[Any]) -> None:
        for index in extremes:
            if not -extent <= int(index) < extent:
                raise IndexError(f"index {index} is out of bounds for an axis of length {extent}")

    if data.size and isinstance(data, View):
        transfers.check(_extremes(data), require_in_range)
    elif operand.host is not None and data.size:
        require_in_range([operand.host.min(), operand.host.max()])
    if not isinstance(data, View):
        return transfers.upload(device, np.ascontiguousarray(data), INT64)
    indices = pool.empty(device, data.shape, INT64)
    elementwise.copy(data, indices)
    return indices


def _extremes(view: View) -> View:
    both, axes = pool.empty(view.device, (2,), view.dtype), tuple(range(len(view.shape)))
    for place, operation in enumerate(("min", "max")):
        reduce.reduce(operation, view.dtype, (view,), axes, select(both, (place,)))
    return both
