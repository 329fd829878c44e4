"""A small FFT, reduction and product, which each new driver must get right before it is used."""

import functools

import numpy as np

from clblas_py.ops import reduce
from clblas_py.ops.fft import execute
from clblas_py.ops.fft.twiddles import unit_roots
from clblas_py.ops.level3 import gemm
from clblas_py.ops.level3.problem import MatrixOperand
from clblas_py.ops.reductions import NRM2
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import COMPLEX64, FLOAT32
from clblas_py.runtime.errors import DeviceError, WrongResult
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import HostArray
from clblas_py.runtime.programs import templates
from clblas_py.runtime.programs.program import self_check

_EPSILON = float(np.finfo(FLOAT32).eps)


@functools.cache
def verified(device: Device) -> Device:
    """The device, opened. Raises a `DeviceError` if it can't work or its driver miscompiles."""
    device.connect()
    if device.kind == "simulator":  # it is there to report faults, and is slow
        return device
    checks = {"FFT": _fft_is_right, "norm": _norm_is_right, "product": _product_is_right}
    for name, check in checks.items():
        try:
            self_check(device, f"{name} of {templates.digest()}", functools.partial(check, device))
        except WrongResult:
            raise DeviceError(
                f"{device.driver} miscompiles kernels for {device.name}: a test {name} gave wrong "
                "numbers.\nUpdate the driver, or choose another device with CLBLAS_PY_DEVICE."
            ) from None
    return device


def _integers(*shape: int) -> HostArray:
    """Small integers in no pattern that a wrong index would preserve."""
    return (np.arange(np.prod(shape)) ** 2 % 101 % 9 - 4).reshape(shape)


def _fft_is_right(device: Device) -> bool:
    length = 60  # On a GPU it has staged rows, several radices and an exchange.
    signals = _integers(9, length) + 1j * _integers(length, 9).T
    view = transfers.upload(device, np.ascontiguousarray(signals), COMPLEX64)
    execute.transform("complex", view, view, length, inverse=False, scale=1)
    expected = signals @ unit_roots(np.outer(range(length), range(length)), length)
    error = np.linalg.norm(transfers.download(view) - expected) / np.linalg.norm(expected)
    return bool(error <= _EPSILON * np.log2(length))


def _norm_is_right(device: Device) -> bool:
    x, result = _integers(10_000), pool.empty(device, (), FLOAT32)
    reduce.reduce(NRM2, FLOAT32, (transfers.upload(device, x, FLOAT32),), (0,), result)
    # The sum of squares is exact, and OpenCL allows a square root 3 ulp.
    return bool(abs(transfers.download(result) / np.sqrt(x @ x) - 1) <= 4 * _EPSILON)


def _product_is_right(device: Device) -> bool:
    a, b, c = _integers(37, 50), _integers(41, 50)[::-1], pool.empty(device, (37, 41), FLOAT32)
    rows, columns = (MatrixOperand(transfers.upload(device, x, FLOAT32)) for x in (a, b))
    # Tensor cores have a check of their own.
    gemm.gemm(np.float32(1), rows, columns, np.float32(0), c, "plain")
    return np.array_equal(transfers.download(c), a @ b.T)
