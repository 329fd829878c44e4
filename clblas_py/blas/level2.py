"""Level 2: y = alpha * A @ x + beta * y, in y if it is given, else in a new array.

Shared parameters
-----------------
a : (n, n) array_like
    The matrix, of which one triangle is read.
x : (n,) array_like
    The vector to multiply, with an element for each column of the matrix after any `trans`.
y : Array or ndarray, optional
    A vector with an element for each row of that matrix. It is updated in place.

Returns
-------
Array or ndarray
    `y` if it is passed. Else a new vector, which is an Array if any operand is one.
"""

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
from clblas_py.core.routine import scipy_routine
from clblas_py.core.shapes import as_integer
from clblas_py.ops.elementwise import copy_if_overlap, widened
from clblas_py.ops.level2 import matrix
from clblas_py.ops.level2.matrix import Matrix, Storage
from clblas_py.ops.level2.matvec import matvec, mirrored_matvec
from clblas_py.ops.scalars import Scalar, in_own_buffer
from clblas_py.runtime.memory.view import View


@scipy_routine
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
    """alpha * op(a) @ x + beta * y.

    Parameters
    ----------
    a : (m, n) array_like, or (n, m) with `trans`
        The matrix. C order and Fortran order are equally fast.

    Examples
    --------
    >>> a = np.array([[1, 2], [3, 4]], "float32")
    >>> print(blas.gemv(1, a, [1, 1]))
    [3. 7.]
    >>> print(blas.gemv(1, a, [1, 1], trans=True))
    [4. 6.]
    """
    source = operands.matrix(call, "a", a)
    return _general(call, alpha, source, source.shape[0], matrix.general, x, beta, y, trans)


@scipy_routine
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
    """alpha * op(a) @ x + beta * y, for a band matrix.

    Parameters
    ----------
    a : (kl + ku + 1, columns) array_like
        The bands. Element (i, j) of the matrix is a[ku + i - j, j]. Further rows are ignored.
    m : int
        The number of rows of the matrix, before any `trans`.
    kl, ku : int
        The number of bands below the diagonal, and above it.
    """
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


@scipy_routine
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


@scipy_routine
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
    """alpha * a @ x + beta * y, for a symmetric band matrix.

    Parameters
    ----------
    a : <band>
    """
    return _symmetric(call, "band", alpha, a, x, beta, y, lower, hermitian=False)


@scipy_routine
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
    """alpha * a @ x + beta * y, for a symmetric a that is packed in `ap`."""
    return _symmetric(call, "packed", alpha, ap, x, beta, y, lower, hermitian=False)


@scipy_routine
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
    """alpha * a @ x + beta * y, for a Hermitian a. Its diagonal counts as real."""
    return _symmetric(call, "dense", alpha, a, x, beta, y, lower, hermitian=True)


@scipy_routine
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
    """alpha * a @ x + beta * y, for a Hermitian band matrix. Its diagonal counts as real.

    Parameters
    ----------
    a : <band>
    """
    return _symmetric(call, "band", alpha, a, x, beta, y, lower, hermitian=True)


@scipy_routine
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
    """alpha * a @ x + beta * y, for a Hermitian a packed in `ap`. Its diagonal counts as real."""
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
    lower = parse_flag(call, "lower", lower)
    source, n = operands.square(call, storage, a)
    alpha, x, beta, target = _place(call, alpha, (n, n), x, beta, y)
    stored = matrix.triangle(storage, copy_if_overlap(target.view, source.view), lower)
    alpha = in_own_buffer(alpha, target.dtype)
    with widened(target.view) as y:
        mirrored_matvec(alpha, stored, hermitian, x, beta, y)
    return call.result(target)
