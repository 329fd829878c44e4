"""What follows from singular values with a cutoff: least squares, the pseudoinverse, the rank."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import asarray
from clblas_py.functions.searching import where
from clblas_py.functions.vector_products import vecdot
from clblas_py.linalg.factored import substituted
from clblas_py.linalg.orthogonal import triangularized
from clblas_py.linalg.singular_values import svd
from clblas_py.linalg.stacks import adjoint, common_dtype, for_all_sizes, in_double
from clblas_py.ops.lapack.teams import SMALL
from clblas_py.runtime.dtypes import DType, real_of

_LONGEST_SINGLE_SIDE = 256
_PINV_CUTOFF = 1e-15  # NumPy's


def _epsilon(dtype: DType) -> float:
    return float(np.finfo(dtype).eps)


def _noise(a: Array) -> float:
    """The share of the largest singular value that rounding errors stay below, for `in_double`.

    In single precision, max(m, n) epsilons would discard real values of a long matrix, whose
    errors grow far more slowly.
    """
    short, long = sorted(a.shape[-2:])
    is_single = real_of(a.dtype) == np.float32
    count = max(short, min(long, _LONGEST_SINGLE_SIDE)) if is_single else long
    return _epsilon(a.dtype) * count


def _per_matrix(tolerance: Any, values: Array) -> Array:
    return asarray(tolerance, values.dtype, device=values.device)[..., None]


def _divided(x: Array, values: Array, cutoff: Any, sizes: Array | None = None) -> Any:
    """Each row over its singular value, or zeros if that or its size is below the cutoff."""
    least = values if sizes is None else xp.minimum(values, sizes)
    is_kept = least > _per_matrix(cutoff, values) * values[..., :1]
    return where(is_kept[..., None], x / values[..., None], 0), is_kept


def _least_norm(a: Array, b: Array, rcond: float) -> tuple[Array, np.int32, Array]:
    """x, the rank and the singular values. A tall matrix of full rank needs no vectors."""
    m, n = a.shape
    if m >= n > 0 and m > SMALL:
        r, c = triangularized(a[None], b[None])
        a, b = r[0], c[0]
        # Solving before the wait puts its kernels in the same program as the others.
        x, values = substituted(r, c, 0, False, False)[0], svd(a, compute_uv=False)
        if values[-1] > rcond * values[0]:
            return x, np.int32(n), values
    u, values, vh = svd(a, full_matrices=False)
    coordinates, is_kept = _divided(adjoint(u) @ b, values, rcond)
    return adjoint(vh) @ coordinates, np.int32(int(is_kept.sum())), values


@long_routine
@for_all_sizes
def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, np.int32, Array]:
    """The `x` of least norm among those that minimize the norm of ``a @ x - b``.

    Parameters
    ----------
    a : (m, n) array_like
        One matrix.
    b : (m,) or (m, k) array_like
        One right-hand side, or columns of them.
    rcond : float, optional
        Singular values up to this share of the largest count as zero. By default it is max(m, n)
        times the epsilon of float64, in which the work is done. As in LAPACK, one that is not
        between 0 and 1 stands for that epsilon.

    Returns
    -------
    x : (n,) or (n, k) Array or ndarray
        The solution.
    residuals : (k,), (1,) or (0,) Array or ndarray
        Their sums of squares, if m > n and the rank is n.
    rank : int32
        The number of singular values that were kept.
    s : (min(m, n),) Array or ndarray
        The singular values.
    """
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(f"lstsq: Incompatible dimensions, {a.shape} and {b.shape}")
    dtype, (m, n) = common_dtype("lstsq", a, b), a.shape
    a, sides = in_double(a, dtype), in_double(b[:, None] if b.ndim == 1 else b, dtype)
    if rcond is None or not 0 < rcond < 1:
        rcond = _noise(a) if rcond is None else _epsilon(a.dtype)
    x, rank, values = _least_norm(a, sides, rcond)
    residuals: Any = (abs(sides - a @ x) ** 2).sum(0) if m > n == rank else values[:0].copy()
    residuals, values = (each.astype(real_of(dtype), copy=False) for each in (residuals, values))
    return (x[:, 0] if b.ndim == 1 else x).astype(dtype, copy=False), residuals, rank, values


@long_routine
@for_all_sizes
def pinv(a: Array, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ...) -> Any:
    """Moore and Penrose's pseudoinverse.

    Parameters
    ----------
    rcond : float or (...) array_like, optional
        Singular values up to this share of the largest count as zero. By default it is 1e-15.
    rtol : float or (...) array_like or None, optional
        The same, under the standard's name. None stands for max(m, n) times the dtype's epsilon.
    """
    if rcond is not None and rtol is not ...:
        raise ValueError("pinv: `rtol` and `rcond` can't be both set.")
    dtype = common_dtype("pinv", a)
    a = in_double(a, dtype)
    u, values, vh = svd(a, full_matrices=False, hermitian=hermitian)
    if rtol is not ...:
        rcond = max(a.shape[-2:]) * _epsilon(dtype) if rtol is None else rtol
    elif rcond is None:
        rcond = _PINV_CUTOFF if a.device.specs.fp64 else _noise(a)
    # A value that should be zero has an error near NumPy's cutoff. Its Rayleigh quotient has less.
    v = adjoint(vh)
    quotients = None if hermitian else abs(vecdot(u, a @ v, axis=-2))
    return (v @ _divided(adjoint(u), values, rcond, quotients)[0]).astype(dtype, copy=False)


@long_routine
def matrix_rank(A: Array, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """The number of singular values above a cutoff.

    Parameters
    ----------
    A : (n,) or (..., m, n) array_like
        A vector, a matrix, or a stack of matrices.
    tol : float or (...) array_like, optional
        The cutoff itself.
    rtol : float or (...) array_like, optional
        The cutoff as a share of the largest value. By default max(m, n) times the dtype's epsilon.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: `tol` and `rtol` can't be both set.")
    if A.ndim < 2:
        return (A != 0).any().astype(np.int64)
    dtype = common_dtype("matrix_rank", A)
    values = svd(in_double(A, dtype), compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return (values > _per_matrix(tol, values)).sum(-1)
    share = max(A.shape[-2:]) * _epsilon(dtype) if rtol is None else rtol
    return (values > _per_matrix(share, values) * values[..., :1]).sum(-1)
