"""Writing values into an array, in place.

Shared parameters
-----------------
a, arr, dst : Array or ndarray
    The array to write to.
mask : array_like
    It has as many elements as the array, and is true where it is nonzero.
"""

from typing import Any, Literal

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.host import PYTHON_NUMBERS
from clblas_py.core.routine import routine
from clblas_py.core.uploads import ArrayOrNumber, Updated
from clblas_py.functions.composing import one_axis
from clblas_py.functions.creation import arange, as_values, asarray
from clblas_py.functions.editing import resize
from clblas_py.functions.indexing import checked_along, in_range, places_along, places_at
from clblas_py.functions.manipulation import Casting, require_cast
from clblas_py.functions.searching import flatnonzero, where
from clblas_py.functions.views import broadcast_to
from clblas_py.ops import gather
from clblas_py.runtime.dtypes import BOOL
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.programs.variables import derive

__all__ = ["copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"]

_where = where  # A parameter of `copyto` has this name.


def _require_writable(routine: str, x: Array, *others: Array) -> None:
    """The other operands must be on its device."""
    call = Call(routine)
    call.output("the array", x)
    for other in others:
        call.input("an operand", other)


def _cycled(values: Array, shape: Shape) -> Array:
    """The values over and over, in a form that broadcasts to the shape."""
    if values.size == 1:
        return values.reshape(())
    flat, count = values.reshape(-1), int(np.prod(shape))
    return flat[:count].reshape(shape) if count <= flat.size else resize(flat, shape)


def _scatter(values: Array, places: gather.Places) -> None:
    if not any(values._view.strides):  # It doesn't matter which writer of one value is the last.
        places = places._replace(are_distinct=True)
    if places.indices.size > gather.MOST_SCATTERED and not places.are_distinct:
        raise ValueError(f"assignment: at most 2^32 indices, got {places.indices.size:,}")
    gather.scatter(values._view, places)


def _flat_places(x: Array, indices: Array) -> gather.Places:
    return places_at(x if x.ndim else x[None], range(max(x.ndim, 1)), indices)


@routine
def copyto(
    dst: Updated, src: ArrayOrNumber, casting: Casting = "same_kind", where: Any = True
) -> None:
    """Copy values into an array.

    Parameters
    ----------
    src : array_like
        The values, which broadcast.
    casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
        Which conversions are allowed. Complex never becomes real.
    where : array_like of bools
        Only the elements where it is true change. It broadcasts.
    """

    def converted(number: Any) -> Any:
        np.copyto(cell := np.empty((), dst.dtype), number, casting)
        return cell[()]

    if isinstance(src, Array):
        require_cast("copyto", src.dtype, dst.dtype, casting)
    values = src.astype(dst.dtype, copy=False) if isinstance(src, Array) else derive(converted, src)
    if where is not True:
        if hasattr(where, "dtype"):
            require_cast("copyto", where.dtype, BOOL, "safe")
        mask = broadcast_to(asarray(where, BOOL, device=dst.device), dst.shape)
        values = _where(mask, values, dst)
    dst[...] = values


@routine
def put(a: Updated, ind: Array, v: Any, mode: Literal["raise", "wrap", "clip"] = "raise") -> None:
    """Set the elements at some places, which count through the array in C order.

    Parameters
    ----------
    ind : array_like of ints
        The places. Where one repeats, its last value stays.
    v : array_like
        The values, which are used over and over if they are too few.
    mode : {"raise", "wrap", "clip"}
        What an index out of range does. Only "raise" waits for the device.
    """
    _require_writable("put", a, ind)
    values = as_values("put", v, a)
    if values.size or not a.size:
        places = _flat_places(a, in_range("put", ind, a.size, mode).reshape(-1))
        _scatter(_cycled(values, (ind.size,)), places)


@routine
def put_along_axis(arr: Updated, indices: Array, values: Any, axis: int | None) -> None:
    """Set the elements that indices name within each row along an axis. The call waits.

    Parameters
    ----------
    indices : array_like of ints
        They have as many axes as `arr`, and broadcast along the others.
    values : array_like
        They broadcast to the indices.
    axis : <along_or_flat>
    """
    _require_writable("put_along_axis", arr, indices)
    if axis is None:
        flat = broadcast_to(as_values("put_along_axis", 0, arr), arr.size)
        places = _flat_places(arr, checked_along("put_along_axis", flat, 0, indices))
    else:
        axis = one_axis("put_along_axis", arr, axis)
        places = places_along(arr, axis, checked_along("put_along_axis", arr, axis, indices))
    given = as_values("put_along_axis", values, arr)
    while given.ndim > len(places.shape) and len(given) == 1:
        given = given[0, ...]
    _scatter(broadcast_to(given, places.shape), places)


def _masked(routine: str, x: Array, mask: Array, values: Any) -> tuple[Array, Array]:
    """The mask in the shape of the array, and the values in its dtype."""
    _require_writable(routine, x, mask)
    if mask.size != x.size:
        raise ValueError(f"{routine}: mask must have {x.size} elements, got {mask.size}")
    if isinstance(values, Array | np.ndarray) and values.ndim:
        require_cast(routine, values.dtype, x.dtype, "safe")
    return mask.astype(BOOL, copy=False).reshape(x.shape), as_values(routine, values, x)


@routine
def putmask(a: Updated, /, mask: Array, values: Any) -> None:
    """Where a mask is true, set each element to the value at its own place.

    Parameters
    ----------
    values : array_like
        They are repeated to the size of the array.
    """
    mask, given = _masked("putmask", a, mask, values)
    if given.size:
        a[...] = where(mask, _cycled(given, a.shape), a)


@routine
def place(arr: Updated, mask: Array, vals: Any) -> None:
    """Where a mask is true, set the elements to one value after another.

    Parameters
    ----------
    vals : array_like
        They are used over and over if they are too few. Unless there is one, the call waits.
    """
    mask, values = _masked("place", arr, mask, vals)
    if values.size == 1:
        arr[...] = where(mask, values.reshape(()), arr)
    elif (indices := flatnonzero(mask)).size:
        if not values.size:
            raise ValueError("place: vals must not be empty")
        places = _flat_places(arr, indices)._replace(are_distinct=True)
        _scatter(_cycled(values, indices.shape), places)


@routine
def fill_diagonal(a: Updated, val: Any, wrap: bool = False) -> None:
    """Set the elements whose indices are all equal. With over two axes, the extents must be.

    Parameters
    ----------
    val : array_like
        The values, which are used over and over if they are too few.
    wrap : bool
        Whether the diagonal of a tall matrix starts again, after one row with none.

    Examples
    --------
    >>> d = clb.ones((2, 2), "int32")
    >>> clb.fill_diagonal(d, 0)
    >>> print(d)
    [[0 1]
     [1 0]]
    """
    if a.ndim < 2 or (a.ndim > 2 and len({*a.shape}) > 1):
        raise ValueError(f"fill_diagonal: a must be a matrix or have equal extents, got {a.shape}")
    if wrap and a.shape[0] > a.shape[1]:
        put(a, arange(0, a.size, a.shape[1] + 1, device=a.device), val, "clip")
        return
    diagonal = Array(a._view.restrided((min(a.shape),), (sum(a._view.strides),)))
    if val.__class__ in PYTHON_NUMBERS:
        diagonal[...] = val
    elif (values := as_values("fill_diagonal", val, a)).size:
        diagonal[...] = _cycled(values, diagonal.shape)
