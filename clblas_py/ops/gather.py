"""Gather and scatter along one axis, by an array of indices: `gather/gather.cl.j2`.

Indices are int64, alone in their buffer in C order, and in range. In the shape of the list of
elements, their axes stand for the indexed one.
"""

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

MOST_SCATTERED = 1 << 32  # indices: only atomics of 32 bits are portable


def list_shape(array: View, axis: int, indices: View) -> Shape:
    return array.shape[:axis] + indices.shape + array.shape[axis + 1 :]


def gather(array: View, axis: int, indices: View) -> View:
    result = pool.empty(array.device, list_shape(array, axis, indices), array.dtype)
    _move(result, array, axis, indices, scatters=False)
    return result


def scatter(values: View, array: View, axis: int, indices: View) -> None:
    """`values` broadcast to the list. Where an index repeats, its last value stays."""
    if values.dtype != array.dtype or values.may_overlap(array):
        values = elementwise.duplicate(values, array.dtype)
    _move(values.broadcast(list_shape(array, axis, indices)), array, axis, indices, scatters=True)


@planner
def _plan(
    device: Device, specs: Specs, dtype: DType, scatters: bool, shape: Shape, *strides: Strides
) -> tuple[dict[str, Kernel], int, StridedIterator]:
    config, iterator = elementwise.choose(specs, dtype), StridedIterator.over(shape, strides)
    if config.on_cpu:
        iterator = iterator.padded(3)
    parameters = {"itemsize": dtype.itemsize, "scatters": scatters, "rank": iterator.rank}
    kernels = build(device, "gather/gather", config=config, **parameters)
    return kernels, config.group_size * config.items, iterator


def _move(items: View, array: View, axis: int, indices: View, *, scatters: bool) -> None:
    if not items.size:
        return
    before, after = array.strides[:axis], array.strides[axis + 1 :]
    in_array = before + (0,) * len(indices.shape) + after
    in_indices = (0,) * len(before) + indices.strides + (0,) * len(after)
    strides = (items.strides, in_array, in_indices)
    kernels, share, iterator = _plan(array.device, array.dtype, scatters, items.shape, *strides)

    extent, places = array.shape[axis], reads(indices.buffer)
    operands, last_writers = (writes(items), reads(array)), None
    if scatters:
        writers = pool.empty(array.device, (extent,), np.dtype(np.uint32))
        elementwise.fill(writers, 0)
        count = indices.size
        kernels["claim"](ceil_div(count, share), places, extent, updates(writers.buffer), count)
        operands, last_writers = (reads(items), updates(array)), reads(writers.buffer)
    groups = ceil_div(items.size, share)
    kernels["move"](groups, *operands, array.strides[axis], places, extent, last_writers, iterator)
