"""Solvers and decompositions, with the signatures of `numpy.linalg` and a few of `scipy.linalg`.

Inputs are never changed. Integers become floats, and float16 is refused.

Shared parameters
-----------------
a : (..., m, n) array_like
    A matrix, or a stack of them.
x : (..., m, n) array_like
    A matrix, or a stack of them.
square : (..., n, n) array_like
    A square matrix, or a stack of them.
b : (n,) or (..., n, k) array_like
    One right-hand side, or columns of them. A stack broadcasts with that of the matrices.
hermitian : bool
    Whether the matrices are Hermitian, which saves work. Only the lower triangle is then read.
overwrite_a, overwrite_b : bool
    Ignored.
check_finite : bool
    Whether to raise `ValueError` for an Inf or NaN in the operands.

Returns
-------
Array or ndarray
    An Array if any operand is one.
"""

import typing as _typing

from numpy.linalg import LinAlgError

from clblas_py.functions.linear_algebra import matmul
from clblas_py.functions.vector_products import vecdot
from clblas_py.functions.views import matrix_transpose
from clblas_py.linalg.eigenvalues import eigh, eigvalsh
from clblas_py.linalg.exponential import expm
from clblas_py.linalg.factored import cho_factor, cho_solve, lu_factor, lu_solve, solve_triangular
from clblas_py.linalg.general_eigenvalues import eig, eigvals
from clblas_py.linalg.least_squares import lstsq, matrix_rank, pinv
from clblas_py.linalg.norms import cond, matrix_norm, norm, vector_norm
from clblas_py.linalg.orthogonal import qr
from clblas_py.linalg.products import cross, diagonal, matrix_power, outer, trace
from clblas_py.linalg.singular_values import svd, svdvals
from clblas_py.linalg.solvers import cholesky, det, inv, slogdet, solve
from clblas_py.linalg.tensors import multi_dot, tensordot, tensorinv, tensorsolve

if not _typing.TYPE_CHECKING:  # A type checker would take a computed list for an empty one.
    __all__ = sorted(name for name, each in globals().items() if name[0] != "_" and callable(each))

    def __dir__() -> list[str]:
        return __all__
