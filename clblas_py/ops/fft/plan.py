"""Any transform along one axis, as a list of passes through memory. Planning touches no device.

A smooth length of R0 * R1 * ... takes one pass for each factor. The first reads the source and
writes with the order of the other factors' digits reversed, so the rest can work in place. Any
other length is a convolution with a chirp, as Bluestein showed. An even real transform is a complex
one of half the length, whose outputs are untangled from their mirror images: in its last pass, if
they fit there.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from clblas_py.ops.fft.config import choose, for_untangling, pass_lengths, without_stages
from clblas_py.ops.fft.lengths import chirp_length, is_smooth
from clblas_py.ops.fft.passes import Ends, Pass, Place, Port, Reading
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import DType, complex_of
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.layout import Shape, Strides, dense_strides, memory_order

# Complex to complex; real to half a spectrum; half a spectrum to real.
Kind = Literal["complex", "real", "hermitian"]

_Axis = tuple[int, int, int, int, int]  # of a pass's batch: its extent, and its four strides


class Job(NamedTuple):
    kind: Kind | Literal["filter"]
    batch: Shape
    length: int
    source: Port
    target: Port
    filter_strides: Strides = ()
    overlaps: bool = False  # whether writing to the target could change the source


@dataclass
class Plan:
    passes: list[Pass] = field(default_factory=list)
    scratch: dict[Place, int] = field(default_factory=dict)  # the numbers that each must hold
    chirp: tuple[int, int] | None = None  # the length, and that of the convolution

    def __str__(self) -> str:
        return "\n".join(map(str, self.passes))


def make_plan(specs: Specs, job: Job) -> Plan:
    planner = _Planner(specs, job)
    source, target, length = job.source, job.target, job.length
    if job.kind == "filter":
        planner.convolve(source, target, length, job.filter_strides, "plain")
    elif job.kind == "complex" or length % 2:
        planner.transform(
            source, target, length, "mirrored" if job.kind == "hermitian" else "plain"
        )
    elif job.kind == "hermitian":
        planner.transform(source, _paired(specs, target), length // 2, "spectrum")
    else:
        planner.transform_reals(_paired(specs, source), target, length // 2)
    return planner.plan


def _paired(specs: Specs, port: Port) -> Port:
    """Reals, two to a number. Where each pair is one aligned number, a GPU moves it whole."""
    dtype = complex_of(port.dtype)
    is_even = not any(n % 2 for n in (*port.strides[:-1], port.extent, port.first))
    is_whole = port.dtype.kind == "f" and dtype.itemsize == 2 * port.dtype.itemsize
    if is_even and is_whole and port.strides[-1] == 1 and port.is_aligned and not specs.is_cpu:
        strides = (*(stride // 2 for stride in port.strides[:-1]), 1)
        return Port(port.place, dtype, strides, port.extent // 2, port.first // 2)
    return port._replace(in_pairs=True)


class _Planner:
    def __init__(self, specs: Specs, job: Job) -> None:
        self.plan = Plan()
        self._specs, self._job = specs, job
        self._dtype: DType = complex_of(job.target.dtype)
        self._length = job.length
        self._is_contiguous = not (self._is_across(job.source) or self._is_across(job.target))

    def _is_across(self, port: Port) -> bool:
        """Whether some axis of the batch is faster than the transform's."""
        axes = zip(self._job.batch, port.strides, strict=False)
        return any(n > 1 and 0 < abs(stride) < abs(port.strides[-1]) for n, stride in axes)

    def _scratch(self, place: Place, length: int) -> Port:
        shape = (*self._job.batch, length)
        self.plan.scratch[place] = max(self.plan.scratch.get(place, 0), math.prod(shape))
        strides = dense_strides(shape, memory_order(self._job.target.strides))
        return Port(place, self._dtype, strides, length)

    def _factors(self, length: int, twice: bool = False) -> tuple[int, ...]:
        return pass_lengths(self._specs, self._dtype, length, self._is_contiguous, twice)

    def transform(self, source: Port, target: Port, length: int, reads: Reading) -> None:
        self._length = length
        if is_smooth(length):
            self._add_passes(source, target, self._factors(length), {"reads": reads}, {})
        else:
            padded = chirp_length(length)
            self.plan.chirp = (length, padded)
            self.convolve(source, target, padded, (*[0] * len(self._job.batch), 1), reads)

    def transform_reals(self, source: Port, target: Port, half: int) -> None:
        if is_smooth(half):
            self._length = half
            self._add_passes(source, target, self._factors(half), {}, {"writes": "untangled"})
            last = self.plan.passes.pop()
            if config := for_untangling(self._specs, self._dtype, last.config, last.ends.has_twins):
                self.plan.passes.append(replace(last, config=config))
                return
            self.plan = Plan()  # no group can hold the outputs that belong together
        # Untangling takes a pass of its own.
        tangled = self._scratch("tangled", half)
        self.transform(source, tangled, half, "plain")
        config = without_stages(self._specs, self._dtype, self._is_across(target))
        blocks = (
            ceil_div(half + 1, config.length),
            *(config.length * n for n in (tangled.stride, target.stride, 0, 1)),
        )
        batch = self._iterator([*self._batch_axes(tangled, target, ()), blocks])
        ends = Ends(self._dtype, self._dtype, False, "tangled", is_padded=True, is_cropped=True)
        self.plan.passes.append(Pass(config, ends, tangled, target, batch, (1, 1), 1, half))

    def convolve(
        self, source: Port, target: Port, length: int, filter: Strides, reads: Reading
    ) -> None:
        chirps = self.plan.chirp is not None
        is_spectrum = self._job.kind == "real" and target.place == "target"
        loading = {"reads": reads, "chirps_source": chirps}
        storing = {"writes": "spectrum" if is_spectrum else "plain", "chirps_target": chirps}
        factors = self._factors(length, twice=True)
        if len(factors) == 1:
            self._add_passes(
                source,
                target,
                factors,
                loading,
                storing | {"is_filtered": True},
                filter,
                twice=True,
            )
        else:
            spectrum = self._scratch("spectrum", length)
            self._add_passes(source, spectrum, factors, loading, {"is_filtered": True}, filter)
            self._add_passes(spectrum, target, factors, {}, storing)

    def _batch_axes(self, source: Port, target: Port, filter: Strides) -> list[_Axis]:
        return [
            (n, source.strides[axis], target.strides[axis], filter[axis] if filter else 0, 0)
            for axis, n in enumerate(self._job.batch)
        ]

    def _iterator(self, axes: list[Any]) -> StridedIterator:
        extents, *steps = zip(*axes or [(1, 0, 0, 0, 0)], strict=True)
        return StridedIterator.over(extents, steps).padded(3 if self._specs.is_cpu else 1)

    def _add_passes(
        self,
        source: Port,
        target: Port,
        factors: tuple[int, ...],
        loading: dict[str, Any],
        storing: dict[str, Any],
        filter: Strides = (),
        twice: bool = False,
    ) -> None:
        """`loading` and `storing` are fields of the first pass's Ends, and of the last's."""
        length = math.prod(factors)
        loading = loading | ({"reads": "pairs"} if source.in_pairs else {})
        loading["is_padded"] = source.extent < length + (loading.get("reads") == "spectrum")
        loading["is_padded"] |= loading.get("chirps_source", False)
        storing = storing | ({"writes": "pairs"} if target.in_pairs else {})
        storing["is_cropped"] = target.extent < length * (1 + target.in_pairs)
        between = target
        is_exposed = self._job.overlaps and (source.place, target.place) == ("source", "target")
        if len(factors) > 1 and (
            storing["is_cropped"] or target.dtype != self._dtype or is_exposed
        ):
            between = self._scratch("scratch", length)

        for index, factor in enumerate(factors):
            is_first, is_last = index == 0, index == len(factors) - 1
            before, after = source if is_first else between, target if is_last else between
            fused = (loading if is_first else {}) | (storing if is_last else {})
            ends = Ends(before.dtype, after.dtype, len(factors) == 1, **fused)
            weights = filter if is_last else ()
            axes, span = self._batch_axes(before, after, weights), math.prod(factors[:index])
            filter_stride = weights[-1] if weights else 0
            if is_first:
                steps = (length // factor, 1)
                # Positions keep axes from merging, so they are counted only where they are used.
                is_counted = ends.is_padded or ends.reads != "plain"
                for later in range(1, len(factors)):
                    inputs, outputs = math.prod(factors[later + 1 :]), math.prod(factors[:later])
                    axes.append(
                        (
                            factors[later],
                            inputs * before.stride,
                            outputs * after.stride,
                            0,
                            inputs * is_counted,
                        )
                    )
            else:
                steps, done = (span, span), span * factor
                axes.append((length // done, done * before.stride, done * after.stride, 0, 0))
                positions = ceil_div(span, 2) if ends.has_twins else span
                axes.append((positions, before.stride, after.stride, filter_stride, 1))
            batch = self._iterator(axes)
            across = (
                0 < abs(batch.strides[0][0]) < abs(steps[0] * before.stride),
                0 < abs(batch.strides[1][0]) < abs(steps[1] * after.stride),
            )
            config = choose(self._specs, self._dtype, factor, across, span > 1, twice)
            self.plan.passes.append(
                Pass(config, ends, before, after, batch, steps, span, self._length, filter_stride)
            )
