"""A device's buffers: reused where they can be, and all counted."""

import weakref

import pyopencl as cl
from pyopencl.tools import ImmediateAllocator, MemoryPool


class _ExactBuffer(cl.Buffer):
    """Unlike its base, it can be referred to weakly."""


class Allocator:
    def __init__(self, queue: cl.CommandQueue, is_cpu: bool) -> None:
        # Without ALLOC_HOST_PTR, PoCL allocates at the first use, and aborts if that fails.
        self._flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.ALLOC_HOST_PTR if is_cpu else 0)
        self._context = queue.context
        self._bins = MemoryPool(ImmediateAllocator(queue, self._flags))
        self._exact_bytes: dict[int, int] = {}  # of each exact buffer that is alive
        self.allocate = self._bins.allocate  # of `rounded_size`; it is kept for reuse when dropped
        self.free_idle = self._bins.free_held

    @property
    def active_bytes(self) -> int:
        return self._bins.active_bytes + sum(self._exact_bytes.values())

    @property
    def idle_bytes(self) -> int:
        return self._bins.managed_bytes - self._bins.active_bytes

    def rounded_size(self, nbytes: int) -> int:
        return self._bins.alloc_size(self._bins.bin_number(nbytes))

    def allocate_exactly(self, nbytes: int) -> cl.Buffer:
        """A buffer that is not rounded up, and is freed when dropped."""
        buffer = _ExactBuffer(self._context, self._flags, nbytes)
        self._exact_bytes[id(buffer)] = nbytes
        weakref.finalize(buffer, self._exact_bytes.pop, id(buffer))
        return buffer
