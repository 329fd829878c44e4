"""The dtypes that can live on a device, and their names in OpenCL C."""

import functools
from typing import Any

import numpy as np

DType = np.dtype[Any]

BOOL = np.dtype(np.bool_)
FLOAT16 = np.dtype(np.float16)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX64 = np.dtype(np.complex64)
COMPLEX128 = np.dtype(np.complex128)
INT64 = np.dtype(np.int64)


@functools.cache
def real_of(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def parts_of(dtype: DType) -> int:
    """How many reals make a number."""
    return 2 if dtype.kind == "c" else 1


def complex_of(dtype: DType) -> DType:
    return np.promote_types(dtype, COMPLEX64)


def available(dtype: DType, has_fp64: bool) -> DType:
    """Single precision stands in where promotion asks for more than the device has."""
    if has_fp64 or real_of(dtype) != FLOAT64:
        return dtype
    return COMPLEX64 if dtype.kind == "c" else FLOAT32


@functools.cache
def working(dtype: DType) -> DType:
    """The dtype that arithmetic happens in: float16 is only a way to store float32."""
    return FLOAT32 if dtype == FLOAT16 else dtype


C_NAMES: dict[DType, str] = {
    np.dtype(name): c_name
    for name, c_name in {
        "bool": "uchar",
        "int8": "char",
        "int16": "short",
        "int32": "int",
        "int64": "long",
        "uint8": "uchar",
        "uint16": "ushort",
        "uint32": "uint",
        "uint64": "ulong",
        "float16": "half",
        "float32": "float",
        "float64": "double",
        "complex64": "float2",
        "complex128": "double2",
    }.items()
}


def require_conversion(source: DType, target: DType, routine: str, name: str) -> None:
    if source.kind == "c" and target.kind not in "cb":
        raise TypeError(
            f"{routine}: {name} is {source}, which would lose its imaginary part as {target}"
        )


def truncated(code: str, target: DType) -> str:
    """The C for a float as an integer. It wraps around from the narrowest type that x86 has."""
    through = {"uint32": "long", "int64": "long", "uint64": "ulong"}.get(target.name, "int")
    return f"(({C_NAMES[target]})TRUNCATE_{through}({code}))"
