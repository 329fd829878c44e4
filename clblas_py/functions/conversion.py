"""Arrays from existing data, with conditions; and from functions and iterators.

Shared parameters
-----------------
dtype : dtype, optional
    By default that of `a`.
order : {"K", "A", "C", "F"}, optional
    The order in memory, as for `asarray`.
like : Array, optional
    Gives the device.

Returns
-------
Array
    `a` itself if it is an Array that meets the conditions, and else a new one.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array, first_array
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.selection import DeviceLike, find_device
from clblas_py.core.shapes import ShapeLike, as_integer
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import Order
from clblas_py.functions.creation import array, asarray, device_for
from clblas_py.functions.index_tricks import indices

__all__ = [
    "asanyarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "fromfunction",
    "fromiter",
    "require",
]

_FLAGS = {"C": "C", "C_CONTIGUOUS": "C", "CONTIGUOUS": "C"}
_FLAGS |= {"F": "F", "F_CONTIGUOUS": "F", "FORTRAN": "F"}
_FLAGS |= {"A": "A", "ALIGNED": "A", "W": "W", "WRITEABLE": "W"}
_FLAGS |= {"O": "O", "OWNDATA": "O", "E": "E", "ENSUREARRAY": "E"}


@documented
def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """As `asarray`, but a class that NumPy would keep, such as a masked array, is refused.

    Parameters
    ----------
    copy : bool, optional
        As for `asarray`.
    """
    if isinstance(a, np.ndarray):
        require_plain_data("asanyarray", "a", a)
    return asarray(a, dtype, order, device=device, copy=copy, like=like)


@documented
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """An Array of one axis or more that is contiguous in C order."""
    return array(a, dtype, copy=None, order="C", ndmin=1, like=like)


@documented
def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """An Array of one axis or more that is contiguous in Fortran's order."""
    return array(a, dtype, copy=None, order="F", ndmin=1, like=like)


@documented
def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike | None = None, order: Order = None) -> Array:
    """As `asarray`, but the call waits, and raises a `ValueError` for an Inf or NaN."""
    result = asarray(a, dtype, order)
    if result.dtype.kind in "fc" and not xp.isfinite(result).all():
        raise ValueError("asarray_chkfinite: a must not hold Inf or NaN")
    return result


@documented
def require(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    requirements: Iterable[str] | None = None,
    *,
    like: Any = None,
) -> Array:
    """An Array that has some of NumPy's flags.

    Parameters
    ----------
    requirements : str or sequence of str, optional
        The flags' names or first letters. "C" or "F" asks for an order, and "W" for an Array that
        can be written to. "O" always copies. Every Array meets "A" and "E".
    """
    flags = {_FLAGS[name.upper()] for name in requirements or ()}
    if flags >= {"C", "F"}:
        raise ValueError("require: requirements may have 'C' or 'F', not both")
    order: Order = "C" if "C" in flags else "F" if "F" in flags else "A"
    is_read_only = isinstance(a, Array) and not a._view.is_writable
    must_copy = "O" in flags or ("W" in flags and is_read_only)
    return asarray(a, dtype, order, copy=must_copy or None, like=like)


@documented
def fromfunction(
    function: Callable[..., Any],
    shape: ShapeLike,
    *,
    dtype: DTypeLike = float,
    like: Any = None,
    **kwargs: Any,
) -> Any:
    """Call a function once, on Arrays that hold each element's index along each axis.

    Parameters
    ----------
    function : callable
        It takes one Array for each axis.
    dtype : dtype
        That of the indices. By default float64, or float32 on a device without it.
    kwargs : any
        They are passed on to the function.

    Returns
    -------
    any
        What the function returns.
    """
    device = find_device(device_for(None, like))
    wanted = device.default_float if dtype is float else dtype
    return function(*indices(shape, wanted, device=device), **kwargs)


@documented
def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, like: Any = None) -> Array:
    """An Array of the items of an iterable.

    Parameters
    ----------
    iter : iterable
        It gives numbers, or scalars on the device.
    dtype : dtype
        That of the result. With a shape, as in `(float, 2)`, each item is an array of that shape.
    count : int
        The number of items to take, by default all.

    Returns
    -------
    Array
        A new one.
    """
    count, kind = as_integer("fromiter", "count", count), np.dtype(dtype)
    items = [*itertools.islice(iter, None if count < 0 else count)]
    if first_array(items) is None:
        return asarray(np.fromiter(items, kind, count), like=like)
    result = asarray(items, kind.base, like=like)
    if result.shape != (shape := (max(count, len(items)), *kind.shape)):
        raise ValueError(f"fromiter: the items must have shape {shape} in all, got {result.shape}")
    return result
