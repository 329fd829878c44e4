"""FFTs of power-of-two length along one axis, as a plan of passes through memory.

A length of R0 * R1 * ... takes one pass for each factor. The first reads the source and writes the
target with the order of the other factors' digits reversed, so the rest can work in place.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.fft import roots
from clblas_py.ops.fft.config import Config, choose, pass_lengths
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import DType, real_of
from clblas_py.runtime.program import Kernel, build, passes_self_check, planner
from clblas_py.runtime.specs import Specs
from clblas_py.runtime.templates import render
from clblas_py.runtime.view import Shape, Strides, View
from clblas_py.runtime.walk import Walk


@dataclass(frozen=True)
class Pass:
    config: Config
    batch: Walk  # over its transforms, in the source, the target and the columns of the roots
    source_stride: int
    target_stride: int
    span: int  # the product of the lengths of the passes before it

    def __str__(self) -> str:
        strides = f"stride {self.source_stride} to {self.target_stride}"
        return f"{self.batch.size} transforms of {self.config}, {strides}"


def plan(specs: Specs, dtype: DType, shape: Shape, source: Strides, target: Strides) -> list[Pass]:
    """The passes that transform the last axis."""
    length, others = shape[-1], range(len(shape) - 1)
    contiguous = all(
        abs(strides[-1]) <= abs(strides[axis]) or strides[axis] == 0
        for strides in (source, target)
        for axis in others
        if shape[axis] > 1
    )
    lengths = pass_lengths(specs, dtype, length, contiguous)
    spans = [math.prod(lengths[:index]) for index in range(len(lengths) + 1)]
    passes = []
    for factor, span in zip(lengths, spans, strict=False):
        # Each axis of the batch: its extent, and its strides in the three operands.
        if span == 1:
            axes = [(shape[axis], source[axis], target[axis], 0) for axis in others]
            for digit, before in zip(lengths[1:], spans[1:], strict=False):
                axes.append(
                    (digit, length // (before * digit) * source[-1], before * target[-1], 0)
                )
            strides = (length // factor * source[-1], target[-1])
        else:
            axes = [(shape[axis], target[axis], target[axis], 0) for axis in others]
            done = span * factor
            axes.append((length // done, done * target[-1], done * target[-1], 0))
            axes.append((span, target[-1], target[-1], 1))
            strides = (span * target[-1], span * target[-1])
        extents, *steps = zip(*axes or [(1, 0, 0, 0)], strict=True)
        batch = Walk.over(extents, steps).padded(3 if specs.is_cpu else 1)
        across = [0 < abs(batch.strides[side][0]) < abs(strides[side]) for side in (0, 1)]
        config = choose(specs, dtype, factor, span > 1, *across)
        passes.append(Pass(config, batch, *strides, span))
    return passes


def _parameters(step: Pass, dtype: DType) -> dict[str, object]:
    butterflies = roots.butterflies(step.config.points)
    return {
        "config": step.config,
        "dtype": dtype,
        "rank": step.batch.rank,
        "butterflies": butterflies,
    }


def _build(device: Device, passes: list[Pass], dtype: DType) -> list[tuple[Pass, Kernel]]:
    template = "fft_cpu" if passes[0].config.on_cpu else "fft_gpu"
    return [(step, build(device, template, **_parameters(step, dtype))["fft"]) for step in passes]


@planner
def _plan(
    device: Device, specs: Specs, dtype: DType, shape: Shape, source: Strides, target: Strides
) -> list[tuple[Pass, Kernel]]:
    passes = plan(
        replace(specs, local_bytes=specs.static_local_bytes), dtype, shape, source, target
    )
    oversized = any(step.config.local_bytes(dtype) > specs.local_bytes for step in passes)
    if oversized and not _large_groups_work(device, dtype):
        passes = plan(specs, dtype, shape, source, target)
    return _build(device, passes, dtype)


@functools.cache
def _large_groups_work(device: Device, dtype: DType) -> bool:
    """Try, once a driver, the longest pass that needs more local memory than it reports."""
    specs = replace(device.specs, local_bytes=device.specs.static_local_bytes)
    length = 1
    while len(pass_lengths(specs, dtype, 2 * length, contiguous=True)) == 1:
        length *= 2
    passes = plan(specs, dtype, (length,), (1,), (1,))

    def check() -> bool:
        # The transform of a root's powers is a single spike.
        view = memory.upload(device, roots.unit_roots(-3 * np.arange(length), length), dtype)
        _run(_build(device, passes, dtype), view, view, inverse=False, scale=1 / length)
        return np.allclose(memory.download(view), np.arange(length) == 3, rtol=0, atol=1e-5)

    source = render("fft_gpu", **_parameters(passes[0], dtype))
    return passes_self_check(device, "An FFT in large local memory", source, check)


def _run(
    passes: list[tuple[Pass, Kernel]], source: View, target: View, inverse: bool, scale: float
) -> None:
    device, dtype, real = target.device, target.dtype, real_of(target.dtype).type
    for step, kernel in passes:
        config, outer_roots = step.config, None
        if config.turned:
            outer_roots = roots.outer_roots(device, dtype, step.span, config.length, config.points)
        kernel(
            ceil_div(step.batch.size, config.width),
            *(source.buffer, source.offset, step.source_stride),
            *(target.buffer, target.offset, step.target_stride),
            *(roots.stage_roots(device, dtype, config.stages), outer_roots, step.span),
            *(real(-1 if inverse else 1), real(scale), step.batch.pack()),
        )
        source, scale = target, 1.0


def transform(source: View, target: View, inverse: bool, scale: float) -> None:
    """Transform the last axis, cropped or padded to the target's length. The two may overlap."""
    if 0 in target.shape:
        return
    dtype, last, length = target.dtype, len(target.shape) - 1, target.shape[-1]
    given = min(source.shape[-1], length)
    source = source.sliced(last, 0, given)
    if source.dtype != dtype or given < length:
        elementwise.copy(source, target.sliced(last, 0, given))
        elementwise.fill(target.sliced(last, given, length), 0)
        source = target
    passes = _plan(target.device, dtype, target.shape, source.strides, target.strides)
    if source.may_overlap(target) and not (len(passes) == 1 and source.coincides(target)):
        source = elementwise.duplicate(source)
        passes = _plan(target.device, dtype, target.shape, source.strides, target.strides)
    _run(passes, source, target, inverse, scale)
