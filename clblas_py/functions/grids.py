"""Making matrices and grids of regular patterns.

Shared parameters
-----------------
dtype : dtype, optional
    By default float64, or float32 on a device without it.
k : int
    How far the diagonal lies above the main one.
N, M : int
    The numbers of rows and columns. By default the matrix is square.
like : Array, optional
    Gives the device, unless `device` does.
"""

from typing import Any, Literal, cast

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import as_integer, as_integers
from clblas_py.functions.composing import Order
from clblas_py.functions.creation import arange, device_for, empty, zeros
from clblas_py.functions.searching import where
from clblas_py.functions.statistical import cumprod
from clblas_py.functions.views import broadcast_arrays, broadcast_to, diagonal, writable_diagonal
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.memory.layout import Shape

__all__ = ["diag", "diagflat", "eye", "identity", "meshgrid", "tri", "tril", "triu", "vander"]


@documented
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
    like: Any = None,
) -> Array:
    """A matrix of zeros with ones on a diagonal.

    Parameters
    ----------
    order : {"C", "F"}
        Whether rows or columns are contiguous.

    Returns
    -------
    Array
        A new one.

    Examples
    --------
    >>> print(clb.eye(2, 3, 1))
    [[0. 1. 0.]
     [0. 0. 1.]]
    """
    wanted = None if dtype is float else dtype
    result = zeros((N, N if M is None else M), wanted, order, device=device, like=like)
    writable_diagonal(result, k)[...] = 1
    return result


@documented
def identity(
    n: int, dtype: DTypeLike | None = None, *, like: Any = None, device: DeviceLike | None = None
) -> Array:
    """The identity matrix.

    Parameters
    ----------
    n : int
        The number of rows and of columns.

    Returns
    -------
    Array
        A new one.
    """
    return eye(n, dtype=dtype, device=device, like=like)


@documented
def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    *,
    like: Any = None,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix with ones on and below a diagonal, and zeros above it.

    Returns
    -------
    Array
        A new one.
    """
    target = find_device(device_for(device, like))
    rows, columns = (max(n, 0) for n in as_integers("tri", "N and M", (N, N if M is None else M)))
    wanted = target.default_float if dtype is float or dtype is None else dtype
    return _is_below("tri", (rows, columns), k, target).astype(wanted, copy=False)


@routine
def meshgrid(
    *xi: Array, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Array, ...]:
    """A tuple with the coordinates of a grid's points along each axis.

    Parameters
    ----------
    xi : array_like
        A vector of coordinates for each axis.
    copy : bool
        If False, the results may be read-only views.
    sparse : bool
        Whether each has length 1 along the other axes.
    indexing : {"xy", "ij"}
        With "xy", the first two axes change places.

    Examples
    --------
    >>> x, y = clb.meshgrid([1, 2, 3], [10, 20])
    >>> print(x + y)
    [[11 12 13]
     [21 22 23]]
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', got {indexing!r}")
    axes = [*range(len(xi))]
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids: Any = [
        x.reshape([x.size if axis == i else 1 for axis in axes]) for i, x in enumerate(xi)
    ]
    if grids and not sparse:
        grids = broadcast_arrays(*grids)
    return tuple(x.copy() if copy else x for x in grids)


def _is_below(routine: str, shape: Shape, k: int, device: Device) -> Array:
    """Which elements of a matrix lie on or below a diagonal."""
    if not shape:
        raise ValueError(f"{routine}: m must have at least one axis")
    rows, columns = shape[-2:] if len(shape) > 1 else shape * 2
    k = min(max(as_integer(routine, "k", k), -rows), columns)
    return arange(columns, device=device) <= arange(k, rows + k, device=device)[:, None]


@routine
def tril(m: Array, k: int = 0) -> Array:
    """Each matrix with zeros above a diagonal."""
    return cast("Array", where(_is_below("tril", m.shape, k, m.device), m, m.dtype.type(0)))


@routine
def triu(m: Array, k: int = 0) -> Array:
    """Each matrix with zeros below a diagonal."""
    return cast("Array", where(_is_below("triu", m.shape, k - 1, m.device), m.dtype.type(0), m))


@routine
def diag(v: Array, k: int = 0) -> Array:
    """A matrix with a vector on a diagonal, or a read-only view of a matrix's diagonal.

    Examples
    --------
    >>> print(clb.diag([1, 2]))
    [[1 0]
     [0 2]]
    """
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag: v must be a vector or a matrix, got shape {v.shape}")
    result = zeros((len(v) + abs(k),) * 2, v.dtype, device=v.device)
    writable_diagonal(result, k)[...] = v
    return result


@routine
def diagflat(v: Array, k: int = 0) -> Array:
    """A matrix with all the elements of an array on a diagonal."""
    return diag(v.reshape(-1), k)


@routine
def vander(x: Array, N: int | None = None, increasing: bool = False) -> Array:
    """Vandermonde's matrix, whose columns are the powers of a vector.

    Parameters
    ----------
    N : int, optional
        The number of columns, by default `len(x)`.
    increasing : bool
        Whether the power 0 is the first column, or the last.
    """
    if x.ndim != 1:
        raise ValueError(f"vander: x must be a vector, got shape {x.shape}")
    dtype = promotion.common(x.device, x.dtype, np.int64)
    powers = empty((len(x) if N is None else N, len(x)), dtype, device=x.device)
    powers[:1] = 1
    if powers[1:].size:  # A scan down columns is faster than one along short rows.
        cumprod(broadcast_to(x, powers[1:].shape), 0, dtype, powers[1:])
    return (powers if increasing else powers[::-1]).T.copy()
