"""An array with a border."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.methods import package
from clblas_py.core.routine import routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.composing import downloaded, is_fortran, one_axis
from clblas_py.functions.creation import asarray, empty, zeros
from clblas_py.functions.ranges import linspace
from clblas_py.functions.views import broadcast_to, moveaxis

__all__ = ["pad"]

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
# The one option of each mode, and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {} for mode in ("edge", "wrap", "empty")},
}


@routine
def pad(
    array: Array, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> Array:
    """The array with a border, as `numpy.pad`.

    Parameters
    ----------
    pad_width : int, pair of ints, a pair for each axis, or a dict of those by axis
        The elements to add before and after.
    mode : str or callable
        What the border holds. "constant", "edge" (the nearest element) and "linear_ramp" (from that
        to an end value); "maximum", "minimum", "mean" and "median" of the nearest elements; the
        mirror image, without ("reflect") or with ("symmetric") the nearest element; "wrap"; or
        "empty". `mode(vector, widths, axis, kwargs)` fills the ends of each vector, an Array.
    kwargs : any
        The mode's `constant_values`, `end_values` or `stat_length`, each in the forms of
        `pad_width`; or its `reflect_type`, where "odd" also mirrors the values about the edge's.

    Examples
    --------
    >>> print(clb.pad([1, 2, 3], 2), clb.pad([1, 2, 3], (0, 2), "reflect"))
    [0 0 1 2 3 0 0] [1 2 3 2 1]
    """
    widths = _widths(array, pad_width)
    options = None if callable(mode) else _options(array, mode, kwargs)
    inner = [slice(before, before + n) for (before, _), n in zip(widths, array.shape, strict=True)]
    shape = [n + sum(pair) for n, pair in zip(array.shape, widths, strict=True)]
    allocate = zeros if callable(mode) else empty
    result = allocate(shape, array.dtype, "F" if is_fortran(array) else "C", device=array.device)
    result[(*inner, ...)] = array
    for axis, (n, (before, after)) in enumerate(zip(array.shape, widths, strict=True)):
        if callable(mode):
            rows = moveaxis(result, axis, -1)
            for index in itertools.product(*map(range, rows.shape[:-1])):
                mode(rows[(*index, ...)], (before, after), axis, kwargs)
        elif options and (mode == "constant" or (mode != "empty" and array.size)):
            # The earlier axes have their borders already, so the corners are filled too.
            slab = result[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])]
            _fill(moveaxis(slab, axis, 0) if axis else slab, before, n, mode, options[axis])
        elif mode != "empty" and not n and before + after:
            raise ValueError(f"pad: can't extend the empty axis {axis} by mode {mode!r}")
    return result


def _widths(x: Array, given: Any) -> Any:
    if isinstance(given, dict):
        by_axis = {one_axis("pad", x, axis): pair for axis, pair in given.items()}
        given = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(x.ndim)]
    widths = np.asarray(downloaded(given))
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: pad_width must hold integers, got {widths.dtype}")
    return _lengths("pad_width", widths, x.ndim)


def _lengths(name: str, given: Any, rank: int) -> Any:
    if (given < 0).any():
        raise ValueError(f"pad: {name} must not be negative, got {given.tolist()}")
    return np.broadcast_to(given, (rank, 2)).tolist()


def _options(x: Array, mode: str, given: dict[str, Any]) -> list[Any]:
    """For each axis, the mode's option before and after."""
    if not isinstance(mode, str) or mode not in _OPTIONS:
        raise ValueError(f"pad: mode must be a callable or one of {[*_OPTIONS]}, got {mode!r}")
    if unknown := given.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"pad: mode {mode!r} doesn't take {sorted(unknown)}")
    option = next(iter((_OPTIONS[mode] | given).values()), None)
    if option is None or isinstance(option, str):
        return [(option, option)] * x.ndim
    if mode in _STATISTICS:
        lengths = np.round(downloaded(option)).astype(np.int64)
        return _lengths("stat_length", lengths, x.ndim)  # type: ignore[no-any-return]
    if first_array(option) is None:
        return [*np.broadcast_to(option, (x.ndim, 2))]
    pairs = broadcast_to(asarray(option), (x.ndim, 2))
    return [*pairs]


def _fill(x: Array, start: int, n: int, mode: str, options: Any) -> None:
    """Fill both borders of the first axis, along which `n` elements from `start` on are set."""
    if mode in ("reflect", "symmetric", "wrap") and n > 1:
        _continue(x, start, n, mode, is_odd=options[0] == "odd")
        return
    middle = x[start : start + n]
    for border, is_after in ((x[:start], 0), (x[start + n :], 1)):
        option = options[is_after]
        if mode in ("maximum", "minimum") and option == 0:
            raise ValueError(f"pad: mode {mode!r} needs a stat_length above 0")
        if mode == "constant":
            border[...] = option
        elif not border.size:
            continue
        elif mode in _STATISTICS:
            length = n if option is None else min(option, n)
            nearest = middle[n - length :] if is_after else middle[:length]
            border[...] = _statistic(_STATISTICS[mode], nearest)
        elif mode == "linear_ramp":
            ramp = linspace(option, middle[-is_after], len(border), False, dtype=x.dtype)
            border[...] = ramp[::-1] if is_after else ramp
        else:
            border[...] = middle[-is_after, ...]


def _statistic(name: str, x: Array) -> Any:
    """Along the first axis. That of integers is rounded, with ties to even."""
    is_rounded, n = x.dtype.kind in "iu" and name in ("mean", "median"), len(x)
    if x.device.specs.fp64 or not (is_rounded and n):
        value = getattr(package, name)(x, axis=0, keepdims=True)
        return xp.rint(value) if is_rounded else value
    # float32 would lose digits. The terms are divided first, so that their sum can't overflow.
    terms = x if name == "mean" else package.sort(x, 0)[(n - 1) // 2 : n // 2 + 1]
    n = len(terms)
    shares, rests = (each.sum(0) for each in divmod(terms.astype(f"{x.dtype.kind}8"), n))
    floor = shares + rests // n
    return floor + (2 * (rests % n) + floor % 2 > n)


def _continue(x: Array, start: int, n: int, mode: str, *, is_odd: bool) -> None:
    """Each round copies all the whole periods that are there so far to both ends."""
    stop, skipped = start + n, int(mode == "reflect")
    period = n - skipped
    while start or stop < len(x):
        usable = (stop - start - skipped) // period * period
        before, after = min(usable, start), min(usable, len(x) - stop)
        # Seen backwards, the end of the axis is its start.
        for side, edge, count in ((x, start, before), (x[::-1], len(x) - stop, after)):
            if not count:
                continue
            if mode == "wrap":
                values = side[edge + usable - count : edge + usable]
            else:
                values = side[edge + skipped : edge + skipped + count][::-1]
            side[edge - count : edge] = 2 * side[edge : edge + 1] - values if is_odd else values
        start, stop = start - before, stop + after
