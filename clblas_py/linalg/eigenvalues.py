"""Eigenvalues and eigenvectors of Hermitian matrices.

Shared parameters
-----------------
UPLO : {"L", "U"}
    Whether to read the lower triangle or the upper one. The diagonal counts as real.
"""

from typing import Any, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions.grids import tril
from clblas_py.functions.views import diagonal, writable_diagonal
from clblas_py.linalg.orthogonal import reflect
from clblas_py.linalg.stacks import (
    adjoint,
    as_stack,
    block,
    for_all_sizes,
    new_flag,
    normalized,
    raise_if,
    recorded,
    restacked,
)
from clblas_py.ops.lapack import bisection, condensed, jacobi, secular
from clblas_py.ops.lapack.teams import SMALL


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


@long_routine
@for_all_sizes
def eigh(a: Array, UPLO: str = "L") -> EighResult:
    """The eigenvalues and eigenvectors of a symmetric or Hermitian matrix.

    Parameters
    ----------
    a : <square>

    Returns
    -------
    eigenvalues : (..., n) Array or ndarray
        Real, and ascending.
    eigenvectors : (..., n, n) Array or ndarray
        Orthonormal columns. Their signs or phases need not be NumPy's.

    Raises
    ------
    LinAlgError
        If a triangle has an Inf or NaN.

    Examples
    --------
    >>> values, vectors = clb.linalg.eigh(clb.asarray([[2, 1], [1, 2]], "float32"))
    >>> print(clb.round(values, 4).get())
    [1. 3.]
    """
    return EighResult(*(restacked(part, a) for part in _checked("eigh", a, UPLO, True)))


@long_routine
@for_all_sizes
def eigvalsh(a: Array, UPLO: str = "L") -> Array:
    """The eigenvalues of a symmetric or Hermitian matrix, ascending.

    Parameters
    ----------
    a : <square>
    """
    return restacked(_checked("eigvalsh", a, UPLO, False)[0], a)


def _checked(routine: str, a: Array, triangle: str, has_vectors: bool) -> tuple[Array, Array]:
    if str(triangle).upper() not in ("L", "U"):
        raise ValueError(f"{routine}: UPLO must be 'L' or 'U', got {triangle!r}")
    stack = as_stack(routine, a, 5, square=True)
    *parts, failed = eigh_of(stack if triangle.upper() == "L" else adjoint(stack), has_vectors)
    raise_if(failed, "Eigenvalues did not converge: the matrix has an Inf or NaN")
    return parts[0], parts[1]


def eigh_of(a: Array, has_vectors: bool) -> tuple[Array, Array, Array]:
    """The values, the vectors if they are wanted, and a flag. It reads the lower triangle."""
    if a.shape[1] <= SMALL or not a.size:
        return _by_jacobi(a, has_vectors)
    full, scale, failed = _hermitian(a)
    links, reflectors = condensed.sytrd(block(full))
    del full
    if not has_vectors:
        values = bisection.stebz(links[:, ::2], links[:, 1::2], a.shape[1])
        return Array(values.view)[:, 0] / scale, a[..., :0], failed
    eigenvalues, vectors = _conquered(Array(links.view))
    vectors = vectors.astype(a.dtype, copy=False)
    reflect(reflectors, vectors[:, 1:])
    return eigenvalues / scale, vectors, failed


@recorded
def _by_jacobi(a: Array, has_vectors: bool) -> tuple[Array, Array, Array]:
    n, failed = a.shape[1], new_flag(a)
    vectors = block(a).new(n, n * has_vectors)
    return (
        Array(jacobi.syevj(block(a), vectors, failed._view)),
        Array(vectors.view),
        failed,
    )


@recorded
def _hermitian(a: Array) -> tuple[Array, Array, Array]:
    """The whole of each matrix, `normalized`."""
    full = tril(a, -1)
    full = full + adjoint(full)
    writable_diagonal(full, 0, 1, 2)[...] = diagonal(a, 0, 1, 2).real
    return normalized(full)


@recorded
def _conquered(links: Array) -> tuple[Array, Array]:
    values, moduli = links[:, 0, ::2].copy(), abs(links[:, 0, 1:-1:2])
    values[:, :-1] -= moduli
    values[:, 1:] -= moduli
    return values, Array(secular.stedc(values._view, block(links)).view)
