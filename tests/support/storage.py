"""Matrices in BLAS's storage schemes, with NaN wherever a routine must not read."""

import numpy as np

from tests.support.checks import integers


def triangle_of(matrix, lower):
    return np.tril(matrix) if lower else np.triu(matrix)


def banded(matrix, below, above):
    return np.triu(np.tril(matrix, above), -below)


def band_storage(matrix, below, above):
    band = np.full((below + above + 1, matrix.shape[1]), np.nan, matrix.dtype)
    i, j = np.nonzero(banded(np.ones(matrix.shape), below, above))
    band[above + i - j, j] = matrix[i, j]
    return band


def stored(matrix, storage, lower, reach=0):
    """One triangle of a square matrix."""
    inside = triangle_of(np.ones(matrix.shape, bool), lower)
    if storage == "band":
        return band_storage(matrix, reach * lower, reach * (not lower))
    return matrix.T[inside.T] if storage == "packed" else np.where(inside, matrix, np.nan)


def mirrored(n, dtype, hermitian, reach=None):
    """A symmetric or Hermitian matrix of integers, and the same as a routine is given it."""
    half = integers((n, n), dtype, seed=5)
    full = half + (half.conj().T if hermitian else half.T)
    full = full if reach is None else banded(full, reach, reach)
    given = full.copy()
    if hermitian and given.dtype.kind == "c":
        np.fill_diagonal(given.imag, np.nan)
    return full, given


def triangular(n, dtype, lower, unit, reach=None):
    """A triangle of integers with powers of two on its diagonal, and the same as it is given."""
    full = triangle_of(integers((n, n), dtype, seed=5), lower)
    full = full if reach is None else banded(full, reach, reach)
    np.fill_diagonal(
        full, 1 if unit else [2, -1, 4j, -2j] if full.dtype.kind == "c" else [2, -1, 4]
    )
    given = full.copy()
    if unit:
        np.fill_diagonal(given, np.nan)
    return full, given


def op(matrix, trans):
    return (matrix, matrix.T, matrix.conj().T)[trans]
