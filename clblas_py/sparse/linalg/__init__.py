"""Krylov solvers with the interface of `scipy.sparse.linalg`. They see only operators.

Results are NumPy's if an operand is NumPy's or SciPy's and none is on a device.

Shared parameters
-----------------
A : sparse array, dense matrix or LinearOperator
    The operator.
b : (n,) or (n, 1) array_like
    The right-hand side.
x0 : array_like or "Mb", optional
    The first guess, by default zeros.
rtol, atol : float
    It has converged once `norm(b - A @ x) <= max(rtol * norm(b), atol)`.
maxiter : int, optional
    The most iterations, by default 10 n.
M : sparse array, dense matrix or LinearOperator, optional
    The preconditioner, which is near the inverse of `A`.
callback : callable, optional
    It gets x after each iteration, which the solver then waits for.
show : bool
    Whether to print how the iteration ended.
rng : Generator or seed, optional
    The source of the random vectors. By default each call has the same ones.

Returns
-------
x : Array or ndarray
    That of the iteration at which it converged, or else the last good one.
info : int
    0 if it converged, `maxiter` if it ran out of iterations, and negative after a breakdown.
"""

import typing as _typing

from clblas_py.sparse.linalg.direct import spsolve
from clblas_py.sparse.linalg.exponential import expm_multiply
from clblas_py.sparse.linalg.general import bicgstab, gmres
from clblas_py.sparse.linalg.hermitian import cg, minres
from clblas_py.sparse.linalg.lanczos import ArpackNoConvergence, eigsh
from clblas_py.sparse.linalg.least_squares import lsqr
from clblas_py.sparse.linalg.norms import norm
from clblas_py.sparse.linalg.operators import LinearOperator, aslinearoperator
from clblas_py.sparse.linalg.preconditioners import chebyshev, jacobi
from clblas_py.sparse.linalg.singular_values import svds

if not _typing.TYPE_CHECKING:  # A type checker would take a computed list for an empty one.
    __all__ = sorted(name for name, each in globals().items() if name[0] != "_" and callable(each))

    def __dir__() -> list[str]:
        return __all__
