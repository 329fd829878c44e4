"""An operation's program, with its extents and strides: `interpreter/instruction.cl.j2`."""

import functools
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from clblas_py.ops import gather, ramp, reduce
from clblas_py.ops.interpreter.launch import Instruction
from clblas_py.ops.interpreter.programs import Program
from clblas_py.ops.one_group import MOST_ELEMENTS
from clblas_py.runtime.memory.iterator import StridedIterator

_HEADER = 8  # the words before the extents
_STRIDES = operator.itemgetter(2)


def instruction_of(
    program: Program, run: Callable[..., None], options: tuple[Any, ...], layouts: Sequence[Any]
) -> Instruction | None:
    """Each view's layout is its dtype, shape and strides. None is for what can't be interpreted."""
    shape, strides = layouts[-1][1], [*map(_STRIDES, layouts)]
    rows: Sequence[tuple[int, ...]]
    more: tuple[int, ...] = ()
    reduced_size, reduced_rank, splits = 1, 0, 1
    if (config := program.config) is not None:
        specs, (reduction, _, axes, shape, stored) = program.machine.specs, options
        problem = (axes, shape, stored, tuple(strides[:-1]), strides[-1])
        kept, reduced, work = reduce.order_of(specs, config, reduction, *problem)
        size, extents = kept.size, reduced.extents + kept.extents
        reduced_size, reduced_rank, splits = reduced.size, len(reduced.extents), work.splits
        # The rows are those of the inputs, the output and the position.
        rows = [*map(operator.add, reduced.strides, kept.strides[:-1])]
        rows += ((0,) * reduced_rank + kept.strides[-1], reduced.strides[-1] + (0,) * kept.rank)
        lanes, combining = config.group_size // work.width, config.group_size // work.combine_width
        more = (reduced_size, lanes, config.items, splits, work.across, combining)
    elif run is gather.launch:
        indexed, in_array, in_indices = gather.strides_of(
            options[0], layouts[1][1], strides[1], strides[0]
        )
        if indexed.rank > 1:
            return None
        size, extents, rows = StridedIterator.over(
            shape, [in_indices, in_array, strides[2]], strides[2]
        )
        more = (indexed.size, indexed.strides[1][0])
    elif run is ramp.launch:
        size, extents, rows = shape[0], shape, [*strides, (1,)]
    elif len(shape) == 1:
        size, extents, rows = shape[0], shape, strides
    else:
        size, extents, rows = StridedIterator.over(shape, strides, strides[-1])

    geometry = sum(rows, extents) + more
    start, (views, numbers, state) = _HEADER + len(geometry), program.counts
    length, rank = start + len(program.opcodes) // 4, len(extents) - reduced_rank
    nbytes, elements = 4 * length + 8 * (views + numbers), size * reduced_size
    if not elements or nbytes > program.machine.capacity:
        return None
    try:
        pack = _packer(start)
        words = pack(length, start, views, numbers, state, size, rank, reduced_rank, *geometry)
    except struct.error:  # It doesn't fit 32 bits.
        return None
    is_small = elements <= MOST_ELEMENTS and splits == 1
    partials = size * splits * (splits > 1)
    return Instruction(program, words + program.opcodes, nbytes, is_small, elements, partials)


@functools.cache
def _packer(words: int) -> Callable[..., bytes]:
    return struct.Struct(f"={words}i").pack
