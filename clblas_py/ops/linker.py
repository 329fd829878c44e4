"""Functions of single elements in OpenCL C, and the linker that puts any of them in one program.

A definition is a piece of C that no other piece shares a name with. So two definitions are either
the same text, of which a program needs one copy, or can stand side by side.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clblas_py.runtime.dtypes import FLOAT64, DType, real_of

ENABLE_FP64 = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"


class Function(NamedTuple):
    """`INLINE void name(...)`, with inputs by value, then outputs by address. `define` makes one.

    Each parameter has the working type of its entry in `dtypes`.
    """

    name: str  # Functions have the same name only if they have the same C and dtypes.
    label: str  # This is the short name that `describe` prints.
    definitions: tuple[str, ...]  # Each follows those that it uses, and the last defines `name`.
    dtypes: tuple[DType, ...]
    outputs: int = 1
    reads_outputs: bool = False
    is_cheap: bool = False  # whether computing it twice costs less than storing it

    @property
    def source(self) -> str:
        return link([self])


def link(functions: Iterable[Function]) -> str:
    """The C of the functions, with each distinct definition once.

    It must follow the preamble of `common/dtypes.cl.j2`, and it leaves FP_CONTRACT off.
    """
    definitions = (each for function in functions for each in function.definitions)
    # Each operation is rounded, so a chain has the same bits whether or not it is fused.
    return "\n".join(["#pragma OPENCL FP_CONTRACT OFF\n", *dict.fromkeys(definitions)])


def define(
    label: str,
    source: str,
    names: Sequence[str],
    dtypes: tuple[DType, ...],
    needs: Iterable[str] = (),
    outputs: int = 1,
) -> Function:
    """Make a Function of `source`, which may use the definitions in `needs`.

    `names` are all the functions and types that `source` defines, and the first is the one to call.
    They get a hash of the C and the dtypes as a suffix, which is the same in every process.
    """
    pragmas = [ENABLE_FP64] if FLOAT64 in map(real_of, dtypes) else []
    needed = dict.fromkeys([*pragmas, *needs])
    suffix = hashlib.sha256("".join([*needed, source, *map(str, dtypes)]).encode()).hexdigest()[:16]
    definitions = (*needed, with_suffix(source, names, suffix))
    return Function(f"{names[0]}_{suffix}", label, definitions, dtypes, outputs)


def with_suffix(source: str, names: Sequence[str], suffix: str) -> str:
    """Have the preprocessor add a suffix to these names, within `source` only."""
    before = [f"#define {name} {name}_{suffix}" for name in names]
    return "\n".join([*before, source.strip(), *(f"#undef {name}" for name in names), ""])
