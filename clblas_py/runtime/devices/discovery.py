"""Finding the devices, and ranking them."""

import functools
import re
import threading

import pyopencl as cl

from clblas_py.runtime.devices.device import Device, note_drivers_loaded, open_devices
from clblas_py.runtime.devices.probe import INSTALL_RUNTIME, devices_of

NO_DEVICE = (
    "No OpenCL device was found. For a GPU, install its maker's driver with OpenCL support. "
    f"For the CPU, run {INSTALL_RUNTIME}. If PoCL is installed, it needs a folder that it can "
    "write to: name one in POCL_CACHE_DIR."
)
_KINDS = ("simulator", "accelerator", "cpu", "gpu")  # worst first

_discovery_lock = threading.Lock()


def devices() -> list[Device]:
    """All OpenCL devices, best first: GPUs, then CPUs, accelerators and simulators.

    Returns
    -------
    list of Device
        Empty if no driver is installed. `use_device` takes an index into it.
    """
    with _discovery_lock:
        return list(_discover())


@functools.cache
def _discover() -> list[Device]:
    note_drivers_loaded()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # the loader found no driver
        return []
    # A driver that is registered twice lists its devices twice. But Intel's driver has a platform
    # for each family of GPUs, and those differ only in their devices.
    distinct = {}
    for platform in platforms:
        handles = devices_of(platform)
        distinct[platform.name, platform.version, *(handle.name for handle in handles)] = handles
    found = [Device(handle) for handles in distinct.values() for handle in handles]
    return sorted(found, key=_merit, reverse=True)


def tier(device: Device) -> tuple[int, ...]:
    """A device of a higher tier is better whatever its size: a discrete GPU beats an integrated."""
    is_discrete = device.kind == "gpu" and not device.handle.host_unified_memory
    return device.has_opencl_1_2, _KINDS.index(device.kind), is_discrete


def _merit(device: Device) -> tuple[int, ...]:
    handle = device.handle
    if device.kind == "gpu":
        return (*tier(device), handle.max_compute_units * handle.max_clock_frequency)
    major, minor, *_ = map(int, [*re.findall(r"\d+", handle.driver_version), 0, 0])
    return (*tier(device), major, minor, handle.max_compute_units)


def flush() -> None:
    """Queue the work that waits to be fused, on every device, and don't wait for it."""
    for device in open_devices():
        device.flush()


def synchronize() -> None:
    """Wait for all queued work, on every device."""
    for device in open_devices():
        device.synchronize()
