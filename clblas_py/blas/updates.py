"""Level 2: updates of a matrix by outer products, in `a` if it is given, else from zeros.

Shared parameters
-----------------
x, y : (n,) array_like
    The vector, or vectors, of the outer product.
a : (n, n) Array or ndarray, optional
    One triangle is updated in place.
ap : (n * (n + 1) / 2,) Array or ndarray, optional
    One triangle, packed column by column, which is updated in place. Element (i, j) is ap[i + j *
    (j + 1) / 2], or ap[i + j * (2 * n - j - 1) / 2] if `lower`.
column : (m,) array_like
    The vector with an element for each row.
general : (m, n) Array or ndarray, optional
    Updated in place.

Returns
-------
Array or ndarray
    The matrix that was passed. Else a new one that starts from zeros, which is an Array if any
    operand is one.
"""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.blas import operands
from clblas_py.blas.options import (
    Flag,
    parse_flag,
    real_scalar,
)
from clblas_py.core.call import Call, Output, ScalarLike, as_scalar
from clblas_py.core.routine import scipy_routine
from clblas_py.ops.elementwise import copy_if_overlap
from clblas_py.ops.level2 import matrix, rank_update
from clblas_py.ops.level2.matrix import Diagonal, Storage


@scipy_routine
def ger(call: Call, alpha: ScalarLike, x: ArrayLike, y: ArrayLike, a: Output | None = None) -> Any:
    """a += alpha * outer(x, y). Neither is conjugated.

    Parameters
    ----------
    x : <column>
    a : <general>
    """
    return _general(call, alpha, x, y, a, conjugate_y=False)


@scipy_routine
def gerc(call: Call, alpha: ScalarLike, x: ArrayLike, y: ArrayLike, a: Output | None = None) -> Any:
    """a += alpha * outer(x, conj(y)).

    Parameters
    ----------
    x : <column>
    a : <general>
    """
    return _general(call, alpha, x, y, a, conjugate_y=True)


@scipy_routine
def syr(
    call: Call, alpha: ScalarLike, x: ArrayLike, a: Output | None = None, *, lower: Flag = False
) -> Any:
    """a += alpha * outer(x, x), in one triangle."""
    return _symmetric(call, "dense", alpha, (x,), a, lower, hermitian=False)


@scipy_routine
def her(
    call: Call, alpha: ScalarLike, x: ArrayLike, a: Output | None = None, *, lower: Flag = False
) -> Any:
    """a += alpha * outer(x, conj(x)), in one triangle. alpha is real, as the diagonal becomes."""
    return _symmetric(call, "dense", alpha, (x,), a, lower, hermitian=True)


@scipy_routine
def syr2(
    call: Call,
    alpha: ScalarLike,
    x: ArrayLike,
    y: ArrayLike,
    a: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """a += alpha * outer(x, y) and its transpose, in one triangle."""
    return _symmetric(call, "dense", alpha, (x, y), a, lower, hermitian=False)


@scipy_routine
def her2(
    call: Call,
    alpha: ScalarLike,
    x: ArrayLike,
    y: ArrayLike,
    a: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """a += alpha * outer(x, conj(y)) and its adjoint, in one triangle with a real diagonal."""
    return _symmetric(call, "dense", alpha, (x, y), a, lower, hermitian=True)


@scipy_routine
def spr(
    call: Call, alpha: ScalarLike, x: ArrayLike, ap: Output | None = None, *, lower: Flag = False
) -> Any:
    """a += alpha * outer(x, x), for a symmetric a that is packed in `ap`."""
    return _symmetric(call, "packed", alpha, (x,), ap, lower, hermitian=False)


@scipy_routine
def hpr(
    call: Call, alpha: ScalarLike, x: ArrayLike, ap: Output | None = None, *, lower: Flag = False
) -> Any:
    """a += alpha * outer(x, conj(x)), packed in `ap`. alpha is real, as the diagonal becomes."""
    return _symmetric(call, "packed", alpha, (x,), ap, lower, hermitian=True)


@scipy_routine
def spr2(
    call: Call,
    alpha: ScalarLike,
    x: ArrayLike,
    y: ArrayLike,
    ap: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """a += alpha * outer(x, y) and its transpose, for a symmetric a that is packed in `ap`."""
    return _symmetric(call, "packed", alpha, (x, y), ap, lower, hermitian=False)


@scipy_routine
def hpr2(
    call: Call,
    alpha: ScalarLike,
    x: ArrayLike,
    y: ArrayLike,
    ap: Output | None = None,
    *,
    lower: Flag = False,
) -> Any:
    """a += alpha * outer(x, conj(y)) and its adjoint, packed in `ap`, with a real diagonal."""
    return _symmetric(call, "packed", alpha, (x, y), ap, lower, hermitian=True)


def _general(call: Call, alpha: Any, x: Any, y: Any, a: Any, conjugate_y: bool) -> Any:
    alpha = call.scalar("alpha", alpha)
    left, right = operands.vector(call, "x", x), operands.vector(call, "y", y)
    shape = left.shape + right.shape
    target, dtype = operands.place_with_output(call, "a", a, shape, is_read=True, zeroed=True)
    x, y = copy_if_overlap(target.view, left.view), copy_if_overlap(target.view, right.view)
    rank_update.update(
        as_scalar(alpha, dtype), x, y, matrix.general(target.view), conjugate_y, twice=False
    )
    return call.result(target)


def _symmetric(
    call: Call,
    storage: Storage,
    alpha: Any,
    vectors: tuple[Any, ...],
    a: Any,
    lower: Flag,
    hermitian: bool,
) -> Any:
    lower, twice = parse_flag(call, "lower", lower), len(vectors) == 2
    alpha = (
        real_scalar(call, "alpha", alpha)
        if hermitian and not twice
        else call.scalar("alpha", alpha)
    )
    sources = [operands.vector(call, *named) for named in zip("xy", vectors, strict=False)]
    (n,) = sources[0].shape
    call.require_shape(sources[-1], (n,))
    name, shape = ("a", (n, n)) if storage == "dense" else ("ap", (n * (n + 1) // 2,))
    target, dtype = operands.place_with_output(call, name, a, shape, is_read=True, zeroed=True)
    views = [copy_if_overlap(target.view, source.view) for source in sources]
    stored = matrix.triangle(storage, target.view, lower)
    stored = stored.off_diagonal(Diagonal.REAL) if hermitian else stored
    rank_update.update(as_scalar(alpha, dtype), views[0], views[-1], stored, hermitian, twice)
    return call.result(target)
