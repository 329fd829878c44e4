"""The functions that translated code can call, apart from its own helpers."""

import ast
import cmath
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from clblas_py.jit import intrinsics
from clblas_py.jit.translate import arrays, bounds, mixed
from clblas_py.jit.translate.operators import apply_operator, apply_ufunc, common_type
from clblas_py.jit.translate.values import (
    INTEGER,
    TRUTH,
    UINT64,
    WIDE,
    ArrayType,
    Number,
    Unsupported,
    Value,
    bound_of,
    converted,
    literal,
    truth,
)
from clblas_py.runtime.dtypes import C_NAMES, INT64, complex_of, real_of

if TYPE_CHECKING:
    from clblas_py.jit.translate.expressions import Expressions

Translation = Callable[..., Value]  # of a scope and the arguments

_SAME_NAMES = (
    "exp exp2 expm1 log2 log10 log1p sqrt cbrt sin cos tan sinh cosh tanh "
    "hypot copysign fabs fmod isnan isinf isfinite degrees radians"
)
_UFUNC_NAMES = {
    **{name: name for name in _SAME_NAMES.split()},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "pow": "power",
}
_EXTREMES = {np.minimum: ast.Lt(), np.fmin: ast.Lt(), np.maximum: ast.Gt(), np.fmax: ast.Gt()}


def translation_of(function: Any) -> Translation | None:
    if isinstance(function, np.ufunc):
        return functools.partial(_ufunc, function)
    if isinstance(function, type) and issubclass(function, np.generic):
        return functools.partial(_cast, np.dtype(function))
    return _TRANSLATIONS.get(function) if callable(function) else None


def _ufunc(ufunc: np.ufunc, scope: "Expressions", /, *operands: Value) -> Value:
    is_mixed = any(x.number.is_mixed for x in operands) and all(
        x.number.rank <= 1 for x in operands
    )
    if is_mixed and ufunc in _EXTREMES and len(operands) == 2:
        return _extreme(_EXTREMES[ufunc], scope, *operands)
    return apply_ufunc(scope.unit, ufunc, *operands)


def _at_least(kind: str, scope: "Expressions", x: Value) -> Value:
    """As a float or a complex number, in its own precision if it has one."""
    if kind == "f" and x.number.dtype.kind == "c":
        raise Unsupported("expected a real number; cmath has functions of complex ones")
    number = scope.unit.promote(x.number, scope.unit.weak(kind))
    return x if number == x.type else Value(scope.unit.convert(x, number.dtype), number)


def _math(kind: str, ufunc: np.ufunc, scope: "Expressions", /, *operands: Value) -> Value:
    return apply_ufunc(scope.unit, ufunc, *(_at_least(kind, scope, x) for x in operands))


def _log(kind: str, scope: "Expressions", x: Value, base: Value | None = None) -> Value:
    logs = [_math(kind, np.log, scope, each) for each in (x, base) if each]
    return apply_ufunc(scope.unit, np.divide, *logs) if base else logs[0]


def _built_in(name: str, scope: "Expressions", x: Value) -> Value:
    x = _at_least("f", scope, x)
    return Value(f"{name}({x.code})", x.type)


def _fma(scope: "Expressions", a: Value, b: Value, c: Value) -> Value:
    operands = (a, b, c)
    number = scope.unit.promote(common_type(scope.unit, *operands), scope.unit.weak("f"))
    if number.dtype.kind == "c":
        raise Unsupported("fma takes real numbers")
    scope.unit.fma_types[number.c_type] = None
    codes = ", ".join(scope.unit.convert(each, number.dtype) for each in operands)
    return Value(f"py_fma_{number.c_type}({codes})", number)


def _rounded(ufunc: np.ufunc, scope: "Expressions", x: Value) -> Value:
    if x.number.dtype == UINT64 or x.number.is_mixed:
        return mixed.as_python_integer(scope.unit, x)
    if x.type == WIDE:
        kept = scope.emitter.temporary(x)
        fraction = _rounded(ufunc, scope, Value(f"{kept.code}.value", scope.unit.weak("f")))
        return Value(f"({kept.code}.is_whole ? {kept.code} : py_wide({fraction.code}))", WIDE)
    if x.number.rank <= 1:
        return Value(converted(x, INT64), INTEGER, None if x.constant is None else int(x.constant))
    whole = scope.emitter.temporary(_math("f", ufunc, scope, x))
    zero = literal(0, whole.number.dtype)  # adding it turns -0.0, which no integer is, into 0.0
    as_float = Value(f"({whole.code} + {zero})", whole.type)
    return Value(converted(whole, INT64), INTEGER, as_float=as_float)


def _cast(dtype: np.dtype[Any], scope: "Expressions", x: Value) -> Value:
    if dtype not in C_NAMES or scope.unit.supported(dtype) != dtype:
        raise Unsupported(f"this device has no {dtype}")
    code = scope.unit.convert(x, dtype)
    return Value(f"float_through_half({code})" if dtype == np.float16 else code, Number(dtype))


def _complex(scope: "Expressions", real: Value, imag: Value | None = None) -> Value:
    if imag is None:
        return _at_least("c", scope, real)
    parts = [_at_least("f", scope, each) for each in (real, imag)]
    number = common_type(scope.unit, *parts)
    number = Number(complex_of(number.dtype), number.is_weak)
    codes = ", ".join(converted(each, real_of(number.dtype)) for each in parts)
    return Value(f"(({number.c_type})({codes}))", number)


def _phase(scope: "Expressions", z: Value) -> Value:
    return _math("f", np.arctan2, scope, component(scope, z, "imag"), component(scope, z, "real"))


def component(scope: "Expressions", z: Value, name: str) -> Value:
    number = z.number
    if z.constant is not None:
        return scope.unit.constant(getattr(z.constant, name))
    if number.dtype.kind != "c":
        zero = scope.unit.convert_to(scope.unit.constant(0), number)
        return z if name == "real" else Value(zero, number)
    return Value(
        f"{z.code}.{'x' if name == 'real' else 'y'}", Number(real_of(number.dtype), number.is_weak)
    )


def _extreme(
    wins: ast.cmpop, scope: "Expressions", /, first: Value, second: Value, *others: Value
) -> Value:
    """Python's: the first wins unless another compares better, so NaN stays only if it is first."""
    operands = (first, second, *others)
    number = common_type(scope.unit, *operands)
    if number.dtype.kind == "c":
        raise Unsupported("complex numbers have no order")
    if number.rank == 1:  # Python's integers may not fit the arrays' type
        number = Value("", scope.unit.common([*operands])).number
    best, *rivals = (Value(scope.unit.convert_to(each, number), number) for each in operands)
    for rival in rivals:
        is_better = apply_operator(scope.unit, wins, rival, best)
        best = scope.emitter.shortened(scope.choose(is_better, rival, best))
    name = "minimum" if isinstance(wins, ast.Lt) else "maximum"
    is_bounded = number in (INTEGER, WIDE)
    return replace(best, bound=bounds.of(name, *map(bound_of, operands)) if is_bounded else None)


def _len(scope: "Expressions", x: Value) -> Value:
    if isinstance(x.type, ArrayType) and x.type.ndim:
        return arrays.extents_of(x)[0]
    return scope.unit.constant(len(scope.items_of(x)))


def _in_kernel(translation: Translation, uses_groups: bool = True) -> Translation:
    @functools.wraps(translation)
    def translate(scope: "Expressions", *arguments: Value, **keywords: Value) -> Value:
        if not scope.unit.is_kernel:
            raise Unsupported("this needs @kernel; an elementwise function sees only its numbers")
        scope.unit.uses_groups |= uses_groups
        return translation(scope, *arguments, **keywords)

    return translate


def _work_item(name: str, template: str, scope: "Expressions", axis: Value | None = None) -> Value:
    if axis and not (axis.type == INTEGER and axis.constant in (0, 1, 2)):
        raise Unsupported("the axis must be written as 0, 1 or 2")
    number = axis.constant if axis else 0
    return Value(template.format(number), INTEGER, bound=bounds.given(name, number))


def _barrier(scope: "Expressions") -> Value:
    scope.unit.barriers += 1
    scope.emitter.emit("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
    return scope.unit.constant(None)


_TRANSLATIONS: dict[Any, Translation] = {
    **{
        getattr(module, name): functools.partial(_math, kind, getattr(np, ufunc))
        for module, kind in ((math, "f"), (cmath, "c"))
        for name, ufunc in _UFUNC_NAMES.items()
        if hasattr(module, name)
    },
    math.log: functools.partial(_log, "f"),
    cmath.log: functools.partial(_log, "c"),
    cmath.phase: _phase,
    math.erf: functools.partial(_built_in, "erf"),
    math.erfc: functools.partial(_built_in, "erfc"),
    math.gamma: functools.partial(_built_in, "tgamma"),
    math.lgamma: functools.partial(_built_in, "lgamma"),
    intrinsics.fma: _fma,
    getattr(math, "fma", intrinsics.fma): _fma,  # from Python 3.13 on
    math.floor: functools.partial(_rounded, np.floor),
    math.ceil: functools.partial(_rounded, np.ceil),
    math.trunc: functools.partial(_rounded, np.trunc),
    int: functools.partial(_rounded, np.trunc),
    round: functools.partial(_rounded, np.rint),
    float: functools.partial(_at_least, "f"),
    complex: _complex,
    bool: lambda scope, x: Value(truth(x), TRUTH),
    abs: functools.partial(_ufunc, np.absolute),
    pow: functools.partial(_ufunc, np.power),
    min: functools.partial(_extreme, ast.Lt()),
    max: functools.partial(_extreme, ast.Gt()),
    len: _len,
    np.clip: lambda scope, x, low, high: _ufunc(
        np.minimum, scope, _ufunc(np.maximum, scope, x, low), high
    ),
    np.where: lambda scope, condition, a, b: scope.choose(condition, a, b),
    intrinsics.global_id: _in_kernel(
        functools.partial(_work_item, "global_id", "((long)get_global_id({}))"), False
    ),
    intrinsics.global_size: _in_kernel(
        functools.partial(_work_item, "global_size", "py->size[{}]"), False
    ),
    **{
        getattr(intrinsics, name): _in_kernel(
            functools.partial(_work_item, name, f"((long)get_{name}({{}}))")
        )
        for name in ("local_id", "local_size", "group_id", "num_groups")
    },
    intrinsics.barrier: _in_kernel(_barrier),
    intrinsics.local_array: _in_kernel(arrays.local_array),
    intrinsics.atomic_add: _in_kernel(arrays.atomic_add, False),
}
