"""New arrays that join or repeat the elements of others.

Shared parameters
-----------------
joined_dtype : dtype, optional
    That of the result, by default the one that the arrays promote to.
"""

from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.core.uploads import Arrays
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import flat_or_along, part
from clblas_py.functions.creation import arange, asarray, empty
from clblas_py.functions.elementwise import clip
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.sorting import searchsorted
from clblas_py.functions.statistical import cumsum
from clblas_py.functions.views import atleast_1d, atleast_2d, broadcast_to, expand_dims
from clblas_py.runtime import dry_run

__all__ = ["hstack", "pad", "repeat", "stack", "tile", "vstack"]


@routine
def stack(
    arrays: Arrays, axis: int = 0, out: Output | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """Join arrays of one shape along a new axis.

    Parameters
    ----------
    axis : int
        The place of the new axis in the result.
    dtype : <joined_dtype>
    """
    if len(shapes := {x.shape for x in arrays}) > 1:
        raise ValueError(f"stack: the arrays must have one shape, got {sorted(shapes)}")
    return cast(
        "Array", concatenate([expand_dims(x, axis) for x in arrays], axis, out, dtype=dtype)
    )


@routine
def vstack(arrays: Arrays, *, dtype: DTypeLike | None = None) -> Array:
    """Join arrays along their first axis, with each vector as a row.

    Parameters
    ----------
    dtype : <joined_dtype>
    """
    return cast("Array", concatenate([atleast_2d(x) for x in arrays], dtype=dtype))


@routine
def hstack(arrays: Arrays, *, dtype: DTypeLike | None = None) -> Array:
    """Join arrays along their second axis, or vectors end to end.

    Parameters
    ----------
    dtype : <joined_dtype>
    """
    axis = int(any(x.ndim > 1 for x in arrays))
    return cast("Array", concatenate([atleast_1d(x) for x in arrays], axis, dtype=dtype))


@routine
def tile(x: Array, reps: ShapeLike) -> Array:
    """The whole array repeated.

    Parameters
    ----------
    reps : int or tuple of ints
        How often along each axis, counted from the last.
    """
    counts = as_integers("tile", "reps", reps)
    rank = max(x.ndim, len(counts))
    pairs = [
        *zip(((1,) * rank + counts)[len(counts) :], ((1,) * rank + x.shape)[x.ndim :], strict=True)
    ]
    spread = x.reshape([extent for _, n in pairs for extent in (1, n)])
    repeated = broadcast_to(spread, [extent for pair in pairs for extent in pair])
    return repeated.copy().reshape([count * n for count, n in pairs])


@routine
def repeat(x: Array, repeats: Any, axis: int | None = None) -> Array:
    """Each element repeated.

    Parameters
    ----------
    repeats : int or array_like of ints
        How often, for all elements or for each along the axis. An array makes the call wait.
    axis : <along_or_flat>
    """
    x, axis = flat_or_along("repeat", x, axis)
    before, n, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if not np.ndim(repeats):
        (count,) = as_integers("repeat", "repeats", repeats)
        repeated = broadcast_to(expand_dims(x, axis + 1), (*before, n, count, *after))
        return repeated.copy().reshape((*before, n * count, *after))
    # Counts on the host are constants, so even a compiled function can sum them now.
    with dry_run.inside(dry_run.current.get() if isinstance(repeats, Array) else None):
        counts = broadcast_to(asarray(repeats, device=x.device), n)
        if n and (counts.dtype.kind not in "biu" or counts.min() < 0):
            raise ValueError("repeat: repeats must be integers that are not negative")
        if counts.sum(dtype="float32") >= 2**62:
            raise ValueError("repeat: the sum of repeats is too large for any array")
        ends = cumsum(counts, dtype="int64")
        sources = searchsorted(ends, arange(int(ends[-1]) if n else 0, device=x.device), "right")
    return indexing.take_unchecked(x, axis, sources)


@routine
def pad(
    x: Array,
    pad_width: ArrayLike,
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: ArrayLike = 0,
) -> Array:
    """The array with a border, as `numpy.pad`.

    Parameters
    ----------
    pad_width : int, pair of ints, or a pair for each axis
        The elements to add before and after.
    mode : {"constant", "edge", "reflect", "symmetric", "wrap"}
        The border holds a constant; the nearest element; the mirror image, without or with that
        element; or the elements from the other end.
    constant_values : number, pair of numbers, or a pair for each axis
        The constants before and after.
    """
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise ValueError(
            f"pad: mode must be constant, edge, reflect, symmetric or wrap, got {mode!r}"
        )
    widths = np.broadcast_to(pad_width, (x.ndim, 2))
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ValueError(
            f"pad: pad_width must hold integers that are not negative, got {widths.tolist()}"
        )
    extents = zip(widths.tolist(), x.shape, strict=True)
    inner = [slice(before, before + n) for (before, _), n in extents]
    result = empty(widths.sum(1) + np.array(x.shape, int), x.dtype, x.device)
    result[(*inner, ...)] = x
    values = np.broadcast_to(constant_values, (x.ndim, 2))
    for axis, (n, middle) in enumerate(zip(x.shape, inner, strict=True)):
        slab = result[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])]  # Earlier axes are done.
        borders = (slice(0, middle.start), slice(middle.stop, result.shape[axis]))
        for border, value in zip(borders, values[axis], strict=True):
            if mode == "constant":
                part(slab, axis, border)[...] = value
            elif border.stop > border.start:
                if not n:
                    raise ValueError(f"pad: can't extend the empty axis {axis} by mode {mode!r}")
                places = arange(
                    border.start - middle.start, border.stop - middle.start, device=x.device
                )
                sources = _folded(places, n, mode) + middle.start
                part(slab, axis, border)[...] = indexing.take_unchecked(slab, axis, sources)
    return result


def _folded(places: Array, n: int, mode: str) -> Any:
    """The element of an axis that stands for each place beyond it."""
    if mode in ("edge", "wrap"):
        return clip(places, 0, n - 1) if mode == "edge" else places % n
    period = 2 * n if mode == "symmetric" else max(2 * n - 2, 1)
    return xp.minimum(places % period, period - (mode == "symmetric") - places % period)
