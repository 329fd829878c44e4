"""Medians and quantiles. Those of no elements are NaN.

Shared parameters
-----------------
q : float or array_like
    The shares, from 0 to 1. Their axes come first in the result. They are read on the host.
percentages : float or array_like
    The percentages, from 0 to 100. Their axes come first in the result. They are read on the host.
overwrite_input : bool
    It changes nothing: the input is never modified.
method : str
    What to give for a place between two elements. It is "linear", "lower", "higher", "nearest",
    "midpoint", or one of Hyndman and Fan's others: "inverted_cdf", "averaged_inverted_cdf",
    "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased" and
    "normal_unbiased".
weights : array_like, optional
    How much each element counts, for the method "inverted_cdf" only. They have the shape of `a`,
    or that of its axes `axis`. The call waits to check them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Output
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.averages import aligned_weights, raise_if_any
from clblas_py.functions.composing import downloaded, into
from clblas_py.functions.creation import asarray, full, zeros
from clblas_py.functions.indexing import take_along_unchecked, take_unchecked
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import sort, sorted_with_order
from clblas_py.functions.views import broadcast_to, moveaxis
from clblas_py.runtime.dtypes import INT64, DType, working
from clblas_py.runtime.memory.layout import pick
from clblas_py.runtime.memory.view import HostArray

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

_Place = Callable[[Any, Any], Any]  # of a share q among n sorted elements, on the host or a device


def _plotting_position(alpha: float, beta: float) -> _Place:
    """Hyndman and Fan, "Sample quantiles in statistical packages", 1996."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _even_order_statistic(n: Any, q: Any) -> Any:
    place = n * q - 1 - 0.5
    return np.floor(place) + (place % 2 != 1)


_PICKED: dict[str, _Place] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": _even_order_statistic,
}
_INTERPOLATED: dict[str, _Place] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q - 1) + 1) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _columns(routine: str, x: Array, axis: Any, keepdims: bool) -> Array:
    """The reduced axes as one that is first. The others are those of a result."""
    axes = as_axes(routine, range(x.ndim) if axis is None else axis, x.ndim)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes]
    count = math.prod(pick(x.shape, axes))
    if not count:
        return full((1, *kept), np.nan, promotion.inexact(x.dtype, x.device), device=x.device)
    return moveaxis(x, axes, range(len(axes))).reshape((count, *kept))


def _unless_nan(ordered: Array, result: Array) -> Any:
    last = ordered[-1, ...]
    return where(xp.isnan(last), last, result) if last.dtype.kind in "fc" else result


def _numbers_in(columns: Array) -> Array:
    """How many of each column are not NaN. It is at least 1, so a column of NaNs gives NaN."""
    return xp.maximum((columns == columns).sum(0), 1)


def _at(ordered: Array, places: Any) -> Array:
    """Places on the host serve all columns. Those on the device end in the columns' axes."""
    if not isinstance(places, Array):
        return take_unchecked(ordered, 0, asarray(places, device=ordered.device))
    count = math.prod(places.shape[: places.ndim + 1 - ordered.ndim])
    rows = places.reshape((count, *ordered.shape[1:]))
    return take_along_unchecked(ordered, 0, rows).reshape(places.shape)


@routine
def median(
    a: Array,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element, or the mean of the two, or NaN if there is one.

    Examples
    --------
    >>> print(clb.median(clb.asarray([[1, 9, 2], [4, 5, 6]]), axis=1))
    [2. 5.]
    """
    ordered = sort(_columns("median", a, axis, keepdims), 0)
    middle = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
    return into("median", out, _unless_nan(ordered, middle.mean(0)))


@routine
def nanmedian(
    a: Array,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median of the elements that are not NaN.

    Examples
    --------
    >>> print(clb.nanmedian(clb.asarray([1, np.nan, 2])))
    1.5
    """
    if a.dtype.kind not in "fc":
        return median(a, axis, out, keepdims=keepdims)
    ordered = sort(_columns("nanmedian", a, axis, keepdims), 0)
    count = _numbers_in(ordered)
    low, high = _at(ordered, (count - 1) // 2), _at(ordered, count // 2)
    mean = xp.add(low, high, dtype=working(a.dtype)) / 2
    return into("nanmedian", out, where(count % 2 == 1, low, mean.astype(a.dtype, copy=False)))


def _quantiles(
    routine: str,
    a: Array,
    q: Any,
    axis: Any,
    out: Any,
    method: str,
    keepdims: bool,
    weights: Array | None,
) -> Array:
    """The body of all four functions, which differ as their names say."""
    q = downloaded(q)
    whole = 100 if routine.endswith("percentile") else 1
    shares = np.asarray(np.divide(q, whole) if whole > 1 else q)
    if a.dtype.kind == "c":
        raise TypeError(f"{routine}: a must be real, got {a.dtype}")
    if shares.ndim > 2 or not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"{routine}: q must lie from 0 to {whole}, in at most 2 axes, got {q}")
    if method not in (methods := [*_INTERPOLATED, *_PICKED]):
        raise ValueError(f"{routine}: method must be one of {methods}, got {method!r}")
    skips_nan = routine.startswith("nan") and a.dtype.kind == "f"
    columns = _columns(routine, a, axis, keepdims)
    if weights is not None:
        if method != "inverted_cdf":
            raise ValueError(f"{routine}: weights need the method 'inverted_cdf', got {method!r}")
        weights = broadcast_to(aligned_weights(routine, a, weights, axis), a.shape)
    if weights is not None and a.size:
        weights = _columns(routine, weights, axis, keepdims)
        ordered, result = _weighted(routine, columns, weights, shares, skips_nan)
    else:
        ordered = sort(columns, 0)
        is_float = shares.dtype.kind == "f"
        precision = 1.0 if type(q) in (int, float) else shares.dtype if is_float else np.float64
        dtype = promotion.common(a.device, ordered.dtype, precision)
        result = _unweighted(ordered, shares, method, dtype, skips_nan)
    result = result if skips_nan else _unless_nan(ordered, result)
    is_spread = not result.ndim and getattr(out, "size", 0) == 1  # NumPy allows that out any rank.
    return into(routine, out, result.reshape(out.shape) if is_spread else result)


def _per_column(values: Any, columns: Array, dtype: DType) -> Array:
    """Values from the host, with axes that broadcast to those of the columns."""
    shape = np.shape(values) + (1,) * (columns.ndim - 1)
    return asarray(np.reshape(values, shape), dtype, device=columns.device)


def _unweighted(
    ordered: Array, shares: HostArray, method: str, dtype: DType, skips_nan: bool
) -> Array:
    """`dtype` is that of an interpolation. The places are on the device only if NaNs move them."""
    is_whole = shares.dtype.kind != "f"
    q: Any = shares.astype(np.float64) if is_whole else shares
    count: Any = len(ordered)
    if skips_nan:
        count = _numbers_in(ordered)
        q = _per_column(q, ordered, promotion.common(ordered.device, working(q.dtype)))
    place = (_PICKED | _INTERPOLATED)[method](count.astype(q.dtype) if skips_nan else count, q)
    place = np.maximum(place, 0)

    def element(whole: Any) -> Array:
        return _at(ordered, np.minimum(whole.astype(INT64), count - 1))

    if method in _PICKED or (method == "linear" and is_whole):
        return element(place)
    low, high = (element(each(place)).astype(dtype, copy=False) for each in (np.floor, np.ceil))
    fraction = place % 1 * (place < count - 1)
    ahead, behind = (
        x.astype(dtype, copy=False) if skips_nan else _per_column(x, ordered, dtype)
        for x in (fraction, 1 - fraction)
    )
    gap = high - low
    between = where(ahead < 0.5, low + gap * ahead, high - gap * behind)  # Both ends are exact.
    return where(ahead == 0, low, between)


def _weighted(
    routine: str, columns: Array, weights: Array, shares: HostArray, skips_nan: bool
) -> tuple[Array, Array]:
    """The sorted columns, and the first elements at which their weights reach the shares."""
    device = columns.device
    raise_if_any(weights < 0, ValueError, f"{routine}: weights must not be negative")
    ordered, order = sorted_with_order(columns, 0)
    weights = take_along_unchecked(weights, 0, order)
    if skips_nan:  # A column of NaNs needs some weight too.
        weights = where(xp.isnan(ordered), xp.isnan(ordered[0]), weights)
    running = weights.cumsum(0, device.default_float)
    reached = running / running[-1]
    message = f"{routine}: weights must be finite, and not all zero"
    raise_if_any(xp.isnan(reached[-1]), ValueError, message)

    dtype = promotion.common(device, promotion.inexact(shares.dtype, device))
    reached, wanted = reached.astype(dtype, copy=False), _per_column(shares, ordered, dtype)
    passed = zeros(shares.shape + ordered.shape[1:], INT64, device=device)
    last = len(ordered) - 1
    for bit in reversed(range(last.bit_length())):  # It bisects all columns at once.
        further = xp.minimum(passed + (1 << bit), last)
        before = _at(reached, further - 1)
        passed = where((before < wanted) | (before == 0), further, passed)
    return ordered, _at(ordered, passed)


@routine
def quantile(
    a: Array,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array | None = None,
) -> Array:
    """The value below which a share of the elements lie, or NaN if there is one.

    At the very place of an element the result is that element, even beside an infinity, where
    NumPy gives NaN.

    Examples
    --------
    >>> print(clb.quantile(clb.asarray([1, 2, 3, 4, 5]), [0.25, 0.625]))
    [2.  3.5]
    """
    return _quantiles("quantile", a, q, axis, out, method, keepdims, weights)


@routine
def percentile(
    a: Array,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array | None = None,
) -> Array:
    """As `quantile`, for percentages.

    Parameters
    ----------
    q : <percentages>

    Examples
    --------
    >>> print(clb.percentile(clb.asarray([1, 2, 3, 4, 5]), 75))
    4.0
    """
    return _quantiles("percentile", a, q, axis, out, method, keepdims, weights)


@routine
def nanquantile(
    a: Array,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array | None = None,
) -> Array:
    """As `quantile`, of the elements that are not NaN."""
    return _quantiles("nanquantile", a, q, axis, out, method, keepdims, weights)


@routine
def nanpercentile(
    a: Array,
    q: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array | None = None,
) -> Array:
    """As `percentile`, of the elements that are not NaN.

    Parameters
    ----------
    q : <percentages>
    """
    return _quantiles("nanpercentile", a, q, axis, out, method, keepdims, weights)
