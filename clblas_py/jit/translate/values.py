"""The types of translated code, and C expressions that have them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from clblas_py.jit.translate import bounds
from clblas_py.jit.translate.bounds import Bound
from clblas_py.runtime.dtypes import BOOL, C_NAMES, INT64, DType, real_of, truncated, working

UINT64 = np.dtype(np.uint64)
_KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class Unsupported(Exception):
    """The translator adds the user's file and line."""


@dataclass(frozen=True)
class Number:
    dtype: DType
    is_weak: bool = False  # like Python's own numbers, it takes on the precision of others
    is_mixed: bool = False  # see mixed.py; `dtype` is then what it is returned as
    is_wide: bool = False  # See `jit/wide.cl.j2`.

    @property
    def rank(self) -> int:
        return _KIND_RANKS[self.dtype.kind]

    @property
    def is_narrow(self) -> bool:
        """Whether it is an integer type that one of Python's may not fit."""
        return self.rank == 1 and self.dtype.itemsize < 8

    @property
    def c_type(self) -> str:
        if self.is_mixed or self.is_wide:
            return "py_mixed_t" if self.is_mixed else "py_wide_t"
        return C_NAMES[working(self.dtype)]


@dataclass(frozen=True)
class ArrayType:
    dtype: DType
    ndim: int
    space: str = "global"
    origins: frozenset[str] = frozenset()  # the kernel's arguments that it may be a part of

    @property
    def c_type(self) -> str:
        return f"py_{self.space}_{self.dtype}_{self.ndim}d"

    @property
    def pointer(self) -> str:
        return f"{self.space} {C_NAMES[self.dtype]} *"


@dataclass(frozen=True)
class TupleType:
    items: tuple["Type", ...]

    @property
    def c_type(self) -> str:
        return f"py_tuple{len(self.items)}_" + "_".join(item.c_type for item in self.items)


Type = Number | ArrayType | TupleType

INTEGER = Number(INT64, is_weak=True)
WIDE = Number(INT64, is_weak=True, is_wide=True)
TRUTH = Number(BOOL, is_weak=True)
MIXED_UNSIGNED = Number(UINT64, is_weak=True, is_mixed=True)  # Python's, and never negative
MIXED_SIGNED = Number(INT64, is_weak=True, is_mixed=True)  # Python's
MIXED_UINT64 = Number(UINT64, is_mixed=True)  # Python's on some paths, and a uint64 on others


@dataclass(frozen=True)
class Value:
    """Without a type it is a Python object, such as a module or a dtype, that is never run."""

    code: str
    type: Type | None
    constant: Any = None  # the number or object, if it is known while translating
    items: tuple["Value", ...] | None = None  # of a tuple that is written out
    as_float: "Value | None" = None  # of a rounded float, which may not fit an integer
    source: Any = None  # the argument or the captured name that it was just read from
    bound: Bound | None = None  # of a Python integer
    extents: tuple[Bound, ...] | None = None  # of an array

    @property
    def number(self) -> Number:
        if not isinstance(self.type, Number):
            raise Unsupported(f"expected a number, got {self.description}")
        return self.type

    @property
    def description(self) -> str:
        if isinstance(self.type, Number):
            return f"a number of {self.type.dtype}"
        if isinstance(self.type, ArrayType):
            return f"a {self.type.ndim}-d array"
        return "a tuple" if self.type else repr(self.constant)


def bound_of(value: Value) -> Bound | None:
    return bounds.exactly(value.constant) if isinstance(value.constant, int) else value.bound


def wrapped(value: Value) -> Value:
    """A wide integer as one of 64 bits. Any other value stays as it is."""
    return Value(f"{value.code}.bits", INTEGER, bound=value.bound) if value.type == WIDE else value


def is_known(value: Value) -> bool:
    """Whether it is a number whose value is known while translating."""
    return value.type is not None and value.constant is not None


def literal(value: Any, dtype: DType) -> str:
    dtype = working(dtype)
    if dtype.kind == "c":
        parts = (literal(part, real_of(dtype)) for part in (value.real, value.imag))
        return f"(({C_NAMES[dtype]})({', '.join(parts)}))"
    if dtype.kind == "b":
        return str(int(bool(value)))
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            rounded = dtype.type(value)
        if not math.isfinite(rounded):
            name = "NAN" if math.isnan(rounded) else "INFINITY" if rounded > 0 else "-INFINITY"
            return f"(({C_NAMES[dtype]}){name})"
        text = f"{rounded!s}{'f' if dtype.itemsize == 4 else ''}"
        return f"({text})" if text.startswith("-") else text
    if not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
        raise Unsupported(f"{value} is out of bounds for {dtype}")
    if dtype == INT64:
        return (
            "LONG_MIN"
            if value == -(2**63)
            else f"({int(value)}L)"
            if value < 0
            else f"{int(value)}L"
        )
    return f"(({C_NAMES[dtype]}){int(value)}{'UL' if value > 0 else 'L'})"


def truth(value: Value) -> str:
    kind = value.number.dtype.kind
    if value.constant is not None:
        return literal(value.constant, BOOL)
    if value.number.is_mixed:
        return f"({value.code}.bits != 0)"
    if value.number.is_wide:
        return f"(py_wide_float({value.code}) != 0)"
    if kind == "c":
        return f"(any({value.code} != ({value.number.c_type})0))"
    return value.code if kind == "b" else f"({value.code} != 0)"


def converted(value: Value, dtype: DType) -> str:
    """The C for a number as `dtype`."""
    source, c_type = value.number.dtype, C_NAMES[working(dtype)]
    if source.kind == "c" and dtype.kind not in "cb":
        raise Unsupported(f"a complex number can't become {dtype}; use .real or abs()")
    if value.constant is not None:
        return literal(value.constant, dtype)
    if value.as_float and dtype.kind in "fc":
        return converted(value.as_float, dtype)
    if value.number.is_wide and dtype.kind in "fc":
        real = f"(({C_NAMES[working(real_of(dtype))]})py_wide_float({value.code}))"
        return converted(Value(real, Number(real_of(dtype))), dtype)
    if value.number.is_wide:
        return truth(value) if dtype.kind == "b" else converted(wrapped(value), dtype)
    if value.number.is_mixed:
        bits = converted(Value(f"{value.code}.bits", Number(UINT64)), dtype)
        if dtype.kind not in "fc":
            return bits
        magnitude = converted(Value(f"(-{value.code}.bits)", Number(UINT64)), real_of(dtype))
        negative = converted(Value(f"(-{magnitude})", Number(real_of(dtype))), dtype)
        return f"({value.code}.is_negative ? {negative} : {bits})"
    if working(source) == working(dtype):
        return value.code
    if dtype.kind == "b":
        return truth(value)
    if source.kind == "c":
        return f"convert_{c_type}({value.code})"
    if dtype.kind == "c":
        return f"(({c_type})({converted(value, real_of(dtype))}, 0))"
    if source.kind == "f" and dtype.kind in "iu":
        return truncated(value.code, dtype)
    return f"(({c_type}){value.code})"
