"""Choosing the device that new work goes to. It has passed its self-check."""

import functools
import os
import re
import threading
from numbers import Integral

from clblas_py.core.manual import documented
from clblas_py.graph.tape import tape_of
from clblas_py.ops.driver_check import verified
from clblas_py.runtime.devices.device import Device, Queue, device_of_queue
from clblas_py.runtime.devices.discovery import NO_DEVICE, devices
from clblas_py.runtime.errors import DeviceError

DeviceLike = Device | str | int | Queue


def find_device(wanted: DeviceLike | None) -> Device:
    """The best working device that fits "cpu", "gpu", an index, part of a name or a queue."""
    if isinstance(wanted, Device):
        return _opened(wanted)
    if wanted is None:
        return current_device()
    if isinstance(wanted, Queue):
        return _opened(device_of_queue(wanted))
    if not isinstance(wanted, str | Integral):
        raise TypeError(
            f"device must be a Device, a name or an index, or a pyopencl queue, got {wanted!r}"
        )
    return _first_working(str(wanted).strip().lower())


@functools.cache
def _opened(device: Device) -> Device:
    tape_of(device)
    return verified(device)


@functools.lru_cache(maxsize=64)
def _first_working(wanted: str) -> Device:
    known = devices()
    if wanted in ("cpu", "gpu", "accelerator"):
        matches = [device for device in known if device.kind == wanted]
    elif not wanted:
        matches = [device for device in known if device.kind != "simulator"]
    elif re.fullmatch(r"-?\d{1,2}", wanted):  # a longer number is part of a name, such as 4090
        matches = [device for index, device in enumerate(known) if index == int(wanted)]
    else:
        matches = [device for device in known if wanted in f"{device.name} {device.driver}".lower()]
    if not matches:
        if not wanted or not known:
            raise DeviceError(NO_DEVICE)
        listing = "; ".join(f"{i}: {device.name} ({device.kind})" for i, device in enumerate(known))
        raise DeviceError(f"No device matches {wanted!r}. Choose one of {listing}.")
    failures = []
    for device in matches:
        try:
            return _opened(device)
        except DeviceError as error:
            failures.append(str(error))
    raise DeviceError("\n".join(failures))


class _ThreadState(threading.local):
    device: Device | None = None
    last_call: "use_device | None" = None


_thread = _ThreadState()
_process_device: Device | None = None  # only the main thread sets it


@documented
def current_device() -> Device:
    """The device for new arrays, and for calls whose operands are all on the host.

    Returns
    -------
    Device
        The one that `use_device` chose, else the one that CLBLAS_PY_DEVICE names, else the best
        that works.

    Raises
    ------
    DeviceError
        If there is no such device, or it fails its self-check.
    """
    return _thread.device or _process_device or find_device(os.environ.get("CLBLAS_PY_DEVICE", ""))


@documented
class use_device:
    """Choose the current device, by a plain call or for a `with` block.

    A plain call holds for the whole process if the main thread makes it, else for the calling
    thread. As a `with` block it holds for that block, in that thread, and gives the `Device`.

    Parameters
    ----------
    device : Device, str, int or pyopencl.CommandQueue
        A `Device`; "cpu", "gpu" or "accelerator"; an index into `devices()`; part of the name of a
        device or its driver; or an in-order queue of your own.

    Raises
    ------
    DeviceError
        If no working device matches.

    Examples
    --------
    >>> with clb.use_device(clb.current_device()) as device:  # or "gpu", "h100", 0
    ...     x = clb.empty(3, "float32")
    >>> x.device is device
    True
    """

    def __init__(self, device: DeviceLike) -> None:
        global _process_device
        self.device = find_device(device)
        self._before = (_process_device, _thread.device)
        self._outer: list[Device | None] = []
        _thread.last_call = self
        if _thread.device is None and threading.current_thread() is threading.main_thread():
            _process_device = self.device
        else:
            _thread.device = self.device

    def __enter__(self) -> Device:
        global _process_device
        if _thread.last_call is self:  # it was not a plain call after all
            _thread.last_call = None
            if _thread.device is None:
                _process_device = self._before[0]
            _thread.device = self._before[1]
        self._outer.append(_thread.device)
        _thread.device = self.device
        return self.device

    def __exit__(self, *exception: object) -> None:
        _thread.device = self._outer.pop()
