"""Level 3: products into c if it is given, else into a new array."""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.blas import operands
from clblas_py.blas.options import (
    Flag,
    Side,
    Trans,
    is_read,
    is_right,
    parse_flag,
    parse_trans,
    real_scalar,
)
from clblas_py.core import promotion
from clblas_py.core.call import Call, Output, ScalarLike, as_scalar
from clblas_py.core.routine import routine
from clblas_py.functions.linear_algebra import check_precision, product_blocks
from clblas_py.ops.level3 import gemm as products
from clblas_py.ops.level3 import structured
from clblas_py.ops.level3.problem import MatrixOperand, Precision, Structure, Triangle


@routine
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
    op_a = parse_trans(call, "trans_a", trans_a)
    op_b = parse_trans(call, "trans_b", trans_b)
    product_scale = call.scalar("alpha", alpha)
    left, right = operands.matrix(call, "a", a), operands.matrix(call, "b", b)
    c_scale = call.scalar("beta", beta)
    m, k = left.shape if op_a == "N" else left.shape[::-1]
    depth, n = right.shape if op_b == "N" else right.shape[::-1]
    if depth != k:
        raise ValueError(
            f"{call.name}: op(b) must have as many rows as op(a) has columns, "
            f"got shapes {(m, k)} and {(depth, n)}"
        )
    c_scale = 0 if c is None else c_scale
    target = call.optional_output("c", c, (m, n), is_read=is_read(c_scale))
    dtype = promotion.blas(call)
    target = target or call.new_output((m, n), dtype)

    labels = {
        left: "mk" if op_a == "N" else "km",
        right: "kn" if op_b == "N" else "nk",
        target: "mn",
    }
    for block in product_blocks(call, dtype, labels):
        rows = MatrixOperand(left.view if op_a == "N" else left.view.swapped(), op_a == "C")
        columns = MatrixOperand(right.view.swapped() if op_b == "N" else right.view, op_b == "C")
        scales = as_scalar(product_scale, dtype), as_scalar(c_scale if block.is_first else 1, dtype)
        products.gemm(scales[0], rows, columns, scales[1], target.view, precision)
    return call.result(target)


@routine
def symm(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    side: Side = 0,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """alpha * a @ b + beta * c, or b @ a for the right `side`. One triangle of a is read."""
    return _symmetric(call, alpha, a, b, beta, c, side, lower, precision, Structure.SYMMETRIC)


@routine
def hemm(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    side: Side = 0,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """`symm` for a Hermitian a. The diagonal's imaginary parts count as zero."""
    return _symmetric(call, alpha, a, b, beta, c, side, lower, precision, Structure.HERMITIAN)


@routine
def syrk(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    trans: Trans = False,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """alpha * a @ a.T + beta * c, or a.T @ a with `trans`, in one triangle of c."""
    return _rank_k(call, alpha, (a,), beta, c, trans, lower, precision, hermitian=False)


@routine
def herk(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    trans: Trans = False,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """`syrk` with the adjoint of a, for real alpha and beta. The diagonal becomes real."""
    return _rank_k(call, alpha, (a,), beta, c, trans, lower, precision, hermitian=True)


@routine
def syr2k(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    trans: Trans = False,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """alpha * a @ b.T and its transpose + beta * c, or a.T @ b with `trans`, in one triangle."""
    return _rank_k(call, alpha, (a, b), beta, c, trans, lower, precision, hermitian=False)


@routine
def her2k(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    beta: ScalarLike = 0,
    c: Output | None = None,
    *,
    trans: Trans = False,
    lower: Flag = False,
    precision: Precision = None,
) -> Any:
    """`syr2k` with adjoints, for a real beta. The diagonal becomes real."""
    return _rank_k(call, alpha, (a, b), beta, c, trans, lower, precision, hermitian=True)


def _symmetric(
    call: Call,
    alpha: Any,
    a: Any,
    b: Any,
    beta: Any,
    c: Any,
    side: Side,
    lower: Flag,
    precision: Precision,
    structure: Structure,
) -> Any:
    check_precision(call.name, precision)
    right, lower = is_right(call, side), parse_flag(call, "lower", lower)
    alpha, beta = call.scalar("alpha", alpha), call.scalar("beta", beta)
    beta = 0 if c is None else beta
    (square, n), other = operands.square(call, "dense", a), operands.matrix(call, "b", b)
    call.require_shape(other, (other.shape[0], n) if right else (n, other.shape[1]))
    target, dtype = operands.place_with_output(call, "c", c, other.shape, is_read=is_read(beta))

    alpha, beta = as_scalar(alpha, dtype), as_scalar(beta, dtype)
    matrix = MatrixOperand(square.view, structure=structure, lower=lower)
    structured.multiply(alpha, matrix, other.view, beta, target.view, right, precision)
    return call.result(target)


def _rank_k(
    call: Call,
    alpha: Any,
    matrices: tuple[Any, ...],
    beta: Any,
    c: Any,
    trans: Trans,
    lower: Flag,
    precision: Precision,
    hermitian: bool,
) -> Any:
    check_precision(call.name, precision)
    op, twice = parse_trans(call, "trans", trans), len(matrices) == 2
    triangle = Triangle(parse_flag(call, "lower", lower), has_real_diagonal=hermitian)
    alpha = (
        real_scalar(call, "alpha", alpha)
        if hermitian and not twice
        else call.scalar("alpha", alpha)
    )
    beta = real_scalar(call, "beta", beta) if hermitian else call.scalar("beta", beta)
    beta = 0 if c is None else beta
    sources = [operands.matrix(call, *named) for named in zip("ab", matrices, strict=False)]
    call.require_shape(sources[-1], sources[0].shape)
    is_contrary = trans in ("T", "t") if hermitian else op == "C"
    if is_contrary and any(source.dtype.kind == "c" for source in sources):
        raise ValueError(
            f"{call.name}: trans must be 'N' or '{'TC'[hermitian]}' for complex matrices, "
            f"got {trans!r}"
        )
    n = sources[0].shape[op != "N"]
    target, dtype = operands.place_with_output(call, "c", c, (n, n), is_read=True, zeroed=True)

    left, *right = (
        MatrixOperand(x.view) if op == "N" else MatrixOperand(x.view.swapped(), hermitian)
        for x in sources
    )
    alpha, beta = as_scalar(alpha, dtype), as_scalar(beta, dtype)
    structured.syrk(
        alpha, left, right[0] if twice else None, beta, target.view, triangle, precision
    )
    return call.result(target)
