"""All that the functions of one translation share: its precision, captures and definitions."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clblas_py.jit.translate import bounds
from clblas_py.jit.translate.bounds import Check
from clblas_py.jit.translate.values import (
    INTEGER,
    MIXED_SIGNED,
    MIXED_UINT64,
    MIXED_UNSIGNED,
    TRUTH,
    UINT64,
    WIDE,
    ArrayType,
    Number,
    TupleType,
    Type,
    Unsupported,
    Value,
    converted,
    literal,
)
from clblas_py.ops import ufuncs
from clblas_py.ops.linker import ENABLE_FP64
from clblas_py.runtime.dtypes import (
    C_NAMES,
    FLOAT64,
    INT64,
    DType,
    available,
    complex_of,
    real_of,
    working,
)
from clblas_py.runtime.programs.templates import render

_KINDS: dict[str, tuple[type, ...]] = {
    "b": (bool, np.bool_),
    "i": (int, np.integer),
    "f": (float, np.floating),
    "c": (complex, np.complexfloating),
}


def kind_of(value: object) -> str | None:
    """Which of Python's kinds of number it is, if any."""
    return next((kind for kind, types in _KINDS.items() if isinstance(value, types)), None)


def weak(kind: str, precision: DType) -> Number:
    if kind in "fc":
        return Number(complex_of(precision) if kind == "c" else precision, is_weak=True)
    return TRUTH if kind == "b" else INTEGER


@dataclass(eq=False)
class Capture:
    """Something that the function reads from outside. It is looked up again for each call."""

    key: tuple[object, ...]  # the path to it: a start, then for each step its kind and its name
    get: Callable[[], Any]
    value: Any
    name: str = ""  # in C, for a number that is passed at run time
    type: Number | None = None

    def still_holds(self) -> bool:
        now = self.get()
        if self.type:
            return kind_of(now) == kind_of(self.value)
        return now is self.value or (type(now) is type(self.value) is int and now == self.value)


class NeedsConstant(Exception):
    """A captured number sizes a local array, so the translation must start again with it fixed."""


@dataclass
class Unit:
    precision: DType  # of the arrays, which Python's floats take on when they meet an element
    has_fp64: bool
    is_kernel: bool = False
    is_checked: bool = False
    fixed: set[object] = field(default_factory=set)  # keys of captures that are constants
    floated: dict[object, Number] = field(default_factory=dict)  # see `passed_as_floats`

    captures: dict[object, Capture] = field(default_factory=dict)
    reads: Counter[object] = field(default_factory=Counter)  # of each number from outside
    conversions: dict[object, list[Number]] = field(default_factory=dict)  # of those, to floats
    functions: dict[tuple[object, ...], Any] = field(default_factory=dict)
    function_sources: dict[str, str] = field(default_factory=dict)  # by their names in C
    types: dict[str, ArrayType | TupleType] = field(default_factory=dict)
    accessors: dict[str, tuple[ArrayType, int]] = field(default_factory=dict)
    fma_types: dict[str, None] = field(default_factory=dict)
    float_atomics: dict[tuple[str, str], None] = field(default_factory=dict)  # space and C type
    ufuncs: dict[tuple[np.ufunc, DType], None] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    barriers: int = 0
    uses_groups: bool = False
    uses_mixed: bool = False
    uses_wide: bool = False
    long_atomic_place: str = ""  # of an atomic_add on 64 bits, which not every device has

    @property
    def python_float(self) -> DType:
        return self.supported(FLOAT64)

    def weak(self, kind: str) -> Number:
        return weak(kind, self.python_float)

    def narrowed(self, type: Type) -> Type:
        """As a result has it: Python's floats in the arrays' precision, its integers in 64 bits."""
        if isinstance(type, TupleType):
            return TupleType(tuple(map(self.narrowed, type.items)))
        if isinstance(type, Number) and type.is_weak and type.rank > 1:
            return self.in_precision(type)
        return INTEGER if type == WIDE else type

    def in_precision(self, number: Number) -> Number:
        """A Python number as a float or complex one of the arrays' precision."""
        return weak("c" if number.dtype.kind == "c" else "f", self.precision)

    def constant(self, value: Any) -> Value:
        if (kind := kind_of(value)) is None:
            return Value("", None, value)
        number = self.weak(kind)
        is_too_large = kind == "i" and not -(2**63) <= value < 2**63  # a float may still take it
        code = "an_integer_beyond_64_bits" if is_too_large else literal(value, number.dtype)
        return Value(code, number, value.item() if isinstance(value, np.generic) else value)

    def capture(self, key: tuple[object, ...], get: Callable[[], Any]) -> Value:
        if key not in self.captures:
            capture = self.captures[key] = Capture(key, get, get())
            if (kind := kind_of(capture.value)) and key not in self.fixed:
                capture.name = f"captured{len(self.captures)}_{identifier(str(key[-1]))[:-1]}"
                capture.type = self.floated.get(key, self.weak(kind))
        capture = self.captures[key]
        if capture.type:
            bound = bounds.given("captured", capture.name) if capture.type == INTEGER else None
            code = f"py->{capture.name}"
            return self.note_read(Value(code, capture.type, source=key, bound=bound))
        value = self.constant(capture.value)
        return Value(value.code, value.type, value.constant, source=key)

    def note_read(self, value: Value) -> Value:
        if value.source is not None and value.type in (INTEGER, *map(self.weak, "fc")):
            self.reads[value.source] += 1
        return value

    def convert(self, value: Value, dtype: DType) -> str:
        if value.source in self.reads and dtype.kind in "fc":
            is_narrow = real_of(dtype).itemsize <= working(self.precision).itemsize
            number = self.promote(value.number, self.weak("f"))
            needed = self.in_precision(number) if is_narrow else number
            self.conversions.setdefault(value.source, []).append(needed)
        return converted(value, dtype)

    def passed_as_floats(self) -> dict[object, Number]:
        """The numbers from outside that only ever become floats, and the widest type of each.

        They can come as those, so 2 and 2.5 share a build, and float32 work needs no float64.
        Each use of a number is one read and at most one conversion, so equal counts mean all uses.
        """
        return {
            key: max(types, key=lambda number: number.dtype.itemsize)
            for key, types in self.conversions.items()
            if len(types) == self.reads[key]
        }

    def convert_to(self, value: Value, number: Number) -> str:
        if number.is_wide:
            self.uses_wide = True
            for ufunc in (np.power, np.left_shift, np.floor_divide, np.remainder):
                self.ufuncs[ufunc, INT64] = None
            return value.code if value.type == WIDE else f"py_wide({converted(value, INT64)})"
        if not number.is_mixed:
            return self.convert(value, number.dtype)
        self.uses_mixed = True
        if value.number.is_mixed:
            return value.code
        if value.number.dtype == UINT64:
            return f"py_mixed_of_ulong({value.code})"
        if (value.constant or 0) >= 2**63:
            return f"py_mixed_int(py_mixed_of_ulong({converted(value, UINT64)}))"
        return f"py_mixed_of_long({converted(value, INT64)})"

    def supported(self, dtype: DType) -> DType:
        return available(dtype, self.has_fp64)

    def promote(self, a: Number, b: Number) -> Number:
        """NumPy's rule, but short integer elements become floats in the arrays' precision."""
        if a.is_weak and b.is_weak:
            top = max(a, b, key=lambda number: (number.rank, number.is_mixed, number.is_wide))
            # Python's floats have another dtype only after they have met an element.
            met_element = any(x.rank > 1 and real_of(x.dtype) != self.python_float for x in (a, b))
            return self.in_precision(top) if met_element else top
        if MIXED_UINT64 in (a, b) and (a == b or not (a.rank and b.rank)):
            return MIXED_UINT64
        if not a.is_weak and not b.is_weak:
            return Number(self.supported(np.promote_types(a.dtype, b.dtype)))
        python, numpy = (a, b) if a.is_weak else (b, a)
        if python.rank <= numpy.rank:
            return numpy
        if numpy.dtype.kind == "f":
            return Number(complex_of(numpy.dtype))
        return (
            self.in_precision(python) if python.rank > 1 and numpy.dtype.itemsize <= 2 else python
        )

    def join(self, a: Type, b: Type) -> Type:
        """The type of what may be either."""
        if WIDE in (a, b):
            plain = self.join(*(INTEGER if each == WIDE else each for each in (a, b)))
            return WIDE if plain == INTEGER else plain
        if isinstance(a, Number) and isinstance(b, Number):
            number = self.promote(a, b)
            is_mixed = a.is_mixed or b.is_mixed or (INTEGER in (a, b) and number.dtype == UINT64)
            if number.rank == 1 and is_mixed:
                if any(each.dtype == UINT64 and not each.is_weak for each in (a, b)):
                    return MIXED_UINT64
                return MIXED_SIGNED if "i" in (a.dtype.kind, b.dtype.kind) else MIXED_UNSIGNED
            return INTEGER if INTEGER in (a, b) and number.is_narrow else number
        if isinstance(a, ArrayType) and isinstance(b, ArrayType) and a.c_type == b.c_type:
            return ArrayType(a.dtype, a.ndim, a.space, a.origins | b.origins)
        if isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.items) == len(b.items):
            return TupleType(tuple(map(self.join, a.items, b.items)))
        kinds = (Value("", each).description for each in (a, b))
        raise Unsupported("a value can't be {} on one path and {} on another".format(*kinds))

    def common(self, values: list[Value]) -> Type:
        """The type of what may be any of these. A literal doesn't widen it, so it must fit."""
        if all(value.items for value in values) and len({len(v.items or ()) for v in values}) == 1:
            columns = zip(*(value.items or () for value in values), strict=True)
            return TupleType(tuple(self.common([*column]) for column in columns))
        computed = [value.type for value in values if value.type and value.constant is None]
        literals = [value.number for value in values if value.constant is not None]
        type, *others = computed or literals
        for other in others:
            type = self.join(type, other)
        for number in literals:
            type = (
                self.promote(type, number) if isinstance(type, Number) else self.join(type, number)
            )
        if type == MIXED_UNSIGNED and any((value.constant or 0) < 0 for value in values):
            return MIXED_SIGNED
        return type

    def c_type(self, type: Type) -> str:
        if isinstance(type, TupleType):
            for item in type.items:
                self.c_type(item)
        if not isinstance(type, Number):
            self.types.setdefault(type.c_type, type)
        return type.c_type

    def call_ufunc(self, ufunc: np.ufunc, dtype: DType, codes: list[str]) -> str:
        self.ufuncs[ufunc, working(dtype)] = None
        return f"{ufuncs.c_name(ufunc, dtype)}({', '.join(codes)})"

    @property
    def passed(self) -> list[Capture]:
        return [capture for capture in self.captures.values() if capture.type]

    @property
    def own_names(self) -> list[str]:
        """The types and functions that `jit/common.cl.j2` defines for an elementwise function."""
        fmas = (f"py_fma_{c_type}" for c_type in self.fma_types)
        return ["py_context_t", "py_range_length", *fmas, *self.types, *self.function_sources]

    def library(self) -> list[str]:
        """The definitions that other translations in the same program may have too."""
        shared = [*ufuncs.definitions(self.ufuncs), render("elementwise/through_half", T="float")]
        if self.uses_mixed:
            shared.append(render("jit/mixed"))
        if self.uses_wide:
            shared.append(render("jit/wide", real=C_NAMES[self.python_float]))
        return shared


def extensions_for(*sources: str) -> list[str]:
    """The pragma for float64, if the translation has come to use it."""
    return [ENABLE_FP64] if re.search(r"\bdouble2?\b", "".join(sources)) else []


def identifier(name: str) -> str:
    """Any Python name as one that C neither reserves nor has: it ends in an underscore."""
    plain = re.sub(r"[^A-Za-z0-9_]", lambda found: f"u{ord(found[0]):x}", name)
    return f"{plain}_" if plain[:1].isalpha() else f"v{plain}_"
