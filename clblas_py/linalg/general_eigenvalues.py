"""Eigenvalues and eigenvectors of general matrices, by the steps of LAPACK's `geev`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, empty
from clblas_py.functions.indexing import places_along, take_along_unchecked
from clblas_py.functions.reduction import euclidean_norm
from clblas_py.functions.searching import where
from clblas_py.linalg.stacks import (
    as_stack,
    block,
    for_all_sizes,
    in_double,
    raise_if,
    restacked,
    unit_scale,
)
from clblas_py.ops import gather
from clblas_py.ops.lapack import hessenberg, schur
from clblas_py.runtime.dtypes import complex_of


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


@long_routine
@for_all_sizes
def eig(a: Array) -> EigResult:
    """The eigenvalues and right eigenvectors of a square matrix.

    Parameters
    ----------
    a : <square>

    Returns
    -------
    eigenvalues : (..., n) Array or ndarray
        In no particular order. They are real if `a` and all of them are.
    eigenvectors : (..., n, n) Array or ndarray
        Columns of norm 1, in each of which the largest element is real and positive.

    Raises
    ------
    LinAlgError
        If a matrix has an Inf or NaN, or the iteration doesn't converge.

    Examples
    --------
    >>> values, vectors = clb.linalg.eig(clb.asarray([[0, 2], [-2, 0]], "float32"))
    >>> print(clb.round(values.imag, 4))
    [ 2. -2.]
    """
    return EigResult(*(restacked(part, a) for part in _geev("eig", a, has_vectors=True)))


@long_routine
@for_all_sizes
def eigvals(a: Array) -> Array:
    """The eigenvalues that `eig` gives.

    Parameters
    ----------
    a : <square>
    """
    return restacked(_geev("eigvals", a, has_vectors=False)[0], a)


def _geev(routine: str, a: Array, has_vectors: bool) -> list[Array]:
    a = as_stack(routine, a, 10 if has_vectors else 3, square=True)
    if not a.size:
        return [a.sum(1), a.copy()]
    raise_if(~xp.isfinite(a).all(), "Array must not contain infs or NaNs")
    n = a.shape[1]
    work, places, scales = _balanced(in_double(a, a.dtype), has_vectors)
    scale = _scale_of(work[:, :n])
    work[:, :n] *= scale
    hessenberg.gehrd(block(work))
    view, has_converged = schur.hseqr(block(work))
    if not has_converged:
        raise LinAlgError("Eigenvalues did not converge")

    values = Array(view)
    is_real = a.dtype.kind == "f" and not values.imag.any()
    parts = [values]
    if has_vectors:
        x = Array(schur.trevc(block(work[:, :n].astype(values.dtype, copy=False)), view).view)
        vectors = _product(work[:, n:], x.real if is_real else x)
        parts.append(_normalized(take_along_unchecked(vectors, 1, places) * scales))
    values.real /= scale[:, 0]
    values.imag /= scale[:, 0]
    dtype = a.dtype if is_real else complex_of(a.dtype)
    return [(x.real if is_real else x).astype(dtype, "C") for x in parts]


def _balanced(a: Array, has_vectors: bool) -> tuple[Array, Array, Array]:
    """Each matrix balanced, over an identity for vectors, and each row's place and scale."""
    (count, n, _), scaled = a.shape, a.copy()
    places, scales = (Array(x)[..., None] for x in hessenberg.gebal(block(scaled)))
    work = empty((count, n * (1 + has_vectors), n), a.dtype, device=a.device)
    targets = places_along(
        work.reshape(count, -1), 1, (places.astype(int) * n + places.mT).reshape(count, -1)
    )
    gather.scatter(scaled.reshape(count, -1)._view, targets._replace(are_distinct=True))
    if has_vectors:
        block(work[:, n:]).set_identity()
    return work, places, scales


def _scale_of(a: Array) -> Array:
    """It makes the matrix large, which leaves most room for the small elements of a graded one."""
    limits = np.finfo(a.dtype)
    largest = xp.maximum(abs(a.real), abs(a.imag)).max(axis=(1, 2), keepdims=True)
    scale = unit_scale(largest) * 2.0 ** (limits.maxexp // 3)
    return xp.minimum(scale, 1 / limits.smallest_normal)  # type: ignore[no-any-return]


def _product(z: Array, x: Array) -> Array:
    """Two real products keep the vectors of a conjugate pair conjugate."""
    if z.dtype == x.dtype:
        return z @ x
    product = empty(x.shape, x.dtype, device=x.device)
    product.real, product.imag = z @ x.real, z @ x.imag
    return product


def _normalized(vectors: Array) -> Array:
    sizes = abs(vectors)
    rows = sizes.argmax(1, keepdims=True)
    vectors = vectors * unit_scale(sizes.max(1, keepdims=True))
    turned = vectors * xp.sign(take_along_unchecked(vectors, 1, rows)).conj()
    is_largest = arange(vectors.shape[1], device=vectors.device)[:, None] == rows
    return where(is_largest, turned.real, turned) / euclidean_norm(vectors, 1, True)  # type: ignore[no-any-return]
