"""NumPy's ufuncs on Arrays, which also serve their operators.

Shared parameters
-----------------
x1, x2 : array_like
    The inputs, which broadcast.
dtype : dtype, optional
    The dtype to compute in. By default the inputs promote as in NumPy 2.
casting : {"no", "equiv", "safe", "same_kind", "unsafe"}
    Which conversions of the inputs, and to `out`, are allowed.
where : array_like of bool
    Where to store the result. Elsewhere `out` keeps its values, and a new result has zeros.
order : {"K", "C", "F", "A"}
    The order in memory of a new result. By default it is that of the inputs.
subok : bool
    It has no effect.
signature : str or tuple of dtypes, optional
    The dtypes of the inputs and the outputs to compute with, as one of `types`.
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
from clblas_py.core.host import NUMBERS
from clblas_py.core.manual import documented
from clblas_py.core.methods import package
from clblas_py.core.operand import Operand
from clblas_py.core.result_types import Composed
from clblas_py.core.routine import publish
from clblas_py.core.shortcuts import shortcut
from clblas_py.functions import dispatch
from clblas_py.functions.masking import masked_result, require_mask
from clblas_py.functions.ufunc_interface import Methods
from clblas_py.ops import reduce as reduce_op
from clblas_py.ops import ufuncs
from clblas_py.ops.linker import Function
from clblas_py.runtime.dtypes import C_NAMES, FLOAT16, FLOAT32, FLOAT64, INT64, DType
from clblas_py.runtime.memory.layout import Shape, common_order
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.variables import decide, derive

# The name of the function in C, the dtypes of its inputs and its output, and those inputs.
_Choice = tuple[str, tuple[DType, ...], list[Any]]
_Promote = Callable[[list[Any]], tuple[DType, ...]]

OFFERED: set[np.ufunc] = set()  # The ufuncs with one output, whose inputs can share a dtype.

_FOR_HALF = {"nextafter": "next_half", "spacing": "half_spacing"}  # Kernels hold it as float32.

# NumPy's float32 and float64 loops of `power` use these for a scalar exponent. Their results differ
# from pow's in rounding, and for the square roots of -0 and -inf.
_POWER_SHORTCUTS = {-1: "reciprocal", 0.5: "sqrt", 1: "positive"}


class Ufunc(Methods):
    """One of NumPy's ufuncs on a device. Its loops are NumPy's, and its C has the same name."""

    signature = None  # Only a generalized ufunc has one.

    if TYPE_CHECKING:
        __call__: Composed[Array]
    else:

        def __call__(self, *inputs, **options):
            if inputs and inputs[0].__class__ in NUMBERS and _are_numbers(inputs, options):
                return self.model(*inputs, **options)
            return self._call(*inputs, **options)

    def __init__(self, model: np.ufunc, c_name: str | None = None) -> None:
        self.model, self._c_name = model, c_name or model.__name__
        if model.nout == 1 and model is not np.ldexp:
            OFFERED.add(model)
        self.nin, self.nout, self.nargs = model.nin, model.nout, model.nargs
        self.identity, self.resolve_dtypes = model.identity, model.resolve_dtypes
        routine = publish(self._unary if model.nin == 1 else self._binary, model.__name__)
        routine.__doc__ = f"`numpy.{model.__name__}`, element by element."
        documented(routine)
        self._call = shortcut()(routine) if model.nout == 1 else routine
        self.operator = self._call  # It serves Python's operator.
        functools.update_wrapper(self, routine)
        # `help` shows no signature for an object.
        usage = str(inspect.signature(routine)).replace(" dtype=", "\n    dtype=")
        self.__doc__ = f"{model.__name__}{usage}\n\n{routine.__doc__}"

    def __repr__(self) -> str:
        return f"<clblas_py ufunc {self.model.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dispatch.counterpart, (self.model,)

    @property
    def types(self) -> list[str]:
        """NumPy's loops whose dtypes an Array can have, such as "ff->f"."""
        loops = self.model.types
        return [x for x in loops if all(np.dtype(code) in C_NAMES for code in x.replace("->", ""))]

    @property
    def ntypes(self) -> int:
        """The number of `types`."""
        return len(self.types)

    def function(self, loop: tuple[DType, ...], c_name: str | None = None) -> Function:
        """The C for one of its loops."""
        name = c_name or self._c_name
        return ufuncs.function(_FOR_HALF.get(name, name) if loop[0] == FLOAT16 else name, loop)

    def _unary(
        self,
        call: Call,
        x: ArrayLike,
        /,
        out: Output | None = None,
        *,
        where: ArrayLike = True,
        casting: str = "same_kind",
        order: str | None = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
        signature: Any = None,
    ) -> Any:
        options = {"casting": casting, "order": order, "dtype": dtype, "signature": signature}
        return self._apply(call, (x,), out, where, options)

    def _binary(
        self,
        call: Call,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Output | None = None,
        *,
        where: ArrayLike = True,
        casting: str = "same_kind",
        order: str | None = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
        signature: Any = None,
    ) -> Any:
        options = {"casting": casting, "order": order, "dtype": dtype, "signature": signature}
        return self._apply(call, (x1, x2), out, where, options)

    def _apply(self, call: Call, values: Any, out: Any, where: Any, options: dict[str, Any]) -> Any:
        outs = self._outputs(out)
        if where is True:
            results = self._computed(call, values, outs, out is ..., **options)
        else:
            require_mask(call.name, where)
            whole = self._call(*self._selected(values, where), **options)
            results = [
                masked_result(call.name, result, target, where, options["casting"])
                for result, target in zip([whole] if self.nout == 1 else whole, outs, strict=True)
            ]
        return results[0] if self.nout == 1 else tuple(results)

    def _computed(
        self,
        call: Call,
        values: Any,
        outs: tuple[Any, ...],
        keeps_0d: bool,
        casting: str,
        order: Any,
        dtype: Any,
        signature: Any,
    ) -> list[Any]:
        inputs = [call.input_or_number(f"x{i}", value) for i, value in enumerate(values, 1)]
        given = [None if x is None else call.output("out", x, is_read=False) for x in outs]
        stored = [x.dtype if x and x.has_own_dtype else None for x in given]
        rule = (call, self.model, stored, dtype, signature, casting)
        promote = functools.partial(promotion.numpy_ufunc, *rule)
        name, loop, inputs = self._choose(call, inputs, promote, dtype is signature is None)
        shape = mapping.common_shape(call)
        axes = result_order(call, shape, order)
        pairs = zip(given, loop[-self.nout :], strict=True)
        outputs = [x or call.new_output(shape, result, axes) for x, result in pairs]
        typed = zip(inputs, loop, strict=False)
        operands = [x if isinstance(x, Operand) else mapping.rounded(x, each) for x, each in typed]
        mapping.run(call, self.function(loop, name), [*operands, *outputs])
        return [
            call.result(output) if passed or keeps_0d else call.scalar_result(output)
            for output, passed in zip(outputs, given, strict=True)
        ]

    def _outputs(self, out: Any) -> tuple[Any, ...]:
        if out is None or out is ...:
            return (None,) * self.nout
        if type(out) is tuple and all(isinstance(x, Array | np.ndarray | None) for x in out):
            if len(out) != self.nout:
                raise ValueError(f"{self.__name__}: out must have one entry for each output")
            return out
        if self.nout > 1:
            raise TypeError(f"{self.__name__}: out must be a tuple of arrays or None")
        return (out,)

    def _selected(self, values: Any, where: Any) -> Any:
        """The inputs, with nothing that raises where the mask is false."""
        return values

    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        """The loop `is_free` unless the caller has named its dtype."""
        return self._c_name, promote(inputs), inputs


class Pair(Ufunc):
    """A ufunc with two outputs, which may follow the inputs as separate arguments."""

    def __init__(self, model: np.ufunc) -> None:
        super().__init__(model)
        self._with_tuple, self._call = self._call, self._with_outputs
        parameters = inspect.signature(self).parameters.values()
        self.__signature__ = inspect.Signature(
            [x.replace(default=(None, None)) if x.name == "out" else x for x in parameters]
        )

    def _with_outputs(self, *operands: Any, **options: Any) -> Any:
        inputs, outs = operands[: self.nin], operands[self.nin :]
        if len(outs) in (1, 2):
            return self._with_tuple(*inputs, (*outs, None)[:2], **options)
        return self._with_tuple(*operands, **options)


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

    def _selected(self, values: Any, where: Any) -> Any:
        base, exponent = values
        if isinstance(exponent, Array | np.ndarray) and exponent.dtype.kind == "i":
            exponent = package.where(where, exponent, 0)  # A negative one would be refused.
        return base, exponent

    def _choose(self, call: Call, inputs: list[Any], promote: _Promote, is_free: bool) -> _Choice:
        loop, exponent = promote(inputs), inputs[1]
        if all(math.prod(each.shape) for each in call.operands):
            refuse_negative_integers(loop[1], exponent)
        if loop[0] not in (FLOAT32, FLOAT64):
            return "power", loop, inputs
        if isinstance(exponent, Operand):
            return "scalar_power" if math.prod(exponent.shape) == 1 else "power", loop, inputs
        name = decide(lambda number: _POWER_SHORTCUTS.get(float(loop[0].type(number))), exponent)
        return (name, loop[1:], inputs[:1]) if name else ("power", loop, inputs)


def _are_numbers(inputs: tuple[Any, ...], options: dict[str, Any]) -> bool:
    has_no_array = "out" not in options and "where" not in options
    return has_no_array and all(each.__class__ in NUMBERS for each in inputs)


def result_order(call: Call, shape: Shape, order: Any) -> tuple[int, ...] | None:
    """The axes of a new result from slowest to fastest, or None for C order."""
    letter = "K" if order is None else order.upper() if isinstance(order, str) else order
    if letter not in ("K", "C", "F", "A"):
        error = ValueError if isinstance(order, str) else TypeError
        raise error(f"{call.name}: order must be 'K', 'C', 'F' or 'A', got {order!r}")
    kept = common_order([x.memory_order for x in call.operands if x.shape == shape])
    backwards = tuple(reversed(range(len(shape))))
    if letter == "F" or (letter == "A" and kept == backwards):
        return backwards
    return kept if letter == "K" else None


def _is_float_scalar(value: Any) -> bool:
    if type(value) is ArrayScalar:
        return value.dtype.kind == "f"
    return isinstance(value, float | np.floating)


def refuse_negative_integers(dtype: DType, exponent: Any) -> None:
    """For signed exponents on the device, the call waits."""

    def examine(values: Any) -> None:
        if np.any(values < 0):
            raise ValueError("power: integers can't be raised to negative integer powers")

    if dtype.kind != "i":
        return
    if isinstance(exponent, View):
        exponent = Operand("x2", None, exponent)
    if not isinstance(exponent, Operand):
        examine(exponent)
    elif exponent.host is not None:
        examine(exponent.host)
    elif exponent.dtype.kind == "i":
        reduce_op.check_extremes(exponent.view, examine)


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
