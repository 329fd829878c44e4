"""SciPy's eighteen transforms: three signatures, three kinds of data and two directions."""

import functools
import math
from collections.abc import Callable
from typing import Any, Concatenate

from numpy.typing import ArrayLike

from clblas_py.core import promotion
from clblas_py.core.call import Call, Output
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import blocks
from clblas_py.core.out_of_core.tiling import Tiling
from clblas_py.core.routine import Signature, routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.fft import steps
from clblas_py.fft.arguments import Norm, check_unused, one_length, scale_for, several_lengths
from clblas_py.fft.steps import Lengths, Step
from clblas_py.ops import elementwise
from clblas_py.ops.fft.execute import Kind
from clblas_py.ops.fft.lengths import is_smooth
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, complex_of, real_of

_DOC = """As `scipy.fft.{name}`: the {direction} transform of {data}, along {axes}.

The input is cropped or padded with zeros to the lengths asked for, and is never modified, unless
`out` is the same memory. `overwrite_x` and `workers` change nothing, and `plan` must be None.
"""
_DATA = {
    "complex": "complex data",
    "real": "real data into half a spectrum",
    "hermitian": "half a spectrum into real data",
}


def _one_axis(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
) -> Any:
    """one axis"""
    check_unused(call.name, workers, plan)
    source = call.input("x", x)
    lengths = one_length(call.name, kind, source.shape, n, axis)
    return _transform(kind, inverse, call, source, lengths, norm, out)


def _two_axes(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
) -> Any:
    """two axes"""
    return _any_axes(kind, inverse, call, x, s, axes, norm, workers=workers, plan=plan, out=out)


def _any_axes(
    kind: Kind,
    inverse: bool,
    call: Call,
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: Output | None = None,
) -> Any:
    """any axes"""
    check_unused(call.name, workers, plan)
    source = call.input("x", x)
    lengths = several_lengths(call.name, kind, source.shape, s, axes)
    return _transform(kind, inverse, call, source, lengths, norm, out)


def _transform(
    kind: Kind, inverse: bool, call: Call, source: Operand, lengths: Lengths, norm: Norm, out: Any
) -> Any:
    if kind == "real" and source.dtype.kind == "c":
        raise TypeError(f"{call.name}: x must be a real sequence, got {source.dtype}")
    scale = scale_for(call.name, norm, math.prod(lengths.values()), inverse)
    shape = tuple(lengths.get(axis, extent) for axis, extent in enumerate(source.shape))
    if kind == "real":
        shape = Step.whole(kind, *[*lengths.items()][-1]).shape_after(shape)
    out = call.unless_list("out", out, shape)
    target = call.optional_output("out", out, shape, is_read=False)
    allowed = (FLOAT32, FLOAT64) if kind == "hermitian" else (COMPLEX64, COMPLEX128)
    if target is None:
        dtype = promotion.blas(call)
        if lengths:  # with no axes, SciPy leaves real data real
            dtype = real_of(complex_of(dtype)) if kind == "hermitian" else complex_of(dtype)
        target = call.new_output(shape, dtype)
    elif target.dtype not in allowed:
        raise TypeError(
            f"{call.name}: out must be {allowed[0]} or {allowed[1]}, got {target.dtype}"
        )
    dtype = complex_of(target.dtype)
    if source.host is not None:  # what is cropped away needn't be copied
        source.host = source.host[(*(slice(lengths.get(axis)) for axis in range(len(shape))), ...)]
        source.shape = source.host.shape
    labels = [None if axis in lengths else axis for axis in range(len(shape))]
    scratch = (2 if all(map(is_smooth, lengths.values())) else 8) * (1 + (kind == "hermitian"))
    tiling = Tiling({source: labels, target: labels}, output_scratch=scratch)
    for _ in blocks(call, real_of(dtype) if kind == "real" else dtype, tiling):
        if lengths:
            series = steps.steps_for(kind, lengths)
            steps.run(series, source.view, dtype, target.view, inverse=inverse, scale=scale)
        else:
            elementwise.copy(source.view, target.view)
    return call.result(target)


def _define(
    name: str,
    form: Callable[Concatenate[Kind, bool, Call, Signature], Any],
    kind: Kind,
    inverse: bool = False,
) -> Callable[Signature, Any]:
    body: Any = functools.partial(form, kind, inverse)
    direction = "inverse" if inverse else "forward"
    body.__name__, body.__module__ = name, __name__
    body.__doc__ = _DOC.format(name=name, direction=direction, data=_DATA[kind], axes=form.__doc__)
    return routine(body)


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

_TRANSFORMS: tuple[Callable[..., Any], ...] = (
    *(fft, ifft, rfft, irfft, hfft, ihfft),
    *(fft2, ifft2, rfft2, irfft2, hfft2, ihfft2),
    *(fftn, ifftn, rfftn, irfftn, hfftn, ihfftn),
)
BY_NAME = {transform.__name__: transform for transform in _TRANSFORMS}
