"""The singular value decomposition."""

from typing import Any, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import ones
from clblas_py.functions.creation_like import zeros_like
from clblas_py.functions.indexing import take_along_unchecked
from clblas_py.functions.searching import where
from clblas_py.functions.sorting import argsort
from clblas_py.functions.views import diagonal
from clblas_py.linalg.eigenvalues import eigh_of
from clblas_py.linalg.orthogonal import qr_of, reflect
from clblas_py.linalg.polar import polar_factor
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
from clblas_py.runtime.memory import pool

Parts = tuple[Array, Array, Array, Array]  # u, the values, v, and a flag


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


@long_routine
@for_all_sizes
def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The singular value decomposition: ``(U[..., :k] * S[..., None, :]) @ Vh[..., :k, :] == a``.

    Parameters
    ----------
    full_matrices : bool
        Whether `U` and `Vh` are square, or have only k = min(m, n) columns and rows.
    compute_uv : bool
        If False, only `S` is returned.

    Returns
    -------
    U, S, Vh : Array or ndarray
        `S` is real and descending. The signs or phases of the vectors need not be NumPy's.

    Raises
    ------
    LinAlgError
        If a matrix has an Inf or NaN.

    Examples
    --------
    >>> u, s, vh = clb.linalg.svd(clb.asarray([[0, 2], [3, 0], [0, 0]], "float32"))
    >>> u.shape, s.tolist()
    ((3, 3), [3.0, 2.0])
    """
    stack = as_stack("svd", a, 4, square=hermitian)
    m, n = a.shape[-2:]
    columns = 0 if not compute_uv else max(m, n) if full_matrices else min(m, n)
    if hermitian:
        u, values, v, failed = _by_eigenvalues(stack, bool(compute_uv))
    elif m >= n:
        u, values, v, failed = _of_tall(stack, columns)
    else:
        v, values, u, failed = _of_tall(adjoint(stack), columns)
    raise_if(failed, "SVD did not converge: the matrix has an Inf or NaN")
    if not compute_uv:
        return restacked(values, a)
    return SVDResult(*(restacked(part, a) for part in (u, values, adjoint(v))))


@long_routine
def svdvals(x: Array, /) -> Any:
    """The singular values, descending."""
    return svd(x, compute_uv=False)


def _of_tall(a: Array, columns: int) -> Parts:
    """u has that many columns: none, n or m. With none, the vectors are not found."""
    _, m, n = a.shape
    if not a.size:
        return qr_of(a, columns)[0], *_by_jacobi(a[:, :n], n)[1:]
    if m <= SMALL:
        return _by_jacobi(a, columns)
    if m == n:
        method = _by_polar_factor if _prefers_polar_factor(a) else _by_bidiagonal_form
        return method(a, columns > 0)
    q, r = qr_of(a, columns)
    u, values, v, failed = _of_tall(r[:, :n], min(n, columns))
    if columns:
        q[..., :n] = q[..., :n] @ u
    return q, values, v, failed


@recorded
def _by_jacobi(a: Array, columns: int) -> Parts:
    (_, m, n), failed = a.shape, new_flag(a)
    u, v = block(a).new(m, columns), block(a).new(n, min(n, columns))
    values = jacobi.gesvj(block(a), u, v, failed._view)
    return Array(u.view), Array(values), Array(v.view), failed


def _prefers_polar_factor(a: Array) -> bool:
    """A GPU's large products, for all their extra work, outrun a pass over memory a column."""
    return a.shape[1] >= 3000 and not a.device.specs.is_cpu


def _by_bidiagonal_form(a: Array, has_vectors: bool) -> Parts:
    """The values always come from bisection, which keeps exact zeros and small ones."""
    pool.require(a.device, *[a.nbytes] * (4 + 2 * has_vectors))
    a, scale, failed = _normalized(a)
    links, left, right = condensed.gebrd(block(a))
    dtype, a = a.dtype, a[..., :0].copy()
    values = _bisected(Array(links.view), scale)
    if not has_vectors:
        return a, values, a, failed
    u, v = (x.astype(dtype, order="C") for x in _conquered(Array(links.view))[..., ::-1])
    reflect(left, u[:, 1:])
    reflect(right, v)
    return u, values, v, failed


_normalized = recorded(normalized)


@recorded
def _bisected(links: Array, scale: Array) -> Array:
    """They are the positive eigenvalues of Golub and Kahan's matrix: the links beside zeros."""
    values = bisection.stebz(block(zeros_like(links)), block(links), links.shape[2] // 2)
    return abs(Array(values.view)[:, 0, ::-1]) / scale


@recorded
def _conquered(links: Array) -> Array:
    """The stack of left vectors and that of right ones, for ascending values."""
    (count, _, size), last = links.shape, links[:, 0, -2]
    values = zeros_like(links[:, 0, ::2], order="C")
    signs = ones((2 * count, size // 2, 1), links.dtype, device=links.device)
    values[:, -1], signs[count:, -1, 0] = abs(last), xp.copysign(1, last)
    vectors = Array(secular.bdsdc(values._view, block(links), block(signs)).view)
    return vectors.reshape(2, count, *vectors.shape[1:])


def _by_polar_factor(a: Array, has_vectors: bool) -> Parts:
    """a = p @ h, where p is unitary and h = v @ diag(values) @ v'. So u = p @ v."""
    pool.require(a.device, *[a.nbytes] * 6)
    p = polar_factor(a)
    a, scale, failed = normalized(a)
    a = adjoint(p) @ a
    a = a + adjoint(a)
    doubled, v, _ = eigh_of(a, has_vectors)
    del a
    values = xp.maximum(doubled[:, ::-1], 0) / 2 / scale
    if not has_vectors:
        return p, values, v, failed
    # Where the values are negligible p is not unitary. QR mends those columns, which come last.
    v = v[..., ::-1].copy()
    p = p @ v
    u, r = qr_of(p, p.shape[1])
    u *= _signs(diagonal(r, 0, 1, 2).real)
    return u, values, v, failed


def _by_eigenvalues(a: Array, has_vectors: bool) -> Parts:
    values, u, failed = eigh_of(a, has_vectors)
    order = argsort(-abs(values))
    values = take_along_unchecked(values, 1, order)
    if not has_vectors:
        return u, abs(values), u, failed
    u = take_along_unchecked(u, 2, order[:, None])
    return u, abs(values), u * _signs(values), failed


def _signs(values: Array) -> Any:
    """To multiply columns by. None of them is zero."""
    return where(values < 0, *map(values.dtype.type, (-1, 1)))[:, None]
