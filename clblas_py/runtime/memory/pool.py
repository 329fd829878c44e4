"""Device memory: pooled allocation, within the user's limit."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar, cast

import pyopencl as cl

from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device, open_devices
from clblas_py.runtime.devices.waiting import drain
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape, dense_strides
from clblas_py.runtime.memory.storage import Buffer, Storage
from clblas_py.runtime.memory.view import View

Key = ParamSpec("Key")
Table = TypeVar("Table")

_IDLE_SHARE = 1 / 8  # of the device's memory, that the pool may hold for reuse
_SMALL_BYTES = 1 << 16  # An allocation this small skips the look at that share.

limit: int | None = None
_is_exempt: ContextVar[bool] = ContextVar("is_exempt", default=False)
_cache_erasers: list[Callable[[], None]] = []


def set_limit(nbytes: int | None) -> None:
    global limit
    for device in open_devices():
        device.flush()
    limit = nbytes


def has_limit() -> bool:
    return limit is not None and not _is_exempt.get()


@contextlib.contextmanager
def unlimited() -> Iterator[None]:
    """Lift the user's limit for this thread. A self-check must not fail for lack of room."""
    token = _is_exempt.set(True)
    try:
        yield
    finally:
        _is_exempt.reset(token)


def give_way(erase: Callable[[], None]) -> Callable[[], None]:
    """Register a cache that holds device memory, so that it is emptied when memory is short."""
    _cache_erasers.append(erase)
    return erase


def table_cache(size: int) -> Callable[[Callable[Key, Table]], Callable[Key, Table]]:
    """`functools.lru_cache` for a function that returns device memory."""

    def decorate(make: Callable[Key, Table]) -> Callable[Key, Table]:
        @functools.lru_cache(maxsize=size)
        @functools.wraps(make)
        def cached(*args: Key.args, **kwargs: Key.kwargs) -> Table:
            with dry_run.inside(None):  # The table outlives a dry run.
                return make(*args, **kwargs)

        give_way(cached.cache_clear)
        return cast("Callable[Key, Table]", cached)

    return decorate


def available(device: Device, wanted: float = 0) -> int:
    """The bytes that may yet be allocated. Caches are emptied first if that is below `wanted`."""
    capacity, allocator = device.specs.memory_bytes, device.connect().allocator
    if limit is not None and not _is_exempt.get():
        capacity = min(capacity, limit)
    if capacity - allocator.active_bytes < wanted and not dry_run.is_active():
        device.flush()  # Work that waits keeps its operands alive.
    if capacity - allocator.active_bytes < wanted:
        _empty_caches()
    return capacity - allocator.active_bytes


def _empty_caches() -> None:
    for erase in _cache_erasers:
        erase()


def require(device: Device, *sizes: int) -> None:
    """Raise `MemoryError` unless buffers of these sizes in bytes can all be allocated."""
    largest, total = max(sizes, default=0), sum(sizes)
    if largest > device.specs.max_allocation_bytes:
        raise MemoryError(
            f"Can't allocate {largest:,} bytes on {device.name}: "
            f"one allocation is at most {device.specs.max_allocation_bytes:,} bytes."
        )
    if (has_limit() or total > device.specs.memory_bytes) and available(device, total) < total:
        raise _out_of_memory(device, total)


def allocate(device: Device, nbytes: int) -> Storage:
    """Memory that returns to the pool when dropped: safe at once, as the queue is in order."""
    nbytes = nbytes or 1  # OpenCL has no empty buffers
    if dry_run.current.get() is not None:
        require(device, nbytes)
        return dry_run.Placeholder(nbytes)
    try:
        return Storage(nbytes, take(device, nbytes))
    except MemoryError:
        if not device.flush():  # Work that waits keeps its operands alive.
            raise
    return Storage(nbytes, take(device, nbytes))


def take(device: Device, nbytes: int) -> Buffer:
    """A bare buffer."""
    specs = device.specs
    is_small = nbytes <= _SMALL_BYTES < specs.max_allocation_bytes // 2
    try:
        if not is_small or limit is not None or specs.kind == "simulator":
            return _allocate(device, nbytes)
        connection = device.connect()
        with connection.lock:
            return connection.allocator.allocate(nbytes)  # type: ignore[return-value]
    except cl.Error:
        _empty_caches()
        drain(device.connect())  # The driver then frees what was dropped, or reports a fault.
        try:
            return _allocate(device, nbytes)
        except cl.Error as error:
            raise _out_of_memory(device, nbytes) from error


def buffer_of(device: Device, storage: Storage) -> Buffer:
    """A storage that is waiting gets it now."""
    if storage.is_waiting:
        buffer = take(device, storage.size)
        if storage.is_waiting:  # A finalizer's cut may have filled it meanwhile.
            storage.buffer, storage.is_waiting = buffer, False
    return storage.buffer


def spare_bytes(device: Device) -> int:
    """How much can be allocated later with next to no risk. Under a limit that is nothing."""
    half = device.specs.memory_bytes // 2
    return 0 if has_limit() else half - device.connect().allocator.active_bytes


def _allocate(device: Device, nbytes: int) -> Buffer:
    connection, specs = device.connect(), device.specs
    allocator, largest = connection.allocator, specs.max_allocation_bytes
    with connection.lock:  # the pool queues a command for each buffer that it makes
        # The pool rounds sizes up. That could pass a limit, and would blind a simulator.
        is_exact = specs.kind == "simulator"
        if limit is not None or nbytes > largest // 2:
            require(device, nbytes)
            is_exact |= allocator.rounded_size(nbytes) > min(largest, available(device))
        if is_exact:
            allocator.free_idle()
            return allocator.allocate_exactly(nbytes)
        buffer: Any = allocator.allocate(nbytes)
        if nbytes > _SMALL_BYTES or limit:
            idle = allocator.idle_bytes
            if idle > specs.memory_bytes * _IDLE_SHARE or (limit and idle > available(device)):
                allocator.free_idle()
    return buffer  # type: ignore[no-any-return]


def _out_of_memory(device: Device, nbytes: int) -> MemoryError:
    limited = "" if limit is None else f" and a limit of {limit:,}"
    return MemoryError(
        f"{device.name} has no room for {nbytes:,} more bytes: it has "
        f"{device.specs.memory_bytes:,}{limited}, of which arrays use "
        f"{device.connect().allocator.active_bytes:,}."
    )


def empty(
    device: Device,
    shape: Shape,
    dtype: DType,
    order: tuple[int, ...] | None = None,
    storage: Storage | None = None,
) -> View:
    """A dense view with its axes in `order`, slowest first, of `storage` or a new one."""
    if storage is None:
        storage = allocate(device, math.prod(shape) * dtype.itemsize)
    return View(device, storage, dtype, 0, shape, dense_strides(shape, order))
