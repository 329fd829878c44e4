"""Device memory: pooled allocation, and copies to and from the host."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
import pyopencl as cl

from clblas_py.runtime import staging, trace
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.staging import HostArray as HostArray
from clblas_py.runtime.view import Buffer, Shape, View, dense_strides, memory_order
from clblas_py.runtime.waiting import mark

_IDLE_SHARE = 1 / 8  # of the device's memory, that the pool may hold for reuse

_limit: int | None = None


def set_limit(nbytes: int | None) -> None:
    global _limit
    _limit = nbytes


def has_limit() -> bool:
    return _limit is not None


def available(device: Device) -> int:
    """The bytes that may yet be allocated, as far as the library can know."""
    capacity = (
        device.specs.memory_bytes if _limit is None else min(device.specs.memory_bytes, _limit)
    )
    return capacity - device.connect().pool.active_bytes


def allocate(device: Device, nbytes: int) -> Buffer:
    """Memory that returns to the pool when dropped: safe at once, as the queue is in order."""
    connection, specs = device.connect(), device.specs
    if nbytes > specs.max_allocation_bytes:
        raise MemoryError(
            f"Can't allocate {nbytes:,} bytes on {device.name}: "
            f"one allocation is at most {specs.max_allocation_bytes:,} bytes."
        )
    nbytes = max(nbytes, 1)  # OpenCL has no empty buffers
    pool = connection.pool
    if _limit is not None and pool.active_bytes + nbytes > _limit:
        raise out_of_memory(device, f"{nbytes:,} more bytes")
    with connection.lock:  # the pool queues a command for each buffer that it makes
        try:
            # The pool rounds sizes up. That could pass the limit, and would blind a simulator.
            if nbytes > specs.max_allocation_bytes * 7 // 8 or specs.kind == "simulator":
                pool.free_held()
                buffer = cl.Buffer(connection.context, cl.mem_flags.READ_WRITE, nbytes)
            else:
                buffer = cast("Buffer", pool.allocate(nbytes))
        except cl.Error as error:
            raise out_of_memory(device, f"{nbytes:,} more bytes") from error
        held = pool.managed_bytes
        if held - pool.active_bytes > specs.memory_bytes * _IDLE_SHARE or held > (_limit or held):
            pool.free_held()
    if (recorded := trace.active.get()) is not None:
        recorded.note_allocation(buffer, nbytes)
    return buffer


def out_of_memory(device: Device, wanted: str) -> MemoryError:
    limit = "" if _limit is None else f" and a limit of {_limit:,}"
    return MemoryError(
        f"{device.name} has no room for {wanted}: it has {device.specs.memory_bytes:,} bytes"
        f"{limit}, of which pooled arrays use {device.connect().pool.active_bytes:,}."
    )


def empty(device: Device, shape: Shape, dtype: DType, order: tuple[int, ...] | None = None) -> View:
    buffer = allocate(device, math.prod(shape) * dtype.itemsize)
    return View(device, buffer, dtype, 0, shape, dense_strides(shape, order))


def reserve(device: Device, array: HostArray, dtype: DType) -> Callable[[], View]:
    """Allocate now for `upload`. The function then copies, without waiting for later kernels."""
    trace.note_transfer()
    order = memory_order(array.strides)
    view, ordered = empty(device, array.shape, dtype, order), array.transpose(order)
    is_free = mark(device.connect()) if _is_staged(view) else None

    def copy() -> View:
        try:
            if is_free:
                staging.write(view, ordered, is_free)
            elif array.size:
                block, connection = np.ascontiguousarray(ordered, dtype), device.connect()
                with connection.lock:
                    cl.enqueue_copy(connection.queue, view.buffer, block)
        except cl.MemoryError as error:
            raise out_of_memory(device, f"{view.size * dtype.itemsize:,} more bytes") from error
        return view

    return copy


def upload(device: Device, array: HostArray, dtype: DType) -> View:
    """Copy a host array to the device as `dtype`, keeping the order of its axes in memory."""
    return reserve(device, array, dtype)()


def download(view: View, target: HostArray | None = None) -> HostArray:
    """Copy a dense view to a host array of its shape, by default a new one."""
    trace.note_transfer()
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
        with connection.lock:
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
