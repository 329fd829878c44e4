"""Finite differences, and the sums that undo them."""

import math
from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer
from clblas_py.core.uploads import ArrayOrNumber
from clblas_py.functions.composing import one_axis, part
from clblas_py.functions.creation import asarray
from clblas_py.functions.creation_like import empty_like
from clblas_py.functions.data_types import result_type
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import where
from clblas_py.functions.views import broadcast_to, moveaxis
from clblas_py.runtime.programs.variables import sample

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


@routine
def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    """The differences of neighbours. For bools, whether they differ.

    Parameters
    ----------
    n : int
        How many times to take them.
    axis : <along>
    prepend, append : array_like, optional
        Elements to put before and after `a` first. A number fills one slice.

    Examples
    --------
    >>> print(clb.diff(clb.asarray([1, 4, 9]), prepend=0))
    [1 3 5]
    """
    if as_integer("diff", "n", n) < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    if not n:
        return a
    axis = one_axis("diff", a, axis)
    one_slice = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [each for each in (prepend, a, append) if each is not None]
    if len(parts) > 1:
        a = concatenate([y if y.ndim else broadcast_to(y, one_slice) for y in parts], axis)
    for _ in range(n):
        later, earlier = part(a, axis, slice(1, None)), part(a, axis, slice(-1))
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@routine
def ediff1d(ary: Array, to_end: Array | None = None, to_begin: Array | None = None) -> Array:
    """The differences of neighbours in C order, as a vector.

    Parameters
    ----------
    to_end, to_begin : array_like, optional
        Elements to put after and before the differences.
    """
    flat = ary.reshape(-1)
    parts = [each for each in (to_begin, flat[1:] - flat[:-1], to_end) if each is not None]
    for each in parts:
        if not np.can_cast(each.dtype, ary.dtype, "same_kind"):
            raise TypeError(f"ediff1d: can't put {each.dtype} beside differences of {ary.dtype}")
    parts = [each.reshape(-1).astype(ary.dtype, copy=False) for each in parts]
    return concatenate(parts) if len(parts) > 1 else parts[0]


@routine
def trapezoid(y: Array, x: Array | None = None, dx: ArrayOrNumber = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, as `numpy.trapezoid`.

    Parameters
    ----------
    y : array_like
        The values.
    x : array_like, optional
        Their coordinates: a vector, or an array that broadcasts with `y`.
    dx : number
        Their distance, if there is no `x`.
    axis : <along>

    Examples
    --------
    >>> print(clb.trapezoid(clb.asarray([1, 2, 3]), dx=0.5))
    2.0
    """
    along = one_axis("trapezoid", y, axis)
    if x is not None and x.ndim == 1:
        dx = diff(x)[(..., *[None] * (y.ndim - 1 - along))]
    elif x is not None:
        dx = diff(x, axis=axis)
    twice: Array = (part(y, along, slice(1, None)) + part(y, along, slice(-1))) * dx
    return (twice / 2.0).sum(axis)


@routine
def unwrap(
    p: Array, discont: ArrayOrNumber = None, axis: int = -1, *, period: ArrayOrNumber = math.tau
) -> Array:
    """Phases, shifted by whole periods so that neighbours differ by at most half of one.

    Parameters
    ----------
    p : array_like
        The phases.
    discont : float, optional
        Smaller jumps are kept. By default it is half a period.
    axis : <along>
    period : float
        If it and the phases are integers, so is the result.
    """
    axis = one_axis("unwrap", p, axis)
    jumps = diff(p, axis=axis)
    dtype = promotion.common(p.device, result_type(jumps, period))
    half = period // 2 if dtype.kind in "iu" else period / 2
    low = -half
    wrapped = (jumps - low) % period + low
    # A jump of exactly half a period keeps its sign.
    wrapped = where((wrapped == low) & (jumps > 0) & (2 * half == period), half, wrapped)
    is_kept = abs(jumps) < (period / 2 if discont is None else discont)
    shifts = where(is_kept, 0, wrapped - jumps).cumsum(axis)
    result = empty_like(p, dtype)
    part(result, axis, slice(1))[...] = part(p, axis, slice(1))
    part(result, axis, slice(1, None))[...] = part(p, axis, slice(1, None)) + shifts
    return result


@routine
def gradient(f: Array, *varargs: Any, axis: ShapeLike | None = None, edge_order: int = 1) -> Any:
    """Derivatives by central differences, as `numpy.gradient`. Several axes give a tuple.

    Parameters
    ----------
    f : array_like
        The values.
    varargs : numbers or array_like
        One distance for all axes; or for each, a distance or the coordinates. By default 1.
    axis : int or tuple of ints, optional
        The axes to differentiate along, by default all.
    edge_order : {1, 2}
        The order of the one-sided differences at the ends.

    Examples
    --------
    >>> print(clb.gradient(clb.asarray([1, 4, 9]), 2))
    [1.5 2.  2.5]
    """
    spacing = varargs
    axes = as_axes("gradient", range(f.ndim) if axis is None else axis, f.ndim)
    if len(spacing) < 2 and not any(np.ndim(sample(step)) for step in spacing):
        spacing = (spacing or (1.0,)) * len(axes)
    if len(spacing) != len(axes):
        raise TypeError(f"gradient: {len(axes)} axes need as many spacings, got {len(spacing)}")
    if edge_order not in (1, 2) or any(f.shape[each] <= edge_order for each in axes):
        raise ValueError(f"gradient: edge_order must be 1 or 2, and less than each of {f.shape}")
    f = f.astype(promotion.inexact(f.dtype, f.device), copy=False)
    results = tuple(empty_like(f) for _ in axes)
    for result, each, step in zip(results, axes, spacing, strict=True):
        _differentiate(moveaxis(f, each, -1), step, edge_order, moveaxis(result, each, -1))
    return results[0] if len(results) == 1 else results


def _distances(f: Array, spacing: Any) -> Any:
    """One number if the points are evenly spaced, else an Array of the gaps."""
    if not np.ndim(sample(spacing)):
        return (
            spacing.astype(f.device.default_float) if isinstance(spacing, Array) else spacing * 1.0
        )
    if np.shape(spacing) != f.shape[-1:]:
        raise ValueError(f"gradient: expected {f.shape[-1]} coordinates, got {np.shape(spacing)}")
    # The gaps are taken before they are rounded, since float32 can't tell timestamps apart.
    real = f.device.default_float
    if first_array(spacing) is None:
        gaps = np.diff(np.asarray(spacing, float))
        return gaps[0].item() if (gaps == gaps[0]).all() else asarray(gaps, real, device=f.device)
    points = asarray(spacing, device=f.device)
    is_rounded = points.dtype.kind in "iu" and not f.device.specs.fp64
    return diff(points.astype(np.int64 if is_rounded else real, copy=False)).astype(
        real, copy=False
    )


def _differentiate(f: Array, spacing: Any, edge_order: int, out: Array) -> None:
    """Along the last axis. Each slope is that of a line or parabola through the nearest points."""
    gaps = _distances(f, spacing)
    is_even = not np.ndim(sample(gaps))
    if is_even:
        out[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2 * gaps)
    else:
        a, b = gaps[:-1], gaps[1:]
        outer = a / (b * (a + b)) * f[..., 2:] - b / (a * (a + b)) * f[..., :-2]
        out[..., 1:-1] = outer + (b - a) / (a * b) * f[..., 1:-1]
    for inward in (1, -1):  # Seen from the far end, the distances are negative.
        g, end = f[..., ::inward], out[..., ::inward][..., 0]
        a, b = (inward * (gaps if is_even else gaps[::inward][i]) for i in (0, edge_order - 1))
        if edge_order == 1:
            end[...] = (g[..., 1] - g[..., 0]) / a
        else:
            outer = (2 * a + b) / (a * (a + b)) * g[..., 0] + a / (b * (a + b)) * g[..., 2]
            end[...] = (a + b) / (a * b) * g[..., 1] - outer
