"""Copies between the host and a device."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyopencl as cl

from clblas_py.runtime import dry_run, profiling
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.waiting import drain, mark, wait_for
from clblas_py.runtime.dtypes import COMPLEX128, DType
from clblas_py.runtime.memory import pool, staging
from clblas_py.runtime.memory.layout import Shape, memory_order
from clblas_py.runtime.memory.storage import Buffer, Storage
from clblas_py.runtime.memory.view import HostArray, View

SMALL_BYTES = 1 << 18  # An upload up to this size is queued, and waits for nothing.
_MOST_QUEUED_UPLOADS = 256


def reserve(
    device: Device, array: HostArray, dtype: DType, storage: Storage | None = None
) -> Callable[[], View]:
    """Get ready to upload, into `storage` or a new one. The function then copies.

    A large copy waits for the kernels that were queued before this call, but not for later ones.
    """
    if (run := dry_run.current.get()) is not None and run.defers:
        with dry_run.inside(None):
            real = upload(device, array, dtype)
        constant = dry_run.Placeholder(real.nbytes or 1, contents=real)
        return lambda: replace(real, storage=constant)
    dry_run.require_real()
    connection, order = device.connect(), memory_order(array.strides)
    view = pool.empty(device, array.shape, dtype, order, storage)
    is_free = mark(connection) if _is_staged(view) else None

    @profiling.timed(uploads=1, uploaded_bytes=view.nbytes)
    def copy() -> View:
        if is_free:
            staging.write(view, array.transpose(order), is_free)
        elif view.nbytes > SMALL_BYTES:
            block = np.ascontiguousarray(array.transpose(order), dtype)
            drain(connection)  # Ctrl-C can end this wait, but not the driver's.
            with connection.lock, connection.errors:
                cl.enqueue_copy(connection.queue, view.storage.buffer, block)
        elif array.size:
            block = np.array(array.transpose(order), dtype, order="C")
            _queue_upload(device, view.storage.buffer, block)
        return view

    return copy


def _queue_upload(device: Device, buffer: Buffer, private_copy: HostArray) -> None:
    """The event keeps the copy alive, and would block if it were dropped before it is complete."""
    connection = device.connect()
    uploads = connection.copies
    with connection.lock, connection.errors:
        while uploads and uploads[0].command_execution_status <= 0:
            uploads.popleft()
        event = cl.enqueue_copy(connection.queue, buffer, private_copy, is_blocking=False)
        uploads.append(event)
        oldest = uploads[0] if len(uploads) > _MOST_QUEUED_UPLOADS else None
        if oldest:
            connection.queue.flush()
    if oldest:
        wait_for(oldest, connection)


def upload(device: Device, array: HostArray, dtype: DType) -> View:
    """Copy a host array to the device as `dtype`, keeping the order of its axes in memory."""
    return reserve(device, array, dtype)()


def host_empty(shape: Shape, dtype: DType, order: tuple[int, ...] | None = None) -> HostArray:
    """A NumPy array with its axes in `order`, slowest first."""
    if order is None or len(shape) < 2:
        return np.empty(shape, dtype)
    return np.empty([shape[axis] for axis in order], dtype).transpose(np.argsort(order).tolist())


def download(view: View, target: HostArray | None = None) -> HostArray:
    """Copy a dense view to a host array of its shape, by default a new one."""
    dry_run.require_real()
    view.device.flush()
    order = memory_order(view.strides)
    if target is None:
        target = host_empty(view.shape, view.dtype, order)
    ordered = target.transpose(order)
    if view.device.connect().index_report.is_due:
        view.device.synchronize()  # It raises before the target is written.
    with profiling.timed(downloads=1, downloaded_bytes=view.nbytes, waits=_is_staged(view)):
        _read(view, ordered)
    return target


def _read(view: View, ordered: HostArray) -> None:
    if _is_staged(view):
        staging.read(view, ordered)
    elif ordered.size:
        direct = ordered.flags.c_contiguous and ordered.dtype == view.dtype
        block = ordered if direct else np.empty(ordered.shape, view.dtype)
        offset = view.offset * view.dtype.itemsize
        connection = view.device.connect()
        view.device.synchronize()  # Ctrl-C can end this wait, and other threads can go on.
        with connection.lock, connection.errors:
            cl.enqueue_copy(connection.queue, block, view.storage.buffer, src_offset=offset)
        if not direct:
            ordered[...] = block


def check(view: View, examine: Callable[[HostArray], None]) -> None:
    """Have a dense view examined on the host."""
    if (run := dry_run.current.get()) is not None and run.defers:
        run.steps.append(dry_run.Check(view, examine))
    else:
        examine(np.reshape(read_element(view), view.shape) if view.size == 1 else download(view))


def read_element(view: View) -> np.generic:
    """The first element. The read is queued behind the kernels, so there is only one wait."""
    dry_run.require_real()
    view.device.flush()
    connection, itemsize = view.device.connect(), view.dtype.itemsize
    mailboxes = _mailboxes(view.device)
    try:
        mailbox = mailboxes.pop()
    except IndexError:
        mailbox = pinned_empty(view.device, (COMPLEX128.itemsize,), np.dtype(np.uint8))
    with connection.lock, connection.errors:
        offset, queue, part = view.offset * itemsize, connection.queue, mailbox[:itemsize]
        event = cl.enqueue_copy(
            queue, part, view.storage.buffer, src_offset=offset, is_blocking=False
        )
        queue.flush()
    try:
        wait_for(event, connection)
    except KeyboardInterrupt:  # Dropping the event would block.
        connection.copies.append(event)
        raise
    element: np.generic = part.view(view.dtype)[0]
    mailboxes.append(mailbox)
    if profiling.active:
        profiling.count(downloads=1, downloaded_bytes=itemsize, waits=1)
    connection.index_report.raise_if_due()
    return element


@functools.cache
def _mailboxes(device: Device) -> list[HostArray]:
    """Pinned memory that no thread is using. A read into any other would block in the driver."""
    return []


def _is_staged(view: View) -> bool:
    return view.nbytes >= staging.CHUNK_BYTES and not view.device.specs.is_cpu


def pinned_empty(device: Device, shape: Shape, dtype: DType) -> HostArray:
    nbytes = math.prod(shape) * dtype.itemsize
    if device.specs.is_cpu:
        return np.empty(shape, dtype)
    try:
        return staging.pinned_bytes(device, nbytes).view(dtype).reshape(shape)
    except cl.Error as error:
        raise MemoryError(f"{device.name} can't pin {nbytes:,} bytes: {error}") from error
