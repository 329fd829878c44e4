"""A persistent four-step FFT: two passes in one kernel, which meet in an NVIDIA GPU's L2 cache."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.fft import twiddles
from clblas_py.ops.fft.callbacks import LOAD_LANES, STORE_LANES, Callback, Callbacks, Parameter
from clblas_py.ops.fft.config import with_pitch
from clblas_py.ops.fft.passes import Layout, Pass
from clblas_py.ops.fft.plan import Job, make_plan
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import COMPLEX64
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.program import build, passes_self_check
from clblas_py.runtime.programs.templates import render

LENGTHS = tuple(1 << bits for bits in range(15, 20))  # The ring for 2^20 would outgrow the cache.
_LEAST_BYTES = 64 << 20  # A smaller batch stays in the cache between two kernels anyway.
_GROUP_SIZE = 256
_LAG_BYTES = 12 << 20  # more than the groups in flight cover, so that they seldom wait
_GROUPS = {16: 4, 32: 2}  # on a multiprocessor, by the points of a work-item

_streaming = functools.partial(
    Callback, "fft/nvidia/callbacks", parameters=(Parameter("reads_ring", "scalar", "bool"),)
)
_CALLBACKS = Callbacks(
    (_streaming("load_streaming"), LOAD_LANES), (), (_streaming("store_streaming"), STORE_LANES)
)


@dataclass(frozen=True)
class PersistentFFT:
    passes: tuple[Pass, Pass]  # for one transform
    groups_per_unit: int
    lag: int  # transforms by which the second pass follows the first
    slots: int

    def parameters(self) -> dict[str, object]:
        configs = tuple(step.config for step in self.passes)
        return self.passes[1].specialization()[1] | {
            "configs": configs,
            "callbacks": _CALLBACKS,
            "registers": 256 // self.groups_per_unit // 8 * 8,
            "butterflies": twiddles.butterflies(configs[0].radices + configs[1].radices),
        }

    def run(
        self, source: View, target: View, rows: StridedIterator, sign: int, scale: float
    ) -> None:
        device, transforms, (first, second) = target.device, rows.size, self.passes
        ring = pool.empty(device, (self.slots, first.geometry.length), COMPLEX64)
        counters = pool.empty(device, (2 * transforms + 1,), np.dtype(np.uint32))
        elementwise.fill(counters, 0)
        build(device, "fft/nvidia/persistent", **self.parameters())["fft"](
            self.groups_per_unit * device.specs.compute_units,
            *(reads(source), writes(target), writes(ring.buffer), updates(counters.buffer)),
            *(*first.twiddle_tables(device), *second.twiddle_tables(device)),
            *(np.float32(sign), np.float32(scale), first.geometry, second.geometry),
            *(rows.strides[0][0], rows.strides[1][0], transforms, self.lag, self.slots),
        )

    def __str__(self) -> str:
        first, second = (step.config for step in self.passes)
        return f"source to target, in one persistent kernel: {first}, then {second}"


def rows_of(job: Job) -> StridedIterator:
    return StridedIterator.over(job.batch, [job.source.strides[:-1], job.target.strides[:-1]])


def choose(specs: Specs, job: Job) -> PersistentFFT | None:
    """For whole, dense rows that are evenly spaced, and enough of them."""
    if specs.nvidia_sm != 90 or job.kind != "complex" or job.length not in LENGTHS:
        return None
    for layout in (job.source, job.target):
        if (layout.dtype, layout.extent, layout.stride) != (COMPLEX64, job.length, 1):
            return None
    rows = rows_of(job)
    pays = rows.rank == 1 and rows.size * job.length * COMPLEX64.itemsize >= _LEAST_BYTES
    return for_length(specs, job.length) if pays else None


@functools.lru_cache(maxsize=64)
def for_length(specs: Specs, length: int) -> PersistentFFT:
    source, target = (Layout(place, COMPLEX64, (1,), length) for place in ("source", "target"))
    passes = make_plan(specs, Job("complex", (), length, source, target)).passes
    configs = [replace(step.config, width=_GROUP_SIZE // step.config.threads) for step in passes]
    by_parts = any(config.by_parts for config in configs)
    first, second = (
        replace(step, config=with_pitch(replace(config, by_parts=by_parts), COMPLEX64))
        for step, config in zip(passes, configs, strict=True)
    )
    lag = ceil_div(_LAG_BYTES, length * COMPLEX64.itemsize)
    points = max(16, *(config.points for config in configs))
    return PersistentFFT((first, second), _GROUPS[points], lag, 2 * lag)


@functools.cache
def works(device: Device, fft: PersistentFFT) -> bool:
    """OpenCL doesn't promise that groups can wait for each other, so each driver is tried once."""

    def check() -> bool:
        # Row i holds a spike of height i + 1, and the ring goes round twice.
        length, rows = fft.passes[0].geometry.length, 2 * fft.slots + 1
        spikes = transfers.upload(device, np.arange(1, rows + 1)[:, None], COMPLEX64)
        view = pool.empty(device, (rows, length), COMPLEX64)
        elementwise.fill(view, 0)
        elementwise.copy(spikes, view.sliced(1, 3, 4))
        fft.run(view, view, StridedIterator(rows, (rows,), ((length,), (length,))), 1, 1)
        sample = view.restrided((rows, length // 97), (length, 97))
        spectrum = twiddles.unit_roots(3 * 97 * np.arange(length // 97), length)
        expected = np.outer(np.arange(1, rows + 1), spectrum)
        return np.allclose(transfers.download(elementwise.duplicate(sample)), expected, rtol=1e-5)

    source = render("fft/nvidia/persistent", **fft.parameters())
    return passes_self_check(device, "The persistent FFT", source, check)
