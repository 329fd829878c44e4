"""Numbers that a recording takes anew at each replay.

In a dry run, a `Variable` stands in for such a number. What is computed from it goes on a tape, to
be computed again from the new number. Whatever is decided by it becomes a guard, and a replay whose
numbers would decide otherwise is refused.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
_Step = Callable[[list[Any]], Any]  # It takes the values so far.


class GuardFailed(Exception):
    """These numbers need another recording."""


class Tape:
    def __init__(self, numbers: Sequence[Any]) -> None:
        self.inputs = [Variable(self, index, number) for index, number in enumerate(numbers)]
        self.steps: list[_Step] = []  # Each appends one value to the inputs.

    def __len__(self) -> int:
        return len(self.inputs) + len(self.steps)

    def append(self, function: Callable[..., Any], operands: Sequence[Any], value: Any) -> Any:
        if len(operands) == 1:
            index = operands[0].index
            self.steps.append(lambda values: function(values[index]))
        else:
            getters = [_getter(operand) for operand in operands]
            self.steps.append(lambda values: function(*[get(values) for get in getters]))
        return Variable(self, len(self) - 1, value)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["Variable", Any], Any]:
    def method(self: "Variable", other: Any) -> Any:
        is_number = isinstance(other, int | float | complex | np.number | np.bool_)
        return decide(compare, self, other) if is_number else NotImplemented

    return method


class Variable:
    """It passes for its number with `isinstance`. Any use of the bare value pins that value."""

    def __init__(self, tape: Tape, index: int, value: Any) -> None:
        self.tape, self.index, self.value = tape, index, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    @property
    def dtype(self) -> Any:
        return self.value.dtype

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
        return int(pinned(self))

    def __float__(self) -> float:
        return float(pinned(self))

    def __complex__(self) -> complex:
        return complex(pinned(self))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(pinned(self), dtype)


def _getter(operand: Any) -> _Step:
    return operator.itemgetter(operand.index) if type(operand) is Variable else lambda _: operand


def _tape_of(operands: Sequence[Any]) -> Tape | None:
    return next((operand.tape for operand in operands if type(operand) is Variable), None)


def sample(number: Any) -> Any:
    """The value during the dry run, with no guard. Only its type may be relied on."""
    return number.value if type(number) is Variable else number


def derive(function: Callable[..., Result], *operands: Any) -> Result:
    """`function(*operands)`, which is a Variable if any operand is one."""
    if (tape := _tape_of(operands)) is None:
        return function(*operands)
    return tape.append(function, operands, function(*map(sample, operands)))  # type: ignore[no-any-return]


def decide(function: Callable[..., Result], *operands: Any) -> Result:
    """`function(*operands)` as a plain value. A replay must come to the same one."""
    outcome = function(*map(sample, operands))

    def guard(*values: Any) -> None:
        if function(*values) != outcome:
            raise GuardFailed

    if (tape := _tape_of(operands)) is not None:
        tape.append(guard, operands, None)
    return outcome


def pinned(number: Any) -> Any:
    """The bare value. The recording then holds for no other."""
    decide(repr, number)  # Unlike ==, this tells -0.0 from 0.0, and finds NaN equal to itself.
    return sample(number)
