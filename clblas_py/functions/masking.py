"""The argument `where` of ufuncs and reductions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clblas_py.core import mapping
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.call import Call, Output
from clblas_py.core.methods import package
from clblas_py.core.routine import publish
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import BOOL


def require_mask(routine: str, where: Any) -> None:
    if isinstance(where, Array | np.ndarray) and where.dtype != BOOL:
        raise TypeError(f"{routine}: where must hold bools, got {where.dtype}")


def mask_for(routine: str, where: Any, x: Array) -> Array:
    """`where` with the shape and the device of `x`."""
    require_mask(routine, where)
    return package.broadcast_to(package.asarray(where, BOOL, device=x.device), x.shape)  # type: ignore[no-any-return]


def masked_result(routine: str, result: Any, out: Any, where: Any, casting: Any) -> Any:
    """`out` once it has the result where the mask is true. With no `out`, the rest is 0."""
    require_mask(routine, where)
    if out is None:
        chosen = package.where(where, result, result.dtype.type(0))
        return scalar_if_0d(chosen) if isinstance(chosen, Array) else chosen[()]
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{routine}: with where, out must be a NumPy array or an Array")
    if not np.can_cast(result.dtype, out.dtype, casting):
        raise TypeError(f"{routine}: can't cast {result.dtype} to {out.dtype} by {casting!r}")
    return _copy_where(where, result, out)


def _copy(call: Call, where: ArrayLike, value: ArrayLike, out: Output) -> Any:
    inputs = [call.input_or_number("where", where), call.input("the result", value)]
    inputs.append(call.input("out", out))
    target = call.output("out", out, is_read=False)
    function = ufuncs.function("where", (BOOL, *[target.dtype] * 3))
    return mapping.apply(call, function, inputs, target)


_copy_where = publish(_copy, "where")
