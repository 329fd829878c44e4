"""Large copies between the host and a GPU.

A GPU copies at full speed only from pinned memory, and one core can't fill that as fast. So a few
threads each pass chunks through a pinned buffer of their own. They have their own queues too, which
lets copies in both directions overlap the kernels.
"""

import concurrent.futures
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clblas_py.runtime import interrupts
from clblas_py.runtime.background import submit
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.waiting import mark, wait_for
from clblas_py.runtime.memory.view import HostArray, View

CHUNK_BYTES = _PINNED_BYTES = 4 << 20
_THREADS = min(max((os.cpu_count() or 1) // 2, 2), 8)  # for each direction


def pinned_bytes(device: Device, nbytes: int) -> HostArray:
    connection = device.connect()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    buffer = cl.Buffer(connection.context, flags, max(nbytes, 1))
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    queue = cl.CommandQueue(connection.context)
    mapping: Any = cl.enqueue_map_buffer(queue, buffer, access, 0, (max(nbytes, 1),), np.dtype("B"))
    return mapping[0][:nbytes]  # type: ignore[no-any-return]


def _is_pinned(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, cl.MemoryMap)


def chunks(array: HostArray, size: int, start: int = 0) -> Iterator[tuple[int, HostArray]]:
    """Parts of at most `size` elements, each with its place in C order."""
    if array.size <= size:
        yield start, array
        return
    row = array.size // len(array)
    if row > size:
        for index, part in enumerate(array):
            yield from chunks(part, size, start + index * row)
    else:
        for first in range(0, len(array), size // row):
            yield start + first * row, array[first : first + size // row]


class _Lane(NamedTuple):
    queue: cl.CommandQueue
    pinned: HostArray


class _Crew:
    """The threads that copy in one direction for one device."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._threads = concurrent.futures.ThreadPoolExecutor(_THREADS, "clblas_py staging")
        self._own = threading.local()

    def lane(self) -> _Lane:
        if not hasattr(self._own, "lane"):
            queue = cl.CommandQueue(self._device.connect().context)
            self._own.lane = _Lane(queue, pinned_bytes(self._device, _PINNED_BYTES))
        return self._own.lane  # type: ignore[no-any-return]

    def copy(
        self, view: View, array: HostArray, move: Callable[..., None], after: cl.Event
    ) -> None:
        """`move` takes a queue, a chunk, its stand-in in pinned memory, and its offset in bytes."""
        itemsize = view.dtype.itemsize
        is_direct = _is_pinned(array) and array.flags.c_contiguous and array.dtype == view.dtype

        def serve(start: int, chunk: HostArray) -> None:
            lane = self.lane()
            stand_in = chunk
            if not is_direct:
                stand_in = (
                    lane.pinned[: chunk.size * itemsize].view(view.dtype).reshape(chunk.shape)
                )
            move(lane.queue, chunk, stand_in, (view.offset + start) * itemsize)

        connection = self._device.connect()
        wait_for(after, connection)
        tasks = []
        with interrupts.deferred(), connection.errors:
            try:
                for part in chunks(array, array.size if is_direct else CHUNK_BYTES // itemsize):
                    tasks.append(submit(self._threads, serve, *part))
                for task in tasks:
                    task.result()
                    interrupts.deliver()
            finally:  # after an error or Ctrl-C too, the call must be done with the host's memory
                concurrent.futures.wait([task for task in tasks if not task.cancel()])


@functools.cache
def _crew(device: Device, direction: str) -> _Crew:
    return _Crew(device)


def write(view: View, array: HostArray, after: cl.Event) -> None:
    """Copy an array in C order into a dense view, converting it on the way."""

    def move(queue: cl.CommandQueue, chunk: HostArray, stand_in: HostArray, offset: int) -> None:
        if stand_in is not chunk:
            np.copyto(stand_in, chunk, casting="unsafe")
        # A blocking write may return once the host's memory is free, before the data has landed.
        cl.enqueue_copy(
            queue, view.storage.buffer, stand_in, dst_offset=offset, is_blocking=False
        ).wait()

    _crew(view.device, "to the device").copy(view, array, move, after)


def read(view: View, array: HostArray) -> None:
    """Copy a dense view into an array in C order."""

    def move(queue: cl.CommandQueue, chunk: HostArray, stand_in: HostArray, offset: int) -> None:
        cl.enqueue_copy(queue, stand_in, view.storage.buffer, src_offset=offset)
        if stand_in is not chunk:
            np.copyto(chunk, stand_in, casting="unsafe")

    _crew(view.device, "to the host").copy(view, array, move, mark(view.device.connect()))
