"""Level 1. Operands have equal shapes of any rank, and count in C order from 0."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.blas.options import is_read, real_scalar
from clblas_py.core import promotion
from clblas_py.core.call import Call, Output, ScalarLike, as_scalar
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import blocks
from clblas_py.core.out_of_core.running_reduction import RunningReduction, reduction_blocks
from clblas_py.core.routine import routine
from clblas_py.ops import elementwise, reduce
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View


@routine
def axpy(call: Call, a: ScalarLike, x: ArrayLike, y: Output) -> Any:
    """y += a * x, in place. Returns y. If a is zero, y stays as it is whatever x holds."""
    scalar, source, target = call.scalar("a", a), call.input("x", x), call.output("y", y)
    call.require_shape(target, source.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        elementwise.apply("axpy", dtype, (as_scalar(scalar, dtype), source.view), (target.view,))
    return call.result(target)


@routine
def axpby(call: Call, a: ScalarLike, x: ArrayLike, b: ScalarLike, y: Output) -> Any:
    """y = a * x + b * y, in place. Returns y. A zero a hides x, and a zero b hides y."""
    x_scale, source, y_scale = call.scalar("a", a), call.input("x", x), call.scalar("b", b)
    target = call.output("y", y, is_read=is_read(y_scale))
    call.require_shape(target, source.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        inputs = as_scalar(x_scale, dtype), source.view, as_scalar(y_scale, dtype)
        elementwise.apply("axpby", dtype, inputs, (target.view,))
    return call.result(target)


@routine
def scal(call: Call, a: ScalarLike, x: Output) -> Any:
    """x *= a, in place. Returns x. It does multiply, so zero times NaN or Inf is NaN."""
    return _scale(call, call.scalar("a", a), call.output("x", x))


@routine
def real_scal(call: Call, a: ScalarLike, x: Output) -> Any:
    """x *= a for a real a, in place. Returns x."""
    return _scale(call, real_scalar(call, "a", a), call.output("x", x))


@routine
def copy(call: Call, x: ArrayLike, y: Output) -> Any:
    """y[...] = x. Returns y."""
    source, target = call.input("x", x), call.output("y", y, is_read=False)
    call.require_shape(target, source.shape)
    for _ in blocks(call, promotion.blas(call)):
        elementwise.copy(source.view, target.view)
    return call.result(target)


@routine
def swap(call: Call, x: Output, y: Output) -> tuple[Any, Any]:
    """Exchange the contents of x and y, in place. Returns x and y."""
    first, second = call.output("x", x), call.output("y", y)
    call.require_shape(second, first.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        elementwise.update_pair("swap", dtype, (), first.view, second.view)
    return call.result(first), call.result(second)


@routine
def dot(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of x * y. Neither is conjugated."""
    return _reduce(call, "dot", call.input("x", x), call.input("y", y))


@routine
def dotc(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of conj(x) * y."""
    return _reduce(call, "dotc", call.input("x", x), call.input("y", y))


@routine
def dsdot(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of x * y for float32 x and y, computed and returned in float64."""
    inputs = _declare_wide_dot(call, x, y)
    result = call.new_output((), FLOAT64)
    for block in _wide_blocks(call, inputs, result):
        block.reduce(FLOAT64, tuple(_single(operand.view) for operand in inputs), result.view)
    return call.scalar_result(result)


@routine
def sdsdot(call: Call, sb: ScalarLike, x: ArrayLike, y: ArrayLike) -> Any:
    """sb plus the sum of x * y, all float32, computed in float64 and rounded once to float32."""
    scalar, inputs = call.scalar("sb", sb), _declare_wide_dot(call, x, y)
    result = call.new_output((), FLOAT32)
    total = pool.empty(call.device, (), FLOAT64)
    addend = _single(scalar) if isinstance(scalar, View) else np.float64(np.float32(scalar))
    for block in _wide_blocks(call, inputs, result):
        block.reduce(FLOAT64, tuple(_single(operand.view) for operand in inputs), total)
        if block.is_last:
            elementwise.apply("axpy", FLOAT64, (np.float64(1), addend), (total,))
            elementwise.copy(total, result.view)
    return call.scalar_result(result)


@routine
def nrm2(call: Call, x: ArrayLike) -> Any:
    """The Euclidean norm, which overflows or underflows only if the result does."""
    return _reduce(call, "nrm2", call.input("x", x))


@routine
def asum(call: Call, x: ArrayLike) -> Any:
    """The sum of abs(x.real) + abs(x.imag)."""
    return _reduce(call, "asum", call.input("x", x))


@routine
def iamax(call: Call, x: ArrayLike) -> Any:
    """The index of the first largest abs(x.real) + abs(x.imag), or of the first NaN."""
    source = call.input("x", x)
    if 0 in source.shape:
        raise ValueError(f"{call.name}: x must not be empty, got shape {source.shape}")
    return _reduce(call, "iamax", source)


def _scale(call: Call, scalar: Any, target: Operand) -> Any:
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        elementwise.apply("scal", dtype, (as_scalar(scalar, dtype),), (target.view,))
    return call.result(target)


def _declare_wide_dot(call: Call, x: ArrayLike, y: ArrayLike) -> tuple[Operand, Operand]:
    first, second = call.input("x", x), call.input("y", y)
    call.require_shape(second, first.shape)
    call.device.require_dtype(FLOAT64, call.name)
    return first, second


def _wide_blocks(
    call: Call, inputs: tuple[Operand, Operand], result: Operand
) -> Iterator[RunningReduction]:
    return reduction_blocks(
        call, "dot", FLOAT32, inputs, tuple(range(len(inputs[0].shape))), result
    )


def _single(view: View) -> View:
    """Rounded to float32, which a kernel that works in float64 would not do as it loads."""
    return view if view.dtype == FLOAT32 else elementwise.duplicate(view, FLOAT32)


def _reduce(call: Call, operation: str, *inputs: Operand) -> Any:
    shape = inputs[0].shape
    call.require_shape(inputs[-1], shape)
    dtype = promotion.blas(call)
    result = call.new_output((), reduce.result_dtype(operation, dtype))
    for block in reduction_blocks(call, operation, dtype, inputs, tuple(range(len(shape))), result):
        block.reduce(dtype, tuple(operand.view for operand in inputs), result.view)
    return call.scalar_result(result)
