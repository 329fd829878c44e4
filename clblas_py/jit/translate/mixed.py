"""Arithmetic on mixed integers, which may be negative or as large as a uint64: `jit/mixed.cl.j2`.

Neither of C's 64-bit types holds both. They arise from `int` of a uint64, and where a name is a
Python integer on one path and a uint64 on another.
"""

import numpy as np

from clblas_py.jit.translate.unit import Unit
from clblas_py.jit.translate.values import (
    INTEGER,
    MIXED_SIGNED,
    MIXED_UINT64,
    MIXED_UNSIGNED,
    Number,
    Value,
)

_NAMES = """
    add subtract multiply floor_divide remainder fmod power square negative absolute sign
    bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
"""
_DEFINED = {getattr(np, name) for name in _NAMES.split()}
_IDENTITIES = {np.positive, np.conjugate, np.floor, np.ceil, np.trunc}
UFUNCS = _DEFINED | _IDENTITIES


def apply(unit: Unit, ufunc: np.ufunc, *operands: Value) -> Value:
    if ufunc in _IDENTITIES:
        return operands[0]
    codes = ", ".join(unit.convert_to(each, MIXED_SIGNED) for each in operands)
    return Value(f"py_mixed_{ufunc.__name__}({codes})", _result_type(ufunc, operands))


def order(unit: Unit, a: Value, b: Value) -> str:
    """The C for the sign of `a - b`, for any two integers."""
    return f"py_mixed_order({unit.convert_to(a, MIXED_SIGNED)}, {unit.convert_to(b, MIXED_SIGNED)})"


def as_python_integer(unit: Unit, x: Value) -> Value:
    """`int(x)`, for a uint64 or a mixed integer."""
    if x.number.is_weak:
        return x
    type = MIXED_SIGNED if x.number.is_mixed else MIXED_UNSIGNED
    return Value(f"py_mixed_int({unit.convert_to(x, type)})", type)


def _result_type(ufunc: np.ufunc, operands: tuple[Value, ...]) -> Number:
    if any(each.type == MIXED_UINT64 for each in operands):
        return MIXED_UINT64
    # A Python integer that is known only at run time leaves the result unsigned, as in NumPy.
    has_sign = ufunc in (np.subtract, np.negative, np.invert) or any(
        each.number.dtype.kind == "i" and each.type != INTEGER
        if each.constant is None
        else each.constant < 0
        for each in operands
    )
    return MIXED_SIGNED if has_sign and ufunc is not np.absolute else MIXED_UNSIGNED
