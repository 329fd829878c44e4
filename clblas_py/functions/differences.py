"""Finite differences."""

from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes, as_integer
from clblas_py.functions.composing import one_axis, part
from clblas_py.functions.creation import asarray, empty_like
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.views import broadcast_to, moveaxis
from clblas_py.runtime.programs.variables import sample

__all__ = ["diff", "gradient"]


@routine
def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """The differences of neighbours. For bools, whether they differ.

    Parameters
    ----------
    n : int
        How many times to take them.
    axis : <along>
    prepend, append : array_like, optional
        Elements to put before and after `x` first. A number fills one slice.
    """
    axis = one_axis("diff", x, axis)
    if as_integer("diff", "n", n) < 0:
        raise ValueError(f"diff: n must not be negative, got {n}")
    one_slice = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [each for each in (prepend, x, append) if each is not None]
    if n and len(parts) > 1:
        x = concatenate([y if y.ndim else broadcast_to(y, one_slice) for y in parts], axis)
    for _ in range(n):
        later, earlier = part(x, axis, slice(1, None)), part(x, axis, slice(-1))
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


@routine
def gradient(x: Array, /, *spacing: Any, axis: ShapeLike | None = None, edge_order: int = 1) -> Any:
    """Derivatives by central differences, as `numpy.gradient`. Several axes give a tuple.

    Parameters
    ----------
    spacing : numbers or array_like
        One distance for all axes; or for each, a distance or the coordinates. By default 1.
    axis : int or tuple of ints, optional
        The axes to differentiate along, by default all.
    edge_order : {1, 2}
        The order of the one-sided differences at the ends.
    """
    axes = as_axes("gradient", range(x.ndim) if axis is None else axis, x.ndim)
    if len(spacing) < 2 and not any(np.ndim(sample(step)) for step in spacing):
        spacing = (spacing or (1.0,)) * len(axes)
    if len(spacing) != len(axes):
        raise TypeError(f"gradient: {len(axes)} axes need as many spacings, got {len(spacing)}")
    if edge_order not in (1, 2) or any(x.shape[each] <= edge_order for each in axes):
        raise ValueError(f"gradient: edge_order must be 1 or 2, and less than each of {x.shape}")
    x = x.astype(promotion.inexact(x.dtype, x.device), copy=False)
    results = tuple(empty_like(x) for _ in axes)
    for result, each, step in zip(results, axes, spacing, strict=True):
        _differentiate(moveaxis(x, each, -1), step, edge_order, moveaxis(result, each, -1))
    return results[0] if len(results) == 1 else results


def _distances(f: Array, spacing: Any) -> Any:
    """One number if the points are evenly spaced, else an Array of the gaps."""
    if not np.ndim(sample(spacing)):
        return (
            spacing.astype(f.device.default_float) if isinstance(spacing, Array) else spacing * 1.0
        )
    if np.shape(spacing) != f.shape[-1:]:
        raise ValueError(f"gradient: expected {f.shape[-1]} coordinates, got {np.shape(spacing)}")
    if (
        not isinstance(spacing, Array)
        and len(gaps := np.unique(np.diff(np.asarray(spacing, float)))) == 1
    ):
        return gaps.item()
    return diff(asarray(spacing, f.device.default_float, f.device))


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
