"""New arrays that join or repeat the elements of others.

Shared parameters
-----------------
dtype : dtype, optional
    That of the result, by default the one that the arrays promote to.
casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
    Which conversions to the result's dtype are allowed. Complex never becomes real.
"""

import itertools
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.core.uploads import Arrays
from clblas_py.functions import indexing
from clblas_py.functions.composing import Order, flat_or_along, is_contiguous, is_fortran
from clblas_py.functions.creation import arange, asarray, empty
from clblas_py.functions.manipulation import Casting, concatenate
from clblas_py.functions.sorting import searchsorted
from clblas_py.functions.statistical import cumsum
from clblas_py.functions.views import atleast_1d, atleast_2d, atleast_3d, broadcast_to, expand_dims
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory.layout import Shape

__all__ = [
    "append",
    "block",
    "column_stack",
    "dstack",
    "hstack",
    "repeat",
    "stack",
    "tile",
    "vstack",
]


@routine
def stack(
    arrays: Arrays,
    axis: int = 0,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Join arrays of one shape along a new axis.

    Parameters
    ----------
    axis : int
        The place of the new axis in the result.

    Examples
    --------
    >>> print(clb.stack([clb.arange(2), [7, 8]], axis=1))
    [[0 7]
     [1 8]]
    """
    if len(shapes := {x.shape for x in arrays}) > 1:
        raise ValueError(f"stack: the arrays must have one shape, got {sorted(shapes)}")
    parts = [expand_dims(x, axis) for x in arrays]
    return cast("Array", concatenate(parts, axis, out, dtype=dtype, casting=casting))


@routine
def vstack(tup: Arrays, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join arrays along their first axis, with each vector as a row.

    Examples
    --------
    >>> print(clb.vstack([clb.arange(2), [7, 8]]))
    [[0 1]
     [7 8]]
    """
    return cast("Array", concatenate([atleast_2d(x) for x in tup], dtype=dtype, casting=casting))


if hasattr(np, "row_stack"):
    row_stack = vstack
    __all__ += ["row_stack"]


@routine
def hstack(tup: Arrays, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> Array:
    """Join arrays along their second axis, or vectors end to end.

    Examples
    --------
    >>> print(clb.hstack([clb.arange(2), 7]))
    [0 1 7]
    """
    parts, axis = [atleast_1d(x) for x in tup], int(any(x.ndim > 1 for x in tup))
    return cast("Array", concatenate(parts, axis, dtype=dtype, casting=casting))


@routine
def dstack(tup: Arrays) -> Array:
    """Join arrays along their third axis, as `atleast_3d` gives it."""
    return cast("Array", concatenate([atleast_3d(x) for x in tup], 2))


@routine
def column_stack(tup: Arrays) -> Array:
    """Join arrays along their second axis, with each vector as a column.

    Examples
    --------
    >>> print(clb.column_stack([clb.arange(2), [7, 8]]))
    [[0 7]
     [1 8]]
    """
    return concatenate([x if x.ndim > 1 else x.reshape(x.size, 1) for x in tup], 1)


@routine
def append(arr: Array, values: Array, axis: int | None = None) -> Array:
    """A copy with values at the end.

    Parameters
    ----------
    values : array_like
        With an axis, they have the shape of `arr` along the others.
    axis : <along_or_flat>

    Examples
    --------
    >>> print(clb.append(clb.arange(3), 7))
    [0 1 2 7]
    """
    return concatenate([arr, values], axis)


@documented
def block(arrays: Any) -> Any:
    """Assemble an array from blocks, each of which is copied once.

    Parameters
    ----------
    arrays : nested lists of array_like
        The innermost lists are joined along the last axis, those lists along the one before it,
        and so on. All blocks are equally deep.

    Examples
    --------
    >>> print(clb.block([[clb.eye(2), clb.zeros((2, 1))], [clb.ones(2), 7]]))
    [[1. 0. 0.]
     [0. 1. 0.]
     [1. 1. 7.]]
    """
    paths, blocks = zip(*_blocks_in(arrays, ()), strict=True)
    if len({*map(len, paths)}) > 1:
        raise ValueError("block: all blocks must be nested equally deep")
    return _block(*blocks, depth=len(paths[0]), paths=sum(paths, ()))


def _blocks_in(nested: Any, path: Shape) -> Iterator[tuple[Shape, Any]]:
    """Each block, after its index in each of the lists around it."""
    if isinstance(nested, tuple):
        raise TypeError("block: the blocks must be arranged in lists, got a tuple")
    if not isinstance(nested, list):
        yield path, nested
    elif not nested:
        raise ValueError("block: no list may be empty")
    else:
        for index, item in enumerate(nested):
            yield from _blocks_in(item, (*path, index))


@routine
def _block(*blocks: Array, depth: int, paths: Shape) -> Array:
    """The blocks' paths come end to end, since a call with one tuple of ints can be replayed."""
    rank = max(depth, *(x.ndim for x in blocks))
    shapes = [(1,) * (rank - x.ndim) + x.shape for x in blocks]
    starts = [[0] * rank for _ in blocks]

    def joined(members: list[int], level: int) -> Shape:
        """The shape of one list's blocks together. Their starts are moved along its axis."""
        if level == depth:
            return shapes[members[0]]
        axis, length, others = rank - depth + level, 0, set()
        for _, group in itertools.groupby(members, lambda i: paths[i * depth + level]):
            shape = joined(inner := [*group], level + 1)
            for i in inner:
                starts[i][axis] = length
            length += shape[axis]
            others.add((shape[:axis], shape[axis + 1 :]))
        if len(others) > 1:
            raise ValueError(f"block: the shapes {shapes} don't fit together along axis {axis}")
        return (*shape[:axis], length, *shape[axis + 1 :])

    device = blocks[0].device
    dtype = promotion.common(device, *(x.dtype for x in blocks))
    in_columns = all(is_contiguous(x, "F") for x in blocks) and any(map(is_fortran, blocks))
    order: Order = "F" if in_columns else "C"
    result = empty(joined([*range(len(blocks))], 0), dtype, order, device=device)
    for x, corner, shape in zip(blocks, starts, shapes, strict=True):
        result[(*(slice(i, i + n) for i, n in zip(corner, shape, strict=True)), ...)] = x
    return result


@routine
def tile(A: Array, reps: ShapeLike) -> Array:
    """The whole array repeated.

    Parameters
    ----------
    reps : int or tuple of ints
        How often along each axis, counted from the last.

    Examples
    --------
    >>> print(clb.tile([1, 2], 2))
    [1 2 1 2]
    """
    counts = as_integers("tile", "reps", reps)
    rank = max(A.ndim, len(counts))
    pairs = [
        *zip(((1,) * rank + counts)[len(counts) :], ((1,) * rank + A.shape)[A.ndim :], strict=True)
    ]
    spread = A.reshape([extent for _, n in pairs for extent in (1, n)])
    repeated = broadcast_to(spread, [extent for pair in pairs for extent in pair])
    return repeated.copy().reshape([count * n for count, n in pairs])


@routine
def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    """Each element repeated.

    Parameters
    ----------
    repeats : int or array_like of ints
        How often, for all elements or for each along the axis. An array makes the call wait.
    axis : <along_or_flat>

    Examples
    --------
    >>> print(clb.repeat([1, 2], 2), clb.repeat([1, 2], [3, 1]))
    [1 1 2 2] [1 1 1 2]
    """
    a, axis = flat_or_along("repeat", a if a.ndim else a[None], axis)
    before, n, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    if not np.ndim(repeats):
        (count,) = as_integers("repeat", "repeats", repeats)
        repeated = broadcast_to(expand_dims(a, axis + 1), (*before, n, count, *after))
        return repeated.copy().reshape((*before, n * count, *after))
    # Counts on the host are constants, so even a compiled function can sum them now.
    with dry_run.inside(dry_run.current.get() if isinstance(repeats, Array) else None):
        counts = broadcast_to(asarray(repeats, device=a.device), n)
        if n and (counts.dtype.kind not in "biu" or counts.min() < 0):
            raise ValueError("repeat: repeats must be integers that are not negative")
        if counts.sum(dtype="float32") >= 2**62:
            raise ValueError("repeat: the sum of repeats is too large for any array")
        ends = cumsum(counts, dtype="int64")
        sources = searchsorted(ends, arange(int(ends[-1]) if n else 0, device=a.device), "right")
    return indexing.take_unchecked(a, axis, sources)
