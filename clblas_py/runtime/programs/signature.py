"""The parameters of a built kernel, as its driver tells them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import pyopencl as cl

from clblas_py.runtime.dtypes import C_NAMES, DType

Kind = Literal["global", "constant", "local", "scalar", "image", "opaque"]

_DTYPES = {name: dtype for dtype, name in C_NAMES.items() if dtype.kind in "iuf"}
_BUILT_IN = re.compile(rf"({'|'.join(_DTYPES)})(2|3|4|8|16)?")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_SPACES: dict[int, Kind] = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}


@dataclass(frozen=True)
class Parameter:
    """A value, or a pointer to values, of `lanes` numbers each."""

    name: str
    type_name: str  # as in the source
    kind: Kind
    is_const: bool
    dtype: DType | None  # None for a struct, void, or a typedef that can't be followed
    lanes: int

    @property
    def stored_lanes(self) -> int:
        return 4 if self.lanes == 3 else self.lanes


def parameters_of(kernel: cl.Kernel, source: str) -> list[Parameter]:
    code = _COMMENT.sub(" ", source)
    return [_parameter(kernel, index, code) for index in range(kernel.num_args)]


def _parameter(kernel: Any, index: int, code: str) -> Parameter:
    info = cl.kernel_arg_info
    name, type_name, space, qualifiers = (
        kernel.get_arg_info(index, query)
        for query in (info.NAME, info.TYPE_NAME, info.ADDRESS_QUALIFIER, info.TYPE_QUALIFIER)
    )
    kind = _SPACES.get(space, "scalar")
    if re.fullmatch(r"image[123]d\w*_t|sampler_t", type_name):
        access = kernel.get_arg_info(index, info.ACCESS_QUALIFIER)
        is_read_only = access != cl.kernel_arg_access_qualifier.WRITE_ONLY
        kind = "image" if type_name in ("image2d_t", "image3d_t") and is_read_only else "opaque"
    is_const = kind in ("constant", "image") or bool(
        qualifiers & cl.kernel_arg_type_qualifier.CONST
    )
    built_in = _BUILT_IN.fullmatch(_resolved(type_name.rstrip("* \0"), code))
    dtype, lanes = (_DTYPES[built_in[1]], int(built_in[2] or 1)) if built_in else (None, 1)
    return Parameter(name, type_name, kind, is_const, dtype, lanes)


def _resolved(name: str, code: str) -> str:
    """Drivers give a typedef's name only. Follow it where the source leaves no doubt."""
    seen = set()
    while name not in seen:
        seen.add(name)
        name = re.sub(r"^unsigned\s+", "u", name)
        meanings = set(re.findall(rf"\btypedef\s+([^;]*?)\s*\b{re.escape(name)}\s*;", code))
        if len(meanings) == 1 and not _BUILT_IN.fullmatch(name):
            name = meanings.pop()
    return name
