"""FFTs of any length along the last axis of a view. `plan` decides the passes; this runs them."""

import functools
from dataclasses import replace
from typing import Literal

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.fft import relay, roots
from clblas_py.ops.fft.lengths import fast_length as fast_length
from clblas_py.ops.fft.passes import Pass, Place, Port
from clblas_py.ops.fft.plan import Job, Plan, make_plan
from clblas_py.ops.fft.plan import Kind as Kind
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, DType, complex_of, real_of
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import Shape, dense_strides
from clblas_py.runtime.memory.view import Buffer, View
from clblas_py.runtime.programs.arguments import reads, writes
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, passes_self_check, planner
from clblas_py.runtime.programs.templates import render

_LONGEST_HOST_TABLE = 1 << 19  # whose spectrum takes less time than building kernels for it


def transform(
    kind: Kind, source: View, target: View, length: int, inverse: bool, scale: float, start: int = 0
) -> None:
    """Transform the source, cropped or padded, into the outputs from `start` on. They may overlap.

    A "real" transform has length // 2 + 1 outputs, and a "hermitian" one that many inputs.
    """
    given = length // 2 + 1 if kind == "hermitian" else length
    sign = -1 if inverse else 1
    signs = (1 if kind == "real" else sign, sign)
    if kind == "hermitian" and length % 2 == 0:
        signs = (sign, -1)  # as hfft is irfft of the conjugates, the pairs come from an inverse
    if kind == "real" and length % 2 == 0:
        scale /= 2  # untangling doubles
    _execute(kind, _cropped(source, given), target, None, length, start, signs, scale)


def filter_rows(source: View, spectrum: View, target: View, start: int, scale: float) -> None:
    """Transform the padded source, multiply it by the spectrum, and transform it back."""
    length = spectrum.shape[-1]
    spectrum = elementwise.copy_if_overlap(target, spectrum)
    _execute("filter", _cropped(source, length), target, spectrum, length, start, (1, 1), scale)


def describe(device: Device, kind: Kind, dtype: DType, shape: Shape, axis: int, length: int) -> str:
    """The passes for a C-ordered source of that shape."""
    number, batch = complex_of(dtype), shape[:axis] + shape[axis + 1 :]

    def port(place: Place, extent: int, is_real: bool) -> Port:
        strides = dense_strides((*shape[:axis], extent, *shape[axis + 1 :]))
        axis_last = (*strides[:axis], *strides[axis + 1 :], strides[axis])
        return Port(place, real_of(number) if is_real else number, axis_last, extent)

    source = port("source", shape[axis], kind == "real")
    target = port("target", length // 2 + 1 if kind == "real" else length, kind == "hermitian")
    job = Job(kind, batch, length, source, target)
    return str(relay.choose(device.specs, job) or make_plan(_roomy(device.specs), job))


def _cropped(view: View, extent: int) -> View:
    return view.restrided((*view.shape[:-1], min(view.shape[-1], extent)), view.strides)


def _port(place: Place, view: View, first: int = 0) -> Port:
    return Port(place, view.dtype, view.strides, view.shape[-1], first, view.offset % 2 == 0)


def _execute(
    kind: Kind | Literal["filter"],
    source: View,
    target: View,
    spectrum: View | None,
    length: int,
    start: int,
    signs: tuple[int, int],
    scale: float,
) -> None:
    if 0 in target.shape:
        return
    if 0 in source.shape:
        elementwise.fill(target, 0)
        return
    ports = _port("source", source), _port("target", target, start)
    filter_strides = spectrum.strides if spectrum else ()
    job = Job(kind, target.shape[:-1], length, *ports, filter_strides, source.may_overlap(target))
    is_safe = not job.overlaps or source.coincides(target)
    if (
        is_safe
        and (chosen := relay.choose(target.device.specs, job))
        and relay.works(target.device, chosen)
    ):
        chosen.run(source, target, relay.rows_of(job), signs[0], scale)
        return
    planned, kernels = _plan(target.device, job)
    if len(kernels) == 1 and not is_safe:
        _execute(kind, elementwise.duplicate(source), target, spectrum, length, start, signs, scale)
    else:
        _run(planned, kernels, source, target, spectrum, signs, scale)


def _roomy(specs: Specs) -> Specs:
    return replace(specs, local_bytes=specs.static_local_bytes)


def _build(device: Device, step: Pass) -> Kernel:
    template, parameters = step.specialization()
    return build(device, template, **parameters)["fft"]


@planner
def _plan(device: Device, specs: Specs, job: Job) -> tuple[Plan, list[Kernel]]:
    planned, dtype = make_plan(_roomy(specs), job), complex_of(job.target.dtype)
    _require_scratch(device, planned, dtype)
    needed = max(step.config.local_bytes(dtype) for step in planned.passes)
    # Past both limits, the build is refused and the plan is made again for a smaller device.
    if specs.local_bytes < needed <= specs.static_local_bytes and not _large_groups_work(device):
        planned = make_plan(specs, job)
    return planned, [_build(device, step) for step in planned.passes]


def _require_scratch(device: Device, planned: Plan, dtype: DType) -> None:
    """Refuse work that can't fit before seconds go into its kernels or its tables."""
    pool.require(device, *(length * dtype.itemsize for length in planned.scratch.values()))


@functools.cache
def _large_groups_work(device: Device) -> bool:
    """Try, once a driver, a group that spans more local memory than it reports.

    Short transforms, far apart, do that with a kernel that is quick to build. Their pitch is a
    power of two, so they collide if addresses wrap round.
    """
    length, pitch = 16, 256
    rows = device.specs.static_local_bytes // (pitch * COMPLEX64.itemsize)
    port = Port("source", COMPLEX64, (length, 1), length)
    job = Job("complex", (rows,), length, port, port._replace(place="target"))
    (step,) = make_plan(device.specs, job).passes
    step = replace(step, config=replace(step.config, width=rows, pitch=pitch, by_parts=False))

    def check() -> bool:
        # The transform of a root's powers is a single spike.
        spikes = np.arange(1, rows + 1)[:, None] * (np.arange(length) == 3)
        waves = spikes[:, 3:4] * roots.unit_roots(-3 * np.arange(length), length)
        view = transfers.upload(device, waves, COMPLEX64)
        _run(Plan([step]), [_build(device, step)], view, view, None, (1, 1), 1 / length)
        return np.allclose(transfers.download(view), spikes, rtol=0, atol=1e-5 * rows)

    template, parameters = step.specialization()
    source = render(template, **parameters)
    return passes_self_check(device, "An FFT in large local memory", source, check)


@pool.table_cache(8)
def _chirp_tables(device: Device, dtype: DType, length: int, padded: int) -> tuple[Buffer, View]:
    """The chirp with a zero after it, and the spectrum of its conjugate, wrapped round."""
    is_short = padded <= _LONGEST_HOST_TABLE
    wide = COMPLEX128 if device.specs.fp64 and not is_short else dtype  # for the spectrum
    pool.require(device, padded * wide.itemsize, (length if is_short else padded) * wide.itemsize)
    chirp = roots.chirp(length, roots.wider(dtype) if is_short else COMPLEX128)
    wrapped = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    if is_short:
        spectrum = roots.spectrum_of(wrapped)
    else:
        view = transfers.upload(device, wrapped, wide)
        transform("complex", view, view, padded, inverse=False, scale=1)
        spectrum = transfers.download(view)
        del view
    spectrum[1:] = (spectrum[1:] + spectrum[:0:-1]) / 2  # equal, but for errors that average out
    chirp_table = transfers.upload(device, np.append(chirp, 0), dtype)
    return chirp_table.buffer, transfers.upload(device, spectrum, dtype)


def _run(
    planned: Plan,
    kernels: list[Kernel],
    source: View,
    target: View,
    spectrum: View | None,
    signs: tuple[int, int],
    scale: float,
) -> None:
    device, dtype = target.device, complex_of(target.dtype)
    real, chirp = real_of(dtype).type, None
    if planned.chirp:
        _require_scratch(device, planned, dtype)
        chirp, spectrum = _chirp_tables(device, dtype, *planned.chirp)
        scale /= planned.chirp[1]
    views: dict[Place, View] = {"source": source, "target": target}
    views |= {place: pool.empty(device, (n,), dtype) for place, n in planned.scratch.items()}

    # The way back from a filter leaves conjugates, until the last pass that has stages.
    last, conjugates = planned.passes[-1], spectrum is not None
    last_with_stages = planned.passes[-2] if last.ends.reads == "tangled" else last
    for step, kernel in zip(planned.passes, kernels, strict=True):
        config, ends = step.config, step.ends
        before, after = views[step.source.place], views[step.target.place]
        source_sign = signs[0] if step is planned.passes[0] else 1
        target_sign = (signs[1] if step is last else 1) * (
            -1 if conjugates and step is last_with_stages else 1
        )
        untangles = ends.reads in ("spectrum", "tangled") or ends.writes == "untangled"
        outer = (
            roots.outer_roots(device, dtype, step.span, config.stages[0]) if config.turned else None
        )
        half = roots.half_roots(device, dtype, step.length) if untangles else None
        tables = (roots.stage_roots(device, dtype, config.stages), outer, half, chirp)
        kernel(
            ceil_div(step.batch.size, step.group_steps),
            *(reads(_as_read(before, step.source)), writes(_as_read(after, step.target))),
            *([reads(spectrum)] if spectrum else [None, 0]),
            *(None if table is None else reads(table) for table in tables),
            *(real(source_sign), real(target_sign), real(scale if step is last else 1)),
            step.pack(),
        )


def _as_read(view: View, port: Port) -> View:
    """A port may take aligned pairs of reals as complex numbers."""
    if port.dtype == view.dtype:
        return view
    shape = (*view.shape[:-1], port.extent)
    return View(view.device, view.buffer, port.dtype, view.offset // 2, shape, port.strides)
