"""Small maps and reductions in turn, as one kernel of one group: `elementwise/one_group.cl.j2`.

Extents, strides and places are in a table, so other shapes of the same ranks need no build.
"""

from collections.abc import Container, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clblas_py.ops import expressions, reduce, reductions
from clblas_py.ops.expressions import Expression
from clblas_py.ops.linker import Function, link
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import INT64, DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import structs
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.program import build

MOST_ELEMENTS = 1 << 14  # One group takes about as long for these as a launch does.


def group_size_of(specs: Specs) -> int:
    return min(1024, specs.max_group_size) if specs.nvidia_sm else specs.group_size


class Stage(NamedTuple):
    """A map of expressions to its outputs, or a reduction with the options of `reduce.launch`."""

    inputs: Sequence[Expression]
    outputs: Sequence[View]
    reducing: tuple[Any, ...] = ()


class _Array(NamedTuple):
    dtype: DType
    buffer: int
    place: int  # in the table


class _Source(NamedTuple):
    """What the template needs to know of a stage."""

    function: Function
    inputs: tuple[_Array | int, ...]  # A number is known by its place among the parameters.
    outputs: tuple[_Array, ...]
    ranks: tuple[int, ...]  # of its iterators
    fastest: tuple[int, ...]  # each array's stride along the first axis, if all are 0 or 1
    reduction: tuple[Reduction, DType, int] | None  # with its dtype, and its items
    is_cheap: bool  # whether its code may be unrolled


def is_small(stage: Stage) -> bool:
    if not stage.reducing:
        return stage.outputs[0].size <= MOST_ELEMENTS
    (reduction, dtype, axes, shape, stored), (out,) = stage.reducing, stage.outputs
    specs = out.device.specs
    config = reduce.choose(specs, dtype)
    work = reduce.order_of(specs, config, reduction, axes, shape, stored, stored, out.strides)[2]
    return 0 < np.prod(shape) <= MOST_ELEMENTS and work.splits == 1


def launch(stages: Sequence[Stage], temporaries: Container[Storage]) -> None:
    """The `temporaries` are used nowhere else, so they share one buffer."""
    device = stages[0].outputs[0].device
    specs, operands = device.specs, _Operands(temporaries)
    sources, iterators = [], list[Any]()
    for stage in stages:
        function, inputs = expressions.fuse(stage.inputs)
        loaded = tuple(x.strides for x in inputs if isinstance(x, View))
        strides, reducing = [x.strides for x in stage.outputs], None
        fastest: tuple[int, ...] = ()
        if stage.reducing:
            reduction, dtype, axes, shape, stored = stage.reducing
            config = reduce.choose(specs, dtype)
            *own, work = reduce.order_of(
                specs, config, reduction, axes, shape, stored, loaded, strides[0]
            )
            iterators += (*own, config.group_size // work.width, work.across)
            reducing = (reduction, dtype, config.items)
        else:
            own = [StridedIterator.over(stage.outputs[0].shape, [*loaded, *strides], strides[0])]
            iterators += own
            fastest = tuple(each[0] for each in own[0].strides)
        named = tuple(map(operands.add, inputs)), tuple(map(operands.add, stage.outputs))
        ranks = tuple(each.rank for each in own)
        is_cheap = all(each.is_cheap for each in expressions.functions(stage.inputs))
        fastest *= {*fastest} <= {0, 1}
        sources.append(_Source(function, *named, ranks, fastest, reducing, is_cheap))

    states = dict.fromkeys(source.reduction[:2] for source in sources if source.reduction)
    group_size = group_size_of(specs)
    kernel = build(
        device,
        "elementwise/one_group",
        group_size=group_size,
        vectorizes=specs.is_cpu and not specs.vectorizes_groups,
        definitions=link(source.function for source in sources)
        + "\n".join(reductions.definition(*each) for each in states),
        states=tuple(states),
        stages=tuple(sources),
        places=len(operands.places),
        itemsizes=tuple(view.dtype.itemsize for view in operands.buffers),
        numbers=tuple(number.dtype for number in operands.numbers),
    )["one_group"]
    table = _table(device, structs.pack((*operands.places, *iterators)))
    scratch = (
        updates(pool.allocate(device, operands.scratch_bytes)) if operands.scratch_bytes else None
    )
    written = {view.storage for stage in stages for view in stage.outputs}
    buffers = [(updates if x.storage in written else reads)(x) for x in operands.buffers]
    kernel(1, reads(table.storage), scratch, *buffers, *operands.numbers)


@pool.table_cache(64)
def _table(device: Device, data: bytes) -> View:
    return transfers.upload(device, np.frombuffer(data, INT64), INT64)


class _Operands:
    """A kernel's parameters. Buffer 0 has the temporaries, and each other starts at some view."""

    def __init__(self, temporaries: Container[Storage]) -> None:
        self._temporaries = temporaries
        self._starts: dict[Storage, tuple[int, int]] = {}  # the buffer, and a shift in bytes
        self._numbers: dict[Hashable, int] = {}
        self.buffers: list[View] = []
        self.numbers: list[Any] = []
        self.places: list[int] = []
        self.scratch_bytes = 0

    def add(self, operand: Any) -> Any:
        if not isinstance(operand, View):
            place = self._numbers.setdefault(expressions.number_key(operand), len(self.numbers))
            self.numbers += [operand] * (place == len(self.numbers))
            return place
        storage = operand.storage
        if storage in self._temporaries and storage not in self._starts:
            self._starts[storage] = (0, self.scratch_bytes)
            self.scratch_bytes += storage.size + 63 & -64
        elif storage not in self._starts:
            self.buffers.append(operand)
            self._starts[storage] = (len(self.buffers), -operand.byte_offset)
        buffer, shift = self._starts[storage]
        self.places.append(operand.byte_offset + shift)
        return _Array(operand.dtype, buffer, len(self.places) - 1)
