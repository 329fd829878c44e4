"""Level 1. Operands have equal shapes of any rank, and count in C order from 0."""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.array.call import Call, Operand, Output, ScalarLike, as_scalar
from clblas_py.array.routine import routine
from clblas_py.ops import elementwise, reduction


@routine
def axpy(call: Call, a: ScalarLike, x: ArrayLike, y: Output) -> Any:
    """y += a * x, in place. Returns y. If a is zero, y stays as it is whatever x holds."""
    scalar, source, target = call.scalar("a", a), call.input("x", x), call.output("y", y)
    call.require_shape(target, source.shape)
    dtype = call.float_dtype()
    call.place(dtype)
    elementwise.apply("axpy", dtype, (as_scalar(scalar, dtype), source.view), (target.view,))
    return call.result(target)


@routine
def scal(call: Call, a: ScalarLike, x: Output) -> Any:
    """x *= a, in place. Returns x. It does multiply, so zero times NaN or Inf is NaN."""
    scalar, target = call.scalar("a", a), call.output("x", x)
    dtype = call.float_dtype()
    call.place(dtype)
    elementwise.apply("scal", dtype, (as_scalar(scalar, dtype),), (target.view,))
    return call.result(target)


@routine
def copy(call: Call, x: ArrayLike, y: Output) -> Any:
    """y[...] = x. Returns y."""
    source, target = call.input("x", x), call.output("y", y, is_read=False)
    call.require_shape(target, source.shape)
    call.place(call.float_dtype())
    elementwise.copy(source.view, target.view)
    return call.result(target)


@routine
def swap(call: Call, x: Output, y: Output) -> tuple[Any, Any]:
    """Exchange the contents of x and y, in place. Returns x and y."""
    first, second = call.output("x", x), call.output("y", y)
    call.require_shape(second, first.shape)
    dtype = call.float_dtype()
    call.place(dtype)
    elementwise.swap(first.view, second.view, dtype)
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


def _reduce(call: Call, operation: str, *inputs: Operand) -> Any:
    shape = inputs[0].shape
    call.require_shape(inputs[-1], shape)
    dtype = call.float_dtype()
    result = call.new_output((), reduction.result_dtype(operation, dtype))
    call.place(dtype)
    views = tuple(operand.view for operand in inputs)
    reduction.reduce(operation, dtype, views, tuple(range(len(shape))), result.view)
    return call.scalar_result(result)
