"""Sums, means and extremes.

Shared parameters
-----------------
dtype : <accumulator>

Returns
-------
Array, ndarray or scalar
    `out` if it is passed. Else an Array for an Array, 0-d if no axis is left, and otherwise
    NumPy's array or scalar.
"""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, Output
from clblas_py.core.result_types import DTypeOption
from clblas_py.core.routine import reducing_routine
from clblas_py.core.shapes import ShapeLike
from clblas_py.functions.reduction import reduction


@reducing_routine
def sum(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The sum over all elements or along axes, as `numpy.sum`.

    Examples
    --------
    >>> x = clb.asarray([[1, 2], [3, 4]], "float32")
    >>> print(clb.sum(x, axis=0).get())
    [4. 6.]
    >>> float(clb.sum(x))  # a 0-d Array, until float waits for it
    10.0
    """
    return reduction(call, x, axis, dtype, out, keepdims)


@reducing_routine
def mean(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    dtype: DTypeOption = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The mean over all elements or along axes, as `numpy.mean`."""
    return reduction(call, x, axis, dtype, out, keepdims)


@reducing_routine
def min(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The least element, or NaN if there is one, as `numpy.min`."""
    return reduction(call, x, axis, None, out, keepdims)


@reducing_routine
def max(
    call: Call,
    x: ArrayLike,
    axis: ShapeLike | None = None,
    out: Output | None = None,
    keepdims: bool = False,
) -> Any:
    """The greatest element, or NaN if there is one, as `numpy.max`."""
    return reduction(call, x, axis, None, out, keepdims)
