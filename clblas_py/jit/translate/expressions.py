"""Python's expressions as C. A subclass adds the statements around them."""

import ast
import contextlib
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.jit.translate import arrays, calls
from clblas_py.jit.translate.comparisons import compare
from clblas_py.jit.translate.definition import Definition
from clblas_py.jit.translate.emitter import Branch, Emitter
from clblas_py.jit.translate.operators import apply_operator, apply_ufunc, negation
from clblas_py.jit.translate.unit import Unit
from clblas_py.jit.translate.values import (
    TRUTH,
    ArrayType,
    Number,
    TupleType,
    Type,
    Unsupported,
    Value,
    is_known,
    truth,
)

_LIBRARIES = ("math", "cmath", "numpy", "clblas_py")


class Expressions:
    def __init__(self, unit: Unit, definition: Definition, is_entry: bool) -> None:
        self.unit, self.definition, self.is_entry = unit, definition, is_entry
        self.variables: dict[str, Value] = {}
        self._node: ast.expr | ast.stmt = definition.node
        self.emitter = Emitter(unit)

    def call_helper(
        self, function: FunctionType, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        raise NotImplementedError

    def local_memory(self, c_type: str, size: int) -> str:
        raise NotImplementedError

    @contextlib.contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        outer, self._node = self._node, node
        try:
            yield
        except Unsupported as error:
            raise self.definition.error(node, str(error)) from None
        finally:
            self._node = outer

    @property
    def place(self) -> str:
        return self.definition.place(self._node.lineno)

    def evaluate(self, node: ast.expr) -> Value:
        """Emit its loads and effects. An array of no axes, such as a sum, stands for its number."""
        value = self._translate(node)
        if isinstance(value.type, ArrayType) and not value.type.ndim:
            return arrays.load(self, value)
        return self.emitter.shortened(value)

    def _translate(self, node: ast.expr) -> Value:
        with self.at(node):
            translate = getattr(self, f"_{type(node).__name__.lower()}", None)
            if translate is None:
                raise Unsupported(f"{type(node).__name__} expressions are not supported")
            return translate(node)  # type: ignore[no-any-return]

    def code_as(self, value: Value, type: Type) -> str:
        """The C for a value as a type that its own joins to."""
        if isinstance(type, Number):
            return self.unit.convert_to(value, type)
        if not isinstance(type, TupleType) or (value.type and value.type.c_type == type.c_type):
            return value.code
        codes = map(self.code_as, self.items_of(value), type.items)
        return f"(({self.unit.c_type(type)}){{{', '.join(codes)}}})"

    def choose(self, condition: Value, a: Value, b: Value) -> Value:
        """`a if condition else b`, where all three are already evaluated."""
        type = self._either(a, b)
        codes = [self.code_as(each, type) for each in (a, b)]
        return Value(f"({truth(condition)} ? {codes[0]} : {codes[1]})", type)

    def _either(self, a: Value, b: Value) -> Type:
        if a.type is None or b.type is None:
            raise Unsupported(f"can't choose between {a.description} and {b.description}")
        return self.unit.common([a, b])

    def _select(
        self, cases: list[tuple[Branch, Value]], otherwise: list[str], last: Value
    ) -> Value:
        """The value of the first branch that is taken. `last` needs the statements `otherwise`."""
        joined = last
        for _, value in reversed(cases):
            type = self._either(value, joined)
            joined = Value("", type)
        result = self.emitter.variable(type)
        for lines, value in [*((branch.body, value) for branch, value in cases), (otherwise, last)]:
            lines.append(f"{result.code} = {self.code_as(value, type)};")
        self.emitter.conditional([branch for branch, _ in cases], otherwise)
        return result

    def tuple_of(self, items: Sequence[Value]) -> Value:
        types = [item.type for item in items if item.type]
        if len(types) < len(items) or not items:
            raise Unsupported("a tuple must hold numbers or arrays")
        type = TupleType(tuple(types))
        code = f"(({self.unit.c_type(type)}){{{', '.join(item.code for item in items)}}})"
        return Value(code, type, items=tuple(replace(item, source=None) for item in items))

    def items_of(self, value: Value) -> list[Value]:
        if value.items is not None:
            return list(value.items)
        if isinstance(value.type, TupleType):
            return [Value(f"{value.code}.item{i}", type) for i, type in enumerate(value.type.items)]
        if isinstance(value.constant, tuple):
            return [self._reach(value, i, operator.getitem) for i in range(len(value.constant))]
        raise Unsupported(f"expected a tuple, got {value.description}")

    def _reach(self, owner: Value, key: Any, get: Callable[[Any, Any], Any]) -> Value:
        """An attribute or item of a Python object. Unless that is a library's, it may change."""
        try:
            found = get(owner.constant, key)
        except (AttributeError, LookupError, TypeError) as error:
            raise Unsupported(f"{type(error).__name__}: {error}") from None
        is_module = isinstance(owner.constant, ModuleType)
        if owner.source is None or (is_module and owner.constant.__name__ in _LIBRARIES):
            return self.unit.constant(found)
        capture = self.unit.captures[owner.source]
        return self.unit.capture((*capture.key, get, key), lambda: get(capture.get(), key))

    def _constant(self, node: ast.Constant) -> Value:
        # Python's compiler interns names, which `is` can tell.
        is_name = isinstance(node.value, str) and node.value.isidentifier()
        return self.unit.constant(sys.intern(str(node.value)) if is_name else node.value)

    def _name(self, node: ast.Name) -> Value:
        if node.id in self.variables:
            return self.unit.note_read(self.variables[node.id])
        if node.id in self.definition.assignments:
            raise Unsupported(f"{node.id} may have no value yet; assign it one earlier")
        try:
            value = self.unit.capture(
                (self.definition.function, "name", node.id), self.definition.getter(node.id)
            )
        except (KeyError, ValueError):
            raise Unsupported(f"the name {node.id} is not defined") from None
        if isinstance(value.constant, np.ndarray | Array):
            raise Unsupported(f"{node.id} is an array from outside; pass it as an argument")
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        return self._attribute_of(self.evaluate(node.value), node.attr)

    def _attribute_of(self, owner: Value, name: str) -> Value:
        if owner.type is None:
            return self._reach(owner, name, getattr)
        if isinstance(owner.type, ArrayType):
            return arrays.attribute(self, owner, name)
        if name in ("real", "imag"):
            return calls.component(self, owner, name)
        raise Unsupported(f"{owner.description} has no attribute {name} here")

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.evaluate(node.value), self.evaluate(node.slice)
        if isinstance(owner.type, ArrayType):
            return arrays.part(self, owner, index)
        if index.constant is None:
            raise Unsupported(f"only a literal can index {owner.description}")
        if owner.type is None:
            return self._reach(owner, index.constant, operator.getitem)
        try:
            return self.items_of(owner)[index.constant]  # type: ignore[no-any-return]
        except (IndexError, TypeError) as error:
            raise Unsupported(str(error)) from None

    def _tuple(self, node: ast.Tuple) -> Value:
        return self.tuple_of([self.evaluate(item) for item in node.elts])

    def _binop(self, node: ast.BinOp) -> Value:
        return apply_operator(
            self.unit, node.op, self.evaluate(node.left), self.evaluate(node.right)
        )

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.evaluate(node.operand)
        if isinstance(node.op, ast.Not):
            return negation(self.unit, operand)
        return apply_operator(self.unit, node.op, operand)

    def _compare(self, node: ast.Compare) -> Value:
        left, result = self.evaluate(node.left), self.unit.constant(True)
        for op, operand in zip(node.ops, node.comparators, strict=True):
            if result.constant is False:
                break
            with self.emitter.nested() as lines:
                right = self.evaluate(operand)
            if operand is not node.comparators[-1] and (type := right.type) and not is_known(right):
                right = replace(right, source=None)  # the next link reads it too
                if lines and result.constant is None:  # and is outside this link's block
                    variable = self.emitter.variable(type)
                    lines.append(f"{variable.code} = {right.code};")
                    right = variable
            with self.emitter.nested() as more:
                link = compare(self, op, left, right)
            left, result = right, self._short_circuit(ast.And(), result, lines + more, link)
        return result

    def _boolop(self, node: ast.BoolOp) -> Value:
        result = self.evaluate(node.values[0])
        for operand in node.values[1:]:
            if result.constant is isinstance(node.op, ast.Or):  # as `limit is None or ...` may be
                break
            with self.emitter.nested() as lines:
                value = self.evaluate(operand)
            result = self._short_circuit(node.op, result, lines, value)
        return result

    def _short_circuit(self, op: ast.boolop, a: Value, lines: list[str], b: Value) -> Value:
        """`a and b` or `a or b`, where `b` needs `lines`. A known bool must not decide it."""
        if isinstance(a.constant, bool):
            self.emitter.emit(*lines)
            return b
        is_and, a = isinstance(op, ast.And), replace(a, source=None)  # it is read twice
        if lines:
            needs_b = truth(a) if is_and else f"!{truth(a)}"
            return self._select([(Branch([], needs_b, lines), b)], [], a)
        if a.number.rank == b.number.rank == 0:
            result = Value(f"({a.code} {'&&' if is_and else '||'} {b.code})", TRUTH)
        else:
            result = self.choose(a, b, a) if is_and else self.choose(a, a, b)
        return self.emitter.shortened(result)

    def _ifexp(self, node: ast.IfExp) -> Value:
        cases: list[tuple[Branch, Value]] = []
        rest: ast.expr = node
        setup: list[str] = []
        while isinstance(rest, ast.IfExp):
            with self.emitter.nested() as lines:
                condition = self.evaluate(rest.test)
            setup += lines
            if is_known(condition):
                rest = rest.body if condition.constant else rest.orelse
                continue
            with self.emitter.nested() as lines:
                value = self.evaluate(rest.body)
            cases.append((Branch(setup, truth(condition), lines), value))
            rest, setup = rest.orelse, []
        with self.emitter.nested() as lines:
            last = self.evaluate(rest)
        if cases:
            return self._select(cases, setup + lines, last)
        self.emitter.emit(*setup, *lines)
        return last

    def _call(self, node: ast.Call) -> Value:
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("conjugate", "conj"):
            owner = self.evaluate(node.func.value)
            if owner.type and not node.args and not node.keywords:
                return apply_ufunc(self.unit, np.conjugate, owner)
            function = self._attribute_of(owner, node.func.attr).constant
        else:
            function = self.evaluate(node.func).constant
        arguments = [self.evaluate(each) for each in node.args]
        keywords = {str(each.arg): self.evaluate(each.value) for each in node.keywords}
        if function is float and len(arguments) == 1 and isinstance(arguments[0].constant, str):
            try:
                return self.unit.constant(float(arguments[0].constant))
            except ValueError as error:
                raise Unsupported(str(error)) from None
        if translation := calls.translation_of(function):
            try:
                inspect.signature(translation).bind(self, *arguments, **keywords)
            except TypeError as error:
                raise Unsupported(f"{ast.unparse(node.func)}: {error}") from None
            return translation(self, *arguments, **keywords)
        function = getattr(function, "python_function", function)  # an elementwise function
        if not isinstance(function, FunctionType):
            raise Unsupported(f"{ast.unparse(node.func)} can't be called on the device")
        return self.call_helper(function, arguments, keywords)
