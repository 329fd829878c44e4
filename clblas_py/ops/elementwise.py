"""Functions of single elements, applied over whole views: `elementwise/map.cl.j2`."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from clblas_py.ops.linker import Function as Function
from clblas_py.ops.linker import define, with_suffix
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import DType, working
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides, memory_order
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, planner
from clblas_py.runtime.programs.templates import render
from clblas_py.runtime.programs.variables import derive

Scalar = np.generic | View  # a number on the host, or a view of one on the device

# These are the types and functions that `arithmetic` defines in `common/dtypes.cl.j2`.
ARITHMETIC = (
    *("real_t", "number_t", "is_zero", "conjugate", "real_part", "magnitude"),
    *("multiply", "multiply_add", "divide", "times_scalar", "scaled"),
)


@dataclass(frozen=True)
class Config:
    on_cpu: bool
    group_size: int
    items: int  # elements a work-item


def choose(specs: Specs, dtype: DType) -> Config:
    if specs.is_cpu:
        candidates = [Config(True, 1, items) for items in (1 << 16, 1 << 14, 1 << 17)]
    else:
        candidates = [
            Config(False, group_size, max(item_bytes // dtype.itemsize, 1))
            for group_size in (specs.group_size, min(specs.group_size, 128))
            for item_bytes in (16, 32, 64)
        ]
    return specs.preferred(f"elementwise {dtype}", candidates)


class _Operand(NamedTuple):
    name: str
    role: Literal["value", "input", "output"]
    dtype: DType
    stored: DType


_DTypeAndStrides = tuple[DType, Strides] | None  # None for an operand passed by value


@planner
def _plan(
    device: Device,
    specs: Specs,
    function: Function,
    shape: Shape,
    inputs: int,
    *layouts: _DTypeAndStrides,
) -> tuple[Kernel, int, StridedIterator]:
    operands = []
    for index, (dtype, layout) in enumerate(zip(function.dtypes, layouts, strict=True)):
        if layout is None:
            operands.append(_Operand(f"x{index}", "value", dtype, dtype))
        elif index < inputs:
            operands.append(_Operand(f"x{index}", "input", dtype, layout[0]))
        else:
            operands.append(_Operand(f"out{index - inputs}", "output", dtype, layout[0]))
    strides = [layout[1] for layout in layouts if layout]
    iterator = StridedIterator.over(shape, strides, leader=strides[-1])
    config = choose(specs, max(function.dtypes, key=lambda dtype: dtype.itemsize))
    if config.on_cpu:
        iterator = iterator.padded(3)
        if specs.vectorizes_groups:
            config = replace(config, group_size=16, items=config.items // 16)
    fastest = tuple(steps[0] if iterator.size > 1 else 1 for steps in iterator.strides)
    run_strides = fastest if {*fastest} <= {0, 1} else ()
    parameters = {"function": function, "operands": tuple(operands), "rank": iterator.rank}
    parameters |= {
        "run_strides": run_strides,
        "is_narrow": not config.on_cpu and iterator.is_narrow,
    }
    kernel = build(device, "elementwise/map", config=config, **parameters)["map"]
    return kernel, ceil_div(iterator.size, config.group_size * config.items), iterator


def run(function: Function, inputs: Sequence[Scalar], outputs: Sequence[View]) -> None:
    """Inputs broadcast to the outputs' shape, and may overlap them.

    Views may have any dtype. A NumPy scalar must have the working dtype of its parameter.
    """
    shape = outputs[0].shape
    if 0 in shape:
        return
    safe = []
    for operand in inputs:
        if isinstance(operand, View):
            for output in outputs:
                if not operand.coincides(output):
                    operand = copy_if_overlap(output, operand)
            if operand.shape != shape:
                operand = operand.broadcast(shape)
        safe.append(operand)
    Operation(launch, (function,), tuple(safe), tuple(outputs), function.reads_outputs)()


def launch(function: Function, inputs: Sequence[Scalar], outputs: Sequence[View]) -> None:
    """All views have one shape, and any that overlaps an output coincides with it."""
    layouts = [(x.dtype, x.strides) if isinstance(x, View) else None for x in (*inputs, *outputs)]
    device, shape = outputs[0].device, outputs[0].shape
    kernel, groups, iterator = _plan(device, function, shape, len(inputs), *layouts)
    sources = (reads(x) if isinstance(x, View) else x for x in inputs)
    kernel(groups, *sources, *map(updates if function.reads_outputs else writes, outputs), iterator)


@functools.cache
def blas_function(name: str, dtype: DType, inputs: int, outputs: int) -> Function:
    arithmetic, source = (
        with_suffix(render(template, function=name, dtype=dtype), ARITHMETIC, f"blas_{dtype}")
        for template in ("elementwise/blas_arithmetic", "elementwise/blas_functions")
    )
    function = define(name, source, [name], (dtype,) * (inputs + outputs), [arithmetic], outputs)
    return function._replace(reads_outputs=name != "copy", is_cheap=True)


def apply(name: str, dtype: DType, inputs: tuple[Scalar, ...], outputs: tuple[View, ...]) -> None:
    """Run a function of `elementwise/blas_functions.cl.j2` in `dtype`."""
    run(blas_function(name, dtype, len(inputs), len(outputs)), inputs, outputs)


def copy(source: View, target: View) -> None:
    apply("copy", target.dtype, (source,), (target,))


def fill(target: View, value: complex | np.generic) -> None:
    apply("copy", target.dtype, (derive(working(target.dtype).type, value),), (target,))


def update_pair(function: str, dtype: DType, inputs: tuple[Scalar, ...], x: View, y: View) -> None:
    """Apply a function with two outputs. Where they share an element, it gets y's new value."""
    new_y = copy_if_overlap(x, y)
    apply(function, dtype, inputs, (x, new_y))
    if new_y is not y:
        copy(new_y, y)


def duplicate(view: View, dtype: DType | None = None) -> View:
    """A dense copy with the same order of axes in memory."""
    result = pool.empty(view.device, view.shape, dtype or view.dtype, memory_order(view.strides))
    copy(view, result)
    return result


def in_c_order(view: View) -> View:
    """A dense copy in C order."""
    result = pool.empty(view.device, view.shape, view.dtype)
    copy(view, result)
    return result


@contextlib.contextmanager
def widened(view: View) -> Iterator[View]:
    """For an output that takes several steps: float16 is rounded only after the last."""
    if view.dtype == working(view.dtype):
        yield view
    else:
        wide = duplicate(view, working(view.dtype))
        yield wide
        copy(wide, view)


def copy_if_overlap(output: View, view: View) -> View:
    """`view`, or a copy of it if writing to `output` could change it."""
    return duplicate(view) if view.may_overlap(output) else view
