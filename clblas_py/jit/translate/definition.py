"""A Python function's syntax tree, and where its free names lead."""

import __future__

import ast
import builtins
import functools
import inspect
import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from clblas_py.jit.translate.recursion import deep_recursion
from clblas_py.runtime.errors import KernelError


class Definition:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"expected a function made by def or lambda, got {function!r}")
        self.function = function
        self.name = function.__name__
        self.file = function.__code__.co_filename
        self.signature = inspect.signature(function, follow_wrapped=False)
        where = f'File "{self.file}", line {function.__code__.co_firstlineno}'
        try:
            self._lines, _ = inspect.findsource(function)
        except OSError:
            raise KernelError(
                f"{where}: the source of {self.name} can't be read. "
                "Define it in a file or in a notebook."
            ) from None
        with deep_recursion(), warnings.catch_warnings(action="ignore"):  # the import gave them
            node = _node_of(function.__code__, "".join(self._lines))
        if node is None:
            raise KernelError(
                f"{where}: the source of {self.name} is not the code that was imported. "
                "If the file was edited, import it again."
            )
        self.node = node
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


def _node_of(code: CodeType, text: str) -> ast.FunctionDef | ast.Lambda | None:
    """The function's syntax tree, if compiling the text gives its code again."""
    try:
        module = _parse(text)
        if (node := _find(module, code)) is None:
            return None
        # A notebook compiles each statement by itself, which can give other bytecode.
        alone = (ast.Module([each], []) for each in module.body if node in ast.walk(each))
        flags = code.co_flags & __future__.annotations.compiler_flag
        for tree in itertools.chain([module], alone):
            if _fingerprint(code) in _fingerprints_in(tree, flags):
                return node
    except (SyntaxError, ValueError):
        pass
    return None


@functools.lru_cache(maxsize=8)
def _fingerprints_in(module: ast.Module, flags: int) -> set[object]:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return set(map(_fingerprint, _walk(compile(module, "", "exec", flags, dont_inherit=True))))


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _walk(constant)


def _fingerprint(code: CodeType) -> object:
    """What the code does and where it is. Only columns tell two lambdas on one line apart."""
    constants = (
        _fingerprint(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts
    )
    place = tuple(code.co_positions()) if code.co_name == "<lambda>" else code.co_firstlineno
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_argcount, code.co_kwonlyargcount, names, place, *constants


@functools.lru_cache(maxsize=8)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


def _find(module: ast.Module, code: CodeType) -> ast.FunctionDef | ast.Lambda | None:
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
    return max(found, key=lambda node: node.col_offset, default=None)


@functools.lru_cache(maxsize=256)
def definition_of(function: Callable[..., Any]) -> Definition:
    return Definition(function)
