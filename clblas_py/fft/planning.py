"""Which lengths are fast, and how a transform is carried out."""

import textwrap

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core.manual import documented
from clblas_py.core.selection import current_device
from clblas_py.core.shapes import ShapeLike, as_integer, as_integers
from clblas_py.fft.arguments import several_lengths
from clblas_py.fft.steps import steps_for
from clblas_py.ops.fft import execute as engine
from clblas_py.ops.fft.execute import Kind
from clblas_py.ops.sizes import ceil_div, power_of_two_at_least
from clblas_py.runtime.dtypes import complex_of


@documented
def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on that has only small prime factors.

    Parameters
    ----------
    target : int
        The least length that will do.
    real : bool
        Whether it is for real data. The factors are then at most 5, and otherwise at most 11.

    Returns
    -------
    int
        The value that `scipy.fft.next_fast_len` gives.

    Examples
    --------
    >>> fft.next_fast_len(13), fft.next_fast_len(13, real=True)
    (14, 15)
    """
    target = as_integer("next_fast_len", "target", target)
    if target < 0:
        raise ValueError(f"next_fast_len: target must not be negative, got {target}")
    if target > 1 << 62:
        raise ValueError("next_fast_len: target is too large: no array is longer than 2**62")
    if target == 0:
        return 0
    odd_parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in odd_parts:  # The list grows as it is read, which yields the prime's powers.
            if part < target:
                odd_parts.append(part * prime)
    return min(part * power_of_two_at_least(ceil_div(target, part)) for part in odd_parts)


@documented
def describe(shape: ShapeLike, dtype: DTypeLike, axes: ShapeLike | None = -1) -> str:
    """The passes of a transform on the device in use. Nothing is built or run.

    Parameters
    ----------
    shape : int or tuple of ints
        That of the input, which is taken to be in C order.
    dtype : dtype
        That of the input. A complex one describes `fftn`, and a real one `rfftn`.
    axes : int or sequence of ints, or None
        The axes to transform. None means all.

    Returns
    -------
    str
        A heading for each axis, and under it a line for each pass.
    """
    device, dtype = current_device(), np.dtype(dtype)
    device.require_dtype(dtype, "describe")
    kind: Kind = "complex" if dtype.kind == "c" else "real"
    dtype = complex_of(dtype if dtype.kind in "fc" else device.default_float)
    shape = as_integers("describe", "shape", shape)
    if min(shape, default=1) < 1:
        raise ValueError(f"describe: shape must be positive, got {shape}")
    lengths = several_lengths("describe", kind, shape, None, axes)
    lines = []
    for step in steps_for(kind, lengths):
        assert isinstance(step.kind, str)
        passes = engine.describe(device, step.kind, dtype, shape, step.axis, step.length)
        lines += [f"axis {step.axis}, {step.kind}:", textwrap.indent(passes, "  ")]
        shape = step.shape_after(shape)
    return "\n".join(lines)
