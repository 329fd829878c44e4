"""Adding, removing and rearranging elements."""

import math
from typing import Any

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer, as_integers
from clblas_py.core.uploads import Viewed
from clblas_py.functions.composing import flat_or_along, is_fortran, part, with_axes
from clblas_py.functions.creation import arange, as_values, asarray, empty, ones, zeros
from clblas_py.functions.elementwise import clip
from clblas_py.functions.indexing import places_at, take_unchecked
from clblas_py.functions.properties import ndim
from clblas_py.functions.searching import flatnonzero, where
from clblas_py.functions.sorting import argsort
from clblas_py.functions.views import flip, moveaxis, swapaxes
from clblas_py.ops import gather
from clblas_py.runtime import dry_run
from clblas_py.runtime.dtypes import BOOL, INT64

__all__ = ["delete", "fliplr", "flipud", "insert", "resize", "rot90", "trim_zeros"]


def _at_once(obj: Any) -> Any:
    """Indices on the host are constants, so even a compiled function can work them out now."""
    return dry_run.inside(None if first_array(obj) is None else dry_run.current.get())


def _as_indices(obj: Any, x: Array) -> Any:
    """An integer if the host has just one, and else an Array of integers or bools."""
    if first_array(obj) is None:
        require_plain_data("indexing", "obj", obj, takes_labels=True)
        host = np.asarray(obj)
        if host.size == 1 and host.ndim < 2 and host.dtype.kind in "iu":
            return host.item()
        obj = host if host.size or isinstance(obj, np.ndarray) else host.astype(INT64)
    with _at_once(obj):
        indices = asarray(obj, device=x.device)
    if indices.dtype.kind not in "biu":
        raise IndexError(f"obj must hold integers or bools, got {indices.dtype}")
    return indices


def _with_gap(x: Array, axis: int, start: int, removed: int, added: int) -> Array:
    """A copy in which some elements along an axis have given way to some that are not yet set."""
    shape = (*x.shape[:axis], x.shape[axis] - removed + added, *x.shape[axis + 1 :])
    result = empty(shape, x.dtype, "F" if is_fortran(x) else "C", device=x.device)
    part(result, axis, slice(start))[...] = part(x, axis, slice(start))
    rest = part(x, axis, slice(start + removed, None))
    part(result, axis, slice(start + added, None))[...] = rest
    return result


@routine
def delete(arr: Array, obj: Any, axis: int | None = None) -> Array:
    """A copy without some places along an axis.

    Parameters
    ----------
    obj : int, slice, or array_like of ints or bools
        The places to leave out. An array makes the call wait.
    axis : <along_or_flat>

    Examples
    --------
    >>> print(clb.delete(clb.arange(5), [0, 3]))
    [1 2 4]
    """
    arr, axis = flat_or_along("delete", arr, axis)
    n = arr.shape[axis]
    if isinstance(obj, slice):
        gone = range(n)[obj]
        gone = gone if gone.step > 0 else gone[::-1]
        if len(gone) < 2 or gone.step == 1:
            return _with_gap(arr, axis, gone.start if gone else 0, len(gone), 0)
        places = arange(n - len(gone), device=arr.device)
        passed = clip((places - gone.start) // (gone.step - 1) + 1, 0, len(gone))
        return take_unchecked(arr, axis, places + passed)
    if isinstance(indices := _as_indices(obj, arr), int):
        if not -n <= indices < n:
            raise IndexError(f"index {indices} is out of bounds for an axis of length {n}")
        return _with_gap(arr, axis, indices % n, 1, 0)
    if indices.dtype == BOOL and indices.shape != (n,):
        raise ValueError(f"delete: a mask must have shape {(n,)}, got {indices.shape}")
    with _at_once(obj):
        kept = _all_but(indices, n)
    return take_unchecked(arr, axis, kept)


def _all_but(indices: Array, n: int) -> Array:
    is_kept = ones(n, BOOL, device=indices.device)
    is_kept[indices] = False
    return flatnonzero(is_kept)


@routine
def insert(arr: Array, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with values in front of some places along an axis.

    Parameters
    ----------
    obj : int, slice, or array_like of ints or bools
        The places. Any but one number on the host makes the call wait.
    values : array_like
        They are converted to the dtype of `arr`. At a single place, any number may be inserted.
    axis : <along_or_flat>

    Examples
    --------
    >>> print(clb.insert(clb.arange(3), [1, 3], [7, 8]))
    [0 7 1 2 8]
    """
    arr, axis = flat_or_along("insert", arr, axis)
    n, values = arr.shape[axis], as_values("insert", values, arr)
    obj = np.arange(*obj.indices(n)) if isinstance(obj, slice) else obj
    indices = _as_indices(obj, arr)
    with _at_once(obj):
        if isinstance(indices, Array):
            if indices.ndim > 1 or (indices.dtype == BOOL and not indices.ndim):
                raise ValueError(f"insert: obj must be an int or a vector, got {indices.shape}")
            indices = flatnonzero(indices) if indices.dtype == BOOL else indices
            indices = indices.item() if indices.size == 1 else indices
        for end in _extremes(indices):
            if not -n <= end <= n:
                raise IndexError(f"index {end} is out of bounds for an axis of length {n}")
        if isinstance(indices, Array):
            new = _new_places(indices.astype(INT64), n)
            old = _all_but(new, n + len(new))
    if isinstance(indices, int):
        values = values[(*[None] * (arr.ndim - values.ndim), ...)]
        values = values if ndim(obj) else moveaxis(values, 0, axis)
        start, count = indices + n * (indices < 0), values.shape[axis]
        result = _with_gap(arr, axis, start, 0, count)
        part(result, axis, slice(start, start + count))[...] = values
        return result
    shape = (*arr.shape[:axis], n + len(new), *arr.shape[axis + 1 :])
    result = empty(shape, arr.dtype, "F" if is_fortran(arr) else "C", device=arr.device)
    result[(*[slice(None)] * axis, new)] = values
    places = places_at(result, range(axis, axis + 1), old)
    gather.scatter(arr._view, places._replace(are_distinct=True))
    return result


def _extremes(indices: Any) -> Any:
    if isinstance(indices, int):
        return [indices]
    return asarray([indices.min(), indices.max()]).tolist() if indices.size else []


def _new_places(indices: Array, n: int) -> Array:
    """Each inserted element moves on by the number of those that come before it."""
    places: Array = where(indices < 0, indices + n, indices)
    places[argsort(places)] += arange(len(places), device=places.device)
    return places


@routine
def resize(a: Array, new_shape: ShapeLike) -> Array:
    """A new array that is filled with the elements in C order, over and over, or else with zeros.

    Parameters
    ----------
    new_shape : <shape>
    """
    shape = as_integers("resize", "new_shape", new_shape)
    if not a.size:
        return zeros(shape, a.dtype, device=a.device)
    result = empty(shape, a.dtype, device=a.device)
    source, flat = a.reshape(-1), result.reshape(-1)
    rounds, rest = divmod(math.prod(shape), a.size)
    flat[: flat.size - rest].reshape(rounds, a.size)[...] = source
    flat[flat.size - rest :] = source[:rest]
    return result


@documented
def trim_zeros(filt: Any, trim: str = "fb", axis: ShapeLike | None = None) -> Any:
    """Without the zeros at the ends of axes. The call waits to find them.

    Parameters
    ----------
    filt : array_like
        The input.
    trim : {"fb", "f", "b"}
        Whether to trim the front, the back or both.
    axis : int or tuple of ints, optional
        The axes to trim, by default all.

    Returns
    -------
    array_like
        A slice of `filt`, and so of its type.
    """
    if (sides := trim.lower()) not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: trim must be 'fb', 'f' or 'b', got {trim!r}")
    is_set = asarray(filt).astype(BOOL, copy=False)
    rank = is_set.ndim
    axes = range(rank) if axis is None else as_axes("trim_zeros", axis, rank)
    key = [slice(None)] * rank
    for each in axes:
        line = is_set.any(tuple(i for i in range(rank) if i != each)) if rank > 1 else is_set
        key[each] = slice(0)
        if line.any():
            start = int(line.argmax()) if "f" in sides else None
            key[each] = slice(start, len(line) - int(line[::-1].argmax()) if "b" in sides else None)
    return filt[key[0] if rank == 1 else tuple(key)] if axes else filt


@routine
def fliplr(m: Viewed) -> Array:
    """A view with the columns, along the second axis, in reverse order."""
    return with_axes("fliplr", m, 2)[:, ::-1]


@routine
def flipud(m: Viewed) -> Array:
    """A view with the rows, along the first axis, in reverse order."""
    return with_axes("flipud", m, 1)[::-1]


@routine
def rot90(m: Viewed, k: int = 1, axes: ShapeLike = (0, 1)) -> Array:
    """A view that is turned by right angles.

    Parameters
    ----------
    k : int
        The number of quarter turns.
    axes : pair of ints
        The plane. A turn goes from the first axis toward the second.
    """
    if len(plane := as_axes("rot90", axes, m.ndim)) != 2:
        raise ValueError(f"rot90: axes must be two, got {axes!r}")
    turns = as_integer("rot90", "k", k) % 4
    flipped = flip(m, [(), plane[1], plane, plane[0]][turns])
    return swapaxes(flipped, *plane) if turns % 2 else flipped
