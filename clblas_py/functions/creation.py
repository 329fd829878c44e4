"""Making Arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array, has_own_dtype
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.interop import from_pyopencl
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, available
from clblas_py.runtime.memory import pool, sharing
from clblas_py.runtime.memory.pool import HostArray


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
    return Array(pool.upload(target, *_host_data("asarray", "x", x, dtype, target)))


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
        wanted = host.dtype.newbyteorder("=")
        wanted = wanted if has_own_dtype(given) else available(wanted, device.specs.fp64)
        device.require_dtype(wanted, routine)
        return host, wanted
    wanted = np.dtype(dtype).newbyteorder("=")
    device.require_dtype(wanted, routine)
    return as_host_array(routine, name, given, wanted), wanted


def _allocate(
    routine: str, shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike | None
) -> Array:
    target = find_device(device)
    extents = as_integers(routine, "shape", shape)
    if min(extents, default=0) < 0:
        raise ValueError(f"{routine}: shape must not be negative, got {extents}")
    wanted = target.default_float if dtype is None else np.dtype(dtype).newbyteorder("=")
    target.require_dtype(wanted, routine)
    return Array(pool.empty(target, extents, wanted))


def _filled(array: Array, value: complex | np.generic) -> Array:
    elementwise.fill(array._view, value)
    return array
