"""Evenly spaced values between two ends.

Shared parameters
-----------------
start, stop : number or array_like
    The ends. Arrays broadcast.
num : int
    The number of values.
endpoint : bool
    Whether `stop` gives the last of them, or comes one step after it.
dtype : dtype, optional
    By default the float or complex dtype that the ends promote to.
axis : int
    The axis of the result along which the values run.

Returns
-------
Array
    A new one.
"""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import NUMBERS, PYTHON_NUMBERS, as_host_array, require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import as_integer
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, asarray, empty, full
from clblas_py.functions.searching import where
from clblas_py.functions.views import expand_dims, moveaxis
from clblas_py.ops.ramp import ramp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64, INT64, DType
from clblas_py.runtime.programs.variables import derive, sample

__all__ = ["geomspace", "linspace", "logspace"]


def _operands(routine: str, device: DeviceLike | None, *given: Any) -> tuple[Device, list[Any]]:
    """The device, and each operand as a number, a NumPy array or an Array."""

    def operand(x: Any) -> Any:
        require_plain_data(routine, "an end", x, takes_labels=True)
        if first_array(x) is not None:
            return x if isinstance(x, Array) else asarray(x)
        return x if x.__class__ in NUMBERS else as_host_array(routine, "an end", x)

    return find_device(getattr(first_array(given), "device", device)), [*map(operand, given)]


def _promoted(*values: Any) -> DType:
    return np.result_type(
        *(sample(x) if x.__class__ in PYTHON_NUMBERS else x.dtype for x in values)
    )


def _placed(x: Any, dtype: DType, device: Device) -> Array:
    if x.__class__ in NUMBERS:
        return full((), cast("complex", x), dtype, device=device)
    return x.astype(dtype, copy=False) if isinstance(x, Array) else asarray(x, dtype, device=device)


@documented
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Evenly spaced values, as `numpy.linspace`.

    Parameters
    ----------
    retstep : bool
        Whether to return the step too.

    Returns
    -------
    Array, or tuple of it and the step
        A new one.

    Examples
    --------
    >>> print(clb.linspace(0, 1, 5))
    [0.   0.25 0.5  0.75 1.  ]
    """
    if (count := as_integer("linspace", "num", num)) < 0:
        raise ValueError(f"linspace: num must not be negative, got {count}")
    device, (start, stop) = _operands("linspace", device, start, stop)
    promoted = _promoted(1.0, start, stop)
    work, gaps = promotion.common(device, promoted), count - bool(endpoint)
    divisor = max(gaps, 1)
    values, step = _spaced(start, stop, count, divisor, work, device)
    if endpoint and count > 1:
        values[-1] = stop if stop.__class__ in NUMBERS else _placed(stop, work, device)
    wanted = work if dtype is None else np.dtype(dtype)
    if wanted.kind in "iu" and work != promoted:
        values = _whole_steps(start, stop, _places(count, values.ndim, device), divisor)
    elif wanted.kind in "iu":
        values = xp.floor(values)
    values = values.astype(wanted, copy=False)
    values = moveaxis(values, 0, axis) if axis else values
    if not retstep:
        return values
    return values, scalar_if_0d(_placed(step, work, device)) if gaps > 0 else math.nan


def _places(count: int, rank: int, device: Device) -> Array:
    return arange(count, device=device).reshape((count, *[1] * (rank - 1)))


def _spaced(
    start: Any, stop: Any, count: int, gaps: int, work: DType, device: Device
) -> tuple[Any, Any]:
    """The values along a new first axis, and their step."""
    if {start.__class__, stop.__class__} <= NUMBERS and work in (FLOAT32, FLOAT64):
        origin: Any = derive(work.type, start)
        with np.errstate(all="ignore"):
            step = (derive(work.type, stop) - origin) / gaps
        if float(np.finfo(work).tiny) <= abs(step) < math.inf:  # One pass over memory will do.
            ramp(origin, step, (values := empty(count, work, device=device))._view)
            return values, step
    first, last = (_placed(x, work, device) for x in (start, stop))
    span = last - first
    step = span / gaps
    counts = _places(count, step.ndim + 1, device).astype(np.finfo(work).dtype)
    underflows = (step == 0).any()
    values = where(underflows, counts / gaps * span, counts * step) + first
    values[:1] = first  # An infinite step would have made it NaN.
    return values, step


def _whole_steps(start: Any, stop: Any, places: Array, gaps: int) -> Any:
    """The floors of evenly spaced values, for a device whose floats would round large integers."""
    (first, first_rest), (last, last_rest) = (_split(x, places.device) for x in (start, stop))
    whole, rest = (last - first) // gaps, (last - first) % gaps
    carried = (first_rest * (gaps - places) + last_rest * places + rest * places % gaps) // gaps
    return first + whole * places + rest * places // gaps + carried.astype(np.int64)


def _split(end: Any, device: Device) -> tuple[Array, Array]:
    """The floor as an integer, and the fraction."""
    whole = np.floor(end)
    return _placed(whole, INT64, device), _placed(end - whole, device.default_float, device)


@documented
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Powers whose exponents are evenly spaced from `start` to `stop`.

    Parameters
    ----------
    base : number or array_like
        The base of the powers. It broadcasts with the ends.
    """
    device, (start, stop, base) = _operands("logspace", device, start, stop, base)
    if np.ndim(base):
        rank = max(map(np.ndim, (start, stop, base)))
        arrays = (x if isinstance(x, Array) else np.asarray(x) for x in (start, stop, base))
        start, stop, base = (x[(*[None] * (rank - x.ndim), ...)] for x in arrays)
        base = expand_dims(base, axis)
    exponents = linspace(start, stop, num, endpoint, axis=axis, device=device)
    work = promotion.common(device, _promoted(base, exponents))
    powers: Any = xp.power(_placed(base, work, device), exponents)
    return powers if dtype is None else powers.astype(dtype, copy=False)


@documented
def geomspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Values with a constant ratio. The call waits to check that no end in an Array is zero.

    Parameters
    ----------
    dtype : dtype, optional
        By default float64 or complex128, or their halves on a device without float64.
    """
    device, ends = _operands("geomspace", device, start, stop)
    if not all(x.all() if isinstance(x, Array) else np.all(x) for x in ends):
        raise ValueError("geomspace: no end may be zero")
    typed = (x if hasattr(x, "dtype") else np.asarray(x * 1.0) for x in ends)
    work = promotion.common(device, _promoted(1.0, *typed), np.dtype(dtype))
    first, last = (_placed(x, work, device) for x in ends)
    # With the start on the positive axis, the logarithms take the short way round.
    sign: Any = xp.sign(first)
    first, last = first / sign, last / sign
    values = logspace(xp.log10(first), xp.log10(last), num, endpoint)
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    return moveaxis((values * sign).astype(work if dtype is None else dtype, copy=False), 0, axis)
