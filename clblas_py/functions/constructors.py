"""Making Arrays after another array's pattern, or of evenly spaced values."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import COUNTERPARTS, Array
from clblas_py.core.host import as_host_array, has_own_dtype
from clblas_py.core.mapping import common_device
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike
from clblas_py.functions.creation import empty
from clblas_py.ops.ramp import ramp
from clblas_py.runtime.dtypes import INT64, DType, available, working
from clblas_py.runtime.memory.view import dense_strides, memory_order


def empty_like(
    x: ArrayLike, dtype: DTypeLike | None = None, *, shape: ShapeLike | None = None
) -> Array:
    """An Array of arbitrary values, with the shape, dtype, memory order and device of `x`."""
    device = common_device("empty_like", [x])
    model = x if isinstance(x, Array) else as_host_array("empty_like", "x", x)
    if dtype is None:
        dtype = model.dtype if has_own_dtype(x) else available(model.dtype, device.specs.fp64)
    view = empty(model.shape if shape is None else shape, dtype, device)._view
    if len(view.shape) == model.ndim:
        view = view.restrided(view.shape, dense_strides(view.shape, memory_order(model.strides)))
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
    wanted: DType = default if dtype is None else np.dtype(dtype).newbyteorder("=")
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


COUNTERPARTS.update(
    {
        np.empty_like: empty_like,
        np.zeros_like: zeros_like,
        np.ones_like: ones_like,
        np.full_like: full_like,
    }
)
