"""The QR decomposition."""

from typing import Any, Literal, NamedTuple

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions.grids import tril, triu
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.searching import where
from clblas_py.linalg.stacks import as_stack, block, for_all_sizes, recorded, restacked
from clblas_py.ops.lapack import qr as qr_ops
from clblas_py.ops.lapack.blocks import Block
from clblas_py.ops.lapack.teams import SMALL
from clblas_py.runtime.memory import pool

SHORTEST_SLAB = 1024
_FEWEST_SLABS = 16


class QRResult(NamedTuple):
    Q: Any
    R: Any


@long_routine
@for_all_sizes
def qr(a: Array, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> Any:
    """`Q` with orthonormal columns and an upper triangle `R`, with ``Q @ R == a``.

    Parameters
    ----------
    mode : {"reduced", "complete", "r", "raw"}
        With "reduced", `Q` has min(m, n) columns, and with "complete" it has m. "r" gives only
        `R`. "raw" gives LAPACK's reflectors and their factors, as NumPy does.

    Returns
    -------
    Q, R : Array or ndarray
        With LAPACK's signs.
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', got {mode!r}")
    stack = as_stack("qr", a, 3)
    if mode == "raw":
        return tuple(restacked(part, a) for part in _raw(stack))
    m, n = a.shape[-2:]
    q, r = qr_of(stack, {"r": 0, "reduced": min(m, n), "complete": m}[mode])
    return restacked(r, a) if mode == "r" else QRResult(restacked(q, a), restacked(r, a))


@recorded
def qr_of(a: Array, columns: int) -> tuple[Array, Array]:
    """Q has that many columns: none, min(m, n) or m."""
    count, m, n = a.shape
    pool.require(a.device, count * m * columns * a.dtype.itemsize)
    r_rows = max(min(m, n), columns)
    if a.size and max(m, n) <= SMALL:
        q, r = block(a).new(m, columns), block(a).new(r_rows, n)
        qr_ops.decompose_small(block(a), q, r)
        return Array(q.view), Array(r.view)
    if columns <= n and (slab := _slab_height(a)):
        return _by_slabs(a, columns, slab)
    reflectors, upper = _factor(a, r_rows)
    q = block(a).new(m, columns)
    reflectors.orgqr(q)
    return Array(q.view), upper


def _slab_height(a: Array) -> int:
    """Zero, unless the matrices are very tall."""
    height = max(SHORTEST_SLAB, 8 * a.shape[2])
    return height if a.size and a.shape[1] >= _FEWEST_SLABS * height else 0


@recorded
def triangularized(a: Array, b: Array) -> tuple[Array, Array]:
    """R and the first n rows of Q.H @ b, for one tall matrix. Q is never formed."""
    count, m, n = a.shape
    if count == 1 and (height := _slab_height(a)):
        top, slabs = m % height, m // height
        tops = triangularized(*(x[:, top:].reshape(slabs, height, x.shape[2]) for x in (a, b)))
        r, c = (x.reshape(1, slabs * n, x.shape[2]) for x in tops)
        return triangularized(concatenate([a[:, :top], r], 1), concatenate([b[:, :top], c], 1))
    (reflectors, r), c = _factor(a, n), b.copy()
    reflectors.ormqr(block(c), adjoint=True)
    return r, c[:, :n]


def reflect(reflectors: qr_ops.Reflectors, c: Array) -> None:
    """Overwrite c with Q @ c, for the Q of a condensed form, whose reflectors are conjugated."""
    _reflect(Array(reflectors.v.view), Array(reflectors.inverses.view), c)


@recorded
def _reflect(conjugates: Array, inverses: Array, c: Array) -> None:
    v = Block(conjugates._view, conjugated=conjugates.dtype.kind == "c")
    qr_ops.Reflectors(v, block(inverses)).ormqr(block(c))


def _factor(a: Array, r_rows: int) -> tuple[qr_ops.Reflectors, Array]:
    work = a.copy()
    return qr_ops.geqrf(block(work)), triu(work[:, :r_rows])


def _by_slabs(a: Array, columns: int, height: int) -> tuple[Array, Array]:
    """TSQR: slabs of rows are factored as a stack, and then their triangles together.

    The first n rows skip the first stage, which keeps the signs of the plain method.
    """
    count, m, n = a.shape
    top = n + (m - n) % height
    reflectors, triangles = _factor(a[:, top:].reshape(-1, height, n), n)
    inner, r = qr_of(concatenate([a[:, :top], triangles.reshape(count, -1, n)], axis=1), columns)
    q = Array(block(a).new(m, columns).view)
    if columns:
        slabs = q[:, top:].reshape(-1, height, n)
        q[:, :top], slabs[:, :n], slabs[:, n:] = inner[:, :top], inner[:, top:].reshape(-1, n, n), 0
        reflectors.ormqr(block(slabs))
        if count > 1:  # The slabs of several matrices are no view of q.
            q[:, top:] = slabs.reshape(count, -1, n)
    return q, r


def _raw(a: Array) -> tuple[Array, Any]:
    work, k = a.copy(), min(a.shape[1:])
    v, inverses, *_ = qr_ops.geqrf(block(work))
    packed = triu(work)
    packed[..., :k] += tril(Array(v.view), -1)
    return packed.mT, where(Array(v.diagonal.view) == 0, 0, 1 / Array(inverses.view))[:, 0]
