"""What the functions that are composed of others share."""

from typing import Any, Literal, cast

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d, to_host
from clblas_py.core.host import require_plain_data
from clblas_py.core.shapes import as_axes, as_integer
from clblas_py.core.trees import mapped
from clblas_py.core.uploads import Streamed
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.programs.variables import pinned

Order = Literal["C", "F", "A", "K"] | None


def into(routine: str, out: Any, result: Streamed) -> Array:
    """A new result, or `out` once that has been given it. A list stands for a new array."""
    if out is None:
        return scalar_if_0d(result) if isinstance(result, Array) else cast("Array", result)
    if not isinstance(out, Array | np.ndarray | list | tuple):
        raise TypeError(
            f"{routine}: out must be a NumPy array or an Array, got {type(out).__name__}"
        )
    if np.shape(out) != result.shape:
        raise ValueError(f"{routine}: out must have shape {result.shape}, got {np.shape(out)}")
    if isinstance(out, list | tuple):
        return cast("Array", result)
    require_plain_data(routine, "out", out)
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{routine}: can't cast {result.dtype} to out of {out.dtype}")
    out[...] = result.get() if isinstance(result, Array) and not isinstance(out, Array) else result
    return cast("Array", out)


def downloaded(tree: Any) -> Any:
    """Arguments that are needed on the host, with NumPy's arrays and scalars for their Arrays."""
    return mapped(lambda x: to_host(x) if isinstance(x, Array) else pinned(x), tree)


def one_axis(routine: str, x: Streamed, axis: Any) -> int:
    return as_axes(routine, as_integer(routine, "axis", axis), x.ndim)[0]


def with_axes(routine: str, x: Array, least: int) -> Array:
    """`x` itself, once it is known to have so many axes."""
    if x.ndim < least:
        raise ValueError(f"{routine}: the array must have {least} or more axes, got {x.shape}")
    return x


def flat_or_along(routine: str, x: Array, axis: int | None) -> tuple[Array, int]:
    """The array and a counted axis; for None, its elements as a vector."""
    return (x.reshape(-1), 0) if axis is None else (x, one_axis(routine, x, axis))


def part(x: Array, axis: int, key: Any) -> Array:
    """`x` indexed along one axis."""
    return x[(*[slice(None)] * axis, key, ...)]


def is_contiguous(x: Array, order: str) -> bool:
    """NumPy's flag for the order "C" or "F". Axes of length 1 may have any stride."""
    view = x._view if order == "C" else x._view.transposed()
    axes = zip(view.shape, view.strides, dense_strides(view.shape), strict=True)
    return not view.size or all(n == 1 or stride == dense for n, stride, dense in axes)


def is_fortran(x: Array) -> bool:
    """Whether it is contiguous in Fortran's order and not in C's."""
    return is_contiguous(x, "F") and not is_contiguous(x, "C")


def as_order(routine: str, order: Any, allowed: str, default: str = "C") -> str:
    """One of the allowed capital letters."""
    letter = default if order is None else order
    if not isinstance(letter, str):
        raise TypeError(f"{routine}: order must be a string, got {order!r}")
    if letter.upper() not in [*allowed]:
        raise ValueError(f"{routine}: order must be one of {', '.join(allowed)}, got {order!r}")
    return letter.upper()


def resolved_order(routine: str, x: Array, order: Any, allowed: str, default: str = "C") -> str:
    """As `as_order`, with "A" replaced by the order that it means for `x`."""
    letter = as_order(routine, order, allowed, default)
    return "CF"[is_fortran(x)] if letter == "A" else letter
