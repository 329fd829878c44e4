"""The polar factor, by Nakatsukasa, Bai and Gygi's dynamically weighted Halley iteration (QDWH)."""

import math

import numpy as np

from clblas_py.core.array import Array
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import empty, zeros
from clblas_py.functions.grids import tril
from clblas_py.functions.reduction import euclidean_norm
from clblas_py.functions.views import broadcast_to, diagonal, writable_diagonal
from clblas_py.linalg.factored import cholesky_solution
from clblas_py.linalg.solvers import cholesky_of
from clblas_py.linalg.stacks import adjoint, block, normalized, recorded
from clblas_py.ops import philox
from clblas_py.ops.lapack import qr
from clblas_py.ops.lapack.blocks import multiply

_STABLE_WITH_CHOLESKY = 200  # Up to this weight c, I + c * X' * X is well conditioned.


def _weights(low: float) -> tuple[float, float, float]:
    """Of the step x * (a + b * x^2) / (1 + c * x^2) that takes all of [low, 1] nearest to 1."""
    gamma = (4 * (1 - low**2) / low**4) ** (1 / 3)
    root = math.sqrt(1 + gamma)
    a = root + math.sqrt(2 - gamma + 2 * (2 - low**2) / (low**2 * root))
    b = (a - 1) ** 2 / 4
    return a, b, a + b - 1


def _random_rotation(like: Array) -> qr.Reflectors:
    """Stewart's random orthogonal matrix, the same at each call."""
    count, n, _ = like.shape
    gaussian = empty((n, n), like.real.dtype, device=like.device)
    philox.generate(
        "normal", np.uint64(0), zeros((), "uint64", device=like.device)._view, gaussian._view
    )
    v = tril(gaussian)
    writable_diagonal(v, 0)[...] = abs(diagonal(v)) + euclidean_norm(v, 0)
    inverses = (v * v).sum(0, keepdims=True) / 2
    stacks = [
        block(broadcast_to(x.astype(like.dtype, copy=False), (count, *x.shape)))
        for x in (v, inverses)
    ]
    return qr.Reflectors(stacks[0], stacks[1])


@recorded
def polar_factor(matrix: Array) -> Array:
    """For square matrices: u @ vh, but for singular values that are lost in rounding.

    The steps are the same for any data, so none waits for the device. Their QR is stable only if
    the leading columns are as independent as any. Mixing the columns does that with no pivoting.
    """
    precision, x = np.finfo(matrix.dtype), normalized(matrix)[0]
    x /= xp.maximum(euclidean_norm(x, (1, 2), True), precision.tiny)
    _random_rotation(x).ormqr(block(x.mT))
    epsilon = float(precision.eps)
    low = epsilon / math.sqrt(matrix.shape[1])  # a bound for the singular values that matter
    while (1 - low) ** 2 > 2 * epsilon:
        a, b, c = _weights(low)
        quotient = (_by_qr if c > _STABLE_WITH_CHOLESKY else _by_cholesky)(x, c)
        quotient *= a - b / c
        x *= b / c
        x += quotient
        del quotient  # The next step needs the room.
        low *= (a + b * low**2) / (1 + c * low**2)
    if 1 - low > 4 * epsilon:  # A step of Newton and Schulz squares the error with two products.
        x = x @ _gram(x, 1.5, -0.5, lower=False)
    _random_rotation(x).ormqr(block(x.mT), adjoint=True)
    return x


def _by_qr(x: Array, c: float) -> Array:
    """x @ (I + c * x' * x)^-1, without the square that would lose its small singular values."""
    n = x.shape[1]
    q = block(x).new(2 * n, n)
    xp.multiply(x, math.sqrt(c), out=Array(q[:n, :].view))
    q[n:, :].set_identity()
    qr.geqrf(q, below=n).orgqr(q)
    quotient = q.new(n, n)
    multiply(1 / math.sqrt(c), q[:n, :], q[n:, :].H, 0, quotient)
    return Array(quotient.view)


def _gram(x: Array, shift: float, scale: float, lower: bool) -> Array:
    """shift * I + scale * x' * x."""
    gram = block(x).new(*block(x).shape)
    gram.set_identity(shift)
    multiply(scale, block(x).H, block(x), 1, gram, lower)
    return Array(gram.view)


def _by_cholesky(x: Array, c: float) -> Array:
    factor = cholesky_of(_gram(x, 1, c, lower=True))[0]
    return adjoint(cholesky_solution(factor, adjoint(x), True))
