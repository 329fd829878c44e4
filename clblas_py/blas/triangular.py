"""Products and solves with a triangular matrix, of which only one triangle is read.

Shared parameters
-----------------
a : (n, n) array_like
    The matrix, of which one triangle is read.
square : (m, m) array_like, or (n, n) on the right `side`
    The matrix, of which one triangle is read.
x : (n,) array_like
    The right-hand side.
b : (m, n) array_like
    The right-hand sides. It must be a matrix, even for one of them.
overwrite_x, overwrite_b : bool
    Whether the result replaces the right-hand side, which must then be a writable array that can
    hold it.

Returns
-------
Array or ndarray
    The right-hand side if it is overwritten. Else a new array of its shape, which is an Array if
    any operand is one.
"""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.blas import operands
from clblas_py.blas.options import (
    Flag,
    Side,
    Trans,
    is_right,
    parse_flag,
    parse_trans,
)
from clblas_py.core.call import Call, ScalarLike, as_scalar
from clblas_py.core.routine import scipy_routine
from clblas_py.functions.linear_algebra import check_precision
from clblas_py.ops import elementwise, solve
from clblas_py.ops.elementwise import copy_if_overlap, widened
from clblas_py.ops.level2 import matrix
from clblas_py.ops.level2.matrix import Diagonal, Matrix, Storage
from clblas_py.ops.level2.matvec import matvec
from clblas_py.ops.level3 import structured
from clblas_py.ops.level3.problem import MatrixOperand, Precision, Structure
from clblas_py.runtime.memory.view import View


@scipy_routine
def trmv(
    call: Call,
    a: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """op(a) @ x, for a triangular a."""
    return _with_vector(call, "dense", a, x, lower, trans, diag, overwrite_x, solves=False)


@scipy_routine
def tbmv(
    call: Call,
    a: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """op(a) @ x, for a triangular band matrix.

    Parameters
    ----------
    a : <band>
    """
    return _with_vector(call, "band", a, x, lower, trans, diag, overwrite_x, solves=False)


@scipy_routine
def tpmv(
    call: Call,
    ap: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """op(a) @ x, for a triangular a that is packed in `ap`."""
    return _with_vector(call, "packed", ap, x, lower, trans, diag, overwrite_x, solves=False)


@scipy_routine
def trsv(
    call: Call,
    a: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """The solution z of op(a) @ z = x for a triangular a. A zero pivot gives Inf or NaN."""
    return _with_vector(call, "dense", a, x, lower, trans, diag, overwrite_x, solves=True)


@scipy_routine
def tbsv(
    call: Call,
    a: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """The solution z of op(a) @ z = x for a triangular band. A zero pivot gives Inf or NaN.

    Parameters
    ----------
    a : <band>
    """
    return _with_vector(call, "band", a, x, lower, trans, diag, overwrite_x, solves=True)


@scipy_routine
def tpsv(
    call: Call,
    ap: ArrayLike,
    x: ArrayLike,
    *,
    lower: Flag = False,
    trans: Trans = False,
    diag: Flag = False,
    overwrite_x: Flag = False,
) -> Any:
    """The solution z of op(a) @ z = x, with a packed in `ap`. A zero pivot gives Inf or NaN."""
    return _with_vector(call, "packed", ap, x, lower, trans, diag, overwrite_x, solves=True)


@scipy_routine
def trmm(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    side: Side = 0,
    lower: Flag = False,
    trans_a: Trans = False,
    diag: Flag = False,
    overwrite_b: Flag = False,
    precision: Precision = None,
) -> Any:
    """alpha * op(a) @ b for a triangular a, or alpha * b @ op(a) for the right `side`.

    Parameters
    ----------
    a : <square>

    Notes
    -----
    Inf or NaN in `b` can turn other elements of the same tile of the result into NaN.
    """
    return _with_matrix(
        call, alpha, a, b, side, lower, trans_a, diag, overwrite_b, precision, solves=False
    )


@scipy_routine
def trsm(
    call: Call,
    alpha: ScalarLike,
    a: ArrayLike,
    b: ArrayLike,
    *,
    side: Side = 0,
    lower: Flag = False,
    trans_a: Trans = False,
    diag: Flag = False,
    overwrite_b: Flag = False,
    precision: Precision = None,
) -> Any:
    """The solution z of op(a) @ z = alpha * b, or of z @ op(a) = alpha * b for the right `side`.

    Parameters
    ----------
    alpha : scalar or 0-d Array
        Multiplies `b`. If it is zero, so is the result, even if `a` or `b` holds NaN.
    a : <square>

    Examples
    --------
    >>> a = np.array([[2, 0], [1, 4]], "float32")
    >>> blas.trsm(1, a, [[2], [9]], lower=True).tolist()
    [[1.0], [2.0]]
    """
    return _with_matrix(
        call, alpha, a, b, side, lower, trans_a, diag, overwrite_b, precision, solves=True
    )


def _triangle(storage: Storage, view: View, lower: bool, op: str, unit: bool) -> Matrix:
    stored = matrix.triangle(storage, view, lower)
    stored = stored.off_diagonal(Diagonal.UNIT) if unit else stored
    return stored if op == "N" else stored.transposed(op == "C")


def _with_vector(
    call: Call,
    storage: Storage,
    a: Any,
    x: Any,
    lower: Flag,
    trans: Trans,
    diag: Flag,
    overwrite: Flag,
    solves: bool,
) -> Any:
    lower, unit = parse_flag(call, "lower", lower), parse_flag(call, "diag", diag)
    op = parse_trans(call, "trans", trans)
    triangle, n = operands.square(call, storage, a)
    source = operands.overwritable(call, "x", x, overwrite)
    call.require_shape(source, (n,))
    target, dtype = operands.place_with_result(call, source)

    stored = _triangle(storage, copy_if_overlap(target.view, triangle.view), lower, op, unit)
    if solves:
        elementwise.copy(source.view, target.view)
        with widened(target.view) as x:
            solve.in_place(stored, x.with_axis(1))
    else:
        x = copy_if_overlap(target.view, source.view)
        matvec(as_scalar(1, dtype), stored, x, as_scalar(0, dtype), target.view)
    return call.result(target)


def _with_matrix(
    call: Call,
    alpha: Any,
    a: Any,
    b: Any,
    side: Side,
    lower: Flag,
    trans: Trans,
    diag: Flag,
    overwrite: Flag,
    precision: Precision,
    solves: bool,
) -> Any:
    check_precision(call.name, precision)
    lower, unit = parse_flag(call, "lower", lower), parse_flag(call, "diag", diag)
    op, right = parse_trans(call, "trans_a", trans), is_right(call, side)
    alpha = call.scalar("alpha", alpha)
    triangle, n = operands.square(call, "dense", a)
    source = operands.require_rank(call, operands.overwritable(call, "b", b, overwrite), 2)
    call.require_shape(source, (source.shape[0], n) if right else (n, source.shape[1]))
    target, dtype = operands.place_with_result(call, source)

    alpha, view = as_scalar(alpha, dtype), triangle.view
    if solves:
        stored, b, x = _triangle("dense", view, lower, op, unit), source.view, target.view
        if right:  # It is the same on the left, for the transposes.
            stored, b, x = stored.transposed(), b.swapped(), x.swapped()
        solve.trsm(alpha, stored, b, x, precision)
    else:
        structure = Structure.UNIT_TRIANGULAR if unit else Structure.TRIANGULAR
        view, lower = (view, lower) if op == "N" else (view.swapped(), not lower)
        operand, zero = MatrixOperand(view, op == "C", structure, lower), as_scalar(0, dtype)
        structured.multiply(alpha, operand, source.view, zero, target.view, right, precision)
    return call.result(target)
