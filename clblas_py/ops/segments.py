"""Folds of a view's rows by any ufunc, in segments: `scan/segments.cl.j2`.

The first axis counts the rows, and the others make the columns. With `has_tree`, the function is
associative and has one dtype. Otherwise the rows are taken one after another.
"""

from typing import Literal, NamedTuple

from clblas_py.ops.linker import Function
from clblas_py.ops.sizes import ceil_div, clamp
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner

Method = Literal["reduce", "accumulate", "reduceat", "at"]

_RADIX_BITS = 4


class Geometry(NamedTuple):
    """The sizes that a kernel takes at run time, as `geometry_t`."""

    length: int
    segments: int
    across: int  # whether neighbouring columns lie closer than neighbouring rows
    source_step: int
    target_step: int
    mask_step: int
    columns: StridedIterator
    places: StridedIterator  # the axes of the target that a key counts through


def reduce(function: Function, source: View, target: View, mask: View | None) -> None:
    """Update the target, which has the shape of one row, by each row where the mask is true."""
    _fold("reduce", function, False, source, target.with_axis(0), mask=mask)


def accumulate(function: Function, source: View, target: View) -> None:
    """Fill the target from its first row on. The source has one row less."""
    _fold("accumulate", function, False, source, target)


def reduceat(function: Function, has_tree: bool, source: View, target: View, starts: View) -> None:
    """Fill a row of the target for each of the starts, which are int64 and fill their storage."""
    _fold("reduceat", function, has_tree, source, target, starts)


def at(
    function: Function, has_tree: bool, source: View, target: View, keys: View, order: View
) -> None:
    """Update place `keys[i]` of the target's leading axes by row `order[i]`. The keys rise."""
    _fold("at", function, has_tree, source, target, keys, order)


@planner
def _plan(device: Device, specs: Specs, /, **parameters: object) -> tuple[dict[str, Kernel], int]:
    constants = {"group_size": specs.group_size, "radix_bits": _RADIX_BITS, "Geometry": Geometry}
    return build(device, "scan/segments", **constants, **parameters), specs.group_size


def _fold(
    method: Method,
    function: Function,
    has_tree: bool,
    source: View,
    target: View,
    keys: View | None = None,
    order: View | None = None,
    mask: View | None = None,
) -> None:
    if not source.size or not target.size:
        return
    device, (length, *shape) = source.device, source.shape
    leading = len(target.shape) - len(shape)
    selects = (mask or source).strides
    columns = StridedIterator.over(
        tuple(shape), [source.strides[1:], target.strides[leading:], selects[1:]]
    )
    extents = target.shape[:leading] if method == "at" else ()
    places = StridedIterator.over(extents, [dense_strides(extents), target.strides[: len(extents)]])
    across = method == "at" or abs(columns.strides[0][0]) < abs(source.strides[0])
    steps = (source.strides[0], target.strides[0] if leading else 0, selects[0])
    geometry = Geometry(length, keys.size if keys else 1, int(across), *steps, columns, places)
    kernels, group_size = _plan(
        device,
        method=method,
        function=function,
        has_tree=has_tree,
        source_dtype=source.dtype,
        target_dtype=target.dtype,
        rank=columns.rank,
        places_rank=places.rank,
    )

    def launch(name: str, items: int, *arguments: object) -> None:
        tasks, specs = items * columns.size, device.specs
        share = clamp(tasks // (8 * specs.compute_units), 1, 4096) if specs.is_cpu else 1
        common = (reads(source), reads(order.storage) if order else None, geometry, share)
        kernels[name](ceil_div(tasks, group_size * share), *common, *arguments)  # type: ignore[arg-type]

    tree = None
    if has_tree and (shifts := range(_RADIX_BITS, length.bit_length(), _RADIX_BITS)):
        nodes = sum(length >> shift for shift in shifts) * columns.size
        tree = pool.allocate(device, nodes * working(function.dtypes[-1]).itemsize)
        for shift in shifts:
            launch("grow", length >> shift, updates(tree), shift)
    known = (reads(tree) if tree else None, updates(target), reads(keys.storage) if keys else None)
    launch("fold", geometry.segments, *known, *([reads(mask)] if mask else [None, 0]))
