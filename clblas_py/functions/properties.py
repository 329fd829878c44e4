"""What can be said of any array-like without reading its elements.

Shared parameters
-----------------
max_work : int
    How many candidates to try, as in NumPy: 0 compares only the bounds, and -1 is exact.

Returns
-------
bool
    The answer.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array, first_array
from clblas_py.core.manual import documented
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions.composing import is_fortran
from clblas_py.functions.creation import asarray
from clblas_py.runtime.memory.layout import Shape, pick
from clblas_py.runtime.memory.view import _Addresses

__all__ = [
    "iscomplexobj",
    "isfortran",
    "isrealobj",
    "may_share_memory",
    "ndim",
    "shape",
    "shares_memory",
    "size",
]


def _as_one(a: Any) -> Any:
    """A list that holds Arrays becomes an Array, since NumPy would copy them to the host."""
    return a if isinstance(a, Array) or first_array(a) is None else asarray(a)


@documented
def shape(a: ArrayLike) -> Shape:
    """The extent of each axis.

    Returns
    -------
    tuple of ints
        It is empty for a number.
    """
    x = _as_one(a)
    return x.shape if isinstance(x, Array) else np.shape(x)


@documented
def ndim(a: ArrayLike) -> int:
    """The number of axes.

    Returns
    -------
    int
        It is 0 for a number.
    """
    return len(shape(a))


@documented
def size(a: ArrayLike, axis: ShapeLike | None = None) -> int:
    """The number of elements.

    Parameters
    ----------
    axis : int or tuple of ints, optional
        The axes to count along, by default all.

    Returns
    -------
    int
        The product of their extents.
    """
    extents = shape(a)
    return math.prod(extents if axis is None else pick(extents, as_axes("size", axis, ndim(a))))


@documented
def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values are."""
    x = _as_one(x)
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


@documented
def isrealobj(x: Any) -> bool:
    """Whether the dtype is other than complex."""
    return not iscomplexobj(x)


@documented
def isfortran(a: Any) -> bool:
    """Whether an array is contiguous in Fortran's order and not in C's."""
    return is_fortran(a) if isinstance(a, Array) else np.isfortran(a)


def _addresses(a: Any, b: Any) -> tuple[Any, Any]:
    """NumPy arrays that overlap as the operands do. Those that stand for Arrays can't be read."""
    if isinstance(a, Array) and isinstance(b, Array) and a._view.storage is b._view.storage:
        return _Addresses.of(a._view), _Addresses.of(b._view)

    def on_host(x: Any) -> Any:
        found = x._view.host_addresses() if isinstance(x, Array) else x
        return () if found is None or isinstance(found, list | tuple) else found

    return on_host(a), on_host(b)


@documented
def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Whether two arrays have an element in the same memory."""
    return np.shares_memory(*_addresses(a, b), max_work=max_work)


@documented
def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    """Whether two arrays might have an element in the same memory."""
    return np.may_share_memory(*_addresses(a, b), max_work=max_work)
