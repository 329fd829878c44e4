"""Elementwise functions of each other, fused into one: `elementwise/fused.cl.j2`."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from clblas_py.ops.elementwise import Scalar
from clblas_py.ops.linker import Function, define
from clblas_py.runtime.dtypes import FLOAT64, DType, real_of
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument, reads
from clblas_py.runtime.programs.templates import render
from clblas_py.runtime.programs.variables import Variable

_MOST_ARGUMENT_BYTES = 900  # OpenCL promises 1024, and the kernel has arguments of its own.
_MOST_FUNCTIONS = 128
# An inlined map is unrolled many times, which makes its kernel slow to build.
_MOST_INLINED_FUNCTIONS = 12
_MOST_INLINED_OPERANDS = 6


@dataclass(frozen=True, eq=False)
class Apply:
    """One output of a function, rounded as if it had been stored in `dtype`."""

    function: Function
    operands: tuple["Expression", ...]  # its inputs, then its outputs' old values if it reads them
    output: int
    dtype: DType


@dataclass(frozen=True)
class Produced:
    """Stands for the value that an FFT or a product is about to store."""

    dtype: DType


Expression = Apply | Produced | Scalar  # All views in an expression have one shape.


def nodes(expressions: Iterable[Expression]) -> list[Expression]:
    """Each once, and after its operands."""
    seen: dict[int, Expression] = {}
    for expression in expressions:
        _visit(expression, seen)
    return [*seen.values()]


def _visit(expression: Expression, seen: dict[int, Expression]) -> None:
    if id(expression) not in seen:
        for operand in expression.operands if isinstance(expression, Apply) else ():
            _visit(operand, seen)
        seen[id(expression)] = expression


def views(expressions: Iterable[Expression]) -> list[View]:
    return [*{node.key: node for node in nodes(expressions) if isinstance(node, View)}.values()]


def functions(expressions: Iterable[Expression]) -> list[Function]:
    return [node.function for node in nodes(expressions) if isinstance(node, Apply)]


def substituted(
    expressions: Sequence[Expression], instead: Callable[[View], Expression]
) -> tuple[Expression, ...]:
    """With another expression in the place of each view."""
    new: dict[int, Expression] = {}
    for node in nodes(expressions):
        if isinstance(node, Apply):
            operands = tuple(new[id(operand)] for operand in node.operands)
            is_same = all(a is b for a, b in zip(operands, node.operands, strict=True))
            new[id(node)] = node if is_same else replace(node, operands=operands)
        else:
            new[id(node)] = instead(node) if isinstance(node, View) else node
    return tuple(new[id(expression)] for expression in expressions)


def fit_one_kernel(expressions: Sequence[Expression], outputs: int) -> bool:
    arrays, every = views(expressions), nodes(expressions)
    numbers = {number_key(x): x.dtype for x in every if not isinstance(x, Apply | Produced | View)}
    rank = max([4, *(len(view.shape) + 1 for view in arrays)])  # An iterator may add axes.
    size = (len(arrays) + outputs) * 8 * (2 + rank) + sum(
        max(x.itemsize, 8) for x in numbers.values()
    )
    return size <= _MOST_ARGUMENT_BYTES and len(functions(expressions)) <= _MOST_FUNCTIONS


def can_inline(expression: Expression) -> bool:
    leaves = [x for x in nodes([expression]) if not isinstance(x, Apply | Produced)]
    operands = {x.key if isinstance(x, View) else number_key(x) for x in leaves}
    is_short = len(functions([expression])) <= _MOST_INLINED_FUNCTIONS
    return is_short and len(operands) <= _MOST_INLINED_OPERANDS


def number_key(number: Any) -> Hashable:
    return number.index if type(number) is Variable else (number.dtype, number.tobytes())


class _Value(NamedTuple):
    """A variable of the fused function, as the value that memory of `dtype` would hold."""

    name: str
    dtype: DType
    is_stored: bool = True  # A number is passed in the working dtype, and needs no conversion.


class _Call(NamedTuple):
    function: Function
    operands: tuple[_Value, ...]
    outputs: tuple[tuple[int, _Value], ...]  # those that are used, by their place


def fuse(expressions: Sequence[Expression]) -> tuple[Function, list[Any]]:
    """One function with an output for each expression, and the views and numbers that it takes."""
    inputs: dict[Hashable, tuple[Expression, _Value]] = {}
    calls: dict[tuple[Function, tuple[_Value, ...]], dict[tuple[int, DType], _Value]] = {}
    values: dict[int, _Value] = {}
    # A kernel follows the memory of its first view, which therefore must not be a broadcast one.
    full = [view for view in views(expressions) if 0 not in view.strides or view.is_dense]
    for node in nodes([*full[:1], *expressions]):
        if isinstance(node, Apply):
            operands = tuple(values[id(operand)] for operand in node.operands)
            outputs = calls.setdefault((node.function, operands), {})
            value = _Value(f"t{len(values)}", node.dtype)
            values[id(node)] = outputs.setdefault((node.output, node.dtype), value)
        else:
            is_number = not isinstance(node, Produced | View)
            key = number_key(node) if is_number else getattr(node, "key", node)
            value = _Value(f"in{len(inputs)}", node.dtype, not is_number)
            values[id(node)] = inputs.setdefault(key, (node, value))[1]
    steps = tuple(
        _Call(*call, tuple((place, value) for (place, _), value in outputs.items()))
        for call, outputs in calls.items()
    )
    parameters = tuple(value for _, value in inputs.values())
    results = tuple(values[id(expression)] for expression in expressions)
    return _fused(parameters, steps, results), [node for node, _ in inputs.values()]


@functools.lru_cache(maxsize=256)
def _fused(
    parameters: tuple[_Value, ...], calls: tuple[_Call, ...], results: tuple[_Value, ...]
) -> Function:
    callees = dict.fromkeys(call.function for call in calls)
    loop = tuple(value.dtype for value in (*parameters, *results))
    dtypes = {*loop, *(dtype for callee in callees for dtype in callee.dtypes)}
    c_types = ("float", "double") if FLOAT64 in map(real_of, dtypes) else ("float",)
    needs = [each for callee in callees for each in callee.definitions]
    needs += [render("elementwise/through_half", T=c_type) for c_type in c_types]
    source = render("elementwise/fused", parameters=parameters, calls=calls, results=results)
    return define("fused", source, ["fused"], loop, needs, len(results))


_ROLES: dict[type, str] = {Produced: "produced", View: "array"}


class InlinedOperand(NamedTuple):
    name: str
    dtype: DType
    role: str  # "produced", "array" or "number"


class InlinedMap(NamedTuple):
    """A fused function in an FFT's callback or a product's epilogue: `inlined_map.cl.j2`."""

    name: str
    function: Function
    operands: tuple[InlinedOperand, ...]


def inline(name: str, expression: Expression) -> tuple[InlinedMap, dict[str, Scalar]]:
    """The map, and the views and numbers that it takes, by name."""
    function, values = fuse([expression])
    operands = tuple(
        InlinedOperand(f"{name}{i}", x.dtype, _ROLES.get(type(x), "number"))
        for i, x in enumerate(values)
    )
    passed = zip(operands, values, strict=True)
    return InlinedMap(name, function, operands), {
        x.name: y for x, y in passed if x.role != "produced"
    }


def epilogue(expression: Expression) -> tuple[InlinedMap, list[Argument]]:
    """A product's map, and its arguments for `epilogue.cl.j2`. A vector counts as one column."""
    inlined, operands = inline("epilogue", expression)
    arguments: list[Argument] = []
    for x in operands.values():
        arguments += (reads(x), *(*x.strides, 0)[:2]) if isinstance(x, View) else (x,)
    return inlined, arguments
