"""Making Arrays of regular patterns.

Shared parameters
-----------------
dtype : dtype, optional
    By default float64, or float32 on a device without it.
k : int
    How far the diagonal lies above the main one.
M : int
    The number of points.
"""

import math
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import as_integer
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, asarray, ones, zeros
from clblas_py.functions.searching import where
from clblas_py.functions.views import broadcast_arrays, diagonal, writable_diagonal
from clblas_py.runtime.devices.device import Device

__all__ = ["diag", "eye", "hamming", "hanning", "linspace", "meshgrid", "tril", "triu"]


@documented
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix of zeros with ones on a diagonal.

    Parameters
    ----------
    N, M : int
        The numbers of rows and columns. By default it is square.

    Returns
    -------
    Array
        A new one.
    """
    result = zeros((N, N if M is None else M), dtype, device)
    writable_diagonal(result, k)[...] = 1
    return result


@documented
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """Evenly spaced values, as `numpy.linspace`.

    Parameters
    ----------
    start, stop : number or array_like
        The ends. Arrays broadcast, and the values run along a new first axis.
    num : int
        The number of values.
    endpoint : bool
        Whether `stop` is the last of them, or comes one step after it.
    retstep : bool
        Whether to return the step too.

    Returns
    -------
    Array, or tuple of it and the step
        A new one.
    """
    if (count := as_integer("linspace", "num", num)) < 0:
        raise ValueError(f"linspace: num must not be negative, got {count}")
    device = find_device(next((x.device for x in (start, stop) if isinstance(x, Array)), device))
    for name, end in (("start", start), ("stop", stop)):
        require_plain_data("linspace", name, end, takes_labels=True)
    ends = [asarray(x, device=device) for x in (start, stop)]
    typed = (x for x in (start, stop) if hasattr(x, "dtype"))
    kind = 1j if "c" in (ends[0].dtype.kind, ends[1].dtype.kind) else 1.0
    promoted = np.result_type(kind, *(x.dtype for x in typed))
    work, gaps = promotion.common(device, promoted), count - bool(endpoint)
    first, last = (x.astype(work) for x in ends)
    span = last - first
    step = span / (divisor := max(gaps, 1))
    places = arange(count, device=device).reshape((count, *[1] * step.ndim))
    counts = places.astype(np.finfo(work).dtype)
    underflows = (step == 0).any()
    values = where(underflows, counts / divisor * span, counts * step) + first
    values[:1] = first  # An infinite step would have made it NaN.
    if endpoint and count > 1:
        values[-1] = last
    wanted = work if dtype is None else np.dtype(dtype)
    if wanted.kind in "iu" and work != promoted:
        values = _whole_steps(start, stop, places, divisor)
    elif wanted.kind in "iu":
        values = xp.floor(values)
    values = values.astype(wanted, copy=False)
    return (values, step if gaps > 0 else math.nan) if retstep else values


def _whole_steps(start: Any, stop: Any, places: Array, gaps: int) -> Any:
    """The floors of evenly spaced values, for a device whose floats would round large integers."""
    (first, first_rest), (last, last_rest) = (_split(x, places.device) for x in (start, stop))
    whole, rest = (last - first) // gaps, (last - first) % gaps
    carried = (first_rest * (gaps - places) + last_rest * places + rest * places % gaps) // gaps
    return first + whole * places + rest * places // gaps + carried.astype(np.int64)


def _split(end: Any, device: Device) -> tuple[Array, Array]:
    """The floor as an integer, and the fraction."""
    whole = np.floor(end)
    return asarray(whole, np.int64, device), asarray(end - whole, device.default_float, device)


@routine
def meshgrid(
    *arrays: Array, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> list[Array]:
    """A list with the coordinates of a grid's points along each axis.

    Parameters
    ----------
    arrays : array_like
        A vector of coordinates for each axis.
    copy : bool
        If False, the results may be read-only views.
    sparse : bool
        Whether each has length 1 along the other axes.
    indexing : {"xy", "ij"}
        With "xy", the first two axes change places.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    axes = [*range(len(arrays))]
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids: Any = [
        x.reshape([x.size if axis == i else 1 for axis in axes]) for i, x in enumerate(arrays)
    ]
    if grids and not sparse:
        grids = broadcast_arrays(*grids)
    return [x.copy() if copy else x for x in grids]


def _is_below(routine: str, x: Array, k: int) -> Array:
    """Which elements of a matrix lie on or below a diagonal."""
    if not x.ndim:
        raise ValueError(f"{routine}: x must have at least one axis")
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    k = min(max(as_integer(routine, "k", k), -rows), columns)
    return arange(columns, device=x.device) <= arange(k, rows + k, device=x.device)[:, None]


@routine
def tril(x: Array, /, k: int = 0) -> Array:
    """Each matrix with zeros above a diagonal."""
    return cast("Array", where(_is_below("tril", x, k), x, x.dtype.type(0)))


@routine
def triu(x: Array, /, k: int = 0) -> Array:
    """Each matrix with zeros below a diagonal."""
    return cast("Array", where(_is_below("triu", x, k - 1), x.dtype.type(0), x))


@routine
def diag(x: Array, /, k: int = 0) -> Array:
    """A matrix with a vector on a diagonal, or a read-only view of a matrix's diagonal."""
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag: x must be a vector or a matrix, got shape {x.shape}")
    result = zeros((len(x) + abs(k),) * 2, x.dtype, x.device)
    writable_diagonal(result, k)[...] = x
    return result


def _cosine_window(count: int, mean: float, device: DeviceLike | None) -> Any:
    if count <= 1:
        return ones(max(count, 0), device=device)
    places = arange(1.0 - count, count, 2, device=device)
    return mean + (1 - mean) * xp.cos(math.pi * places / (count - 1))


@documented
def hanning(M: int, *, device: DeviceLike | None = None) -> Any:
    """Hann's window, as `numpy.hanning`.

    Returns
    -------
    (M,) Array
        In float64, or float32 on a device without it.
    """
    return _cosine_window(as_integer("hanning", "M", M), 0.5, device)


@documented
def hamming(M: int, *, device: DeviceLike | None = None) -> Any:
    """Hamming's window, as `numpy.hamming`.

    Returns
    -------
    (M,) Array
        In float64, or float32 on a device without it.
    """
    return _cosine_window(as_integer("hamming", "M", M), 0.54, device)
