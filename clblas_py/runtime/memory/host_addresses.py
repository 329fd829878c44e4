"""Buffers of a CPU device that the host can reach too.

Two such buffers may cover the same memory, so their overlap goes by address. Other code may use
a shared one at any time, so a call waits for the kernels that touch it.
"""

import weakref
from collections.abc import Iterable
from typing import Any, Protocol

from clblas_py.runtime.devices.device import Connection


class _Located(Protocol):
    address: int


# By the id of each shared buffer, an object that holds the buffer for as long as it is shared.
shared: "weakref.WeakValueDictionary[int, _Located]" = weakref.WeakValueDictionary()


def address_of(buffer: Any) -> int | None:
    """Where a buffer starts in the host's memory, or None if only its device can reach it."""
    return getattr(shared.get(id(buffer), buffer), "address", None)


def is_any_shared(buffers: Iterable[object]) -> bool:
    return bool(shared) and any(id(buffer) in shared for buffer in buffers)


def are_any_aliased(buffers: Iterable[Any]) -> bool:
    """Whether two of these buffers cover the same memory."""
    starts = {id(x): (start, x.size) for x in buffers if (start := address_of(x)) is not None}
    reached = 0
    for start, size in sorted(starts.values()):
        if start < reached:
            return True
        reached = start + size
    return False


def finish(connection: Connection) -> None:
    """Wait for the queue. Ctrl-C takes effect only then, or the memory would go on changing."""
    with connection.errors:
        connection.queue.finish()
