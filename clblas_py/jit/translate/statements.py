"""A Python function as a C function, for one list of argument types.

A name may change its type, as in Python: it has a C variable for each. Where paths meet, each
converts its variables to the types that all of them join to.
"""

import ast
import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import FunctionType

import numpy as np

from clblas_py.jit.translate import arrays, bounds
from clblas_py.jit.translate.definition import Definition, definition_of
from clblas_py.jit.translate.emitter import Branch, declaration
from clblas_py.jit.translate.expressions import Expressions
from clblas_py.jit.translate.operators import apply_operator
from clblas_py.jit.translate.unit import Unit, identifier
from clblas_py.jit.translate.values import (
    INTEGER,
    ArrayType,
    Type,
    Unsupported,
    Value,
    bound_of,
    converted,
    is_known,
    truth,
)
from clblas_py.runtime.dtypes import INT64

Variables = dict[str, Value]
_DEEPEST_RECURSION = 64  # with other types each time, as over the axes of an array


@dataclass
class Translated:
    name: str
    result: Type | None
    parameters: list[str]  # declarations
    local_memory: list[str]  # declarations, which only a kernel may make
    body: list[str]
    barriers: int
    arguments: list[Value]  # kept alive, since the ids of their objects are part of its key


@dataclass
class _Loop:
    head: Variables  # as they are whenever the loop is entered, repeated or left
    jumps: list[Variables] = field(default_factory=list)
    has_break: bool = False


def translate(
    unit: Unit, definition: Definition, arguments: list[Value], is_entry: bool = False
) -> Translated:
    """An argument's code doesn't matter, and one without a type is passed while translating."""
    result: Type | None = None
    while True:  # until the type of the result is known before the first return
        barriers = unit.barriers
        function = _Function(unit, definition, is_entry, result)
        parameters = function.run(arguments)
        if function.result == result:
            break
        result = function.result
    name = f"py_{identifier(definition.name)}{len(unit.function_sources)}"
    body = [*function.declarations(), *function.emitter.lines]
    memory = list(function.memory.values())
    return Translated(name, result, parameters, memory, body, unit.barriers - barriers, arguments)


def define(unit: Unit, function: Translated) -> None:
    result = unit.c_type(function.result) if function.result else "void"
    parameters = ", ".join(["py_context_t *py", *function.parameters])
    body = "".join(f"    {line}\n" for line in function.body)
    source = f"INLINE {result} {function.name}({parameters})\n{{\n{body}}}"
    unit.function_sources[function.name] = source


class _Function(Expressions):
    def __init__(
        self, unit: Unit, definition: Definition, is_entry: bool, result: Type | None
    ) -> None:
        super().__init__(unit, definition, is_entry)
        self._promised = result
        self._returned: list[Value] = []
        self.result: Type | None = None
        self.memory: dict[ast.AST, str] = {}
        self._names: dict[tuple[str, str], str] = {}  # the C variable for a name and a C type
        self._declarations: dict[str, str] = {}
        self._loops: list[_Loop] = []
        self._is_reachable = True
        self._returns_nothing = False

    def run(self, arguments: list[Value]) -> list[str]:
        """Translate the body. Returns the declarations of the parameters."""
        parameters = []
        for name, argument in zip(self.definition.signature.parameters, arguments, strict=True):
            if argument.type is None:
                self.variables[name] = argument
                continue
            variable = self._variable(name, argument.type)
            is_outside = self.is_entry and self.definition.assignments[name] == 1
            variable = _as_given(name, variable) if self.is_entry else variable
            self.variables[name] = replace(variable, source=name if is_outside else None)
            del self._declarations[variable.code]
            parameters.append(f"{argument.type.c_type} {variable.code}")
        self._block(self.definition.body)
        if self._returned:
            with self.at(self.definition.node):
                result = self.unit.common(self._returned)
            self.result = self.unit.narrowed(result) if self.is_entry else result
        if self.result and (self._is_reachable or self._returns_nothing):
            raise self.definition.error(self.definition.node, "not every path returns a value")
        return parameters

    def declarations(self) -> list[str]:
        return list(self._declarations.values())

    def call_helper(
        self, function: FunctionType, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        unit, definition = self.unit, definition_of(function)
        try:
            bound = definition.signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise Unsupported(f"{definition.name}: {error}") from None
        bound.apply_defaults()
        values = [
            x
            if isinstance(x, Value)
            else unit.capture((function, "default", name), functools.partial(_itself, x))
            for name, x in bound.arguments.items()
        ]
        key = (function, *(value.type or (id(value.constant), value.source) for value in values))
        depth = sum(x is None and each[0] is function for each, x in unit.functions.items())
        if key not in unit.functions and depth < _DEEPEST_RECURSION:
            unit.functions[key] = None
            unit.functions[key] = translate(unit, definition, values)
            define(unit, unit.functions[key])
        if (helper := unit.functions.get(key)) is None:
            raise Unsupported(f"{definition.name} calls itself, which a device can't do")
        unit.barriers += helper.barriers
        codes = ["py", *(value.code for value in values if value.type)]
        call = f"{helper.name}({', '.join(codes)})"
        if helper.result:
            return self.emitter.temporary(Value(call, helper.result))
        self.emitter.emit(f"{call};")
        return unit.constant(None)

    def local_memory(self, c_type: str, size: int) -> str:
        name = (
            f"py_shared_{self._node.lineno - self.definition.node.lineno}_{self._node.col_offset}"
        )
        self.memory[self._node] = f"local {c_type} {name}[{size}];"
        return name

    def _variable(self, name: str, type: Type) -> Value:
        key = (name, self.unit.c_type(type))
        if key not in self._names:
            code = identifier(name)
            while code in self._names.values():
                code = f"{code[:-1]}2_"
            self._names[key] = code
            self._declarations[code] = declaration(self.unit, code, type)
        return Value(self._names[key], type)

    def _joined(self, paths: list[Variables]) -> Variables:
        joined: Variables = {}
        for variables in paths:
            for name, value in variables.items():
                known = joined.setdefault(name, value)
                if known.type and value.type and known.type != value.type:
                    joined[name] = self._variable(name, self.unit.join(known.type, value.type))
                elif known.type != value.type or (
                    not known.type and known.constant is not value.constant
                ):
                    raise Unsupported(f"{name} can't be {value.description} on only one path")
        for name, value in joined.items():  # A bound holds only if it does on every path.
            facts = {(x[name].bound, x[name].extents) if name in x else None for x in paths}
            if len(facts) > 1:
                joined[name] = replace(value, bound=None, extents=None)
        return joined

    def _conversions(self, variables: Variables, joined: Variables) -> list[str]:
        return [
            f"{wanted.code} = {self.code_as(variables[name], wanted.type)};"
            for name, wanted in joined.items()
            if name in variables and wanted.type and variables[name].code != wanted.code
        ]

    @contextlib.contextmanager
    def _nested(self, variables: Variables) -> Iterator[list[str]]:
        self.variables, self._is_reachable = dict(variables), True
        with self.emitter.nested() as lines:
            yield lines

    def _block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            if not self._is_reachable:
                return
            with self.at(node):
                translate = getattr(self, f"_run_{type(node).__name__.lower()}", None)
                if translate is None:
                    raise Unsupported(f"{type(node).__name__} statements are not supported")
                translate(node)

    def _run_pass(self, node: ast.Pass) -> None:
        pass

    def _run_expr(self, node: ast.Expr) -> None:
        self.evaluate(node.value)

    def _run_assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        value = self.emitter.temporary(value) if len(node.targets) > 1 else value
        for target in node.targets:
            self._assign(target, value)

    def _run_annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self.evaluate(node.value))

    def _run_augassign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Subscript):
            element = self.emitter.temporary(self._element(node.target))
            if arrays.array_type(element).ndim:
                raise Unsupported("only one element can be updated at a time")
            operands = arrays.load(self, element), self.evaluate(node.value)
            arrays.store(self, element, apply_operator(self.unit, node.op, *operands))
        else:
            operands = self.evaluate(node.target), self.evaluate(node.value)
            if isinstance(
                self.variables.get(ast.unparse(node.target), operands[0]).type, ArrayType
            ):
                raise Unsupported("an array is updated through an index; give it at least one axis")
            self._assign(node.target, apply_operator(self.unit, node.op, *operands))

    def _element(self, target: ast.Subscript) -> Value:
        return arrays.part(self, self.evaluate(target.value), self.evaluate(target.slice))

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Subscript):
            arrays.store(self, self._element(target), value)
        elif isinstance(target, ast.Tuple | ast.List):
            # An earlier target may be a name that a later item reads.
            items = [self.emitter.temporary(item) for item in self.items_of(value)]
            if len(items) != len(target.elts):
                raise Unsupported(f"{len(items)} values can't be unpacked into {len(target.elts)}")
            for part, item in zip(target.elts, items, strict=True):
                self._assign(part, item)
        elif not isinstance(target, ast.Name):
            raise Unsupported("only names and elements of arrays can be assigned to")
        elif value.type is None or (
            self.definition.assignments[target.id] == 1 and _is_fixed(value)
        ):
            self.variables[target.id] = value
        else:
            variable = self._variable(target.id, value.type)
            self.variables[target.id] = replace(
                variable, bound=bound_of(value), extents=value.extents
            )
            self.emitter.emit(f"{variable.code} = {self.code_as(value, value.type)};")

    def _run_return(self, node: ast.Return) -> None:
        value = self.evaluate(node.value) if node.value else Value("", None)
        if value.type is None and value.constant is not None:
            raise Unsupported(f"can't return {value.description}")
        if value.type is None:
            self._returns_nothing = True
            self.emitter.emit("return;")
        elif self.is_entry and self.unit.is_kernel:
            raise Unsupported("a kernel returns nothing; write the result to an array")
        else:
            self._returned.append(value)
            if self._promised:
                self.emitter.emit(f"return {self.code_as(value, self._promised)};")
        self._is_reachable = False

    def _run_if(self, node: ast.If) -> None:
        before = self.variables
        branches: list[Branch] = []
        ends: list[tuple[list[str], Variables]] = []

        def path(statements: list[ast.stmt]) -> list[str]:
            with self._nested(before) as lines:
                self._block(statements)
            if self._is_reachable:
                ends.append((lines, self.variables))
            return lines

        rest: list[ast.stmt] = [node]
        setup: list[str] = []
        while len(rest) == 1 and isinstance(link := rest[0], ast.If):
            with self.at(link):
                with self._nested(before) as lines:
                    condition = self.evaluate(link.test)
                setup += lines
                if is_known(condition):  # such as `a.ndim == 1`
                    rest = link.body if condition.constant else link.orelse
                    continue
                branches.append(Branch(setup, truth(condition), path(link.body)))
            rest, setup = link.orelse, []
        otherwise = path(rest)
        self.variables, self._is_reachable = self._joined([end for _, end in ends]), bool(ends)
        for lines, end in ends:
            lines += self._conversions(end, self.variables)
        if branches:
            self.emitter.conditional(branches, setup + otherwise)
        else:
            self.emitter.emit(*setup, *otherwise)

    def _run_while(self, node: ast.While) -> None:
        has_break = self._loop(node, "for (;;)", None).has_break
        if isinstance(node.test, ast.Constant) and node.test.value and not has_break:
            self._is_reachable = False

    def _run_for(self, node: ast.For) -> None:
        start, stop, step = self._range(node.iter)
        i, first, last = self.emitter.new_name("i"), converted(start, INT64), converted(stop, INT64)
        counter = Value(i, INTEGER, bound=bounds.of("range", *map(bound_of, (start, stop, step))))
        if step.constant in (1, -1):
            end = self.emitter.new_name("end")
            test, advance = ("<", "++") if step.constant == 1 else (">", "--")
            opening = f"for (long {i} = {first}, {end} = {last}; {i} {test} {end}; {i}{advance})"
            self._loop(node, opening, counter)
            return
        # Turns are counted, since a step past the end could overflow.
        by, left = self.emitter.new_name("step"), self.emitter.new_name("left")
        self.emitter.emit(
            f"long {i} = {first}, {by} = {converted(step, INT64)};",
            f"ulong {left} = py_range_length({i}, {last}, {by});",
        )
        advance = f"{i} = {self.unit.call_ufunc(np.add, INT64, [i, by])}"
        self._loop(node, f"for (; {left} > 0; {left}--, {advance})", counter)

    def _range(self, call: ast.expr) -> tuple[Value, Value, Value]:
        is_range = isinstance(call, ast.Call) and self.evaluate(call.func).constant is range
        if not (isinstance(call, ast.Call) and is_range and 1 <= len(call.args) <= 3):
            raise Unsupported("a for loop must run over range(...)")
        if call.keywords:
            raise Unsupported("range takes no keywords")
        limits = [self.evaluate(each) for each in call.args]
        if any(limit.number.rank > 1 for limit in limits):
            raise Unsupported("range takes integers; divide with //")
        zero, one = self.unit.constant(0), self.unit.constant(1)
        start, stop, step = (zero, limits[0], one) if len(limits) == 1 else (*limits, one)[:3]
        if step.constant == 0:
            raise Unsupported("the step of a range must not be zero")
        return start, stop, step

    def _loop(self, node: ast.For | ast.While, opening: str, counter: Value | None) -> _Loop:
        if node.orelse:
            raise Unsupported("a loop's else is not supported")
        before = head = self.variables
        name_count = self.emitter.name_count
        while True:  # until the types at the head cover those at every jump
            loop, barriers = _Loop(head), self.unit.barriers
            self._loops.append(loop)
            self.emitter.name_count = name_count
            with self._nested(head) as lines:
                if isinstance(node, ast.While):
                    condition = truth(self.evaluate(node.test))
                    self.emitter.emit(f"if (!{condition})", "    break;")
                elif counter:
                    self._assign(node.target, counter)
                self._block(node.body)
                if self._is_reachable:
                    self._jump([])
            self._loops.pop()
            head = self._joined([head, *loop.jumps])
            if head == loop.head:
                break
        if self.unit.is_checked and counter is None and self.unit.barriers == barriers:
            opening = "while (!py->has_failed)"  # what a bad index reads might never end it
        self.emitter.emit(*self._conversions(before, head))
        self.emitter.block(opening, lines)
        self.variables, self._is_reachable = dict(head), True
        return loop

    def _jump(self, statement: list[str]) -> None:
        loop = self._loops[-1]
        loop.jumps.append(self.variables)
        joined = self._joined([loop.head, self.variables])
        self.emitter.emit(*self._conversions(self.variables, joined), *statement)
        self._is_reachable = False

    def _run_break(self, node: ast.Break) -> None:
        self._loops[-1].has_break = True
        self._jump(["break;"])

    def _run_continue(self, node: ast.Continue) -> None:
        self._jump(["continue;"])


def _as_given(name: str, parameter: Value) -> Value:
    """With the bounds that a launch gives to an argument."""
    if isinstance(parameter.type, ArrayType):
        axes = range(parameter.type.ndim)
        return replace(parameter, extents=tuple(bounds.given("extent", name, i) for i in axes))
    is_integer = parameter.type == INTEGER
    return replace(parameter, bound=bounds.given("argument", name) if is_integer else None)


def _itself(value: object) -> object:
    return value


def _is_fixed(value: Value) -> bool:
    """Whether it can't change during a run, so that a name may simply stand for it."""
    if value.items:
        return all(map(_is_fixed, value.items))
    return value.constant is not None or isinstance(value.source, tuple)
