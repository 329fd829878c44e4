"""Storages of a CPU device that the host can reach too.

Two such storages may cover the same memory, so their overlap goes by address. Other code may use
a shared one at any time, so a call waits for the kernels that touch it.
"""

import weakref
from collections.abc import Callable, Iterable
from typing import Any, cast

from clblas_py.runtime import profiling
from clblas_py.runtime.devices.device import Connection
from clblas_py.runtime.memory.storage import Storage

# By the id of each shared storage, its holder. A plain dict is quick to find empty.
shared: dict[int, Callable[[], Any]] = {}


def share(storage: Storage, holder: Any) -> Any:
    """Mark a storage as shared for as long as its holder lives, which has it and its `address`.

    Returns the holder, which is an earlier one if that still lives.
    """
    key = id(storage)
    if earlier := _holder_of(storage):
        return earlier

    def forget(reference: object) -> None:
        if shared.get(key) is reference:
            del shared[key]

    shared[key] = weakref.ref(holder, forget)
    return holder


def _holder_of(storage: Storage) -> Any:
    reference = shared.get(id(storage))
    return reference and reference()


def address_of(storage: Storage) -> int | None:
    """Where a storage starts in the host's memory, or None if only its device can reach it."""
    return cast("int | None", (_holder_of(storage) or storage).address)


def is_any_shared(storages: Iterable[Storage]) -> bool:
    return bool(shared) and any(id(storage) in shared for storage in storages)


def are_any_aliased(storages: Iterable[Storage]) -> bool:
    """Whether two of these storages cover the same memory."""
    starts = {id(x): (start, x.size) for x in storages if (start := address_of(x)) is not None}
    reached = 0
    for start, size in sorted(starts.values()):
        if start < reached:
            return True
        reached = start + size
    return False


def finish(connection: Connection) -> None:
    """Wait for the queue. Ctrl-C takes effect only then, or the memory would go on changing."""
    profiling.count(waits=1)
    with connection.errors:
        connection.queue.finish()
