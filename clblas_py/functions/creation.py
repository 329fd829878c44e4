"""Making Arrays.

Shared parameters
-----------------
dtype : dtype, optional
    By default float64, or float32 on a device without it.
x : array_like
    The model. If it is on the host, the result is on the current device.
dtype_of_x : dtype, optional
    Replaces the dtype of `x`.
shape_of_x : int or tuple of ints, optional
    Replaces the shape of `x`.
device_of_x : Device, str, int or pyopencl.CommandQueue, optional
    Replaces the device of `x`.

Returns
-------
Array
    A new Array.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.core.call import Call
from clblas_py.core.host import as_host_array, require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, current_device, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.interop import from_pyopencl
from clblas_py.functions.manipulation import concatenate
from clblas_py.ops.ramp import ramp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64, DType, working
from clblas_py.runtime.errors import name_routine
from clblas_py.runtime.memory import pool, sharing, transfers
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.view import HostArray
from clblas_py.runtime.programs.variables import derive, sample

__all__ = [
    "arange",
    "array",
    "asarray",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


@documented
def asarray(
    x: "ArrayLike | sharing.PyOpenCLArray",
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    *,
    copy: bool | None = None,
) -> Array:
    """Copy host data to a device, or move or convert an Array.

    Parameters
    ----------
    x : array_like, Array or pyopencl.array.Array
        The data. pyopencl's array counts as an Array on the device of its queue, and shares its
        memory with the result.
    dtype : dtype, optional
        By default that of `x`. Python's floats become float32 on a device without float64.
    device : Device, str, int or pyopencl.CommandQueue, optional
        In any form that `use_device` takes. By default an Array stays where it is, and host data
        goes to the current device.
    copy : bool, optional
        True always copies. False raises a `ValueError` where a copy is needed, as for host data.

    Returns
    -------
    Array
        `x` itself if it is an Array with that dtype and device, else a new one. An element or a
        reduction gives a copy that can be written to.

    Raises
    ------
    DeviceError
        If the dtype needs float64, and the device has none.

    Examples
    --------
    >>> d = clb.asarray(np.arange(3, dtype="float32"))
    >>> print(d.shape, d.dtype, d.get())
    (3,) float32 [0. 1. 2.]
    >>> clb.asarray(d) is d
    True
    """
    if sharing.is_pyopencl_array(x):
        x = from_pyopencl(x, device)
    stays = isinstance(x, Array) and (device is None or find_device(device) is x.device)
    if copy is False and not (stays and type(x) is Array and (dtype is None or dtype == x.dtype)):
        raise ValueError("asarray: copy is False, but x must be copied to that device and dtype")
    if isinstance(x, Array) and stays:
        if type(x) is ArrayScalar:
            x, copy = Array(x._view), True
        return x.astype(x.dtype if dtype is None else dtype, copy=copy or x._view.storage.is_upload)
    if isinstance(x, list | tuple) and (first := first_array(x)) is not None:
        parts = [asarray(each, dtype, first.device if device is None else device) for each in x]
        if len({each.shape for each in parts}) > 1:
            raise ValueError(f"asarray: x is not rectangular: {[each.shape for each in parts]}")
        return concatenate([each[None] for each in parts])
    target, data = find_device(device), x.get() if isinstance(x, Array) else x
    return Array(transfers.upload(target, *_host_data("asarray", "x", data, dtype, target)))


@documented
def array(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    ndmin: int = 0,
    device: DeviceLike | None = None,
) -> Array:
    """As `asarray`, but a copy by default.

    Parameters
    ----------
    x : array_like
        The data, which may be nested lists of Arrays.
    dtype : <dtype_of_x>
    copy : bool or None
        As for `asarray`.
    ndmin : int
        The least number of axes. New ones come first.
    """
    result = asarray(x, dtype, device, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@documented
def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of arbitrary values, in C order."""
    return _allocate("empty", shape, dtype, device)


@documented
def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of zeros, in C order."""
    return _filled(_allocate("zeros", shape, dtype, device), 0)


@documented
def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Array:
    """An Array of ones, in C order."""
    return _filled(_allocate("ones", shape, dtype, device), 1)


@documented
def full(
    shape: ShapeLike,
    fill_value: complex | np.generic | Array,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of one value, in C order.

    Parameters
    ----------
    fill_value : scalar or 0-d Array
        The value of each element. An Array also gives the default device.
    dtype : dtype, optional
        By default that of `fill_value`.
    """
    if np.ndim(sample(fill_value)):
        raise ValueError(f"full: fill_value must be a scalar, got shape {np.shape(fill_value)}")
    if isinstance(fill_value, Array):
        scalar = asarray(fill_value, dtype, device)
        result = _allocate("full", shape, scalar.dtype, scalar.device)
        return _filled(result, scalar)
    require_plain_data("full", "fill_value", sample(fill_value))
    target = find_device(device)

    def converted(number: Any) -> Any:
        value, wanted = _host_data("full", "fill_value", number, dtype, target)
        return wanted.type(value.item())

    value = derive(converted, fill_value)
    return _filled(_allocate("full", shape, value.dtype, target), value)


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
    target = current_device() if device is None else find_device(device)
    extents = as_integers(routine, "shape", shape)
    if extents and min(extents) < 0:
        raise ValueError(f"{routine}: shape must not be negative, got {extents}")
    try:
        wanted = target.default_float if dtype is None else promotion.requested(dtype)
    except TypeError as error:
        name_routine(routine, error)
        raise
    target.require_dtype(wanted, routine)
    return Array(pool.empty(target, extents, wanted))


def _filled(array: Array, value: complex | np.generic | Array) -> Array:
    array[()] = value
    return array


@documented
def empty_like(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of arbitrary values, with the shape, dtype, memory order and device of `x`.

    Parameters
    ----------
    dtype : <dtype_of_x>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    call = Call("empty_like", converts=True)
    model = call.input("x", x)
    target = call.device if device is None else find_device(device)
    if dtype is None:
        dtype = promotion.of_data(x, model.dtype, target)
    view = empty(model.shape if shape is None else shape, dtype, target)._view
    if len(view.shape) == len(model.shape):
        view = view.restrided(view.shape, dense_strides(view.shape, model.memory_order))
    return Array(view)


@documented
def full_like(
    x: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of one value, with the shape, dtype, memory order and device of `x`.

    Parameters
    ----------
    fill_value : array_like
        The value of each element. An array is broadcast.
    dtype : <dtype_of_x>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    result = empty_like(x, dtype, shape=shape, device=device)
    result[...] = fill_value
    return result


@documented
def zeros_like(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of zeros, with the shape, dtype, memory order and device of `x`.

    Parameters
    ----------
    dtype : <dtype_of_x>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    return full_like(x, 0, dtype, shape=shape, device=device)


@documented
def ones_like(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: ShapeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of ones, with the shape, dtype, memory order and device of `x`.

    Parameters
    ----------
    dtype : <dtype_of_x>
    shape : <shape_of_x>
    device : <device_of_x>
    """
    return full_like(x, 1, dtype, shape=shape, device=device)


@documented
def arange(
    start: float = 0,
    stop: float | None = None,
    step: float | None = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An Array of the values from `start` up to but not including `stop`, as `numpy.arange`.

    Parameters
    ----------
    start, stop : int or float
        The ends of the range. With one argument, it runs from 0 to that.
    step : int or float
        The distance between values. It may be negative, but not 0.
    dtype : dtype, optional
        An integer or a float. By default int64 if all three numbers are integers; else float64, or
        float32 on a device without it.
    """
    ends = (0, start) if stop is None else (start, stop)
    start, stop, step = map(_real_number, (*ends, 1 if step is None else step))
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
