"""There is no direct solver."""

from typing import Any

from clblas_py.core.manual import documented


@documented
def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> None:
    """Raise `NotImplementedError`, which names the iterative solvers.

    Parameters
    ----------
    permc_spec, use_umfpack : any
        SciPy's options.
    """
    raise NotImplementedError(
        "spsolve: there is no direct sparse solver. Use cg for a positive definite matrix, minres "
        "for a Hermitian one, and gmres or bicgstab for any other, with M=jacobi(A) or "
        "M=chebyshev(A). For a small one, use linalg.solve(A.toarray(), b)"
    )
