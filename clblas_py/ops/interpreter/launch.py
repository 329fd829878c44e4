"""Building the interpreter, and giving it instructions: `interpreter/gpu.cl.j2` and `cpu.cl.j2`."""

import array
import functools
import operator
import struct
import warnings
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clblas_py.ops import reductions
from clblas_py.ops.interpreter import opcodes
from clblas_py.ops.linker import link
from clblas_py.ops.one_group import group_size_of
from clblas_py.ops.reduce import STATE_BYTES
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import FLOAT64
from clblas_py.runtime.errors import DeviceError, KernelTooLarge
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.programs.arguments import LocalMemory
from clblas_py.runtime.programs.launch import Kernel
from clblas_py.runtime.programs.program import build, forget_with_plans, planner
from clblas_py.runtime.programs.script import Ready

if TYPE_CHECKING:
    from clblas_py.ops.interpreter.programs import Program

BUFFERS = 24  # that one launch takes. The first is for temporaries, or for partial results.
_MOST_VIEWS = 4  # of one instruction
_BUFFER_SHIFT = 48  # A place is a buffer's number, and in the bits below it an offset in bytes.
_MOST_PARAMETER_BYTES = 4096
_MOST_TEMPORARY_BYTES = 1 << 18
_GPU_BLOCK = 4  # elements that a work-item takes at a time
_CPU_SHARE = 1 << 15  # elements that repay a work-item
_PROGRAM = struct.Struct("6i")  # the start of `program_t`


# The places of its views' storages, the views' offsets from those, its numbers, code and buffers.
_Launch = tuple[list[int], list[int], list[bytes], list[bytes], list[Any]]


@dataclass(eq=False)
class Machine:
    """The interpreter of a device, with or without the rare functions."""

    kernel: Kernel
    specs: Specs
    group_size: int
    has_rare: bool
    capacity: int  # in bytes, for the instructions of one launch
    memory: LocalMemory
    set_buffers: int = BUFFERS  # Its later parameters are null from earlier launches.

    def ready(self, groups: int, program: bytes, buffers: list[Any]) -> Ready:
        """Setting a parameter takes as long as a part of the launch, so most are left alone."""
        enqueue, used = (
            self.kernel.over((groups * self.group_size,), (self.group_size,)),
            len(buffers),
        )
        lock = self.kernel.device.connect().lock

        def with_changes(values: Sequence[Any], _: object, numbers: object, ready: Any) -> None:
            with lock:
                self.set_buffers = changed = max(self.set_buffers, used)
                enqueue(values, (~1, *range(2, 2 + changed)), numbers, ready)
                self.set_buffers = used

        program = program.ljust(_PROGRAM.size + self.capacity, b"\0")
        return with_changes, [self.memory, program, *buffers, *[None] * (BUFFERS - used)], [], ()


@dataclass(slots=True)
class Instruction:
    program: "Program"
    words: bytes
    nbytes: int  # with its places and numbers
    is_small: bool  # whether one group runs it, beside others
    elements: int
    partials: int  # the states that a reduction leaves for a second launch to combine


@functools.cache
def machine_of(device: Device, has_rare: bool) -> Machine | None:
    """The result is None if the driver can't build or run so large a kernel."""
    try:
        return _plan(device, has_rare)
    except KernelTooLarge:
        return None
    except DeviceError as error:
        warnings.warn(f"each operation will need a build: {error}", RuntimeWarning, stacklevel=2)
        return None


forget_with_plans(machine_of.cache_clear)


@planner
def _plan(device: Device, specs: Specs, has_rare: bool) -> Machine:
    def is_offered(*dtypes: Any) -> bool:
        return specs.fp64 or FLOAT64 not in dtypes

    applies = [
        (opcodes.NUMBERS[each], each.function)
        for each in opcodes.FUNCTIONS.values()
        if is_offered(*each.dtypes) and has_rare >= each.is_rare
    ]
    states = [(i, each) for i, each in enumerate(opcodes.REDUCTIONS) if is_offered(each.dtype)]
    group_size = min(group_size_of(specs), 512)
    room = min(device.handle.max_parameter_size, _MOST_PARAMETER_BYTES)
    words = (room - _PROGRAM.size) // 8 - BUFFERS - 2
    kernel = build(
        device,
        "interpreter/cpu" if specs.is_cpu else "interpreter/gpu",
        group_size=group_size,
        buffers=BUFFERS,
        words=words,
        block=_GPU_BLOCK,
        dtypes=(FLOAT64,) * specs.fp64,
        vectorizes=specs.is_cpu and not specs.vectorizes_groups,
        definitions=link(function for _, function in applies)
        + "\n".join(reductions.definition(*each) for _, each in states),
        moves=tuple(opcodes.MOVES),
        conversions=tuple((opcodes.NUMBERS[x], *x) for x in opcodes.CONVERSIONS if is_offered(*x)),
        applies=tuple(applies),
        states=tuple(states),
    )["interpret"]
    return Machine(
        kernel, device.specs, group_size, has_rare, 8 * words, LocalMemory(8 * (words + BUFFERS))
    )


def bind(entries: Sequence[Any], temporaries: Container[Storage]) -> list[Ready]:
    """The launches for entries of a tape: any number of small ones, or a single large one.

    The waiting storages get their buffers, except that small `temporaries` share one.
    """
    first: Instruction = entries[0][0].instruction
    machine, device = first.program.machine, first.program.machine.kernel.device
    in_scratch: dict[Storage, int] = {}
    bases: dict[Storage, int] = {}  # the places of the storages in the last launch
    scratch_bytes = first.partials * STATE_BYTES
    if device.specs.kind == "simulator":  # It checks the bounds of each buffer.
        temporaries = ()
    launches: list[_Launch] = []
    launch: _Launch
    room = 0

    for form, storages, starts, values in entries:
        instruction = form.instruction
        room -= instruction.nbytes
        if room < 0:
            room, bases = machine.capacity - instruction.nbytes, in_scratch.copy()
            places, offsets, numbers, code, buffers = launch = [], [], [], [], [None]
            launches.append(launch)
        code.append(instruction.words)
        if instruction.program.machine.has_rare:
            machine = instruction.program.machine
        if form.pack_numbers:
            numbers.append(form.pack_numbers(values))
        offsets += starts
        for storage in storages:
            if storage in bases:
                places.append(bases[storage])
            elif storage in temporaries and storage.size <= _MOST_TEMPORARY_BYTES:
                places.append(scratch_bytes)
                bases[storage] = in_scratch[storage] = scratch_bytes
                scratch_bytes += storage.size + 63 & -64
            else:
                places.append(base := len(buffers) << _BUFFER_SHIFT)
                bases[storage] = base
                buffers.append(
                    pool.buffer_of(device, storage) if storage.is_waiting else storage.buffer
                )
                if len(buffers) > BUFFERS - _MOST_VIEWS:
                    room = 0

    scratch = pool.take(device, scratch_bytes) if scratch_bytes else None
    groups, ready = 1 if first.is_small else _groups(machine, first), []
    for places, offsets, numbers, code, buffers in launches:
        buffers[0], packed = scratch, b"".join(numbers)
        data = b"".join([array.array("q", [*map(operator.add, places, offsets)]), packed, *code])
        for combines in (0, 1) if first.partials else (0,):
            counts = (len(code), combines, len(data) + 7 >> 3, len(places), len(packed) >> 3, 0)
            ready.append(machine.ready(groups, _PROGRAM.pack(*counts) + data, buffers))
    return ready


def _groups(machine: Machine, instruction: Instruction) -> int:
    """Each takes its share of the work in a loop."""
    specs = machine.specs
    share = _CPU_SHARE if specs.is_cpu else machine.group_size * _GPU_BLOCK
    return min(ceil_div(instruction.elements, share), 8 * specs.compute_units)
