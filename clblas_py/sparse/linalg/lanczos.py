"""A few eigenpairs of a Hermitian operator, by Wu and Simon's thick-restart Lanczos method.

One Krylov space has only one vector of each eigenspace. So the search starts afresh beside the
pairs that it has found, until that brings no better ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.sparse.linalg.hermitian import cg, minres
from clblas_py.sparse.linalg.iteration import (
    as_count,
    as_vector,
    norm,
    orthogonalized,
    random_vector,
    solver,
    unit,
)
from clblas_py.sparse.linalg.operators import Function, Identity, as_square, float_dtype

_WHICH = ("LM", "SM", "LA", "SA", "BE")
_BREAKDOWN = "eigsh: an Inf or NaN occurred, or M is not positive definite"
_INNER_FAILURE = (
    "eigsh: an inner solve failed, as when sigma is an eigenvalue or M is nearly singular; "
    "move sigma, or pass Minv or OPinv"
)


@documented
class ArpackNoConvergence(RuntimeError):
    """`eigsh` or `svds` failed. Its `eigenvalues` and `eigenvectors` are those that converged."""

    def __init__(self, message: str, eigenvalues: Any = None, eigenvectors: Any = None) -> None:
        super().__init__(message)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


@solver
def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """Some solutions of `A @ x = w * M @ x` for a Hermitian `A`, each as often as it occurs.

    Parameters
    ----------
    k : int
        How many.
    M : sparse array, dense matrix or LinearOperator, optional
        It is positive definite, and by default the identity.
    sigma : float, optional
        With it, `which` applies to the values that `mode` makes.
    which : {"LM", "SM", "LA", "SA", "BE"}
        The largest or smallest in magnitude, or algebraically, or some from both ends.
    v0 : (n,) array_like, optional
        The first vector, by default random.
    ncv : int, optional
        How many vectors are kept, by default `max(2 * k + 1, 20)`.
    maxiter : int, optional
        The most restarts of each search, by default 10 n.
    tol : float
        The relative accuracy of the values. With 0 it is that of the dtype.
    return_eigenvectors : bool
        Whether to return them too.
    Minv, OPinv : sparse array, dense matrix or LinearOperator, optional
        The inverses of `M` and of `A - sigma * M`. By default inner solves apply them, slowly.
    mode : {"normal", "buckling", "cayley"}
        `1 / (w - sigma)`, `w / (w - sigma)` for a definite `A`, or `(w + sigma) / (w - sigma)`.

    Returns
    -------
    w : (k,) Array or ndarray
        In rising order.
    v : (n, k) Array or ndarray
        The eigenvectors, as columns.

    Raises
    ------
    ArpackNoConvergence
        If the restarts run out, or the operator gives an Inf or NaN.
    """
    A = as_square("A", A)
    n, M = A.shape[0], None if M is None else as_square("M", M, A.shape[0])
    k = as_count("k", k, 6)
    ncv = as_count("ncv", ncv, max(2 * k + 1, 20))
    if k > n or ncv <= k:
        raise ValueError(f"k must be from 1 to {n}, and below ncv, got k = {k} and ncv = {ncv}")
    if which not in _WHICH or mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"unknown which {which!r} or mode {mode!r}")
    if (OPinv if sigma is None else Minv) is not None or (M is None and Minv is not None):
        raise ValueError("OPinv needs sigma, and Minv needs M and no sigma")
    dtype, a = float_dtype(A, A if M is None else M), A._frozen()
    m: Function = Identity() if M is None else M._frozen()
    metric = None if M is None else m
    if sigma is None:
        operator = a if M is None else _then(a, _inverse(M, Minv, cg))
    else:
        shifted = A - sigma * (A**0 if M is None else M)
        factors = {"normal": m, "buckling": a, "cayley": lambda x: a(x) + sigma * m(x)}
        operator = _then(factors[mode], _inverse(shifted, OPinv, minres))
        metric = a if mode == "buckling" else metric

    lanczos = _Lanczos(operator, metric, rng, xp.empty((min(n, max(ncv, k + 4)) + 1, n), dtype))
    first = lanczos.random() if v0 is None else as_vector("v0", v0, n).astype(dtype)
    goal = _Goal(k, which, tol, as_count("maxiter", maxiter, 10 * n))
    w, v, has_converged = _search(lanczos, first, goal)
    if sigma is not None:
        w = sigma + 1 / w if mode == "normal" else sigma * (w + int(mode == "cayley")) / (w - 1)
    w, v = w[order := xp.argsort(w)], v[order].T
    if not has_converged:
        raise ArpackNoConvergence(f"eigsh: the restarts ran out with {w.size} of {k} values", w, v)

    if operator is not a and Minv is None and OPinv is None:  # Inner solves are inexact.
        probe, accuracy = lanczos.random(), max(tol, np.finfo(dtype).eps) ** 0.5
        size = norm(a(probe)) / norm(probe)
        for value, x in zip(w, v.T, strict=True):
            image = value * m(x)
            if not norm(a(x) - image) <= accuracy * (size * norm(x) + norm(image)):
                raise ArpackNoConvergence(_INNER_FAILURE)
    return (w, v) if return_eigenvectors else w


def _then(first: Function, second: Function) -> Function:
    return lambda x: second(first(x))


def _inverse(a: Any, given: Any, method: Any) -> Function:
    def solve(b: Array) -> Array:
        eps = np.finfo(b.dtype).eps
        x, info = method(a, b, rtol=eps, maxiter=100 * b.size)
        if info or not norm(a @ x - b) <= eps ** (1 / 3) * norm(b):
            raise ArpackNoConvergence(_INNER_FAILURE)
        return x

    return solve if given is None else as_square("the inverse", given, a.shape[0])._frozen()


class _Lanczos:
    """An orthonormal basis as rows, and the operator in it. The last row is the residual's."""

    def __init__(self, operator: Function, metric: Function | None, rng: Any, basis: Any) -> None:
        self.operator, self.metric, self.basis, self.size = operator, metric, basis, len(basis) - 1
        self._rng, self.dtype = xp.random.default_rng(0 if rng is None else rng), basis.real.dtype
        self.projected = xp.zeros((self.size + 1, self.size), self.dtype)  # its lower triangle
        self._kept = 0

    def random(self) -> Array:
        return random_vector(self._rng, self.basis.shape[1], self.basis.dtype)

    def _length(self, w: Array) -> Array:
        if self.metric is None:
            return norm(w)
        w, size = unit(w)
        return size * xp.sqrt(xp.vdot(w, self.metric(w)).real)

    def _append(self, j: int, w: Array) -> Any:
        """Make row j of what is new in w, and give its length, or None if there is nothing.

        A pass that removes much is repeated, by Daniel, Gragg, Kaufman and Stewart's test.
        """
        length = self._length(w)
        for _ in range(3):
            _, w = orthogonalized(w, self.basis[:j], self.metric)
            before, length = length, self._length(w)
            if length > 0.7 * before:
                self.basis[j] = w / length
                return length
        return None

    def start(self, j: int, w: Array) -> None:
        if self._append(j, w) is None and self._append(j, self.random()) is None:
            raise ArpackNoConvergence(_BREAKDOWN)

    def fill(self) -> None:
        for j in range(self._kept, self.size):
            neighbours = self.basis[j - 1 if j > self._kept else 0 : j + 1]
            parts, w = orthogonalized(self.operator(self.basis[j]), neighbours, self.metric)
            self.projected[j, j] = parts[-1].real
            if j + 1 == self.basis.shape[1]:
                break
            if (beta := self._append(j + 1, w)) is None:  # The Krylov space has ended.
                self.start(j + 1, self.random())
            else:
                self.projected[j + 1, j] = beta
        if not xp.isfinite(self.projected).all():
            raise ArpackNoConvergence(_BREAKDOWN)

    def restart(self, values: Array, vectors: Array, couplings: Any) -> None:
        """Keep these Ritz pairs."""
        self._kept = kept = values.size
        self.basis[:kept], self.basis[kept] = vectors.T @ self.basis[:-1], self.basis[-1]
        self.projected = xp.zeros_like(self.projected)
        self.projected[:kept, :kept], self.projected[kept, :kept] = xp.diag(values), couplings


class _Goal(NamedTuple):
    k: int
    which: str
    tol: float
    restarts: int  # for each search

    def sizes(self, values: Array) -> Array:
        return abs(values) if self.which in ("LM", "SM") else values

    def best_first(self, values: Array) -> Array:
        if self.which == "BE":  # They rise, and the upper end goes first.
            places = xp.arange(values.size)
            return xp.where(places % 2, places // 2, values.size - 1 - places // 2)
        return xp.argsort(self.sizes(values) * (1 if self.which[0] == "S" else -1))


def _search(lanczos: _Lanczos, first: Array, goal: _Goal) -> tuple[Array, Array, bool]:
    """The values and their vectors as rows, and whether they are all."""
    k, found = goal.k, None
    lanczos.start(0, first)
    for _ in range(goal.restarts + k):
        rivals = 0 if found is None else 2 if goal.which == "BE" else 1
        values, errors, is_done, has_converged = _converge(lanczos, goal, rivals)
        rows, sizes = lanczos.basis[:k], goal.sizes(values)
        order = xp.argsort(sizes)
        is_same = found is not None and (abs(sizes[order] - found) <= 2 * errors[order]).all()
        if is_same or not has_converged or lanczos.size == rows.shape[1]:
            return values[is_done], rows[is_done], has_converged
        found = sizes[order]
        lanczos.start(k, lanczos.random())
    return values, rows, False


def _converge(lanczos: _Lanczos, goal: _Goal, rivals: int) -> tuple[Array, Array, Array, bool]:
    """The k best values, their errors, which have converged, and whether the search has.

    The next few are their rivals. Those must be accurate enough to show that none is better.
    """
    k, size, eps = goal.k, lanczos.size, float(np.finfo(lanczos.dtype).eps)
    for left in reversed(range(goal.restarts)):
        lanczos.fill()
        values, vectors = xp.linalg.eigh(lanczos.projected[:-1])
        order, beta = goal.best_first(values), lanczos.projected[-1, -1]
        values, vectors = values[order], vectors[:, order]
        couplings, sizes = beta * vectors[-1], goal.sizes(values)
        bounds = xp.maximum(max(goal.tol, eps) * abs(values), size * eps * beta)
        gaps = abs(sizes[k : k + rivals, None] - sizes[:k]).min(1)
        bounds[k : k + rivals] = xp.maximum(bounds[k : k + rivals], math.sqrt(eps) * gaps)
        is_done = abs(couplings) <= bounds
        if (has_converged := bool(is_done[: k + rivals].all())) or not left:
            break
        kept = min((size + k + 1) // 2, size - 2)
        lanczos.restart(values[:kept], vectors[:, :kept], couplings[:kept])
    lanczos.restart(values[:k], vectors[:, :k], 0)
    return values[:k], (bounds + size * eps * abs(values))[:k], is_done[:k], has_converged
