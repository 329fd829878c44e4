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
from clblas_py.functions.reduction import reduction
from clblas_py.functions.statistical import sum
from clblas_py.ops import reductions, ufuncs
from clblas_py.runtime.dtypes import BOOL

__all__ = ["argmax", "argmin", "count_nonzero", "flatnonzero", "nonzero", "where"]


@shortcut(reducing, 1)
@reducing_routine
def argmin(
    call: Call,
    x: ArrayLike,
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
    return reduction(call, reductions.ARGMIN, x, axis, None, out, keepdims)


@shortcut(reducing, 1)
@reducing_routine
def argmax(
    call: Call,
    x: ArrayLike,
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
    """
    return reduction(call, reductions.ARGMAX, x, axis, None, out, keepdims)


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
    given = {"condition": condition, "x": x, "y": y}
    inputs = [call.input_or_number(*named) for named in given.items()]
    dtype = promotion.numpy(call, inputs[1:])
    function = ufuncs.function("where", (BOOL, dtype, dtype, dtype))
    return call.result(mapping.computed(call, function, inputs))


@routine
def flatnonzero(x: Array, /) -> Array:
    """The places of the nonzero elements, counted in C order. The call waits for their number."""
    return Array(indexing.positions(x.astype(BOOL, copy=False)._view))


@routine
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """A tuple of the nonzero elements' indices along each axis. The call waits for their number."""
    if not x.ndim:
        raise ValueError("nonzero: x must have at least one axis")
    return indexing.unravel(flatnonzero(x), x.shape)


@routine
def count_nonzero(
    x: Streamed, /, axis: ShapeLike | None = None, *, keepdims: bool = False
) -> Array:
    """The number of nonzero elements, as int64."""
    mask: Any = x if x.dtype == BOOL else xp.not_equal(x, 0)
    return cast("Array", sum(mask, axis, keepdims=keepdims))
