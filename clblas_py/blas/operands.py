"""The shapes that BLAS asks of vectors and of matrices in each storage."""

from typing import Any

from clblas_py.blas.options import Flag, parse_flag
from clblas_py.core import promotion
from clblas_py.core.call import Call
from clblas_py.core.operand import Operand
from clblas_py.ops import elementwise
from clblas_py.ops.level2.matrix import Storage, packed_order
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape


def matrix(call: Call, name: str, value: Any) -> Operand:
    return require_rank(call, call.input(name, value), 2)


def vector(call: Call, name: str, value: Any) -> Operand:
    return require_rank(call, call.input(name, value), 1)


def require_rank(call: Call, operand: Operand, rank: int) -> Operand:
    if len(operand.shape) != rank:
        kind = "vector" if rank == 1 else "matrix"
        raise ValueError(f"{call.name}: {operand.name} must be a {kind}, got shape {operand.shape}")
    return operand


def square(call: Call, storage: Storage, value: Any) -> tuple[Operand, int]:
    """Declare `a`, or `ap`, which holds one triangle of a square matrix. Returns its order too."""
    if storage == "packed":
        operand = vector(call, "ap", value)
        n = packed_order(operand.shape[0])
        is_valid, expected = operand.shape == (n * (n + 1) // 2,), "have n * (n + 1) / 2 elements"
    else:
        operand = matrix(call, "a", value)
        rows, n = operand.shape
        is_valid, expected = (
            (rows == n, "be square") if storage == "dense" else (rows > 0, "have a row")
        )
    if not is_valid:
        raise ValueError(f"{call.name}: {operand.name} must {expected}, got shape {operand.shape}")
    return operand, n


def place_with_output(
    call: Call, name: str, value: Any, shape: Shape, *, is_read: bool, zeroed: bool = False
) -> tuple[Operand, DType]:
    """Declare the output, which is new if `value` is None, and place all operands."""
    target = call.optional_output(name, value, shape, is_read=is_read)
    dtype = promotion.blas(call)
    target = target or call.new_output(shape, dtype)
    call.place(dtype)
    if zeroed and value is None:
        elementwise.fill(target.view, 0)
    return target, dtype


def overwritable(call: Call, name: str, value: Any, overwrite: Flag) -> Operand:
    """The right-hand side of a triangular routine."""
    is_output = parse_flag(call, f"overwrite_{name}", overwrite)
    return call.output(name, value) if is_output else call.input(name, value)


def place_with_result(call: Call, source: Operand) -> tuple[Operand, DType]:
    """The output for such a right-hand side: itself, or a new array."""
    if not source.is_output:
        return place_with_output(call, "", None, source.shape, is_read=False)
    dtype = promotion.blas(call)
    call.place(dtype)
    return source, dtype
