"""NumPy's ufuncs on Arrays, which also serve their operators.

Shared parameters
-----------------
x1, x2 : array_like
    The inputs, which broadcast.
dtype : dtype, optional
    The dtype to compute in. By default the inputs promote as in NumPy 2.
casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
    Which conversions of the inputs, and to `out`, are allowed.
"""

import functools
import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import mapping, promotion
from clblas_py.core.array import Array
from clblas_py.core.call import Call, Output
from clblas_py.core.manual import documented
from clblas_py.core.operand import Operand
from clblas_py.core.result_types import Composed
from clblas_py.core.routine import publish
from clblas_py.ops import reduce, ufuncs
from clblas_py.runtime.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, DType
from clblas_py.runtime.programs.variables import decide, derive

# NumPy's float32 and float64 loops of `power` use these for a scalar exponent. Their results differ
# from pow's in rounding, and for the square roots of -0 and -inf.
_POWER_SHORTCUTS = {-1: "reciprocal", 0.5: "sqrt", 1: "positive"}


def _unary(
    ufunc: np.ufunc,
    call: Call,
    x: ArrayLike,
    /,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Any:
    return _apply(ufunc, call, (x,), out, dtype, casting)


def _binary(
    ufunc: np.ufunc,
    call: Call,
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Output | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Any:
    return _apply(ufunc, call, (x1, x2), out, dtype, casting)


def _apply(
    ufunc: np.ufunc,
    call: Call,
    values: tuple[ArrayLike, ...],
    out: Output | None,
    dtype: DTypeLike | None,
    casting: str,
) -> Any:
    inputs = [call.input_or_number(f"x{i}", value) for i, value in enumerate(values, 1)]
    target = None if out is None else call.output("out", out, is_read=False)
    if ufunc in ufuncs.COMPARISONS:
        inputs = [_comparable(*inputs), _comparable(*inputs[::-1])]
        if not call.device.specs.fp64 and dtype is None:
            inputs = _with_whole_bound(ufunc, inputs)
    stored = target.dtype if target and target.has_own_dtype else None
    name, loop = call.name, promotion.numpy_ufunc(call, ufunc, inputs, stored, dtype, casting)
    if ufunc is np.nextafter and loop[0] == FLOAT16:  # Kernels hold float16 as float32.
        name = "next_half"
    if ufunc in ufuncs.COMPARISONS and loop[0] == FLOAT32 and dtype is None:
        loop = (*(_exactly_compared(call, each) for each in inputs), loop[2])
    if ufunc is np.float_power:  # The two differ only in their promotion.
        name = "power"
    if ufunc is np.power:
        if all(math.prod(each.shape) for each in call.operands):
            _refuse_negative_integers(loop[1], inputs[1])
        if loop[0] in (FLOAT32, FLOAT64) and isinstance(inputs[1], Operand):
            name = "scalar_power" if math.prod(inputs[1].shape) == 1 else name
        elif shortcut := _power_shortcut(loop[0], inputs[1]):
            name, loop, inputs = shortcut, loop[1:], inputs[:1]
    return mapping.apply(call, ufuncs.function(name, loop), inputs, target)


def _routine(ufunc: np.ufunc) -> Composed[Array]:
    public = publish(
        functools.partial(_unary if ufunc.nin == 1 else _binary, ufunc), ufunc.__name__
    )
    public.__module__, public.__doc__ = __name__, f"`numpy.{ufunc.__name__}`, element by element."
    return cast("Composed[Array]", documented(public))


ROUTINES: dict[np.ufunc, Composed[Array]] = {each: _routine(each) for each in ufuncs.SUPPORTED}


def power_operator(base: Any, exponent: Any, **out: Array) -> Any:
    """`base ** exponent`, which in NumPy is another ufunc for three of Python's own numbers."""
    kind = exponent.__class__
    if kind is int and exponent == 2:
        return ROUTINES[np.square](base, **out)
    if kind is int and exponent == -1 and base.dtype.kind in "fc":
        return ROUTINES[np.reciprocal](base, **out)
    if kind is float and exponent == 0.5 and base.dtype.kind in "fc":
        return ROUTINES[np.sqrt](base, **out)
    return ROUTINES[np.power](base, exponent, **out)


def _refuse_negative_integers(dtype: DType, exponent: Any) -> None:
    """For signed exponents on the device, the call waits."""

    def examine(values: Any) -> None:
        if np.any(values < 0):
            raise ValueError("power: integers can't be raised to negative integer powers")

    if dtype.kind != "i":
        return
    if not isinstance(exponent, Operand):
        examine(exponent)
    elif exponent.host is not None:
        examine(exponent.host)
    elif exponent.dtype.kind == "i":
        reduce.check_extremes(exponent.view, examine)


def _power_shortcut(dtype: DType, exponent: Any) -> str | None:
    if dtype not in (FLOAT32, FLOAT64):
        return None
    return decide(lambda number: _POWER_SHORTCUTS.get(float(dtype.type(number))), exponent)


def _comparable(value: Any, other: Any) -> Any:
    """A Python int that the other's dtype can't hold is beyond all its values, like infinity."""
    if value.__class__ is int and isinstance(other, Operand) and other.dtype.kind in "iu":
        limits = np.iinfo(other.dtype)
        if limits.min <= value <= limits.max:
            return derive(other.dtype.type, value)
        return np.float32(np.inf if value > 0 else -np.inf)
    return value


def _is_wide_integer(value: Any) -> bool:
    """Whether it holds integers that float32 would round."""
    return isinstance(value, Operand) and value.dtype.kind in "iu" and value.dtype.itemsize > 2


def _with_whole_bound(ufunc: np.ufunc, inputs: list[Any]) -> list[Any]:
    """Without float64, integers are compared with a float by a whole number that decides alike."""
    for place, (number, other) in enumerate([inputs, inputs[::-1]]):
        if isinstance(number, float) and _is_wide_integer(other) and math.isfinite(number):
            rounds_up = (ufunc in (np.less, np.greater_equal)) == (place == 1)
            whole = math.ceil(number) if rounds_up else math.floor(number)
            is_unequal = whole != number and ufunc in (np.equal, np.not_equal)
            bound = np.float32(np.nan) if is_unequal else _comparable(whole, other)
            return [other, bound] if place else [bound, other]
        if isinstance(number, Operand) and number.host is not None and _is_wide_integer(other):
            floats = number.host
            if floats.dtype == FLOAT64 and np.all(
                (floats == np.rint(floats)) & (abs(floats) < 2**63)
            ):
                number.host, number.dtype = floats.astype(INT64), INT64
    return inputs


def _exactly_compared(call: Call, value: Any) -> DType:
    """Where float32 stands in for float64, wide integers stay integers."""
    if call.device.specs.fp64 or not _is_wide_integer(value):
        return FLOAT32
    return np.dtype(np.uint64) if value.dtype.kind == "u" else INT64
