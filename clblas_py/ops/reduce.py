"""Reductions over any set of axes: `reduce/gpu.cl.j2` and `reduce/cpu.cl.j2`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from clblas_py.ops import expressions
from clblas_py.ops.elementwise import Function, Scalar, copy_if_overlap, duplicate
from clblas_py.ops.expressions import Expression
from clblas_py.ops.reductions import MAX, MIN, Reduction
from clblas_py.ops.sizes import ceil_div, power_of_two_at_least
from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import FLOAT16, DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides, dense_strides, other_axes, pick
from clblas_py.runtime.memory.view import HostArray, View
from clblas_py.runtime.programs.arguments import Access, reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

STATE_BYTES = 32  # the largest in `reduce/states/`
_BYTES_PER_WAIT = 1 << 20  # A device reads at least so many in the time that a wait takes.


@dataclass(frozen=True)
class Config:
    group_size: int
    items: int  # elements that a work-item takes in at a time


class Schedule(NamedTuple):
    """How the work is dealt out. These are run-time arguments, so they cause no build."""

    across: bool
    width: int
    blocks: int  # sets of `width` outputs
    splits: int
    combine_width: int


def choose(specs: Specs, dtype: DType) -> Config:
    if specs.is_cpu:
        candidates = [Config(1, items) for items in (256, 128, 512, 1024)]
    else:
        group_sizes = (min(specs.group_size, 128), specs.group_size)
        candidates = [Config(size, items) for size in group_sizes for items in (16, 8, 32)]
    return specs.preferred(f"reduction {dtype}", candidates)


def schedule(
    specs: Specs,
    config: Config,
    kept: StridedIterator,
    reduced: StridedIterator,
    groups_per_unit: int = 64,
) -> Schedule:
    kept_is_faster = 0 < abs(kept.strides[0][0]) < abs(reduced.strides[0][0])
    if specs.is_cpu:
        across = kept.size > 1 and (kept_is_faster or reduced.size < 32)
        width = min(kept.extents[0], config.items) if across else 1
        blocks = _blocks_in_rows(kept, width)
        splits = min(8 * specs.compute_units // blocks, reduced.size * width >> 16)
        return Schedule(across, width, blocks, max(splits, 1), combine_width=config.items)

    group_size, outputs, steps = config.group_size, kept.size, reduced.size
    row = kept.extents[0] if kept_is_faster else 1
    rounded = map(power_of_two_at_least, (outputs, steps, row))
    width, combine_width = _widths(group_size, config.items, *rounded)
    blocks = ceil_div(outputs, width)
    splits = ceil_div(steps, group_size // width * config.items) // 2
    if splits > 1:
        splits = min(splits, groups_per_unit * specs.compute_units // blocks)
    return Schedule(kept_is_faster, width, blocks, splits or 1, combine_width)


@functools.cache
def _widths(group_size: int, items: int, outputs: int, steps: int, row: int) -> tuple[int, int]:
    """A group's outputs in each of the two launches. All sizes are powers of two."""
    lanes = min(max(steps // items, 1), group_size)
    idle = group_size // outputs  # Few outputs leave room for more lanes.
    width = group_size // max(lanes, min(idle, steps))
    return max(width, min(row, group_size // 2)), min(outputs, group_size // 8)


def _blocks_in_rows(kept: StridedIterator, width: int) -> int:
    return kept.size // kept.extents[0] * ceil_div(kept.extents[0], width)


def order_of(
    specs: Specs,
    config: Config,
    reduction: Reduction,
    axes: tuple[int, ...],
    shape: Shape,
    stored: tuple[Strides, ...],
    loaded: tuple[Strides, ...],
    out: Strides,
) -> tuple[StridedIterator, StridedIterator, Schedule]:
    """The iterators over the kept and the reduced axes, and the schedule. All tiers follow these.

    The operands are the `loaded` arrays, and then the output or an element's position in C order.
    The order follows from the strides that the inputs have when they are `stored`, so fusing an
    expression in doesn't change the bits.
    """
    problem = (reduction.state == "place", axes, shape, stored[0], out)
    unfused = _iterators(*problem, stored)
    work = schedule(specs, config, *unfused, reduction.groups_per_unit)
    return *(unfused if loaded == stored else _iterators(*problem, loaded)), work


def _iterators(
    has_positions: bool,
    axes: tuple[int, ...],
    shape: Shape,
    leader: Strides,
    out: Strides,
    arrays: tuple[Strides, ...],
) -> tuple[StridedIterator, StridedIterator]:
    """Positions keep axes from merging, so they are counted only where they are needed."""
    extents = shape if len(axes) == len(shape) else pick(shape, axes)
    positions = dense_strides(extents) if has_positions else (0,) * len(axes)
    if extents is shape:
        return _single(len(arrays) + 1), StridedIterator.over(shape, (*arrays, positions), leader)
    others = other_axes(axes, len(shape))
    kept, reduced = [], []
    for strides in arrays:
        kept.append(pick(strides, others))
        reduced.append(pick(strides, axes))
    return (
        StridedIterator.over(pick(shape, others), [*kept, out], pick(leader, others)),
        StridedIterator.over(extents, [*reduced, positions], pick(leader, axes)),
    )


@functools.cache
def _single(operands: int) -> StridedIterator:
    return StridedIterator(1, (1,), ((0,),) * operands)


class Block(NamedTuple):
    """One of several launches that each take in a range of the elements, in C order."""

    is_first: int
    is_last: int
    position: int  # of its first element
    elements: int  # of all blocks


@dataclass(frozen=True)
class _Plan:
    kernels: dict[str, Kernel]
    schedule: Schedule
    outputs: int
    iterators: tuple[StridedIterator, StridedIterator]


_Layout = tuple[DType, Strides | None]  # A number has no strides.


@planner
def _plan(
    device: Device,
    specs: Specs,
    reduction: Reduction,
    dtype: DType,
    is_carried: bool,
    function: Function | None,
    shape: Shape,
    axes: tuple[int, ...],
    stored: tuple[Strides, ...],
    inputs: tuple[_Layout, ...],
    out: tuple[DType, Strides],
) -> _Plan:
    loaded = tuple(each for _, each in inputs if each is not None)
    config = choose(specs, dtype)
    kept, reduced, work = order_of(specs, config, reduction, axes, shape, stored, loaded, out[1])
    kept, reduced = kept.padded(1 + specs.is_cpu), reduced.padded(1 + specs.is_cpu)
    kernels = build(
        device,
        "reduce/cpu" if specs.is_cpu else "reduce/gpu",
        config=config,
        reduction=reduction,
        is_carried=is_carried,
        on_cpu=specs.is_cpu,
        on_nvidia=bool(specs.nvidia_sm),
        Block=Block,
        dtype=dtype,
        result_dtype=reduction.result_dtype(dtype),
        function=function,
        inputs=tuple((each, steps is not None) for each, steps in inputs),
        is_narrow=not specs.is_cpu and kept.is_narrow and reduced.is_narrow,
        out_dtype=out[0],
        kept_rank=kept.rank,
        reduced_rank=reduced.rank,
    )
    if specs.is_cpu:  # A block ends with its row, and fused arrays may have other rows.
        work = work._replace(blocks=_blocks_in_rows(kept, work.width))
    return _Plan(kernels, work, kept.size, (kept, reduced))


def reduce(
    reduction: Reduction, dtype: DType, inputs: tuple[View, ...], axes: tuple[int, ...], out: View
) -> None:
    """Reduce one or two inputs of equal shape in `dtype`. `out` has the shape of the other axes."""
    if 0 not in out.shape:
        safe = tuple(copy_if_overlap(out, view) for view in inputs)
        if dtype == FLOAT16:  # An expression that is fused in would not be rounded to it.
            safe = tuple(x if x.dtype == dtype else duplicate(x, dtype) for x in safe)
        stored = tuple(view.strides for view in safe)
        Operation(launch, (reduction, dtype, axes, inputs[0].shape, stored), safe, (out,))()


def launch(
    reduction: Reduction,
    dtype: DType,
    axes: tuple[int, ...],
    shape: Shape,
    stored: tuple[Strides, ...],
    inputs: Sequence[Expression],
    outputs: Sequence[View],
    carry: tuple[Access, Block] | tuple[()] = (),
) -> None:
    """An input may be an expression, which is computed on loading. None overlaps the output.

    A `carry` has the states of earlier blocks.
    """
    (out,), function, operands = outputs, None, cast("Sequence[Scalar]", inputs)
    if not all(isinstance(each, View) for each in inputs):
        function, operands = expressions.fuse(inputs)
    layouts = tuple((x.dtype, x.strides if isinstance(x, View) else None) for x in operands)
    target = (out.dtype, out.strides)
    problem = (reduction, dtype, bool(carry), function, shape, axes, stored, layouts, target)
    plan = _plan(out.device, *problem)
    work = plan.schedule
    partials = None
    if work.splits > 1:
        partials = updates(pool.allocate(out.device, work.splits * plan.outputs * STATE_BYTES))
    sources = [reads(x) if isinstance(x, View) else x for x in operands]
    arguments = (*sources, writes(out), partials, work.splits, *carry, *plan.iterators)
    specs = out.device.specs
    is_one_launch = _last_group_combines(specs, work, plan.outputs)
    dealing = [work.width, int(work.across)]
    if specs.nvidia_sm:
        dealing.append(work.combine_width if is_one_launch else 0)
    plan.kernels["reduce"](work.blocks * work.splits, *arguments, *dealing)
    if work.splits > 1 and not is_one_launch:
        groups = ceil_div(plan.outputs, work.combine_width)
        plan.kernels["combine"](groups, *arguments, work.combine_width, 1)


def _last_group_combines(specs: Specs, work: Schedule, outputs: int) -> bool:
    """Only NVIDIA's groups are known to see each other's stores.

    Each wave of groups waits at a fence, so a second launch is quicker than many waves.
    """
    is_small = work.blocks * work.splits <= 4 * specs.compute_units
    return specs.nvidia_sm > 0 and work.splits > 1 and outputs <= work.combine_width and is_small


def extremes(view: View) -> View:
    """A vector of the least and the greatest element."""
    both, axes = pool.empty(view.device, (2,), view.dtype), tuple(range(len(view.shape)))
    for place, reduction in enumerate((MIN, MAX)):
        reduce(reduction, view.dtype, (view,), axes, both.restrided((), (), place))
    return both


def known_extremes(view: View) -> HostArray:
    """`extremes` on the host. It waits, unless nothing has written to the view since last time."""
    dry_run.require_real()
    known = view.storage.known()
    key, values = known.get("extremes", (None, None))
    if key != view.key:
        known["extremes"] = view.key, (values := transfers.download(extremes(view)))
    return cast("HostArray", values)


def check_extremes(view: View, examine: Callable[[HostArray], None]) -> None:
    """Have the extremes examined on the host: now, or at each replay of a dry run."""
    if dry_run.is_active():
        transfers.check(extremes(view), examine)
    else:
        examine(known_extremes(view))


def check_range(view: View, examine: Callable[[HostArray], None]) -> None:
    """As `check_extremes`, for a test that any part of a range passes if the range does.

    A loop that takes one slice after another of the same indices then waits only a few times:
    until its waits have cost as much as a look at all of the storage.
    """
    storage = view.storage
    known = {} if dry_run.is_active() else storage.known()
    if (last := known.get("extremes")) and last[0] != view.key and "is too wide" not in known:
        known["slices"] = slices = known.get("slices", 0) + 1
        if slices * _BYTES_PER_WAIT >= storage.size:
            length = storage.size // view.dtype.itemsize
            # The wait may raise a kernel's IndexError, which must reach the caller.
            values = known_extremes(replace(view, offset=0, shape=(length,), strides=(1,)))
            try:
                return examine(values)
            except IndexError:
                known["is too wide"] = True
    return check_extremes(view, examine)
