"""Level 2: y = alpha * A @ x + beta * y, in y if it is given, else in a new array."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from clblas_py.blas import operands
from clblas_py.blas.options import (
    Flag,
    Trans,
    is_read,
    parse_flag,
    parse_trans,
)
from clblas_py.core.call import Call, Output, ScalarLike, as_scalar
from clblas_py.core.operand import Operand
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.ops.elementwise import copy_if_overlap, widened
from clblas_py.ops.level2 import matrix
from clblas_py.ops.level2.matrix import Diagonal, Matrix, Storage
from clblas_py.ops.level2.matvec import matvec
from clblas_py.ops.scalars import Scalar, in_own_buffer
from clblas_py.runtime.memory.view import View


@routine
def gemv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    trans: Trans = False,
) -> Any:
    """alpha * op(a) @ x + beta * y. op is as in `gemm`."""
    source = operands.matrix(call, "a", a)
    return _general(call, alpha, source, source.shape[0], matrix.general, x, beta, y, trans)


@routine
def gbmv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    m: int,
    kl: int,
    ku: int,
    trans: Trans = False,
) -> Any:
    """`gemv` for m rows, kl diagonals below and ku above. a[ku + i - j, j] is element (i, j)."""
    source = operands.matrix(call, "a", a)
    m, kl, ku = (as_integer(call.name, *named) for named in (("m", m), ("kl", kl), ("ku", ku)))
    if min(m, kl, ku) < 0:
        raise ValueError(f"{call.name}: m, kl and ku must not be negative, got {m}, {kl} and {ku}")
    if source.shape[0] < kl + ku + 1:
        raise ValueError(
            f"{call.name}: a must have kl + ku + 1 = {kl + ku + 1} rows, got shape {source.shape}"
        )
    return _general(
        call, alpha, source, m, lambda view: matrix.band(view, m, kl, ku), x, beta, y, trans
    )


@routine
def symv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """alpha * a @ x + beta * y, for a symmetric a of which one triangle is read."""
    return _symmetric(call, "dense", alpha, a, x, beta, y, lower, hermitian=False)


@routine
def sbmv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """`symv` for a band. a[k + i - j, j] is element (i, j), or a[i - j, j] if `lower`."""
    return _symmetric(call, "band", alpha, a, x, beta, y, lower, hermitian=False)


@routine
def spmv(
    call: Call,
    alpha: ScalarLike,
    ap: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """`symv` for a triangle that is packed column by column."""
    return _symmetric(call, "packed", alpha, ap, x, beta, y, lower, hermitian=False)


@routine
def hemv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """`symv` for a Hermitian a. The diagonal's imaginary parts count as zero."""
    return _symmetric(call, "dense", alpha, a, x, beta, y, lower, hermitian=True)


@routine
def hbmv(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """`hemv` for a band, stored as for `sbmv`."""
    return _symmetric(call, "band", alpha, a, x, beta, y, lower, hermitian=True)


@routine
def hpmv(
    call: Call,
    alpha: ScalarLike,
    ap: ArrayLike,
    x: ArrayLike,
    beta: ScalarLike = 0,
    y: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """`hemv` for a triangle that is packed column by column."""
    return _symmetric(call, "packed", alpha, ap, x, beta, y, lower, hermitian=True)


def _place(
    call: Call, alpha: Any, shape: tuple[int, int], x: Any, beta: Any, y: Any
) -> tuple[Scalar, View, Scalar, Operand]:
    """Everything but a matrix of that shape, which must have been declared."""
    alpha, source, beta = call.scalar("alpha", alpha), call.input("x", x), call.scalar("beta", beta)
    beta = 0 if y is None else beta
    call.require_shape(source, shape[1:])
    target, dtype = operands.place_with_output(call, "y", y, shape[:1], is_read=is_read(beta))
    x = copy_if_overlap(target.view, source.view)
    return as_scalar(alpha, dtype), x, as_scalar(beta, dtype), target


def _general(
    call: Call,
    alpha: Any,
    a: Operand,
    rows: int,
    accessor: Callable[[View], Matrix],
    x: Any,
    beta: Any,
    y: Any,
    trans: Trans,
) -> Any:
    op, columns = parse_trans(call, "trans", trans), a.shape[1]
    shape = (rows, columns) if op == "N" else (columns, rows)
    alpha, x, beta, target = _place(call, alpha, shape, x, beta, y)
    stored = accessor(copy_if_overlap(target.view, a.view))
    matvec(alpha, stored if op == "N" else stored.transposed(op == "C"), x, beta, target.view)
    return call.result(target)


def _symmetric(
    call: Call,
    storage: Storage,
    alpha: Any,
    a: Any,
    x: Any,
    beta: Any,
    y: Any,
    lower: Flag,
    hermitian: bool,
) -> Any:
    """The stored triangle, and then its mirror image: each is read the way its memory runs."""
    lower = parse_flag(call, "lower", lower)
    source, n = operands.square(call, storage, a)
    alpha, x, beta, target = _place(call, alpha, (n, n), x, beta, y)
    stored = matrix.triangle(storage, copy_if_overlap(target.view, source.view), lower)
    alpha = in_own_buffer(alpha, target.dtype)
    with widened(target.view) as y:
        matvec(alpha, stored.off_diagonal(Diagonal.REAL) if hermitian else stored, x, beta, y)
        matvec(alpha, stored.off_diagonal().transposed(hermitian), x, as_scalar(1, y.dtype), y)
    return call.result(target)
