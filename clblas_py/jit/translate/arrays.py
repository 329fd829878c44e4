"""Arrays inside a kernel: their elements, their attributes, and local memory."""

import math
from typing import TYPE_CHECKING

import numpy as np

from clblas_py.jit.translate import bounds
from clblas_py.jit.translate.bounds import Check
from clblas_py.jit.translate.unit import NeedsConstant
from clblas_py.jit.translate.values import (
    INTEGER,
    ArrayType,
    Number,
    Unsupported,
    Value,
    bound_of,
    converted,
)
from clblas_py.runtime.dtypes import C_NAMES, FLOAT16, INT64, working
from clblas_py.runtime.memory.layout import dense_strides

if TYPE_CHECKING:
    from clblas_py.jit.translate.expressions import Expressions


def array_type(value: Value) -> ArrayType:
    if not isinstance(value.type, ArrayType):
        raise Unsupported(f"expected an array, got {value.description}")
    return value.type


def part(scope: "Expressions", array: Value, index: Value) -> Value:
    """What some leading indices pick out. All of them give an array of no axes."""
    whole, unit = array_type(array), scope.unit
    indices = (
        scope.items_of(index) if index.type and not isinstance(index.type, Number) else [index]
    )
    if len(indices) > whole.ndim:
        raise Unsupported(f"{len(indices)} indices are too many for {array.description}")
    for each in indices:
        if each.number.rank != 1:
            raise Unsupported(f"an index must be an integer, got {each.description}")
    result = ArrayType(whole.dtype, whole.ndim - len(indices), whole.space, whole.origins)
    name = f"{unit.c_type(whole)}_at{len(indices)}"
    unit.c_type(result)
    unit.accessors[name] = (whole, len(indices))
    arguments = [array.code, *(converted(each, INT64) for each in indices)]
    if unit.is_checked:
        axes = zip(indices, extents_of(array), strict=False)
        unit.checks.append(Check(scope.place, tuple((bound_of(i), n.bound) for i, n in axes)))
        arguments += ["py", f"PY_PLACE_{len(unit.checks)}"]
    rest = array.extents and array.extents[len(indices) :]
    found = Value(f"{name}({', '.join(arguments)})", result, extents=rest)
    # The call may report a bad index. An element's is emitted at once by whatever accesses it.
    return scope.emitter.temporary(found) if result.ndim else found


def load(scope: "Expressions", element: Value) -> Value:
    dtype, code = array_type(element).dtype, f"*{element.code}.data"
    if dtype == FLOAT16:
        code = f"vload_half(0, {element.code}.data)"
    elif dtype.kind == "b":  # any byte but zero is True
        code = f"{code} != 0"
    return scope.emitter.temporary(Value(code, Number(dtype)))


def store(scope: "Expressions", element: Value, value: Value) -> None:
    dtype = _written_element(scope, element).dtype
    code = scope.unit.convert(value, dtype)
    if dtype == FLOAT16:
        scope.emitter.emit(f"vstore_half({code}, 0, {element.code}.data);")
    else:
        scope.emitter.emit(f"*{element.code}.data = {code};")


def _written_element(scope: "Expressions", element: Value) -> ArrayType:
    type = array_type(element)
    if type.ndim:
        raise Unsupported(f"only one element can be written at a time; this lacks {type.ndim} more")
    scope.unit.written |= type.origins
    return type


def extents_of(array: Value) -> list[Value]:
    known = array.extents or [None] * array_type(array).ndim
    return [Value(f"{array.code}.shape[{i}]", INTEGER, bound=x) for i, x in enumerate(known)]


def attribute(scope: "Expressions", array: Value, name: str) -> Value:
    type, extents = array_type(array), extents_of(array)
    if name == "shape":
        return scope.tuple_of(extents)
    if name == "size":
        code = f"({' * '.join(each.code for each in extents) or '1L'})"
        bound = bounds.of("multiply", bounds.exactly(1), *(each.bound for each in extents))
        return Value(code, INTEGER, bound=bound)
    if name in ("ndim", "dtype"):
        return scope.unit.constant(getattr(type, name))
    raise Unsupported(f"an array has shape, size, ndim and dtype here, but not {name}")


def atomic_add(scope: "Expressions", array: Value, index: Value, value: Value) -> Value:
    element = part(scope, array, index)
    dtype = _written_element(scope, element).dtype
    is_float = dtype.kind == "f"
    if dtype.kind not in "iuf" or dtype.itemsize < 4 or value.number.rank > 1 + is_float:
        raise Unsupported(
            f"atomic_add takes integers or floats of 32 or 64 bits, got an array of {dtype} and "
            f"{value.description}"
        )
    if dtype.itemsize == 8:
        scope.unit.long_atomic_place = scope.place
    name = "atomic_add" if dtype.itemsize == 4 else "atom_add"
    if is_float:
        space = array_type(element).space
        scope.unit.float_atomics[space, C_NAMES[dtype]] = None
        name = f"py_atomic_add_{space}_{C_NAMES[dtype]}"
    amount = f"({C_NAMES[dtype]}){converted(value, dtype if is_float else INT64)}"
    return scope.emitter.temporary(Value(f"{name}({element.code}.data, {amount})", Number(dtype)))


def local_array(scope: "Expressions", shape: Value, dtype: Value) -> Value:
    unit = scope.unit
    if not scope.is_entry:
        raise Unsupported("make a local array in the kernel itself, and pass it to the helper")
    extents = [shape] if isinstance(shape.type, Number) else scope.items_of(shape)
    if any(extent.constant is None for extent in extents):
        codes = " ".join(extent.code for extent in extents)
        integers = [each for each in unit.passed if each.type == INTEGER]
        named = [each for each in integers if f"py->{each.name}" in codes]
        if wanted := {each.key for each in named or integers}:  # a name may stand between
            unit.fixed |= wanted
            raise NeedsConstant
        raise Unsupported("a local array's shape must be made of literals and captured integers")
    sizes = tuple(extent.constant for extent in extents)
    if not all(type(size) is int and size > 0 for size in sizes):
        raise Unsupported(f"a local array's shape must be positive integers, got {sizes}")
    try:
        stored = unit.precision if dtype.constant is float else np.dtype(dtype.constant)
    except TypeError:
        stored = np.dtype(object)
    if dtype.type or stored not in C_NAMES or unit.supported(stored) != stored:
        raise Unsupported(f"this device has no local arrays of {dtype.description}")
    result = ArrayType(working(stored), len(sizes), "local")
    memory = scope.local_memory(C_NAMES[result.dtype], math.prod(sizes))
    layout = ", ".join(
        "{" + ", ".join(map(str, each)) + "}" for each in (sizes, dense_strides(sizes))
    )
    code = f"(({unit.c_type(result)}){{{memory}, {layout}}})"
    return Value(code, result, extents=tuple(map(bounds.exactly, sizes)))
