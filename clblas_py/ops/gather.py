"""Gather and scatter by an array of indices: `gather/gather.cl.j2`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides, dense_strides, pick
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

MOST_SCATTERED = 1 << 32  # indices: only atomics of 32 bits are portable


class Places(NamedTuple):
    """A list of an array's elements. In its shape, the indices' axes stand for the indexed ones."""

    array: View
    axes: range  # An index counts through them in C order.
    indices: View  # They are int64, dense and in C order.
    are_distinct: bool = False

    @property
    def shape(self) -> Shape:
        whole = self.array.shape
        return whole[: self.axes.start] + self.indices.shape + whole[self.axes.stop :]


def gather(places: Places) -> View:
    result = pool.empty(places.array.device, places.shape, places.array.dtype)
    if result.size:
        Operation(launch, (places.axes,), (places.indices, places.array), (result,))()
    return result


def launch(axes: range, inputs: Sequence[View], outputs: Sequence[View]) -> None:
    _move(outputs[0], Places(inputs[1], axes, inputs[0]), scatters=False)


def strides_of(
    axes: range, shape: Shape, strides: Strides, indices: Strides
) -> tuple[StridedIterator, Strides, Strides]:
    """The iterator over an array's indexed axes, and its and the indices' strides in the list."""
    extents = pick(shape, axes)
    indexed = StridedIterator.over(extents, [dense_strides(extents), pick(strides, axes)])
    before, after = strides[: axes.start], strides[axes.stop :]
    in_indices = (0,) * len(before) + indices + (0,) * len(after)
    return indexed, before + (0,) * len(indices) + after, in_indices


def scatter(values: View, places: Places) -> None:
    """`values` broadcast to the list. Where an index repeats, its last value stays."""
    if values.dtype != places.array.dtype or values.may_overlap(places.array):
        values = elementwise.duplicate(values, places.array.dtype)
    listed, first = values.broadcast(places.shape), places.axes.start
    if not any(listed.strides[first : first + len(places.indices.shape)]):
        places = places._replace(are_distinct=True)  # All indices have the same values.
    _move(listed, places, scatters=True)


@planner
def _plan(
    device: Device,
    specs: Specs,
    dtype: DType,
    scatters: bool,
    indexed_rank: int,
    shape: Shape,
    *strides: Strides,
) -> tuple[dict[str, Kernel], int, StridedIterator]:
    config, iterator = elementwise.choose(specs, dtype), StridedIterator.over(shape, strides)
    if config.on_cpu:
        iterator = iterator.padded(3)
    ranks = {"rank": iterator.rank, "indexed_rank": indexed_rank}
    ranks["is_narrow"] = not config.on_cpu and iterator.is_narrow
    kernels = build(
        device, "gather/gather", config=config, itemsize=dtype.itemsize, scatters=scatters, **ranks
    )
    return kernels, config.group_size * config.items, iterator


def _move(items: View, places: Places, *, scatters: bool) -> None:
    if not items.size:
        return
    array, axes, indices, are_distinct = places
    indexed, in_array, in_indices = strides_of(axes, array.shape, array.strides, indices.strides)
    layout = (indexed.rank, items.shape, items.strides, in_array, in_indices)
    kernels, share, iterator = _plan(array.device, array.dtype, scatters, *layout)

    positions, last_writers = reads(indices), None
    if scatters and not are_distinct:
        writers, count = (
            pool.empty(array.device, (indexed.size,), np.dtype(np.uint32)),
            indices.size,
        )
        elementwise.fill(writers, 0)
        kernels["claim"](
            ceil_div(count, share), positions, indexed.size, updates(writers.storage), count
        )
        last_writers = reads(writers.storage)
    operands = (reads(items), updates(array)) if scatters else (writes(items), reads(array))
    kernels["move"](
        ceil_div(items.size, share), *operands, indexed, positions, last_writers, iterator
    )
