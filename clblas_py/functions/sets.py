"""The distinct elements, in sorted order. Each function waits for their number.

Returns
-------
named tuple of Arrays or ndarrays
    As in the array API standard, each NaN is distinct.
"""

import math
from typing import Any, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import one_axis
from clblas_py.functions.creation import arange, empty, full, ones
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import flatnonzero
from clblas_py.functions.sorting import argsort, sorted_with_order
from clblas_py.functions.statistical import cumsum
from clblas_py.functions.views import moveaxis
from clblas_py.ops import elementwise, ufuncs
from clblas_py.runtime.dtypes import BOOL

__all__ = ["unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAll(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCounts(NamedTuple):
    values: Any
    counts: Any


class UniqueInverse(NamedTuple):
    values: Any
    inverse_indices: Any


@routine
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, as `numpy.unique`.

    Parameters
    ----------
    return_index : bool
        Whether to return the place at which each first occurs too.
    return_inverse : bool
        Whether to return the indices that rebuild `ar` from them too.
    return_counts : bool
        Whether to return how often each occurs too.
    axis : int, optional
        If it is given, whole slices along this axis are compared.
    equal_nan : bool
        Whether all NaNs count as one element.
    sorted : bool
        It changes nothing: the result is always sorted.

    Returns
    -------
    Array or ndarray, or a tuple of them
        The sorted elements, and then whatever else was asked for.

    Examples
    --------
    >>> print(*clb.unique(clb.asarray([3, 1, 3]), return_counts=True))
    [1 3] [1 2]
    """
    if axis is not None and ar.ndim == 1:  # The slices are the elements.
        axis = one_axis("unique", ar, axis) or None
    if axis is None:
        ordered, order = sorted_with_order(ar.reshape(-1), 0, tracks=return_index or return_inverse)
        differs = differs_from_next(ordered)
        if equal_nan and ar.dtype.kind in "fc":
            differs &= ~xp.isnan(ordered[:-1])
    else:
        ordered, order, differs = _sorted_slices(moveaxis(ar, one_axis("unique", ar, axis), 0))
    count, device = len(ordered), ar.device
    is_first = concatenate([ones(min(count, 1), bool, device=device), differs])
    starts = flatnonzero(is_first)
    results = [moveaxis(indexing.take_unchecked(ordered, 0, starts), 0, axis or 0)]
    if return_index:
        results.append(indexing.take_unchecked(order, 0, starts))
    if return_inverse:
        inverse = empty(count, "int64", device=device)
        inverse[order] = cumsum(is_first) - 1
        results.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        results.append(concatenate([starts, full(1, count, device=device)])[1:] - starts)
    return tuple(results) if len(results) > 1 else results[0]


def differs_from_next(x: Array) -> Array:
    if x.dtype.kind not in "fc":
        return x[1:] != x[:-1]
    differs = empty(x[1:].shape, BOOL, device=x.device)
    function = ufuncs.function("differ", (x.dtype, x.dtype, BOOL))
    elementwise.run(function, (x[1:]._view, x[:-1]._view), (differs._view,))
    return differs


def _sorted_slices(x: Array) -> tuple[Array, Array, Array]:
    """In lexicographic order; their old places; and whether each differs from the one before."""
    rows, order = x.reshape(len(x), math.prod(x.shape[1:])), arange(len(x), device=x.device)
    for column in rows.T[::-1]:
        order = indexing.take_unchecked(
            order, 0, argsort(indexing.take_unchecked(column, 0, order))
        )
    rows = indexing.take_unchecked(rows, 0, order)
    return rows.reshape(x.shape), order, differs_from_next(rows).any(1)


@routine
def unique_all(x: Array) -> UniqueAll:
    """The `values`, their first `indices`, the `inverse_indices` and the `counts`."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


@routine
def unique_counts(x: Array) -> UniqueCounts:
    """The distinct `values`, and their `counts`."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


@routine
def unique_inverse(x: Array) -> UniqueInverse:
    """The distinct `values`, and the `inverse_indices` that rebuild `x` from them."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


@routine
def unique_values(x: Array) -> Any:
    """The distinct elements. As in the array API standard, each NaN is distinct.

    Returns
    -------
    Array or ndarray
        A sorted vector.
    """
    return unique(x, equal_nan=False)
