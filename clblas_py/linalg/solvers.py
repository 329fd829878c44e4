"""Cholesky's factor, solutions, inverses and determinants."""

from typing import Any, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.linalg import refinement
from clblas_py.linalg.stacks import (
    Systems,
    as_stack,
    block,
    for_all_sizes,
    new_flag,
    raise_if,
    recorded,
    restacked,
)
from clblas_py.ops.lapack import cholesky as cholesky_ops
from clblas_py.ops.lapack import lu


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


@long_routine
@for_all_sizes
def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    """The lower triangle `L` with ``L @ L.conj().mT == a``, for a positive definite matrix.

    Parameters
    ----------
    a : <square>
    upper : bool
        Whether to read the upper triangle of `a` and return ``L.conj().mT``. By default only the
        lower one is read.

    Raises
    ------
    LinAlgError
        If any matrix is not positive definite.

    Examples
    --------
    >>> clb.linalg.cholesky(clb.asarray([[4, 2], [2, 10]], "float32")).tolist()
    [[2.0, 0.0], [1.0, 3.0]]
    """
    stack = as_stack("cholesky", a, 2, square=True)
    low, failed = cholesky_of(stack.mT if upper else stack)
    raise_if(failed, "Matrix is not positive definite")
    return restacked(low.mT if upper else low, a)


@recorded
def cholesky_of(a: Array) -> tuple[Array, Array]:
    low, failed = block(a).new(*block(a).shape), new_flag(a)
    if a.size:
        cholesky_ops.potrf(block(a), low, failed._view)
    return Array(low.view), failed


@long_routine
@for_all_sizes
def solve(a: Array, b: Array) -> Array:
    """The `x` with ``a @ x == b``, by LU with row pivoting.

    A large system in double precision is factored in single precision and refined, if that
    reaches the same backward error.

    Parameters
    ----------
    a : <square>

    Raises
    ------
    LinAlgError
        If any matrix is exactly singular.

    Examples
    --------
    >>> a = clb.asarray([[2, 1], [4, 4]], "float32")
    >>> clb.linalg.solve(a, np.float32([4, 12])).tolist()
    [1.0, 2.0]
    """
    systems = Systems("solve", a, b, 2)
    if (x := refinement.solve(systems.a, systems.b)) is None:
        x, failed = solution_of(systems.a, systems.b)
        raise_if(failed, "Singular matrix")
    return systems.solution(x)


@recorded
def solution_of(a: Array, b: Array | None = None) -> tuple[Array, Array]:
    """Without b, the inverse."""
    failed = new_flag(a)
    return Array(lu.gesv(block(a), None if b is None else block(b), failed._view).view), failed


@long_routine
@for_all_sizes
def inv(a: Array) -> Array:
    """The inverse. To apply it to a few vectors, `solve` is faster and more accurate.

    Parameters
    ----------
    a : <square>

    Raises
    ------
    LinAlgError
        If any matrix is exactly singular.
    """
    inverse, failed = solution_of(as_stack("inv", a, 2, square=True))
    raise_if(failed, "Singular matrix")
    return restacked(inverse, a)


@recorded
def _determinants(a: Array) -> tuple[Array, ...]:
    return tuple(map(Array, lu.determinant(*lu.getrf(block(a), new_flag(a)._view))))


@long_routine
@for_all_sizes
def det(a: Array) -> Array:
    """The determinant. It overflows only if the result does.

    Parameters
    ----------
    a : <square>
    """
    return restacked(_determinants(as_stack("det", a, 2, square=True))[0], a)


@long_routine
@for_all_sizes
def slogdet(a: Array) -> SlogdetResult:
    """The determinant's sign and the logarithm of its modulus.

    Parameters
    ----------
    a : <square>

    Returns
    -------
    sign, logabsdet : (...) Array or ndarray
        They are 0 and -Inf for a singular matrix. A complex sign has modulus 1.
    """
    _, *parts = _determinants(as_stack("slogdet", a, 2, square=True))
    return SlogdetResult(*(restacked(part, a) for part in parts))
