"""Weighted averages, covariances and correlations.

Shared parameters
-----------------
observed : (n,) or (k, n) array_like
    The observations of one variable, or of one in each row.
y : array_like, optional
    Further variables, in the same form.
rowvar : bool
    Whether the variables are rows. If not, they are columns.
dtype : dtype, optional
    That of the result, by default at least float64.
"""

from typing import Any, cast

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import empty, full
from clblas_py.functions.manipulation import concatenate
from clblas_py.functions.views import atleast_2d, broadcast_to, diagonal, squeeze
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.layout import pick

__all__ = ["average", "corrcoef", "cov"]


def raise_if_any(mask: Array, kind: type[Exception], message: str) -> None:
    """It waits for the device. In a compiled function, it does so at each call."""

    def examine(found: Any) -> None:
        if found:
            raise kind(message)

    transfers.check(mask.any()._view, examine)


def aligned_weights(routine: str, a: Array, weights: Array, axis: Any) -> Array:
    """Weights for all elements or for some axes, as a view that broadcasts to the array."""
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError(f"{routine}: weights of shape {weights.shape} need an axis of {a.shape}")
    axes = as_axes(routine, axis, a.ndim)
    if weights.shape != pick(a.shape, axes):
        raise ValueError(
            f"{routine}: weights must have shape {a.shape} or {pick(a.shape, axes)}, "
            f"got {weights.shape}"
        )
    in_order = weights.transpose([axes.index(each) for each in sorted(axes)])
    return in_order.reshape([n if i in axes else 1 for i, n in enumerate(a.shape)])


@routine
def average(
    a: Array,
    axis: ShapeLike | None = None,
    weights: Array | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The mean, or the weighted mean. With weights, the call waits to check their sum.

    Parameters
    ----------
    weights : array_like, optional
        They have the shape of `a`, or that of its axes `axis`.
    returned : bool
        Whether to return a pair, of the average and the sum of the weights.

    Raises
    ------
    ZeroDivisionError
        If the weights sum to zero.

    Examples
    --------
    >>> print(clb.average(clb.asarray([1, 2, 4]), weights=[2, 1, 1]))
    2.0
    """
    if weights is None:
        mean = a.mean(axis, keepdims=keepdims)
        if not returned:
            return mean
        count = a.size / max(mean.size, 1)
        return mean, scalar_if_0d(full(mean.shape, count, mean.dtype, device=a.device))
    weights = aligned_weights("average", a, weights, axis)
    dtype = promotion.common(a.device, promotion.inexact(a.dtype, a.device), a.dtype, weights.dtype)
    total = weights.sum(axis, dtype, keepdims=keepdims)
    mean = xp.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / total
    raise_if_any(total == 0, ZeroDivisionError, "average: the weights sum to zero")
    return (mean, scalar_if_0d(broadcast_to(total, mean.shape).copy())) if returned else mean


@routine
def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Array | None = None,
    aweights: Array | None = None,
    *,
    dtype: Any = None,
) -> Array:
    """The matrix of the covariances of variables. With weights, the call waits to check them.

    Parameters
    ----------
    m : <observed>
    bias : bool
        Whether `ddof` is 0 by default, and not 1.
    ddof : int, optional
        What is taken from the number of observations before dividing by it.
    fweights : (n,) array_like of ints, optional
        How often each observation occurred.
    aweights : (n,) array_like, optional
        The relative importance of each observation.

    Examples
    --------
    >>> clb.cov(clb.asarray([[0, 1, 2], [4, 2, 0]])).tolist()
    [[1.0, -2.0], [-2.0, 4.0]]
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be an integer, got {ddof!r}")
    lost = int(not bias) if ddof is None else int(ddof)
    rows = _variables(m, y, rowvar, dtype)
    if not len(rows):
        return empty((0, 0), device=m.device)
    count = rows.shape[1]
    often, importance = (
        _observation_weights(name, given, count)
        for name, given in (("fweights", fweights), ("aweights", aweights))
    )
    if often is None or importance is None:
        weights = importance if often is None else often
    else:
        weights = often * importance

    scale: Any
    if weights is None:
        weighted = centred = rows - rows.mean(1, keepdims=True)
        scale = 1 / (count - lost) if count > lost else np.inf
    else:
        centred = (rows - average(rows, 1, weights, keepdims=True)).astype(rows.dtype, copy=False)
        weighted, total = centred * weights, weights.sum()
        each_lost = 1 if importance is None else (weights * importance).sum() / total
        scale = 1 / xp.maximum(total - lost * each_lost, 0)
    products = centred @ (weighted.conj() if rows.dtype.kind == "c" else weighted).T
    return cast("Array", squeeze(products * scale))


def _variables(m: Array, y: Array | None, rowvar: bool, dtype: Any) -> Any:
    """A matrix with one variable in each row."""
    given = [m] if y is None else [m, y]
    if any(each.ndim > 2 for each in given):
        raise ValueError(f"the variables may have 2 axes, got shapes {[x.shape for x in given]}")
    if dtype is None:
        dtype = promotion.common(m.device, np.float64, *(each.dtype for each in given))
    first, *second = (atleast_2d(each.astype(dtype, copy=False)) for each in given)
    first = first if rowvar or m.ndim == 1 else first.T
    if not second or not len(first):
        return first
    return concatenate([first, second[0] if rowvar or len(second[0]) == 1 else second[0].T])


def _observation_weights(name: str, given: Array | None, count: int) -> Array | None:
    if given is None:
        return None
    if name == "fweights" and given.dtype.kind == "f":
        raise_if_any(given != xp.rint(given), TypeError, "cov: fweights must be whole numbers")
    if given.shape != (count,):
        raise RuntimeError(f"cov: {name} must have shape {(count,)}, got {given.shape}")
    raise_if_any(given < 0, ValueError, f"cov: {name} must not be negative")
    return given.astype(given.device.default_float, copy=False)


@routine
def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True, *, dtype: Any = None) -> Array:
    """The matrix of Pearson's correlation coefficients of variables.

    Parameters
    ----------
    x : <observed>

    Examples
    --------
    >>> print(clb.corrcoef(clb.asarray([0, 1, 2]), [4, 2, 0]).round(3))
    [[ 1. -1.]
     [-1.  1.]]
    """
    covariances = cov(x, y, rowvar, dtype=dtype)
    if not covariances.ndim:
        return covariances / covariances
    deviations = xp.sqrt(diagonal(covariances).real)
    result = covariances / deviations[:, None] / deviations
    for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
        part.clip(-1, 1, out=part)  # Rounding may have taken it beyond.
    return result
