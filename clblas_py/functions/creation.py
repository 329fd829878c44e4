"""Making Arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.host import as_host_array
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.interop import from_pyopencl
from clblas_py.ops import elementwise
from clblas_py.ops.ramp import ramp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64, DType, working
from clblas_py.runtime.memory import pool, sharing, transfers
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.view import HostArray


def asarray(
    x: "ArrayLike | sharing.PyOpenCLArray",
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Copy host data to a device. An Array that already has the dtype and device is returned.

    A `pyopencl.array.Array` counts as an Array on the device of its queue, and isn't copied.
    """
    if sharing.is_pyopencl_array(x):
        x = from_pyopencl(x, device)
    if isinstance(x, Array) and (device is None or find_device(device) is x.device):
        return x if dtype is None or dtype == x.dtype else x.astype(dtype)
    target = find_device(device)
    return Array(transfers.upload(target, *_host_data("asarray", "x", x, dtype, target)))


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of arbitrary values: by default float64, or float32 where the device has no more."""
    return _allocate("empty", shape, dtype, device)


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of zeros, with the defaults of `empty`."""
    return _filled(_allocate("zeros", shape, dtype, device), 0)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of ones, with the defaults of `empty`."""
    return _filled(_allocate("ones", shape, dtype, device), 1)


def full(
    shape: ShapeLike,
    fill_value: complex | np.generic | Array,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of one value, by default in that value's dtype."""
    if np.ndim(fill_value):
        raise ValueError(f"full: fill_value must be a scalar, got shape {np.shape(fill_value)}")
    if isinstance(fill_value, Array):
        scalar = asarray(fill_value, dtype, device)
        result = _allocate("full", shape, scalar.dtype, scalar.device)
        elementwise.copy(scalar._view, result._view)
        return result
    target = find_device(device)
    value, wanted = _host_data("full", "fill_value", fill_value, dtype, target)
    return _filled(_allocate("full", shape, wanted, target), wanted.type(value.item()))


def _host_data(
    routine: str, name: str, given: Any, dtype: DTypeLike | None, device: Device
) -> tuple[HostArray, DType]:
    """The data as a NumPy array, and the dtype that it is to have on the device."""
    if dtype is None:
        host = as_host_array(routine, name, given)
        wanted = promotion.of_data(given, host.dtype, device)
        device.require_dtype(wanted, routine)
        return host, wanted
    wanted = promotion.requested(dtype)
    device.require_dtype(wanted, routine)
    return as_host_array(routine, name, given, wanted), wanted


def _allocate(
    routine: str, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None
) -> Array:
    target = find_device(device)
    extents = as_integers(routine, "shape", shape)
    if min(extents, default=0) < 0:
        raise ValueError(f"{routine}: shape must not be negative, got {extents}")
    wanted = target.default_float if dtype is None else promotion.requested(dtype)
    target.require_dtype(wanted, routine)
    return Array(pool.empty(target, extents, wanted))


def _filled(array: Array, value: complex | np.generic) -> Array:
    elementwise.fill(array._view, value)
    return array


def empty_like(
    x: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None
) -> Array:
    """An Array of arbitrary values, with the shape, dtype, memory order and device of `x`."""
    call = Call("empty_like")
    model = call.input("x", x)
    if dtype is None:
        dtype = promotion.of_data(x, model.dtype, call.device)
    view = empty(model.shape if shape is None else shape, dtype, call.device)._view
    if len(view.shape) == len(model.shape):
        view = view.restrided(view.shape, dense_strides(view.shape, model.memory_order))
    return Array(view)


def full_like(
    x: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
) -> Array:
    """An Array of one value, with the defaults of `empty_like`."""
    result = empty_like(x, dtype, shape=shape)
    result[...] = fill_value
    return result


def zeros_like(
    x: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None
) -> Array:
    """An Array of zeros, with the defaults of `empty_like`."""
    return full_like(x, 0, dtype, shape=shape)


def ones_like(
    x: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None
) -> Array:
    """An Array of ones, with the defaults of `empty_like`."""
    return full_like(x, 1, dtype, shape=shape)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of the values from `start` up to but not including `stop`, as `numpy.arange`."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = map(_real_number, given)
    if step == 0:
        raise ValueError("arange: step must not be 0")
    target = find_device(device)
    if all(isinstance(number, int) for number in (start, stop, step)):
        size, default = int(-((start - stop) // step)), INT64
    else:
        size, default = math.ceil((stop - start) / step), target.default_float
    wanted: DType = default if dtype is None else promotion.requested(dtype)
    if wanted.kind not in "iuf":
        raise TypeError(f"arange: dtype must be an integer or a float, got {wanted}")
    result = empty(max(size, 0), wanted, target)

    # As in NumPy, the spacing is that of the first two values once they are rounded to the dtype.
    if wanted.kind == "f":
        first, second = (working(wanted).type(wanted.type(x)) for x in (start, start + step))
        ramp(first, second - first, result._view)
    elif size > 0:
        origin, spacing = int(start), int(start + step) - int(start)
        for end in (origin, origin + (size - 1) * spacing):
            wanted.type(end)  # raises OverflowError if it doesn't fit
        ramp(np.uint64(origin % 2**64), np.uint64(spacing % 2**64), result._view)
    return result


def _real_number(value: Any) -> float:
    number = value.item() if isinstance(value, np.generic | Array) else value
    if not isinstance(number, int | float):
        raise TypeError(f"arange: start, stop and step must be real numbers, got {value!r}")
    if not math.isfinite(number):
        raise ValueError(f"arange: start, stop and step must be finite, got {value!r}")
    return number
