"""`@kernel`: a Python function that each work-item runs."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core import overlap, promotion
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.operand import Operand
from clblas_py.jit.checks import CheckedSource, Known
from clblas_py.jit.launch import parse_range
from clblas_py.jit.specialized import Specialization, Specializer, as_number
from clblas_py.jit.translate.unit import extensions_for, kind_of, weak
from clblas_py.jit.translate.values import ArrayType, Number, Type
from clblas_py.ops import elementwise
from clblas_py.ops.sizes import power_of_two_at_least, round_up
from clblas_py.runtime.devices import index_reports
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64
from clblas_py.runtime.errors import KernelError
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.programs.arguments import Argument, reads, updates
from clblas_py.runtime.programs.templates import render
from clblas_py.runtime.programs.user_program import build_user_program

_LONG_ATOMICS = "cl_khr_int64_base_atomics"


class _ShapeAndStrides(NamedTuple):
    shape: Shape
    strides: Strides


@documented
class Kernel(Specializer):
    """A function that each work-item runs. Launch it as `kernel.over(size)(*arguments)`."""

    def over(
        self, size: int | Shape, group: int | Shape | None = None, *, checked: bool | None = None
    ) -> Callable[..., None]:
        """Say how many work-items to run.

        Parameters
        ----------
        size : int or tuple of 1 to 3 ints
            The number of work-items in all. Let dimension 0 index an array's last axis.
        group : int or tuple of ints, optional
            The number in each group, which must divide `size`. By default one is chosen.
        checked : bool, optional
            By default an access out of range is dropped, and raises an IndexError: from this call
            on a CPU, and elsewhere from the next wait for the device. With True, the call itself
            raises on any device, and so waits. False turns the checks off.

        Returns
        -------
        function
            It takes the kernel's arguments, runs it, and returns None. NumPy arrays are copied in,
            and copied back if the kernel writes to them.
        """
        return functools.partial(
            self._launch, *parse_range(self._definition.name, size, group), checked
        )

    def source(self, *args: Any, **kwargs: Any) -> str:
        """The OpenCL C of the kernel. Nothing is built or run.

        Parameters
        ----------
        args, kwargs : array_like or number
            Arguments as for a launch. The source depends on their dtypes and ranks.

        Returns
        -------
        str
            The whole program, without checks of indices.
        """
        call = self._new_call()
        found = self._specialize_for(call, self._declare(call, args, kwargs), False)
        return str(found.product.source)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        name = self._definition.name
        raise TypeError(f"{name}: say how many work-items to run, as in {name}.over(n)(...)")

    def _declare(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """A number or an Operand for each parameter."""
        return [
            x if kind_of(x) else call.input(key, x) for key, x in self._bind(args, kwargs).items()
        ]

    def _specialize_for(self, call: Call, values: list[Any], checked: bool) -> Specialization:
        precision = promotion.python_float(call, promotion.typed_arrays(call.operands))

        def type_of(x: Any) -> Type:
            if not isinstance(x, Operand):
                return weak(kind_of(x) or "", call.device.default_float)
            dtype = x.dtype if x.has_own_dtype else weak(x.dtype.kind, precision).dtype
            call.device.require_dtype(dtype, call.name)
            return ArrayType(dtype, len(x.shape), origins=frozenset([x.name]))

        options = {"has_fp64": call.device.specs.fp64, "is_kernel": True, "is_checked": checked}
        return self._specialize([*map(type_of, values)], precision, **options)

    def _product_of(self, found: Specialization) -> CheckedSource:
        unit = found.unit
        parameters = {"entry": found.entry, "types": found.types, "library": unit.library()}
        source = render("jit/kernel", unit=unit, ShapeAndStrides=_ShapeAndStrides, **parameters)
        return CheckedSource("".join([*extensions_for(source), source]), unit.checks)

    def _launch(
        self, size: Shape, group: Shape | None, checked: bool | None, /, *args: Any, **kwargs: Any
    ) -> None:
        with self._new_call() as call:
            values = self._declare(call, args, kwargs)
            device = call.device
            found = self._specialize_for(call, values, checked is None or bool(checked))
            _require_atomics(device, found)
            placed = _place(call, values, found)
            if 0 in size:
                return
            distinct = dict.fromkeys(placed.values())
            with overlap.resolved(call.name, distinct) as views:
                arguments: list[Argument] = []
                for value, type in zip(values, found.types, strict=True):
                    if isinstance(type, Number):
                        arguments.append(as_number(call.name, value, type))
                        continue
                    view = views[placed[value]]
                    arguments.append(updates(view) if value.is_output else reads(view))
                    arguments += [_ShapeAndStrides(view.shape, view.strides)] if view.shape else []
                known = self._integers(values, found)
                waits = device.specs.is_cpu or bool(checked)
                self._run(device, found, size, group, arguments, known, waits)
            for operand in distinct:
                if operand.is_output:
                    call.result(operand)

    def _integers(self, values: list[Any], found: Specialization) -> Known:
        """The extents and integers of a launch. One that a recording may change is left out."""
        known: list[tuple[Hashable, Any]] = []
        for name, value in zip(self._definition.signature.parameters, values, strict=True):
            if isinstance(value, Operand):
                known += ((("extent", name, axis), n) for axis, n in enumerate(value.shape))
            else:
                known.append((("argument", name), value))
        known += ((("captured", each.name), each.get()) for each in found.unit.passed)
        return tuple((key, int(x)) for key, x in known if issubclass(type(x), int | np.integer))

    def _run(
        self,
        device: Device,
        found: Specialization,
        size: Shape,
        group: Shape | None,
        arguments: list[Argument],
        known: Known,
        waits: bool,
    ) -> None:
        definition, unit = self._definition, found.unit
        source, may_fail = found.product.for_launch(size, group, known)
        try:
            (kernel,) = build_user_program(device, source).values()
        except KernelError as error:
            raise definition.error(definition.node, str(error)) from None
        arguments += (*found.captured(definition.name), *(*size, 1, 1)[:3])
        if group is None and not unit.uses_groups:  # Any will do, as spare work-items return.
            group = _convenient_group(device, size)
            size = tuple(map(round_up, size, group))
        report = None
        if may_fail and waits:
            report = pool.empty(device, (index_reports.LENGTH,), INT64)
            elementwise.fill(report, 0)
        if unit.is_checked:
            storage = (report or device.connect().index_report).storage
            arguments += (found.product.first_place, updates(storage) if may_fail else None)
        kernel.launch(size, group, arguments)
        if report:
            transfers.check(report, index_reports.raise_if_reported)


@documented
def kernel(function: Callable[..., None]) -> Kernel:
    """Turn a function into a kernel, built for each combination of dtypes on first use.

    Parameters
    ----------
    function : function
        What each work-item runs, defined in a file or a notebook. It takes arrays and numbers,
        finds its place with `global_id` and the like, and writes its results to arrays.

    Returns
    -------
    Kernel
        Launch it as `kernel.over(size, group)(*arguments)`.

    Raises
    ------
    KernelError
        If the source can't be read or, at a launch, can't be translated. It names the line.

    Examples
    --------
    >>> @clb.kernel
    ... def squares(out):
    ...     i = clb.global_id(0)
    ...     out[i] = i * i
    >>> x = np.empty(4, "int32")
    >>> squares.over(4)(x)
    >>> print(x)
    [0 1 4 9]
    """
    return Kernel(function)


def _require_atomics(device: Device, found: Specialization) -> None:
    if found.unit.long_atomic_place and _LONG_ATOMICS not in device.handle.extensions.split():
        raise KernelError(
            f"{device.name} has no atomic_add on 64 bits, as it lacks {_LONG_ATOMICS}; "
            f"use an array of int32, uint32 or float32\n  {found.unit.long_atomic_place}"
        )


def _place(call: Call, values: list[Any], found: Specialization) -> dict[Operand, Operand]:
    """Returns the placed operand that stands for each."""
    types = zip(values, found.types, strict=True)
    dtypes = {x: type.dtype for x, type in types if isinstance(type, ArrayType)}
    for operand in call.operands:
        if operand.name in found.unit.written:
            if not operand.has_own_dtype:
                raise TypeError(f"{call.name}: {operand.name} is written to, so it can't be a list")
            call.written(operand)
    placed = overlap.merge_identical(call.operands)
    call.place({operand: dtypes[operand] for operand in placed.values()})
    for operand in placed.values():
        if operand.view.dtype != dtypes[operand]:  # a list
            operand.view = elementwise.duplicate(operand.view, dtypes[operand])
    return placed


def _convenient_group(device: Device, size: Shape) -> Shape:
    if device.specs.is_cpu:  # each new shape of group is another build there
        return (64, 1, 1)[: len(size)]
    group, room = [], device.specs.group_size
    for axis, extent in enumerate(size):
        limit = room if axis == len(size) - 1 else 32
        group.append(min(power_of_two_at_least(extent), limit, room, 64 if axis == 2 else room))
        room //= group[-1]
    return tuple(group)
