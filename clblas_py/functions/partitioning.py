"""Partial sorts. A few of a long row's least or greatest elements are found by a tournament.

Shared parameters
-----------------
axis : <along_or_flat>
kth : int or sequence of ints
    The places that must hold what they would after a sort.
kind : "introselect"
    NumPy's name of its method. It changes nothing.
order : None
    NumPy's choice among the fields of records, which are not offered.
"""

import math

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along
from clblas_py.functions.creation import arange, empty
from clblas_py.functions.indexing import take_along_unchecked
from clblas_py.functions.sorting import argsort, check_method, sort
from clblas_py.functions.views import moveaxis
from clblas_py.ops import reduce
from clblas_py.ops.reductions import FMIN, MAX, MIN
from clblas_py.ops.sizes import power_of_two_at_least
from clblas_py.runtime.dtypes import INT64

__all__ = ["argpartition", "partition"]

_LEAST_RATIO = 32  # of a row's length to the elements wanted; below it, a whole sort is as fast


@routine
def partition(
    a: Array, kth: ShapeLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy with no greater element before place `kth`, and no smaller one after it."""
    a, axis = flat_or_along("partition", a, axis)
    places = _selected("partition", a, kth, axis, kind, order)
    return sort(a, axis) if places is None else take_along_unchecked(a, axis, places)


@documented
def partition_in_place(
    x: Array, /, kth: ShapeLike, axis: int = -1, kind: str = "introselect", order: None = None
) -> None:
    """Partition this Array's own elements, as `clblas_py.partition` does a copy.

    Parameters
    ----------
    axis : <along>
    """
    x[...] = partition(x, kth, axis, kind, order)


@routine
def argpartition(
    a: Array, kth: ShapeLike, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """The indices that would partition, as int64."""
    a, axis = flat_or_along("argpartition", a, axis)
    places = _selected("argpartition", a, kth, axis, kind, order)
    return argsort(a, axis) if places is None else places


def _selected(
    routine: str, x: Array, kth: ShapeLike, axis: int, kind: str, fields: None
) -> Array | None:
    """The indices that partition, or None if only a whole sort serves."""
    check_method(routine, None, fields)
    if kind != "introselect":
        raise ValueError(f"{routine}: kind must be 'introselect', got {kind!r}")
    n, places = x.shape[axis], as_integers(routine, "kth", kth)
    if x.size and not all(-n <= place < n for place in places):
        raise ValueError(f"{routine}: kth {kth!r} is out of bounds for length {n}")
    if not x.size or not places or x.dtype.kind == "c":
        return None
    least, greatest = max(place % n for place in places) + 1, n - min(place % n for place in places)
    if _LEAST_RATIO * min(least, greatest) > n:
        return None
    order = _tournament(moveaxis(x, axis, -1), min(least, greatest), greatest < least)
    return moveaxis(order, -1, axis)


def _tournament(x: Array, count: int, takes_greatest: bool) -> Array:
    """Each row is cut into heats. Its best `count` lie in the heats with the best winners.

    So only the winners, and the elements of those heats and of no heat, need sorting.
    """
    *batch, n = x.shape
    size = power_of_two_at_least(math.isqrt(n // count))
    (heats, rest), last = divmod(n, size), x.ndim - 1
    winners = empty((*batch, heats), x.dtype, device=x.device)
    dealt = x[..., rest:].reshape((*batch, heats, size))
    best = MAX if takes_greatest else FMIN if x.dtype.kind == "f" else MIN
    reduce.reduce(best, x.dtype, (dealt._view,), (last + 1,), winners._view)

    # The best come first in these views, whichever end they are wanted at.
    direction = slice(None, None, -1 if takes_greatest else 1)
    result = empty(x.shape, INT64, device=x.device)
    ordered, starts = result[..., direction], argsort(winners)[..., direction, None] * size
    ordered[..., :rest] = arange(rest, device=x.device)
    members = ordered[..., rest:].reshape((*batch, heats, size))
    xp.add(starts, arange(rest, rest + size, device=x.device), out=members)
    finalists = ordered[..., : rest + count * size]
    final = argsort(take_along_unchecked(x, last, finalists))[..., direction]
    finalists[...] = take_along_unchecked(finalists, last, final)
    return result
