"""Permutations, and samples of given elements."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.methods import package as xp
from clblas_py.functions.composing import into, one_axis
from clblas_py.functions.indexing import take_along_unchecked, take_unchecked
from clblas_py.functions.sorting import sorted_with_order
from clblas_py.random.draw import Draw
from clblas_py.random.stream import Stream
from clblas_py.runtime.dtypes import FLOAT64, INT64
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.layout import Shape


def _order(stream: Stream, shape: Shape, axis: int = 0) -> Any:
    """Indices along an axis, in random order."""
    return xp.argsort(stream.generate("integer", shape, np.dtype(np.uint64), range(2**64)), axis)


def permutation(stream: Stream, x: Any, axis: int, routine: str = "permutation") -> Any:
    if not isinstance(x, list | tuple) and not np.ndim(x):
        if np.dtype(getattr(x, "dtype", type(x))).kind not in "biu":
            raise np.exceptions.AxisError(f"{routine}: x must be an integer or have an axis")
        return _order(stream, (max(operator.index(x), 0),))
    items = xp.asarray(x, device=stream.device)
    axis = one_axis(routine, items, axis)
    return take_unchecked(items, axis, _order(stream, (items.shape[axis],)))


def shuffle(stream: Stream, x: Any, axis: int) -> None:
    if isinstance(x, Array | np.ndarray) and x.ndim:
        shuffled = permutation(stream, x, axis, "shuffle")
        x[...] = shuffled if isinstance(x, Array) else shuffled.get()
    elif not isinstance(x, MutableSequence):
        raise TypeError("shuffle: x must be a list, or an array with at least one axis")
    elif axis != 0:
        raise NotImplementedError("shuffle: only an array can be shuffled along another axis")
    else:
        for place, item in enumerate([x[i] for i in _order(stream, (len(x),)).tolist()]):
            x[place] = item


def permuted(stream: Stream, x: Any, axis: int | None, out: Any) -> Any:
    items = xp.asarray(x, device=stream.device)
    if out is not None:
        if not isinstance(out, Array | np.ndarray) or not np.can_cast(items.dtype, out.dtype):
            raise TypeError(f"permuted: out must be an array that can hold {items.dtype}")
        if out.shape != items.shape:
            raise ValueError(f"permuted: out must have shape {items.shape}, got {out.shape}")
    if axis is None:
        result = permutation(stream, items.reshape(-1), 0).reshape(items.shape)
    else:
        axis = one_axis("permuted", items, axis)
        result = take_along_unchecked(items, axis, _order(stream, items.shape, axis))
    return result if out is None else into("permuted", out, result)


def choice(draw: Draw, a: Any, replace: bool, p: Any, axis: int) -> Any:
    items = xp.asarray(a, device=draw.device) if isinstance(a, list | tuple) or np.ndim(a) else None
    if items is None and np.dtype(getattr(a, "dtype", type(a))).kind not in "biu":
        raise ValueError(f"choice: a must be an integer or have an axis, got {a!r}")
    axis = 0 if items is None else one_axis("choice", items, axis)
    n = operator.index(a) if items is None else items.shape[axis]
    count, stream = math.prod(draw.shape), draw.stream
    if n < (min(count, 1) if replace else count) or n > 2**63:
        raise ValueError(f"choice: can't draw {count} of {n} elements")
    if not count:
        chosen = xp.empty(draw.shape, INT64, device=draw.device)
    elif p is not None:
        p = _probabilities(xp.asarray(p, device=draw.device), n, count, replace)
        chosen = _weighted(stream, p, count, replace)
    elif replace:
        chosen = stream.generate("integer", draw.shape, INT64, range(n))
    else:
        chosen = _distinct(stream, n, count)
    chosen = chosen.reshape(draw.shape)
    return scalar_if_0d(chosen if items is None else take_unchecked(items, axis, chosen))


def _distinct(stream: Stream, n: int, count: int) -> Any:
    draws = 2 * count + 64  # From 8 times as many, too few are distinct once in 2^192 calls.
    if n < 8 * draws:
        return _order(stream, (n,))[:count].copy()
    drawn = stream.generate("integer", (draws,), INT64, range(n))
    ordered, order = sorted_with_order(drawn, 0)
    firsts = take_unchecked(order, 0, xp.searchsorted(ordered, drawn))
    is_repeat = firsts != xp.arange(draws, device=drawn.device)
    return take_unchecked(drawn, 0, xp.argsort(is_repeat)[:count])


def _weighted(stream: Stream, p: Array, count: int, replace: bool) -> Any:
    uniform = stream.generate("uniform", (count if replace else p.size,), p.dtype)
    if replace:
        totals = xp.cumsum(p)
        return xp.searchsorted(totals / totals[-1], uniform, "right")
    # Each element's exponential clock runs at its own rate, and the first to ring are drawn.
    return xp.argsort(-xp.log1p(-uniform) / p)[:count].copy()


def _probabilities(p: Array, n: int, count: int, replace: bool) -> Array:
    if p.shape != (n,):
        raise ValueError(f"choice: p must have shape {(n,)}, got {p.shape}")
    tolerance = np.finfo(p.dtype if p.dtype.kind == "f" else FLOAT64).eps ** 0.5
    p = p.astype(p.device.default_float)

    def examine(facts: Any) -> None:
        least, total, possible = facts
        if not (least >= 0 and abs(total - 1) <= tolerance):
            raise ValueError(f"choice: p must not be negative, and must sum to 1, got {total}")
        if not replace and possible < count:
            raise ValueError(f"choice: can't draw {count} of {possible:.0f} possible elements")

    transfers.check(xp.asarray([p.min(), p.sum(), (p > 0).sum()], p.dtype)._view, examine)
    return p
