"""The errors that are the library's own, and a driver's errors as those."""

import re
import sys
from traceback import walk_stack

import pyopencl as cl

_SHORTAGES = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)


class DeviceError(RuntimeError):
    """The device or its driver lacks something, or a kernel has faulted.

    The message says how to mend it. A lack of memory is a `MemoryError` instead.
    """


class KernelError(Exception):
    """A user's kernel can't be translated or compiled. The message points at the line."""


class KernelTooLarge(DeviceError):
    """A kernel was built, but needs a larger work-group or more local memory than it may have."""


class WrongResult(DeviceError):
    """A self-check ran and gave wrong numbers."""


def name_routine(routine: str, error: Exception) -> None:
    """Start the message of a bad argument with the routine that the user called."""
    if type(error) in (TypeError, ValueError) and len(error.args) == 1:
        complaint = re.sub(r"^\w+(\(\)|:) ", "", str(error))
        error.args = (f"{routine}: {complaint}",)


def users_stack_level() -> int:
    """The `stacklevel` at which the caller's warning points at the user's line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
    return next((i for i, name in enumerate(modules, 1) if not name.startswith("clblas_py.")), 1)


class DriverErrors:
    """A `with` block in which pyopencl's errors become `MemoryError` or `DeviceError`."""

    def __init__(self, device_name: str) -> None:
        self._name = device_name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, cl.Error):
            raise self.translate(error) from error

    def translate(self, error: cl.Error) -> Exception:
        if error.code in _SHORTAGES:
            return MemoryError(f"{self._name} or its driver ran out of memory ({error}).")
        # Drivers report a fault later, from any call, and each under a code of its own.
        return DeviceError(
            f"{self._name} failed ({error}), and can't be used until you restart the process. "
            "Either a kernel of your own, in OpenCL C or with checked=False, had an index out of "
            "range; or a kernel ran past the time limit of a GPU that drives a display, often 2 s. "
            "Then divide the work, or lift that limit."
        )
