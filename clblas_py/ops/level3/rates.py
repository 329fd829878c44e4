"""Whether a GPU makes a float64 product sooner from int8 ones. Its two rates are measured once."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clblas_py.ops.level3 import int8, tiled
from clblas_py.ops.level3.formats import DOUBLE
from clblas_py.ops.level3.problem import Multiply, OperandLayout, Problem, arguments
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.devices.waiting import drain
from clblas_py.runtime.disk import cache_entry, write_atomically
from clblas_py.runtime.dtypes import FLOAT64, parts_of, real_of
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.programs import rehearsal
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.program import apart_from_the_call, planner

SIDE = 1024  # of the products that are timed
_LEAST_SECONDS = 0.005  # of a timing
_LEAST_PRODUCTS = 1 << 27  # Fewer don't repay the builds.
_LEAST_GAIN = 1.5  # Data that the guard refuses takes both times.
_LAUNCHES_SECONDS = 3e-5
# Converting a real of A, B or C takes as long as so many of the micro-kernel's multiply-adds.
_CONVERSION = {"hopper": 12_000, "ampere": 10_000, "dot": 2000}


class Rates(NamedTuple):
    """Multiply-adds a second."""

    float64: float
    int8: float


def may_gain(specs: Specs, problem: Problem) -> bool:
    """Whether the rates are worth knowing. With tensor cores for float64, the gain is too small."""
    products = problem.batch_size * problem.m * problem.n * problem.k * parts_of(problem.dtype) ** 2
    is_large = real_of(problem.dtype) == FLOAT64 and products >= _LEAST_PRODUCTS
    return is_large and specs.kind == "gpu" and not DOUBLE.pays_on(specs)


def seconds(config: int8.Config, problem: Problem, rates: Rates) -> tuple[float, float]:
    """The time of a product in float64, and from int8."""
    parts, count = parts_of(problem.dtype), problem.batch_size
    m, n, k = config.plane_sides(problem.dtype, problem.m, problem.n, problem.k)
    native = count * problem.m * problem.n * problem.k * parts**2 / rates.float64
    products = int8.PLANES * m * n * k
    if problem.is_triangular:  # Only a real triangle of C halves the planes' work.
        native /= 2
        products //= 2 if problem.triangle and parts == 1 else 1
    conversions = _CONVERSION[config.micro.micro_kernel] * ((m + n) * k + m * n)
    return native, count * (products + conversions) / rates.int8 + _LAUNCHES_SECONDS


def favour_int8(
    device: Device, specs: Specs, problem: Problem, refused: tuple[int8.Config, ...] = ()
) -> bool:
    """The best micro-kernel that passes its check decides."""
    config = int8.choose(specs, problem, refused) if may_gain(specs, problem) else None
    # A rehearsal may be of a size that the program never reaches, so it measures nothing.
    if not config or (rehearsal.current() and not os.path.exists(_record_of(device, config.micro))):
        return False
    if not (rates := rates_of(device, config)):
        return favour_int8(device, specs, problem, (*refused, config))
    native, emulated = seconds(config, problem, rates)
    return native >= _LEAST_GAIN * emulated


@functools.cache
def rates_of(device: Device, config: int8.Config) -> Rates | None:
    """None for a faulty kernel. They are kept on disk, so every process makes the same choices."""
    record = _record_of(device, config.micro)
    with contextlib.suppress(OSError, TypeError, ValueError):  # A damaged record counts as none.
        rates = Rates(*map(float, record.read_text().split()))
        if all(0 < rate < math.inf for rate in rates):
            return rates
    if not int8.works(device, config):
        return None
    with apart_from_the_call():
        rates = _measure(device, replace(config, room=1 << 31))
    with contextlib.suppress(OSError):
        write_atomically(record, " ".join(map(str, rates)).encode())
    return rates


def _record_of(device: Device, micro: int8.MicroKernel) -> Path:
    return cache_entry("rates", f"{device.identity}{micro}")


@planner
def _plain_kernel(device: Device, specs: Specs, problem: Problem) -> Multiply:
    return tiled.choose(specs, problem).prepare(device, problem)


def _measure(device: Device, config: int8.Config) -> Rates:
    layout, one = OperandLayout((SIDE, 1)), np.float64(1)
    problem = Problem((), SIDE, SIDE, SIDE, FLOAT64, FLOAT64, layout, layout, (SIDE, 1))
    planes = config.planes_of(problem, next(config.blocks(problem)))
    sizes = ((planes.m + planes.n) * planes.k, planes.m * planes.n)
    data = (np.full(int8.PLANES * size // 8, math.pi) for size in sizes)
    a, c = (transfers.upload(device, x, FLOAT64) for x in data)

    native = _plain_kernel(device, problem)
    native_arguments = arguments(problem.as_struct(), one, a, a, 0 * one, c)
    on_planes = config.prepare_planes(device, planes)
    plane_arguments = (updates(c.storage), np.int32(0), np.int32(0), reads(a.storage))
    return Rates(
        SIDE**3 / _time(device, lambda: native(native_arguments)),
        int8.PLANES * sizes[1] * planes.k / _time(device, lambda: on_planes(plane_arguments)),
    )


def _time(device: Device, launch: Callable[[], None]) -> float:
    """The best of a few rounds. The first tells how many launches make a round long enough."""
    best, count = math.inf, 1
    for _ in range(4):
        drain(device.connect())
        start = time.perf_counter()
        for _ in range(count):
            launch()
        drain(device.connect())
        best = min(best, (time.perf_counter() - start) / count)
        count = math.ceil(_LEAST_SECONDS / best)
    return best
