"""Building users' OpenCL C, and launching its kernels over ranges of their choice."""

import functools
import math
import operator
import re
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from clblas_py.runtime.devices.device import Device, build_lock
from clblas_py.runtime.devices.waiting import drain
from clblas_py.runtime.errors import DeviceError, KernelError, KernelTooLarge
from clblas_py.runtime.memory.images import Picture
from clblas_py.runtime.memory.layout import Shape
from clblas_py.runtime.programs import builder, notice
from clblas_py.runtime.programs.arguments import Argument
from clblas_py.runtime.programs.compiler import compile_with_signatures, kernel_names
from clblas_py.runtime.programs.launch import Enqueue, Launcher
from clblas_py.runtime.programs.signature import Parameter, parameters_of

_RANGE_REFUSALS = (
    cl.status_code.INVALID_GLOBAL_WORK_SIZE,
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.OUT_OF_RESOURCES,  # how NVIDIA's driver says that a group lacks registers
)
_MOST_CPU_GROUPS = 1 << 32  # PoCL counts them in 32 bits, and crashes beyond
# What pyopencl puts before and after the compiler's log.
_AROUND_LOG = re.compile(r"\A.*?Build on <[^\n]*>:\n|\n\(options: .*\Z", re.DOTALL)
_LINE_DIRECTIVE = re.compile(r'\s*#\s*line\s+(\d+)(?:\s+"(.*)")?')


class UserKernel(Launcher):
    """A kernel whose range and groups are chosen at each launch."""

    def __init__(self, device: Device, program: cl.Program, name: str, source: str) -> None:
        super().__init__(device, program, name, source)
        self._sound_groups: set[Shape | None] = set()

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        try:
            return parameters_of(self._kernel, self.source)
        except cl.Error as error:
            raise DeviceError(
                f"{self.device.driver} doesn't tell the parameters of {self.name} ({error}). "
                "Update the driver, or choose another device."
            ) from error

    def launch(self, size: Shape, group: Shape | None, arguments: Sequence[Argument]) -> None:
        """Queue `size` work-items in all.

        An argument that is an `int`, a pointer or neither at the first launch must stay so.
        """
        if 0 in size:
            return
        if self._required_group[0]:
            group = self._as_required(size, group)
        if group not in self._sound_groups:
            self.require_local_memory()
            if group is not None:
                self._require_runnable(group)
            self._sound_groups.add(group)
        if group is not None and any(map(operator.mod, size, group)):
            whole = tuple(n + -n % step for n, step in zip(size, group, strict=True))
            raise ValueError(
                f"{self.name}: group {_show(group)} doesn't divide size {_show(size)}. Round the "
                f"size up to {_show(whole)}, and have the kernel skip the extra work-items."
            )
        if self.device.specs.is_cpu and math.prod(size) >= _MOST_CPU_GROUPS:
            group = group or (math.gcd(size[0], 64), 1, 1)[: len(size)]
            if math.prod(size) // math.prod(group) >= _MOST_CPU_GROUPS:
                raise ValueError(
                    f"{self.name}: size {_show(size)} in groups of {_show(group)} is 2**32 groups "
                    f"or more, which {self.device.name} can't count. Use larger groups."
                )
        self._launch(size, group, arguments)

    def _over(self, size: Shape, group: Shape | None) -> Enqueue:
        enqueue, connection = super()._over(size, group), self.device.connect()

        def with_images(values: Sequence[Any], *others: Any) -> None:
            made = [x.as_image(self.name) if type(x) is Picture else x for x in values]
            enqueue(made, *others)

        def with_report(values: Sequence[Any], *others: Any) -> None:
            try:
                enqueue(values, *others)
            finally:
                if values[-1] is connection.index_report.buffer:
                    with connection.lock:
                        connection.index_report.is_due = True

        if "global py_report_t *report)" in self.source:
            return with_report
        return with_images if re.search(r"\bimage[23]d_t\b", self.source) else enqueue

    def _explain(self, error: cl.Error, size: Shape, group: Shape | None) -> Exception:
        if error.code == cl.status_code.INVALID_ARG_SIZE:
            return TypeError(f"{self.name}: an argument has the wrong size: {error}")
        if error.code not in _RANGE_REFUSALS:
            return super()._explain(error, size, group)
        drain(self.device.connect())  # raises if the cause is an earlier kernel's fault
        groups = f" in groups of {_show(group)}" if group else ""
        return ValueError(
            f"{self.name}: {self.device.name} can't run size {_show(size)}{groups} ({error}). "
            f"It promises this kernel groups of up to {self._largest_group} work-items."
        )

    def _as_required(self, size: Shape, group: Shape | None) -> Shape:
        required = self._required_group[: len(size)]
        if math.prod(required) != math.prod(self._required_group) or group not in (None, required):
            got = f"group {_show(group)}" if group else f"size {_show(size)}"
            raise ValueError(
                f"{self.name}: the source has reqd_work_group_size{self._required_group}, got {got}"
            )
        return required

    def _require_runnable(self, group: Shape) -> None:
        device = self.device
        largest = device.specs.max_group_size
        if not device.specs.nvidia_sm:  # whose driver understates it, and refuses what can't run
            largest = min(largest, self._largest_group)
        if math.prod(group) > largest:
            raise ValueError(
                f"{self.name}: group {_show(group)} has {math.prod(group)} work-items, but "
                f"{device.name} runs this kernel in groups of at most {largest}"
            )
        limits = tuple(device.handle.max_work_item_sizes[: len(group)])
        if any(map(operator.gt, group, limits)):
            raise ValueError(
                f"{self.name}: group {group} is beyond {limits}, "
                f"the most that {device.name} runs along each dimension"
            )

    def require_local_memory(self, argument_bytes: int = 0) -> None:
        """Check that the kernel's own local arrays fit, with those of its arguments."""
        specs, needed = self.device.specs, self._local_bytes + argument_bytes
        limit = specs.local_bytes if argument_bytes else specs.static_local_bytes
        if needed > limit:
            raise KernelTooLarge(
                f"{self.name} needs {needed:,} bytes of local memory, but "
                f"{self.device.name} has {limit:,}. Make its local arrays smaller."
            )


def _show(extents: Shape) -> str:
    return str(extents[0] if len(extents) == 1 else extents)


@functools.lru_cache(maxsize=512)
def build_user_program(device: Device, source: str) -> dict[str, UserKernel]:
    """The kernels of a source, built once. An error is a `KernelError` with the compiler's log."""
    try:
        with notice.while_building(device), build_lock, builder.counted():
            program = compile_with_signatures(device, source)
        return {name: UserKernel(device, program, name, source) for name in kernel_names(program)}
    except cl.Error as error:
        drain(device.connect())  # raises if the cause is an earlier kernel's fault
        log = _AROUND_LOG.sub("", str(error)).strip()
        # The logs of Oclgrind and NVIDIA ignore #line.
        log = re.sub(
            r"(?:\binput\.cl|<kernel>):(\d+)", lambda place: _place_of(source, int(place[1])), log
        )
        raise KernelError(f"The kernel doesn't compile for {device.name}:\n{log}") from None


def _place_of(source: str, line: int) -> str:
    """The file and line that the #line directives give to a line of the source."""
    file, number = "input.cl", 1
    for text in source.split("\n")[: line - 1]:
        directive = _LINE_DIRECTIVE.match(text)
        file, number = (
            (directive[2] or file, int(directive[1])) if directive else (file, number + 1)
        )
    return f"{file}:{number}"
