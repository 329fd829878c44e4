"""Views as bare pointers, for kernels that take no offset and no strides."""

from typing import cast

import pyopencl as cl

from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.memory.storage import Buffer
from clblas_py.runtime.memory.view import View


def as_pointer(view: View, label: str, *, is_constant: bool) -> Buffer:
    """A buffer that starts at the view's first element. It is valid while the view's own is."""
    buffer = view.storage.buffer
    if view.size == 0:
        return buffer
    axes = zip(view.shape, view.strides, dense_strides(view.shape), strict=True)
    if any(n > 1 and stride != dense for n, stride, dense in axes):
        raise ValueError(
            f"{label} needs a C-contiguous Array, got a view of shape {view.shape} with strides "
            f"of {view.strides} elements; pass its copy()"
        )
    handle = view.device.handle
    start, nbytes = view.offset * view.dtype.itemsize, view.size * view.dtype.itemsize
    if is_constant and nbytes > handle.max_constant_buffer_size:
        raise ValueError(
            f"{label} is __constant, which holds {handle.max_constant_buffer_size:,} bytes on "
            f"{view.device.name}, got {nbytes:,}; declare it __global const"
        )
    # The limit on constant memory counts the whole buffer, which the pool may have rounded up.
    if start == 0 and not (is_constant and buffer.size > handle.max_constant_buffer_size):
        return buffer
    alignment = handle.mem_base_addr_align // 8
    if start % alignment:
        raise ValueError(
            f"{label} needs an Array that starts a multiple of {alignment} bytes into its memory, "
            f"got a view at byte {start}; pass its copy(), or the whole Array and an offset"
        )
    whole = cast("Buffer", cl.Buffer.from_int_ptr(buffer.int_ptr))  # a pool's can't be cut
    return whole.get_sub_region(start, nbytes)
