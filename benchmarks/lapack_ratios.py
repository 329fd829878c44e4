"""Kinds of matrix and test ratios after LAPACK's testers, with NumPy alone.

`GENERAL`, `HERMITIAN` and `POSITIVE_DEFINITE` map a kind's name to `make(m, n, dtype, seed)`. The
last two need m == n. A ratio is a backward error in units of rounding, in the 1-norm, and passes
under `THRESHOLD`. Each ratio function takes matrices or stacks, and returns the worst ratios by
name. A result that holds NaN has an infinite ratio.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

THRESHOLD = 30
# `solve` may refuse these kinds.
SINGULAR = frozenset({"zero", "rank-deficient", "zero column", "repeated columns", "smooth kernel"})

Kind = Callable[[int, int, Any, int], np.ndarray]
Spectrum = Callable[[int, float], np.ndarray]  # It takes the number of values and the roundoff.
Ratios = dict[str, float]


def _roundoff(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) / 2


def _adjoint(a: np.ndarray) -> np.ndarray:
    return a.mT.conj()


def _gaussian(m: int, n: int, dtype: Any, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    real = rng.standard_normal((m, n))
    return real + 1j * rng.standard_normal((m, n)) if np.dtype(dtype).kind == "c" else real


@functools.lru_cache(maxsize=8)
def _orthonormal(m: int, n: int, dtype: Any, seed: int) -> np.ndarray:
    return np.linalg.qr(_gaussian(m, n, dtype, seed))[0]


def _general(spectrum: Spectrum) -> Kind:
    """The kind that has these singular values."""

    def make(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
        k = min(m, n)
        u, v = _orthonormal(m, k, dtype, 2 * seed), _orthonormal(n, k, dtype, 2 * seed + 1)
        return (u * spectrum(k, _roundoff(dtype)) @ _adjoint(v)).astype(dtype)

    return make


def _hermitian(spectrum: Spectrum, is_definite: bool) -> Kind:
    """The kind that has these eigenvalues, with every third negated unless it is definite."""

    def make(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
        signs = 1 if is_definite else np.where(np.arange(n) % 3 == 1, -1, 1)
        q = _orthonormal(m, n, dtype, 2 * seed)
        a = q * (signs * spectrum(n, _roundoff(dtype))) @ _adjoint(q)
        return ((a + _adjoint(a)) / 2).astype(dtype)

    return make


def _graded(kind: Kind) -> Kind:
    """Rows and columns are scaled alike, so that the entries fall from 1 to the roundoff."""

    def make(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
        rows, columns = (np.geomspace(1, _roundoff(dtype) ** 0.5, side) for side in (m, n))
        return (kind(m, n, dtype, seed) * np.outer(rows, columns)).astype(dtype)

    return make


def _near_limit(kind: Kind, power: int) -> Kind:
    """The norm is that of xLATB4: near underflow if `power` is 1, and near overflow if it is -1."""

    def make(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
        small = float(np.finfo(dtype).smallest_normal) / _roundoff(dtype) / 4
        return kind(m, n, dtype, seed) * small**power

    return make


def _zero_column(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
    return (_gaussian(m, n, dtype, seed) * (np.arange(n) != n // 2)).astype(dtype)


def _smooth_kernel(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
    """Neighbouring columns are nearly dependent, which random singular vectors never give."""
    distances = np.linspace(0, 7, m)[:, None] - np.linspace(0, 7, n)
    return np.exp(-(distances**2)).astype(dtype)


def _hermitian_gaussian(m: int, n: int, dtype: Any, seed: int = 0) -> np.ndarray:
    a = _gaussian(m, n, dtype, seed)
    return (a + _adjoint(a)).astype(dtype)


# Rounding a matrix with any of these spectra leaves it positive definite.
_DEFINITE_SPECTRA: dict[str, Spectrum] = {
    "cond 2": lambda k, eps: np.linspace(1, 0.5, k),
    "cond sqrt(0.1/eps)": lambda k, eps: np.geomspace(1, (10 * eps) ** 0.5, k),
    "cond 0.1/eps": lambda k, eps: np.geomspace(1, 10 * eps, k),
    "clustered near 1": lambda k, eps: 1 - 4 * eps * np.arange(k),
    "repeated": lambda k, eps: 0.5 ** (np.arange(k) % 4),
}
_SPECTRA: dict[str, Spectrum] = _DEFINITE_SPECTRA | {
    "cond 1/eps": lambda k, eps: np.geomspace(1, eps, k),
    "evenly spaced": lambda k, eps: np.linspace(1, 2 * eps, k),
    "clustered near 0": lambda k, eps: np.where(np.arange(k) == 0, 1, 2 * eps),
    "rank-deficient": lambda k, eps: np.linspace(1, 0.5, k) * (np.arange(k) < k // 2),
}


def _kinds(spectra: dict[str, Spectrum], from_spectrum: Callable[[Spectrum], Kind]) -> dict:
    kinds = {name: from_spectrum(spectrum) for name, spectrum in spectra.items()}
    return kinds | {
        "diagonal": lambda m, n, dtype, seed=0: (np.eye(m, n) / (1 + np.arange(n))).astype(dtype),
        "graded": _graded(kinds["cond 2"]),
        "near underflow": _near_limit(kinds["cond 2"], 1),
        "near overflow": _near_limit(kinds["cond 2"], -1),
    }


GENERAL: dict[str, Kind] = _kinds(_SPECTRA, _general) | {
    "Gaussian": lambda m, n, dtype, seed=0: _gaussian(m, n, dtype, seed).astype(dtype),
    "zero": lambda m, n, dtype, seed=0: np.zeros((m, n), dtype),
    "zero column": _zero_column,
    "repeated columns": lambda m, n, dtype, seed=0: _gaussian(m, n, dtype, seed)[
        :, np.arange(n) // 2
    ].astype(dtype),
    "smooth kernel": _smooth_kernel,
    "triangle of ones": lambda m, n, dtype, seed=0: np.tri(m, n, dtype=dtype),
}
HERMITIAN: dict[str, Kind] = _kinds(_SPECTRA, lambda values: _hermitian(values, False)) | {
    "Gaussian": _hermitian_gaussian,
    "zero": GENERAL["zero"],
    "smooth kernel": _smooth_kernel,
}
POSITIVE_DEFINITE: dict[str, Kind] = _kinds(
    _DEFINITE_SPECTRA, lambda values: _hermitian(values, True)
)


def right_hand_sides(a: np.ndarray, count: int = 2, seed: int = 0) -> np.ndarray:
    """Those of a Gaussian solution, which therefore can't overflow, whatever the scale of `a`."""
    return (_wide(a) @ _gaussian(a.shape[-1], count, a.dtype, seed)).astype(a.dtype)


def _wide(x: Any) -> np.ndarray:
    x = np.asarray(x)
    return x.astype(np.promote_types(x.dtype, np.float64), copy=False)


def _scale(a: Any) -> np.ndarray:
    """For each matrix, the power of four that brings its largest entry near 1."""
    largest = abs(_wide(a)).max(axis=(-2, -1), keepdims=True, initial=0)
    return np.ldexp(1.0, -2 * np.clip(np.frexp(largest)[1] // 2, -511, 511))


def _norm(a: np.ndarray) -> np.ndarray:
    return abs(a).sum(-2).max(-1, initial=0)


def _worst(error: np.ndarray, bound: Any) -> float:
    with np.errstate(all="ignore"):
        ratios = np.where(error == 0, 0, error / bound)
    return float(np.where(np.isnan(ratios), np.inf, ratios).max(initial=0))


def _residual(a: np.ndarray, left: Any, right: Any, unit: float) -> float:
    """|a - left @ right| / (|a| unit), where `right` is the factor that has the scale of `a`."""
    scale = _scale(a)
    scaled = _wide(a) * scale
    return _worst(_norm(scaled - _wide(left) @ (_wide(right) * scale)), _norm(scaled) * unit)


def _orthogonality(q: Any, eps: float) -> float:
    """|I - Q^H Q| / (m eps), for Q of m rows."""
    q = _wide(q)
    m, n = q.shape[-2:]
    return _worst(_norm(np.eye(n) - _adjoint(q) @ q), m * eps)


def cholesky(a: np.ndarray, lower: Any) -> Ratios:
    """|A - L L^H| / (n |A| eps), as in xPOT01."""
    root = np.sqrt(_scale(a))
    lower, unit = _wide(lower) * root, a.shape[-1] * _roundoff(a.dtype)
    return {"residual": _residual(_wide(a) * root * root, lower, _adjoint(lower), unit)}


def lu(a: np.ndarray, lower: Any, upper: Any) -> Ratios:
    """|A - L U| / (n |A| eps), as in xGET01. The rows of `a` or of `lower` come permuted."""
    return {"residual": _residual(a, lower, upper, a.shape[-1] * _roundoff(a.dtype))}


def solve(a: np.ndarray, b: np.ndarray, x: Any) -> Ratios:
    """|b - A x| / (|A| |x| eps) in the worst column, as in xGET02."""
    eps, b, x = _roundoff(a.dtype), _wide(b), _wide(x)
    if b.ndim == 1:
        b, x = b[:, None], x[..., None]
    of_a, of_x = _scale(a), _scale(x)
    a, b, x = _wide(a) * of_a, b * of_a * of_x, x * of_x
    return {"residual": _worst(abs(b - a @ x).sum(-2), _norm(a)[..., None] * abs(x).sum(-2) * eps)}


def inv(a: np.ndarray, inverse: Any) -> Ratios:
    """|I - A X| / (n |A| |X| eps): xGET03's ratio, on the side that solving A X = I keeps small."""
    n, eps, scale = a.shape[-1], _roundoff(a.dtype), _scale(a)
    a, x = _wide(a) * scale, _wide(inverse) / scale
    return {"residual": _worst(_norm(np.eye(n) - a @ x), n * _norm(a) * _norm(x) * eps)}


def qr(a: np.ndarray, q: Any, r: Any) -> Ratios:
    """|A - Q R| / (m |A| eps) and Q's orthogonality, as in xQRT01."""
    eps = _roundoff(a.dtype)
    return {
        "residual": _residual(a, q, r, a.shape[-2] * eps),
        "orthogonality": _orthogonality(q, eps),
    }


def eigh(a: np.ndarray, values: Any, vectors: Any) -> Ratios:
    """|A - V W V^H| / (n |A| ulp) and V's orthogonality, as in xSYT21. An ulp is 2 eps."""
    return _spectral(a, _wide(vectors), _wide(values), _wide(vectors))


def svd(a: np.ndarray, u: Any, values: Any, vh: Any) -> Ratios:
    """|A - U S V^H| / (max(m, n) |A| ulp) and the worse orthogonality, after xBDT01 and xORT01."""
    return _spectral(a, _wide(u), _wide(values), _adjoint(_wide(vh)))


def _spectral(a: np.ndarray, u: np.ndarray, values: np.ndarray, v: np.ndarray) -> Ratios:
    ulp, scale, k = 2 * _roundoff(a.dtype), _scale(a), values.shape[-1]
    left, right = u[..., :k] * (values[..., None, :] * scale), _adjoint(v[..., :k])
    return {
        "residual": _residual(_wide(a) * scale, left, right, max(a.shape[-2:]) * ulp),
        "orthogonality": max(_orthogonality(q, ulp) for q in ((u,) if u is v else (u, v))),
    }
