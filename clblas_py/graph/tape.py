"""The calls that wait on a device, in program order, until something cuts them off to be queued.

A structure of calls runs unfused, on each call's own script, until it has cost about as much as a
build. From then on it runs fused. Both ways give the same bits.
"""

import collections
import contextlib
import functools
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from clblas_py.graph.structure import Entry, FusedScript, Structure, structure_of
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.script import Ready
from clblas_py.runtime.programs.variables import GuardFailed

if TYPE_CHECKING:
    from clblas_py.graph.recording import Recording

BUILD_SECONDS = 0.1  # Tests and benchmarks change this, to force either way of running.

# A long tape is cut after a write, or before its first call recurs, so that a loop's tapes repeat.
LONG = 32
_LONGEST = 256
_BUSY_SECONDS = 5e-5  # This much work makes a tape long enough to be cut after a write.
_LAUNCH_SECONDS = 1e-5
_SMALL_BYTES = 1 << 24


@dataclass
class _History:
    seconds: float = 0  # that the structure is estimated to have cost, unfused
    script: FusedScript | None = None


@functools.lru_cache(maxsize=256)
def _history(structure: Structure) -> _History:
    return _History()


forget_with_plans(_history.cache_clear)
pool.give_way(_history.cache_clear)


class Tape:
    """Only a cut takes the lock. It may be entered again by a finalizer, or ended by Ctrl-C."""

    _first: "Recording"
    _last: "Recording"

    def __init__(self, device: Device) -> None:
        self._device, self._lock = device, device.connect().lock
        self._bandwidth = 2e10 if device.specs.is_cpu else 2e12  # in bytes a second, roughly
        self._entries: list[Entry] = []
        self._ready: collections.deque[Ready] = collections.deque()  # These come first.
        self._thread = 0
        self._moved_bytes = self._reserved_bytes = 0
        self._allowance = -1  # These bytes may be reserved before the next look at the memory.
        self._due: tuple[_History, Structure, list[list[Any]]] | None = None

    def append(self, entry: Entry) -> bool:
        """False if the call must run now, because its memory may not be there later."""
        recording, entries, thread = entry[0], self._entries, threading.get_ident()
        if entries and self._ends_before(recording):
            self.cut()
        if thread != self._thread:  # Another thread's calls would change the structure.
            self._thread = thread
            self.cut()
        if self._due:
            self._fuse()
        self._reserved_bytes += recording.new_bytes
        self._allowance -= recording.new_bytes
        if self._allowance < 0 or pool.has_limit():
            spare = pool.spare_bytes(self._device) - self._reserved_bytes
            self._allowance = min(spare, _SMALL_BYTES) if spare > 0 else -1
            if spare <= 0:
                self._reserved_bytes -= recording.new_bytes
                return False
        self._moved_bytes += recording.moved_bytes
        self._first, self._last = self._first if entries else recording, recording
        entries.append(entry)
        return True

    def _ends_before(self, recording: "Recording") -> bool:
        """A write is cut off only at the next call. By then the value that it stored is dropped."""
        is_long = len(self._entries) >= LONG
        if self._last.written:
            return is_long or self._moved_bytes > _BUSY_SECONDS * self._bandwidth
        return is_long and (recording is self._first or len(self._entries) >= _LONGEST)

    def cut(self) -> bool:
        """Queue all that waits, and tell whether there was anything."""
        entries, ready = self._entries, self._ready
        if not entries and not ready:
            return False
        with self._lock:
            moved_bytes, self._moved_bytes, self._reserved_bytes = self._moved_bytes, 0, 0
            if not ready and (len(entries) > 1 or len(self._last.steps) > 1):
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
        structure, operands = structure_of(entries)
        history = _history(structure)
        if history.script is None:
            history.seconds += len(entries) * _LAUNCH_SECONDS + moved_bytes / self._bandwidth
            if history.seconds > BUILD_SECONDS:
                self._due = history, structure, [entry[3] for entry in entries]
            return
        try:
            launches = history.script.bind(operands)
        except (GuardFailed, MemoryError, DeviceError):  # Each call may still run by itself.
            return
        self._replace(entries[0], len(entries), launches)

    def _ready_unfused(self, entry: Entry) -> None:
        recording, storages, starts, numbers = entry
        try:
            launches = recording.script.bind(storages, starts, numbers)
        except (MemoryError, DeviceError) as error:
            for index in (*recording.written, *range(len(recording.inputs), len(storages))):
                storages[index].fail(error)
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
            history, structure, numbers = due
            history.seconds = -float("inf")  # If the build fails, the structure stays unfused.
            with contextlib.suppress(MemoryError, DeviceError):
                history.script = FusedScript(structure, numbers)


_lock = threading.Lock()


def tape_of(device: Device) -> Tape:
    with _lock:
        if not isinstance(device.tape, Tape):
            device.tape = Tape(device)
        return device.tape
