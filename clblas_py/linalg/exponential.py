"""The matrix exponential, by a Taylor polynomial with scaling and squaring.

Unlike Padé's approximant, that takes only products. The squarings carry exp(a) - I for as long as
the diagonal stays near 1, so a small part of `a` keeps its digits however far it is scaled down.
"""

import math
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.routine import long_routine
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import ones
from clblas_py.functions.searching import where
from clblas_py.functions.views import writable_diagonal
from clblas_py.linalg.stacks import as_stack, block, in_double, recorded, restacked, unit_scale
from clblas_py.ops.lapack import hessenberg

_POWERS = 4  # Paterson and Stockmeyer's scheme keeps so many.
# By the bytes of a real: the degree, and Al-Mohy and Higham's largest norm for it.
_TAYLOR = {4: (12, 1.46), 8: (20, 1.43)}
_MOST_SAVED_SQUARINGS = 8  # Beyond them, powers that have underflowed could matter.
_MOST_SINGLE_SQUARINGS = 6  # Each may double the error.
_MOST_UNBALANCED_SQUARINGS = 32  # Scaling down much further could make small elements underflow.


@long_routine
def expm(A: Array) -> Array:
    """The exponential of a square matrix, as in `scipy.linalg`.

    The call waits for the norms. A matrix with an Inf or NaN gives NaN.

    Parameters
    ----------
    A : <square>

    Examples
    --------
    >>> clb.linalg.expm(clb.asarray([[0, 3], [0, 0]], "float32")).tolist()
    [[1.0, 3.0], [0.0, 1.0]]
    """
    A = A.reshape(1, 1) if A.size == 1 and A.ndim < 2 else A
    a = as_stack("expm", A, 3 + _POWERS, square=True)
    if not a.size:
        return restacked(a.copy(), A)
    return restacked(_exponential(a), A)


def _exponential(a: Array, is_balanced: bool = False) -> Array:
    excess, squarings = _approximation(a)
    most = int(squarings.max())
    if most > _MOST_SINGLE_SQUARINGS and (wide := in_double(a, a.dtype)) is not a:
        return _exponential(wide).astype(a.dtype)
    if most > _MOST_UNBALANCED_SQUARINGS and not is_balanced:
        balanced = a.copy()
        scales = Array(hessenberg.gebal(block(balanced))[1])
        return _exponential(balanced, True) * (scales[:, :, None] / scales[:, None, :])
    units = ones(a.shape[:2], squarings.dtype, device=a.device)
    for turn in range(most):
        excess, units = _squared(excess, units, squarings, float(turn))
    writable_diagonal(excess, 0, 1, 2)[...] += units
    return excess


def _norm(a: Any) -> Any:
    return abs(a).sum(1, keepdims=True).max(2, keepdims=True)


@recorded
def _approximation(a: Array) -> tuple[Array, Array]:
    """exp(a / 2^s) - I, and s."""
    degree, reach = _TAYLOR[a.real.itemsize]
    scale: Any = unit_scale(abs(a).max(axis=(1, 2), keepdims=True))
    powers = [a * scale]
    for _ in range(_POWERS - 1):
        powers.append(powers[-1] @ powers[0])
    # The series grows as the powers do, which is often far more slowly than the norm says.
    norm = _norm(powers[0])
    growth = xp.maximum(_norm(powers[2]) ** (1 / 3), _norm(powers[3]) ** (1 / 4))
    growth = xp.maximum(growth, norm / 2**_MOST_SAVED_SQUARINGS)
    needed = xp.ceil(xp.log2(growth / reach) - xp.log2(scale))
    squarings = where(xp.isfinite(needed), xp.maximum(needed, 0), 0)
    factor = xp.ldexp(1 / scale, -squarings.astype("int32"))
    factor = where(xp.isfinite(norm), factor, math.nan)
    factors = [factor]
    for _ in range(_POWERS - 1):
        factors.append(factors[-1] * factor)

    def terms(done: int) -> Any:
        weights = (each / math.factorial(done + k) for k, each in enumerate(factors, 1))
        first, *others = [w * power for w, power in zip(weights, powers, strict=True)][::-1]
        return sum(others, first)

    excess = terms(degree - _POWERS)
    for done in range(degree - 2 * _POWERS, -1, -_POWERS):
        excess = (powers[-1] @ excess) * factors[-1] + terms(done)
    return excess, squarings


@recorded
def _squared(excess: Array, units: Array, squarings: Array, turn: float) -> tuple[Array, Array]:
    """The matrix is `excess` plus a diagonal of `units`, which are ones and zeros.

    An element gives up its one when it has shrunk, since the sum would then cancel.
    """
    square = excess @ excess + (units[:, :, None] + units[:, None, :]) * excess
    excess = where(turn < squarings, square, excess)
    diagonal = writable_diagonal(excess, 0, 1, 2)
    given_up = units * (abs(diagonal + 1) < 0.5)
    diagonal += given_up
    return excess, units - given_up
