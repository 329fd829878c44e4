"""Python's expressions as C. A subclass adds the statements around them."""

import ast
import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from clblas_py.array.core import Array
from clblas_py.jit import arrays, calls
from clblas_py.jit.definition import Definition
from clblas_py.jit.operators import apply_operator, apply_ufunc, choose
from clblas_py.jit.unit import Unit
from clblas_py.jit.values import TRUTH, ArrayType, TupleType, Unsupported, Value, truth

_LIBRARIES = ("math", "cmath", "numpy", "clblas_py")


class Expressions:
    def __init__(self, unit: Unit, definition: Definition, is_entry: bool) -> None:
        self.unit, self.definition, self.is_entry = unit, definition, is_entry
        self.variables: dict[str, Value] = {}
        self._node: ast.expr | ast.stmt = definition.node
        self._impure: set[str] = set()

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

    def place_number(self) -> int:
        """What a failed check reports, to say where it is."""
        self.unit.places.append(self.definition.place(self._node.lineno))
        return len(self.unit.places)

    def evaluate(self, node: ast.expr) -> Value:
        """An array of no axes, such as the result of a reduction, stands for its number."""
        effects, value = self.unit.effects, self._translate(node)
        if isinstance(value.type, ArrayType) and not value.type.ndim:
            value = arrays.load(value)
        if self.unit.effects != effects:
            self._impure.add(value.code)
        return value

    def _translate(self, node: ast.expr) -> Value:
        with self.at(node):
            translate = getattr(self, f"_{type(node).__name__.lower()}", None)
            if translate is None:
                raise Unsupported(f"{type(node).__name__} expressions are not supported")
            return translate(node)  # type: ignore[no-any-return]

    def require_pure(self, value: Value) -> None:
        """For a value whose code is about to be used twice."""
        if value.code in self._impure:
            raise Unsupported("this writes to an array, so assign its result to a name first")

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
            self.require_pure(value)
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
        return self.unit.capture((*capture.key, key), lambda: get(capture.get(), key))

    def _constant(self, node: ast.Constant) -> Value:
        return self.unit.constant(node.value)

    def _name(self, node: ast.Name) -> Value:
        if node.id in self.variables:
            return self.unit.note_read(self.variables[node.id])
        if node.id in self.definition.assignments:
            raise Unsupported(f"{node.id} may have no value yet; assign it one earlier")
        try:
            value = self.unit.capture(
                (self.definition.function, node.id), self.definition.getter(node.id)
            )
        except (KeyError, ValueError):
            raise Unsupported(f"the name {node.id} is not defined") from None
        if isinstance(value.constant, np.ndarray | Array):
            raise Unsupported(f"{node.id} is an array from outside; pass it as an argument")
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        owner = self.evaluate(node.value)
        if owner.type is None:
            return self._reach(owner, node.attr, getattr)
        if isinstance(owner.type, ArrayType):
            return arrays.attribute(self, owner, node.attr)
        if node.attr in ("real", "imag"):
            return calls.component(self, owner, node.attr)
        if node.attr in ("conjugate", "conj"):
            conjugate = apply_ufunc(self.unit, np.conjugate, owner)
            return Value("", None, conjugate)  # a method, of which this is the result
        raise Unsupported(f"{owner.description} has no attribute {node.attr} here")

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.evaluate(node.value), self.evaluate(node.slice)
        if isinstance(owner.type, ArrayType):
            return arrays.part(self, owner, index)
        if index.constant is None:
            raise Unsupported(f"only a literal can index {owner.description}")
        if owner.type is None:
            return self._reach(owner, index.constant, operator.getitem)
        self.require_pure(owner)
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
        if isinstance(node.op, ast.Not) and operand.type and operand.constant is not None:
            return self.unit.constant(not operand.constant)
        if isinstance(node.op, ast.Not):
            return Value(f"(!{truth(operand)})", TRUTH)
        return apply_operator(self.unit, node.op, operand)

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.evaluate(each) for each in (node.left, *node.comparators)]
        if len(operands) == 2 and not all(each.type for each in operands):
            return self._compare_objects(node.ops[0], *operands)
        for index in range(1, len(operands) - 1):
            self.require_pure(operands[index])
            operands[index] = replace(operands[index], source=None)
        links = [
            apply_operator(self.unit, op, *operands[i : i + 2]) for i, op in enumerate(node.ops)
        ]
        return (
            links[0] if len(links) == 1 else Value(f"({' && '.join(x.code for x in links)})", TRUTH)
        )

    def _compare_objects(self, op: ast.cmpop, a: Value, b: Value) -> Value:
        """Such as `scale is None` or `x.dtype == np.float32`."""
        if not isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            raise Unsupported(f"can't compare {a.description} with {b.description}")
        are_equal = not (a.type or b.type) and bool(a.constant == b.constant)
        return self.unit.constant(are_equal == isinstance(op, ast.Is | ast.Eq))

    def _boolop(self, node: ast.BoolOp) -> Value:
        is_and = isinstance(node.op, ast.And)

        def combine(a: Value, b: Value) -> Value:
            if a.number.rank == b.number.rank == 0:
                return Value(f"({a.code} {'&&' if is_and else '||'} {b.code})", TRUTH)
            self.require_pure(a)  # the result is one of the operands, as in Python
            a = replace(a, source=None)
            return choose(self.unit, a, *((b, a) if is_and else (a, b)))

        return functools.reduce(combine, map(self.evaluate, node.values))

    def _ifexp(self, node: ast.IfExp) -> Value:
        condition = self.evaluate(node.test)
        if condition.type and condition.constant is not None:
            return self.evaluate(node.body if condition.constant else node.orelse)
        return choose(self.unit, condition, self.evaluate(node.body), self.evaluate(node.orelse))

    def _call(self, node: ast.Call) -> Value:
        function = self.evaluate(node.func).constant
        arguments = [self.evaluate(each) for each in node.args]
        keywords = {str(each.arg): self.evaluate(each.value) for each in node.keywords}
        if isinstance(function, Value) and not arguments:
            return function
        if function is float and len(arguments) == 1 and isinstance(arguments[0].constant, str):
            return self.unit.constant(float(arguments[0].constant))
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
