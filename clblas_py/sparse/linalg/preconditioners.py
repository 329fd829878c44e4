"""Preconditioners that take only products and maps.

Shared parameters
-----------------
A : sparse array or dense matrix
    It is square, with no zero on its diagonal. Later writes to it may not be seen.

Returns
-------
LinearOperator
    It is near the inverse of `A`, and serves as a solver's `M`.
"""

from typing import Any, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.sparse.linalg.iteration import as_count, solver
from clblas_py.sparse.linalg.operators import (
    Function,
    LinearOperator,
    Matrix,
    Recorded,
    as_square,
    float_dtype,
)


class _Jacobi(NamedTuple):
    inverse: Array

    def __call__(self, r: Array) -> Array:
        return self.inverse * r


class _Chebyshev(NamedTuple):
    A: Function
    inverse: Array
    centre: Array
    radius: Array
    degree: int

    def __call__(self, r: Array) -> Array:
        A, inverse, centre, radius, degree = self
        x = change = inverse * r / centre
        rho = radius / centre
        for _ in range(degree):
            old_rho, rho = rho, 1 / (2 * centre / radius - rho)
            change = rho * old_rho * change + 2 * rho / radius * (inverse * (r - A(x)))
            x = x + change
        return x


def _with_inverse_diagonal(A: Any) -> tuple[Matrix, Array]:
    A = as_square("A", A)
    if not isinstance(A, Matrix):
        raise TypeError("A must be a matrix, since an operator's diagonal is unknown")
    if not (diagonal := A.A.diagonal().astype(float_dtype(A))).all():
        raise ValueError("A has a zero on its diagonal")
    return A, 1 / diagonal


@solver
def jacobi(A: Any) -> LinearOperator:
    """The inverse of the diagonal."""
    A, inverse = _with_inverse_diagonal(A)
    return Recorded(inverse.dtype, A.shape, _Jacobi(inverse), _Jacobi(inverse.conj()))


@solver
def chebyshev(A: Any, degree: int = 4, bounds: tuple[float, float] | None = None) -> LinearOperator:
    """Chebyshev's iteration on a positive definite matrix, scaled by its diagonal.

    It cuts a solver's iterations, and so its dot products, by a factor of about `degree`.

    Parameters
    ----------
    degree : int
        The number of products with `A` in each use.
    bounds : tuple of two floats, optional
        The range of the scaled matrix's eigenvalues that is to be damped. None may lie above it.
        By default it ends at Gershgorin's bound, and is the wider the higher the degree.
    """
    A, inverse = _with_inverse_diagonal(A)
    degree = as_count("degree", degree, 4)
    if bounds is None:
        upper = (abs(A.A).sum(1) * abs(inverse)).max(initial=1)
        lower = upper / (2 * (degree + 1) ** 2)
    elif 0 < bounds[0] < bounds[1]:
        lower, upper = xp.asarray(bounds, inverse.real.dtype)
    else:
        raise ValueError(f"bounds must be positive and rise, got {bounds}")
    record = _Chebyshev(A._frozen(), inverse, (upper + lower) / 2, (upper - lower) / 2, degree)
    return Recorded(inverse.dtype, A.shape, record, record)
