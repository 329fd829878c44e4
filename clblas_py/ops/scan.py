"""Running sums, products and other folds along the last axis of a view: `scan/`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from clblas_py.ops import ufuncs
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import INT64, DType, working
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner
from clblas_py.runtime.programs.rehearsal import built_together

Operation = str  # "sum", "product", "product in order", "positions" or an associative ufunc's name


@dataclass(frozen=True)
class Config:
    schedule: Literal["serial", "group"]
    group_size: int
    items: int  # A work-item takes this many rows in the first, and elements in the second.
    is_dense: bool = False  # Then the steps along a row are the constant 1.


class Geometry(NamedTuple):
    """The sizes that a kernel takes at run time, as `geometry_t`."""

    length: int
    chunk_length: int
    chunks: int
    source_step: int
    target_step: int
    rows: StridedIterator


def choose(
    specs: Specs, operation: Operation, dtype: DType, length: int, steps: Strides, across: bool
) -> Config:
    """With `across`, neighbouring rows lie closer than neighbouring elements of a row."""
    if specs.is_cpu:
        return Config("serial", 1, 32 if across else 1)
    if across or length <= 64:
        return Config("serial", specs.group_size, 1)
    items = max(min(64 // _state_of(operation, dtype).itemsize, 16) - 1, 1)
    if operation == "positions":  # Small groups, and steps at run time, measure a tenth faster.
        return Config("group", min(specs.group_size, 128), items)
    return Config("group", specs.group_size, items, is_dense=steps == (1, 1))


@planner
def _plan(
    device: Device,
    specs: Specs,
    operation: Operation,
    dtypes: tuple[DType, DType, DType],
    shape: Shape,
    strides: tuple[Strides, Strides],
) -> tuple[Kernel, int, Geometry]:
    (*batch, length), (dtype, source_dtype, target_dtype) = shape, dtypes
    rows = StridedIterator.over(tuple(batch), [x[:-1] for x in strides])
    steps, on_states = tuple(x[-1] for x in strides), source_dtype.kind == "V"
    across = 0 < abs(rows.strides[0][0]) < abs(steps[0])
    config = choose(specs, operation, dtype, length, steps, across)
    if config.schedule == "group":
        chunk_length = config.group_size * config.items
        groups = rows.size * ceil_div(length, chunk_length)
    else:
        blocks = ceil_div(rows.size, config.items)
        wanted = specs.compute_units * (8 if specs.is_cpu else 2048)
        chunk_length = max(ceil_div(length, ceil_div(wanted, blocks)), 4096 if specs.is_cpu else 64)
        is_scaled = _state_of(operation, dtype) != dtype
        if is_scaled and not on_states and (specs.is_cpu or length <= 64):
            # One pass in order needs no separate exponent, and is faster than two that do.
            operation, chunk_length = "product in order", length
        groups = ceil_div(blocks * ceil_div(length, chunk_length), config.group_size)
    rows = rows.padded(2)
    ufunc = np.multiply if "product" in operation else np.add
    kernel = build(
        device,
        f"scan/{config.schedule}",
        config=config,
        operation=operation,
        library="\n".join(ufuncs.definitions([(ufunc, dtype)])),
        monoid=ufuncs.monoid(operation, dtype) if operation in ufuncs.ASSOCIATIVE else None,
        dtype=dtype,
        on_states=on_states,
        source_dtype=dtype if on_states else source_dtype,
        target_dtype=dtype if on_states else target_dtype,
        rank=rows.rank,
        Geometry=Geometry,
    )["scan"]
    chunks = ceil_div(length, chunk_length)
    return kernel, groups, Geometry(length, chunk_length, chunks, steps[0], steps[1], rows)


@built_together
def scan(operation: Operation, source: View, target: View) -> None:
    """In the target's dtype. It has the source's shape, and doesn't overlap it."""
    if target.size:
        _scan(operation, working(target.dtype), source, target)


def _scan(operation: Operation, dtype: DType, source: View, target: View) -> None:
    layout = (source.shape, (source.strides, target.strides))
    plan = _plan(source.device, operation, (dtype, source.dtype, target.dtype), *layout)
    kernel, groups, geometry = plan
    chunks = _chunk_totals(operation, source, dtype, *plan) if geometry.chunks > 1 else (None, None)
    pointers = [reads(view.storage) if view else None for view in chunks]
    kernel(groups, reads(source), writes(target), *pointers, geometry)


@built_together
def positions(mask: View) -> View:
    """Where a vector of bools is true. The host waits for their count."""
    if not mask.size:
        return pool.empty(mask.device, (0,), INT64)
    layout = (mask.shape, (mask.strides, (1,)))
    counter = np.dtype(np.uint32) if mask.size < 1 << 32 else INT64
    kernel, groups, geometry = plan = _plan(
        mask.device, "positions", (counter, mask.dtype, INT64), *layout
    )
    totals, running = _chunk_totals("sum", mask, counter, *plan)
    count = int(transfers.read_element(running.restrided((), (), geometry.chunks - 1)))
    result = pool.empty(mask.device, (count,), INT64)
    kernel(
        groups, reads(mask), writes(result), reads(totals.storage), reads(running.storage), geometry
    )
    return result


def _chunk_totals(
    operation: Operation,
    source: View,
    dtype: DType,
    kernel: Kernel,
    groups: int,
    geometry: Geometry,
) -> tuple[View, View]:
    """The state of each chunk alone, and that of its row up to the chunk's end."""
    shape, state = (geometry.rows.size, geometry.chunks), _state_of(operation, dtype)
    totals, running = (pool.empty(source.device, shape, state) for _ in range(2))
    kernel(groups, reads(source), None, 0, updates(totals.storage), None, geometry)
    _scan(operation, dtype, totals, running)
    return totals, running


def _state_of(operation: Operation, dtype: DType) -> DType:
    """A product of floats keeps its exponent apart, in a struct that only kernels look into."""
    is_scaled = operation == "product" and dtype.kind in "fc"
    return np.dtype(f"V{2 * dtype.itemsize}") if is_scaled else dtype
