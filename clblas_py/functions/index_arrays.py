"""Arrays of indices: of diagonals and triangles, and between flat indices and those of each axis.

Shared parameters
-----------------
n, m : int
    The numbers of rows and columns. By default the matrix is square.
k : int
    How far the diagonal lies above the main one.
arr : array_like
    It gives the shape, and an Array gives the device.
order : {"C", "F"}
    Whether the last axis or the first counts fastest.

Returns
-------
tuple of Arrays
    The int64 indices along each axis.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import DeviceLike
from clblas_py.core.shapes import ShapeLike, as_integer, as_integers
from clblas_py.core.uploads import Arrays
from clblas_py.functions import properties
from clblas_py.functions.choosing import nonnegative
from clblas_py.functions.composing import Order, as_order
from clblas_py.functions.creation import arange, asarray, ones
from clblas_py.functions.indexing import take_unchecked, unravel
from clblas_py.functions.searching import nonzero
from clblas_py.functions.sorting import searchsorted
from clblas_py.runtime.dtypes import INT64
from clblas_py.runtime.memory.layout import Shape

__all__ = [
    "diag_indices",
    "diag_indices_from",
    "mask_indices",
    "ravel_multi_index",
    "tril_indices",
    "tril_indices_from",
    "triu_indices",
    "triu_indices_from",
    "unravel_index",
]

Indices = tuple[Array, ...]


def _device_of(arr: Any) -> DeviceLike | None:
    return arr.device if isinstance(arr, Array) else None


@documented
def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike | None = None) -> Indices:
    """The indices of the main diagonal.

    Parameters
    ----------
    n, ndim : int
        The extent of each axis, and the number of axes.
    """
    return (arange(n, device=device),) * ndim


@documented
def diag_indices_from(arr: ArrayLike) -> Indices:
    """The indices of the main diagonal of an array whose extents are equal."""
    if len(shape := properties.shape(arr)) < 2 or len({*shape}) > 1:
        raise ValueError(f"diag_indices_from: arr must have two or more equal extents, got {shape}")
    return diag_indices(shape[0], len(shape), device=_device_of(arr))


@documented
def mask_indices(
    n: int, mask_func: Callable[..., Any], k: Any = 0, *, device: DeviceLike | None = None
) -> Indices:
    """The indices that a function such as `triu` keeps of a square matrix. The call waits.

    Parameters
    ----------
    mask_func : callable
        It takes an Array of ones and `k`, and returns an array that is nonzero at those places.
    """
    return nonzero(asarray(mask_func(ones((n, n), INT64, device=device), k), device=device))


def _triangle(routine: str, shape: Any, k: int, device: DeviceLike | None) -> Indices:
    """The shape gives the length of each row's part, so the call needn't wait."""
    if len(shape) != 2:
        raise ValueError(f"{routine}: arr must be a matrix, got shape {shape}")
    rows, columns = (max(n, 0) for n in as_integers(routine, "n and m", shape))
    is_lower = routine.startswith("tril")
    k = min(max(as_integer(routine, "k", k), -rows - 1), columns)
    cuts = np.clip(np.arange(rows) + k + is_lower, 0, columns)
    ends = np.cumsum(cuts if is_lower else columns - cuts)
    places = arange(int(ends[-1]) if rows else 0, device=device)
    row = searchsorted(asarray(ends, device=device), places, "right")
    shifts = asarray((cuts if is_lower else columns) - ends, device=device)
    return row, places + take_unchecked(shifts, 0, row)


@documented
def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> Indices:
    """The indices of a matrix's elements on and below a diagonal, row by row."""
    return _triangle("tril_indices", (n, n if m is None else m), k, device)


@documented
def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike | None = None
) -> Indices:
    """The indices of a matrix's elements on and above a diagonal, row by row.

    Examples
    --------
    >>> print(*clb.triu_indices(3, 1))
    [0 0 1] [1 2 2]
    """
    return _triangle("triu_indices", (n, n if m is None else m), k, device)


@documented
def tril_indices_from(arr: ArrayLike, k: int = 0) -> Indices:
    """As `tril_indices`, for the shape of a matrix."""
    return _triangle("tril_indices_from", properties.shape(arr), k, _device_of(arr))


@documented
def triu_indices_from(arr: ArrayLike, k: int = 0) -> Indices:
    """As `triu_indices`, for the shape of a matrix."""
    return _triangle("triu_indices_from", properties.shape(arr), k, _device_of(arr))


def _extents(routine: str, shape: ShapeLike) -> Shape:
    extents = as_integers(routine, "the shape", shape)
    if min(extents, default=0) < 0 or math.prod(extents) >= 2**63:
        raise ValueError(f"{routine}: no array can have the shape {extents}")
    return extents


@routine
def unravel_index(indices: Array, shape: ShapeLike, order: Order = "C") -> Indices:
    """A tuple with the index along each axis, from indices that count all elements.

    Parameters
    ----------
    indices : array_like of ints
        None may be negative. The call waits to check that they are in range.
    """
    extents = _extents("unravel_index", shape)
    if indices.ndim and not extents:
        raise ValueError("unravel_index: the shape () takes only a single index")
    flat = nonnegative("unravel_index", indices, math.prod(extents), "raise").astype(INT64)
    way = 1 if as_order("unravel_index", order, "CF") == "C" else -1
    return tuple(map(scalar_if_0d, unravel(flat, extents[::way])))[::way]


@routine
def ravel_multi_index(
    multi_index: Arrays, dims: ShapeLike, mode: Any = "raise", order: Order = "C"
) -> Array:
    """The indices that count all elements, from the index along each axis.

    Parameters
    ----------
    multi_index : sequence of array_like of ints
        One for each axis. They broadcast.
    dims : <shape>
    mode : {"raise", "wrap", "clip"}, or one for each axis
        What an index out of range does. Only "raise" waits for the device.

    Returns
    -------
    Array or ndarray
        It holds int64.
    """
    extents = _extents("ravel_multi_index", dims)
    modes = [mode] * len(extents) if isinstance(mode, str) else mode
    if not len(multi_index) == len(extents) == len(modes) > 0:
        raise ValueError(
            f"ravel_multi_index: dims {extents} needs indices and a mode for each axis"
        )
    way = 1 if as_order("ravel_multi_index", order, "CF") == "C" else -1
    axes = [
        (nonnegative("ravel_multi_index", indices, n, rule), n)
        for indices, n, rule in zip(multi_index, extents, modes, strict=True)
    ]
    flat: Any = 0
    for indices, n in axes[::way]:
        flat = flat * n + indices.astype(INT64, copy=False)
    return scalar_if_0d(flat)
