"""The exponential's action, by Taylor series over short times, after Al-Mohy and Higham."""

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.sparse.construction import issparse
from clblas_py.sparse.linalg.iteration import (
    CONVERGED,
    State,
    first_of,
    iterate,
    random_vector,
    solver,
    unit,
)
from clblas_py.sparse.linalg.operators import Function, Matrix, as_square, float_dtype

_REACH = 4  # For a step of this norm, the terms cancel by a factor of e^4 at most.
_MOST_TERMS = 256
_POWERS = 16


@solver
def expm_multiply(
    A: Any,
    B: Any,
    start: float | None = None,
    stop: float | None = None,
    num: int | None = None,
    endpoint: bool | None = None,
    traceA: Any = None,
) -> Any:
    """`expm(A) @ B`, or `expm(t * A) @ B` at evenly spaced times. The work grows with the norm.

    Parameters
    ----------
    B : (n,) or (n, k) array_like or sparse array
        The vectors.
    start, stop, num, endpoint : optional
        The times, as for `linspace`.
    traceA : number, optional
        An operator's trace, or an estimate. Taking its mean from the diagonal often saves steps.

    Returns
    -------
    Array or ndarray
        It is dense, with the shape of `B`. Times are along a new first axis.
    """
    A = as_square("A", A)
    x = B.toarray() if issparse(B) else B
    x, n = xp.asarray(x), A.shape[0]
    if x.ndim not in (1, 2) or len(x) != n:
        raise ValueError(f"B must have {n} rows and one or two axes, got shape {x.shape}")
    x = x.astype(float_dtype(A, x))
    on_vectors = A._frozen()
    product = on_vectors if x.ndim == 1 else A.matmat
    if traceA is None:
        traceA = A.A.trace() if isinstance(A, Matrix) else 0
    mean = xp.asarray(traceA) / max(n, 1)
    mean = (mean if x.dtype.kind == "c" else mean.real).astype(x.dtype)
    rate = _growth(on_vectors, mean, n)

    def advanced(x: Array, time: float) -> Array:
        if not math.isfinite(rate * time):
            return x * math.nan
        steps = max(math.ceil(abs(time) * rate / _REACH), 1)
        step = xp.asarray(time / steps, x.real.dtype)
        for _ in range(steps):
            size, count = abs(x).max(0, initial=0), xp.ones_like(step)
            state = xp.zeros((), int), (x,), (x, size, count)
            status, (x,) = iterate(_add_term, (product, mean, step), state, _MOST_TERMS)
            if status != CONVERGED:
                raise LinAlgError("expm_multiply: the series did not converge")
            x = x * xp.exp(step * mean)
        return x

    if all(each is None for each in (start, stop, num, endpoint)):
        return advanced(x, 1)
    if start is None or stop is None:
        raise ValueError("times need both start and stop")
    times = np.linspace(start, stop, 50 if num is None else num, endpoint in (None, True))
    results = xp.empty((times.size, *x.shape), x.dtype)
    for index, time in enumerate(np.diff(times, prepend=0).tolist()):
        results[index] = x = advanced(x, time)
    return results


def _growth(product: Function, mean: Array, n: int) -> float:
    """How fast the powers of the shifted operator grow. If this is low, more terms are taken."""
    (x, _), largest = unit(random_vector(xp.random.default_rng(0), n, mean.dtype)), 0
    for _ in range(_POWERS):
        x, size = unit(product(x) - mean * x)
        largest = xp.maximum(largest, size)
    return float(largest)


def _add_term(
    A: Function, mean: Any, step: Any, total: Any, term: Any, old_size: Any, count: Any
) -> State:
    term = (A(term) - mean * term) * (step / count)
    total, size = total + term, abs(term).max(0, initial=0)
    matters = old_size + size > np.finfo(term.dtype).eps / 2 * abs(total).max(0, initial=0)
    return first_of((~matters.any(), CONVERGED)), (total,), (term, size, count + 1)
