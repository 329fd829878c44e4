"""An array argument of a call, wherever it lives."""

from collections.abc import Callable
from typing import Any

from clblas_py.core.host import distinct, has_own_dtype
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.layout import memory_order
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import HostArray, View


class Operand:
    """It has a `view` from the start if it is an Array, and otherwise once it is placed."""

    view: View
    host: HostArray | None = None  # None for an Array
    is_staged = False  # whether the view is a copy of `host`
    is_output = False
    is_read = True

    def __init__(self, name: str, given: Any, data: View | HostArray) -> None:
        self.name = name
        self.given = given
        self.shape = data.shape
        if isinstance(data, View):
            self.view, self.dtype = data, data.dtype
        else:
            self.host, self.dtype = data, data.dtype.newbyteorder("=")

    @property
    def has_own_dtype(self) -> bool:
        return self.host is None or has_own_dtype(self.given)

    @property
    def memory_order(self) -> tuple[int, ...]:
        return memory_order(self.view.strides if self.host is None else self.host.strides)

    def stored_dtype(self, device: Device, dtype: DType) -> DType:
        """That in which it goes to the device. Kernels widen it to `dtype`, which moves less."""
        is_narrower = self.dtype.itemsize < dtype.itemsize and device.supports(self.dtype)
        return self.dtype if self.is_output or is_narrower else dtype

    def stage(
        self, device: Device, host: HostArray, dtype: DType, storage: Storage | None = None
    ) -> Callable[[], View]:
        """Get ready for all or a part of `host`. The function copies what is needed of it."""
        if not self.is_read:
            view = pool.empty(device, host.shape, dtype, memory_order(host.strides), storage)
            return lambda: view
        if self.is_output or 0 not in host.strides:
            return transfers.reserve(device, host, dtype, storage)
        copy = transfers.reserve(device, distinct(host), dtype, storage)
        return lambda: copy().broadcast(host.shape)
