"""An operation without its memory and its numbers, which the calls of the same layouts share."""

import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clblas_py.graph import passes
from clblas_py.ops.interpreter.launch import Instruction
from clblas_py.ops.interpreter.programs import Kind, Program, program_of
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dry_run import Operation, Placeholder
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.script import Script, picker
from clblas_py.runtime.programs.variables import Trace, Variable

Layout = tuple[DType, Shape, Strides]
Operand = Layout | int | np.generic  # a view, the place of a run-time number, or a constant

# An operation that waits has a storage and a start in bytes for each view, and its call's numbers.
Entry = tuple["Form", Sequence[Storage], Sequence[int], list[Any]]

ANY_SIZE = -1  # No view fills a placeholder of this size, so it may stand for any storage.


@dataclass(eq=False, slots=True)
class Form:
    """Its last operands are the outputs. It runs by its own script, or else by its instruction."""

    device: Device
    run: Callable[..., None]
    options: tuple[Any, ...]
    operands: Sequence[Operand]
    outputs: int = 1
    reads_outputs: bool = False
    instruction: Instruction | None = None
    pack_numbers: Callable[[list[Any]], bytes] | None = None  # for the instruction
    script: Script | None = None
    trace: Trace | None = None  # It is there if the plan derives anything from the numbers.
    seconds: float = 0  # that it is estimated to have lost for lack of a script

    @property
    def result_dtype(self) -> DType:
        return self.operands[-1][0]  # type: ignore[index]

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

    def program(self, numbers: Sequence[Any]) -> Program | None:
        """The interpreter's program, for numbers of these types. It may take a build."""
        kinds, places, constants = list[Kind](), list[int](), list[Any]()
        for operand in self.operands:
            if isinstance(operand, tuple):
                kinds.append((operand[0], True))
                continue
            if not isinstance(operand, int):  # The constants follow the call's numbers.
                constants.insert(0, operand)
            places.append(operand if isinstance(operand, int) else -len(constants))
            kinds.append(([*numbers, *constants][places[-1]].dtype, False))
        program = program_of(self.device, self.run, self.options, tuple(kinds))
        if program and places:
            pack, pick, first = program.pack, picker(places), places[0]
            self.pack_numbers = lambda numbers: pack(*pick(numbers + constants))
            if places == [first] and first >= 0:
                self.pack_numbers = lambda numbers: pack(numbers[first])
        return program

    def plan(self, starts: Sequence[int], numbers: Sequence[Any]) -> None:
        """Choose and build the kernels, for starts of this alignment and numbers like these."""
        trace = Trace(numbers)
        operation = self.on([(Placeholder(ANY_SIZE), start) for start in starts], trace.inputs)
        launches = passes.lowered(operation)
        self.trace = trace if trace.steps else None
        self.script = Script(launches, len(trace), views_of(operation))


def unheld(entries: Sequence[Entry]) -> set[Storage]:
    """The waiting storages to which nothing but these entries refers.

    Reference counts tell that. A weak reference would die before a finalizer has run.
    """
    uses = {Storage(0): 0}  # Its count shows what the others' include besides their uses.
    for entry in entries:
        for storage in entry[1]:
            if storage.is_waiting:
                uses[storage] = uses.get(storage, 0) + 1
    del storage
    others = [*map(operator.sub, map(sys.getrefcount, uses), uses.values())]
    return {*itertools.compress(uses, map(others[0].__eq__, others))}


def views_of(operation: Operation) -> list[View]:
    return [each for each in (*operation.inputs, *operation.outputs) if isinstance(each, View)]


def _operand(value: Any) -> Operand:
    if isinstance(value, View):
        return value.dtype, value.shape, value.strides
    return value.index if type(value) is Variable else value
