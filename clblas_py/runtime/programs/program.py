"""Building rendered templates, and launching their kernels."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import pyopencl as cl

from clblas_py.runtime.devices.device import Connection, Device, build_lock
from clblas_py.runtime.devices.proofs import prove
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.devices.waiting import mark, wait_for
from clblas_py.runtime.errors import DeviceError, KernelTooLarge, WrongResult
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.view import Buffer, Shape
from clblas_py.runtime.programs import record
from clblas_py.runtime.programs.compiler import compile_source, kernel_names
from clblas_py.runtime.programs.templates import render

Argument = Buffer | int | bytes | np.generic | None

_LAUNCHES_PER_CHECKPOINT = 1024


class Launcher:
    """A kernel of a built program. It may be launched from several threads."""

    def __init__(self, device: Device, program: cl.Program, name: str, source: str) -> None:
        self.name = name
        self.source = source
        self._device = device
        self._kernel: Any = cl.Kernel(program, name)
        self._typed = False
        self._repeated: object = None  # the `places` of the launch whose arguments it still holds
        info = cl.kernel_work_group_info
        query: Callable[[Any], Any] = functools.partial(
            self._kernel.get_work_group_info, device=device.handle
        )
        self._required_group: Shape = tuple(query(info.COMPILE_WORK_GROUP_SIZE))  # or zeros
        self._largest_group: int = query(info.WORK_GROUP_SIZE)
        self._local_bytes: int = query(info.LOCAL_MEM_SIZE)

    def _enqueue(
        self,
        size: Shape,
        group: Shape | None,
        arguments: Sequence[object],
        repeated: record.Launch | None = None,
    ) -> None:
        connection = self._device.connect()
        with connection.lock:
            if not self._typed:  # declared types make a launch several times cheaper
                self._kernel.set_scalar_arg_dtypes([_declared_type(value) for value in arguments])
                self._typed = True
            try:
                if repeated and repeated.places is self._repeated:  # only its buffers have changed
                    for place, _ in repeated.places:
                        self._kernel.set_arg(place, arguments[place])
                    cl.enqueue_nd_range_kernel(connection.queue, self._kernel, size, group)
                else:
                    self._repeated = None
                    self._kernel(connection.queue, size, group, *arguments)
                    self._repeated = repeated and repeated.places
            except cl.Error as error:
                raise self._explain(error, size, group) from error
        connection.launches += 1
        if connection.launches % _LAUNCHES_PER_CHECKPOINT == 0:
            _keep_pace(connection)

    def _explain(self, error: cl.Error, size: Shape, group: Shape | None) -> Exception:
        """What to raise for a launch that the driver refused."""
        return self._device.connect().errors.translate(error)


def _keep_pace(connection: Connection) -> None:
    """Queued commands take memory, so the host may run only so far ahead."""
    earlier, connection.checkpoint = connection.checkpoint, mark(connection)
    if earlier is not None:
        wait_for(earlier, connection)


class Kernel(Launcher):
    """A kernel whose source fixes its work-group size."""

    def __init__(self, device: Device, program: cl.Program, name: str, source: str) -> None:
        super().__init__(device, program, name, source)
        self._group = self._required_group[:1]
        # NVIDIA's driver understates both limits, and its compiler enforces the true ones.
        if not device.specs.nvidia_sm and (
            self._group[0] > self._largest_group or self._local_bytes > device.handle.local_mem_size
        ):
            raise KernelTooLarge(f"{device.name} can't run {name} in groups of {self._group[0]}.")

    def __call__(self, groups: int, *arguments: Argument) -> None:
        """Queue `groups` work-groups. An `int` is passed as a `long`, and `bytes` as a struct."""
        if (recorded := record.active.get()) is not None:
            recorded.note_launch(self, groups, arguments)
        self._enqueue((groups * self._group[0],), self._group, arguments)

    def repeat(self, launch: record.Launch, arguments: Sequence[Argument]) -> None:
        """Queue a recorded launch again, with other buffers in its places."""
        self._enqueue((launch.groups * self._group[0],), self._group, arguments, launch)


def _declared_type(argument: object) -> Any:
    if isinstance(argument, bytes | np.generic):
        return np.void
    return np.int64 if isinstance(argument, int) else None


def build(device: Device, template: str, **parameters: object) -> dict[str, Kernel]:
    """The kernels of a template, specialized by hashable parameters and built once."""
    with build_lock:
        return _specialize(device, template, **parameters)


@functools.lru_cache(maxsize=512)
def _specialize(device: Device, template: str, **parameters: object) -> dict[str, Kernel]:
    source = render(template, **parameters)
    try:
        program = compile_source(device, source)
        return {name: Kernel(device, program, name, source) for name in kernel_names(program)}
    except cl.Error as error:
        device.synchronize()  # raises if the cause is an earlier kernel's fault
        raise DeviceError(
            f"{device.driver} failed to build {template} for {device.name}. "
            f"Update the driver, or choose another device.\n{error}"
        ) from error


@contextlib.contextmanager
def recording_sources() -> Iterator[dict[str, None]]:
    """Afterwards, the keys are the sources of the kernels that this thread launched, in order."""
    sources: dict[str, None] = {}
    with record.tracing() as recorded:
        yield sources
    sources.update(dict.fromkeys(launch.kernel.source for launch in recorded.launches))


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

    @functools.lru_cache(maxsize=256)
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


def forget_with_plans(erase: Callable[[], None]) -> None:
    """Enter a cache that depends on the choice of kernels."""
    _plan_erasers.append(erase)


def forget_plans() -> None:
    """Make every planner choose anew, after a device's specs have changed. Builds are kept."""
    for erase in _plan_erasers:
        erase()


def self_check(device: Device, source: str, is_right: Callable[[], bool]) -> None:
    """Raise a `DeviceError` unless kernels build and are right. A driver is tried only once."""

    def check() -> None:
        if not is_right():
            raise WrongResult("its result is wrong")

    with record.tracing(), pool.unlimited():  # the check is no part of the call that needed it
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
