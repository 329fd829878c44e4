"""Numbers that a recording takes anew at each replay.

In a dry run, a `Variable` stands in for such a number. What is computed from it goes on a trace, to
be computed again from the new number. Whatever is decided by it becomes a guard, and a replay whose
numbers would decide otherwise is refused.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
_Operator = Callable[["Variable", Any], Any]
_Step = Callable[[list[Any]], Any]  # It takes the values so far.

NUMBER_ERRORS = (ArithmeticError, ValueError)  # those that depend on a number's value


class GuardFailed(Exception):
    """These numbers need another recording."""


class Trace:
    def __init__(self, numbers: Sequence[Any]) -> None:
        self.inputs = [Variable(self, index, number) for index, number in enumerate(numbers)]
        self.steps: list[_Step] = []  # Each appends one value to the inputs.
        self.samples = [*numbers]  # all values, as they are in the dry run
        self.is_open = True

    def __len__(self) -> int:
        return len(self.samples)

    def evaluate(self, numbers: list[Any]) -> list[Any]:
        """Extend a list of new inputs by all that is computed from them."""
        try:
            for step in self.steps:
                numbers.append(step(numbers))
        except NUMBER_ERRORS as error:  # The function itself may catch it.
            raise GuardFailed from error
        return numbers

    def append(self, function: Callable[..., Any], operands: Sequence[Any], value: Any) -> Any:
        if not self.is_open or any(type(x) is Variable and x.trace is not self for x in operands):
            raise TypeError("this number was computed while work was recorded, so it has no value")
        if len(operands) == 1:
            index = operands[0].index
            self.steps.append(lambda values: function(values[index]))
        else:
            getters = [_getter(operand) for operand in operands]
            self.steps.append(lambda values: function(*[get(values) for get in getters]))
        self.samples.append(value)
        return Variable(self, len(self) - 1, value)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | complex | np.number | np.bool_)


def _comparison(compare: Callable[[Any, Any], Any]) -> _Operator:
    return lambda self, other: decide(compare, self, other) if _is_number(other) else NotImplemented


def _arithmetic(function: Callable[[Any, Any], Any]) -> tuple[_Operator, _Operator]:
    return (
        lambda self, other: derive(function, self, other) if _is_number(other) else NotImplemented,
        lambda self, other: derive(function, other, self) if _is_number(other) else NotImplemented,
    )


def _power(base: Any, exponent: Any) -> Any:
    """A negative base can make Python's power complex, which needs other kernels."""
    decide(type, result := derive(operator.pow, base, exponent))
    return result


class Variable:
    """It passes for its number with `isinstance`. Any use of the bare value pins that value."""

    def __init__(self, trace: Trace, index: int, value: Any) -> None:
        self.trace, self.index, self.value = trace, index, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("dtype", "shape", "ndim", "size"):
            return getattr(self.value, name)
        if name in ("real", "imag"):
            return derive(operator.attrgetter(name), self)
        if name in ("conjugate", "conj", "item", "astype"):
            return lambda *args: derive(operator.methodcaller(name, *args), self)
        return getattr(pinned(self), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if all(map(_is_number, inputs)) and method == "__call__" and ufunc.nout == 1:
            is_test = isinstance(ufunc(*map(sample, inputs), **options), np.bool_)
            return (decide if is_test else derive)(functools.partial(ufunc, **options), *inputs)
        operands = (*inputs, *options.get("out", ()))
        if all(_is_number(x) or isinstance(x, np.ndarray | list | tuple) for x in operands):
            return getattr(ufunc, method)(*map(pinned, inputs), **options)
        return NotImplemented

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """NumPy would take it for float64, where Python's float adapts to the other operands."""
        if not all(each is Variable or issubclass(each, np.ndarray) for each in types):
            return NotImplemented
        return function._implementation(
            *map(pinned, args), **{x: pinned(y) for x, y in kwargs.items()}
        )

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __pow__(self, other: Any) -> Any:
        return _power(self, other) if _is_number(other) else NotImplemented

    def __rpow__(self, other: Any) -> Any:
        return _power(other, self) if _is_number(other) else NotImplemented

    def __neg__(self) -> Any:
        return derive(operator.neg, self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return derive(abs, self)

    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)

    def __bool__(self) -> bool:
        return decide(bool, self)

    def __hash__(self) -> int:
        return hash(pinned(self))

    def __index__(self) -> int:
        return operator.index(pinned(self))

    def __int__(self) -> int:
        return decide(int, self)

    __trunc__ = __int__

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A copy or a pickle holds the bare value."""
        return type(self.value), (pinned(self),)

    def __round__(self, digits: int | None = None) -> Any:
        return decide(round, self) if digits is None else derive(round, self, digits)

    def __format__(self, spec: str) -> str:
        return decide(format, self, spec)

    def __str__(self) -> str:
        return decide(str, self)

    def __repr__(self) -> str:
        return decide(repr, self)

    def __float__(self) -> float:
        return float(pinned(self))

    def __complex__(self) -> complex:
        return complex(pinned(self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(pinned(self), dtype)


def _getter(operand: Any) -> _Step:
    return operator.itemgetter(operand.index) if type(operand) is Variable else lambda _: operand


def _trace_of(operands: Sequence[Any]) -> Trace | None:
    return next((operand.trace for operand in operands if type(operand) is Variable), None)


def sample(number: Any) -> Any:
    """The value during the dry run, with no guard. Only its type may be relied on."""
    return number.value if type(number) is Variable else number


def _tried(function: Callable[..., Result], operands: Sequence[Any]) -> Result:
    try:
        return function(*map(sample, operands))
    except NUMBER_ERRORS:  # The caller may catch it, and go another way for these numbers alone.
        for operand in operands:
            pinned(operand)
        raise


def derive(function: Callable[..., Result], *operands: Any) -> Result:
    """`function(*operands)`, which is a Variable if any operand is one."""
    if (trace := _trace_of(operands)) is None:
        return function(*operands)
    return trace.append(function, operands, _tried(function, operands))  # type: ignore[no-any-return]


def decide(function: Callable[..., Result], *operands: Any) -> Result:
    """`function(*operands)` as a plain value. A replay must come to the same one."""
    outcome = _tried(function, operands)

    def guard(*values: Any) -> None:
        if function(*values) != outcome:
            raise GuardFailed

    if (trace := _trace_of(operands)) is not None:
        trace.append(guard, operands, None)
    return outcome


def pinned(number: Any) -> Any:
    """The bare value. The recording then holds for no other."""
    if type(number) is not Variable:
        return number
    decide(repr, number)  # Unlike ==, this tells -0.0 from 0.0, and finds NaN equal to itself.
    return number.value
