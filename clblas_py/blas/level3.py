"""Level 3: products into c if it is given, else into a new array.

Shared parameters
-----------------
square : (m, m) array_like, or (n, n) on the right `side`
    The matrix, of which one triangle is read.
b : (m, n) array_like
    The general matrix.
c : (m, n) Array or ndarray, optional
    Updated in place.
factor : (n, k) array_like, or (k, n) with `trans`
    Of any strides. Two factors must have one shape.
triangle : (n, n) Array or ndarray, optional
    One triangle is updated in place. In a new result, the other triangle is zero.
transposed : {False, True, 0, 1, "N", "T"}
    Whether the left factor is the transposed one, as in a.T @ a. "C" is refused for complex
    matrices.
adjoint : {False, True, 0, 2, "N", "C"}
    Whether the left factor is the adjoint one, as in conj(a).T @ a. "T" is refused for complex
    matrices.

Returns
-------
Array or ndarray
    `c` if it is passed. Else a new matrix, which is an Array if any operand is one.
"""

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
from clblas_py.core.routine import scipy_routine
from clblas_py.functions.linear_algebra import check_precision, product_blocks
from clblas_py.ops.level3 import gemm as products
from clblas_py.ops.level3 import structured
from clblas_py.ops.level3.problem import MatrixOperand, Precision, Structure, Triangle


@scipy_routine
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
    """alpha * op(a) @ op(b) + beta * c.

    Parameters
    ----------
    a : (m, k) array_like, or (k, m) with `trans_a`
        The left factor. C order and Fortran order are equally fast.
    b : (k, n) array_like, or (n, k) with `trans_b`
        The right factor.
    trans_b : {False, True, 0, 1, 2, "N", "T", "C"}
        The same for op(b).

    Notes
    -----
    NumPy operands may be larger than the device's memory. float16 is summed in float32, and a
    float32 `c` keeps those sums.

    Examples
    --------
    >>> a = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> c = blas.gemm(1, a, a)  # stays on the device
    >>> c.get().tolist()
    [[7.0, 10.0], [15.0, 22.0]]
    >>> blas.gemm(-1, a, a, beta=2, c=c) is c
    True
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


@scipy_routine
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
    """alpha * a @ b + beta * c for a symmetric a, or with b @ a for the right `side`.

    Parameters
    ----------
    a : <square>
    """
    return _symmetric(call, alpha, a, b, beta, c, side, lower, precision, Structure.SYMMETRIC)


@scipy_routine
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
    """alpha * a @ b + beta * c for a Hermitian a, or with b @ a for the right `side`.

    The diagonal of `a` counts as real.

    Parameters
    ----------
    a : <square>
    """
    return _symmetric(call, alpha, a, b, beta, c, side, lower, precision, Structure.HERMITIAN)


@scipy_routine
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
    """alpha * a @ a.T + beta * c, in one triangle of c.

    Parameters
    ----------
    a : <factor>
    c : <triangle>
    trans : <transposed>
    """
    return _rank_k(call, alpha, (a,), beta, c, trans, lower, precision, hermitian=False)


@scipy_routine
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
    """alpha * a @ conj(a).T + beta * c, in one triangle of c.

    `alpha` and `beta` must be real, and the diagonal becomes real.

    Parameters
    ----------
    a : <factor>
    c : <triangle>
    trans : <adjoint>
    """
    return _rank_k(call, alpha, (a,), beta, c, trans, lower, precision, hermitian=True)


@scipy_routine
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
    """alpha * (a @ b.T + b @ a.T) + beta * c, in one triangle of c.

    Parameters
    ----------
    a, b : <factor>
    c : <triangle>
    trans : <transposed>
    """
    return _rank_k(call, alpha, (a, b), beta, c, trans, lower, precision, hermitian=False)


@scipy_routine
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
    """alpha * a @ conj(b).T + conj(alpha) * b @ conj(a).T + beta * c, in one triangle of c.

    `beta` must be real, and the diagonal becomes real.

    Parameters
    ----------
    a, b : <factor>
    c : <triangle>
    trans : <adjoint>
    """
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
