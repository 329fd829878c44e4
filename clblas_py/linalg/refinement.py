"""A solve in double precision from factors in single precision, as in LAPACK's `dsgesv`."""

import math
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange
from clblas_py.functions.creation_like import zeros_like
from clblas_py.functions.indexing import take_unchecked
from clblas_py.functions.searching import where
from clblas_py.linalg.stacks import block, new_flag, recorded, unit_scale
from clblas_py.ops.lapack import lu
from clblas_py.ops.lapack.blocks import substitute
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT64

SMALLEST_ORDER = 1024
_ROWS_PER_SIDE = 32  # With more right-hand sides, the residuals cost what the factors save.
_MOST_STEPS = 30
_SINGLE = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}
_EPSILON = float(np.finfo(FLOAT64).eps)


def solve(a: Array, b: Array) -> Array | None:
    """None if refinement would not pay, or doesn't converge."""
    count, n, sides = b.shape
    pays = count == 1 and n >= SMALLEST_ORDER and 0 < sides <= n // _ROWS_PER_SIDE
    if not pays or a.dtype not in _SINGLE:
        return None
    *factors, may_be_singular = _factor(a)
    if may_be_singular:
        return None
    x, residual, earlier = zeros_like(b), b, math.inf
    for _ in range(_MOST_STEPS):
        x, residual, worst = _refine(a, b, x, residual, *factors)
        if (error := float(worst)) <= 2 * _EPSILON or not error < earlier / 2:
            break
        earlier = error
    return x if error <= 8 * _EPSILON else None  # Rounding in the residual may stop it above 2.


@recorded
def _factor(a: Array) -> tuple[Array, ...]:
    """L and U, the order of their rows, the moduli of `a`, and whether a pivot is only noise.

    Rounding can make a singular matrix regular, and a consistent system would then converge.
    """
    single, n = a.astype(_SINGLE[a.dtype]), a.shape[1]
    factors, pivots = lu.getrf(block(single), new_flag(a)._view)
    order = arange(n, dtype=FLOAT32, device=a.device)  # A gather is faster than swaps in turn.
    lu.laswp(block(order[None, :, None]), pivots, range(n))
    moduli = abs(single)
    noise = moduli.max(axis=1) * (n * float(np.finfo(FLOAT32).eps) / 4)
    is_regular = (abs(Array(factors.diagonal.view)) > noise).all()
    return Array(factors.view), order.astype(INT64), moduli, ~is_regular


def _column_scales(x: Array) -> Array:
    """They keep each column within the range of single precision."""
    return unit_scale(abs(x).max(axis=1, keepdims=True))


@recorded
def _refine(
    a: Array, b: Array, x: Array, residual: Array, factors: Array, order: Array, moduli: Array
) -> tuple[Array, Array, Any]:
    """A better x, its residual, and its backward error.

    That is Oettli and Prager's, for each element. A norm would miss rows that are scaled small.
    """
    scales = _column_scales(residual)
    correction = take_unchecked((residual * scales).astype(factors.dtype), 1, order)
    substitute(block(factors), block(correction), lower=True, unit=True)
    substitute(block(factors), block(correction), lower=False)
    x = x + correction / scales
    residual, scales = b - a @ x, _column_scales(x)
    bound = moduli @ (abs(x) * scales).astype(FLOAT32) / scales + abs(b)
    errors = where(residual == 0, 0, where(xp.isinf(bound), math.nan, abs(residual) / bound))
    return x, residual, errors.max()
