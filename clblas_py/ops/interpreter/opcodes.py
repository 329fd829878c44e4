"""What the interpreter can do to a value, which it holds in 64 bits as one of four *classes*."""

import functools
from typing import NamedTuple

import numpy as np

from clblas_py.ops import reductions, ufuncs
from clblas_py.ops.linker import Function
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType, working

UINT64 = np.dtype(np.uint64)

# The kinds of the classes, whether only the larger of the two kernels has them, and the functions.
# In a signature, T is the class and ? is bool.
_FUNCTIONS = [
    ("fiu", False, "TTT", "add subtract multiply maximum minimum"),
    ("fiu", False, "TT", "negative positive absolute square sign floor ceil trunc"),
    ("fiu", False, "TT?", "equal not_equal less less_equal greater greater_equal"),
    ("fiu", False, "TT?", "logical_and logical_or logical_xor"),
    ("fiu", False, "T?", "logical_not isnan isinf isfinite"),
    ("fiu", False, "?TTT", "where"),
    ("fiu", False, "TTTT", "clip"),
    ("iu", False, "TTT", "bitwise_and bitwise_or bitwise_xor left_shift right_shift"),
    ("iu", False, "TTT", "floor_divide remainder"),
    ("iu", False, "TT", "invert"),
    ("i", False, "TTTT", "ravel_index"),
    ("f", False, "TTT", "divide power"),
    ("f", False, "TT", "reciprocal sqrt exp log sin cos tanh rint fabs"),
    ("fiu", True, "TTT", "fmax fmin fmod"),
    ("iu", True, "TTT", "power gcd lcm"),
    ("iu", True, "TT", "reciprocal bitwise_count"),
    ("fiu", True, "TT", "conjugate"),
    ("f", True, "TTT", "floor_divide remainder scalar_power arctan2 hypot logaddexp"),
    ("f", True, "TTT", "copysign heaviside nextafter logaddexp2"),
    ("f", True, "TT", "cbrt exp2 expm1 log2 log10 log1p degrees radians rad2deg deg2rad"),
    ("f", True, "TT", "tan arcsin arccos arctan sinh cosh arcsinh arccosh arctanh spacing"),
    ("f", True, "T?", "signbit"),
    ("f", True, "TT?", "differ"),
]
_REDUCTIONS = [
    ("fi", (reductions.SUM, reductions.DOT, reductions.PROD)),
    ("f", (reductions.MEAN, reductions.NRM2, reductions.VARIANCE)),
    ("fiu", (reductions.MAX, reductions.MIN, reductions.ARGMAX, reductions.ARGMIN)),
]
_CLASSES = (FLOAT32, FLOAT64, INT64, UINT64)


class Apply(NamedTuple):
    """The opcode of a function."""

    label: str
    dtypes: tuple[DType, ...]
    is_rare: bool

    @property
    def function(self) -> Function:
        return ufuncs.function(self.label, self.dtypes)


class Convert(NamedTuple):
    """The opcode that converts a value of one class, as a kernel converts it to `target`."""

    source: DType
    target: DType


class Reduce(NamedTuple):
    reduction: Reduction
    dtype: DType

    def __str__(self) -> str:
        return f"{self.reduction.name}_{self.dtype}"


Opcode = str | Apply | Convert

FUNCTIONS = {
    (label, dtype): Apply(label, tuple(dtype if x == "T" else BOOL for x in signature), is_rare)
    for kinds, is_rare, signature, labels in _FUNCTIONS
    for label in labels.split()
    for dtype in _CLASSES
    if dtype.kind in kinds
}
REDUCTIONS = [
    Reduce(reduction, dtype)
    for kinds, group in _REDUCTIONS
    for reduction in group
    for dtype in _CLASSES
    if dtype.kind in kinds
]
_NARROW = [*map(np.dtype, ("?", "i1", "i2", "i4", "u1", "u2", "u4"))]
CONVERSIONS = [
    *(Convert(source, target) for source in _CLASSES for target in _CLASSES if source != target),
    *(Convert(INT64, target) for target in _NARROW),
    *(Convert(source, target) for source in _CLASSES[:2] for target in (BOOL, _NARROW[3])),
]
# `interpreter/opcodes.cl.j2` has the C of these. Those up to POSITION need an offset.
MOVES = [
    *(f"{move}_{size}" for move in ("LOAD", "GATHER", "STORE") for size in (1, 2, 4, 8)),
    *("POSITION", "STOP", "NUMBER", "INDEX", "FROM_HALF", "HALF_FROM_FLOAT", "HALF_FROM_DOUBLE"),
]
_ALL: list[Opcode] = [*MOVES, *CONVERSIONS, *FUNCTIONS.values()]
NUMBERS = {opcode: number for number, opcode in enumerate(_ALL)}


@functools.cache
def class_of(dtype: DType) -> DType:
    """A narrow integer is held as int64, within its own range."""
    return working(dtype) if dtype.kind == "f" or dtype == UINT64 else INT64
