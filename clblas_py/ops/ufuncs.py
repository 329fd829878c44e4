"""NumPy's ufuncs as functions of OpenCL C: `elementwise/ufuncs/function.cl.j2`."""

import functools
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from clblas_py.ops.linker import Function, define
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.programs.templates import render

COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}

# These also commute, so NumPy reduces by them over several axes.
ASSOCIATIVE = {
    *("add", "multiply", "maximum", "minimum", "fmax", "fmin", "gcd", "hypot"),
    *("logaddexp", "logaddexp2", "logical_and", "logical_or", "logical_xor"),
    *("bitwise_and", "bitwise_or", "bitwise_xor"),
}

_TWO_OUTPUTS = ("divmod", "frexp", "modf")
_CHEAP = {ufunc.__name__ for ufunc in COMPARISONS} | {
    *("add", "subtract", "multiply", "divide", "negative", "positive", "square", "conjugate"),
    *("real", "imag"),
    *("maximum", "minimum", "where", "clip", "logical_and", "logical_or", "logical_not"),
}


class _Symbol(NamedTuple):
    """A function of the templates, which is a ufunc or a helper, for one working dtype."""

    name: str
    dtype: DType

    def __str__(self) -> str:
        return f"{self.name}_{self.dtype}"


def c_name(ufunc: np.ufunc, dtype: DType) -> str:
    """The name of the function for inputs that all have `dtype`."""
    return str(_Symbol(ufunc.__name__, working(dtype)))


def definitions(uses: Iterable[tuple[np.ufunc, DType]]) -> list[str]:
    """The C of these functions, each once and after those that it calls."""
    symbols = (_Symbol(ufunc.__name__, working(dtype)) for ufunc, dtype in uses)
    return [*dict.fromkeys(each for symbol in symbols for each in _definitions(symbol))]


@functools.cache
def function(name: str, dtypes: tuple[DType, ...]) -> Function:
    """A function of `ufuncs/map_function.cl.j2`, for the dtypes of its inputs and its output."""
    loop = [working(dtype) for dtype in dtypes]
    source, needs = _render("elementwise/ufuncs/map_function", _Symbol(name, loop[0]), dtypes=loop)
    defined = define(name, source, [f"py_{name}"], dtypes, needs, 1 + (name in _TWO_OUTPUTS))
    return defined._replace(is_cheap=name in _CHEAP)


def neutral(name: str, dtype: DType) -> complex:
    """The number that leaves the other operand of an associative ufunc as it is."""
    if name in ("maximum", "minimum", "fmax", "fmin"):
        if dtype.kind in "fc":
            worst = math.nan if name[0] == "f" else math.inf if name == "minimum" else -math.inf
            return complex(worst, worst) if dtype.kind == "c" else worst
        limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return limits["min" in name]
    if name == "add" and dtype.kind in "fc":  # Adding 0 would lose the sign of -0.
        return complex(-0.0, -0.0) if dtype.kind == "c" else -0.0
    return np.array(getattr(np, name).identity).astype(dtype).item()  # type: ignore[no-any-return]


class Monoid(NamedTuple):
    """An associative ufunc in C, under names that no `Function` has."""

    source: str
    merge: str
    neutral: str  # for a complex number, each of its parts


@functools.cache
def monoid(name: str, dtype: DType) -> Monoid:
    symbol, suffix = _Symbol(name, working(dtype)), f"in_{name}_{dtype}"
    source = "\n".join(dict.fromkeys(_definitions(symbol)))
    names = re.findall(r"^INLINE \w+ (\w+)", source, re.MULTILINE)
    number = neutral(name, dtype).real
    special = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY", "-0.0": "-0.0f"}
    literal = special.get(str(number)) or f"{int(number) % 2**64}UL"
    # Macros that renamed them would clash with those of a shared program.
    renamed = re.sub(rf"\b({'|'.join(names)})\b", rf"\1_{suffix}", source)
    return Monoid(renamed, f"{symbol}_{suffix}", literal)


@functools.cache
def _definitions(symbol: _Symbol) -> tuple[str, ...]:
    source, needs = _render("elementwise/ufuncs/function", symbol, finfo=np.finfo)
    ufunc = getattr(np, symbol.name, None)
    if not source.strip() or (isinstance(ufunc, np.ufunc) and not _has_loop(ufunc, symbol.dtype)):
        raise TypeError(f"{symbol.name} is not offered for {symbol.dtype}")
    return (*needs, f"{source.strip()}\n")


def _has_loop(ufunc: np.ufunc, dtype: DType) -> bool:
    return any(all(np.dtype(code) == dtype for code in loop[: ufunc.nin]) for loop in ufunc.types)


def _render(template: str, symbol: _Symbol, **parameters: object) -> tuple[str, list[str]]:
    """The source, and the definitions that the template asked for through `use`."""
    needs: list[str] = []

    def use(name: str, dtype: DType | str = symbol.dtype) -> _Symbol:
        callee = _Symbol(name, np.dtype(dtype))
        needs.extend(_definitions(callee))
        return callee

    return render(template, name=symbol.name, dtype=symbol.dtype, use=use, **parameters), needs
