"""The C statements of one function, in the order in which they run."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clblas_py.jit.translate.unit import Unit
from clblas_py.jit.translate.values import Number, Type, Value

_LONGEST_EXPRESSION = 60  # characters


@dataclass
class Branch:
    """An `if` or an `elif`."""

    setup: list[str]  # the statements that its condition needs
    condition: str
    body: list[str]


class Emitter:
    """Whatever reads memory or has an effect is emitted as a statement, in Python's order.

    So the code of a `Value` is a pure expression, which may be repeated, delayed or dropped.
    """

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.lines: list[str] = []
        self.name_count = 0

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def new_name(self, stem: str = "t") -> str:
        """It can't clash with a user's name, since those end in an underscore."""
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def temporary(self, value: Value) -> Value:
        """Evaluate it now, into a variable of its own."""
        if value.type is None or value.constant is not None:
            return value
        name = self.new_name()
        self.emit(f"const {self._unit.c_type(value.type)} {name} = {value.code};")
        return Value(name, value.type, bound=value.bound, extents=value.extents)

    def shortened(self, value: Value) -> Value:
        """Bounding each expression keeps the source linear in size, and its brackets shallow."""
        if len(value.code) <= _LONGEST_EXPRESSION or value.items or value.source is not None:
            return value
        return self.temporary(value)

    def variable(self, type: Type) -> Value:
        """Declare one, for a nested block to assign to."""
        name = self.new_name()
        self.emit(declaration(self._unit, name, type))
        return Value(name, type)

    @contextlib.contextmanager
    def nested(self) -> Iterator[list[str]]:
        """Collect statements apart from the others, for the caller to place."""
        outer, self.lines = self.lines, []
        try:
            yield self.lines
        finally:
            self.lines = outer

    def block(self, opening: str, body: Sequence[str]) -> None:
        self.emit(f"{opening} {{", *(f"    {line}" for line in body), "}")

    def conditional(self, branches: Sequence[Branch], otherwise: Sequence[str]) -> None:
        """A chain of any length stays flat, since C compilers limit the nesting of braces."""
        first, *others = branches
        if any(branch.setup for branch in others):
            end = self.new_name("end_if")
            for branch in branches:
                self.emit(*branch.setup)
                self.block(f"if ({branch.condition})", [*branch.body, f"goto {end};"])
            self.emit(*otherwise, f"{end}:;")
            return
        self.emit(*first.setup)
        self.block(f"if ({first.condition})", first.body)
        for branch in others:
            self.block(f"{self.lines.pop()} else if ({branch.condition})", branch.body)
        if otherwise:
            self.block(f"{self.lines.pop()} else", otherwise)


def declaration(unit: Unit, name: str, type: Type) -> str:
    is_scalar = isinstance(type, Number) and not type.is_mixed and not type.is_wide
    return f"{unit.c_type(type)} {name} = {'0' if is_scalar else '{0}'};"
