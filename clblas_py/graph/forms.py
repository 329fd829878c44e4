"""An operation without its memory and its numbers, which the calls of the same layouts share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clblas_py.graph import passes
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.script import Script
from clblas_py.runtime.programs.variables import Trace, Variable

Layout = tuple[DType, Shape, Strides]
Operand = Layout | int | np.generic  # a view, the place of a run-time number, or a constant

# An operation that waits has a storage and a start in bytes for each view, and its call's numbers.
Entry = tuple["Form", Sequence[Storage], Sequence[int], list[Any]]

ANY_SIZE = -1  # No view fills a placeholder of this size, so it may stand for any storage.


@dataclass(eq=False, slots=True)
class Form:
    """Its last operands are the outputs. Once it is planned, its script runs it by itself."""

    device: Device
    run: Callable[..., None]
    options: tuple[Any, ...]
    operands: Sequence[Operand]
    outputs: int = 1
    reads_outputs: bool = False
    script: Script = field(init=False)
    trace: Trace = field(init=False)  # It has what the plan derives from the numbers.

    @classmethod
    def of(cls, operation: Operation) -> "Form":
        run, options, inputs, outputs, reads_outputs = operation
        operands = [*map(_operand, (*inputs, *outputs))]
        return cls(outputs[0].device, run, options, operands, len(outputs), reads_outputs)

    def on(self, places: Iterable[tuple[Storage, int]], numbers: Sequence[Any]) -> Operation:
        """The operation on a storage and a start in bytes for each view."""
        unused, values = iter(places), list[Any]()
        for operand in self.operands:
            if isinstance(operand, tuple):
                (storage, start), dtype = next(unused), operand[0]
                offset = start // dtype.itemsize
                values.append(View(self.device, storage, dtype, offset, *operand[1:]))
            else:
                values.append(numbers[operand] if isinstance(operand, int) else operand)
        inputs, outputs = tuple(values[: -self.outputs]), tuple(values[-self.outputs :])
        return Operation(self.run, self.options, inputs, outputs, self.reads_outputs)

    def plan(self, starts: Sequence[int], numbers: Sequence[Any]) -> None:
        """Choose and build the kernels, for starts of this alignment and numbers like these."""
        self.trace = Trace(numbers)
        operation = self.on([(Placeholder(ANY_SIZE), start) for start in starts], self.trace.inputs)
        launches = passes.lowered(operation)
        self.script = Script(launches, len(self.trace), views_of(operation))


def views_of(operation: Operation) -> list[View]:
    return [each for each in (*operation.inputs, *operation.outputs) if isinstance(each, View)]


def _operand(value: Any) -> Operand:
    if isinstance(value, View):
        return value.dtype, value.shape, value.strides
    return value.index if type(value) is Variable else value
