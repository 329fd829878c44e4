"""Inner, Kronecker and cross products.

Shared parameters
-----------------
a, b : array_like
    The factors.
"""

import warnings

from numpy.lib.array_utils import normalize_axis_index

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.routine import routine
from clblas_py.functions.contraction import tensordot
from clblas_py.functions.joining import stack
from clblas_py.functions.views import moveaxis
from clblas_py.runtime.errors import users_stack_level

__all__ = ["cross", "inner", "kron"]


@routine
def inner(a: Array, b: Array, /) -> Array:
    """The sum of products over the last axis of each factor. Nothing is conjugated."""
    return scalar_if_0d(tensordot(a, b, (-1, -1))) if a.ndim and b.ndim else a * b


@routine
def kron(a: Array, b: Array) -> Array:
    """The Kronecker product, in which each element of `a` becomes that multiple of all of `b`.

    Examples
    --------
    >>> print(clb.kron(clb.asarray([1, 10]), [1, 2, 3]))
    [ 1  2  3 10 20 30]
    """
    if not a.ndim or not b.ndim:
        return a * b
    rank = max(a.ndim, b.ndim)
    outer, block = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = a.reshape([extent for n in outer for extent in (n, 1)])
    b = b.reshape([extent for n in block for extent in (1, n)])
    return (a * b).reshape([m * n for m, n in zip(outer, block, strict=True)])


@routine
def cross(
    a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross products of vectors of three elements. The other axes broadcast.

    As in NumPy, vectors of two are deprecated. They lack a third element that is zero, and the
    product of two such is only the third.

    Parameters
    ----------
    axisa, axisb, axisc : int
        The axis along which the vectors lie in `a`, in `b` and in the result.
    axis : int, optional
        It stands for all three of those.

    Examples
    --------
    >>> print(clb.cross(clb.asarray([1, 0, 0]), [0, 1, 0]))
    [0 0 1]
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    if not a.ndim or not b.ndim:
        raise ValueError(f"cross: a and b must not be scalars, got shapes {a.shape} and {b.shape}")
    dtype = promotion.common(a.device, a.dtype, b.dtype)
    a = moveaxis(a, normalize_axis_index(axisa, a.ndim, "axisa"), -1).astype(dtype, copy=False)
    b = moveaxis(b, normalize_axis_index(axisb, b.ndim, "axisb"), -1).astype(dtype, copy=False)
    m, n = a.shape[-1], b.shape[-1]
    if not {m, n} <= {2, 3}:
        raise ValueError(f"cross: the vectors must have 2 or 3 elements, got {m} and {n}")
    if 2 in (m, n):
        message = "cross: vectors of 2 elements are deprecated, as in NumPy; give them a third"
        warnings.warn(message, DeprecationWarning, stacklevel=users_stack_level())

    def minor(i: int, j: int) -> Array:
        if i >= m or j >= n:
            return -(a[..., j] * b[..., i])
        term = a[..., i] * b[..., j]
        return term - a[..., j] * b[..., i] if j < m and i < n else term

    if m == n == 2:
        return minor(0, 1)[...]
    result = stack([minor(1, 2), minor(2, 0), minor(0, 1)], axis=-1)
    return moveaxis(result, -1, normalize_axis_index(axisc, result.ndim, "axisc"))
