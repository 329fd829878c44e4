"""The arguments of a kernel in OpenCL C, checked and converted by its signature."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clblas_py.core import overlap
from clblas_py.core.array import Array
from clblas_py.core.call import Call
from clblas_py.core.host import repeats_elements
from clblas_py.core.operand import Operand
from clblas_py.ops import elementwise
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64, DType, complex_of
from clblas_py.runtime.memory import images
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.pointers import as_pointer
from clblas_py.runtime.programs.arguments import Access, Argument, LocalMemory
from clblas_py.runtime.programs.signature import Parameter
from clblas_py.runtime.programs.user_program import UserKernel
from clblas_py.runtime.programs.variables import derive


def convert(call: Call, kernel: UserKernel, given: Sequence[Any]) -> list[Argument]:
    """The launch's arguments. NumPy arrays are copied in, and `call.result` copies them back."""
    parameters = kernel.parameters
    if len(given) != len(parameters):
        usage = ", ".join(f"{each.type_name} {each.name}" for each in parameters)
        raise TypeError(
            f"{kernel.name}: expected {len(parameters)} arguments ({usage}), got {len(given)}"
        )
    labels = [f"{kernel.name}: {each.name} ({each.type_name})" for each in parameters]
    declared = [_declare(call, *each) for each in zip(labels, parameters, given, strict=True)]
    if local_bytes := sum(each for each in declared if isinstance(each, int)):
        kernel.require_local_memory(local_bytes)
    placed = overlap.merge_identical(each for each in declared if isinstance(each, Operand))
    distinct = dict.fromkeys(placed.values())
    _refuse_overlapping_outputs(
        call, [x.host for x in distinct if x.is_output and x.host is not None]
    )
    for operand in distinct:
        call.place_in_c_order(operand)

    def argument(label: str, parameter: Parameter, value: Operand | bytes | int) -> Argument:
        if not isinstance(value, Operand):
            return LocalMemory(value) if isinstance(value, int) else value
        if parameter.kind == "image":
            view = placed[value].view
            view = (
                view if view.strides == dense_strides(view.shape) else elementwise.in_c_order(view)
            )
            picture: Any = functools.partial(images.Picture, rank=int(parameter.type_name[5]))
            return Access(view, True, False, picture)
        pointer = functools.partial(
            as_pointer, label=label, is_constant=parameter.kind == "constant"
        )
        return Access(placed[value].view, True, value.is_output, pointer)

    return list(map(argument, labels, parameters, declared))


def _declare(call: Call, label: str, parameter: Parameter, value: Any) -> Operand | bytes | int:
    """An array, a scalar's bytes, or the size of a __local array."""
    if parameter.kind == "scalar":
        return derive(functools.partial(_scalar_bytes, label, parameter), value)
    if parameter.kind == "local":
        return _local_bytes(label, parameter, value)
    if parameter.kind == "opaque":
        raise TypeError(
            f"{label} can't be passed: an image must be a read-only image2d_t or image3d_t, and a "
            "sampler a constant in the source"
        )
    if not isinstance(value, Array | np.ndarray):
        raise TypeError(
            f"{label} is a pointer, so it takes a NumPy array or an Array, "
            f"got {type(value).__name__}"
        )
    if parameter.kind == "image":
        _require_picture(label, int(parameter.type_name[5]), value)
    records = None
    if isinstance(value, np.ndarray):
        records = value if value.dtype.names and not value.dtype.hasobject else None
        if not parameter.is_const and (not value.flags.writeable or repeats_elements(value)):
            flaw = "repeats elements" if value.flags.writeable else "is read-only"
            raise ValueError(
                f"{label} may be written to, but the array {flaw}; "
                "declare the pointer const, or pass a copy"
            )
    operand = call.input(parameter.name, value, records)
    _require_elements(label, parameter, operand.dtype, value.size)
    return operand if parameter.is_const else call.written(operand)


def _require_picture(label: str, rank: int, value: Any) -> None:
    if value.dtype.name not in images.CHANNEL_TYPES:
        raise TypeError(f"{label} takes {' or '.join(images.CHANNEL_TYPES)}, got {value.dtype}")
    if value.ndim < rank or not value.size or value.shape[rank:] not in images.CHANNEL_ORDERS:
        raise ValueError(
            f"{label} takes elements along {rank} axes, and perhaps a last one of 2 or 4 channels, "
            f"got shape {value.shape}"
        )


def _refuse_overlapping_outputs(call: Call, written: list[Any]) -> None:
    """One copy would overwrite what the kernel wrote to the other."""
    if any(itertools.starmap(np.shares_memory, itertools.combinations(written, 2))):
        raise ValueError(
            f"{call.name}: two NumPy arguments that may be written to overlap; "
            "declare one pointer const, or pass the same array for both"
        )


def _holds_complex(parameter: Parameter) -> bool:
    return parameter.lanes % 2 == 0 and parameter.dtype in (FLOAT32, FLOAT64)


def _require_elements(label: str, parameter: Parameter, dtype: DType, size: int) -> None:
    number = parameter.dtype
    if number is None:
        return
    if dtype != number:
        accepted = [number]
        if _holds_complex(parameter):
            accepted.append(complex_of(number))
        if number.itemsize == 1:
            accepted.append(np.dtype(bool))
        if dtype not in accepted:
            raise TypeError(
                f"{label} takes an array of {' or '.join(map(str, accepted))}, got {dtype}"
            )
    per_vector = parameter.stored_lanes * number.itemsize // dtype.itemsize
    if size % per_vector:
        raise ValueError(f"{label} takes a multiple of {per_vector} elements, got {size}")


def _local_bytes(label: str, parameter: Parameter, value: Any) -> int:
    match value, parameter.dtype:
        case (int() | np.integer()) as count, np.dtype() as number:
            itemsize = number.itemsize * parameter.stored_lanes
        case ((int() | np.integer()) as count, dtype), None:
            itemsize = np.dtype(dtype).itemsize
        case _:
            wanted = "(count, dtype)" if parameter.dtype is None else "a number of elements"
            raise TypeError(f"{label} is __local, so it takes {wanted}, got {_describe(value)}")
    if count < 1:
        raise ValueError(f"{label} is __local, and needs at least 1 element, got {count}")
    return int(count) * itemsize


def _scalar_bytes(label: str, parameter: Parameter, value: Any) -> bytes:
    dtype, lanes = parameter.dtype, parameter.lanes
    if isinstance(value, Array | np.ndarray) and value.shape in ((), (lanes,)[: lanes > 1]):
        value = np.asarray(value)[()]
    if dtype is None:
        if not isinstance(value, np.generic):
            raise TypeError(
                f"{label} has a type that the driver doesn't spell out, so it takes a NumPy "
                f"scalar or record of just that type, got {_describe(value)}"
            )
        return value.tobytes()
    if lanes == 1:
        return _number(label, dtype, value)
    if (
        lanes == 2
        and _holds_complex(parameter)
        and isinstance(value, int | float | complex | np.number)
    ):
        value = (value.real, value.imag)
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != lanes:
        raise TypeError(f"{label} takes {lanes} numbers, got {_describe(value)}")
    packed = b"".join(_number(label, dtype, lane) for lane in value)
    return packed.ljust(parameter.stored_lanes * dtype.itemsize, b"\0")


def _number(label: str, dtype: DType, value: Any) -> bytes:
    number = value.item() if isinstance(value, np.generic) else value
    if not isinstance(number, int | float):
        raise TypeError(f"{label} takes a real number, got {_describe(value)}")
    if dtype.kind == "f":
        if float(np.finfo(dtype).max) < abs(number) < math.inf:
            raise ValueError(f"{label} can't hold {value}")
        return np.array(number, dtype).tobytes()
    bits = 8 * dtype.itemsize
    least = -(1 << bits - 1) if dtype.kind == "i" else 0
    if not least <= number < least + (1 << bits) or number % 1:
        raise ValueError(
            f"{label} takes an integer from {least} to {least + (1 << bits) - 1}, got {value}"
        )
    return np.array(int(number), dtype).tobytes()


def _describe(value: Any) -> str:
    if isinstance(value, Array | np.ndarray):
        return f"an array of shape {value.shape}"
    return type(value).__name__
