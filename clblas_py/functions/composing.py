"""What the functions that are composed of others share."""

from typing import Any, cast

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import require_plain_data
from clblas_py.core.shapes import as_axes, as_integer
from clblas_py.core.uploads import Streamed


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


def one_axis(routine: str, x: Streamed, axis: Any) -> int:
    return as_axes(routine, as_integer(routine, "axis", axis), x.ndim)[0]


def flat_or_along(routine: str, x: Array, axis: int | None) -> tuple[Array, int]:
    """The array and a counted axis; for None, its elements as a vector."""
    return (x.reshape(-1), 0) if axis is None else (x, one_axis(routine, x, axis))


def part(x: Array, axis: int, key: Any) -> Array:
    """`x` indexed along one axis."""
    return x[(*[slice(None)] * axis, key, ...)]
