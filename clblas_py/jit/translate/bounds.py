"""Interval arithmetic on a kernel's integers, which proves at a launch that an index is in range.

A `Bound` is a formula in what a launch fixes: its size and group, the arrays' shapes, and the
integers that are passed or captured.
"""

import itertools
import math
import operator
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

Interval = tuple[int, int]  # the least and the greatest value
Givens = Mapping[Hashable, Interval]

_MOST_TERMS = 64  # A formula can double with each statement.
_MOST_OPERANDS = 7  # The corners of `min` and `max` double with each operand.


class Bound(NamedTuple):
    operation: str
    operands: tuple[Any, ...]  # Bounds, or None for an unknown integer; of a leaf, its key
    terms: int = 1


class Check(NamedTuple):
    """One access to an array, with an index and an extent for each axis."""

    place: str
    axes: tuple[tuple[Bound | None, Bound | None], ...]

    def is_needless(self, givens: Givens) -> bool:
        for bounds in self.axes:
            index, extent = (_interval(each, givens) for each in bounds)
            if not (index and extent and -extent[0] <= index[0] and index[1] < extent[0]):
                return False
        return True


def exactly(value: int) -> Bound:
    return Bound("exactly", (int(value),))


def given(*key: Hashable) -> Bound:
    return Bound("given", key)


def of(operation: str, *operands: Bound | None) -> Bound | None:
    """For one of NumPy's ufuncs, or for "range", whose operands are its start, stop and step."""
    terms = 1 + sum(each.terms for each in operands if each)
    is_small = terms <= _MOST_TERMS and len(operands) <= _MOST_OPERANDS
    is_known = operation in _RULES and operands[-1]  # Every rule needs at least the last.
    return Bound(operation, operands, terms) if is_known and is_small else None


def _interval(bound: Bound | None, givens: Givens) -> Interval | None:
    """None if nothing is known, which is so once a value may have wrapped around."""
    if bound is None:
        return None
    if bound.operation == "given":
        found = givens.get(bound.operands)
    elif bound.operation == "exactly":
        found = bound.operands * 2
    else:
        operands = [_interval(each, givens) for each in bound.operands]
        if bound.operation in ("remainder", "bitwise_and"):  # Their right operand limits them.
            operands[0] = (0, 0)
        found = None if None in operands else _RULES[bound.operation](*operands)
    return found if found and found[0] >= -(2**63) and found[1] < 2**63 else None


def _at_corners(function: Callable[..., int]) -> Callable[..., Interval]:
    """For a function that is monotonic in each operand."""

    def rule(*operands: Interval) -> Interval:
        values = [*itertools.starmap(function, itertools.product(*operands))]
        return min(values), max(values)

    return rule


def _range(start: Interval, stop: Interval, step: Interval) -> Interval | None:
    """The body of a loop that never runs may be given any interval."""
    if step[0] <= 0 <= step[1]:
        return None
    if start[0] == start[1] and step[0] == step[1]:
        turns = range(start[0], stop[step[0] > 0], step[0]) or start
        return min(turns[0], turns[-1]), max(turns[0], turns[-1])
    if step[0] > 0:
        return start[0], max(stop[1] - 1, start[0])
    return min(stop[0] + 1, start[1]), start[1]


_RULES: dict[str, Callable[..., Interval | None]] = {
    "add": _at_corners(operator.add),
    "subtract": _at_corners(operator.sub),
    "multiply": _at_corners(lambda *factors: math.prod(factors)),
    "negative": _at_corners(operator.neg),
    "minimum": _at_corners(min),
    "maximum": _at_corners(max),
    "floor_divide": lambda a, b: _at_corners(operator.floordiv)(a, b) if b[0] > 0 else None,
    "remainder": lambda _, b: (0, b[1] - 1) if b[0] > 0 else None,
    "bitwise_and": lambda _, b: (0, b[1]) if b[0] >= 0 else None,
    "range": _range,
}
