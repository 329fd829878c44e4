"""Reductions of operands that may come in blocks: each block's result joins those before it."""

import math
from collections.abc import Iterator

import numpy as np

from clblas_py.core.call import Call
from clblas_py.core.operand import Operand
from clblas_py.core.out_of_core.pipeline import Block, blocks
from clblas_py.core.out_of_core.tiling import Tiling
from clblas_py.ops import elementwise, reduce
from clblas_py.runtime.dtypes import INT64, DType, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.layout import Shape, dense_strides, pick
from clblas_py.runtime.memory.view import View

# What an operation keeps of each block, and what joins two such results. The default is itself.
_PARTS = {
    "dot": ("dot", "sum"),
    "dotc": ("dotc", "sum"),
    "asum": ("asum", "sum"),
    "mean": ("sum", "sum"),
    "argmin": ("min", "min"),
    "argmax": ("max", "max"),
    "iamax": ("amax", "max"),
}
_INDEXING = ("argmin", "argmax", "iamax")


class RunningReduction:
    def __init__(self, operation: str, axes: tuple[int, ...], shape: Shape) -> None:
        self._operation, self._axes, self._reduced = operation, axes, pick(shape, axes)
        self.block = Block({})

    @property
    def is_last(self) -> bool:
        return self.block.is_last

    def reduce(self, dtype: DType, inputs: tuple[View, ...], out: View) -> None:
        """Take in this block. After the last, `out` has the result."""
        operation, block = self._operation, self.block
        if block.is_first and block.is_last:
            reduce.reduce(operation, dtype, inputs, self._axes, out)
            return
        keep, join = _PARTS.get(operation, (operation, operation))
        kept = working(reduce.result_dtype(keep, dtype))
        if block.is_first:  # the result so far, and then this block's
            self._pair = pool.empty(out.device, (2, *out.shape), kept)
        pair = self._pair
        so_far, latest = (
            pair.restrided(out.shape, pair.strides[1:], i * pair.strides[0]) for i in (0, 1)
        )
        if operation == "prod" and dtype.kind in "fc" and not block.is_first:
            self._continue_product(dtype, inputs[0], so_far)
        else:
            reduce.reduce(keep, dtype, inputs, self._axes, so_far if block.is_first else latest)
            if operation in _INDEXING:
                self._update_indices(dtype, inputs, join, out)
            if not block.is_first:
                reduce.reduce(join, kept, (pair,), (0,), so_far)
        if block.is_last and operation == "mean":
            elementwise.apply("scal", kept, (kept.type(1 / math.prod(self._reduced)),), (so_far,))
        if block.is_last and operation not in _INDEXING:
            elementwise.copy(so_far, out)

    def _continue_product(self, dtype: DType, factors: View, so_far: View) -> None:
        """A block's own product may be out of range where the running one isn't."""
        earlier = elementwise.duplicate(so_far)
        for axis in self._axes:
            earlier = earlier.with_axis(axis)
        inputs = factors, earlier.broadcast(factors.shape)
        reduce.reduce("continued prod", working(dtype), inputs, self._axes, so_far)

    def _update_indices(self, dtype: DType, inputs: tuple[View, ...], join: str, out: View) -> None:
        """Blocks are ranges in C order and come in that order, so the first of equals wins."""
        if self.block.is_first:
            reduce.reduce(self._operation, dtype, inputs, self._axes, out)
            return
        indices, is_better = (pool.empty(out.device, out.shape, INT64) for _ in range(2))
        reduce.reduce(self._operation, dtype, inputs, self._axes, indices)
        reduce.reduce(f"arg{join}", self._pair.dtype, (self._pair,), (0,), is_better)
        strides = zip(self._axes, dense_strides(self._reduced), strict=True)
        start = np.int64(sum(self.block.starts[axis] * stride for axis, stride in strides))
        elementwise.apply("replace_if", INT64, (is_better, indices, start), (out,))


def reduction_blocks(
    call: Call,
    operation: str,
    dtype: DType,
    inputs: tuple[Operand, ...],
    axes: tuple[int, ...],
    output: Operand,
) -> Iterator[RunningReduction]:
    """As `blocks`. The output lacks the reduced axes, or has them with length 1."""
    shape, tiling = inputs[0].shape, None
    if call.has_host_operands:
        every = range(len(shape))
        kept = [None if axis in axes else axis for axis in every]
        kept = (
            kept if len(output.shape) == len(shape) else [axis for axis in kept if axis is not None]
        )
        order = every if operation in _INDEXING else inputs[0].memory_order
        labels = dict.fromkeys(inputs, every)
        tiling = Tiling({**labels, output: kept}, 0.5, 8, in_order=order)
    running = RunningReduction(operation, axes, shape)
    for running.block in blocks(call, dtype, tiling):
        yield running
