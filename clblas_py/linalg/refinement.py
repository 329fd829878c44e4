"""A solve in double precision from factors in single precision, as in LAPACK's `dsgesv`.

A few small singular values are enough to stall plain refinement. From then on each step also
minimizes the residual over the earlier corrections. That is GCR, which has GMRES's iterates, with
the factors as its preconditioner.
"""

import math
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import arange, zeros
from clblas_py.functions.creation_like import zeros_like
from clblas_py.functions.indexing import take_unchecked
from clblas_py.functions.reduction import euclidean_norm
from clblas_py.functions.searching import where
from clblas_py.linalg.stacks import block, new_flag, recorded, unit_scale
from clblas_py.ops.lapack import lu
from clblas_py.ops.lapack.blocks import substitute
from clblas_py.ops.level3.formats import DOUBLE
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT64

SMALLEST_ORDER = 1024
_WITH_TENSOR_CORES = 9  # So many times that order is needed if they do float64.
_ROWS_PER_SIDE = 32  # With more right-hand sides, the residuals cost what the factors save.
_MOST_STEPS = 40
_PATIENCE = 4  # steps in which the error must halve
_DEPTH = 12  # corrections that are remembered
_SINGLE = {FLOAT64: FLOAT32, COMPLEX128: COMPLEX64}
_EPSILON = float(np.finfo(FLOAT64).eps)
_NOISE = 8 * _EPSILON  # Below this error, the difference of two residuals says nothing.


def solve(a: Array, b: Array) -> Array | None:
    """None if refinement would not pay, or doesn't converge."""
    count, n, sides = b.shape
    pays = count == 1 and n >= _smallest_order(a.device.specs) and 0 < sides <= n // _ROWS_PER_SIDE
    if not pays or a.dtype not in _SINGLE:
        return None
    *factors, may_be_singular = _factor(a)
    if may_be_singular:
        return None
    x, residual, errors, space = zeros_like(b), b, [math.inf] * _PATIENCE, None
    for _ in range(_MOST_STEPS):
        trial, remainder, bound, worst = _refine(a, b, x, residual, *factors)
        error = float(worst)
        # Rounding in the residual may stop the error above 2 epsilons.
        if error <= 2 * _EPSILON or errors[-1] / 2 <= error <= _NOISE:
            return trial
        if not error < max(errors[-_PATIENCE:]) / 2:
            break
        if space is None and error > errors[-1] / 16:
            space = (unit_scale(bound), *zeros((2, _DEPTH, *b.shape[1:]), b.dtype, device=b.device))
        if space is None or error <= _NOISE:
            x, residual = trial, remainder
        else:
            x, residual = _minimize(x, residual, trial, remainder, *space)
        errors.append(error)
    return None


def _smallest_order(specs: Specs) -> float:
    """More cores shorten the factorization, but not the many launches of the steps."""
    if specs.is_cpu:
        return SMALLEST_ORDER * math.sqrt(specs.compute_units)
    return SMALLEST_ORDER * (_WITH_TENSOR_CORES if DOUBLE.pays_on(specs) else 1)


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
) -> tuple[Array, Array, Array, Any]:
    """A better x, its residual, the scale of that, and the backward error.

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
    return x, residual, bound, errors.max()


@recorded
def _minimize(
    x: Array,
    residual: Array,
    trial: Array,
    remainder: Array,
    weights: Array,
    corrections: Array,
    images: Array,
) -> tuple[Array, Array]:
    """Add the step from x to the trial to the space, and return the best x in it, and its residual.

    `images` are orthonormal, and are `weights * (a @ corrections)`. The oldest pair is dropped.
    """
    correction, image = trial - x, (residual - remainder) * weights
    overlaps = (images.conj() * image).sum(1, keepdims=True)
    correction -= (overlaps * corrections).sum(0)
    image -= (overlaps * images).sum(0)
    norms = euclidean_norm(image, 1, True)
    corrections[1:], images[1:] = corrections[:-1], images[:-1]
    corrections[:1], images[:1] = (where(norms > 0, v / norms, 0) for v in (correction, image))
    shares = (images.conj() * (residual * weights)).sum(1, keepdims=True)
    return x + (shares * corrections).sum(0), residual - (shares * images).sum(0) / weights
