"""Python's operators and NumPy's ufuncs, on translated numbers."""

import ast
import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from clblas_py.functions.ufuncs import OFFERED
from clblas_py.jit.translate import bounds, mixed
from clblas_py.jit.translate.unit import Unit
from clblas_py.jit.translate.values import (
    INTEGER,
    TRUTH,
    UINT64,
    WIDE,
    Number,
    Unsupported,
    Value,
    bound_of,
    converted,
    is_known,
    truth,
    wrapped,
)
from clblas_py.ops import ufuncs
from clblas_py.runtime.dtypes import INT64

# For each operator: the ufunc, how Python folds constants, and C's own operator if it can serve.
OPERATORS: dict[type, tuple[np.ufunc, Callable[..., Any], str]] = {
    ast.Add: (np.add, operator.add, "+"),
    ast.Sub: (np.subtract, operator.sub, "-"),
    ast.Mult: (np.multiply, operator.mul, "*"),
    ast.Div: (np.divide, operator.truediv, "/"),
    ast.FloorDiv: (np.floor_divide, operator.floordiv, ""),
    ast.Mod: (np.remainder, operator.mod, ""),
    ast.Pow: (np.power, operator.pow, ""),
    ast.LShift: (np.left_shift, operator.lshift, ""),
    ast.RShift: (np.right_shift, operator.rshift, ""),
    ast.BitAnd: (np.bitwise_and, operator.and_, "&"),
    ast.BitOr: (np.bitwise_or, operator.or_, "|"),
    ast.BitXor: (np.bitwise_xor, operator.xor, "^"),
    ast.USub: (np.negative, operator.neg, "-"),
    ast.UAdd: (np.positive, operator.pos, "+"),
    ast.Invert: (np.invert, operator.invert, ""),
    ast.Eq: (np.equal, operator.eq, "=="),
    ast.NotEq: (np.not_equal, operator.ne, "!="),
    ast.Lt: (np.less, operator.lt, "<"),
    ast.LtE: (np.less_equal, operator.le, "<="),
    ast.Gt: (np.greater, operator.gt, ">"),
    ast.GtE: (np.greater_equal, operator.ge, ">="),
}
_SYMBOLS = {ufunc: symbol for ufunc, _, symbol in OPERATORS.values()}
_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)
_OVERFLOWING = (np.add, np.subtract, np.multiply, np.negative)  # undefined in C for signed types
_WIDENING = (np.multiply, np.square, np.power, np.left_shift)
_DIVIDING = (np.floor_divide, np.remainder, np.right_shift)
_KEEPING_WIDTH = (*_WIDENING, *_DIVIDING, np.add, np.subtract, np.negative, np.absolute)


def apply_operator(unit: Unit, node: ast.AST, *operands: Value) -> Value:
    if type(node) not in OPERATORS:
        raise Unsupported(f"the operator {type(node).__name__} is not supported")
    ufunc, fold, _ = OPERATORS[type(node)]
    if all(each.number.is_weak and each.constant is not None for each in operands):
        try:
            return unit.constant(fold(*(each.constant for each in operands)))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise Unsupported(str(error)) from None
    return apply_ufunc(unit, ufunc, *operands)


def common_type(unit: Unit, *operands: Value) -> Number:
    return functools.reduce(unit.promote, (operand.number for operand in operands))


def apply_ufunc(unit: Unit, ufunc: np.ufunc, *operands: Value) -> Value:
    if ufunc not in OFFERED or len(operands) != ufunc.nin:
        raise Unsupported(f"{ufunc.__name__} of {len(operands)} arguments is not supported")
    number = common_type(unit, *operands)
    if number.rank == 0 and ufunc not in _BITWISE:  # as in Python, True + True is 2
        number = INTEGER
    exponent = operands[-1].constant if ufunc is np.power else None
    if number.rank == 1 and (_needs_floats(ufunc) or (exponent or 0).real < 0):
        number = unit.promote(number, unit.weak("f"))
    if ufunc in ufuncs.COMPARISONS and all(operand.number.rank <= 1 for operand in operands):
        return _compare_integers(unit, ufunc, *operands)
    if number.rank > 1:
        return _in_type(unit, ufunc, number, operands)
    is_pythons = all(each.type in (INTEGER, WIDE, TRUTH) for each in operands)
    if is_pythons and ufunc in (_KEEPING_WIDTH if number == WIDE else _WIDENING):
        codes = ", ".join(unit.convert_to(each, WIDE) for each in operands)
        result = Value(f"py_wide_{ufunc.__name__}({codes})", WIDE)
    else:
        plain = INTEGER if number == WIDE else number
        result = _in_type(unit, ufunc, plain, tuple(map(wrapped, operands)))
    if result.type not in (INTEGER, WIDE):
        return result
    return replace(result, bound=bounds.of(ufunc.__name__, *map(bound_of, operands)))


def _in_type(unit: Unit, ufunc: np.ufunc, number: Number, operands: tuple[Value, ...]) -> Value:
    """A ufunc of operands that promote to `number`."""
    has_mixed = number.rank == 1 and any(operand.number.is_mixed for operand in operands)
    if has_mixed and number != Number(UINT64) and ufunc in mixed.UFUNCS:
        return mixed.apply(unit, ufunc, *operands)
    try:
        result = ufunc.resolve_dtypes((*[number.dtype] * ufunc.nin, None))[-1]
    except TypeError:
        raise Unsupported(f"{ufunc.__name__} is not defined for {number.dtype}") from None

    dtype = number.dtype
    has_python_int = any(each.type == INTEGER and each.constant is None for each in operands)
    if number.is_narrow and has_python_int:
        dtype = INT64  # it may not fit the narrow type, so at most the result is wrapped
        if unit.is_kernel:  # where it may be an index, and no output takes its dtype
            number, result = INTEGER, INT64 if result.kind != "b" else result
    codes = [unit.convert(operand, dtype) for operand in operands]
    symbol = _SYMBOLS.get(ufunc)
    if ufunc is np.power and operands[-1].constant == 2:
        code = unit.call_ufunc(np.square, dtype, codes[:1])
    elif symbol and (dtype.kind == "f" or (number == INTEGER and ufunc not in _OVERFLOWING)):
        code = f"({symbol}{codes[0]})" if len(codes) == 1 else f"({codes[0]} {symbol} {codes[1]})"
    else:
        code = unit.call_ufunc(ufunc, dtype, codes)
    if result.kind == "b":
        return Value(code, TRUTH)
    if dtype != number.dtype:
        code = converted(Value(code, Number(dtype)), result)
    return Value(code, Number(result, number.is_weak and result != UINT64))


@functools.cache
def _needs_floats(ufunc: np.ufunc) -> bool:
    return bool(ufunc.resolve_dtypes((*[INT64] * ufunc.nin, None))[-1].kind == "f")


def _compare_integers(unit: Unit, ufunc: np.ufunc, a: Value, b: Value) -> Value:
    """By value, whatever their widths and signs."""
    symbol, numbers = _SYMBOLS[ufunc], (a.number, b.number)
    are_signed = not any(x.is_mixed or x.dtype == UINT64 for x in numbers)
    if WIDE in numbers and are_signed and max(a.constant or 0, b.constant or 0) < 2**63:
        codes = ", ".join(unit.convert_to(each, WIDE) for each in (a, b))
        return Value(f"(py_wide_order({codes}) {symbol} 0)", TRUTH)
    dtype, other = (
        UINT64 if x.number.dtype == UINT64 or (x.constant or 0) >= 2**63 else INT64 for x in (a, b)
    )
    if dtype != other or a.number.is_mixed or b.number.is_mixed:
        return Value(f"({mixed.order(unit, a, b)} {symbol} 0)", TRUTH)
    return Value(f"({converted(a, dtype)} {symbol} {converted(b, dtype)})", TRUTH)


def negation(unit: Unit, x: Value) -> Value:
    """`not x`."""
    if is_known(x):
        return unit.constant(not x.constant)
    return Value(f"(!{truth(x)})", TRUTH)
