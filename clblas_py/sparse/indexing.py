"""Rows, columns and single entries of a sparse array."""

from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.ops import reduce
from clblas_py.runtime.dtypes import INT64
from clblas_py.sparse import patterns
from clblas_py.sparse.formats import Format
from clblas_py.sparse.patterns import Pattern, oriented, take

_ALL = slice(None)


def get_item(a: Format, key: Any) -> Any:
    items = [*key] if isinstance(key, tuple) else [key]
    if any(item is None for item in items):
        raise IndexError("a sparse array has two axes, and can't get a new one")
    if ellipses := [place for place, item in enumerate(items) if item is ...]:
        items[ellipses[0] : ellipses[0] + 1] = [_ALL] * (3 - len(items))
    if not 0 < len(items) <= 2:
        raise IndexError(f"a sparse array has two axes, got {len(items)} indices")
    items += [_ALL] * (2 - len(items))
    row, col = (_positions(a, axis, item) for axis, item in enumerate(items))
    if not any(isinstance(item, slice) for item in items):
        is_grid = row.shape[1:] == (1,) and col.ndim and col.shape[:-1] in ((), (1,))  # as of `ix_`
        if not is_grid:
            found = _entries(a, *xp.broadcast_arrays(row, col))
            return found if found.ndim < 2 else a._classes[a.format](found)
        row, col = row.ravel(), col.ravel()
    if any(each is not None and each.ndim != 1 for each in (row, col)):
        raise IndexError(
            "the result would not have two axes, as sparse arrays do here: "
            "write A[[i], :] or A[:, [j]]"
        )
    source = a.tocsr() if a.format == "coo" else a
    major, minor = oriented((row, col), source._axis)
    result = source if major is None else _lines(source, major)
    result = result if minor is None else _within_lines(result, minor)
    return (result.copy() if result is a else result).asformat(a.format)


def _positions(a: Format, axis: int, item: Any) -> Any:
    """They are checked, and not negative. None stands for all."""
    extent = a.shape[axis]
    if isinstance(item, slice):
        chosen = range(extent)[item]
        if chosen == range(extent):
            return None
        return xp.arange(chosen.start, chosen.stop, chosen.step, device=a.device)
    given = xp.asarray(item, device=a.device)
    if given.dtype == bool:
        if given.shape != (extent,):
            raise IndexError(f"a mask of shape {given.shape} doesn't fit an axis of {extent}")
        return xp.flatnonzero(given)
    if given.size and given.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers or a mask, got {given.dtype}")
    for index in reduce.known_extremes(given._view).tolist() if given.size else ():
        if not -extent <= index < extent:
            raise IndexError(f"index {index} is out of range for an axis of {extent}")
    given = given.astype(INT64)
    return xp.where(given < 0, given + extent, given)


def _lines(a: Format, lines: Array) -> Any:
    indptr, _, places = patterns.select(old := a._pattern, lines)
    pattern = Pattern((lines.size, old.shape[1]), take(old.minor, places), indptr=indptr)
    return a._of(pattern, a._axis, take(a.data, places))


def _within_lines(a: Format, chosen: Array) -> Any:
    """An entry goes to each place at which its minor index is chosen."""
    old, places = a._pattern, xp.arange(chosen.size, device=a.device)
    targets, _ = Pattern((old.shape[1], chosen.size), places, major=chosen).along(0)
    starts, owners, places = patterns.select(targets, old.minor)
    minor, indptr = take(targets.minor, places), take(starts, old.indptr)
    pattern = Pattern((old.shape[0], chosen.size), minor, indptr=indptr)
    return a._of(pattern, a._axis, take(a.data, owners))


def _entries(a: Format, row: Array, col: Array) -> Any:
    """They are dense."""
    summed = a._summed()
    if not summed.nnz or not row.size:
        return xp.zeros(row.shape, a.dtype, device=a.device)[()]
    major, minor = oriented((row, col), summed._axis)
    keys, wanted = summed._pattern.keys(), major * summed._pattern.shape[1] + minor
    places = xp.minimum(xp.searchsorted(keys, wanted), keys.size - 1)
    return xp.where(keys[places] == wanted, summed.data[places], a.dtype.type(0))[()]
