"""One call of a public routine or of a user's kernel: the way of its operands in and out."""

from collections.abc import Generator, Mapping
from contextvars import Token
from typing import Any, Self

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import IS_IMMUTABLE, ArrayScalar, scalar_if_0d
from clblas_py.core.host import (
    NUMBERS,
    as_host_array,
    converted,
    is_python_data,
    repeats_elements,
    require_plain_data,
)
from clblas_py.core.methods import package
from clblas_py.core.operand import Operand
from clblas_py.core.selection import find_device
from clblas_py.ops import elementwise
from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType, require_conversion, working
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.memory.view import HostArray, View
from clblas_py.runtime.memory.zero_copy import ZeroCopyMapping, can_map
from clblas_py.runtime.programs.variables import derive

Output = Array | HostArray | list[Any]
ScalarLike = complex | np.generic | Array
Dtypes = DType | Mapping[Operand, DType]  # to use all operands in, or each


class Call:
    """A routine declares its operands, has them placed, runs kernels, and asks for its result.

    Every check comes before the first kernel, so a call that raises has written nothing. When
    its `with` block ends, the call is done with the host's memory.
    """

    _device: Device | None = None
    _mapping: ZeroCopyMapping | None = None
    _outside: Token[dry_run.DryRun | None] | None = None
    has_arrays = False
    has_host_operands = False
    complex_scalar: str | None = None  # the name of one, if there is any
    stream: Generator[Any, None, None] | None = None  # of blocks, with copies under way
    device_scalars: tuple[View, ...] = ()  # the call's own views, which may be pointed elsewhere

    def __init__(
        self, name: str, prefix: DType | None = None, usage: str = "", converts: bool = False
    ) -> None:
        self.name = name
        self._converts = converts  # whether any array-like counts as its bare numbers, as in SciPy
        self.lists_give_arrays = not converts  # as they do under all of NumPy's names
        self.prefix = prefix  # the dtype that a BLAS prefix asks for
        self._hint = usage and f"; the order is {usage}"
        self.operands: list[Operand] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()
        if self._outside:
            dry_run.current.reset(self._outside)

    @property
    def device(self) -> Device:
        """That of the Arrays, else the current one. Ask only after declaring the operands."""
        if self._device is None:
            self._device = find_device(None)
        return self._device

    # Declaring

    def _view_of(self, name: str, array: Array) -> View:
        view = array._view
        if view.device is not self._device:
            if self._device is not None:
                raise ValueError(
                    f"{self.name}: {name} is on {view.device!r}, but another operand is on "
                    f"{self._device!r}; move it with asarray({name}, device=...)"
                )
            self._device, self.has_arrays = view.device, True
        return view

    def _on_host(self, name: str, value: Any) -> HostArray:
        if not self._converts:
            require_plain_data(self.name, name, value, takes_labels=self.name == "where")
        return as_host_array(self.name, name, value)

    def input(self, name: str, value: Any, host: HostArray | None = None) -> Operand:
        """Declare an array to read. `host` is `value` as a NumPy array, if the caller has that."""
        if host is None and isinstance(value, list | tuple) and first_array(value) is not None:
            value = package.asarray(value)
        if isinstance(value, Array):
            operand = Operand(name, value, self._view_of(name, value))
        else:
            host = self._on_host(name, value) if host is None else host
            operand = Operand(name, value, host)
            self.has_host_operands = True
        self.operands.append(operand)
        return operand

    def input_or_number(self, name: str, value: Any) -> Any:
        """Like `input`, but a number or a 0-d NumPy array stays on the host, and is returned."""
        if value.__class__ in NUMBERS:
            return value
        host = None if first_array(value) is not None else self._on_host(name, value)
        return self.input(name, value, host) if host is None or host.shape else host[()]

    def scalar(self, name: str, value: Any) -> Any:
        """Declare a number or a 0-d Array. `as_scalar` makes a kernel argument of the result."""
        declared = self.input_or_number(name, value)
        if isinstance(declared, Operand):
            if self.operands.pop().shape:
                raise TypeError(
                    f"{self.name}: {name} must be a scalar, got an array of shape "
                    f"{declared.shape}{self._hint}"
                )
            declared = declared.view.restrided((), ())
            self.device_scalars += (declared,)
        if is_complex(declared):
            self.complex_scalar = name
        return declared

    def output(self, name: str, value: Any, *, is_read: bool = True) -> Operand:
        """Declare an array to update. In its place, a list stands for a new array."""
        return self.written(self.input(name, value), is_read=is_read)

    def written(self, operand: Operand, *, is_read: bool = True) -> Operand:
        """Make an output of an input."""
        operand.is_output, operand.is_read = True, is_read
        name, value = operand.name, operand.given
        if isinstance(value, ArrayScalar):
            raise TypeError(f"{self.name}: {name} {IS_IMMUTABLE}")
        if operand.host is None:
            is_writable = operand.view.is_writable
        elif isinstance(value, list | tuple):
            return operand
        elif not isinstance(value, np.ndarray):
            raise TypeError(
                f"{self.name}: {name} is written to, so it must be a NumPy array or an Array, "
                f"got {type(value).__name__}{self._hint}"
            )
        elif (is_writable := value.flags.writeable) and repeats_elements(operand.host):
            raise ValueError(
                f"{self.name}: {name} is written to, but strides {value.strides} repeat elements"
            )
        if not is_writable:
            raise ValueError(f"{self.name}: {name} is written to, but is read-only")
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

    def new_output(
        self, shape: Shape, dtype: DType, order: tuple[int, ...] | None = None
    ) -> Operand:
        """Declare a result to be made: an Array if any operand is one, else a NumPy array."""
        result: Array | HostArray
        if shape and self.lists_give_arrays and not self.has_arrays:
            self.has_arrays = all(is_python_data(operand.given) for operand in self.operands)
        if self.has_arrays:
            result = Array(pool.empty(self.device, shape, dtype, order))
        else:
            result = transfers.host_empty(shape, dtype, order)
        return self.output("the result", result, is_read=False)

    def require_shape(self, operand: Operand, shape: Shape) -> None:
        if operand.shape != shape:
            raise ValueError(
                f"{self.name}: {operand.name} must have shape {shape}, got {operand.shape}"
            )

    # Placing

    def checked(self, dtypes: Dtypes) -> Mapping[Operand, DType]:
        """The dtype of each operand. Where all share one, no imaginary part may be lost to it."""
        if isinstance(dtypes, np.dtype):
            if self.complex_scalar and dtypes.kind != "c":
                raise TypeError(
                    f"{self.name}: {self.complex_scalar} is complex, but the result is {dtypes}"
                )
            self.device.require_dtype(dtypes, self.name)
            for operand in self.operands:
                if operand.is_read:
                    require_conversion(operand.dtype, dtypes, self.name, operand.name)
            dtypes = dict.fromkeys(self.operands, dtypes)
        for operand in dtypes:
            if operand.is_output and operand.host is not None and operand.has_own_dtype:
                self.device.require_dtype(operand.dtype, self.name)
        return dtypes

    def place(self, dtypes: Dtypes) -> None:
        """Give each operand a view. Host memory is mapped on a CPU, and otherwise copied."""
        device, mapped = self.device, {}
        if dry_run.is_active() and not self.has_arrays:  # It works on constants, so it runs now.
            self._outside = dry_run.current.set(None)
        for operand, dtype in self.checked(dtypes).items():
            if operand.is_output and not operand.has_own_dtype:
                self._replace_list(operand, dtype)
            if (host := operand.host) is None:
                continue
            stored = operand.stored_dtype(device, dtype)
            if device.specs.is_cpu and not operand.is_output and stored != operand.dtype:
                host = converted(host, stored)
            # Mapped memory makes the call wait for the device, which a small upload doesn't.
            is_small = self.has_arrays and host.nbytes <= transfers.SMALL_BYTES
            is_small &= not operand.is_output
            if can_map(device, host) and not is_small and not dry_run.is_active():
                mapped[operand] = host
            else:
                operand.is_staged, operand.view = True, operand.stage(device, host, stored)()
        if mapped:
            self._mapping = ZeroCopyMapping(device)
            views = self._mapping.map([*mapped.values()], [x.is_output for x in mapped])
            for operand, view in zip(mapped, views, strict=True):
                operand.view = view

    def place_in_c_order(self, operand: Operand) -> None:
        """Give a host operand a dense copy, for a kernel that takes no strides."""
        if operand.host is not None:
            flat = np.ascontiguousarray(operand.host, operand.dtype).ravel()
            view = transfers.upload(self.device, flat, operand.dtype)
            operand.is_staged, operand.view = True, view.reshaped(operand.shape) or view

    def _replace_list(self, operand: Operand, dtype: DType) -> None:
        """Make the new array that a list in an output's place stands for."""
        host = np.array(operand.host, dtype) if operand.is_read else np.empty(operand.shape, dtype)
        operand.given, operand.host, operand.dtype = host, host, dtype
        if self.has_arrays:
            operand.view = transfers.upload(self.device, host, dtype)
            operand.given, operand.host = Array(operand.view), None

    # Returning

    def result(self, operand: Operand) -> Any:
        """The array that was passed or made, with what the device wrote to it."""
        if operand.is_staged:
            transfers.download(operand.view, operand.host)
        return operand.given

    def scalar_result(self, operand: Operand) -> Any:
        """Like `result`, but a 0-d array becomes a scalar."""
        result = self.result(operand)
        self._close()
        if isinstance(result, Array):
            return scalar_if_0d(result)
        return result if operand.shape else result[()]

    def _close(self) -> None:
        if self.stream is not None:
            self.stream.close()
        if self._mapping is not None:
            mapping, self._mapping = self._mapping, None
            mapping.unmap()


def is_complex(declared: Any) -> bool:
    """For what `Call.scalar` returns."""
    if isinstance(declared, View):
        return declared.dtype.kind == "c"
    return isinstance(declared, complex | np.complexfloating)


def as_scalar(declared: Any, dtype: DType) -> elementwise.Scalar:
    return declared if isinstance(declared, View) else derive(working(dtype).type, declared)
