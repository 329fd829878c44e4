"""A Python function's syntax tree, and where its free names lead."""

import ast
import builtins
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from types import FunctionType
from typing import Any

from clblas_py.runtime.errors import KernelError


class Definition:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"expected a function made by def or lambda, got {function!r}")
        self.function = function
        self.name = function.__name__
        self.file = function.__code__.co_filename
        self.signature = inspect.signature(function, follow_wrapped=False)
        try:
            self._lines, _ = inspect.findsource(function)
            self.node = _find(_parse("".join(self._lines)), function)
        except (OSError, SyntaxError, ValueError):
            raise KernelError(
                f'File "{self.file}", line {function.__code__.co_firstlineno}: the source of '
                f"{self.name} can't be read. Define it in a file or in a notebook."
            ) from None
        if self.node.args.vararg or self.node.args.kwarg:
            raise self.error(self.node, "*args and **kwargs are not supported")
        stored = (
            n.id
            for n in ast.walk(self.node)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        )
        self.assignments = Counter([*self.signature.parameters, *stored])

    @property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node.body)]
        return self.node.body

    def getter(self, name: str) -> Callable[[], Any]:
        """Reads a free name's value at the time that it is called. Raises if there is none."""
        free = self.function.__code__.co_freevars
        if name in free and self.function.__closure__:
            cell = self.function.__closure__[free.index(name)]
            return lambda: cell.cell_contents
        namespace = self.function.__globals__
        return lambda: namespace[name] if name in namespace else vars(builtins)[name]

    def place(self, line: int) -> str:
        return (
            f'File "{self.file}", line {line}, in {self.name}\n    {self._lines[line - 1].strip()}'
        )

    def error(self, node: ast.expr | ast.stmt, message: str) -> KernelError:
        return KernelError(f"{message}\n  {self.place(node.lineno)}")


@functools.lru_cache(maxsize=8)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


def _find(module: ast.Module, function: FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    # Several lambdas may share a line. The right one is the innermost around all of its code.
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]
    found: list[ast.FunctionDef | ast.Lambda] = []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(d.lineno for d in node.decorator_list)]) == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>":
            start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
            if node.lineno == code.co_firstlineno and all(
                start <= a and b <= end for a, b in spans
            ):
                found.append(node)
    if not found:
        raise ValueError("the file has changed")
    return max(found, key=lambda node: node.col_offset)


@functools.lru_cache(maxsize=256)
def definition_of(function: Callable[..., Any]) -> Definition:
    return Definition(function)
