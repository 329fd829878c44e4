"""Which kernels run the tape's operations. Every choice gives the same bits.

Work starts on the interpreter. An operation gets a kernel of its own, and a structure its fused
kernels, once it has cost about as much as their build. No call waits for that build.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from clblas_py.graph.forms import Entry, Form, unheld
from clblas_py.graph.structure import FusedScript, Structure, structure_of
from clblas_py.ops.interpreter import launch as interpreter
from clblas_py.ops.interpreter.instructions import instruction_of
from clblas_py.ops.interpreter.programs import Program
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.interrupts import isolated
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs import builder
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.script import Ready
from clblas_py.runtime.programs.variables import GuardFailed

# Tests and benchmarks change this. With 0, nothing is interpreted and each build is waited for.
BUILD_SECONDS = 0.1

_FORM, _INSTRUCTION = operator.itemgetter(0), operator.attrgetter("instruction")
_STARTS = operator.itemgetter(2)
_PLANS_PER_BUILD = 500
_LAUNCH_SECONDS = 1e-5
_INTERPRETED_LAUNCH_SECONDS = 2e-5
_INTERPRETED_SLOWDOWN = 4  # on large arrays, between that of a map and that of a reduction
# The interpreter keeps up with Python on a run of so many operations that each move so few bytes.
_LONG_RUN, _FEW_BYTES = 24, 1 << 15
_SCALAR_BYTES = 32  # A run of operations on elements seldom recurs at the same places.


def bandwidth_of(device: Device) -> float:
    """In bytes a second, roughly."""
    return 2e10 if device.specs.is_cpu else 2e12


def program_for(form: Form, numbers: Sequence[Any]) -> Program | None:
    return form.program(numbers) if BUILD_SECONDS else None


def prepare(
    form: Form, program: Program | None, starts: Sequence[int], numbers: Sequence[Any]
) -> None:
    """Give a new form its instruction, or else its script."""
    if program:
        layouts = [x for x in form.operands if type(x) is tuple]
        form.instruction = instruction_of(program, form.run, form.options, layouts)
    if form.instruction is None:
        form.plan(starts, numbers)


@isolated
def without_waiting(task: Callable[[], None], lost_seconds: float) -> bool:
    """Do a task now if its kernels are built, or else in the background if that is due."""
    try:
        with builder.building(not BUILD_SECONDS):
            task()
    except builder.NotBuilt:
        return lost_seconds > BUILD_SECONDS and builder.start(task)
    return True


def bind_one(entry: Entry) -> list[Ready]:
    """The launches of an operation by itself."""
    form, storages, starts, numbers = entry
    if form.script is None and (instruction := form.instruction):
        moving = instruction.elements * 8 * len(storages) / bandwidth_of(form.device)
        form.seconds += _INTERPRETED_LAUNCH_SECONDS + _INTERPRETED_SLOWDOWN * moving
        if form.seconds * _PLANS_PER_BUILD > BUILD_SECONDS:
            _promote(form, instruction.program, starts, numbers)
    if form.script is None:
        return interpreter.bind([entry], ())
    return form.script.bind(storages, starts, numbers)


def _promote(form: Form, program: Program, starts: Sequence[int], numbers: list[Any]) -> None:
    """A program's forms of all shapes need much the same kernel, so their losses add up."""

    def plan() -> None:
        try:
            form.plan(starts, numbers)
        except (MemoryError, DeviceError):  # It stays on the interpreter for good.
            program.seconds = -math.inf

    seconds, form.seconds = program.seconds + form.seconds, 0
    if BUILD_SECONDS and seconds > -math.inf:
        program.seconds = 0
        if not without_waiting(plan, seconds):
            program.seconds += seconds


def bind_first(entries: Sequence[Entry]) -> tuple[int, list[Ready]]:
    """How many entries at the start are run together, and their launches."""
    count = 0
    for entry in entries:
        if (instruction := entry[0].instruction) is None or not instruction.is_small:
            break
        count += 1
    if count > 1:
        with contextlib.suppress(MemoryError, DeviceError):  # The one that is at fault will fail.
            return count, interpreter.bind(run := entries[:count], unheld(run))
    return 1, bind_one(entries[0])


@dataclass
class _History:
    seconds: float = 0  # that the structure is estimated to have cost, unfused
    script: FusedScript | None = None


@functools.lru_cache(maxsize=256)
def _history(*structure: object) -> _History:
    return _History()


forget_with_plans(pool.give_way(_history.cache_clear))


def bind_fused(
    entries: Sequence[Entry], moved_bytes: int, due: list[Callable[[], None]]
) -> list[Ready] | None:
    """The launches of all entries, if their structure has been fused.

    A build that is to be waited for is left in `due`, since it may launch kernels itself.
    """
    each = moved_bytes / len(entries)
    is_on_elements = each <= _SCALAR_BYTES and any(map(any, map(_STARTS, entries)))
    is_light = is_on_elements or (len(entries) >= _LONG_RUN and each < _FEW_BYTES)
    if is_light and all(map(_INSTRUCTION, map(_FORM, entries))):
        return None
    structure, storages, starts, numbers = structure_of(entries)
    history = _history(*structure)
    if history.script is not None:
        try:
            return history.script.bind(storages, starts, numbers)
        except (GuardFailed, MemoryError, DeviceError):  # Each operation may still run by itself.
            return None
    seconds = len(entries) * _LAUNCH_SECONDS + moved_bytes / bandwidth_of(entries[0][0].device)
    history.seconds += seconds
    if history.seconds > BUILD_SECONDS:
        own_numbers = [entry[3] for entry in entries]

        def fuse() -> None:
            with contextlib.suppress(MemoryError, DeviceError):  # It then stays unfused.
                history.script = FusedScript(Structure(*structure), starts, own_numbers)

        if not BUILD_SECONDS:
            due.append(fuse)
        if not BUILD_SECONDS or builder.start(fuse):
            history.seconds = -math.inf
    return None
