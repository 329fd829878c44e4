"""Assignment, and indexing by an integer array along one axis."""

import operator
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core.array import COUNTERPARTS, Array
from clblas_py.core.host import as_host_array, has_own_dtype
from clblas_py.core.mapping import WEAK_TYPES, common_device
from clblas_py.core.shapes import select
from clblas_py.ops import elementwise, gather, reduce
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64, DType, require_conversion
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Shape, View


class _Places(NamedTuple):
    view: View
    axis: int
    indices: View


def _get(array: Array, key: Any) -> Array:
    key = key if isinstance(key, tuple) else (key,)
    if places := _places(array, key):
        return Array(gather.gather(*places))
    picked = Array(select(array._view, key))
    is_element = picked.ndim == 0 and not any(item is Ellipsis for item in key)
    has_0d_array = any(isinstance(item, np.ndarray | Array) for item in key)
    return picked.copy() if is_element or has_0d_array else picked


def _set(array: Array, key: Any, value: Any) -> None:
    key = key if isinstance(key, tuple) else (key,)
    device = common_device("assignment", (array, value))
    array._view.require_writable("assignment", "the Array")
    if places := _places(array, key):
        if places.indices.size > gather.MOST_SCATTERED:
            raise ValueError(f"assignment: at most 2^32 indices, got {places.indices.size:,}")
        gather.scatter(_values(value, gather.list_shape(*places), array.dtype, device), *places)
        return
    target = select(array._view, key)
    if type(value) in (bool, *WEAK_TYPES) or isinstance(value, np.number | np.bool_):
        require_conversion(np.result_type(value, 0.0), array.dtype, "assignment", "the value")
        elementwise.fill(target, array.dtype.type(value))
        return
    source = _values(value, target.shape, array.dtype, device)
    if not (source.dtype == target.dtype and source.coincides(target)):  # as after `x[key] += y`
        elementwise.copy(source, target)


def _values(value: Any, shape: Shape, dtype: DType, device: Device) -> View:
    """What is assigned, as a view that broadcasts to `shape`."""
    if isinstance(value, Array):
        data = value._view
        require_conversion(data.dtype, dtype, "assignment", "the value")
    else:
        data = pool.upload(device, as_host_array("assignment", "the value", value, dtype), dtype)
    spare = max(len(data.shape) - len(shape), 0)
    pairs = zip(data.shape[::-1], shape[::-1] + (1,) * spare, strict=False)
    if any(n not in (1, wanted) for n, wanted in pairs):
        raise ValueError(f"assignment: can't broadcast shape {data.shape} to {shape}")
    return data.restrided(data.shape[spare:], data.strides[spare:])


def _is_array(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "shape", ()) != ()


def _places(array: Array, key: tuple[Any, ...]) -> _Places | None:
    """What a key with an array in it names, or None for any other key."""
    found = [position for position, item in enumerate(key) if _is_array(item)]
    if not found:
        return None
    if len(found) > 1:
        raise TypeError(f"an Array takes at most one array as an index, got {len(found)}")
    (at,) = found
    view = select(array._view, (*key[:at], slice(None), *key[at + 1 :]))
    keeps_axis = [item is None or isinstance(item, slice) for item in key]
    axis = sum(keeps_axis[:at])
    if any(item is Ellipsis for item in key[:at]):
        axis = len(view.shape) - 1 - sum(keeps_axis[at:])
    # NumPy puts the axes of the indices first if anything stands between them and an integer.
    picks = [i for i, item in enumerate(key) if not keeps_axis[i] and item is not Ellipsis]
    if picks[-1] - picks[0] >= len(picks):
        others = (each for each in range(len(view.shape)) if each != axis)
        view, axis = view.transposed((axis, *others)), 0
    device = common_device("indexing", (array, key[at]))
    return _Places(view, axis, _checked_indices(key[at], view.shape[axis], device))


def _checked_indices(given: Any, extent: int, device: Device) -> View:
    """Indices as `ops.gather` takes them. Checking those on the device waits for it."""
    data = given._view if isinstance(given, Array) else as_host_array("indexing", "index", given)
    if data.dtype.kind not in "iu" and (data.size or has_own_dtype(given)):
        raise TypeError(
            f"an array that is an index must hold integers, got {data.dtype}; "
            "to choose by a mask, use where()"
        )
    if data.size:
        for index in _extremes(data) if isinstance(data, View) else (data.min(), data.max()):
            if not -extent <= int(index) < extent:
                raise IndexError(f"index {index} is out of bounds for an axis of length {extent}")
    if not isinstance(data, View):
        return pool.upload(device, np.ascontiguousarray(data), INT64)
    indices = pool.empty(device, data.shape, INT64)
    elementwise.copy(data, indices)
    return indices


def _extremes(view: View) -> Any:
    both, axes = pool.empty(view.device, (2,), view.dtype), tuple(range(len(view.shape)))
    for place, operation in enumerate(("min", "max")):
        reduce.reduce(operation, view.dtype, (view,), axes, select(both, (place,)))
    return pool.download(both)


COUNTERPARTS.update({operator.getitem: _get, operator.setitem: _set})
