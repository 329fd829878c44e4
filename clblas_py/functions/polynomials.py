"""Polynomials as vectors of coefficients, with the highest power first.

`polyval`, `poly` and `polydiv` are recurrences, which queue a step for each coefficient.

Shared parameters
-----------------
p, a1, a2, u, v : array_like
    The coefficients of a polynomial, with that of the highest power first.
"""

import warnings
from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.methods import package
from clblas_py.core.routine import long_routine, routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, empty, zeros
from clblas_py.functions.creation_like import zeros_like
from clblas_py.functions.grids import eye
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import flatnonzero
from clblas_py.functions.signals import convolve
from clblas_py.functions.sorting import sort
from clblas_py.functions.views import atleast_1d, broadcast_to
from clblas_py.runtime.dtypes import FLOAT16
from clblas_py.runtime.errors import users_stack_level

__all__ = [
    "poly",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

_NEGLIGIBLE = 1e-8  # NumPy drops a remainder's leading coefficients up to this size.


@routine
def polyval(p: Array, x: Array) -> Array:
    """The values of a polynomial, by Horner's rule.

    Examples
    --------
    >>> print(clb.polyval([1, 0, -1], clb.asarray([0, 1, 2])))
    [-1  0  3]
    """
    y = zeros_like(x)
    for i in range(len(p)):
        y = y * x + p[i, ...]
    return y


@long_routine
def poly(seq_of_zeros: Array) -> Any:
    """The coefficients of the monic polynomial that has some roots.

    They are real if the roots come in conjugate pairs, so for complex roots the call waits.

    Parameters
    ----------
    seq_of_zeros : (n,) or (n, n) array_like
        The roots, or a matrix whose eigenvalues they are.
    """
    roots = atleast_1d(seq_of_zeros)
    if roots.ndim == 2 and roots.size and roots.shape[0] == roots.shape[1]:
        roots = package.linalg.eigvals(roots)
    if roots.ndim != 1:
        raise ValueError(f"poly: expected a vector or a square matrix, got shape {roots.shape}")
    if not roots.size:
        return 1.0
    if roots.dtype.kind not in "fc" or roots.dtype == FLOAT16:
        roots = roots.astype(roots.device.default_float)
    result = zeros(len(roots) + 1, roots.dtype, device=roots.device)
    result[0] = 1
    for k in range(len(roots)):
        result[1 : k + 2] -= roots[k, ...] * result[: k + 1]
    is_real = roots.dtype.kind == "c" and (sort(roots) == sort(roots.conj())).all()
    return result.real.copy() if is_real else result


@long_routine
def roots(p: Array) -> Array:
    """The roots of a polynomial: the eigenvalues of its companion matrix. The call waits.

    Examples
    --------
    >>> print(clb.sort(clb.round(clb.roots([1, -3, 2]), 4)))
    [1. 2.]
    """
    p = atleast_1d(p)
    if p.ndim != 1:
        raise ValueError(f"roots: Input must be a rank-1 array, got shape {p.shape}")
    places = flatnonzero(p)
    first, last = (int(places[0]), int(places[-1])) if places.size else (len(p) - 1,) * 2
    found = zeros(0, p.device.default_float, device=p.device)
    if last > first:
        p = p.astype(promotion.inexact(p.dtype, p.device), copy=False)
        companion = eye(last - first, k=-1, dtype=p.dtype, device=p.device)
        companion[0] = -p[first + 1 : last + 1] / p[first]
        found = package.linalg.eigvals(companion)
    return concatenate([found, zeros(len(p) - 1 - last, found.dtype, device=p.device)])


def _of_one_length(a1: Array, a2: Array) -> list[Array]:
    both = atleast_1d(a1), atleast_1d(a2)
    longest = max(map(len, both))
    return [
        concatenate([zeros(longest - len(x), x.dtype, device=x.device), x])
        if len(x) < longest
        else x
        for x in both
    ]


@routine
def polyadd(a1: Array, a2: Array) -> Array:
    """The coefficients of the sum of two polynomials."""
    first, second = _of_one_length(a1, a2)
    return first + second


@routine
def polysub(a1: Array, a2: Array) -> Array:
    """The coefficients of the difference of two polynomials."""
    first, second = _of_one_length(a1, a2)
    return first - second


def _from_first(p: Array, counts: Array) -> Array:
    """The coefficients from the first that counts, or else the last. It waits for the place."""
    counts[-1] = True
    return p[int(counts.argmax()) :]


@routine
def polymul(a1: Array, a2: Array) -> Array:
    """The coefficients of the product. The call waits to drop each factor's leading zeros."""
    if a1.ndim > 1 or a2.ndim > 1:
        raise ValueError(f"polymul: expected two vectors, got shapes {a1.shape} and {a2.shape}")
    factors = (atleast_1d(x) if x.size else zeros(1, x.dtype, device=x.device) for x in (a1, a2))
    first, second = (_from_first(x, x != 0) for x in factors)
    return convolve(first, second)


@long_routine
def polydiv(u: Array, v: Array) -> tuple[Array, Array]:
    """The quotient and the remainder of `u` over `v`. The call waits for the remainder's length."""
    u, v = atleast_1d(u) + 0.0, atleast_1d(v) + 0.0
    remainder = u.astype((u[0] + v[0]).dtype)
    steps, scale = len(u) - len(v) + 1, 1.0 / v[0]
    quotient = zeros(max(steps, 1), remainder.dtype, device=u.device)
    for k in range(steps):
        quotient[k] = factor = scale * remainder[k]
        remainder[k : k + len(v)] -= factor * v
    return quotient, _from_first(remainder, ~(abs(remainder) <= _NEGLIGIBLE))


def _order(routine: str, m: Any) -> int:
    if int(m) < 0:
        raise ValueError(f"{routine}: m must not be negative, got {m}")
    return int(m)


@routine
def polyder(p: Array, m: int = 1) -> Array:
    """The coefficients of a derivative.

    Parameters
    ----------
    m : int
        How often to differentiate.
    """
    for _ in range(_order("polyder", m)):
        p = p[:-1] * arange(len(p) - 1, 0, -1, device=p.device)
    return p


@routine
def polyint(p: Array, m: int = 1, k: Array | None = None) -> Array:
    """The coefficients of an antiderivative.

    Parameters
    ----------
    m : int
        How often to integrate.
    k : scalar or (m,) array_like, optional
        The constant of each integration, in their order. By default they are zero.
    """
    count = _order("polyint", m)
    constants = zeros(count, device=p.device) if k is None else atleast_1d(k)
    if len(constants) == 1 and count > 1:
        dtype = promotion.common(p.device, constants.dtype, np.float64)
        constants = broadcast_to(constants.astype(dtype), count)
    if len(constants) < count:
        raise ValueError(f"polyint: k must have 1 or {count} elements, got {len(constants)}")
    for i in range(count):
        p = concatenate([p / arange(len(p), 0, -1, device=p.device), constants[i : i + 1]])
    return p


@long_routine
def polyfit(
    x: Array,
    y: Array,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Array | None = None,
    cov: bool | str = False,
) -> Any:
    """The coefficients of the polynomial that fits points by least squares. The call waits.

    Parameters
    ----------
    x : (n,) array_like
        The abscissas.
    y : (n,) or (n, k) array_like
        The ordinates, or a column of them for each fit.
    deg : int
        The degree.
    rcond : float, optional
        As for `linalg.lstsq`. By default it is n times the epsilon of `x`, and on a device without
        float64 the default of `lstsq`.
    full : bool
        Whether to return also the residuals, the rank, the singular values and `rcond`.
    w : (n,) array_like, optional
        The factor of each residual, such as the inverse of its standard deviation.
    cov : bool or "unscaled"
        Whether to return also the coefficients' covariances. Unless they are "unscaled", they are
        multiplied by the mean squared residual.

    Examples
    --------
    >>> print(clb.polyfit(clb.asarray([0, 1, 2]), [1, 3, 5], 1).round(3))
    [2. 1.]
    """
    if deg < 0:
        raise ValueError(f"polyfit: deg must not be negative, got {deg}")
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit: x must be a vector that is not empty, and y have a row for each of its "
            f"elements, got shapes {x.shape} and {y.shape}"
        )
    if w is not None and w.shape != x.shape:
        raise TypeError(f"polyfit: w must have shape {x.shape}, got {w.shape}")
    terms, device = int(deg) + 1, x.device
    default = len(x) * np.finfo(promotion.inexact(x.dtype, device)).eps
    cutoff = default if rcond is None and device.specs.fp64 else rcond

    powers = empty((terms, len(x)), promotion.common(device, x.dtype, np.float64), device=device)
    powers[-1] = 1
    for i in range(terms - 1, 0, -1):
        xp.multiply(powers[i], x, out=powers[i - 1])
    y = y.astype(promotion.inexact(y.dtype, device), copy=False)
    if w is not None:
        powers *= w
        y = (y.T * w).T.astype(y.dtype, copy=False)
    lengths = xp.sqrt((powers * powers).sum(1))  # Columns of one length are better conditioned.
    design = powers.T / lengths
    scaled, residuals, rank, values = package.linalg.lstsq(design, y, cutoff)
    coefficients = (scaled.T / lengths).T
    if full:
        return coefficients, residuals, rank, values, default if rcond is None else rcond
    if rank < terms:
        message = f"polyfit: the points determine only {rank} of {terms} coefficients"
        warnings.warn(message, np.exceptions.RankWarning, stacklevel=users_stack_level())
    if not cov:
        return coefficients
    covariances = package.linalg.inv(design.T @ design) / (lengths[:, None] * lengths)
    covariances = covariances if y.ndim == 1 else covariances[..., None]
    if cov == "unscaled":
        return coefficients, covariances
    if len(x) <= terms:
        raise ValueError(f"polyfit: scaled covariances need more than {terms} points, got {len(x)}")
    return coefficients, covariances * (residuals / (len(x) - terms))
