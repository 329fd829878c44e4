"""Counts and sums in bins. No result depends on timing.

Shared parameters
-----------------
weights : array_like, optional
    What each element adds to its bin, in place of 1. There is one for each element.
bins : int, str or array_like
    The number of equal bins; an estimator of it, which is "auto", "fd", "doane", "scott", "stone",
    "rice", "sturges" or "sqrt"; or the rising edges of all. Only the last bin holds its right edge.
range : pair of floats, optional
    The outer edges of equal bins. By default the call waits for the extremes of the data.
bins_of_axes : int, or a sequence with an int or an array_like for each axis
    The number of equal bins, or the rising edges of all.
ranges : sequence of pairs of floats, optional
    The outer edges of equal bins along each axis. For None, the call waits for the extremes.
density : bool, optional
    Whether to scale the result so that its integral is 1.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.core.uploads import Arrays
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.averages import raise_if_any
from clblas_py.functions.bin_edges import edges_for, outer_edges, thresholds
from clblas_py.functions.composing import downloaded
from clblas_py.functions.creation import asarray, empty
from clblas_py.functions.padding import pad
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import searchsorted
from clblas_py.ops import reduce
from clblas_py.ops.bins import tally
from clblas_py.runtime.memory.view import HostArray, View

__all__ = [
    "bincount",
    "digitize",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
]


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

    Examples
    --------
    >>> print(clb.bincount(clb.asarray([3, 0, 3])))
    [1 0 0 2]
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


def _uploaded(edges: HostArray, beside: Array) -> Array:
    return asarray(edges, promotion.common(beside.device, edges.dtype), device=beside.device)


def _widths(edges: HostArray, beside: Array) -> Array:
    return asarray(np.diff(edges), beside.device.default_float, device=beside.device)


def _edges(a: Array, bins: Any, range: Any, weights: Array | None) -> HostArray:
    if weights is not None and weights.shape != a.shape:
        raise ValueError(f"weights must have shape {a.shape}, got {weights.shape}")
    return edges_for(a, bins, range, weights is not None)


@routine
def histogram_bin_edges(
    a: Array, bins: Any = 10, range: Any = None, weights: Array | None = None
) -> Array:
    """The edges of the bins that `histogram` would use."""
    return _uploaded(_edges(a, bins, range, weights), a)


@routine
def histogram(
    a: Array,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """How many elements lie in each bin, as `numpy.histogram`. The elements must be real.

    Returns
    -------
    tuple of Arrays or ndarrays
        The histogram, and the edges.

    Examples
    --------
    >>> print(*clb.histogram(clb.asarray([0, 1, 1, 4]), 2))
    [3 1] [0. 2. 4.]
    """
    edges = _edges(a, bins, range, weights)
    past, is_open = thresholds(edges, a.dtype)
    flat, placed = a.reshape(-1)._view, asarray(past, device=a.device)._view

    def sums(of: Array | None) -> Array:
        return Array(tally(flat, len(past) - 1, _flat_weights("histogram", a, of), placed, is_open))

    if weights is not None and weights.dtype.kind == "c":
        counts = empty(len(past) - 1, weights.dtype, device=a.device)
        counts.real, counts.imag = sums(weights.real), sums(weights.imag)
    else:
        counts = sums(weights)
    if len(past) < len(edges):
        counts = pad(counts, (0, len(edges) - len(past)))
    if density:
        return counts / _widths(edges, a) / counts.sum(), _uploaded(edges, a)
    return counts if weights is None else counts.astype(weights.dtype), _uploaded(edges, a)


@documented
def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> Any:
    """How many points lie in each cell of a grid, as floats.

    Parameters
    ----------
    sample : (n, d) array, or a sequence of d vectors
        The coordinates of n points.
    bins : <bins_of_axes>
    range : <ranges>

    Returns
    -------
    tuple
        The histogram, and a list of the edges along each axis.
    """
    if hasattr(sample, "shape"):
        points = sample if isinstance(sample, Array) else np.asanyarray(sample)
        sample = points.T if points.ndim > 1 else [points.reshape(-1)]
    elif not np.iterable(sample) or not len(sample) or not np.ndim(sample[0]):  # type: ignore[arg-type,index]
        sample = [sample if np.iterable(sample) else [sample]]
    return _histogramdd(sample, bins, range, density, weights)


@routine
def _histogramdd(
    sample: Arrays, bins: Any, limits: Any, density: Any, weights: Array | None
) -> tuple[Array, list[Array]]:
    if len(shapes := {x.shape for x in sample}) != 1 or sample[0].ndim != 1:
        raise ValueError(f"the coordinates must be vectors of one length, got {sorted(shapes)}")
    device, rank = sample[0].device, len(sample)
    dtype = promotion.common(device, *(x.dtype for x in sample))
    if dtype.kind == "c":
        raise TypeError(f"the coordinates must be real, got {dtype}")
    bins, limits = downloaded((bins, [None] * rank if limits is None else limits))
    bins = bins if np.iterable(bins) else [bins] * rank
    if len(bins) != rank or len(limits) != rank:
        raise ValueError(f"bins and range must have an entry for each of {rank} axes")
    # Where float32 stands in for float64, it would move integers to other bins.
    is_rounded = dtype != np.result_type(*(x.dtype for x in sample))
    columns = [
        x if is_rounded and x.dtype.kind in "iu" else x.astype(dtype, copy=False) for x in sample
    ]
    grid = [*map(_edges_of_axis, columns, bins, limits)]
    shape = [len(edges) - 1 for edges in grid]

    cells: Any = 0  # It is negative for a point outside the grid.
    for x, edges, extent in zip(columns, grid, shape, strict=True):
        past, is_open = thresholds(edges, x.dtype)
        own = searchsorted(asarray(past, device=device), x, "right") - 1
        own = where(x == x, xp.minimum(own, len(past) - 2), -1) if is_open else own
        cells = where((own >= 0) & (own < extent), cells * extent + own, -1)
    if weights is not None and weights.dtype.kind in "biu":
        weights = weights.astype(device.default_float)
    sums = tally(cells._view, math.prod(shape), _flat_weights("histogramdd", cells, weights))
    counts = Array(sums).reshape(shape).astype(device.default_float, copy=False)
    if density:
        total = counts.sum()
        for axis, edges in enumerate(grid):
            counts = counts / _widths(edges, counts)[(..., *[None] * (rank - 1 - axis))]
        counts = counts / total
    return counts, [_uploaded(edges, counts) for edges in grid]


def _edges_of_axis(x: Array, bins: Any, limits: Any) -> HostArray:
    if np.ndim(bins):
        return np.histogram_bin_edges([], bins)  # It checks that they rise.
    if bins < 1:
        raise ValueError(f"the number of bins must be positive, got {bins}")
    first, last = outer_edges(x, limits)
    edges: HostArray = np.linspace(first, last, as_integer("histogramdd", "bins", bins) + 1)
    return edges


@routine
def histogram2d(
    x: Array,
    y: Array,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array, Array]:
    """How many points lie in each cell of a plane grid, as floats.

    Parameters
    ----------
    x, y : (n,) array_like
        The coordinates of the points. `x` chooses the row of the result.
    bins : int, array_like, or a pair of those
        The number of equal bins or the rising edges of all, for both axes or for each.
    range : <ranges>

    Returns
    -------
    tuple of Arrays or ndarrays
        The histogram, the edges along `x`, and those along `y`.

    Examples
    --------
    >>> clb.histogram2d(clb.asarray([0, 0, 1]), [0, 1, 1], 2)[0].tolist()
    [[1.0, 1.0], [0.0, 1.0]]
    """
    bins = downloaded(bins)
    if np.iterable(bins) and len(bins) > 2:  # type: ignore[arg-type]
        bins = [bins, bins]
    counts, edges = _histogramdd([x, y], bins, range, density, weights)
    return counts, edges[0], edges[1]


@routine
def digitize(x: Array, bins: Array, right: bool = False) -> Array:
    """The number of the bin in which each element lies. The call waits for the edges' direction.

    Parameters
    ----------
    bins : array_like
        The edges, which rise or fall. Bin 0 lies before the first.
    right : bool
        Whether a bin holds its greater edge, and not its lesser.

    Examples
    --------
    >>> print(clb.digitize(clb.asarray([0.5, 1, 7]), [1, 2, 3]))
    [0 1 3]
    """
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError(f"digitize: x and bins must be real, got {x.dtype} and {bins.dtype}")
    if bins.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, got shape {bins.shape}")
    side = "left" if right else "right"
    if not (bins[1:] < bins[:-1]).any():
        return searchsorted(bins, x, side)
    raise_if_any(bins[1:] > bins[:-1], ValueError, "digitize: bins must only rise or only fall")
    return len(bins) - searchsorted(bins[::-1], x, side)
