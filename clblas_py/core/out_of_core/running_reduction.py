"""Reductions of operands that may come in blocks. Each block's states join those before it."""

import math
from collections.abc import Iterator

from clblas_py.core.call import Call
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import Block, blocks
from clblas_py.core.out_of_core.tiling import Tiling
from clblas_py.ops import reduce
from clblas_py.ops.reductions import Reduction
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.layout import Shape, dense_strides, pick
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import updates


class RunningReduction:
    block: Block
    _states: Storage | None = None

    def __init__(self, reduction: Reduction, axes: tuple[int, ...], shape: Shape) -> None:
        self._reduction, self._axes, self._reduced = reduction, axes, pick(shape, axes)

    def reduce(self, dtype: DType, inputs: tuple[View, ...], out: View) -> None:
        """Take in this block. After the last, `out` has the result."""
        starts, is_first, is_last = self.block
        if is_first and is_last:
            reduce.reduce(self._reduction, dtype, inputs, self._axes, out)
            return
        if self._states is None:  # No block is larger than the first.
            self._states = pool.allocate(out.device, out.size * reduce.STATE_BYTES)
        strides = zip(self._axes, dense_strides(self._reduced), strict=True)
        position = sum(starts[axis] * stride for axis, stride in strides)
        block = reduce.Block(is_first, is_last, position, math.prod(self._reduced))
        layout = (self._axes, inputs[0].shape, tuple(view.strides for view in inputs))
        reduce.launch(
            self._reduction, dtype, *layout, inputs, (out,), (updates(self._states), block)
        )


def reduction_blocks(
    call: Call,
    reduction: Reduction,
    dtype: DType,
    inputs: tuple[Operand, ...],
    axes: tuple[int, ...],
    output: Operand,
) -> Iterator[RunningReduction]:
    """As `blocks`. The output lacks the reduced axes, or has them with length 1."""
    shape, tiling = inputs[0].shape, None
    if call.has_host_operands:
        every = range(len(shape))
        kept: list[int | None] = [axis for axis in every if axis not in axes]
        if len(output.shape) == len(shape):
            kept = [None if axis in axes else axis for axis in every]
        order = every if reduction.state == "place" else inputs[0].memory_order
        labels = {**dict.fromkeys(inputs, every), output: kept}
        tiling = Tiling(labels, 0.5, 1 + reduce.STATE_BYTES / output.dtype.itemsize, in_order=order)
    running = RunningReduction(reduction, axes, shape)
    for running.block in blocks(call, dtype, tiling):
        yield running
