"""SciPy's rules for lengths, axes and options. Errors have SciPy's types, and hold its words."""

import math
import os
from typing import Any, Literal

import numpy as np

from clblas_py.core.shapes import as_axes, as_integer, as_integers
from clblas_py.fft.steps import Lengths
from clblas_py.ops.fft.execute import Kind
from clblas_py.runtime.memory.layout import Shape

Norm = Literal["backward", "ortho", "forward"] | None


def _integers(routine: str, name: str, value: Any) -> tuple[int, ...]:
    try:
        return as_integers(routine, name, value)
    except TypeError:
        raise ValueError(
            f"{routine}: {name} must be a scalar or iterable of integers, got {value!r}"
        ) from None


def distinct_axes(routine: str, value: Any, rank: int) -> tuple[int, ...]:
    """Axes counted from the front, in the order given. None means all."""
    given = range(rank) if value is None else _integers(routine, "axes", value)
    if not all(-rank <= axis < rank for axis in given):
        raise np.exceptions.AxisError(
            f"{routine}: axes exceeds dimensionality of input: got {value!r} for rank {rank}"
        )
    axes = tuple(axis % rank for axis in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"{routine}: all axes must be unique, got {value!r}")
    return axes


def one_length(routine: str, kind: Kind, shape: Shape, n: Any, axis: Any) -> Lengths:
    (axis,) = as_axes(routine, as_integer(routine, "axis", axis), len(shape))
    default = 2 * (shape[axis] - 1) if kind == "hermitian" else shape[axis]
    length = default if n is None else as_integer(routine, "n", n)
    _require_points(routine, length, shown=length)
    return {axis: length}


def several_lengths(routine: str, kind: Kind, shape: Shape, s: Any, axes: Any) -> Lengths:
    sizes = None if s is None else _integers(routine, "s", s)
    if sizes is not None and axes is None:
        if len(sizes) > len(shape):
            raise ValueError(
                f"{routine}: shape requires more axes than are present: s is {sizes}, "
                f"but x has shape {shape}"
            )
        axes = range(-len(sizes), 0)
    axes = distinct_axes(routine, axes, len(shape))
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError(
            f"{routine}: when given, axes and shape arguments have to be of the same length, "
            f"got s={sizes} and axes={axes}"
        )
    if not axes and kind != "complex":
        raise ValueError(f"{routine}: at least 1 axis must be transformed")
    lengths = [
        shape[axis] if size == -1 else size
        for axis, size in zip(axes, sizes or [-1] * len(axes), strict=True)
    ]
    _require_points(routine, min(lengths, default=1), shown=lengths)
    if sizes is None and kind == "hermitian":
        lengths[-1] = max(2 * (lengths[-1] - 1), 1)
    return dict(zip(axes, lengths, strict=True))


def _require_points(routine: str, shortest: int, shown: object) -> None:
    if shortest < 1:
        raise ValueError(
            f"{routine}: invalid number of data points ({shown}) specified; "
            "a length must be at least 1"
        )


def scale_for(routine: str, norm: Norm, points: int, inverse: bool) -> float:
    if norm is not None and str(norm) not in ("backward", "ortho", "forward"):
        raise ValueError(
            f'{routine}: Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"'
        )
    if norm == "ortho":
        return 1 / math.sqrt(points)
    return 1 / points if inverse != (norm == "forward") else 1.0


def check_unused(routine: str, workers: int | None, plan: object) -> None:
    """These options change nothing, but what SciPy refuses is refused."""
    if plan is not None:
        raise NotImplementedError(f"{routine}: plan must be None, as plans are cached unasked")
    if workers is None:
        return
    if as_integer(routine, "workers", workers) == 0:
        raise ValueError(f"{routine}: workers must not be zero")
    if workers < (least := -(os.cpu_count() or 1)):
        raise ValueError(f"{routine}: workers value out of range: {workers} is less than {least}")
