"""Sorting, and searching what is sorted. Every sort is stable, and puts NaN last.

Shared parameters
-----------------
axis : <along_or_flat>
kind, stable : optional
    NumPy's choice of a method. It changes nothing.
order : None
    NumPy's choice among the fields of records, which are not offered.
descending : bool
    Whether the greatest come first. Equal elements still keep their order.
"""

from typing import Any, Literal, cast

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.uploads import Arrays
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along, one_axis
from clblas_py.functions.creation import asarray
from clblas_py.functions.indexing import take_along_unchecked
from clblas_py.functions.searching import where
from clblas_py.functions.views import moveaxis
from clblas_py.ops import sort as merge_sort
from clblas_py.runtime.dtypes import COMPLEX64, INT64, complex_of

__all__ = ["argsort", "lexsort", "searchsorted", "sort", "sort_complex"]


def check_method(routine: str, kind: Any, order: Any) -> None:
    """NumPy goes by the first letter of `kind`."""
    if order is not None:
        raise ValueError(f"{routine}: order names the fields of records, which are not offered")
    if kind is not None and str(kind)[:1].lower() not in ("q", "m", "h", "s"):
        error = ValueError if isinstance(kind, str) else TypeError
        raise error(
            f"{routine}: kind must be quicksort, mergesort, heapsort or stable, got {kind!r}"
        )


def sorted_with_order(
    x: Array, axis: int, descending: bool = False, tracks: bool = True
) -> tuple[Array, Array]:
    """The sorted elements, and their old indices. Without `tracks`, the second means nothing."""
    rows = moveaxis(x, axis, -1)
    keys, order = merge_sort.sort(rows._view, bool(descending), tracks)
    values = moveaxis(Array(keys).astype(x.dtype, copy=False), -1, axis)
    return values, moveaxis(Array(order).astype(INT64, copy=False), -1, axis) if order else values


@routine
def sort(
    a: Array,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Array:
    """A sorted copy. Complex numbers go by their real parts first.

    Examples
    --------
    >>> print(clb.sort(clb.asarray([3, np.nan, 1], "float32"), descending=True))
    [ 3.  1. nan]
    """
    check_method("sort", kind, order)
    return sorted_with_order(*flat_or_along("sort", a, axis), descending, tracks=False)[0]


@documented
def sort_in_place(
    x: Array,
    /,
    axis: int = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> None:
    """Sort this Array's own elements, as `clblas_py.sort` does a copy.

    Parameters
    ----------
    axis : <along>
    """
    x[...] = sort(x, axis, kind, order, descending=descending, stable=stable)


@routine
def argsort(
    a: Array,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = None,
) -> Array:
    """The indices that would sort, as int64.

    Examples
    --------
    >>> print(clb.argsort(clb.asarray([30, 10, 20])))
    [1 2 0]
    """
    check_method("argsort", kind, order)
    a, axis = flat_or_along("argsort", a if a.ndim else a[None], axis)
    return sorted_with_order(a, axis, descending)[1]


@routine
def lexsort(keys: Arrays, axis: int = -1) -> Array:
    """The indices that would sort by the last key, then among equals by the one before, and so on.

    Parameters
    ----------
    keys : sequence of array_like
        They have one shape. An array stands for its rows.
    axis : <along>

    Examples
    --------
    >>> print(clb.lexsort([clb.asarray([9, 4, 0]), [1, 5, 1]]))
    [2 0 1]
    """
    if not keys:
        raise TypeError("lexsort: keys must not be empty")
    if len(shapes := {key.shape for key in keys}) > 1:
        raise ValueError(f"lexsort: the keys must have one shape, got {sorted(shapes)}")
    if not keys[0].ndim:
        return argsort(keys[0], axis)[0]
    axis = one_axis("lexsort", keys[0], axis)
    order = argsort(keys[0], axis)
    for key in keys[1:]:
        among_equals = argsort(take_along_unchecked(key, axis, order), axis)
        order = take_along_unchecked(order, axis, among_equals)
    return order


@routine
def sort_complex(a: Array) -> Array:
    """A complex copy that is sorted along the last axis, by real parts and then by imaginary."""
    is_single = a.dtype == COMPLEX64 or (a.dtype.kind in "iu" and a.dtype.itemsize <= 2)
    dtype = COMPLEX64 if is_single else complex_of(a.device.default_float)
    return sort(a).astype(dtype, copy=False)


@routine
def searchsorted(
    a: Array, v: Any, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each value would go in a sorted vector, as int64.

    Parameters
    ----------
    a : array_like
        The vector, in the order of `sort`.
    v : array_like
        The values. They are compared in the dtype that both promote to.
    side : {"left", "right"}
        Whether a value goes before or after equal elements.
    sorter : array_like of ints, optional
        The indices that sort `a`, if it isn't sorted.

    Examples
    --------
    >>> print(clb.searchsorted(clb.asarray([10, 20, 30]), [20, 35]))
    [1 3]
    """
    if a.ndim != 1:
        raise ValueError(f"searchsorted: a must be a vector, got shape {a.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', got {side!r}")
    if not isinstance(v, Array):
        require_plain_data("searchsorted", "v", v, takes_labels=True)
        would_round = a.dtype.kind in "iu" and not a.device.specs.fp64
        is_kept = would_round and np.asarray(v).dtype == np.float64
        v = np.asarray(v) if is_kept else asarray(v, device=a.device)
    elif v.device is not a.device:
        raise ValueError(f"searchsorted: a is on {a.device!r}, but v is on {v.device!r}")
    places = _places_in(a if sorter is None else a[sorter], v.reshape(-1), side == "right")
    return scalar_if_0d(places.reshape(v.shape))


def _places_in(ordered: Array, values: Any, after_equals: bool) -> Array:
    """`searchsorted` for two vectors. The second may be NumPy's, if it holds floats."""
    promoted = np.result_type(ordered.dtype, values.dtype)
    dtype = promotion.common(ordered.device, promoted)
    if dtype != promoted and ordered.dtype.kind in "iu" and values.dtype.kind == "f":
        return _places_among_integers(ordered, values, after_equals)
    if dtype != promoted and ordered.dtype.kind == "f" and values.dtype.kind in "iu":
        # float32 would round an integer, so it is rounded to the side that decides alike.
        nearest = values.astype(dtype)
        is_past = nearest > values if after_equals else nearest < values
        toward = -np.inf if after_equals else np.inf
        values = where(is_past, xp.nextafter(nearest, toward), nearest)
    keys, wanted = (each.astype(dtype, copy=False)._view for each in (ordered, values))
    return Array(merge_sort.search(keys, wanted, after_equals))


def _places_among_integers(ordered: Array, values: Any, after_equals: bool) -> Array:
    """float32 would round the integers, so the floats become the integers that decide alike."""
    limits, device = np.iinfo(ordered.dtype), ordered.device
    whole = np.floor(values) if after_equals else np.ceil(values)
    is_below, is_inside = whole < float(limits.min), whole < float(limits.max + 1)
    bounds = asarray(np.where(is_inside & ~is_below, whole, 0).astype(ordered.dtype), device=device)
    places = Array(merge_sort.search(ordered._view, bounds._view, after_equals))
    return cast("Array", where(is_below, 0, where(is_inside, places, len(ordered))))
