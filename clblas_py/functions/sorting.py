"""Sorting, and searching what is sorted. Every sort is stable, and puts NaN last.

Shared parameters
-----------------
axis : <along_or_flat>
kind, stable : optional
    NumPy's choice of a method. It changes nothing.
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
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along
from clblas_py.functions.creation import asarray
from clblas_py.functions.searching import where
from clblas_py.functions.views import moveaxis
from clblas_py.ops import sort as merge_sort
from clblas_py.runtime.dtypes import INT64

__all__ = ["argsort", "searchsorted", "sort"]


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
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A sorted copy. Complex numbers go by their real parts first.

    Examples
    --------
    >>> print(clb.sort(clb.asarray([3, np.nan, 1], "float32"), descending=True))
    [ 3.  1. nan]
    """
    return sorted_with_order(*flat_or_along("sort", x, axis), descending, tracks=False)[0]


@documented
def sort_in_place(
    x: Array,
    /,
    axis: int = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> None:
    """Sort this Array's own elements, as `clblas_py.sort` does a copy.

    Parameters
    ----------
    axis : <along>
    """
    x[...] = sort(x, axis, kind, descending=descending, stable=stable)


@routine
def argsort(
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indices that would sort, as int64."""
    x, axis = flat_or_along("argsort", x if x.ndim else x[None], axis)
    return sorted_with_order(x, axis, descending)[1]


@routine
def searchsorted(
    x: Array, /, v: Any, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    """Where each value would go in a sorted vector, as int64.

    Parameters
    ----------
    x : array_like
        The vector, in the order of `sort`.
    v : array_like
        The values. They are compared in the dtype that both promote to.
    side : {"left", "right"}
        Whether a value goes before or after equal elements.
    sorter : array_like of ints, optional
        The indices that sort `x`, if it isn't sorted.
    """
    if x.ndim != 1:
        raise ValueError(f"searchsorted: x must be a vector, got shape {x.shape}")
    if side not in ("left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', got {side!r}")
    if not isinstance(v, Array):
        require_plain_data("searchsorted", "v", v, takes_labels=True)
        would_round = x.dtype.kind in "iu" and not x.device.specs.fp64
        is_kept = would_round and np.asarray(v).dtype == np.float64
        v = np.asarray(v) if is_kept else asarray(v, None, x.device)
    elif v.device is not x.device:
        raise ValueError(f"searchsorted: x is on {x.device!r}, but v is on {v.device!r}")
    places = _places_in(x if sorter is None else x[sorter], v.reshape(-1), side == "right")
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
