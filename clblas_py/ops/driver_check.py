"""Small problems that each new driver must get right.

A reduction comes before the device's first use. An FFT and a product each come before the first
use of their family, so that a program which needs neither doesn't wait for their builds.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np

from clblas_py.ops import reduce
from clblas_py.ops.reductions import NRM2
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT32
from clblas_py.runtime.errors import DeviceError, WrongResult
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import HostArray
from clblas_py.runtime.programs import rehearsal, templates
from clblas_py.runtime.programs.program import is_checked, self_check

EPSILON = float(np.finfo(FLOAT32).eps)

_passed: set[tuple[Device, str]] = set()
_is_checking: ContextVar[bool] = ContextVar("is_checking", default=False)


@functools.cache
def verified(device: Device) -> Device:
    """The device, opened. Raises a `DeviceError` if it can't work or its driver miscompiles."""
    device.connect()
    require(device, "norm", lambda: _norm_is_right(device))
    return device


def require(device: Device, name: str, is_right: Callable[[], bool]) -> None:
    """Raise a `DeviceError` if the driver gets a test wrong. The test may use what it guards."""
    # A simulator is there to report faults, and is slow.
    if (device, name) in _passed or device.kind == "simulator" or _is_checking.get():
        return
    subject, token = f"{name} of {templates.digest()}", _is_checking.set(True)
    try:
        if not (run := rehearsal.current()):
            self_check(device, subject, is_right)
            _passed.add((device, name))
        elif not is_checked(device, subject):
            run.plan(is_right)  # Its kernels will share the program of the call.
    except WrongResult:
        raise DeviceError(
            f"{device.driver} miscompiles kernels for {device.name}: a test {name} gave wrong "
            "numbers.\nUpdate the driver, or choose another device with CLBLAS_PY_DEVICE."
        ) from None
    finally:
        _is_checking.reset(token)


def integers(*shape: int) -> HostArray:
    """Small integers in no pattern that a wrong index would preserve."""
    return (np.arange(np.prod(shape)) ** 2 % 101 % 9 - 4).reshape(shape)


def _norm_is_right(device: Device) -> bool:
    x, result = integers(10_000), pool.empty(device, (), FLOAT32)
    reduce.reduce(NRM2, FLOAT32, (transfers.upload(device, x, FLOAT32),), (0,), result)
    # The sum of squares is exact, and OpenCL allows a square root 3 ulp.
    return bool(abs(transfers.download(result) / np.sqrt(x @ x) - 1) <= 4 * EPSILON)
