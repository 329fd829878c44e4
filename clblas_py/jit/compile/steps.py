"""The steps of a recording, and the memory that each reads and writes."""

from dataclasses import dataclass
from typing import Any

from clblas_py.ops import elementwise, expressions
from clblas_py.ops.expressions import Apply, Expression
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Access
from clblas_py.runtime.programs.launch import Launch


@dataclass(frozen=True)
class Map:
    """One elementwise kernel. It loads all that its inputs need before it stores any output."""

    inputs: tuple[Expression, ...]  # the value of each output
    outputs: tuple[View, ...]
    reads_outputs = False

    @classmethod
    def of(cls, operation: Operation) -> "Map":
        (function,), outputs = operation.options, operation.outputs
        operands = operation.inputs + outputs * function.reads_outputs
        return cls(
            tuple(Apply(function, operands, i, x.dtype) for i, x in enumerate(outputs)), outputs
        )

    def __call__(self) -> None:
        elementwise.launch(*expressions.link(self.inputs), self.outputs)


Step = Map | Operation | Launch
Region = View | Any  # the elements of a view, or anything in a buffer


def read_by(step: Step) -> list[Region]:
    """A launch may reach beyond its views' strides, so it counts as using their whole buffers."""
    if isinstance(step, Launch):
        return [x.buffer for x in step.arguments if isinstance(x, Access) and x.is_read]
    return [*expressions.views(step.inputs), *step.outputs * step.reads_outputs]


def written_by(step: Step) -> list[Region]:
    if isinstance(step, Launch):
        return [x.buffer for x in step.arguments if isinstance(x, Access) and x.is_written]
    return [*step.outputs]


def buffer_of(region: Region) -> Any:
    return region.buffer if isinstance(region, View) else region


def overlap(a: Region, b: Region) -> bool:
    if isinstance(a, View) and isinstance(b, View):
        return a.may_overlap(b)
    return buffer_of(a) is buffer_of(b)


def fills_buffer(region: Region) -> bool:
    return isinstance(region, View) and region.is_dense and region.nbytes == region.buffer.size


def with_inputs(step: Map | Operation, inputs: tuple[Expression, ...]) -> Map | Operation:
    return Map(inputs, step.outputs) if isinstance(step, Map) else step._replace(inputs=inputs)
