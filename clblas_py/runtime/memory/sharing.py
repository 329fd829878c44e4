"""Views as pyopencl's arrays and back, with no copy.

Both sides hold the very same buffer object, so it returns to its pool only when both have dropped
it. A buffer has one storage, so that views which overlap are seen to.
"""

import sys
import weakref
from typing import TYPE_CHECKING, Any, TypeGuard

import pyopencl as cl

from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.waiting import mark
from clblas_py.runtime.memory import host_addresses, pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

if TYPE_CHECKING:  # it is slow to import, and most programs never need it
    from pyopencl.array import Array

    PyOpenCLArray = Array

_storages: "weakref.WeakValueDictionary[int, Storage]" = weakref.WeakValueDictionary()


def is_pyopencl_array(value: object) -> "TypeGuard[PyOpenCLArray]":
    module = sys.modules.get("pyopencl.array")
    return isinstance(value, getattr(module, "Array", ()))


def export(view: View) -> "PyOpenCLArray":
    from pyopencl.array import Array

    dry_run.require_real()
    view.storage.is_visible = True
    view.device.flush()
    queue, itemsize = view.device.queue, view.dtype.itemsize
    _storages[view.storage.buffer.int_ptr] = view.storage
    queued_so_far = mark(view.device.connect())  # for work on the array in other queues
    return Array(
        queue,
        view.shape,
        view.dtype,
        data=view.storage.buffer,
        offset=view.offset * itemsize,
        strides=tuple(stride * itemsize for stride in view.strides),
        events=[queued_so_far],
    )


def view_of(array: "PyOpenCLArray", device: Device) -> View:
    """The array's memory, which must belong to the device's context."""
    device.require_dtype(array.dtype, "asarray")
    shape, itemsize = tuple(map(int, array.shape)), array.dtype.itemsize
    if array.size == 0:
        return pool.empty(device, shape, array.dtype)
    buffer = _buffer_of(array, device)
    steps = [int(step) if n > 1 else 0 for n, step in zip(shape, array.strides, strict=True)]
    if any(step % itemsize for step in (array.offset, *steps)):
        raise ValueError(
            f"asarray: the offset and strides of x must be multiples of its item size, {itemsize}, "
            f"got {array.offset} and {array.strides}"
        )
    strides = tuple(int(step) // itemsize for step in array.strides)
    view = View(
        device, _storage_of(buffer), array.dtype, int(array.offset) // itemsize, shape, strides
    )
    start, stop = view.byte_range()
    if start < 0 or stop > buffer.size:
        raise ValueError(f"asarray: x spans bytes {start} to {stop} of a buffer of {buffer.size}")
    connection = device.connect()
    with connection.lock, connection.errors:
        _queue_after(connection.queue, array.events)
    return view


def _storage_of(buffer: Any) -> Storage:
    storage = _storages.setdefault(buffer.int_ptr, Storage(buffer.size, buffer))
    storage.is_visible = True
    if hasattr(buffer, "address"):  # It was adopted from the host, and has come back.
        storage.address = buffer.address
        host_addresses.share(storage, holder=storage)
    return storage


def _buffer_of(array: "PyOpenCLArray", device: Device) -> Any:
    buffer = array.base_data
    if not isinstance(buffer, cl.MemoryObjectHolder):
        raise TypeError(f"asarray: x must be in a buffer, got {type(buffer).__name__}; use x.get()")
    if buffer.context != device.connect().context:
        raise ValueError(
            f"asarray: x belongs to another context than {device!r}; "
            "pass x.with_queue(queue), with a queue of its own context"
        )
    if buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) is not None:  # overlaps would go unseen
        raise ValueError("asarray: x is in a sub-buffer; make it on the parent, with an offset")
    if buffer.flags & (cl.mem_flags.READ_ONLY | cl.mem_flags.WRITE_ONLY):
        raise ValueError("asarray: x is in a buffer that isn't READ_WRITE; pass x.copy()")
    return buffer


def _queue_after(queue: cl.CommandQueue, events: list[cl.Event]) -> None:
    foreign = []
    for event in events:
        origin = event.command_queue
        if origin is None or origin != queue:
            foreign.append(event)
            if origin is not None:
                origin.flush()  # or the work may never start
    if foreign:
        cl.enqueue_barrier(queue, wait_for=foreign)
