"""Folds of segments of a view's rows by any ufunc: `scan/segments.cl.j2` and `in_turn.cl.j2`.

The first axis counts the rows, and the others make the columns. With `has_tree`, the function is
associative and has one dtype. Otherwise the rows are taken one after another.
"""

from typing import Any, Literal, NamedTuple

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
_LEAST_COLUMNS = 64  # Work-items with fewer would write to the same cache lines.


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


def at_in_turn(function: Function, source: View, target: View, keys: View) -> None:
    """As `at`, for a CPU. The keys are dense and in any order, and may count from the end."""
    device, geometry = source.device, _geometry("at", source, target, keys, None)
    width = geometry.columns.size
    options = {"has_tree": False, "is_vector": width == 1}
    kernels = _kernels("scan/in_turn", function, source, target, geometry, **options)
    share = max(ceil_div(width, device.specs.compute_units), _LEAST_COLUMNS)
    operands = (reads(source), updates(target), reads(keys))
    kernels["update"](ceil_div(width, share), *operands, geometry, share)


def _geometry(
    method: Method, source: View, target: View, keys: View | None, mask: View | None
) -> Geometry:
    length, *shape = source.shape
    leading, selects = len(target.shape) - len(shape), (mask or source).strides
    columns = StridedIterator.over(
        tuple(shape), [source.strides[1:], target.strides[leading:], selects[1:]]
    )
    extents = target.shape[:leading] if method == "at" else ()
    places = StridedIterator.over(extents, [dense_strides(extents), target.strides[: len(extents)]])
    across = method == "at" or abs(columns.strides[0][0]) < abs(source.strides[0])
    steps = (source.strides[0], target.strides[0] if leading else 0, selects[0])
    return Geometry(length, keys.size if keys else 1, int(across), *steps, columns, places)


def _kernels(
    template: str, function: Function, source: View, target: View, geometry: Geometry, **rest: Any
) -> dict[str, Kernel]:
    dtypes = {"source_dtype": source.dtype, "target_dtype": target.dtype}
    ranks = {"rank": geometry.columns.rank, "places_rank": geometry.places.rank}
    return _plan(source.device, template, function=function, **dtypes, **ranks, **rest)


@planner
def _plan(device: Device, specs: Specs, template: str, /, **parameters: Any) -> dict[str, Kernel]:
    constants = {"group_size": specs.group_size, "radix_bits": _RADIX_BITS, "Geometry": Geometry}
    return build(device, template, **constants, **parameters)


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
    geometry = _geometry(method, source, target, keys, mask)
    specs, length, width = source.device.specs, geometry.length, geometry.columns.size
    options = {"method": method, "has_tree": has_tree}
    kernels = _kernels("scan/segments", function, source, target, geometry, **options)

    def launch(name: str, items: int, *arguments: Any) -> None:
        tasks = items * width
        share = clamp(tasks // (8 * specs.compute_units), 1, 4096) if specs.is_cpu else 1
        common = (reads(source), reads(order.storage) if order else None, geometry, share)
        kernels[name](ceil_div(tasks, specs.group_size * share), *common, *arguments)

    tree = None
    if has_tree and (shifts := range(_RADIX_BITS, length.bit_length(), _RADIX_BITS)):
        nodes = sum(length >> shift for shift in shifts) * width
        tree = pool.allocate(source.device, nodes * working(function.dtypes[-1]).itemsize)
        for shift in shifts:
            launch("grow", length >> shift, updates(tree), shift)
    known = (reads(tree) if tree else None, updates(target), reads(keys.storage) if keys else None)
    launch("fold", geometry.segments, *known, *([reads(mask)] if mask else [None, 0]))
