"""Level 1. Operands have equal shapes of any rank, and count in C order from 0.

Shared parameters
-----------------
a : scalar or 0-d Array
    Multiplies `x`.
x : array_like
    Of any shape. Its elements count in C order, from 0.
y : array_like
    Of the shape of `x`.
updated : Array or ndarray
    Updated in place. It may have any shape and strides, and other arrays must have that shape.

Returns
-------
scalar or Array
    A 0-d Array if any operand is an Array, and the call doesn't wait. Else a NumPy scalar.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.blas.options import is_read, real_scalar
from clblas_py.core import promotion
from clblas_py.core.call import Call, ScalarLike, as_scalar
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import blocks
from clblas_py.core.out_of_core.running_reduction import RunningReduction, reduction_blocks
from clblas_py.core.result_types import Out, Out2, Updated
from clblas_py.core.routine import scipy_routine_as_annotated, scipy_scalar_routine
from clblas_py.ops import elementwise, reductions
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import View


@scipy_routine_as_annotated
def axpy(call: Call, a: ScalarLike, x: ArrayLike, y: Updated[Out]) -> Out:
    """y += a * x, in place.

    Parameters
    ----------
    a : scalar or 0-d Array
        Multiplies `x`. If it is zero, `y` stays as it is whatever `x` holds.
    y : <updated>

    Returns
    -------
    y
        The array that was passed.

    Examples
    --------
    >>> y = np.ones(3, "float32")
    >>> blas.axpy(2, [1, 2, 3], y) is y
    True
    >>> print(y)
    [3. 5. 7.]
    """
    scalar, source, target = call.scalar("a", a), call.input("x", x), call.output("y", y)
    call.require_shape(target, source.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        elementwise.apply("axpy", dtype, (as_scalar(scalar, dtype), source.view), (target.view,))
    return call.result(target)


@scipy_routine_as_annotated
def axpby(call: Call, a: ScalarLike, x: ArrayLike, b: ScalarLike, y: Updated[Out]) -> Out:
    """y = a * x + b * y, in place.

    Parameters
    ----------
    a, b : scalar or 0-d Array
        A zero `a` hides `x`, and a zero `b` hides `y`, even if they hold NaN.
    y : <updated>

    Returns
    -------
    y
        The array that was passed.
    """
    x_scale, source, y_scale = call.scalar("a", a), call.input("x", x), call.scalar("b", b)
    target = call.output("y", y, is_read=is_read(y_scale))
    call.require_shape(target, source.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        inputs = as_scalar(x_scale, dtype), source.view, as_scalar(y_scale, dtype)
        elementwise.apply("axpby", dtype, inputs, (target.view,))
    return call.result(target)


@scipy_routine_as_annotated
def scal(call: Call, a: ScalarLike, x: Updated[Out]) -> Out:
    """x *= a, in place. It does multiply, so zero times NaN or Inf is NaN.

    Parameters
    ----------
    x : <updated>

    Returns
    -------
    x
        The array that was passed.
    """
    return _scale(call, call.scalar("a", a), call.output("x", x))


@scipy_routine_as_annotated
def real_scal(call: Call, a: ScalarLike, x: Updated[Out]) -> Out:
    """x *= a for a real a and a complex x, in place.

    Parameters
    ----------
    x : <updated>

    Returns
    -------
    x
        The array that was passed.
    """
    return _scale(call, real_scalar(call, "a", a), call.output("x", x))


@scipy_routine_as_annotated
def copy(call: Call, x: ArrayLike, y: Updated[Out]) -> Out:
    """y[...] = x, converted to the dtype of y.

    Parameters
    ----------
    y : <updated>

    Returns
    -------
    y
        The array that was passed.
    """
    source, target = call.input("x", x), call.output("y", y, is_read=False)
    call.require_shape(target, source.shape)
    for _ in blocks(call, promotion.blas(call)):
        elementwise.copy(source.view, target.view)
    return call.result(target)


@scipy_routine_as_annotated
def swap(call: Call, x: Updated[Out], y: Updated[Out2]) -> tuple[Out, Out2]:
    """Exchange the contents of x and y, which have one dtype.

    Parameters
    ----------
    x, y : <updated>

    Returns
    -------
    x, y
        The arrays that were passed.
    """
    first, second = call.output("x", x), call.output("y", y)
    call.require_shape(second, first.shape)
    dtype = promotion.blas(call)
    for _ in blocks(call, dtype):
        elementwise.update_pair("swap", dtype, (), first.view, second.view)
    return call.result(first), call.result(second)


@scipy_scalar_routine
def dot(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of x * y. Neither is conjugated.

    Examples
    --------
    >>> print(blas.dot([1, 2, 3], [4, 5, 6]))
    32.0
    >>> x = clb.asarray([1, 2, 3], "float32")
    >>> total = blas.dot(x, x)  # a 0-d Array
    >>> float(total)  # waits for the device
    14.0
    """
    return _reduce(call, reductions.DOT, call.input("x", x), call.input("y", y))


@scipy_scalar_routine
def dotc(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of conj(x) * y."""
    return _reduce(call, reductions.DOTC, call.input("x", x), call.input("y", y))


@scipy_scalar_routine
def dsdot(call: Call, x: ArrayLike, y: ArrayLike) -> Any:
    """The sum of x * y for float32 x and y, computed and returned in float64."""
    inputs = _declare_wide_dot(call, x, y)
    result = call.new_output((), FLOAT64)
    for running in _wide_blocks(call, inputs, result):
        running.reduce(FLOAT64, tuple(_single(operand.view) for operand in inputs), result.view)
    return call.scalar_result(result)


@scipy_scalar_routine
def sdsdot(call: Call, sb: ScalarLike, x: ArrayLike, y: ArrayLike) -> Any:
    """sb plus the sum of x * y, all float32, computed in float64 and rounded once to float32.

    Parameters
    ----------
    sb : scalar or 0-d Array
        Rounded to float32, and added to the sum.
    """
    scalar, inputs = call.scalar("sb", sb), _declare_wide_dot(call, x, y)
    result = call.new_output((), FLOAT32)
    total = pool.empty(call.device, (), FLOAT64)
    addend = _single(scalar) if isinstance(scalar, View) else np.float64(np.float32(scalar))
    for running in _wide_blocks(call, inputs, result):
        running.reduce(FLOAT64, tuple(_single(operand.view) for operand in inputs), total)
        if running.block.is_last:
            elementwise.apply("axpy", FLOAT64, (np.float64(1), addend), (total,))
            elementwise.copy(total, result.view)
    return call.scalar_result(result)


@scipy_scalar_routine
def nrm2(call: Call, x: ArrayLike) -> Any:
    """The Euclidean norm, which overflows or underflows only if the result does."""
    return _reduce(call, reductions.NRM2, call.input("x", x))


@scipy_scalar_routine
def asum(call: Call, x: ArrayLike) -> Any:
    """The sum of abs(x.real) + abs(x.imag)."""
    return _reduce(call, reductions.ASUM, call.input("x", x))


@scipy_scalar_routine
def iamax(call: Call, x: ArrayLike) -> Any:
    """The index of the first largest abs(x.real) + abs(x.imag), or of the first NaN.

    Raises
    ------
    ValueError
        If `x` is empty.
    """
    source = call.input("x", x)
    if 0 in source.shape:
        raise ValueError(f"{call.name}: x must not be empty, got shape {source.shape}")
    return _reduce(call, reductions.IAMAX, source)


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
        call, reductions.DOT, FLOAT32, inputs, tuple(range(len(inputs[0].shape))), result
    )


def _single(view: View) -> View:
    """Rounded to float32, which a kernel that works in float64 would not do as it loads."""
    return view if view.dtype == FLOAT32 else elementwise.duplicate(view, FLOAT32)


def _reduce(call: Call, reduction: reductions.Reduction, *inputs: Operand) -> Any:
    shape = inputs[0].shape
    call.require_shape(inputs[-1], shape)
    dtype = promotion.blas(call)
    result = call.new_output((), reduction.result_dtype(dtype))
    for block in reduction_blocks(call, reduction, dtype, inputs, tuple(range(len(shape))), result):
        block.reduce(dtype, tuple(operand.view for operand in inputs), result.view)
    return call.scalar_result(result)
