"""Any transform along one axis, as a list of passes through memory. Planning touches no device.

A smooth length of R0 * R1 * ... takes one pass for each factor. The first reads the source and
writes with the order of the other factors' digits reversed, so the rest can work in place. Any
other length takes Bluestein's algorithm, a convolution with a chirp. An even real transform is a
complex one of half the length, with real-to-complex post-processing in its last pass if it fits.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from clblas_py.ops.fft import callbacks as cb
from clblas_py.ops.fft.callbacks import Callbacks, Chain
from clblas_py.ops.fft.config import (
    choose,
    for_hermitian_pairs,
    for_post_processing,
    pass_lengths,
    with_fuller_warps,
    with_staging,
    without_stages,
)
from clblas_py.ops.fft.lengths import chirp_length, is_smooth
from clblas_py.ops.fft.passes import BatchLayout, Geometry, Pass
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, complex_of
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, dense_strides, memory_order

# The kinds are complex to complex, real to half a spectrum, and half a spectrum to real.
Kind = Literal["complex", "real", "hermitian"]


class Job(NamedTuple):
    kind: Kind | Literal["filter"]
    batch: Shape
    length: int
    source: BatchLayout
    target: BatchLayout
    arrays: tuple[BatchLayout, ...] = ()  # that callbacks read
    overlaps: bool = False  # whether writing to the target could change the source


@dataclass
class Plan:
    passes: list[Pass] = field(default_factory=list)
    scratch: dict[str, int] = field(default_factory=dict)  # the numbers that each place must hold
    chirp: tuple[int, int] | None = None  # the length, and that of Bluestein's convolution

    def __str__(self) -> str:
        return "\n".join(map(str, self.passes))


class _Axis(NamedTuple):
    """An axis that a pass adds to the batch. Its steps count elements of the whole transform."""

    extent: int
    source: int
    target: int
    position: int


def make_plan(specs: Specs, job: Job) -> Plan:
    planner = _Planner(specs, job)
    source, target, length = job.source, job.target, job.length
    if job.kind == "filter":
        planner.convolve(source, target, length)
    elif job.kind == "real" and length % 2 and is_smooth(length):
        planner.transform_odd_reals(source, target, length)
    elif job.kind == "complex" or length % 2:
        loads = [cb.HERMITIAN_MIRROR] if job.kind == "hermitian" else []
        planner.transform(source, target, length, loads)
    elif job.kind == "hermitian":
        # An adapter makes its own edges real.
        loads = [cb.PRE_PROCESS] if source.adapter else [cb.REAL_EDGES, cb.PRE_PROCESS]
        planner.transform(source, target.paired(not specs.is_cpu), length // 2, loads)
    else:
        planner.transform_reals(source.paired(not specs.is_cpu), target, length // 2)
    planner.stage_short_rows()
    return planner.plan


def _padding(source: BatchLayout, length: int, loads: Chain) -> Chain:
    """The callbacks that make the source as long as `loads` need, in complex numbers."""
    needed = length * (1 + source.in_pairs) + (cb.PRE_PROCESS in loads)
    is_short = source.extent < needed or cb.LOAD_CHIRP in loads
    is_padded = is_short and cb.HERMITIAN_MIRROR not in loads
    nearest = [*source.fused, *source.adapter]
    return [*nearest, *[cb.ZERO_PAD] * is_padded, *[cb.LOAD_REAL_PAIR] * source.in_pairs]


def _cropping(target: BatchLayout, length: int) -> Chain:
    is_cropped = target.extent < length * (1 + target.in_pairs)
    nearest = [*target.fused, *target.adapter]
    return [*nearest, *[cb.CROP] * is_cropped, *[cb.STORE_REAL_PAIR] * target.in_pairs]


class _Planner:
    def __init__(self, specs: Specs, job: Job) -> None:
        self.plan = Plan()
        self._specs, self._job = specs, job
        self._dtype: DType = complex_of(job.target.dtype)
        self._length = job.length
        self._arrays = {layout.place: layout for layout in job.arrays}
        self._is_contiguous = not (self._is_across(job.source) or self._is_across(job.target))

    def _is_across(self, layout: BatchLayout) -> bool:
        """Whether some axis of the batch is faster than the transform's."""
        axes = zip(self._job.batch, layout.strides, strict=False)
        return any(n > 1 and 0 < abs(stride) < abs(layout.strides[-1]) for n, stride in axes)

    def _scratch(self, place: str, length: int) -> BatchLayout:
        shape = (*self._job.batch, length)
        self.plan.scratch[place] = max(self.plan.scratch.get(place, 0), math.prod(shape))
        strides = dense_strides(shape, memory_order(self._job.target.strides))
        return BatchLayout(place, self._dtype, strides, length)

    def _factors(self, length: int, twice: bool = False) -> tuple[int, ...]:
        return pass_lengths(self._specs, self._dtype, length, self._is_contiguous, twice)

    def transform(
        self, source: BatchLayout, target: BatchLayout, length: int, loads: Chain = ()
    ) -> None:
        self._length = length
        if is_smooth(length):
            self._add_passes(source, target, self._factors(length), loads)
            return
        padded = chirp_length(length)
        self.plan.chirp = (length, padded)
        strides = (*[0] * len(self._job.batch), 1)
        self._arrays["filter"] = BatchLayout("filter", self._dtype, strides, padded)
        is_spectrum = self._job.kind == "real" and target.place == "target"
        stores = [cb.REAL_DC] * is_spectrum + [cb.STORE_CHIRP]
        self.convolve(source, target, padded, [*loads, cb.LOAD_CHIRP], stores)

    def transform_odd_reals(self, source: BatchLayout, target: BatchLayout, length: int) -> None:
        factors = self._factors(length)[::-1]  # Half of a longer first pass fills more sectors.
        if len(factors) > 1:
            self._add_passes(source, target, factors, stores=[cb.STORE_HERMITIAN])
            return
        self._add_passes(source, target, factors, stores=[cb.FIRST_HALF])
        (only,) = self.plan.passes
        config = with_fuller_warps(self._specs, self._dtype, only.config)
        self.plan.passes = [replace(only, config=config)]

    def transform_reals(self, source: BatchLayout, target: BatchLayout, half: int) -> None:
        if is_smooth(half):
            self._length = half
            factors = for_post_processing(self._specs, self._dtype, self._factors(half))
            self._add_passes(source, target, factors, stores=[cb.POST_PROCESS])
            last = self.plan.passes.pop()
            config = for_hermitian_pairs(self._specs, self._dtype, last.config, last.has_partners)
            if config:
                self.plan.passes.append(replace(last, config=config))
                return
            self.plan = Plan()
        # With a chirp, or if no group can hold the Hermitian pairs, post-processing takes a pass.
        halved = self._scratch("halved", half)
        self.transform(source, halved, half)
        config = without_stages(self._specs, self._dtype, self._is_across(target))
        loads = [cb.ZERO_PAD, cb.PERIODIC, cb.POST_PROCESS_ON_LOAD]
        callbacks = Callbacks.around(loads, [], [*target.fused, *target.adapter, cb.CROP])
        blocks = _Axis(ceil_div(half + 1, config.length), *[config.length] * 3)
        geometry = self._geometry(halved, target, callbacks, [blocks], (1, 1), 1)
        self.plan.passes.append(Pass(config, callbacks, halved, target, geometry, False))

    def convolve(
        self,
        source: BatchLayout,
        target: BatchLayout,
        length: int,
        loads: Chain = (),
        stores: Chain = (),
    ) -> None:
        factors = self._factors(length, twice=True)
        if len(factors) == 1:
            self._add_passes(source, target, factors, loads, [cb.FILTER], stores, twice=True)
        else:
            spectrum = self._scratch("spectrum", length)
            self._add_passes(source, spectrum, factors, loads, [cb.FILTER])
            self._add_passes(spectrum, target, factors, stores=stores)

    def stage_short_rows(self) -> None:
        """Staging finds a row for every element, which is cheap only if they are evenly spaced."""
        only, *others = self.plan.passes
        if not others and only.geometry.batch.rank == 1:
            real_length = self._job.length if self._job.kind == "real" else 0
            config = with_staging(self._specs, self._dtype, only.config, real_length)
            self.plan.passes = [replace(only, config=config)]

    def _add_passes(
        self,
        source: BatchLayout,
        target: BatchLayout,
        factors: tuple[int, ...],
        loads: Chain = (),
        middle: Chain = (),
        stores: Chain = (),
        twice: bool = False,
    ) -> None:
        """The first pass takes the load callbacks, and the last pass takes the others."""
        length, is_whole = math.prod(factors), len(factors) == 1
        loads = [*_padding(source, length, loads), *loads]
        stores = [*_cropping(target, length), *stores]
        is_exposed = self._job.overlaps and (source.place, target.place) == ("source", "target")
        between = target
        if not is_whole and (cb.CROP in stores or target.dtype != self._dtype or is_exposed):
            between = self._scratch("scratch", length)

        for index, factor in enumerate(factors):
            is_first, is_last = index == 0, index == len(factors) - 1
            before, after = source if is_first else between, target if is_last else between
            # A last pass that makes up for mirror images needs only half of the one before.
            is_halved = cb.STORE_HERMITIAN in stores and index == len(factors) - 2
            callbacks = Callbacks.around(
                loads if is_first else (),
                middle if is_last else (),
                stores if is_last else [cb.FIRST_HALF] * is_halved,
            )
            span, axes = math.prod(factors[:index]), []
            if is_first:
                steps = (length // factor, 1)
                for later in range(1, len(factors)):
                    inputs, outputs = math.prod(factors[later + 1 :]), math.prod(factors[:later])
                    # Positions keep axes from merging, so they are counted only for callbacks.
                    axes.append(_Axis(factors[later], inputs, outputs, inputs if loads else 0))
            else:
                steps, done = (span, span), span * factor
                has_mirrors = callbacks.needs_mirror or cb.STORE_HERMITIAN in callbacks.stores
                positions = ceil_div(span, 2) if has_mirrors else span
                axes = [_Axis(length // done, done, done, 0), _Axis(positions, 1, 1, 1)]
            geometry = self._geometry(before, after, callbacks, axes, steps, span)
            across = (
                0 < abs(geometry.batch.strides[0][0]) < abs(steps[0] * before.stride),
                0 < abs(geometry.batch.strides[1][0]) < abs(steps[1] * after.stride),
            )
            config = choose(self._specs, self._dtype, factor, across, span > 1, twice)
            self.plan.passes.append(Pass(config, callbacks, before, after, geometry, is_whole))

    def _geometry(
        self,
        source: BatchLayout,
        target: BatchLayout,
        callbacks: Callbacks,
        axes: list[_Axis],
        steps: tuple[int, int],
        span: int,
    ) -> Geometry:
        # A callback's array steps as the source does. The target steps otherwise only in the
        # first of several passes, which has no store callbacks with arrays.
        layouts = [source, target]
        for name in callbacks.arrays:  # An inlined map's array counts reals if its side does.
            sides = (side for side in (source, target) if side.fused and side.in_pairs)
            in_pairs = any(name == p.name for side in sides for p in side.fused[0].parameters)
            layouts.append(self._arrays[name]._replace(in_pairs=in_pairs))
        strides = []
        for index, layout in enumerate(layouts):
            added = (axis.target if index == 1 else axis.source for axis in axes)
            strides.append((*layout.strides[:-1], *(step * layout.stride for step in added)))
        positions = (*[0] * len(self._job.batch), *(axis.position for axis in axes))
        extents = (*self._job.batch, *(axis.extent for axis in axes))
        batch = StridedIterator.over(extents, [*strides, positions])
        return Geometry(
            stride=tuple(layout.stride for layout in layouts),
            target_shift=-target.first * target.strides[-1],
            source_step=steps[0],
            target_step=steps[1],
            length=self._length,
            given=source.extent,
            first=target.first,
            kept=target.extent,
            span=span,
            batch=batch.padded(3 if self._specs.is_cpu else 1),
        )
