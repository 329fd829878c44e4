"""FFTs of any length along the last axis of a view, by the persistent kernel or a plan's passes."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from clblas_py.ops import driver_check, elementwise, expressions
from clblas_py.ops.elementwise import Scalar
from clblas_py.ops.expressions import Expression
from clblas_py.ops.fft import bluestein, launch, persistent, twiddles
from clblas_py.ops.fft.callbacks import Callback, applying
from clblas_py.ops.fft.config import pass_lengths
from clblas_py.ops.fft.lengths import fast_length as fast_length
from clblas_py.ops.fft.lengths import is_smooth
from clblas_py.ops.fft.passes import BatchLayout
from clblas_py.ops.fft.plan import Job, make_plan
from clblas_py.ops.fft.plan import Kind as Kind
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import COMPLEX64, DType, complex_of, real_of
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.layout import Shape, dense_strides
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import rehearsal
from clblas_py.runtime.programs.arguments import Argument, reads


class Adapter(NamedTuple):
    """Callbacks that present the source and the target as an FFT's inputs and outputs."""

    loads: tuple[Callback, ...]
    inputs: int
    stores: tuple[Callback, ...]
    outputs: int
    values: tuple[tuple[str, Argument], ...]  # of their parameters, by name
    tables: tuple[tuple[str, twiddles.Progression, int], ...]  # name, powers and their count


class Request(NamedTuple):
    """A transform without its memory."""

    kind: Kind | Literal["filter"]
    length: int
    start: int
    signs: tuple[int, int]
    scale: float
    adapter: Adapter | None = None


def transform(
    kind: Kind,
    source: View,
    target: View,
    length: int,
    inverse: bool,
    scale: float,
    start: int = 0,
    adapter: Adapter | None = None,
) -> None:
    """Transform the source, cropped or padded, into the outputs from `start` on. They may overlap.

    A "real" transform has length // 2 + 1 outputs, and a "hermitian" one that many inputs.
    """
    if adapter is None:
        source = _cropped(source, length // 2 + 1 if kind == "hermitian" else length)
    if 0 in source.shape + target.shape:
        return elementwise.fill(target, 0)
    sign = -1 if inverse else 1
    signs = (1 if kind == "real" else sign, sign)
    if kind == "hermitian" and length % 2 == 0:
        signs = (sign, -1)  # hfft is irfft of the conjugates, so both end as an inverse does.
    if kind == "real" and length % 2 == 0:
        scale /= 2  # Real-to-complex post-processing doubles its outputs.
    request = Request(kind, length, start, signs, scale, adapter)
    Operation(run, (request,), (source,), (target,))()


def filter_rows(source: View, spectrum: View, target: View, start: int, scale: float) -> None:
    """Transform the padded source, multiply it by the spectrum, and transform it back."""
    if 0 in source.shape + target.shape:
        return elementwise.fill(target, 0)
    length = spectrum.shape[-1]
    arrays = {"filter": elementwise.copy_if_overlap(target, spectrum)}
    _execute(
        Request("filter", length, start, (1, 1), scale), _cropped(source, length), target, arrays
    )


def takes_callbacks(request: Request, target: View) -> bool:
    """Whether fusing pays. A CPU's callbacks are not vectorized, and more passes have no use."""
    specs, length = target.device.specs, request.length
    is_dense = target.strides[-1] == 1
    is_simple = not specs.is_cpu and not request.start and is_smooth(length)
    specs = launch.with_static_local_memory(specs)
    return is_simple and len(pass_lengths(specs, complex_of(target.dtype), length, is_dense)) == 1


@rehearsal.built_together
def run(request: Request, inputs: Sequence[Expression], outputs: Sequence[View]) -> None:
    """The source may be an expression. A second one maps each output before it is stored."""
    fused: dict[str, tuple[Callback]] = {}
    operands: dict[str, Scalar] = {}
    for name, expression in zip(("input", "output"), inputs, strict=False):
        if not isinstance(expression, View):
            inlined, taken = expressions.inline(name, expression)
            fused[name], operands = (applying(inlined),), operands | taken
    source = max(expressions.views(inputs[:1]), key=lambda view: all(view.strides))
    _execute(request, source, outputs[0], operands, fused)


def describe(device: Device, kind: Kind, dtype: DType, shape: Shape, axis: int, length: int) -> str:
    """The passes for a C-ordered source of that shape."""
    number, batch = complex_of(dtype), shape[:axis] + shape[axis + 1 :]

    def layout(place: str, extent: int, is_real: bool) -> BatchLayout:
        strides = dense_strides((*shape[:axis], extent, *shape[axis + 1 :]))
        axis_last = (*strides[:axis], *strides[axis + 1 :], strides[axis])
        return BatchLayout(place, real_of(number) if is_real else number, axis_last, extent)

    source = layout("source", shape[axis], kind == "real")
    target = layout("target", length // 2 + 1 if kind == "real" else length, kind == "hermitian")
    job = Job(kind, batch, length, source, target)
    chosen = persistent.choose(device.specs, job)
    return str(chosen or make_plan(launch.with_static_local_memory(device.specs), job))


def check_driver(device: Device) -> None:
    def is_right() -> bool:
        length = 60  # On a GPU it has staged rows, several radices and an exchange.
        signals = driver_check.integers(9, length) + 1j * driver_check.integers(length, 9).T
        view = transfers.upload(device, np.ascontiguousarray(signals), COMPLEX64)
        _fft_in_place(view)
        expected = signals @ twiddles.unit_roots(np.outer(range(length), range(length)), length)
        error = np.linalg.norm(transfers.download(view) - expected) / np.linalg.norm(expected)
        return bool(error <= driver_check.EPSILON * np.log2(length))

    driver_check.require(device, "FFT", is_right)


def _cropped(view: View, extent: int) -> View:
    return view.restrided((*view.shape[:-1], min(view.shape[-1], extent)), view.strides)


def _fft_in_place(view: View) -> None:
    transform("complex", view, view, view.shape[-1], inverse=False, scale=1)


def _execute(
    request: Request,
    source: View,
    target: View,
    operands: Mapping[str, Scalar],
    fused: Mapping[str, tuple[Callback]] | None = None,
) -> None:
    """The operands are those of the callbacks, by name."""
    kind, length, start, signs, scale, adapter = request
    device, overlaps = target.device, source.may_overlap(target)
    layouts = (
        BatchLayout.of("source", source)._replace(fused=(fused or {}).get("input", ())),
        BatchLayout.of("target", target, start)._replace(fused=(fused or {}).get("output", ())),
    )
    arrays = {name: x for name, x in operands.items() if isinstance(x, View)}
    values: dict[str, Argument] = {
        name: reads(x) if isinstance(x, View) else x for name, x in operands.items()
    }
    if adapter:
        layouts = (
            layouts[0]._replace(extent=adapter.inputs, adapter=adapter.loads),
            layouts[1]._replace(extent=adapter.outputs, adapter=adapter.stores),
        )
        values |= adapter.values
    array_layouts = tuple(BatchLayout.of(name, view) for name, view in arrays.items())
    job = Job(kind, target.shape[:-1], length, *layouts, array_layouts, overlaps)
    is_safe = not overlaps or source.coincides(target)
    chosen = persistent.choose(device.specs, job) if is_safe and not fused else None
    if chosen and persistent.works(device, chosen):
        check_driver(device)
        numbers = persistent.source_of(job).view({"source": source})
        chosen.run(numbers, target, persistent.rows_of(job), signs, scale)
        return
    plan, kernels = launch.prepare(device, job)
    if len(kernels) == 1 and not is_safe:
        copy = elementwise.duplicate(source)
        _execute(request, copy, target, operands)
        return
    check_driver(device)
    if rehearsal.current():  # The tables would take long.
        return
    dtype, tables = complex_of(target.dtype), adapter.tables if adapter else ()
    if plan.chirp or tables:
        launch.require_scratch(device, plan, dtype)
    for name, powers, count in tables:
        values[name] = reads(twiddles.progression(device, dtype, powers, count))
    if plan.chirp:
        chirp, spectrum = bluestein.tables(device, dtype, *plan.chirp, _fft_in_place)
        values |= {"chirp": reads(chirp), "filter": reads(spectrum)}
        scale /= plan.chirp[1]
    launch.run(plan, kernels, source, target, values, signs, scale)
