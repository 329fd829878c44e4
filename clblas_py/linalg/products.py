"""Powers of matrices, and the small helpers of the array API's extension.

Shared parameters
-----------------
offset : int
    How far the diagonal lies above the main one.
"""

from typing import Any

from numpy.typing import DTypeLike

from clblas_py.core.array import Array
from clblas_py.core.routine import routine
from clblas_py.core.shapes import as_integer
from clblas_py.functions import contraction, products, views
from clblas_py.functions.composing import one_axis
from clblas_py.functions.grids import eye
from clblas_py.linalg.solvers import inv
from clblas_py.linalg.stacks import require_matrices


@routine
def matrix_power(a: Array, n: int) -> Array:
    """A whole power of a matrix, by repeated squaring.

    Parameters
    ----------
    a : <square>
    n : int
        The exponent. If it is negative, the matrix is inverted first.
    """
    require_matrices("matrix_power", a, square=True)
    if (exponent := as_integer("matrix_power", "n", n)) == 0:
        return views.broadcast_to(eye(a.shape[-1], dtype=a.dtype, device=a.device), a.shape).copy()
    power = base = inv(a) if exponent < 0 else a
    for digit in f"{abs(exponent):b}"[1:]:
        power = power @ power @ base if digit == "1" else power @ power
    return power.copy() if power is a else power


@routine
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross products of vectors of three elements.

    Parameters
    ----------
    x1, x2 : array_like
        Their other axes broadcast.
    axis : int
        The axis along which the vectors lie, in each operand and in the result.
    """
    if any(x.shape[one_axis("cross", x, axis)] != 3 for x in (x1, x2)):
        raise ValueError(
            "cross: input arrays must be (arrays of) 3-dimensional vectors, "
            f"got shapes {x1.shape} and {x2.shape}"
        )
    return products.cross(x1, x2, axis=axis)


@routine
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A read-only view of each matrix's diagonal."""
    return views.diagonal(x, offset, -2, -1)


@routine
def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Any:
    """The sum of each matrix's diagonal.

    Parameters
    ----------
    dtype : <accumulator>
    """
    return contraction.trace(x, offset, -2, -1, dtype)


@routine
def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of the products of each element of one vector with each of another.

    Parameters
    ----------
    x1, x2 : (m,) and (n,) array_like
        The vectors.
    """
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer: Input arrays must be one-dimensional, got {x1.shape}, {x2.shape}")
    return contraction.outer(x1, x2)
