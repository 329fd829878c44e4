"""Complex transforms along one axis."""

import math
from typing import Any, Literal

from numpy.typing import ArrayLike

from clblas_py.array.call import Call, Output
from clblas_py.array.host import has_own_dtype
from clblas_py.array.indexing import as_axes, as_integer
from clblas_py.array.routine import routine
from clblas_py.ops import fft as passes
from clblas_py.runtime.dtypes import complex_of

Norm = Literal["backward", "ortho", "forward"] | None


@routine
def fft(
    call: Call,
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    out: Output | None = None,
) -> Any:
    """The discrete Fourier transform along an axis, as `scipy.fft.fft`, for powers of two.

    The axis is cropped or padded with zeros to length `n`. `out` may be `x` itself.
    `overwrite_x` and `workers` are accepted for SciPy's sake, and change nothing.
    """
    return _transform(call, x, n, axis, norm, out, inverse=False)


@routine
def ifft(
    call: Call,
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    out: Output | None = None,
) -> Any:
    """The inverse of `fft`, with the same arguments."""
    return _transform(call, x, n, axis, norm, out, inverse=True)


def _transform(
    call: Call, x: ArrayLike, n: int | None, axis: int, norm: Norm, out: Any, inverse: bool
) -> Any:
    source = call.input("x", x)
    rank = len(source.shape)
    (axis,) = as_axes(call.name, as_integer(call.name, "axis", axis), rank)
    length = source.shape[axis] if n is None else as_integer(call.name, "n", n)
    if length < 1:
        raise ValueError(f"{call.name}: the length must be at least 1, got {length}")
    scale = _scale(call.name, norm, length, inverse)
    shape = (*source.shape[:axis], length, *source.shape[axis + 1 :])
    target = call.optional_output("out", out, shape, is_read=False)
    if target is not None and has_own_dtype(out) and target.dtype.kind != "c":
        raise TypeError(f"{call.name}: out must be complex, got {target.dtype}")
    dtype = complex_of(call.float_dtype())
    target = target or call.new_output(shape, dtype)
    call.place(dtype)

    axis_last = [*range(axis), *range(axis + 1, rank), axis]
    passes.transform(
        "complex",
        source.view.transposed(axis_last),
        target.view.transposed(axis_last),
        length,
        inverse,
        scale,
    )
    return call.result(target)


def _scale(routine_name: str, norm: Norm, length: int, inverse: bool) -> float:
    if norm is not None and str(norm) not in ("backward", "ortho", "forward"):
        raise ValueError(
            f"{routine_name}: norm must be None, 'backward', 'ortho' or 'forward', got {norm!r}"
        )
    if norm == "ortho":
        return 1 / math.sqrt(length)
    return 1 / length if inverse != (norm == "forward") else 1.0
