"""Factors that serve several solves, with the signatures of `scipy.linalg`.

Shared parameters
-----------------
trans : {0, 1, 2, "N", "T", "C"}
    Whether to solve with the matrix itself, its transpose or its conjugate transpose.
"""

import warnings
from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.routine import long_routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.views import diagonal
from clblas_py.linalg.solvers import cholesky
from clblas_py.linalg.stacks import (
    Systems,
    as_stack,
    block,
    flattened,
    for_all_sizes,
    new_flag,
    raise_if,
    recorded,
    restacked,
)
from clblas_py.ops.lapack import lu
from clblas_py.ops.lapack.blocks import Block, substitute
from clblas_py.runtime.errors import users_stack_level
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.view import HostArray

_TRANSPOSES: dict[object, int] = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}


def _transpose_code(routine: str, trans: int | str) -> int:
    if trans not in _TRANSPOSES:
        raise ValueError(f"{routine}: trans must be 0, 1, 2, 'N', 'T' or 'C', got {trans!r}")
    return _TRANSPOSES[trans]


def _operator(a: Array, trans: int) -> Block:
    return (block(a), block(a.mT), block(a).H)[trans]


def _require_finite(routine: str, is_wanted: bool, *arrays: Array) -> None:
    for x in arrays if is_wanted else ():
        raise_if(
            ~xp.isfinite(x).all(), f"{routine}: array must not contain infs or NaNs", ValueError
        )


@long_routine
@for_all_sizes
def lu_factor(
    a: Array, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """LU with row pivoting. An exactly singular matrix gives a `RuntimeWarning`.

    Returns
    -------
    lu : (..., m, n) Array or ndarray
        U on and above the diagonal, and below it L, whose diagonal is ones.
    piv : (..., min(m, n)) Array or ndarray of int32
        Row i was swapped with row ``piv[i]``.
    """

    def warn_if(failed: HostArray) -> None:
        if failed.any():
            message = "lu_factor: a diagonal element is exactly zero. Singular matrix."
            warnings.warn(message, RuntimeWarning, stacklevel=users_stack_level())

    stack = as_stack("lu_factor", a, 2)
    _require_finite("lu_factor", check_finite, a)
    factors, pivots, failed = _lu_of(stack)
    transfers.check(failed._view, warn_if)
    return restacked(factors, a), restacked(pivots, a)


@recorded
def _lu_of(a: Array) -> tuple[Array, Array, Array]:
    failed = new_flag(a)
    factors, pivots = lu.getrf(block(a), failed._view)
    return Array(factors.view), Array(pivots), failed


@documented
def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int | str = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """Solve a system whose matrix `lu_factor` has factored.

    Parameters
    ----------
    lu_and_piv : pair of array_like
        The result of `lu_factor`, ours or SciPy's.
    """
    factors, pivots = lu_and_piv
    return _lu_solve(factors, pivots, b, _transpose_code("lu_solve", trans), check_finite)


@long_routine
def _lu_solve(factors: Array, pivots: Array, b: Array, trans: int, check_finite: bool) -> Array:
    systems = Systems("lu_solve", factors, b, 0)
    if pivots.shape != factors.shape[:-1] or pivots.dtype.kind not in "iu":
        raise ValueError(
            f"lu_solve: piv must be integers of shape {factors.shape[:-1]}, "
            f"got {pivots.dtype} of shape {pivots.shape}"
        )
    _require_finite("lu_solve", check_finite, b)
    is_outside = (pivots < 0) | (pivots >= factors.shape[-1])
    raise_if(is_outside.any(), "lu_solve: piv has a row outside the matrix", ValueError)
    rows = pivots.astype("int32")[..., None]
    x = _lu_solution(systems.a, flattened(rows, systems.batch)[..., 0], systems.b, trans)
    return systems.solution(x)


@recorded
def _lu_solution(factors: Array, pivots: Array, b: Array, trans: int) -> Array:
    x = b.copy()
    lu.getrs(_operator(factors, trans), pivots.copy()._view, block(x), trans > 0)
    return x


@long_routine
@for_all_sizes
def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """Cholesky's factor, for `cho_solve`.

    Parameters
    ----------
    a : <square>
    lower : bool
        Whether to read and return the lower triangle, or the upper one.

    Returns
    -------
    c : (..., n, n) Array or ndarray
        The factor. Its other triangle is zeros.
    lower : bool
        As passed.

    Raises
    ------
    LinAlgError
        If any matrix is not positive definite.
    """
    stack = as_stack("cho_factor", a, 2, square=True)
    _require_finite("cho_factor", check_finite, a)
    return cholesky(restacked(stack, a), upper=not lower), lower


@documented
def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """Solve a system from its Cholesky factor.

    Parameters
    ----------
    c_and_lower : pair of array_like and bool
        The factor, and whether it is the lower triangle: the result of `cho_factor`.
    """
    factor, lower = c_and_lower
    return _cho_solve(factor, b, bool(lower), check_finite)


@long_routine
def _cho_solve(factor: Array, b: Array, lower: bool, check_finite: bool) -> Array:
    systems = Systems("cho_solve", factor, b, 0)
    _require_finite("cho_solve", check_finite, factor, b)
    return systems.solution(cholesky_solution(systems.a, systems.b, lower))


@recorded
def cholesky_solution(factor: Array, b: Array, lower: bool) -> Array:
    low, x = block(factor) if lower else block(factor).H, b.copy()
    substitute(low, block(x), lower=True)
    substitute(low.H, block(x), lower=False)
    return x


@long_routine
@for_all_sizes
def solve_triangular(
    a: Array,
    b: Array,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` with ``a @ x == b``, for a triangular matrix.

    Parameters
    ----------
    a : <square>
    lower : bool
        Whether the matrix is the lower triangle of `a`, or the upper one.
    unit_diagonal : bool
        Whether its diagonal is taken to be ones.

    Raises
    ------
    LinAlgError
        If a diagonal has a zero.
    """
    code = _transpose_code("solve_triangular", trans)
    systems = Systems("solve_triangular", a, b, 0)
    _require_finite("solve_triangular", check_finite, a, b)
    if not unit_diagonal:
        raise_if((diagonal(a, 0, -2, -1) == 0).any(), "Singular matrix: its diagonal has a zero")
    return systems.solution(
        substituted(systems.a, systems.b, code, bool(lower), bool(unit_diagonal))
    )


@recorded
def substituted(a: Array, b: Array, trans: int, lower: bool, unit: bool) -> Array:
    x = b.copy()
    substitute(_operator(a, trans), block(x), lower != bool(trans), unit)
    return x
