"""Finding and choosing elements."""

from typing import Any

from numpy.typing import ArrayLike

from clblas_py.core import mapping, promotion
from clblas_py.core.call import Call, Output
from clblas_py.core.routine import routine
from clblas_py.functions.reduction import reduction
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import BOOL


@routine
def argmin(
    call: Call,
    x: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first least element, or of the first NaN, as `numpy.argmin`."""
    return reduction(call, x, axis, None, out, keepdims)


@routine
def argmax(
    call: Call,
    x: ArrayLike,
    axis: int | None = None,
    out: Output | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The index of the first greatest element, or of the first NaN, as `numpy.argmax`."""
    return reduction(call, x, axis, None, out, keepdims)


@routine
def where(call: Call, condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Any:
    """`x` where the condition holds and `y` elsewhere, as `numpy.where`."""
    given = {"condition": condition, "x": x, "y": y}
    inputs = [call.input_or_number(*named) for named in given.items()]
    dtype = promotion.numpy(call, inputs[1:])
    return mapping.apply(call, ufuncs.function("where", (BOOL, dtype, dtype, dtype)), inputs)
