"""Finding and choosing elements.

Returns
-------
Array, ndarray or scalar
    An Array if any operand is one, else NumPy's. A passed `out` is returned itself.
"""

from typing import Any, cast

from numpy.typing import ArrayLike

from clblas_py.core import mapping, promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.routine import reducing_routine, routine
from clblas_py.core.shape_rules import reducing
from clblas_py.core.shapes import ShapeLike
from clblas_py.core.shortcuts import shortcut
from clblas_py.core.uploads import Streamed
from clblas_py.functions import indexing
from clblas_py.functions import ufunc_names as xp
from clblas_py.functions.creation import empty
from clblas_py.functions.mask_positions import positions
from clblas_py.functions.reduction import reduction
from clblas_py.functions.statistical import sum
from clblas_py.ops import reductions, ufuncs
from clblas_py.runtime.dtypes import BOOL, INT64

__all__ = [
    "argmax",
    "argmin",
    "argwhere",
    "count_nonzero",
    "extract",
    "flatnonzero",
    "nonzero",
    "where",
]


@shortcut(reducing, 1)
@reducing_routine
def argmin(
    call: Call,
    a: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first least element, or of the first NaN, as `numpy.argmin`.

    Parameters
    ----------
    axis : <one_axis>
    out : <indices_out>
    """
    return reduction(call, reductions.ARGMIN, a, axis, None, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def argmax(
    call: Call,
    a: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first greatest element, or of the first NaN, as `numpy.argmax`.

    Parameters
    ----------
    axis : <one_axis>
    out : <indices_out>

    Examples
    --------
    >>> print(clb.argmax(clb.asarray([[1, 7, 7], [9, 0, 2]]), axis=1))
    [1 0]
    """
    return reduction(call, reductions.ARGMAX, a, axis, None, out, keepdims)


@shortcut()
@routine
def where(
    call: Call, condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None
) -> Any:
    """`x` where the condition holds and `y` elsewhere, as `numpy.where`.

    Parameters
    ----------
    condition : array_like
        True where it is nonzero.
    x, y : array_like
        The values to choose from, which promote to one dtype. All three operands broadcast.
        Without them, the result is that of `nonzero`.

    Examples
    --------
    >>> x = clb.asarray([-1, 2, -3], "float32")
    >>> print(clb.where(x > 0, x, 0).get())
    [0. 2. 0.]
    """
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where: pass both x and y, or neither")
    given = {"condition": condition, "x": x, "y": y}
    inputs = [call.input_or_number(*named) for named in given.items()]
    dtype = promotion.numpy(call, inputs[1:])
    function = ufuncs.function("where", (BOOL, dtype, dtype, dtype))
    return call.result(mapping.computed(call, function, inputs))


@routine
def flatnonzero(a: Array) -> Array:
    """The places of the nonzero elements, counted in C order. The call waits for their number."""
    return Array(positions(a.astype(BOOL, copy=False)._view))


@routine
def nonzero(a: Array) -> tuple[Array, ...]:
    """A tuple of the nonzero elements' indices along each axis. The call waits for their number.

    Examples
    --------
    >>> print(*clb.nonzero(clb.asarray([[0, 5], [6, 0]])))
    [0 1] [1 0]
    """
    if not a.ndim:
        raise ValueError("nonzero: a must have at least one axis")
    return indexing.unravel(flatnonzero(a), a.shape)


@routine
def argwhere(a: Array) -> Array:
    """The indices of the nonzero elements, a row for each. The call waits for their number.

    Examples
    --------
    >>> clb.argwhere(clb.asarray([[0, 5], [6, 0]])).tolist()
    [[0, 1], [1, 0]]
    """
    places = flatnonzero(a)
    if a.ndim == 1:
        return places[:, None]
    columns = empty((a.ndim, places.size), INT64, device=a.device)
    for axis, indices in enumerate(indexing.unravel(places, a.shape)):
        columns[axis] = indices
    return columns.T


@routine
def extract(condition: Array, arr: Array) -> Array:
    """The elements where a condition holds, as a vector. The call waits for their number.

    Parameters
    ----------
    condition : array_like
        True where it is nonzero. It and `arr` are both taken in C order.
    """
    flat, places = arr.reshape(-1), flatnonzero(condition)
    return flat[places] if condition.size > arr.size else indexing.take_unchecked(flat, 0, places)


@routine
def count_nonzero(a: Streamed, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Array:
    """The number of nonzero elements, as int64.

    Examples
    --------
    >>> print(clb.count_nonzero(clb.asarray([0, 3, 4])))
    2
    """
    mask: Any = a if a.dtype == BOOL else xp.not_equal(a, 0)
    return cast("Array", sum(mask, axis, keepdims=keepdims))
