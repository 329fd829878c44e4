"""`@kernel`: a Python function that each work-item runs."""

import functools
import struct
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.call import Call, Operand
from clblas_py.core.host import as_host_array, has_own_dtype
from clblas_py.core.selection import current_device
from clblas_py.jit import overlap
from clblas_py.jit.launch import parse_range
from clblas_py.jit.specialized import Specialization, Specializer, as_number, precision_of
from clblas_py.jit.translate.unit import kind_of, weak
from clblas_py.jit.translate.values import ArrayType, Number, Type
from clblas_py.ops import elementwise
from clblas_py.ops.sizes import power_of_two_at_least, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64
from clblas_py.runtime.errors import KernelError
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Shape, View
from clblas_py.runtime.programs.user_program import build_user_program

_REPORT_LENGTH = 8  # `py_report_t` in longs
_LONG_ATOMICS = "cl_khr_int64_base_atomics"


class Kernel(Specializer):
    """Run it as `kernel.over(size)(*arguments)`."""

    def over(
        self, size: int | Shape, group: int | Shape | None = None, *, checked: bool | None = None
    ) -> Callable[..., None]:
        """A function that runs `size` work-items, in groups of `group`, on its arguments.

        If `checked`, an index out of range raises an IndexError. That is the default on a CPU.
        """
        return functools.partial(
            self._launch, *parse_range(self._definition.name, size, group), checked
        )

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The OpenCL C of the kernel, for such arguments."""
        arguments = self._bind(args, kwargs)
        return str(self._specialize_for(arguments, _device_of(arguments), checked=False).product)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        name = self._definition.name
        raise TypeError(f"{name}: say how many work-items to run, as in {name}.over(n)(...)")

    def _specialize_for(
        self, arguments: dict[str, Any], device: Device, checked: bool
    ) -> Specialization:
        name = self._definition.name
        arrays = {
            key: x if isinstance(x, Array) else as_host_array(name, key, x)
            for key, x in arguments.items()
            if not kind_of(x)
        }
        typed = [x for key, x in arrays.items() if has_own_dtype(arguments[key])]
        precision = precision_of((x.dtype for x in [x for x in typed if x.ndim] or typed), device)

        def type_of(key: str, given: Any) -> Type:
            if key not in arrays:
                return weak(kind_of(given) or "", precision)
            dtype = arrays[key].dtype.newbyteorder("=")
            dtype = dtype if has_own_dtype(given) else weak(dtype.kind, precision).dtype
            device.require_dtype(dtype, name)
            return ArrayType(dtype, arrays[key].ndim, origins=frozenset([key]))

        types = [type_of(*named) for named in arguments.items()]
        options = {"has_fp64": device.specs.fp64, "is_kernel": True, "is_checked": checked}
        return self._specialize(types, precision, **options)

    def _product_of(self, found: Specialization) -> str:
        return found.unit.render("jit/kernel", entry=found.entry, types=found.types)

    def _launch(
        self, size: Shape, group: Shape | None, checked: bool | None, /, *args: Any, **kwargs: Any
    ) -> None:
        arguments, name = self._bind(args, kwargs), self._definition.name
        device = _device_of(arguments)
        found = self._specialize_for(
            arguments, device, device.specs.is_cpu if checked is None else bool(checked)
        )
        if found.unit.long_atomic_place and _LONG_ATOMICS not in device.handle.extensions.split():
            raise KernelError(
                f"{device.name} has no atomic_add on 64 bits, as it lacks {_LONG_ATOMICS}; "
                f"use an array of int32 or uint32\n  {found.unit.long_atomic_place}"
            )
        call = Call(name, None, f"{name}{self._definition.signature}")
        try:
            operands = _place(call, arguments, found)
            if 0 not in size:
                distinct = dict.fromkeys(operands.values())
                with overlap.resolved(name, distinct) as views:
                    values = arguments | {key: views[x] for key, x in operands.items()}
                    self._run(device, found, size, group, [*values.values()])
                for operand in distinct:
                    if operand.is_output:
                        call.result(operand)
        finally:
            call.close()

    def _run(
        self,
        device: Device,
        found: Specialization,
        size: Shape,
        group: Shape | None,
        values: list[Any],
    ) -> None:
        definition, unit = self._definition, found.unit
        try:
            (kernel,) = build_user_program(device, found.product).values()
        except KernelError as error:
            raise definition.error(definition.node, str(error)) from None
        arguments: list[Any] = []
        for value, type in zip(values, found.types, strict=True):
            if isinstance(type, Number):
                arguments.append(as_number(definition.name, value, type))
            else:
                layout = (value.offset, *value.shape, *value.strides)
                arguments += (value.buffer, struct.pack(f"{len(layout)}q", *layout))
        arguments += (*found.captured(definition.name), struct.pack("3q", *(*size, 1, 1)[:3]))
        if (
            group is None and not unit.uses_groups
        ):  # any groups will do, and spare work-items return
            group = _convenient_group(device, size)
            size = tuple(map(round_up, size, group))
        if not unit.is_checked:
            kernel.launch(size, group, arguments)
            return
        report = pool.empty(device, (_REPORT_LENGTH,), INT64)
        elementwise.fill(report, 0)
        kernel.launch(size, group, [*arguments, report.buffer])
        _raise_if_reported(report, unit.places)


def kernel(function: Callable[..., None]) -> Kernel:
    """Turn a function into a kernel, built for each combination of dtypes on first use."""
    return Kernel(function)


def _device_of(arguments: dict[str, Any]) -> Device:
    return (
        next((x.device for x in arguments.values() if isinstance(x, Array)), None)
        or current_device()
    )


def _place(call: Call, arguments: dict[str, Any], found: Specialization) -> dict[str, Operand]:
    """An array that is passed twice is one operand."""
    written = found.unit.written
    types = {k: t for k, t in zip(arguments, found.types, strict=True) if isinstance(t, ArrayType)}
    identities = {name: overlap.identity(arguments[name]) for name in types}
    declared: dict[Hashable, Operand] = {}
    dtypes = {}
    for name in sorted(types, key=lambda name: name not in written):
        if name in written and not has_own_dtype(arguments[name]):
            raise TypeError(f"{call.name}: {name} is written to, so it can't be a list")
        if identities[name] not in declared:
            declare = call.output if name in written else call.input
            declared[identities[name]] = operand = declare(name, arguments[name])
            dtypes[operand] = types[name].dtype
    call.place_each(dtypes)
    for operand, dtype in dtypes.items():
        if operand.view.dtype != dtype:  # a list
            operand.view = elementwise.duplicate(operand.view, dtype)
    return {name: declared[identity] for name, identity in identities.items()}


def _convenient_group(device: Device, size: Shape) -> Shape:
    if device.specs.is_cpu:  # each new shape of group is another build there
        return (64, 1, 1)[: len(size)]
    group, room = [], device.specs.group_size
    for axis, extent in enumerate(size):
        limit = room if axis == len(size) - 1 else 32
        group.append(min(power_of_two_at_least(extent), limit, room, 64 if axis == 2 else room))
        room //= group[-1]
    return tuple(group)


def _raise_if_reported(report: View, places: list[str]) -> None:
    record = pool.download(report)
    if place := record.view(np.int32)[0]:
        axis, index, extent = record[1:4]
        raise IndexError(
            f"index {index} is out of bounds for axis {axis} with size {extent}\n"
            f"  {places[place - 1]}"
        )
