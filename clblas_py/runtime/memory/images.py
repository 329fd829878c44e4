"""Views as read-only images, for kernels that use the texture unit."""

from typing import Any, NamedTuple

import pyopencl as cl

from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.memory.view import View

CHANNEL_TYPES = {
    "float32": cl.channel_type.FLOAT,
    "float16": cl.channel_type.HALF_FLOAT,
    "uint8": cl.channel_type.UNORM_INT8,
    "uint16": cl.channel_type.UNORM_INT16,
}
CHANNEL_ORDERS = {(): cl.channel_order.R, (2,): cl.channel_order.RG, (4,): cl.channel_order.RGBA}


class Picture(NamedTuple):
    """A view in C order. It becomes an image at the launch, once earlier kernels are queued."""

    view: View
    rank: int  # A further axis holds the channels.

    def as_image(self, label: str) -> Any:
        view, extents = self.view, self.view.shape[: self.rank][::-1]
        order = CHANNEL_ORDERS[view.shape[self.rank :]]
        format = cl.ImageFormat(order, CHANNEL_TYPES[view.dtype.name])
        connection = view.device.connect()
        try:
            image = cl.create_image(connection.context, cl.mem_flags.READ_ONLY, format, extents)
        except cl.Error as error:
            raise DeviceError(
                f"{label}: {view.device.name} has no image of {view.dtype} and shape {view.shape} "
                f"({error}). Try float32 with 4 channels, a smaller one, or a global pointer."
            ) from error
        place = {"offset": view.byte_offset, "origin": (0,) * self.rank, "region": extents}
        with connection.lock, connection.errors:
            cl.enqueue_copy(connection.queue, image, view.storage.buffer, **place)  # type: ignore[call-overload]
        return image
