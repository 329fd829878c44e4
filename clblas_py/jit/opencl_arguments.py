"""The arguments of a kernel in OpenCL C, checked and converted by its signature."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array, repeats_elements
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64, DType, complex_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.pointers import as_pointer
from clblas_py.runtime.memory.pool import HostArray
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.signature import Parameter
from clblas_py.runtime.programs.user_program import LocalMemory, UserKernel


@dataclass
class _Copy:
    host: HostArray
    view: View  # in C order
    is_written: bool


class Arguments:
    """Those of one call. Making them changes none of the user's data."""

    def __init__(self, device: Device, kernel: UserKernel, given: Sequence[Any]) -> None:
        parameters = kernel.parameters
        if len(given) != len(parameters):
            usage = ", ".join(f"{each.type_name} {each.name}" for each in parameters)
            raise TypeError(
                f"{kernel.name}: expected {len(parameters)} arguments ({usage}), got {len(given)}"
            )
        self._device, self._routine = device, kernel.name
        self._copies: dict[object, _Copy] = {}
        self._local_bytes = 0
        self.values = list(map(self._convert, parameters, given))
        if self._local_bytes:
            kernel.require_local_memory(self._local_bytes)
        if len(self._copies) > 1:
            self._refuse_overlapping_outputs()

    def copy_back(self) -> None:
        for copy in self._copies.values():
            if copy.is_written:
                pool.download(copy.view, copy.host)

    def _convert(self, parameter: Parameter, value: Any) -> Any:
        label = f"{self._routine}: {parameter.name} ({parameter.type_name})"
        if parameter.kind == "scalar":
            return _scalar_bytes(label, parameter, value)
        if parameter.kind == "local":
            nbytes = _local_bytes(label, parameter, value)
            self._local_bytes += nbytes
            return LocalMemory(min(nbytes, self._device.specs.local_bytes))  # more is refused
        if parameter.kind == "opaque":
            raise TypeError(f"{label} can't be passed: images and samplers aren't supported")
        if isinstance(value, Array):
            view = value._view
            if view.device is not self._device:
                raise ValueError(
                    f"{label} is on {view.device!r}, but another argument is on "
                    f"{self._device!r}; move it with asarray({parameter.name}, device=...)"
                )
            _require_elements(label, parameter, view.dtype, view.size)
            if not parameter.is_const:
                view.require_writable(self._routine, parameter.name)
        else:
            view = self._copy_in(label, parameter, value)
        return as_pointer(view, label, is_constant=parameter.kind == "constant")

    def _copy_in(self, label: str, parameter: Parameter, value: Any) -> View:
        if not isinstance(value, np.ndarray):
            raise TypeError(
                f"{label} is a pointer, so it takes a NumPy array or an Array, "
                f"got {type(value).__name__}"
            )
        is_struct = value.dtype.names and not value.dtype.hasobject
        host = value if is_struct else as_host_array(self._routine, parameter.name, value)
        dtype = host.dtype.newbyteorder("=")
        _require_elements(label, parameter, dtype, host.size)
        if not parameter.is_const and (not host.flags.writeable or repeats_elements(host)):
            flaw = "repeats elements" if host.flags.writeable else "is read-only"
            raise ValueError(
                f"{label} may be written to, but the array {flaw}; "
                "declare the pointer const, or pass a copy"
            )
        key = (host.ctypes.data, host.dtype, host.shape, host.strides)
        if key not in self._copies:
            view = pool.upload(self._device, np.ascontiguousarray(host, dtype).ravel(), dtype)
            self._copies[key] = _Copy(host, view.reshaped(host.shape) or view, is_written=False)
        copy = self._copies[key]
        copy.is_written |= not parameter.is_const
        return copy.view

    def _refuse_overlapping_outputs(self) -> None:
        """One copy would overwrite what the kernel wrote to the other."""
        written = [copy.host for copy in self._copies.values() if copy.is_written]
        for count, host in enumerate(written):
            if any(np.shares_memory(host, earlier) for earlier in written[:count]):
                raise ValueError(
                    f"{self._routine}: two NumPy arguments that may be written to overlap; "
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
