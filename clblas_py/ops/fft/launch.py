"""Building the kernels of a plan that fits the device, and launching them."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clblas_py.ops.fft.callbacks import POST_PROCESS_ON_LOAD
from clblas_py.ops.fft.passes import BatchLayout, Pass
from clblas_py.ops.fft.plan import Job, Plan, make_plan
from clblas_py.ops.fft.twiddles import unit_roots
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import COMPLEX64, DType, complex_of, real_of
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, passes_self_check, planner
from clblas_py.runtime.programs.templates import render


def with_static_local_memory(specs: Specs) -> Specs:
    return replace(specs, local_bytes=specs.static_local_bytes)


@planner
def prepare(device: Device, specs: Specs, job: Job) -> tuple[Plan, list[Kernel]]:
    plan, dtype = make_plan(with_static_local_memory(specs), job), complex_of(job.target.dtype)
    require_scratch(device, plan, dtype)
    needed = max(step.config.local_bytes(dtype) for step in plan.passes)
    # Past both limits, the build is refused and the plan is made again for a smaller device.
    if specs.local_bytes < needed <= specs.static_local_bytes and not _large_groups_work(device):
        plan = make_plan(specs, job)
    return plan, [_build(device, step) for step in plan.passes]


def require_scratch(device: Device, plan: Plan, dtype: DType) -> None:
    """Refuse work that can't fit before seconds go into its kernels or its tables."""
    pool.require(device, *(length * dtype.itemsize for length in plan.scratch.values()))


def run(
    plan: Plan,
    kernels: list[Kernel],
    source: View,
    target: View,
    values: Mapping[str, Argument],
    signs: tuple[int, int],
    scale: float,
) -> None:
    """`values` has the callbacks' tables and arrays by name. A sign of -1 conjugates."""
    device, dtype = target.device, complex_of(target.dtype)
    views = {place: pool.empty(device, (n,), dtype) for place, n in plan.scratch.items()}
    views |= {"source": source, "target": target}
    real, first, last = real_of(dtype).type, plan.passes[0], plan.passes[-1]
    # The filter conjugates its products, so the last pass that has stages must conjugate again.
    is_filtered = "filter" in values
    restoring = last
    if is_filtered and POST_PROCESS_ON_LOAD in last.callbacks.loads:
        restoring = plan.passes[-2]
    for step, kernel in zip(plan.passes, kernels, strict=True):
        sign = signs[1] if step is last else 1
        scalars = {
            "source_sign": real(signs[0] if step is first else 1),
            "target_sign": real(-sign if is_filtered and step is restoring else sign),
            "scale": real(scale if step is last else 1),
        }
        kernel(step.groups, *step.arguments(views, {**values, **scalars}))


def _build(device: Device, step: Pass) -> Kernel:
    template, parameters = step.specialization()
    return build(device, template, **parameters)["fft"]


@functools.cache
def _large_groups_work(device: Device) -> bool:
    """Try, once a driver, a group that spans more local memory than it reports.

    Short transforms, far apart, do that with a kernel that is quick to build. Their pitch is a
    power of two, so they collide if addresses wrap round.
    """
    length, pitch = 16, 256
    rows = device.specs.static_local_bytes // (pitch * COMPLEX64.itemsize)
    layout = BatchLayout("source", COMPLEX64, (length, 1), length)
    job = Job("complex", (rows,), length, layout, layout._replace(place="target"))
    (step,) = make_plan(device.specs, job).passes
    step = replace(step, config=replace(step.config, width=rows, pitch=pitch, by_parts=False))

    def check() -> bool:
        # The transform of the powers of a root of unity is a single spike.
        spikes = np.arange(1, rows + 1)[:, None] * (np.arange(length) == 3)
        waves = spikes[:, 3:4] * unit_roots(-3 * np.arange(length), length)
        view = transfers.upload(device, waves, COMPLEX64)
        run(Plan([step]), [_build(device, step)], view, view, {}, (1, 1), 1 / length)
        return np.allclose(transfers.download(view), spikes, rtol=0, atol=1e-5 * rows)

    template, parameters = step.specialization()
    source = render(template, **parameters)
    return passes_self_check(device, "An FFT in large local memory", source, check)
