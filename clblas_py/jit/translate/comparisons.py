"""Comparisons of numbers, of tuples, and of Python objects such as dtypes and None."""

import ast
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.jit.translate.operators import apply_operator, negation
from clblas_py.jit.translate.unit import Unit
from clblas_py.jit.translate.values import TRUTH, Number, TupleType, Unsupported, Value

if TYPE_CHECKING:
    from clblas_py.jit.translate.expressions import Expressions


def compare(scope: "Expressions", op: ast.cmpop, a: Value, b: Value) -> Value:
    if isinstance(op, ast.Is | ast.IsNot):
        return scope.unit.constant(_are_identical(a, b) == isinstance(op, ast.Is))
    if isinstance(a.type, Number) and isinstance(b.type, Number):
        return apply_operator(scope.unit, op, a, b)
    if not isinstance(op, ast.Eq | ast.NotEq):
        raise _refusal(a, b)
    if a.type is None and b.type is None:
        return _compare_objects(
            scope.unit, operator.eq if isinstance(op, ast.Eq) else operator.ne, a, b
        )
    if _is_tuple(a) and _is_tuple(b):
        are_equal = _are_equal_tuples(scope, scope.items_of(a), scope.items_of(b))
    elif _never_equals(a, b) or _never_equals(b, a):
        are_equal = scope.unit.constant(False)
    else:
        raise _refusal(a, b)
    return are_equal if isinstance(op, ast.Eq) else negation(scope.unit, are_equal)


def _refusal(a: Value, b: Value) -> Unsupported:
    return Unsupported(f"can't compare {a.description} with {b.description}")


def _are_identical(a: Value, b: Value) -> bool:
    x, y = a.constant, b.constant
    if a.type is None and b.type is None:
        if isinstance(x, np.dtype) and isinstance(y, np.dtype):  # an array's own isn't at hand
            return x == y
        # Whether equal literals are one object is up to Python's compiler.
        if x is y or not (isinstance(x, str | bytes) and x == y):
            return x is y
    elif a.type is None or b.type is None:
        if not isinstance(y if a.type else x, tuple | list | np.ndarray | Array):
            return False
        if isinstance(a.type or b.type, Number):
            return False
    raise Unsupported(f"can't tell whether {a.description} is {b.description}; use ==")


def _compare_objects(unit: Unit, test: Callable[[Any, Any], Any], a: Value, b: Value) -> Value:
    """Python answers, and is asked again at each call, since an object may change in place."""

    def now(value: Value) -> Any:
        return value.constant if value.source is None else unit.captures[value.source].get()

    def answer() -> Any:
        return test(now(a), now(b))

    if not isinstance(answer(), bool | np.bool_):
        raise _refusal(a, b)
    key = (object(), "comparison")
    unit.fixed.add(key)
    return unit.constant(unit.capture(key, answer).constant)


def _is_tuple(value: Value) -> bool:
    return isinstance(value.type, TupleType) or _equality_of(value.constant) is tuple.__eq__


def _equality_of(thing: object) -> object:
    return type(thing).__eq__


def _are_equal_tuples(scope: "Expressions", a: list[Value], b: list[Value]) -> Value:
    if len(a) != len(b):
        return scope.unit.constant(False)
    pairs = [compare(scope, ast.Eq(), x, y) for x, y in zip(a, b, strict=True)]
    result = scope.unit.constant(all(x.constant for x in pairs if x.constant is not None))
    for pair in pairs:
        if result.constant is True and pair.constant is None:
            result = pair
        elif result.constant is None and pair.constant is None:
            result = scope.emitter.shortened(Value(f"({result.code} && {pair.code})", TRUTH))
    return result


def _never_equals(value: Value, other: Value) -> bool:
    """Whether `other` differs from every number, tuple or array that `value` may be."""
    if isinstance(value.type, Number) and value.type.is_weak and _is_tuple(other):
        return True
    if value.type is None or other.type is not None:
        return False
    if _is_tuple(value) and _equality_of(other.constant) is list.__eq__:
        return True
    plain = (object, type(None), str, bytes, type)
    return _equality_of(other.constant) in [kind.__eq__ for kind in plain]
