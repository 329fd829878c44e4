"""One call of a public routine: its operands go to a device, and its result comes back."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.host import as_host_array, converted, distinct, has_own_dtype, repeats_elements
from clblas_py.core.selection import current_device
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, complex_of, require_conversion, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.pool import HostArray
from clblas_py.runtime.memory.view import Buffer, Shape, View, memory_order
from clblas_py.runtime.memory.zero_copy import ZeroCopyMapping, can_map

Output = Array | HostArray | list[Any]
ScalarLike = complex | np.generic | Array


class Operand:
    """An array argument. It has a `view` from the start if it is an Array, else once placed."""

    view: View
    host: HostArray | None = None  # None for an Array
    is_staged = False  # whether the view is a copy of `host`
    is_output = False
    is_read = True

    def __init__(self, name: str, given: Any, data: View | HostArray) -> None:
        self.name = name
        self.given = given
        self.shape = data.shape
        if isinstance(data, View):
            self.view, self.dtype = data, data.dtype
        else:
            self.host, self.dtype = data, data.dtype.newbyteorder("=")

    def stage(
        self, device: Device, host: HostArray, dtype: DType, buffer: Buffer | None = None
    ) -> Callable[[], View]:
        """Get ready for all or a part of `host`. The function copies what is needed of it."""
        if not self.is_read:
            view = pool.empty(device, host.shape, dtype, memory_order(host.strides), buffer)
            return lambda: view
        if self.is_output or 0 not in host.strides:
            return pool.reserve(device, host, dtype, buffer)
        copy = pool.reserve(device, distinct(host), dtype, buffer)
        return lambda: copy().broadcast(host.shape)


class Call:
    """A routine declares its operands, has them placed, runs kernels, and asks for its result.

    Every check comes before the first kernel, so a call that raises has written nothing.
    """

    _device: Device | None = None
    _has_arrays = False
    has_host_operands = False
    _complex_scalar: str | None = None
    _loan: ZeroCopyMapping | None = None
    stream: Generator[Any, None, None] | None = None  # of blocks, with copies under way
    device_scalars: tuple[View, ...] = ()  # the call's own views, which may be pointed elsewhere

    def __init__(self, name: str, prefix: DType | None, usage: str) -> None:
        self.name = name
        self._prefix = prefix
        self._usage = usage
        self.operands: list[Operand] = []

    @property
    def device(self) -> Device:
        """That of the Arrays, else the current one. Ask only after declaring the operands."""
        if self._device is None:
            self._device = current_device()
        return self._device

    def _view_of(self, name: str, array: Array) -> View:
        view = array._view
        if view.device is not self._device:
            if self._device is not None:
                raise ValueError(
                    f"{self.name}: {name} is on {view.device!r}, but another operand is on "
                    f"{self._device!r}; move it with asarray({name}, device=...)"
                )
            self._device, self._has_arrays = view.device, True
        return view

    def scalar(self, name: str, value: Any) -> Any:
        """Declare a number or a 0-d Array. `as_scalar` makes a kernel argument of the result."""
        if type(value) is float or type(value) is int:
            return value
        data: View | HostArray
        if isinstance(value, Array):
            data = self._view_of(name, value)
        else:
            data = as_host_array(self.name, name, value)
        if data.shape:
            raise TypeError(
                f"{self.name}: {name} must be a scalar, got an array of shape {data.shape}; "
                f"the order is {self._usage}"
            )
        if data.dtype.kind == "c":
            self._complex_scalar = name
        if not isinstance(data, View):
            return data[()]
        self.device_scalars += (data.restrided((), ()),)
        return self.device_scalars[-1]

    def input(self, name: str, value: Any) -> Operand:
        if isinstance(value, Array):
            operand = Operand(name, value, self._view_of(name, value))
        else:
            operand = Operand(name, value, as_host_array(self.name, name, value))
            self.has_host_operands = True
        self.operands.append(operand)
        return operand

    def output(self, name: str, value: Any, *, is_read: bool = True) -> Operand:
        """Declare an array to update. In its place, a list stands for a new array."""
        operand = self.input(name, value)
        operand.is_output, operand.is_read = True, is_read
        if operand.host is None:
            operand.view.require_writable(self.name, name)
            return operand
        if isinstance(value, list | tuple):
            return operand
        if not isinstance(value, np.ndarray):
            raise TypeError(
                f"{self.name}: {name} is written to, so it must be a NumPy array or an Array, "
                f"got {type(value).__name__}; the order is {self._usage}"
            )
        if not value.flags.writeable:
            raise ValueError(f"{self.name}: {name} is written to, but is read-only")
        if repeats_elements(operand.host):
            raise ValueError(
                f"{self.name}: {name} is written to, but strides {value.strides} repeat elements"
            )
        return operand

    def optional_output(
        self, name: str, value: Any, shape: Shape, *, is_read: bool
    ) -> Operand | None:
        if value is None:
            return None
        operand = self.output(name, value, is_read=is_read)
        self.require_shape(operand, shape)
        return operand

    def unless_list(self, name: str, value: Any, shape: Shape) -> Any:
        """An output that is never read, or None if it is a list, which stands for a new array."""
        if not isinstance(value, list | tuple):
            return value
        self.require_shape(Operand(name, value, np.asarray(value)), shape)
        return None

    def new_output(self, shape: Shape, dtype: DType) -> Operand:
        """Declare a result to be made: an Array if any operand is one, else a NumPy array."""
        result: Array | HostArray
        if self._has_arrays:
            result = Array(pool.empty(self.device, shape, dtype))
        else:
            result = np.empty(shape, dtype)
        return self.output("the result", result, is_read=False)

    def require_shape(self, operand: Operand, shape: Shape) -> None:
        if operand.shape != shape:
            raise ValueError(
                f"{self.name}: {operand.name} must have shape {shape}, got {operand.shape}"
            )

    def float_dtype(self) -> DType:
        """The dtype to work in: the prefix's, else a passed output's, else by promotion."""
        dtype = self._prefix
        for operand in self.operands:
            if operand.is_output and (operand.host is None or has_own_dtype(operand.given)):
                if dtype is None and operand.dtype.kind in "fc":
                    dtype = operand.dtype
                elif dtype is None or operand.dtype != dtype:
                    raise TypeError(
                        f"{self.name}: {operand.name} is written to, so it must be "
                        f"{dtype or 'float or complex'}, got {operand.dtype}"
                    )
        return self.promoted_dtype() if dtype is None else dtype

    def promoted_dtype(self) -> DType:
        """Lists, integers and scalars can make a call complex, but don't set its precision."""
        floats = [
            operand.dtype
            for operand in self.operands
            if operand.dtype.kind in "fc" and has_own_dtype(operand.given)
        ]
        dtype = np.result_type(*floats) if floats else self.device.default_float
        if self._complex_scalar or any(operand.dtype.kind == "c" for operand in self.operands):
            return complex_of(dtype)
        return dtype

    def place(self, dtype: DType) -> None:
        """Check that the operands can be converted to `dtype`, and give each its view."""
        self.check(dtype)
        if self.has_host_operands:
            self._place_host_operands(self.device, dict.fromkeys(self.operands, dtype))

    def check(self, dtype: DType) -> None:
        self.device.require_dtype(dtype, self.name)
        if dtype.kind != "c":
            if self._complex_scalar:
                raise TypeError(
                    f"{self.name}: {self._complex_scalar} is complex, but the result is {dtype}"
                )
            for operand in self.operands:
                if operand.dtype.kind == "c" and operand.is_read:
                    require_conversion(operand.dtype, dtype, self.name, operand.name)

    def place_each(self, dtypes: dict[Operand, DType]) -> None:
        """Like `place`, for operands that are each used in a dtype of their own."""
        if self.has_host_operands:
            self._place_host_operands(self.device, dtypes)

    def stored_dtype(self, operand: Operand, dtype: DType) -> DType:
        """That in which a host operand goes to the device. Kernels widen it, which moves less."""
        if operand.is_output:
            self.device.require_dtype(operand.dtype, self.name)
        elif operand.dtype.itemsize >= dtype.itemsize or not self.device.supports(operand.dtype):
            return dtype
        return operand.dtype

    def _replace_list(self, operand: Operand, values: HostArray, dtype: DType) -> None:
        """Make the new array that a list in an output's place stands for."""
        host = values.astype(dtype) if operand.is_read else np.empty(values.shape, dtype)
        operand.given, operand.host, operand.dtype = host, host, dtype
        if self._has_arrays:
            operand.view = pool.upload(self.device, host, dtype)
            operand.given, operand.host = Array(operand.view), None

    def _place_host_operands(self, device: Device, dtypes: dict[Operand, DType]) -> None:
        lent: dict[Operand, HostArray] = {}
        for operand, dtype in dtypes.items():
            if operand.host is not None and operand.is_output and not has_own_dtype(operand.given):
                self._replace_list(operand, operand.host, dtype)
            if (host := operand.host) is None:
                continue
            stored = self.stored_dtype(operand, dtype)
            if device.specs.is_cpu and not operand.is_output and stored != operand.dtype:
                host = converted(host, stored)
            if can_map(device, host):
                lent[operand] = host
            else:
                operand.is_staged, operand.view = True, operand.stage(device, host, stored)()
        if lent:
            self._loan = ZeroCopyMapping(device)
            views = self._loan.map(list(lent.values()), [operand.is_output for operand in lent])
            for operand, view in zip(lent, views, strict=True):
                operand.view = view

    def result(self, operand: Operand) -> Any:
        """The array that was passed or made, with what the device wrote to it."""
        if operand.is_staged:
            pool.download(operand.view, operand.host)
        return operand.given

    def scalar_result(self, operand: Operand) -> Any:
        """Like `result`, but a 0-d NumPy array becomes a NumPy scalar."""
        result = self.result(operand)
        self.close()
        return result[()] if isinstance(result, np.ndarray) and not operand.shape else result

    def close(self) -> None:
        """Be done with the host's memory."""
        if self.stream is not None:
            self.stream.close()
        if self._loan is not None:
            loan, self._loan = self._loan, None
            loan.unmap()


def as_scalar(declared: Any, dtype: DType) -> elementwise.Scalar:
    return declared if isinstance(declared, View) else working(dtype).type(declared)
