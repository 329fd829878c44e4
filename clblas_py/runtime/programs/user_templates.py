"""Rendering users' Jinja templates of OpenCL C."""

import functools
import re
import traceback
from collections.abc import Iterator, Mapping

import jinja2
import numpy as np
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from clblas_py.runtime import dtypes
from clblas_py.runtime.programs import templates


class TemplateMistake(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class _LineNumbers(Extension):
    """Ends each line of a template's text with a NUL and its number."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                *lines, rest = token.value.split("\n")
                numbered = (f"{line}\0{n}\n" for n, line in enumerate(lines, token.lineno))
                token = token._replace(value="".join(numbered) + rest)
            yield token


@functools.cache
def _environment(*extensions: type[Extension]) -> jinja2.Environment:
    """The library's own, with filters that take whatever stands for a dtype."""
    own = templates.environment()
    environment = own.overlay(loader=jinja2.DictLoader({}), extensions=extensions)
    environment.filters = own.filters | {
        "c_type": lambda dtype: dtypes.C_NAMES[_as_dtype(dtype)],
        "literal": lambda value, dtype: own.filters["literal"](value, _as_dtype(dtype)),
        "real": lambda dtype: dtypes.real_of(_as_dtype(dtype)),
        "working": lambda dtype: dtypes.working(_as_dtype(dtype)),
    }
    return environment


def _as_dtype(given: str | type | dtypes.DType) -> dtypes.DType:
    if isinstance(given, jinja2.Undefined):
        str(given)  # raises an error with its name
    dtype = np.dtype(given).newbyteorder("=")
    if dtype not in dtypes.C_NAMES:
        raise TypeError(f"OpenCL C has no type for {dtype}")
    return dtype


def render(template: str, values: Mapping[str, object]) -> str:
    try:
        return _environment().from_string(template).render(values)
    except jinja2.TemplateSyntaxError as error:
        raise TemplateMistake(error.lineno, str(error.message)) from None
    except Exception as error:  # an expression in a template can raise anything
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno or 1 for frame in frames if frame.filename == "<template>"] or [1]
        raise TemplateMistake(lines[-1], f"{type(error).__name__}: {error}") from None


def origins(template: str, values: Mapping[str, object]) -> dict[int, int]:
    """For each line of the rendered text, the template's line that it came from."""
    try:
        numbered = _environment(_LineNumbers).from_string(f"{template}\n").render(values)
    except Exception:  # a filter may not bear the numbers
        return {}
    found, origin = {}, template.count("\n") + 1
    for line, text in reversed(list(enumerate(numbered.split("\n"), 1))):
        number = re.search(r"\0(\d+)$", text)  # a value of several lines has it on its last
        found[line] = origin = int(number[1]) if number else origin
    return found
