"""A device, with the one in-order queue that all work on it goes through."""

import atexit
import collections
import functools
import os
import re
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Self

import pyopencl as cl

from clblas_py.runtime import profiling
from clblas_py.runtime.devices.allocator import Allocator
from clblas_py.runtime.devices.index_reports import StandingReport
from clblas_py.runtime.devices.pip_runtimes import retarget_pocl
from clblas_py.runtime.devices.probe import identify, prove_cpu_runtime
from clblas_py.runtime.devices.specs import Kind, Specs
from clblas_py.runtime.devices.waiting import drain
from clblas_py.runtime.dtypes import C_NAMES, COMPLEX64, FLOAT32, FLOAT64, DType, real_of
from clblas_py.runtime.errors import DeviceError, DriverErrors
from clblas_py.runtime.tuning import files

Queue = cl.CommandQueue


class WaitingWork(Protocol):
    """What the runtime knows of a `graph.tape.Tape`."""

    def cut(self, precedes_write: bool = True) -> bool: ...
    def interpret(self, operation: Any) -> bool: ...


class Device:
    """An OpenCL device. Get one from `devices`, `current_device` or `Array.device`.

    Parameters
    ----------
    handle : pyopencl.Device
        The driver's own device.
    specs : Specs, optional
        Internal. Limits that replace the driver's.
    queue : pyopencl.CommandQueue, optional
        Internal. To work through a queue of your own, pass it to `use_device`.

    Attributes
    ----------
    name : str
        The name that the driver gives it.
    driver : str
        The name and version of the driver.
    """

    def __init__(
        self, handle: cl.Device, specs: Specs | None = None, queue: cl.CommandQueue | None = None
    ) -> None:
        self.handle = handle
        self._adopted_queue = queue
        self._untuned = specs or Specs.of(handle)
        if specs:
            self.specs = specs
        self.name = handle.name.strip()
        self.driver = f"{handle.platform.name} {handle.driver_version}"
        self.identity = identify(handle)
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self.tape: WaitingWork | None = None

    @functools.cached_property
    def specs(self) -> Specs:
        """The limits and tunings that choose its kernels.

        Tunings are read on first use, so that an idle device's file raises no warning.
        """
        winners = files.winners_for(self.blank_tuning, self.tuning_path)
        return replace(self._untuned, winners=winners)

    @property
    def kind(self) -> Kind:
        """One of "gpu", "cpu", "accelerator" and "simulator"."""
        return self._untuned.kind

    @property
    def has_opencl_1_2(self) -> bool:
        """Whether its compiler takes OpenCL C 1.2, which the kernels need."""
        return not re.match(r"OpenCL C 1\.[01]\b", self.handle.opencl_c_version)

    @property
    def queue(self) -> cl.CommandQueue:
        """The pyopencl queue that all work on this device goes through, in order."""
        self.flush()
        return self.connect().queue

    @property
    def architecture(self) -> str:
        """A name for the devices that can share a tuning."""
        if self._untuned.nvidia_sm:
            return f"sm_{self._untuned.nvidia_sm}"
        if self._untuned.is_cpu:
            return f"cpu_{8 * self._untuned.vector_bytes}"
        amd = re.search(r"gfx[0-9a-f]+", self.name)
        return amd[0] if amd else self.name

    @property
    def blank_tuning(self) -> files.Tuning:
        """Internal. A tuning for this device with no winners."""
        return files.Tuning(self.name, self.architecture, self.driver)

    @property
    def tuning_path(self) -> Path:
        """The file in which `clblas-py tune` stores its winners for this device."""
        return files.own_path(self.name, self.handle.platform.name)

    @property
    def default_float(self) -> DType:
        """The dtype of Python's floats here: float64, or float32 if the device lacks that."""
        return FLOAT64 if self.specs.fp64 else FLOAT32

    def supports(self, dtype: DType) -> bool:
        """Whether Arrays of a dtype can be on this device.

        Parameters
        ----------
        dtype : numpy.dtype
            An instance, such as `numpy.dtype("float64")`. A name or a scalar type gives False.

        Returns
        -------
        bool
            False for double precision on a device without it, and for a dtype that no Array holds.
        """
        return dtype in C_NAMES and (self.specs.fp64 or real_of(dtype) != FLOAT64)

    def require_dtype(self, dtype: DType, routine: str) -> None:
        """Internal. Raise a `TypeError` or a `DeviceError` unless the device supports a dtype.

        Parameters
        ----------
        dtype : numpy.dtype
            The dtype to check.
        routine : str
            The name that the message starts with.
        """
        if dtype not in C_NAMES:
            raise TypeError(
                f"{routine}: expected a bool, integer, float16, float32, float64, complex64 or "
                f"complex128 dtype, got {dtype}"
            )
        if not self.specs.fp64 and real_of(dtype) == FLOAT64:
            single = COMPLEX64 if dtype.kind == "c" else FLOAT32
            raise DeviceError(
                f"{routine}: {self.name} has no double precision, so it can't work in {dtype}. "
                f"Convert the data with astype(numpy.{single}), or choose another device."
            )

    def connect(self) -> "Connection":
        """Internal. Open the device on first use. Raises a `DeviceError` if it can't work.

        Returns
        -------
        Connection
            Its context, queue and memory pool.
        """
        if self._connection is None or _forked_with_drivers:
            refuse_after_fork()
            with self._lock:
                self._connection = self._connection or Connection(self, self._adopted_queue)
        return self._connection

    def flush(self) -> bool:
        """Queue the work that waits to be fused, and don't wait for it.

        Returns
        -------
        bool
            Whether there was any.
        """
        return self.tape is not None and self.tape.cut()

    def synchronize(self) -> None:
        """Wait for all work queued on this device. Ctrl-C ends the wait, not the work.

        Raises
        ------
        IndexError
            If a Python kernel had an index out of range since the last wait.
        """
        if self._connection is not None:
            self.flush()
            profiling.count(waits=1)
            drain(self.connect())
            self._connection.index_report.raise_if_due()

    def __repr__(self) -> str:
        queue = self._adopted_queue
        adopted = "" if queue is None else f", adopted queue {queue.int_ptr:#x}"
        return f"<Device {self.name!r} ({self.kind}, {self.driver}{adopted})>"

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Connection:
    """The context, queue and memory pool of an open device."""

    def __init__(self, device: Device, queue: cl.CommandQueue | None) -> None:
        if not device.has_opencl_1_2:
            raise DeviceError(
                f"{device.name} has {device.handle.opencl_c_version.strip()}, and the kernels need "
                "1.2. Update the driver, or choose another device with CLBLAS_PY_DEVICE."
            )
        is_cpu = device.handle.type == cl.device_type.CPU
        if is_cpu:
            prove_cpu_runtime(device.handle)
            retarget_pocl(device.handle)  # only now that it has worked in the child
        try:
            self.context = cl.Context([device.handle]) if queue is None else queue.context
            self.queue = cl.CommandQueue(self.context) if queue is None else queue
        except cl.Error as error:
            raise DeviceError(
                f"Can't open {device.name}: {error}. If another program holds it or its memory, "
                "end that program, or choose another device with CLBLAS_PY_DEVICE."
            ) from error
        self.allocator = Allocator(self.queue, is_cpu)
        self.errors = DriverErrors(device.name)
        # For every use of the queue: NVIDIA's driver has crashed with two threads in it at once.
        self.lock = threading.RLock()
        self.copies: collections.deque[cl.Event] = collections.deque()  # that may be under way
        self.index_report = StandingReport(self)
        self.launches = 0
        self.checkpoint: cl.Event | None = None
        _open_devices[self.queue.int_ptr] = device


_open_devices: dict[int, Device] = {}  # by the address of their queue, which they keep alive
_adoption_lock = threading.Lock()
build_lock = threading.RLock()


def open_devices() -> list[Device]:
    return list(_open_devices.values())


def device_of_queue(queue: cl.CommandQueue) -> Device:
    """The one Device that works through a queue. A user's own queue is adopted for good."""
    with _adoption_lock:
        if queue.int_ptr not in _open_devices:
            if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
                raise ValueError(
                    "An out-of-order queue can't be adopted. Make an in-order one with "
                    "pyopencl.CommandQueue(queue.context), and give it to arrays with with_queue."
                )
            note_drivers_loaded()
            Device(queue.device, queue=queue).connect()
        return _open_devices[queue.int_ptr]


_drivers_loaded = False
_forked_with_drivers = False


def note_drivers_loaded() -> None:
    global _drivers_loaded
    _drivers_loaded = True


def _note_fork() -> None:
    global _forked_with_drivers
    _forked_with_drivers = _drivers_loaded


def refuse_after_fork() -> None:
    """A driver's threads don't survive a fork, so a call in the child would hang."""
    if _forked_with_drivers:
        raise DeviceError(
            "OpenCL can't be used in a process that was forked after its parent used it. "
            "Start processes with multiprocessing.get_context('spawn')."
        )


@atexit.register
def _finish_work() -> None:
    """A driver may crash if it is unloaded in the middle of a build or a kernel."""
    if not _forked_with_drivers:
        build_lock.acquire()  # for good, so that no daemon thread starts another build
        for device in open_devices():
            try:
                device.synchronize()
            except DeviceError:  # A faulted device has no work left.
                pass
            except IndexError as error:
                print(f"IndexError in a kernel that nothing waited for: {error}", file=sys.stderr)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
