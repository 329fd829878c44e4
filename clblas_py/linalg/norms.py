"""Norms and condition numbers.

Shared parameters
-----------------
matrix_order : {"fro", "nuc", 1, -1, 2, -2, inf, -inf}
    Frobenius's norm, the sum of the singular values, or the largest or the smallest of: the column
    sums (1), the singular values (2) or the row sums (inf).
"""

import math
from typing import Any

from numpy.linalg import LinAlgError

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.routine import routine
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.reduction import euclidean_norm
from clblas_py.functions.searching import where
from clblas_py.functions.views import expand_dims, moveaxis
from clblas_py.linalg.singular_values import svdvals
from clblas_py.linalg.solvers import solution_of
from clblas_py.linalg.stacks import (
    as_stack,
    common_dtype,
    in_double,
    require_matrices,
    restacked,
    unit_scale,
)
from clblas_py.runtime.dtypes import real_of

Order = float | str | None


def _moduli(x: Array) -> Array:
    return abs(x if x.dtype.kind in "fc" else x.astype(common_dtype("norm", x)))


def _extreme(sizes: Any, order: float, axis: Any, keepdims: bool = False) -> Any:
    """The largest for a positive order, which is zero if there are none. Else the smallest."""
    reduce = sizes.min if order < 0 else sizes.max if sizes.size else sizes.sum
    return reduce(axis, keepdims=keepdims)


@routine
def vector_norm(
    x: Array, /, *, axis: ShapeLike | None = None, keepdims: bool = False, ord: float = 2
) -> Any:
    """The norm of all elements, or of those along some axes.

    Parameters
    ----------
    x : array_like
        Of any shape.
    ord : float
        The p of ``sum(abs(x) ** p) ** (1 / p)``. 0 counts the nonzero elements, and inf and -inf
        give the largest and the smallest modulus. For 2, no square overflows or underflows.
    """
    if isinstance(ord, str):
        raise ValueError(f"vector_norm: Invalid norm order {ord!r} for vectors")
    if ord is None or ord == 2:
        return euclidean_norm(x, axis, keepdims)
    sizes = _moduli(x)
    if math.isinf(ord):
        return _extreme(sizes, ord, axis, keepdims)
    if ord == 0:
        return (sizes != 0).sum(axis, keepdims=keepdims).astype(sizes.dtype)
    if ord == 1:
        return sizes.sum(axis, keepdims=keepdims)
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


@routine
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Order = "fro") -> Any:
    """The norm of each matrix.

    Parameters
    ----------
    ord : <matrix_order>
    """
    require_matrices("matrix_norm", x)
    result: Any
    if ord in (None, "fro", "f"):
        result = euclidean_norm(x, (-2, -1))
    elif ord == "nuc":
        result = svdvals(x).sum(-1)
    elif isinstance(ord, str) or ord is None or abs(ord) not in (1, 2, math.inf):
        raise ValueError(f"matrix_norm: Invalid norm order {ord!r} for matrices")
    else:
        sizes = svdvals(x) if abs(ord) == 2 else _moduli(x).sum(-2 if abs(ord) == 1 else -1)
        result = _extreme(sizes, ord, -1)
    return result[..., None, None] if keepdims else result


@routine
def norm(x: Array, ord: Order = None, axis: ShapeLike | None = None, keepdims: bool = False) -> Any:
    """The norm of vectors along one axis, or of matrices along two.

    Parameters
    ----------
    x : array_like
        Of any shape.
    ord : float or str, optional
        As for `vector_norm` or `matrix_norm`. By default the root of the sum of squares.
    axis : int or pair of ints, optional
        By default all axes. With an `ord`, there must be one or two.
    """
    axes = tuple(range(x.ndim)) if axis is None else as_axes("norm", axis, x.ndim)
    if ord is None and (axis is None or len(axes) == 2):
        return euclidean_norm(x, axes, keepdims)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: Improper number of dimensions; expected 1 or 2, got axes {axes}")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axes) if keepdims else result


@routine
def cond(x: Array, p: Order = None) -> Any:
    """The norm of a matrix times that of its inverse. It is Inf for a singular one.

    Parameters
    ----------
    p : <matrix_order>
    """
    if 0 in x.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    dtype = common_dtype("cond", x)
    return _condition(in_double(x, dtype), p).astype(real_of(dtype), copy=False)


def _condition(x: Array, p: Order) -> Array:
    if p in (None, 2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return scalar_if_0d(where(xp.isnan(ratio), math.inf, ratio))
    stack = as_stack("cond", x, 3, square=True)
    stack = stack * unit_scale(abs(stack).max(axis=(1, 2), keepdims=True))  # for a finite inverse
    inverse = solution_of(stack)[0]
    is_singular = ~xp.isfinite(inverse).all((1, 2))
    ratio = matrix_norm(stack, ord=p) * matrix_norm(where(xp.isfinite(inverse), inverse, 0), ord=p)
    ratio = where(xp.isnan(stack).any((1, 2)), math.nan, where(is_singular, math.inf, ratio))
    return restacked(ratio, x)
