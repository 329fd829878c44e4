"""Building templates into kernels, and caching the plans that choose them."""

import functools
import warnings
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, cast

import pyopencl as cl

from clblas_py.runtime import dry_run
from clblas_py.runtime.devices import index_reports
from clblas_py.runtime.devices.device import Device, build_lock
from clblas_py.runtime.devices.proofs import prove
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.devices.waiting import drain
from clblas_py.runtime.errors import DeviceError, KernelTooLarge, WrongResult
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs import builder, notice
from clblas_py.runtime.programs.compiler import compile_source, kernel_names
from clblas_py.runtime.programs.launch import Kernel, recording_sources
from clblas_py.runtime.programs.templates import render


def build(device: Device, template: str, **parameters: object) -> dict[str, Kernel]:
    """The kernels of a template, specialized by hashable parameters and built once."""
    return _specialize(device, template, **parameters)


@functools.lru_cache(maxsize=512)
def _specialize(device: Device, template: str, **parameters: object) -> dict[str, Kernel]:
    builder.require_permission()
    source = render(template, **parameters)
    with notice.while_building(device), build_lock:  # Another thread may be building the same.
        return _compile(device, template, source)


@functools.lru_cache(maxsize=512)
def _compile(device: Device, template: str, source: str) -> dict[str, Kernel]:
    try:
        program = compile_source(device, source)
        return {name: Kernel(device, program, name, source) for name in kernel_names(program)}
    except cl.Error as error:
        drain(device.connect())  # raises if the cause is an earlier kernel's fault
        raise DeviceError(
            f"{device.driver} failed to build {template} for {device.name}. "
            f"Update the driver, or choose another device.\n{error}"
        ) from error


Problem = ParamSpec("Problem")
Plan = TypeVar("Plan")

_plan_erasers: list[Callable[[], None]] = []


def planner(
    plan: Callable[Concatenate[Device, Specs, Problem], Plan],
) -> Callable[Concatenate[Device, Problem], Plan]:
    """Cache a function that chooses and builds kernels for a problem.

    A kernel's own limits are known only once it is built. If it is too large, the function is
    called again with the specs of a smaller device.
    """

    @functools.lru_cache(maxsize=4096)
    def planned(device: Device, /, *args: Problem.args, **kwargs: Problem.kwargs) -> Plan:
        specs = device.specs
        while True:
            try:
                return plan(device, specs, *args, **kwargs)
            except KernelTooLarge:
                if specs.group_size <= 16:
                    raise
                specs = specs.halved()

    forget_with_plans(planned.cache_clear)
    return cast("Callable[Concatenate[Device, Problem], Plan]", planned)


def forget_with_plans(erase: Callable[[], None]) -> Callable[[], None]:
    """Enter a cache that depends on the choice of kernels."""
    _plan_erasers.append(erase)
    return erase


def forget_plans() -> None:
    """Make every planner choose anew, after a device's specs have changed. Builds are kept."""
    for erase in _plan_erasers:
        erase()


def self_check(device: Device, source: str, is_right: Callable[[], bool]) -> None:
    """Raise a `DeviceError` unless kernels build and are right. A driver is tried only once."""

    def check() -> None:
        if not is_right():
            raise WrongResult("its result is wrong")

    # The check is no part of the call that needed it.
    with (
        dry_run.inside(None),
        recording_sources(),
        pool.unlimited(),
        index_reports.postponed(),
        builder.building(True),
    ):
        prove(f"{device.identity} runs {source}", check)


def passes_self_check(device: Device, feature: str, source: str, check: Callable[[], bool]) -> bool:
    """Whether a kernel that relies on more than its driver promises builds and is right."""
    try:
        self_check(device, source, check)
    except DeviceError as error:
        message = f"{feature} failed its check on {device.name}; using another kernel: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return False
    return True
