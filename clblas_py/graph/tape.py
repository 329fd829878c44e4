"""The operations that wait on a device, in program order, until a cut has them queued.

A structure of operations runs unfused, on each one's own script, until it has cost about as much
as a build. From then on it runs fused. Both ways give the same bits.
"""

import collections
import contextlib
import functools
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from clblas_py.graph.forms import Entry, Form
from clblas_py.graph.structure import FusedScript, Structure, structure_of
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.script import Ready, queue
from clblas_py.runtime.programs.variables import GuardFailed

BUILD_SECONDS = 0.1  # Tests and benchmarks change this, to force either way of running.

# A long tape is cut after a write, or before its first form recurs, so that a loop's tapes repeat.
LONG = 32
_LONGEST = 256
_BUSY_SECONDS = 5e-5  # This much work makes a tape long enough to be cut after a write.
_LAUNCH_SECONDS = 1e-5
_SMALL_BYTES = 1 << 24


class Demand(NamedTuple):
    """What the operations of one call ask of the device."""

    new_bytes: int
    moved_bytes: int
    writes: bool  # to an array that was there before
    fuses: bool = False  # whether they may fuse with each other


@dataclass
class _History:
    seconds: float = 0  # that the structure is estimated to have cost, unfused
    script: FusedScript | None = None


@functools.lru_cache(maxsize=256)
def _history(*structure: object) -> _History:
    return _History()


forget_with_plans(pool.give_way(_history.cache_clear))


class Tape:
    """Only a cut takes the lock. It may be entered again by a finalizer, or ended by Ctrl-C."""

    def __init__(self, device: Device) -> None:
        self._device, self._lock = device, device.connect().lock
        self._bandwidth = 2e10 if device.specs.is_cpu else 2e12  # in bytes a second, roughly
        self._entries: list[Entry] = []
        self._ready: collections.deque[Ready] = collections.deque()  # These come first.
        self._thread = 0
        self._has_written = False  # whether the last call did
        self._may_fuse = False
        self._moved_bytes = self._reserved_bytes = 0
        self._allowance = -1  # These bytes may be reserved before the next look at the memory.
        self._due: tuple[_History, Structure, list[int], list[list[Any]]] | None = None

    def add(self, entries: Sequence[Entry], demand: Demand) -> bool:
        """Take the operations of one call, unless their memory may not be there later."""
        new_bytes, moved_bytes, writes, fuses = demand
        if self._entries and self._ends_before(entries[0][0]):
            self.cut()
        if threading.get_ident() != self._thread:  # Its calls would change the other's structure.
            self._thread = threading.get_ident()
            self.cut()
        if self._due:
            self._fuse()
        self._allowance -= new_bytes
        if self._allowance < 0 or pool.limit is not None:
            spare = pool.spare_bytes(self._device) - self._reserved_bytes - new_bytes
            self._allowance = min(spare, _SMALL_BYTES) if spare > 0 else -1
            if spare <= 0:
                return False
        self._reserved_bytes += new_bytes
        self._moved_bytes += moved_bytes
        self._has_written, self._may_fuse = writes, fuses or bool(self._entries)
        self._entries += entries
        return True

    def _ends_before(self, form: Form) -> bool:
        """A write is cut off only at the next call. By then the value that it stored is dropped."""
        entries = self._entries
        if self._has_written:
            return len(entries) >= LONG or self._moved_bytes > _BUSY_SECONDS * self._bandwidth
        if len(entries) < LONG:
            return False
        return len(entries) >= _LONGEST or [form] == [entry[0] for entry in entries[:1]]

    def run(self, entries: Sequence[Entry]) -> None:
        """Queue the operations of a call that can't wait. A `MemoryError` comes before any."""
        self.cut()
        launches = [x for entry in entries for x in entry[0].script.bind(*entry[1:])]
        queue(launches, [self._device], (x for entry in entries for x in entry[1]))

    def cut(self) -> bool:
        """Queue all that waits, and tell whether there was anything."""
        entries, ready = self._entries, self._ready
        if not entries and not ready:
            return False
        with self._lock:
            moved_bytes, self._moved_bytes, self._reserved_bytes = self._moved_bytes, 0, 0
            if self._may_fuse and not ready:
                self._ready_fused(entries.copy(), moved_bytes)
            while ready or entries:
                if ready:
                    enqueue, values, pointers, numbers = ready[0]
                    enqueue(values, pointers, numbers, ready)
                else:
                    self._ready_unfused(entries[0])
        return True

    def _ready_fused(self, entries: list[Entry], moved_bytes: int) -> None:
        if not entries:
            return
        structure, storages, starts, numbers = structure_of(entries)
        history = _history(*structure)
        if history.script is None:
            history.seconds += len(entries) * _LAUNCH_SECONDS + moved_bytes / self._bandwidth
            if history.seconds > BUILD_SECONDS:
                self._due = history, Structure(*structure), starts, [entry[3] for entry in entries]
            return
        try:
            launches = history.script.bind(storages, starts, numbers)
        except (GuardFailed, MemoryError, DeviceError):  # Each operation may still run by itself.
            return
        self._replace(entries[0], len(entries), launches)

    def _ready_unfused(self, entry: Entry) -> None:
        form, storages, starts, numbers = entry
        try:
            launches = form.script.bind(storages, starts, numbers)
        except (MemoryError, DeviceError) as error:
            for storage in storages[-form.outputs :]:
                storage.fail(error)
            launches = []
        self._replace(entry, 1, launches)

    def _replace(self, first: Entry, count: int, launches: list[Ready]) -> None:
        """No call is made here, so nothing can come between the two changes."""
        if self._entries and self._entries[0] is first:  # A finalizer may have cut the tape.
            self._ready += launches
            del self._entries[:count]

    def _fuse(self) -> None:
        """A build is made outside any cut, as it may launch kernels, and no result waits for it."""
        due, self._due = self._due, None
        if due:
            history, structure, starts, numbers = due
            history.seconds = -math.inf  # If the build fails, the structure stays unfused.
            with contextlib.suppress(MemoryError, DeviceError):
                history.script = FusedScript(structure, starts, numbers)


_lock = threading.Lock()


def tape_of(device: Device) -> Tape:
    with _lock:
        if not isinstance(device.tape, Tape):
            device.tape = Tape(device)
        return device.tape
