"""What the array API standard lets a library ask about this one."""

from typing import Any

import numpy as np

from clblas_py.core.selection import DeviceLike, current_device, find_device
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.discovery import devices
from clblas_py.runtime.dtypes import C_NAMES, FLOAT16, INT64, DType, complex_of


class NamespaceInfo:
    """The answers of `clblas_py.__array_namespace_info__()`."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return current_device()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        real = find_device(device).default_float
        floats = {"real floating": real, "complex floating": complex_of(real)}
        return floats | {"integral": INT64, "indexing": INT64}

    def devices(self) -> list[Device]:
        usable = (device for device in devices() if device.kind != "simulator")
        return [*dict.fromkeys([current_device(), *usable])]

    def dtypes(self, *, device: DeviceLike | None = None, kind: Any = None) -> dict[str, DType]:
        """The standard has no float16."""
        known = (x for x in C_NAMES if x != FLOAT16 and find_device(device).supports(x))
        return {x.name: x for x in known if kind is None or np.isdtype(x, kind)}
