"""Medians and quantiles.

Shared parameters
-----------------
method : {"linear", "lower", "higher", "nearest", "midpoint"}
    What to give for a place between two elements.
"""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import into
from clblas_py.functions.creation import asarray, full
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import sort
from clblas_py.functions.views import moveaxis
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.programs.variables import pinned

__all__ = ["median", "percentile", "quantile"]

Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


def _sorted_rows(routine: str, x: Array, axis: Any, keepdims: bool) -> Array:
    """The reduced axes as one that is sorted and first. The others are those of a result."""
    axes = as_axes(routine, range(x.ndim) if axis is None else axis, x.ndim)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    moved = moveaxis(x, axes, range(len(axes)))
    count = math.prod(pick(x.shape, axes))
    if not count:
        return full((1, *kept), np.nan, promotion.inexact(x.dtype, x.device), x.device)
    return sort(moved.reshape((count, *kept)), 0)


def _unless_nan(ordered: Array, result: Array) -> Any:
    last = ordered[-1, ...]
    return where(xp.isnan(last), last, result) if last.dtype.kind in "fc" else result


@routine
def median(
    x: Array, /, axis: ShapeLike | None = None, out: Output | None = None, *, keepdims: bool = False
) -> Array:
    """The middle element, or the mean of the two, or NaN if there is one."""
    ordered = _sorted_rows("median", x, axis, keepdims)
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    return into("median", out, _unless_nan(ordered, middle.mean(0)))


@routine
def quantile(
    x: Array,
    /,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
) -> Array:
    """The value below which a share of the elements lie, or NaN if there is one.

    Parameters
    ----------
    q : float or array_like
        The shares, from 0 to 1. Their axes come first in the result. They are read on the host.
    """
    q = pinned(q)
    shares = np.asarray(q.get() if isinstance(q, Array) else q)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"quantile: q must lie from 0 to 1, or 100 percent, got shares {shares}")
    if method not in (*_ROUNDINGS, "linear", "midpoint"):
        raise ValueError(
            f"quantile: method must be linear, midpoint or in {[*_ROUNDINGS]}, got {method!r}"
        )
    if x.dtype.kind == "c":
        raise TypeError(f"quantile: x must be real, got {x.dtype}")
    ordered = _sorted_rows("quantile", x, axis, keepdims)
    last = len(ordered) - 1
    places = shares * last if shares.dtype.kind == "f" else shares.astype(np.int64) * last

    def at(rounding: Any) -> Array:
        indices = np.minimum(rounding(places).astype(np.int64), last)  # float32 may round it up.
        return indexing.take_unchecked(ordered, 0, asarray(indices, device=x.device))

    if method in _ROUNDINGS or (method == "linear" and places.dtype.kind != "f"):
        return into("quantile", out, _unless_nan(ordered, at(_ROUNDINGS.get(method, np.floor))))
    low, high = at(np.floor), at(np.ceil)
    fractions = places % 1 if method == "linear" else (places % 1 > 0) / 2
    precision = 1.0 if type(q) in (int, float) else np.result_type(places, 1.0)
    dtype = promotion.common(x.device, low.dtype, precision)
    t = asarray(np.reshape(fractions, shares.shape + (1,) * (ordered.ndim - 1)), dtype, x.device)
    low, high = low.astype(dtype, copy=False), high.astype(dtype, copy=False)
    gap = high - low
    between = where(t < 0.5, low + gap * t, high - gap * (1 - t))  # It is exact at both ends.
    return into("quantile", out, _unless_nan(ordered, where(t == 0, low, between)))


@routine
def percentile(
    x: Array,
    /,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    *,
    method: Method = "linear",
    keepdims: bool = False,
) -> Array:
    """As `quantile`, for percentages.

    Parameters
    ----------
    q : float or array_like
        The percentages, from 0 to 100. Their axes come first in the result.
    """
    shares = q / 100 if isinstance(q, int | float | Array) else np.divide(q, 100)
    return quantile(x, shares, axis, out, method=method, keepdims=keepdims)
