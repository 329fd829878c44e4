"""SciPy's eighteen transforms: three signatures, three kinds of data and two directions.

Shared parameters
-----------------
x : array_like
    The data, at any strides. float16, float32 and complex64 are transformed in single precision,
    and all else in double where the device has it. Only `out` can modify it.
n : int, optional
    The length of the transform, to fit which `x` is cropped or padded with zeros. By default it is
    the extent m of the axis, or 2 * (m - 1) if `x` is half a spectrum.
s : sequence of ints, optional
    The length of the transform along each of `axes`, to fit which `x` is cropped or padded with
    zeros. -1 stands for the extent m of the axis. That is also the default, but for 2 * (m - 1) on
    the last of `axes` if `x` is half a spectrum.
axis : int
    The axis to transform. The others are a batch.
axes : sequence of ints, optional
    The axes to transform, in any order. Half a spectrum is halved along the one named last. None
    means the last len(s) axes, or all if `s` is None too.
norm : {None, "backward", "ortho", "forward"}
    The direction that divides by the number of points; None means "backward", the inverse. With
    "ortho", both divide by its square root.
overwrite_x, workers : optional
    Accepted for SciPy's sake, and change nothing. An array in the place of `overwrite_x` is `out`,
    which NumPy has there.
plan : None
    Plans are cached automatically, so any other value is refused.
out : Array or ndarray, optional
    Receives the result, at any strides, and sets the precision. It may overlap `x`.
a : array_like, optional
    NumPy's name for `x`.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Concatenate

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.operand import Operand
from clblas_py.core.result_types import Routine, Signature
from clblas_py.core.routine import scipy_routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.fft import steps
from clblas_py.fft.arguments import Norm, check_unused, one_length, scale_for, several_lengths
from clblas_py.fft.operands import output_for, run_in_blocks
from clblas_py.fft.steps import Lengths, Step
from clblas_py.ops.fft.execute import Kind
from clblas_py.runtime.dtypes import complex_of
from clblas_py.runtime.memory.view import HostArray, View

_DOC = """The {direction} transform of {data}, along {axes}.

It takes the arguments of `scipy.fft.{name}`, and `out`. A new length is compiled on first use.

Returns
-------
Array or ndarray
    {result}
    It is `out` if that is passed, else an Array if `x` is one.
"""
_DATA_AND_RESULT = {
    "complex": ("complex data", "Complex. A transformed axis has the length of its transform."),
    "real": (
        "real data into half a spectrum",
        "Complex. For a transform of length n, the halved axis has n // 2 + 1 elements.",
    ),
    "hermitian": (
        "half a spectrum into real data",
        "Real. A transformed axis has the length of its transform, which must be given if odd.",
    ),
}
_EXAMPLES = {
    "fft": """
Examples
--------
>>> x = clb.asarray([1, 1, 1, 1], "complex64")
>>> print(np.abs(fft.fft(x).get()))
[4. 0. 0. 0.]
""",
    "rfft": """
Examples
--------
>>> spectrum = fft.rfft(np.array([1, 0, -1, 0], "float32"))
>>> print(spectrum.dtype, np.abs(spectrum).round(3))
complex64 [0. 2. 0.]
""",
}


def _one_axis(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike | None = None,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool | Output | None = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
    a: ArrayLike | None = None,
) -> Any:
    """one axis"""
    check_unused(call.name, workers, plan)
    source, out = _under_either_name(call, x, a, overwrite_x, out)
    lengths = one_length(call.name, kind, source.shape, n, axis)
    return _transform(kind, inverse, call, source, lengths, norm, out)


def _two_axes(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike | None = None,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool | Output | None = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
    a: ArrayLike | None = None,
) -> Any:
    """two axes"""
    return _any_axes(
        kind, inverse, call, x, s, axes, norm, overwrite_x, workers, plan=plan, out=out, a=a
    )


def _any_axes(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike | None = None,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool | Output | None = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
    a: ArrayLike | None = None,
) -> Any:
    """any axes"""
    check_unused(call.name, workers, plan)
    source, out = _under_either_name(call, x, a, overwrite_x, out)
    lengths = several_lengths(call.name, kind, source.shape, s, axes)
    return _transform(kind, inverse, call, source, lengths, norm, out)


def _under_either_name(call: Call, x: Any, a: Any, fifth: Any, out: Any) -> tuple[Operand, Any]:
    """The input and the output, whether they were passed as SciPy or as NumPy takes them."""
    if (x is None) == (a is None):
        raise TypeError(f"{call.name}: pass the data once, as x or as a")
    if isinstance(fifth, Array | np.ndarray):
        if out is not None:
            raise TypeError(f"{call.name}: out was passed both fifth and by its name")
        out = fifth
    return call.input("x", a if x is None else x), out


def _transform(
    kind: Kind, inverse: bool, call: Call, source: Operand, lengths: Lengths, norm: Norm, out: Any
) -> Any:
    if kind == "real" and source.dtype.kind == "c":
        raise TypeError(f"{call.name}: x must be a real sequence, got {source.dtype}")
    scale = scale_for(call.name, norm, math.prod(lengths.values()), inverse)
    shape = tuple(lengths.get(axis, extent) for axis, extent in enumerate(source.shape))
    if kind == "real":
        shape = Step.whole(kind, *[*lengths.items()][-1]).shape_after(shape)
    # With no axes, SciPy leaves real data real.
    stays_real = not lengths and out is None and source.dtype.kind != "c"
    target = output_for(call, out, shape, is_complex=kind != "hermitian" and not stays_real)

    def transform(block: View, result: View) -> None:
        series, dtype = steps.steps_for(kind, lengths), complex_of(result.dtype)
        steps.run(series, block, dtype, result, inverse=inverse, scale=scale)

    scratch = steps.scratch_factor(lengths.values()) * (1 + (kind == "hermitian"))
    return run_in_blocks(call, source, target, lengths, scratch, transform)


def _define(
    name: str,
    form: Callable[Concatenate[Kind, bool, Call, Signature], Any],
    kind: Kind,
    inverse: bool = False,
) -> Routine[Signature, HostArray]:
    body: Any = functools.partial(form, kind, inverse)
    direction = "inverse" if inverse else "forward"
    body.__name__, body.__module__ = name, __name__
    data, result = _DATA_AND_RESULT[kind]
    text = _DOC.format(name=name, direction=direction, data=data, axes=form.__doc__, result=result)
    body.__doc__ = form.__doc__ and text + _EXAMPLES.get(name, "")  # -OO removes docstrings
    public: Routine[Signature, HostArray] = scipy_routine(body)
    return public


fft = _define("fft", _one_axis, "complex")
ifft = _define("ifft", _one_axis, "complex", inverse=True)
rfft = _define("rfft", _one_axis, "real")
irfft = _define("irfft", _one_axis, "hermitian", inverse=True)
hfft = _define("hfft", _one_axis, "hermitian")
ihfft = _define("ihfft", _one_axis, "real", inverse=True)

fft2 = _define("fft2", _two_axes, "complex")
ifft2 = _define("ifft2", _two_axes, "complex", inverse=True)
rfft2 = _define("rfft2", _two_axes, "real")
irfft2 = _define("irfft2", _two_axes, "hermitian", inverse=True)
hfft2 = _define("hfft2", _two_axes, "hermitian")
ihfft2 = _define("ihfft2", _two_axes, "real", inverse=True)

fftn = _define("fftn", _any_axes, "complex")
ifftn = _define("ifftn", _any_axes, "complex", inverse=True)
rfftn = _define("rfftn", _any_axes, "real")
irfftn = _define("irfftn", _any_axes, "hermitian", inverse=True)
hfftn = _define("hfftn", _any_axes, "hermitian")
ihfftn = _define("ihfftn", _any_axes, "real", inverse=True)

TRANSFORMS: tuple[Callable[..., Any], ...] = (
    *(fft, ifft, rfft, irfft, hfft, ihfft),
    *(fft2, ifft2, rfft2, irfft2, hfft2, ihfft2),
    *(fftn, ifftn, rfftn, irfftn, hfftn, ihfftn),
)
