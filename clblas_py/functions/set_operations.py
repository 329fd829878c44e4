"""Membership, intersections, unions and differences. An array stands for the set of its elements.

All but `isin` wait for the size of their result.

Shared parameters
-----------------
assume_unique : bool
    Whether neither input repeats an element, which may save a sort.
"""

from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.functions.creation import ones
from clblas_py.functions.indexing import take_unchecked
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import flatnonzero
from clblas_py.functions.sets import differs_from_next, unique
from clblas_py.functions.sorting import sort, sorted_with_order
from clblas_py.ops.sort import contains

__all__ = ["intersect1d", "isin", "setdiff1d", "setxor1d", "union1d"]


@routine
def isin(
    element: Array,
    test_elements: Array,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element equals any of some others.

    Parameters
    ----------
    element : array_like
        What to look for. The result has its shape.
    test_elements : array_like
        Where to look.
    invert : bool
        Whether to give the opposite answer.
    kind : {None, "sort", "table"}
        NumPy's choice of a method. It changes nothing.

    Examples
    --------
    >>> print(clb.isin(clb.asarray([1, 2, 3]), [3, 1]))
    [ True False  True]
    """
    kinds = {element.dtype.kind, test_elements.dtype.kind}
    if kind not in (None, "sort", "table") or (kind == "table" and kinds & {"f", "c"}):
        raise ValueError(f"isin: kind must be None, 'sort', or for integers 'table', got {kind!r}")
    known, promoted = test_elements.reshape(-1), np.result_type(element.dtype, test_elements.dtype)
    dtype = promotion.common(element.device, promoted)
    if dtype.kind == "f" and (dtype != promoted or "f" not in kinds):
        # That float would round integers. Only what the elements' own dtype holds can match.
        dtype = element.dtype
        known = known[known.astype(dtype) == known]
    ordered, wanted = sort(known.astype(dtype, copy=False)), element.astype(dtype, copy=False)
    found = Array(contains(ordered._view, wanted.reshape(-1)._view))
    return (~found if invert else found).reshape(element.shape)


def _set_of(x: Array, assume_unique: bool) -> Any:
    return x.reshape(-1) if assume_unique else unique(x)


@routine
def intersect1d(
    ar1: Array, ar2: Array, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted elements that are in both arrays.

    Parameters
    ----------
    return_indices : bool
        Whether to return also where each first occurs in `ar1` and in `ar2`, counted in C order.
    """
    if return_indices and not assume_unique:
        (ar1, firsts1), (ar2, firsts2) = unique(ar1, True), unique(ar2, True)
        common, places1, places2 = intersect1d(ar1, ar2, True, True)
        return common, take_unchecked(firsts1, 0, places1), take_unchecked(firsts2, 0, places2)
    both = concatenate([_set_of(x, assume_unique) for x in (ar1, ar2)])
    ordered, order = sorted_with_order(both, 0, tracks=bool(return_indices))
    pairs = flatnonzero(~differs_from_next(ordered))
    common = take_unchecked(ordered, 0, pairs)
    if not return_indices:
        return common
    return common, take_unchecked(order, 0, pairs), take_unchecked(order[1:], 0, pairs) - ar1.size


@routine
def union1d(ar1: Array, ar2: Array) -> Any:
    """The sorted elements that are in either array."""
    return unique(concatenate([ar1, ar2], axis=None))


@routine
def setdiff1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    """The elements of `ar1` that are not in `ar2`. With `assume_unique` they are not sorted."""
    distinct: Array = _set_of(ar1, assume_unique)
    return distinct[isin(distinct, ar2, invert=True)]


@routine
def setxor1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    """The sorted elements that are in just one of the arrays."""
    ordered: Array = sort(concatenate([_set_of(x, assume_unique) for x in (ar1, ar2)]))
    end = ones(min(len(ordered), 1), bool, device=ordered.device)
    borders = concatenate([end, differs_from_next(ordered), end])
    return ordered[borders[:-1] & borders[1:]]
