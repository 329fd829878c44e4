"""An operation's program, with its extents and strides: `interpreter/instruction.cl.j2`."""

import array
from collections.abc import Callable, Sequence
from typing import Any

from clblas_py.ops import gather, reduce
from clblas_py.ops.interpreter.launch import Instruction
from clblas_py.ops.interpreter.programs import Program
from clblas_py.ops.one_group import MOST_ELEMENTS
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Strides

_HEADER = 16  # the words before the extents


def instruction_of(
    program: Program, run: Callable[..., None], options: tuple[Any, ...], layouts: Sequence[Any]
) -> Instruction | None:
    """Each view's layout is its dtype, shape and strides. None is for what can't be interpreted."""
    shape, strides = layouts[-1][1], [layout[2] for layout in layouts]
    indexed_axis = (0, 0)
    reduced_size, reduced_rank, schedule = 1, 0, (0, 0, 1, 0, 0)
    steps: Sequence[Strides]
    if (config := program.config) is not None:
        specs, (reduction, _, axes, shape, stored) = program.machine.specs, options
        loaded, out = tuple(strides[:-1]), strides[-1]
        kept, reduced, work = reduce.order_of(
            specs, config, reduction, axes, shape, stored, loaded, out
        )
        size, extents = kept.size, reduced.extents + kept.extents
        reduced_size, reduced_rank = reduced.size, len(reduced.extents)
        # The rows are those of the inputs, the output and the position.
        steps = [a + b for a, b in zip(reduced.strides, kept.strides, strict=True)][:-1]
        steps += [(0,) * reduced_rank + kept.strides[-1], reduced.strides[-1] + (0,) * kept.rank]
        lanes = (
            max(config.group_size // work.width, 1),
            max(config.group_size // work.combine_width, 1),
        )
        schedule = (lanes[0], config.items, work.splits, work.across, lanes[1])
    elif run is gather.launch:
        indexed, in_array, in_indices = gather.strides_of(
            options[0], layouts[1][1], strides[1], strides[0]
        )
        if indexed.rank > 1:
            return None
        strides, indexed_axis = (
            [in_indices, in_array, strides[2]],
            (indexed.size, indexed.strides[1][0]),
        )
        size, extents, steps = StridedIterator.over(shape, strides, strides[2])
    else:
        size, extents, steps = StridedIterator.over(shape, strides, strides[-1])

    rows = sum(steps, extents)
    start = _HEADER + len(rows)
    sizes = (size, len(extents) - reduced_rank, reduced_size, reduced_rank)
    header = (start + len(program.words), start, *program.counts, *sizes, *schedule)
    try:
        words = array.array("i", header + indexed_axis + rows + program.words)
    except OverflowError:
        return None
    elements, splits = size * reduced_size, schedule[2]
    if not elements:
        return None
    is_small = elements <= MOST_ELEMENTS and splits == 1
    return Instruction(program, words, is_small, elements, size * splits * (splits > 1))
