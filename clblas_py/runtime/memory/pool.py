"""Device memory: pooled allocation, and copies to and from the host."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import ParamSpec, TypeVar, cast

import numpy as np
import pyopencl as cl

from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.waiting import mark
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import staging
from clblas_py.runtime.memory.staging import HostArray as HostArray
from clblas_py.runtime.memory.view import Buffer, Shape, View, dense_strides, memory_order
from clblas_py.runtime.programs import record

Key = ParamSpec("Key")
Table = TypeVar("Table")

_IDLE_SHARE = 1 / 8  # of the device's memory, that the pool may hold for reuse

_limit: int | None = None
_is_exempt: ContextVar[bool] = ContextVar("is_exempt", default=False)
_cache_erasers: list[Callable[[], None]] = []


def set_limit(nbytes: int | None) -> None:
    global _limit
    _limit = nbytes


def has_limit() -> bool:
    return _limit is not None and not _is_exempt.get()


@contextlib.contextmanager
def unlimited() -> Iterator[None]:
    """Lift the user's limit for this thread. A self-check must not fail for lack of room."""
    token = _is_exempt.set(True)
    try:
        yield
    finally:
        _is_exempt.reset(token)


def give_way(erase: Callable[[], None]) -> None:
    """Register a cache that holds device memory, so that it is emptied when memory is short."""
    _cache_erasers.append(erase)


def table_cache(size: int) -> Callable[[Callable[Key, Table]], Callable[Key, Table]]:
    """`functools.lru_cache` for a function that returns device memory."""

    def decorate(make: Callable[Key, Table]) -> Callable[Key, Table]:
        cached = functools.lru_cache(maxsize=size)(make)
        give_way(cached.cache_clear)
        return cast("Callable[Key, Table]", cached)

    return decorate


def available(device: Device, wanted: float = 0) -> int:
    """The bytes that may yet be allocated. Caches are emptied first if that is below `wanted`."""
    capacity, allocator = device.specs.memory_bytes, device.connect().allocator
    if _limit is not None and not _is_exempt.get():
        capacity = min(capacity, _limit)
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


def allocate(device: Device, nbytes: int) -> Buffer:
    """Memory that returns to the pool when dropped: safe at once, as the queue is in order."""
    nbytes = nbytes or 1  # OpenCL has no empty buffers
    try:
        buffer = _allocate(device, nbytes)
    except cl.Error:
        _empty_caches()
        device.synchronize()  # which lets the driver free what was dropped, or reports a fault
        try:
            buffer = _allocate(device, nbytes)
        except cl.Error as error:
            raise _out_of_memory(device, nbytes) from error
    if (recorded := record.active.get()) is not None:
        recorded.note_allocation(buffer, nbytes)
    return buffer


def _allocate(device: Device, nbytes: int) -> Buffer:
    connection, specs = device.connect(), device.specs
    allocator, largest = connection.allocator, specs.max_allocation_bytes
    with connection.lock:  # the pool queues a command for each buffer that it makes
        # The pool rounds sizes up. That could pass a limit, and would blind a simulator.
        is_exact = specs.kind == "simulator"
        if _limit is not None or nbytes > largest // 2:
            require(device, nbytes)
            is_exact |= allocator.rounded_size(nbytes) > min(largest, available(device))
        if is_exact:
            allocator.free_idle()
            return allocator.allocate_exactly(nbytes)
        buffer = cast("Buffer", allocator.allocate(nbytes))
        idle = allocator.idle_bytes
        if idle > specs.memory_bytes * _IDLE_SHARE or (_limit and idle > available(device)):
            allocator.free_idle()
    return buffer


def _out_of_memory(device: Device, nbytes: int) -> MemoryError:
    limit = "" if _limit is None else f" and a limit of {_limit:,}"
    return MemoryError(
        f"{device.name} has no room for {nbytes:,} more bytes: it has "
        f"{device.specs.memory_bytes:,}{limit}, of which arrays use "
        f"{device.connect().allocator.active_bytes:,}."
    )


def empty(
    device: Device,
    shape: Shape,
    dtype: DType,
    order: tuple[int, ...] | None = None,
    buffer: Buffer | None = None,
) -> View:
    """A dense view with its axes in `order`, slowest first, of `buffer` or a new one."""
    if buffer is None:
        buffer = allocate(device, math.prod(shape) * dtype.itemsize)
    return View(device, buffer, dtype, 0, shape, dense_strides(shape, order))


def reserve(
    device: Device, array: HostArray, dtype: DType, buffer: Buffer | None = None
) -> Callable[[], View]:
    """Get ready to upload, into `buffer` or a new one. The function then copies.

    It waits for the kernels that were queued before this call, but not for later ones.
    """
    record.note_transfer()
    connection, order = device.connect(), memory_order(array.strides)
    view = empty(device, array.shape, dtype, order, buffer)
    is_free = mark(connection) if _is_staged(view) else None

    def copy() -> View:
        if is_free:
            staging.write(view, array.transpose(order), is_free)
        elif array.size:
            block = np.ascontiguousarray(array.transpose(order), dtype)
            with connection.lock, connection.errors:
                cl.enqueue_copy(connection.queue, view.buffer, block)
        return view

    return copy


def upload(device: Device, array: HostArray, dtype: DType) -> View:
    """Copy a host array to the device as `dtype`, keeping the order of its axes in memory."""
    return reserve(device, array, dtype)()


def download(view: View, target: HostArray | None = None) -> HostArray:
    """Copy a dense view to a host array of its shape, by default a new one."""
    record.note_transfer()
    order = memory_order(view.strides)
    if target is None:
        slowest_first = np.empty([view.shape[axis] for axis in order], view.dtype)
        target = slowest_first.transpose(np.argsort(order).tolist())
    ordered = target.transpose(order)
    if _is_staged(view):
        staging.read(view, ordered)
    elif target.size:
        direct = ordered.flags.c_contiguous and ordered.dtype == view.dtype
        block = ordered if direct else np.empty(ordered.shape, view.dtype)
        offset = view.offset * view.dtype.itemsize
        connection = view.device.connect()
        view.device.synchronize()  # which Ctrl-C can end, and other threads needn't wait for
        with connection.lock, connection.errors:
            cl.enqueue_copy(connection.queue, block, view.buffer, src_offset=offset)
        if not direct:
            ordered[...] = block
    return target


def _is_staged(view: View) -> bool:
    return view.size * view.dtype.itemsize >= staging.CHUNK_BYTES and not view.device.specs.is_cpu


def pinned_empty(device: Device, shape: Shape, dtype: DType) -> HostArray:
    nbytes = math.prod(shape) * dtype.itemsize
    if device.specs.is_cpu:
        return np.empty(shape, dtype)
    try:
        return staging.pinned_bytes(device, nbytes).view(dtype).reshape(shape)
    except cl.Error as error:
        raise MemoryError(f"{device.name} can't pin {nbytes:,} bytes: {error}") from error
