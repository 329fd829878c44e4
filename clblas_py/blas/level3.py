"""Level 3."""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.array.call import Call, Operand, Output, ScalarLike, as_scalar
from clblas_py.array.products import check_precision
from clblas_py.array.routine import replayed_routine
from clblas_py.blas.options import Trans, parse_trans
from clblas_py.ops import gemm as products
from clblas_py.ops.gemm.product import Factor, Precision
from clblas_py.runtime.view import View


@replayed_routine
def gemm(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    trans_a: Trans = False,
    trans_b: Trans = False,
    precision: Precision = None,
) -> Any:
    """alpha * op(a) @ op(b) + beta * c, in c if it is given, else in a new array.

    op transposes for True, 1 or "T", and also conjugates for 2 or "C". A zero alpha hides a and b,
    and a zero beta hides c, even if they hold NaN.

    By default float32 may use tensor cores in a way that costs no accuracy. `precision="plain"`
    does one fused multiply-add a product, and `"tf32"` allows a loss of accuracy for speed.
    """
    check_precision(call.name, precision)
    op_a = parse_trans(call.name, "trans_a", trans_a)
    op_b = parse_trans(call.name, "trans_b", trans_b)
    product_scale = call.scalar("alpha", alpha)
    left, right = _matrix(call, "a", a), _matrix(call, "b", b)
    c_scale = call.scalar("beta", beta)
    m, k = left.shape if op_a == "N" else left.shape[::-1]
    depth, n = right.shape if op_b == "N" else right.shape[::-1]
    if depth != k:
        raise ValueError(
            f"{call.name}: op(b) must have as many rows as op(a) has columns, "
            f"got shapes {(m, k)} and {(depth, n)}"
        )
    c_scale = 0 if c is None else c_scale
    is_read = isinstance(c_scale, View) or c_scale != 0
    target = call.optional_output("c", c, (m, n), is_read=is_read)
    dtype = call.float_dtype()
    target = target or call.new_output((m, n), dtype)
    call.place(dtype)

    rows = Factor(left.view if op_a == "N" else left.view.swapped(), op_a == "C")
    columns = Factor(right.view.swapped() if op_b == "N" else right.view, op_b == "C")
    scales = as_scalar(product_scale, dtype), as_scalar(c_scale, dtype)
    products.gemm(scales[0], rows, columns, scales[1], target.view, precision)
    return call.result(target)


def _matrix(call: Call, name: str, value: ArrayLike) -> Operand:
    operand = call.input(name, value)
    if len(operand.shape) != 2:
        raise ValueError(f"{call.name}: {name} must be a matrix, got shape {operand.shape}")
    return operand
