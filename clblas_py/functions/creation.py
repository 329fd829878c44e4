"""Making Arrays.

Shared parameters
-----------------
dtype : dtype, optional
    By default float64, or float32 on a device without it.
order : {"C", "F"}
    Whether neighbours along the last axis or along the first are neighbours in memory.
any_order : {"K", "A", "C", "F"}, optional
    The order in memory. "K" keeps that of the input, and "A" is "F" if the input has only that.
like : Array, optional
    Gives the device, unless `device` does.
subok : bool
    It has no effect.
dtype_of_x : dtype, optional
    Replaces the dtype of the input.

Returns
-------
Array
    A new Array.
"""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.core.host import NUMBERS, as_host_array, require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, current_device, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.composing import Order, as_order, is_contiguous, resolved_order
from clblas_py.functions.interop import from_pyopencl
from clblas_py.functions.manipulation import concatenate
from clblas_py.ops.ramp import ramp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64, DType, real_of, working
from clblas_py.runtime.errors import name_routine
from clblas_py.runtime.memory import pool, sharing, transfers
from clblas_py.runtime.memory.view import HostArray
from clblas_py.runtime.programs.variables import derive, sample

__all__ = [
    "arange",
    "array",
    "asarray",
    "empty",
    "full",
    "ones",
    "zeros",
]


def device_for(device: DeviceLike | None, like: Any) -> DeviceLike | None:
    """The device that a creation function's arguments ask for."""
    return like.device if device is None and isinstance(like, Array) else device


@documented
def asarray(
    a: "ArrayLike | sharing.PyOpenCLArray",
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """Copy host data to a device, or move or convert an Array.

    Parameters
    ----------
    a : array_like, Array or pyopencl.array.Array
        The data. pyopencl's array counts as an Array on the device of its queue, and shares its
        memory with the result.
    dtype : dtype, optional
        By default that of `a`. Python's floats become float32 on a device without float64.
    order : <any_order>
    device : Device, str, int or pyopencl.CommandQueue, optional
        In any form that `use_device` takes. By default an Array stays where it is, and host data
        goes to the current device.
    copy : bool, optional
        True always copies. False raises a `ValueError` where a copy is needed, as for host data.

    Returns
    -------
    Array
        `a` itself if it is an Array with that dtype, order and device, else a new one. An element
        or a reduction gives a copy that can be written to.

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
    if order is not None or like is not None:
        device = device_for(device, like)
        if as_order("asarray", order, "KACF", "K") != "K":
            return _in_order(a, dtype, order, device, copy)
    if sharing.is_pyopencl_array(a):
        a = from_pyopencl(a, device)
    stays = isinstance(a, Array) and (device is None or find_device(device) is a.device)
    if copy is False and not (stays and type(a) is Array and (dtype is None or dtype == a.dtype)):
        raise ValueError("asarray: copy is False, but a must be copied to that device and dtype")
    if isinstance(a, Array) and stays:
        if type(a) is ArrayScalar:
            a, copy = Array(a._view), True
        return a.astype(a.dtype if dtype is None else dtype, copy=copy or a._view.storage.is_upload)
    if isinstance(a, list | tuple) and (first := first_array(a)) is not None:
        target = first.device if device is None else find_device(device)
        parts = [asarray(each, dtype, device=target) for each in a]
        if len({each.shape for each in parts}) > 1:
            raise ValueError(
                f"asarray: the list is not rectangular: {[each.shape for each in parts]}"
            )
        return concatenate([each[None] for each in parts])
    target, data = find_device(device), a.get() if isinstance(a, Array) else a
    return Array(transfers.upload(target, *_host_data("asarray", "a", data, dtype, target)))


def _in_order(
    a: Any, dtype: DTypeLike | None, order: Any, device: DeviceLike | None, copy: bool | None
) -> Array:
    x = asarray(a, dtype, device=device, copy=False if copy is False else None)
    letter = resolved_order("asarray", x, order, "ACF")
    if is_contiguous(x, letter) or (order.upper() == "A" and not copy):
        is_shared = x is a or sharing.is_pyopencl_array(a)
        if not (copy and is_shared):
            return x
    if copy is False:
        raise ValueError(f"asarray: copy is False, but the order {order!r} needs a copy")
    return x.copy() if letter == "C" else x.T.copy().T


@documented
def array(
    object: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    like: Any = None,
    device: DeviceLike | None = None,
) -> Array:
    """As `asarray`, but a copy by default.

    Parameters
    ----------
    object : array_like
        The data, which may be nested lists of Arrays.
    dtype : <dtype_of_x>
    copy : bool or None
        As for `asarray`.
    order : <any_order>
    ndmin : int
        The least number of axes. New ones come first.
    ndmax : int
        Unless it is 0, data with more axes raises a `ValueError`.

    Examples
    --------
    >>> print(clb.array([[1, 2], [3, 4]], "float32") / 2)
    [[0.5 1. ]
     [1.5 2. ]]
    """
    layout = None if order == "K" else cast("Order", as_order("array", order, "KACF", "K"))
    result = asarray(object, dtype, layout, device=device, copy=copy, like=like)
    if ndmax and max(result.ndim, ndmin) > ndmax:
        raise ValueError(f"array: ndmax is {ndmax}, got ndmin {ndmin} and shape {result.shape}")
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@documented
def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> Array:
    """An Array of arbitrary values."""
    return allocate("empty", shape, dtype, order, device, like)


@documented
def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> Array:
    """An Array of zeros.

    Examples
    --------
    >>> print(clb.zeros((2, 3), "int32"))
    [[0 0 0]
     [0 0 0]]
    """
    return filled(allocate("zeros", shape, dtype, order, device, like), 0)


@documented
def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> Array:
    """An Array of ones.

    Examples
    --------
    >>> print(clb.ones(3))
    [1. 1. 1.]
    """
    return filled(allocate("ones", shape, dtype, order, device, like), 1)


@documented
def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> Array:
    """An Array of one value.

    Parameters
    ----------
    fill_value : array_like
        The value of each element. An array is broadcast, and an Array gives the default device.
    dtype : dtype, optional
        By default that of `fill_value`.

    Examples
    --------
    >>> print(clb.full((2, 2), [7, 8]))
    [[7 8]
     [7 8]]
    """
    device = device_for(device, like)
    require_plain_data("full", "fill_value", sample(fill_value))
    if fill_value.__class__ not in NUMBERS:
        values = asarray(fill_value, dtype, device=device)
        return filled(allocate("full", shape, values.dtype, order, values.device), values)
    target = find_device(device)

    def converted(number: Any) -> Any:
        value, wanted = _host_data("full", "fill_value", number, dtype, target)
        return value.astype(wanted)[()]

    value = derive(converted, fill_value)
    return filled(allocate("full", shape, value.dtype, order, target), value)


def as_values(routine: str, values: Any, x: Array) -> Array:
    """Numbers or an array as an Array with the dtype and the device of `x`."""
    if values.__class__ in NUMBERS:
        return filled(empty((), x.dtype, device=x.device), values)
    require_plain_data(routine, "the value", values, takes_labels=True)
    return asarray(values, x.dtype, device=x.device)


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


def allocate(
    routine: str,
    shape: ShapeLike,
    dtype: DTypeLike | None,
    order: Any,
    device: DeviceLike | None,
    like: Any = None,
) -> Array:
    if order != "C" or like is not None:
        order, device = as_order(routine, order, "CF"), device_for(device, like)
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
    axes = None if order == "C" else tuple(range(len(extents)))[::-1]
    return Array(pool.empty(target, extents, wanted, axes))


def filled(array: Array, value: Any) -> Array:
    array[()] = value
    return array


@documented
def arange(
    start: float = 0,
    stop: float | None = None,
    step: float | None = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    *,
    like: Any = None,
) -> Array:
    """An Array of the values from `start` up to but not including `stop`, as `numpy.arange`.

    Parameters
    ----------
    start, stop : int or float
        The ends of the range. With one argument, it runs from 0 to that.
    step : int or float
        The distance between values. It may be negative, but not 0.
    dtype : dtype, optional
        Any but bool. By default int64 if all three numbers are integers; else float64, or float32
        on a device without it.

    Examples
    --------
    >>> print(clb.arange(4), clb.arange(1, 2, 0.25))
    [0 1 2 3] [1.   1.25 1.5  1.75]
    """
    ends = (0, start) if stop is None else (start, stop)
    start, stop, step = map(_real_number, (*ends, 1 if step is None else step))
    if step == 0:
        raise ValueError("arange: step must not be 0")
    target = find_device(device_for(device, like))
    if all(isinstance(number, int) for number in (start, stop, step)):
        size, default = int(-((start - stop) // step)), INT64
    else:
        size, default = math.ceil((stop - start) / step), target.default_float
    wanted: DType = default if dtype is None else promotion.requested(dtype)
    if wanted.kind == "c":
        return arange(start, stop, step, real_of(wanted), target).astype(wanted)
    if wanted.kind not in "iuf":
        raise TypeError(f"arange: dtype must be one of numbers, got {wanted}")
    result = empty(max(size, 0), wanted, device=target)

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
    number = value.item() if isinstance(value, np.generic | np.ndarray | Array) else value
    if not isinstance(number, int | float):
        raise TypeError(f"arange: start, stop and step must be real numbers, got {value!r}")
    if not math.isfinite(number):
        raise ValueError(f"arange: start, stop and step must be finite, got {value!r}")
    return number
