"""The steps of a recording, and the memory that each reads and writes."""

from collections.abc import Iterable
from dataclasses import dataclass

from clblas_py.ops import elementwise, expressions, one_group
from clblas_py.ops.expressions import Apply, Expression
from clblas_py.runtime.dry_run import Check, Operation
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Access
from clblas_py.runtime.programs.launch import Launch


@dataclass(frozen=True)
class Map:
    """One elementwise kernel. It loads all that its inputs need before it stores any output."""

    inputs: tuple[Expression, ...]  # the value of each output
    outputs: tuple[View, ...]
    origin: Operation | None = None  # While nothing is fused into it, that one's kernel serves.
    reads_outputs = False

    @classmethod
    def of(cls, operation: Operation) -> "Map":
        (function,), outputs = operation.options, operation.outputs
        operands = operation.inputs + outputs * function.reads_outputs
        values = tuple(Apply(function, operands, i, x.dtype) for i, x in enumerate(outputs))
        return cls(values, outputs, operation)

    @classmethod
    def storing(cls, stores: Iterable[tuple[Expression, View]]) -> "Map":
        values, outputs = zip(*stores, strict=True)
        return cls(values, outputs)

    @property
    def stores(self) -> list[tuple[Expression, View]]:
        return [*zip(self.inputs, self.outputs, strict=True)]

    def __call__(self) -> None:
        if self.origin:
            self.origin()
        else:
            elementwise.launch(*expressions.fuse(self.inputs), self.outputs)


@dataclass(frozen=True)
class Group:
    """Small maps and reductions that one kernel runs in turn."""

    steps: tuple[Map | Operation, ...]
    temporaries: frozenset[Storage]  # No other step uses these.

    def __call__(self) -> None:
        one_group.launch([*map(as_stage, self.steps)], self.temporaries)


def as_stage(step: Map | Operation) -> one_group.Stage:
    return one_group.Stage(step.inputs, step.outputs, () if isinstance(step, Map) else step.options)


Step = Map | Group | Operation | Launch | Check
Region = View | Storage  # the elements of a view, or anything in a storage

_HOST = Storage(0)  # A check counts as a write to this, so checks are all kept, and in order.


def read_by(step: Step) -> list[Region]:
    """A launch may reach beyond its views' strides, so it counts as using their whole storages."""
    if isinstance(step, Launch):
        return [x.storage for x in step.arguments if isinstance(x, Access) and x.is_read]
    if isinstance(step, Group):
        return [region for each in step.steps for region in read_by(each)]
    if isinstance(step, Check):
        return [step.view, *step.fence]
    return [*expressions.views(step.inputs), *step.outputs * step.reads_outputs]


def written_by(step: Step) -> list[Region]:
    if isinstance(step, Launch):
        return [x.storage for x in step.arguments if isinstance(x, Access) and x.is_written]
    if isinstance(step, Group):
        return [region for each in step.steps for region in written_by(each)]
    return [_HOST] if isinstance(step, Check) else [*step.outputs]


def storage_of(region: Region) -> Storage:
    return region.storage if isinstance(region, View) else region


def overlap(a: Region, b: Region) -> bool:
    if isinstance(a, View) and isinstance(b, View):
        return a.may_overlap(b)
    return storage_of(a) is storage_of(b)


def fills_storage(region: Region) -> bool:
    return isinstance(region, View) and region.is_dense and region.nbytes == region.storage.size


def with_inputs(step: Map | Operation, inputs: tuple[Expression, ...]) -> Map | Operation:
    return Map(inputs, step.outputs) if isinstance(step, Map) else step._replace(inputs=inputs)
