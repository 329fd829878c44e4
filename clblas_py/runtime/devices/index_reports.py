"""Where a checked kernel notes its first index out of range: `py_report_t` of `jit/common`."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from clblas_py.runtime.memory.storage import Storage

if TYPE_CHECKING:
    from clblas_py.runtime.devices.device import Connection

LENGTH = 8  # of a report, in longs

_places: list[str] = []  # A report names one of these by its position, counted from 1.
_places_lock = threading.Lock()
_is_postponed: ContextVar[bool] = ContextVar("is_postponed", default=False)


@functools.cache
def register(places: tuple[str, ...]) -> int:
    """Enter the lines of a kernel's checks. Returns the number to add to the kernel's own."""
    with _places_lock:
        _places.extend(places)
        return len(_places) - len(places)


def raise_if_reported(report: "np.ndarray[Any, Any]") -> None:
    if place := report.view(np.int32)[0]:
        axis, index, extent = report[1:4]
        raise IndexError(
            f"index {index} is out of bounds for axis {axis} with size {extent}\n"
            f"  {_places[place - 1]}"
        )


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """The library's own waits in this block leave a report for the user's next one."""
    token = _is_postponed.set(True)
    try:
        yield
    finally:
        _is_postponed.reset(token)


class StandingReport:
    """A device's one report for all kernels that were launched with no wait."""

    is_due = False  # whether such a kernel has been queued since the report was last read

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.buffer = cl.Buffer(connection.context, flags, hostbuf=np.zeros(LENGTH, np.int64))
        self.storage = Storage(self.buffer.size, self.buffer)

    def raise_if_due(self) -> None:
        """Call it after a wait. Each report is raised once."""
        if not self.is_due or _is_postponed.get():
            return
        connection, report = self._connection, np.empty(LENGTH, np.int64)
        with connection.lock, connection.errors:
            cl.enqueue_copy(connection.queue, report, self.buffer)
            if report[0]:
                cl.enqueue_copy(connection.queue, self.buffer, np.zeros_like(report))
            self.is_due = False
        raise_if_reported(report)
