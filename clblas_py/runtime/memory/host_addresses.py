"""Buffers of a CPU device that the host can reach too.

Two such buffers may cover the same memory, so their overlap goes by address. Other code may use
a shared one at any time, so a call waits for the kernels that touch it.
"""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

from clblas_py.runtime.devices.device import Connection

# By the id of each shared buffer, its holder. A plain dict is quick to find empty.
shared: dict[int, Callable[[], Any]] = {}


def share(buffer: object, holder: Any) -> Any:
    """Mark a buffer as shared for as long as its holder lives, which has it and its `address`.

    Returns the holder, which is an earlier one if that still lives.
    """
    key = id(buffer)
    if earlier := _holder_of(buffer):
        return earlier

    def forget(reference: object) -> None:
        if shared.get(key) is reference:
            del shared[key]

    shared[key] = weakref.ref(holder, forget)
    return holder


def _holder_of(buffer: object) -> Any:
    reference = shared.get(id(buffer))
    return reference and reference()


def address_of(buffer: object) -> int | None:
    """Where a buffer starts in the host's memory, or None if only its device can reach it."""
    return getattr(_holder_of(buffer) or buffer, "address", None)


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
