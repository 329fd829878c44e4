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
import inspect
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core import mapping, promotion
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.core.call import Call, Output
from clblas_py.core.manual import documented
from clblas_py.core.methods import package
from clblas_py.core.operand import Operand
from clblas_py.core.result_types import Composed
from clblas_py.core.routine import publish
from clblas_py.core.shortcuts import shortcut
from clblas_py.functions import dispatch
from clblas_py.ops import reduce, ufuncs
from clblas_py.runtime.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64, DType
from clblas_py.runtime.programs.variables import decide, derive

# The name of the function in C, the dtypes of its inputs and its output, and those inputs.
_Choice = tuple[str, tuple[DType, ...], list[Any]]
_Promote = Callable[[list[Any]], tuple[DType, ...]]

OFFERED: set[np.ufunc] = set()  # Each `Ufunc` enters its model.

# NumPy's float32 and float64 loops of `power` use these for a scalar exponent. Their results differ
# from pow's in rounding, and for the square roots of -0 and -inf.
_POWER_SHORTCUTS = {-1: "reciprocal", 0.5: "sqrt", 1: "positive"}


class Ufunc:
    """One of NumPy's ufuncs on a device. Its loops are NumPy's, and its C has the same name."""

    if TYPE_CHECKING:
        __call__: Composed[Array]
    else:

        def __call__(self, *inputs, **options):
            return self._call(*inputs, **options)

    def __init__(self, model: np.ufunc, c_name: str | None = None) -> None:
        self.model, self._c_name = model, c_name or model.__name__
        OFFERED.add(model)
        self.nin, self.nout, self.identity = model.nin, model.nout, model.identity
        routine = publish(self._unary if model.nin == 1 else self._binary, model.__name__)
        routine.__doc__ = f"`numpy.{model.__name__}`, element by element."
        self._call = shortcut()(documented(routine))
        self.operator = self._call  # It serves Python's operator.
        functools.update_wrapper(self, routine)
        # `help` shows no signature for an object.
        self.__doc__ = f"{model.__name__}{inspect.signature(routine)}\n\n{routine.__doc__}"

    def __repr__(self) -> str:
        return f"<clblas_py ufunc {self.model.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dispatch.counterpart, (self.model,)

    def _unary(
        self,
        call: Call,
        x: ArrayLike,
        /,
        out: Output | None = None,
        *,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Any:
        return self._apply(call, (x,), out, dtype, casting)

    def _binary(
        self,
        call: Call,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Output | None = None,
        *,
        dtype: DTypeLike | None = None,
        casting: str = "same_kind",
    ) -> Any:
        return self._apply(call, (x1, x2), out, dtype, casting)

    def _apply(self, call: Call, values: Any, out: Any, dtype: Any, casting: str) -> Any:
        inputs = [call.input_or_number(f"x{i}", value) for i, value in enumerate(values, 1)]
        if type(out) is tuple and len(out) == 1 and isinstance(out[0], Array | np.ndarray | None):
            (out,) = out
        target = None if out is None else call.output("out", out, is_read=False)
        stored = target.dtype if target and target.has_own_dtype else None
        promote = functools.partial(promotion.numpy_ufunc, call, self.model, stored, dtype, casting)
        name, loop, inputs = self._choose(call, inputs, promote, dtype is None)
        return mapping.apply(call, ufuncs.function(name, loop), inputs, target)

    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        """The loop `is_free` unless the caller has named its dtype."""
        return self._c_name, promote(inputs), inputs


class NextAfter(Ufunc):
    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        loop = promote(inputs)  # Kernels hold float16 as float32.
        return "next_half" if loop[0] == FLOAT16 else "nextafter", loop, inputs


class Comparison(Ufunc):
    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        inputs = [_comparable(*inputs), _comparable(*inputs[::-1])]
        if not call.device.specs.fp64 and is_free:
            inputs = _with_whole_bound(self.model, inputs)
        loop = promote(inputs)
        if loop[0] == FLOAT32 and is_free:
            loop = (*(_exactly_compared(call, each) for each in inputs), loop[2])
        return self._c_name, loop, inputs


class Power(Ufunc):
    def __init__(self, model: np.ufunc) -> None:
        super().__init__(model)
        self.operator = self._operator
        self._pow = Ufunc(model)  # It is C's, with no shortcuts.

    def _operator(self, base: Any, exponent: Any, **out: Array) -> Any:
        """In NumPy, `base ** exponent` is another ufunc for three of Python's own numbers.

        Between two scalars it is C's pow, whose square roots of -inf and -0 are inf and 0.
        """
        kind = exponent.__class__
        if _is_float_scalar(exponent) and _is_float_scalar(base):
            if kind is ArrayScalar:
                return self._pow(base, exponent)
            if exponent == 0.5:  # A device's sqrt is more accurate than its pow.
                base = package.where(base == -math.inf, math.inf, base + 0)
        if kind is int and exponent == 2:
            return package.square(base, **out)
        if kind is int and exponent == -1 and base.dtype.kind in "fc":
            return package.reciprocal(base, **out)
        if kind is float and exponent == 0.5 and base.dtype.kind in "fc":
            return package.sqrt(base, **out)
        return self._call(base, exponent, **out)

    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        loop, exponent = promote(inputs), inputs[1]
        if all(math.prod(each.shape) for each in call.operands):
            _refuse_negative_integers(loop[1], exponent)
        if loop[0] not in (FLOAT32, FLOAT64):
            return "power", loop, inputs
        if isinstance(exponent, Operand):
            return "scalar_power" if math.prod(exponent.shape) == 1 else "power", loop, inputs
        name = decide(lambda number: _POWER_SHORTCUTS.get(float(loop[0].type(number))), exponent)
        return (name, loop[1:], inputs[:1]) if name else ("power", loop, inputs)


def _is_float_scalar(value: Any) -> bool:
    if type(value) is ArrayScalar:
        return value.dtype.kind == "f"
    return isinstance(value, float | np.floating)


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
