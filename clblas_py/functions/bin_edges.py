"""The edges of a histogram's bins. They are made on the host, from a few numbers about the data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import to_host
from clblas_py.functions.composing import downloaded
from clblas_py.functions.creation import empty
from clblas_py.functions.distributions import percentile
from clblas_py.functions.sorting import searchsorted, sort
from clblas_py.ops import reduce
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.memory.view import HostArray


def _extremes(x: Array) -> HostArray:
    found = reduce.known_extremes(x._view) if x.size else np.empty(0, x.dtype)
    return found.astype(np.uint8) if x.dtype == bool else found


def outer_edges(x: Array, limits: Any) -> tuple[Any, Any]:
    """The limits if there are any, else the extremes. They are moved apart if they are equal."""
    first, last = limits if limits is not None else _extremes(x) if x.size else (0, 1)
    if not (np.isfinite(first) and np.isfinite(last) and first <= last):
        raise ValueError(f"the range must be finite and must not fall, got {first} to {last}")
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def edges_for(x: Array, bins: Any, limits: Any, is_weighted: bool) -> HostArray:
    """For the arguments of `histogram`."""
    if x.dtype.kind == "c":
        raise TypeError(f"a must be real, got {x.dtype}")
    bins, limits = downloaded((bins, limits))
    if isinstance(bins, str):
        if bins not in (names := [*_WIDTHS, "stone"]):
            raise ValueError(f"bins must be a number, edges or one of {names}, got {bins!r}")
        if is_weighted:
            raise TypeError("the number of bins can't be estimated if there are weights")
        bins = _estimated_count(x.reshape(-1), bins, limits)
    needs_extremes = limits is None and not np.ndim(bins)
    return np.histogram_bin_edges(_extremes(x if needs_extremes else x[None][:0]), bins, limits)


def _distance(first: Any, last: Any) -> Any:
    """In the numbers' own precision, but integers don't overflow."""
    is_whole = np.result_type(first, last).kind in "iu"
    return np.float64(int(last) - int(first)) if is_whole else np.subtract(last, first)


def _estimated_count(x: Array, estimator: str, limits: Any) -> int:
    first, last = outer_edges(x, limits)
    if limits is not None:
        x = x[(x >= first) & (x <= last)]
    if x.dtype == bool:
        x = x.astype(np.uint8)
    spread = _distance(*_extremes(x)) if x.size else 0
    if estimator == "stone":
        width = spread and spread / _cross_validated_count(x, (first, last))
    else:
        width = x.size and _WIDTHS[estimator](x, spread)
    if not width:
        return 1
    width = width if x.dtype.kind == "f" else max(width, 1)
    return int(np.ceil(_distance(first, last) / width))


def _freedman_diaconis(x: Array, spread: Any) -> Any:
    lower, upper = percentile(x, [25, 75]).get()
    return 2 * (upper - lower) * x.size ** (-1 / 3)


def _doane(x: Array, spread: Any) -> Any:
    n = x.size
    if n <= 2 or not to_host(deviation := x.std()) > 0:
        return 0
    scores = (x - x.mean()) / deviation
    skewness = to_host((scores * scores * scores).mean())
    its_error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return spread / (1 + np.log2(n) + np.log2(1 + abs(skewness) / its_error))


def _cross_validated_count(x: Array, limits: Any) -> int:
    """Stone's choice. One sort serves all the histograms that it compares."""
    ordered, n = sort(x), x.size
    counts = np.arange(1, max(100, math.isqrt(n)) + 1)
    squares = empty(len(counts), np.int64, device=x.device)
    for i, count in enumerate(counts):
        past, _ = thresholds(edges_for(x, count, limits, False), x.dtype)
        places = searchsorted(ordered, past)
        places[-1] = n
        squares[i] = ((places[1:] - places[:-1]) ** 2).sum()
    return int(counts[np.argmin((2 - (n + 1) * (squares.get() / n**2)) * counts)])


def _automatic(x: Array, spread: Any) -> Any:
    robust, root, sturges = (_WIDTHS[name](x, spread) for name in ("fd", "sqrt", "sturges"))
    return min(max(robust, root / 2), sturges)


# Each gives a bin's width, from the elements and the distance between their extremes.
_WIDTHS: dict[str, Callable[[Array, Any], Any]] = {
    "auto": _automatic,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x, spread: spread / (2 * x.size ** (1 / 3)),
    "scott": lambda x, _: (24 * math.pi**0.5 / x.size) ** (1 / 3) * to_host(x.std()),
    "sqrt": lambda x, spread: spread / np.sqrt(x.size),
    "sturges": lambda x, spread: spread / (np.log2(x.size) + 1),
}


def thresholds(edges: HostArray, dtype: DType) -> tuple[HostArray, bool]:
    """For each edge, the least number of a dtype that lies past it, so that nothing is rounded.

    Edges that no number lies past are dropped. Also returns whether there were any.
    """
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else working(dtype)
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
