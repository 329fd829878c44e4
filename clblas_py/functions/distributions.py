"""Quantiles and histograms. Both sort the data, so no result depends on timing.

Shared parameters
-----------------
method : {"linear", "lower", "higher", "nearest", "midpoint"}
    What to give for a place between two elements.
weights : array_like, optional
    What each element adds to its bin, in place of 1. It is real, and has the shape of `x`.
"""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import into, on_arrays
from clblas_py.functions.creation import arange, asarray, empty_like, full, zeros
from clblas_py.functions.differences import diff
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import places_in, searchsorted, sort, sorted_with_order
from clblas_py.functions.statistical import cumulative_sum
from clblas_py.functions.views import moveaxis
from clblas_py.ops import scan
from clblas_py.runtime.dtypes import available, complex_of
from clblas_py.runtime.memory.layout import Shape, pick
from clblas_py.runtime.programs.variables import pinned

Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


def _sorted_rows(routine: str, x: Array, axis: Any, keepdims: bool) -> tuple[Array, Shape]:
    """The reduced axes as one that is sorted and first, and the shape of a result."""
    axes = as_axes(routine, range(x.ndim) if axis is None else axis, x.ndim)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    moved = moveaxis(x, axes, range(len(axes)))
    count = math.prod(pick(x.shape, axes))
    if not count:
        return full((1, *kept), np.nan, _inexact(x).dtype, x.device), tuple(kept)
    return sort(moved.reshape((count, *kept)), 0), tuple(kept)


def _inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else x.astype(x.device.default_float)


def _unless_nan(ordered: Array, result: Array) -> Any:
    last = ordered[-1, ...]
    return where(xp.isnan(last), last, result) if last.dtype.kind in "fc" else result


@on_arrays
def median(
    x: Array, /, axis: ShapeLike | None = None, out: Output | None = None, *, keepdims: bool = False
) -> Array:
    """The middle element, or the mean of the two, or NaN if there is one."""
    ordered, _ = _sorted_rows("median", x, axis, keepdims)
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    return into("median", out, _unless_nan(ordered, middle.mean(0)))


@on_arrays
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
    ordered, shape = _sorted_rows("quantile", x, axis, keepdims)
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
    dtype = available(np.result_type(low.dtype, precision), x.device.specs.fp64)
    t = asarray(np.reshape(fractions, shares.shape + (1,) * len(shape)), dtype, x.device)
    low, high = low.astype(dtype, copy=False), high.astype(dtype, copy=False)
    gap = high - low
    between = where(t < 0.5, low + gap * t, high - gap * (1 - t))  # It is exact at both ends.
    return into("quantile", out, _unless_nan(ordered, where(t == 0, low, between)))


@on_arrays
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


def _tally(starts: Array, order: Array, weights: Array | None) -> Array:
    """The size or the weight of each bin, from where each starts in the sorted data."""
    if weights is None:
        return starts[1:] - starts[:-1]
    if weights.dtype.kind in "biu":  # Sums of integers are exact, and so are their differences.
        running = cumulative_sum(indexing.take_unchecked(weights, 0, order), include_initial=True)
        return diff(indexing.take_unchecked(running, 0, starts))
    marked = zeros(weights.size + 1, complex_of(starts.device.default_float), starts.device)
    marked.real[:-1] = indexing.take_unchecked(weights, 0, order)
    marked.imag[starts] = 1
    sums = empty_like(marked)
    scan.scan("segmented sum", marked._view, sums._view)
    totals = indexing.take_unchecked(sums.real, 0, starts[1:] - 1)
    totals[starts[1:] == starts[:-1]] = 0
    return totals


def _flat_weights(routine: str, x: Array, weights: Array | None) -> Array | None:
    if weights is not None and (weights.shape != x.shape or weights.dtype.kind == "c"):
        got = f"{weights.dtype} of shape {weights.shape}"
        raise ValueError(f"{routine}: weights must be real and of shape {x.shape}, got {got}")
    return None if weights is None else weights.reshape(-1)


@on_arrays
def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs. The call waits for the greatest.

    Parameters
    ----------
    x : array_like
        A vector of integers that are not negative.
    minlength : int
        The least length of the result.
    """
    if x.size and x.dtype.kind not in "biu":
        raise TypeError(f"bincount: x must hold integers, got {x.dtype}")
    if (
        x.ndim != 1
        or as_integer("bincount", "minlength", minlength) < 0
        or (x.size and x.min() < 0)
    ):
        raise ValueError("bincount: x must be a vector, and neither it nor minlength be negative")
    count = max(int(x.max()) + 1 if x.size else 0, minlength)
    ordered, order = sorted_with_order(x, 0, tracks=weights is not None)
    starts = searchsorted(ordered, arange(count + 1, device=x.device))
    weights = _flat_weights("bincount", x, weights)
    return _tally(starts, order, None if weights is None else _inexact(weights))


@on_arrays
def histogram(
    x: Array,
    /,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """How many elements lie in each bin, as `numpy.histogram`.

    Parameters
    ----------
    bins : int or array_like
        The number of equal bins, or the rising edges of all. Only the last holds its right edge.
    range : pair of floats, optional
        The outer edges of equal bins. By default the call waits for the extremes of `x`.
    density : bool, optional
        Whether to scale the result so that its integral is 1.

    Returns
    -------
    tuple of Arrays or ndarrays
        The histogram, and the edges.
    """
    if isinstance(bins, str) or x.dtype.kind == "c":
        raise TypeError("histogram: x must be real, and bins a number or the edges")
    given: Any = bins.get() if isinstance(bins, Array) else bins
    needs_extremes = x.size and range is None and not np.ndim(given)
    extremes = [x.min().item(), x.max().item()] if needs_extremes else []
    host_edges = np.histogram_bin_edges(
        np.array(extremes, x.dtype), given, range and (pinned(range[0]), pinned(range[1]))
    )
    edges = asarray(host_edges, available(host_edges.dtype, x.device.specs.fp64), x.device)
    ordered, order = sorted_with_order(x.reshape(-1), 0, tracks=weights is not None)
    bounds = edges if x.dtype.kind == "f" or edges.dtype == host_edges.dtype else host_edges
    starts = places_in(ordered, bounds, after_equals=False)
    starts[-1:] = places_in(ordered, bounds[-1:], after_equals=True)
    counts = _tally(starts, order, _flat_weights("histogram", x, weights))
    if density:
        widths = asarray(np.diff(host_edges), x.device.default_float, x.device)
        return counts / widths / counts.sum(), edges
    return counts if weights is None else counts.astype(weights.dtype), edges
