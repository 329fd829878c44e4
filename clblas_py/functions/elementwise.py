"""NumPy's ufuncs on Arrays, which also serve their operators."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clblas_py.core import mapping
from clblas_py.core.array import COUNTERPARTS, Array
from clblas_py.core.mapping import Input
from clblas_py.ops import ufuncs
from clblas_py.ops.elementwise import Function
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64, DType, available
from clblas_py.runtime.memory.view import View


def apply(
    ufunc: np.ufunc,
    *values: Any,
    out: Any = None,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
    **others: Any,
) -> Array:
    name = ufunc.__name__
    if others:
        raise TypeError(f"{name}: Arrays take out, dtype and casting, got {', '.join(others)}")
    target = mapping.as_output(name, out)
    device = mapping.common_device(name, (*values, target))
    inputs = [mapping.as_input(name, value, device) for value in values]
    if ufunc in ufuncs.COMPARISONS:
        inputs = [_comparable(*inputs), _comparable(*inputs[::-1])]
    kinds: list[Any] = [getattr(each, "dtype", type(each)) for each in inputs]
    wanted = None if dtype is None else np.dtype(dtype)
    stored = None if target is None else target.dtype
    function = _resolve(ufunc, device, wanted, casting, *kinds, stored)
    if ufunc is np.power and function.dtypes[1].kind == "i":
        exponent: Any = values[1]
        if not isinstance(exponent, Array) and np.any(np.less(exponent, 0)):
            raise ValueError("power: integers can't be raised to negative integer powers")
    if ufunc is np.power and (shortcut := _power_shortcut(function.dtypes[0], inputs[1])):
        function, inputs = ufuncs.function(shortcut, function.dtypes[1:]), inputs[:1]
    return mapping.run(name, function, inputs, device, target)


def _power_shortcut(dtype: DType, exponent: Input) -> str | None:
    """The ufunc that NumPy's float32 and float64 loops of `power` use for a scalar exponent.

    Its results differ from pow's in rounding, and for the square roots of -0 and -inf.
    """
    if dtype not in (FLOAT32, FLOAT64) or isinstance(exponent, View):
        return None
    return {-1: "reciprocal", 0.5: "sqrt", 1: "positive"}.get(float(dtype.type(exponent)))


def power_operator(base: Any, exponent: Any, out: Array | None = None) -> Array:
    """`base ** exponent`, which in NumPy is another ufunc for three of Python's own numbers."""
    if type(exponent) is int and exponent == 2:
        return apply(np.square, base, out=out)
    if type(exponent) is int and exponent == -1 and base.dtype.kind in "fc":
        return apply(np.reciprocal, base, out=out)
    if type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc":
        return apply(np.sqrt, base, out=out)
    return apply(np.power, base, exponent, out=out)


def _comparable(value: Input, other: Input) -> Input:
    """A Python int that the other's dtype can't hold is beyond all its values, like infinity."""
    if type(value) is int and isinstance(other, View) and other.dtype.kind in "iu":
        limits = np.iinfo(other.dtype)
        if limits.min <= value <= limits.max:
            return other.dtype.type(value)  # type: ignore[no-any-return]
        return np.float32(np.inf if value > 0 else -np.inf)
    return value


@functools.lru_cache(maxsize=1024, typed=True)  # the dtype float64 equals the type float
def _resolve(
    ufunc: np.ufunc, device: Device, dtype: DType | None, casting: Any, *kinds: Any
) -> Function:
    """NumPy chooses the loop, and raises its own errors where there is none or a cast is unsafe."""
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        device.require_dtype(dtype, ufunc.__name__)
        options["signature"] = (*[None] * ufunc.nin, dtype)
    resolved = ufunc.resolve_dtypes(kinds, **options)
    loop = tuple(available(each, device.specs.fp64) for each in resolved)
    for each in loop:
        device.require_dtype(each, ufunc.__name__)
    return ufuncs.function(ufunc.__name__, loop)


COUNTERPARTS.update({ufunc: functools.partial(apply, ufunc) for ufunc in ufuncs.SUPPORTED})
COUNTERPARTS[operator.pow] = power_operator
