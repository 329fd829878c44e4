"""A stable sort along the last axis of a view, and searches in its result: `sort/`."""

from dataclasses import dataclass

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.sizes import ceil_div, power_of_two_at_least, round_up
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import BOOL, INT64, DType, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument, reads, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner


@dataclass(frozen=True)
class Config:
    group_size: int
    items: int  # A tile has this many keys for each work-item.


def choose(specs: Specs, item_bytes: int) -> Config:
    """For keys that take `item_bytes` with their indices."""
    if specs.is_cpu:
        return Config(1, 4096)
    most = min(specs.local_bytes, 36 << 10) // ((specs.group_size + 2) * item_bytes)
    return Config(specs.group_size, min(max(most - 1, 0) | 1, 33))


@planner
def _plan(
    device: Device,
    specs: Specs,
    dtype: DType,
    index_dtype: DType | None,
    descending: bool,
    rank: int,
) -> tuple[dict[str, Kernel], Config]:
    config = choose(
        specs, working(dtype).itemsize + (0 if index_dtype is None else index_dtype.itemsize)
    )
    named = {"dtype": dtype, "index_dtype": index_dtype, "descending": descending, "rank": rank}
    template = "sort/cpu" if specs.is_cpu else "sort/gpu"
    return build(device, template, config=config, may_flush=specs.may_flush, **named), config


def sort(source: View, descending: bool, tracks: bool) -> tuple[View, View | None]:
    """The keys in order, in the working dtype. With `tracks`, also where each was in its row."""
    device, shape, length = source.device, source.shape, source.shape[-1]
    index_dtype = (np.dtype(np.uint32) if length < 1 << 32 else INT64) if tracks else None

    def allocate() -> tuple[View, View | None]:
        indices = None if index_dtype is None else pool.empty(device, shape, index_dtype)
        return pool.empty(device, shape, working(source.dtype)), indices

    result = allocate()
    if not source.size:
        return result
    rows = StridedIterator.over(shape[:-1], [dense_strides(shape[:-1]), source.strides[:-1]])
    rows = rows.padded(2)
    kernels, config = _plan(device, source.dtype, index_dtype, descending, rows.rank)
    run = tile = config.group_size * config.items
    tiles, is_cpu = rows.size * ceil_div(length, tile), device.specs.is_cpu
    spare = allocate() if is_cpu or tile < length else result
    splits = pool.allocate(device, tiles * INT64.itemsize * (tile < length))

    def written(pair: tuple[View, View | None]) -> list[Argument]:
        return [writes(view.storage) if view else None for view in pair]

    operands = (reads(source), source.strides[-1], rows, length, *written(result))
    if is_cpu:
        run = round_up(ceil_div(length, ceil_div(device.specs.compute_units, rows.size)), tile)
        share = ceil_div(tile, length)  # Only whole rows can share a work-item's spare room.
        groups = ceil_div(rows.size * ceil_div(length, run), share)
        kernels["sort"](groups, *operands, *written(spare), run, share)
    else:
        lanes = min(power_of_two_at_least(ceil_div(length, config.items)), config.group_size)
        kernels["sort"](ceil_div(tiles * lanes, config.group_size), *operands, lanes)
    while run < length:
        old = [reads(view.storage) if view else None for view in result]
        result, spare = spare, result
        buffers, sizes = (*old, *written(result)), (length, run, tiles)
        kernels["partition"](ceil_div(tiles, config.group_size), *buffers, writes(splits), *sizes)
        kernels["merge"](tiles, *buffers, reads(splits), *sizes)
        run *= 2
    return result


@planner
def _plan_search(device: Device, specs: Specs, dtype: DType, tests: bool) -> tuple[Kernel, int]:
    config = elementwise.Config(specs.is_cpu, specs.group_size, 4096 if specs.is_cpu else 1)
    named = {"dtype": dtype, "descending": False, "may_flush": specs.may_flush, "tests": tests}
    kernel = build(device, "sort/search", config=config, **named)["search"]
    return kernel, config.group_size * config.items


def search(ordered: View, values: View, after_equals: bool) -> View:
    """Where each value would go. Both are vectors of one dtype."""
    return _search(ordered, values, after_equals, INT64)


def contains(ordered: View, values: View) -> View:
    """As `search`, but whether each value equals an element, which NaN never does."""
    return _search(ordered, values, False, BOOL)


def _search(ordered: View, values: View, after_equals: bool, result: DType) -> View:
    places = pool.empty(values.device, values.shape, result)
    if places.size:
        kernel, share = _plan_search(values.device, values.dtype, result == BOOL)
        operands: tuple[Argument, ...] = (
            reads(ordered),
            *ordered.strides,
            ordered.size,
            reads(values),
            *values.strides,
        )
        sizes = (places.size, int(after_equals))
        kernel(ceil_div(places.size, share), *operands, writes(places.storage), *sizes)
    return places
