"""A persistent four-step FFT: two passes in one kernel, which meet in an NVIDIA GPU's L2 cache."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.fft import twiddles
from clblas_py.ops.fft.callbacks import (
    LOAD_LANES,
    POST_PROCESS,
    STORE_LANES,
    Callback,
    Callbacks,
    Parameter,
)
from clblas_py.ops.fft.config import with_pitch
from clblas_py.ops.fft.passes import BatchLayout, Pass
from clblas_py.ops.fft.plan import Job, make_plan
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import COMPLEX64, FLOAT32
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import reads, updates, writes
from clblas_py.runtime.programs.program import build, passes_self_check
from clblas_py.runtime.programs.templates import render

LENGTHS = tuple(1 << bits for bits in range(15, 20))  # The ring for 2^20 would outgrow the cache.
REAL_LENGTHS = (1 << 16, 1 << 17)  # For longer ones, two kernels are as fast.
_LEAST_BYTES = 64 << 20  # A smaller batch stays in the cache between two kernels anyway.
_GROUP_SIZE = 256
_LAG_BYTES = 12 << 20  # more than the groups in flight cover, so that they seldom wait
_REAL_LAG_BYTES = 8 << 20
_GROUPS = {16: 4, 32: 2}  # at most, on a multiprocessor, by the points of a work-item

_streaming = functools.partial(
    Callback, "fft/nvidia/callbacks", parameters=(Parameter("reads_ring", "scalar", "bool"),)
)
_LOADS = (_streaming("load_streaming"), LOAD_LANES)
_STORES = (_streaming("store_streaming"), STORE_LANES)


@dataclass(frozen=True)
class PersistentFFT:
    passes: tuple[Pass, Pass]  # for one transform
    groups_per_unit: int
    lag: int  # transforms by which the second pass follows the first
    slots: int

    @property
    def is_real(self) -> bool:
        return self.passes[1].has_partners

    def parameters(self) -> dict[str, object]:
        configs = tuple(step.config for step in self.passes)
        return self.passes[1].specialization()[1] | {
            "configs": configs,
            "first_callbacks": Callbacks(_LOADS, (), _STORES),
            "callbacks": Callbacks(_LOADS, (), _STORES + (POST_PROCESS,) * self.is_real),
            "butterflies": twiddles.butterflies(configs[0].radices + configs[1].radices),
        }

    def run(
        self,
        source: View,
        target: View,
        rows: StridedIterator,
        signs: tuple[int, int],
        scale: float,
    ) -> None:
        """The source is complex: a real one is taken in pairs."""
        device, transforms, (first, second) = target.device, rows.size, self.passes
        ring = pool.empty(device, (self.slots, first.geometry.length), COMPLEX64)
        counters = pool.empty(device, (2 * transforms + 1,), np.dtype(np.uint32))
        elementwise.fill(counters, 0)
        tables = [*first.twiddle_tables(device), *second.twiddle_tables(device)]
        if self.is_real:
            tables.append(reads(twiddles.real_twiddles(device, COMPLEX64, first.geometry.length)))
        build(device, "fft/nvidia/persistent", **self.parameters())["fft"](
            self.groups_per_unit * device.specs.compute_units,
            *(reads(source), writes(target), writes(ring.storage), updates(counters.storage)),
            *(*tables, *map(np.float32, (*signs, scale)), first.geometry, second.geometry),
            *(rows.strides[0][0], rows.strides[1][0], transforms, self.lag, self.slots),
        )

    def __str__(self) -> str:
        first, second = (step.config for step in self.passes)
        return f"source to target, in one persistent kernel: {first}, then {second}"


def source_of(job: Job) -> BatchLayout:
    """A real source is taken as complex numbers, if it is aligned for that."""
    return job.source.paired(may_reinterpret=True) if job.kind == "real" else job.source


def rows_of(job: Job) -> StridedIterator:
    return StridedIterator.over(job.batch, [source_of(job).strides[:-1], job.target.strides[:-1]])


def choose(specs: Specs, job: Job) -> PersistentFFT | None:
    """For whole, dense rows that are evenly spaced, and enough of them."""
    is_real = job.kind == "real"
    lengths = {"complex": LENGTHS, "real": REAL_LENGTHS}.get(job.kind, ())
    if specs.nvidia_sm != 90 or job.length not in lengths:
        return None
    length = job.length // 2 if is_real else job.length
    for layout, extent in ((source_of(job), length), (job.target, length + is_real)):
        if (layout.dtype, layout.extent, layout.stride) != (COMPLEX64, extent, 1):
            return None
    rows = rows_of(job)
    pays = rows.rank == 1 and rows.size * length * COMPLEX64.itemsize >= _LEAST_BYTES
    return for_length(specs, length, is_real) if pays else None


@functools.lru_cache(maxsize=64)
def for_length(specs: Specs, length: int, is_real: bool = False) -> PersistentFFT:
    """`length` counts complex numbers, of which a real transform has half its own length."""
    source = BatchLayout("source", FLOAT32 if is_real else COMPLEX64, (1,), length * (1 + is_real))
    target = BatchLayout("target", COMPLEX64, (1,), length + is_real)
    job = Job("real" if is_real else "complex", (), source.extent, source, target)
    passes = make_plan(specs, job).passes
    configs = [replace(step.config, width=_GROUP_SIZE // step.config.threads) for step in passes]
    by_parts = not is_real and any(config.by_parts for config in configs)
    first, second = (
        replace(step, config=with_pitch(replace(config, by_parts=by_parts), COMPLEX64))
        for step, config in zip(passes, configs, strict=True)
    )
    lag = ceil_div(_REAL_LAG_BYTES if is_real else _LAG_BYTES, length * COMPLEX64.itemsize)
    points = max(16, *(config.points for config in configs))
    return PersistentFFT((first, second), _GROUPS[points], lag, 2 * lag)


@functools.cache
def works(device: Device, fft: PersistentFFT) -> bool:
    """OpenCL doesn't promise that groups can wait for each other, so each driver is tried once."""

    def check() -> bool:
        # Row i holds a spike of height i + 1, and the ring goes round twice.
        length, rows = fft.passes[0].geometry.length, 2 * fft.slots + 1
        spikes = transfers.upload(device, np.arange(1, rows + 1)[:, None], COMPLEX64)
        view = pool.empty(device, (rows, length + fft.is_real), COMPLEX64)
        elementwise.fill(view, 0)
        elementwise.copy(spikes, view.sliced(1, 3, 4))
        pitch = view.strides[:1]
        scale = 0.5 if fft.is_real else 1  # Real-to-complex post-processing doubles its outputs.
        fft.run(view, view, StridedIterator(rows, (rows,), (pitch, pitch)), (1, 1), scale)
        # Real number 6 of twice the length has the same spectrum as complex number 3.
        sample = view.restrided((rows, length // 97), (*pitch, 97))
        spectrum = twiddles.unit_roots(3 * 97 * np.arange(length // 97), length)
        expected = np.outer(np.arange(1, rows + 1), spectrum)
        return np.allclose(transfers.download(elementwise.duplicate(sample)), expected, rtol=1e-5)

    source = render("fft/nvidia/persistent", **fft.parameters())
    return passes_self_check(device, "The persistent FFT", source, check)
