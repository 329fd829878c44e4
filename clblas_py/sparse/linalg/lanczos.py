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
from clblas_py.sparse.linalg.iteration import as_count, as_vector, norm, orthogonalized, solver
from clblas_py.sparse.linalg.operators import Function, Identity, as_square, float_dtype

_WHICH = ("LM", "SM", "LA", "SA", "BE")


@documented
class ArpackNoConvergence(RuntimeError):
    """`eigsh` or `svds` failed. Its `eigenvalues` and `eigenvectors` are those that converged."""

    eigenvalues: Any = None
    eigenvectors: Any = None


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
        The most restarts, by default 10 n.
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
    dtype, a = float_dtype(A, M or A), A._frozen()
    m: Function = Identity() if M is None else M._frozen()
    metric = a if sigma is not None and mode == "buckling" else M and m

    def operator(x: Array) -> Array:
        if sigma is None:
            return inverse(a(x))
        return inverse(m(x) if mode == "normal" else a(x) + (mode == "cayley") * sigma * m(x))

    if sigma is None:
        inverse = m if M is None else _inverse(M, Minv, cg)
    else:
        inverse = _inverse(A - sigma * (M or A**0), OPinv, minres)
    rng = xp.random.default_rng(0 if rng is None else rng)
    size = min(n, max(ncv, k + 4))
    search = _Search(operator, metric, rng, xp.empty((size + 1, n), dtype))
    first = search.random() if v0 is None else as_vector("v0", v0, n).astype(dtype)
    w, v, has_converged = search.run(first, k, which, tol, as_count("maxiter", maxiter, 10 * n))

    if sigma is not None and mode == "normal":
        w = sigma + 1 / w
    elif sigma is not None:
        w = sigma * (w + (mode == "cayley")) / (w - 1)
    w, v = w[order := xp.argsort(w)], v[order].T
    if not has_converged:
        error = ArpackNoConvergence(f"eigsh: no convergence, with {w.size} of {k} values found")
        error.eigenvalues, error.eigenvectors = w, v
        raise error
    return (w, v) if return_eigenvectors else w


def _inverse(a: Any, given: Any, method: Any) -> Function:
    def solve(b: Array) -> Array:
        x, info = method(a, b, rtol=np.finfo(b.dtype).eps, maxiter=100 * b.size)
        if info:
            raise ArpackNoConvergence("eigsh: an inner solve failed; pass Minv or OPinv")
        return x

    return solve if given is None else as_square("the inverse", given, a.shape[0])._frozen()


class _Search(NamedTuple):
    operator: Function
    metric: Function | None  # the matrix of the inner product
    rng: Any
    basis: Any  # Its rows are orthonormal, and the last is the residual's direction.

    def random(self) -> Array:
        n = self.basis.shape[1]
        return self.rng.random(n, self.basis.real.dtype).astype(self.basis.dtype) - 0.5

    def append(self, j: int, w: Array, size: Array, first: int = 0) -> tuple[Array, Array]:
        """Make row j of what is new in w. The results are its parts along the last row and that.

        But for rounding errors beside `size`, w has no part along the rows before `first`. Where
        the Krylov space ends, noise at the level of those errors keeps the basis growing.
        """
        noise = float(np.finfo(w.dtype).eps) * 4 / math.sqrt(w.size)
        w = w / xp.where(size == 0, 1, size) + noise * self.random()
        parts, w = orthogonalized(w, self.basis[first:j], self.metric)
        for _ in range(2):
            _, w = orthogonalized(w, self.basis[:j], self.metric)
        rest = xp.sqrt(xp.vdot(w, w if self.metric is None else self.metric(w)).real)
        self.basis[j] = w / rest
        return size * parts[-1:].real, size * rest

    def run(
        self, first: Array, k: int, which: str, tol: float, restarts: int
    ) -> tuple[Array, Array, bool]:
        """The values and their vectors as rows, and whether they are all."""
        basis, size = self.basis, len(self.basis) - 1
        projected, eps = xp.zeros((size, size), basis.real.dtype), np.finfo(basis.dtype).eps
        self.append(0, first, norm(first))
        kept, found, largest = 0, None, xp.zeros((), basis.real.dtype)
        for _ in range(restarts):
            for j in range(kept, size):
                largest = xp.maximum(largest, norm(w := self.operator(basis[j])))
                alpha, beta = self.append(j + 1, w, largest, (j - 1) * (j > kept))
                projected[j : j + 1, j], projected[j + 1 : j + 2, j] = alpha, beta
            if not xp.isfinite(projected).all():
                raise ArpackNoConvergence("eigsh: an Inf or NaN occurred, or M is not definite")
            values, vectors = xp.linalg.eigh(projected)
            sizes = abs(values) if which in ("LM", "SM") else values
            order = _best_first(sizes, which)
            values, sizes, vectors = values[order], sizes[order], vectors[:, order]
            couplings = beta * vectors[-1]
            bounds = xp.maximum(tol * abs(values), size * eps * abs(values).max())
            is_done = abs(couplings) <= bounds
            if size == basis.shape[1]:
                return values[:k], vectors[:, :k].T @ basis[:-1], True

            # The next pairs must be accurate enough to show that nothing better lies among them.
            gaps = abs(sizes[k : k + 1 + (which == "BE"), None] - sizes[:k]).min(1)
            is_apart = abs(couplings[k : k + gaps.size]) <= math.sqrt(eps) * gaps
            is_settled = is_done[:k].all() and (
                found is None or (is_done[k : k + gaps.size] | is_apart).all()
            )
            kept = k if is_settled else min((size + k + 1) // 2, size - 2)
            basis[:kept] = vectors[:, :kept].T @ basis[:-1]
            projected = xp.diag(xp.where(xp.arange(size) < kept, values, 0))
            if not is_settled:
                basis[kept], projected[kept, :kept] = basis[-1], couplings[:kept]
                continue
            best, found = found, xp.sort(sizes[:k])
            if best is not None and (abs(found - best) <= 2 * bounds[:k].max()).all():
                return values[:k], basis[:k], True
            self.append(k, w := self.random(), norm(w))
        return values[:k][is_done[:k]], basis[:k][is_done[:k]], False


def _best_first(sizes: Array, which: str) -> Array:
    if which == "BE":  # They rise, and the upper end goes first.
        places = xp.arange(sizes.size)
        return xp.where(places % 2, places // 2, sizes.size - 1 - places // 2)
    return xp.argsort(sizes if which[0] == "S" else -sizes)
