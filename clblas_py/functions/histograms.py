"""Counts and sums in bins. No result depends on timing.

Shared parameters
-----------------
weights : array_like, optional
    What each element adds to its bin, in place of 1. It is real, and has the shape of `x`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.functions.creation import asarray
from clblas_py.functions.joining import pad
from clblas_py.ops import reduce
from clblas_py.ops.bins import tally
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.memory.view import HostArray, View
from clblas_py.runtime.programs.variables import pinned

__all__ = ["bincount", "histogram"]


def _flat_weights(routine: str, x: Array, weights: Array | None) -> View | None:
    if weights is not None and (weights.shape != x.shape or weights.dtype.kind == "c"):
        got = f"{weights.dtype} of shape {weights.shape}"
        raise ValueError(f"{routine}: weights must be real and of shape {x.shape}, got {got}")
    return None if weights is None else weights.reshape(-1)._view


@routine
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
    least, greatest = reduce.known_extremes(x._view) if x.size else (0, -1)
    if x.ndim != 1 or as_integer("bincount", "minlength", minlength) < 0 or least < 0:
        raise ValueError("bincount: x must be a vector, and neither it nor minlength be negative")
    if weights is not None and weights.dtype.kind in "biu":
        weights = weights.astype(x.device.default_float)
    count = max(int(greatest) + 1, minlength)
    return Array(tally(x._view, count, _flat_weights("bincount", x, weights)))


@routine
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
    extremes: Any = reduce.known_extremes(x._view) if needs_extremes else []
    host_edges = np.histogram_bin_edges(
        np.array(extremes, x.dtype), given, range and (pinned(range[0]), pinned(range[1]))
    )
    edges = asarray(host_edges, promotion.common(x.device, host_edges.dtype), x.device)
    past, is_open = _thresholds(
        host_edges, np.dtype("uint8") if x.dtype == bool else working(x.dtype)
    )
    flat, placed = x.reshape(-1)._view, asarray(past, device=x.device)._view
    counts = Array(
        tally(flat, len(past) - 1, _flat_weights("histogram", x, weights), placed, is_open)
    )
    if len(past) < len(host_edges):
        counts = pad(counts, (0, len(host_edges) - len(past)))
    if density:
        widths = asarray(np.diff(host_edges), x.device.default_float, x.device)
        return counts / widths / counts.sum(), edges
    return counts if weights is None else counts.astype(weights.dtype), edges


def _thresholds(edges: HostArray, dtype: DType) -> tuple[HostArray, bool]:
    """For each edge, the least number of a dtype that lies past it, so that nothing is rounded.

    Edges that no number lies past are dropped. Also returns whether there were any.
    """
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            nearest = edges.astype(dtype)
            is_short = nearest < edges
            is_short[-1] |= nearest[-1] == edges[-1]  # The last bin holds its right edge.
            past = np.where(is_short, np.nextafter(nearest, np.inf), nearest)
        return past, bool(edges[-1] == np.inf)
    limits = np.iinfo(dtype)
    *lefts, right = (min(max(edge, limits.min - 1), limits.max + 1) for edge in edges.tolist())
    whole = [max(n, limits.min) for n in (*map(math.ceil, lefts), math.floor(right) + 1)]
    inside = [n for n in whole if n <= limits.max]
    is_open = len(inside) < len(whole)
    return np.array(inside + [limits.max] * is_open, dtype), is_open
