"""SciPy's cosine and sine transforms, of types 1 to 4.

Shared parameters
-----------------
x : array_like
    The data, at any strides. Real and imaginary parts are transformed apart. float16, float32 and
    complex64 are transformed in single precision, and all else in double where the device has it.
type : {1, 2, 3, 4}
    The type, as SciPy defines it. A cosine transform of type 1 needs at least 2 points.
n : int, optional
    The length of the transform, to fit which `x` is cropped or padded with zeros. By default it is
    the extent of the axis.
s : sequence of ints, optional
    The length of the transform along each of `axes`, to fit which `x` is cropped or padded with
    zeros. -1 stands for the extent of the axis, which is also the default.
axis : int
    The axis to transform. The others are a batch.
axes : sequence of ints, optional
    The axes to transform, in any order. None means the last len(s) axes, or all if `s` is None too.
norm : {None, "backward", "ortho", "forward"}
    The direction that divides by 2n for each axis; None means "backward", the inverse. With
    "ortho", both divide by the square root. Type 1 has 2(n - 1) for cosines, 2(n + 1) for sines.
overwrite_x, workers : optional
    Accepted for SciPy's sake, and change nothing.
orthogonalize : bool, optional
    Whether to weight the end points so that the transform's matrix is orthogonal, up to `norm`.
    By default that is done only if `norm` is "ortho".
out : Array or ndarray, optional
    Receives the result, at any strides, and sets the precision. It may overlap `x`.

Returns
-------
Array or ndarray
    Complex if `x` is, and otherwise real. A transformed axis has the length of its transform.
    It is `out` if that is passed, else an Array if `x` is one.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Concatenate

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, Output
from clblas_py.core.operand import Operand
from clblas_py.core.result_types import Routine, Signature
from clblas_py.core.routine import scipy_routine
from clblas_py.core.shapes import ShapeLike, as_integer
from clblas_py.fft import steps
from clblas_py.fft.arguments import Norm, check_unused, one_length, scale_for, several_lengths
from clblas_py.fft.operands import output_for, run_in_blocks
from clblas_py.fft.steps import Lengths, Step
from clblas_py.ops.fft.cosine import Variant
from clblas_py.runtime.dtypes import real_of
from clblas_py.runtime.memory.view import HostArray, View

_DOC = """The {direction}discrete {wave} transform, along {axes}.

It takes the arguments of `scipy.fft.{name}`, and `out`. A new length is compiled on first use.
"""
_EXAMPLES = {
    "dct": """
Examples
--------
>>> print(np.abs(fft.dct(np.ones(4, "float32"), norm="ortho")).round(3))
[2. 0. 0. 0.]
""",
}
_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}


def _one_axis(
    is_sine: bool,
    inverse: bool,
    call: Call,
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Output | None = None,
) -> Any:
    """one axis"""
    check_unused(call.name, workers, None)
    source = call.input("x", x)
    lengths = one_length(call.name, "complex", source.shape, n, axis)
    variant = _variant(call.name, is_sine, inverse, type, norm, orthogonalize)
    return _transform(variant, inverse, call, source, lengths, norm, out)


def _any_axes(
    is_sine: bool,
    inverse: bool,
    call: Call,
    x: ArrayLike,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: ShapeLike | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: Output | None = None,
) -> Any:
    """any axes"""
    check_unused(call.name, workers, None)
    source = call.input("x", x)
    lengths = several_lengths(call.name, "complex", source.shape, s, axes)
    variant = _variant(call.name, is_sine, inverse, type, norm, orthogonalize)
    return _transform(variant, inverse, call, source, lengths, norm, out)


def _variant(
    name: str, is_sine: bool, inverse: bool, type: int, norm: Norm, orthogonalize: bool | None
) -> Variant:
    type = as_integer(name, "type", type)
    if type not in _INVERSE_TYPES:
        family = "DST" if is_sine else "DCT"
        raise ValueError(f"{name}: invalid {family} type {type}, should be 1, 2, 3 or 4")
    is_orthogonal = str(norm) == "ortho" if orthogonalize is None else bool(orthogonalize)
    return Variant(is_sine, _INVERSE_TYPES[type] if inverse else type, is_orthogonal)


def _transform(
    variant: Variant,
    inverse: bool,
    call: Call,
    source: Operand,
    lengths: Lengths,
    norm: Norm,
    out: Any,
) -> Any:
    points = math.prod(map(variant.period, lengths.values()))
    if points == 0:
        raise ValueError(f"{call.name}: type 1 needs a length of at least 2, got 1")
    scale = scale_for(call.name, norm, points, inverse)
    shape = tuple(lengths.get(axis, extent) for axis, extent in enumerate(source.shape))
    target = output_for(call, out, shape, is_complex=source.dtype.kind == "c")
    series = [Step(variant, axis, n, n) for axis, n in sorted(lengths.items(), reverse=True)]

    def transform(block: View, result: View) -> None:
        steps.run(series, _parts(block), real_of(result.dtype), _parts(result), scale=scale)

    # Scratch memory is complex, and the period has the prime factors of the FFT's length.
    scratch = 2 * steps.scratch_factor(map(variant.period, lengths.values()))
    return run_in_blocks(call, source, target, lengths, scratch, transform)


def _parts(view: View) -> View:
    """A complex view as reals, with a last axis for the two parts. A real view stays as it is."""
    if view.dtype.kind != "c":
        return view
    shape, strides = (*view.shape, 2), (*(2 * stride for stride in view.strides), 1)
    return View(view.device, view.storage, real_of(view.dtype), 2 * view.offset, shape, strides)


def _define(
    name: str, form: Callable[Concatenate[bool, bool, Call, Signature], Any]
) -> Routine[Signature, HostArray]:
    is_sine, inverse = "dst" in name, name.startswith("i")
    body: Any = functools.partial(form, is_sine, inverse)
    body.__name__, body.__module__ = name, __name__
    wave, direction = "sine" if is_sine else "cosine", "inverse " * inverse
    text = _DOC.format(name=name, direction=direction, wave=wave, axes=form.__doc__)
    body.__doc__ = form.__doc__ and text + _EXAMPLES.get(name, "")  # -OO removes docstrings
    public: Routine[Signature, HostArray] = scipy_routine(body)
    return public


dct = _define("dct", _one_axis)
idct = _define("idct", _one_axis)
dst = _define("dst", _one_axis)
idst = _define("idst", _one_axis)

dctn = _define("dctn", _any_axes)
idctn = _define("idctn", _any_axes)
dstn = _define("dstn", _any_axes)
idstn = _define("idstn", _any_axes)

TRANSFORMS: tuple[Callable[..., Any], ...] = (dct, idct, dst, idst, dctn, idctn, dstn, idstn)
