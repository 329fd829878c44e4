"""BLAS and FFT for NumPy on any OpenCL device."""

from clblas_py import blas, fft
from clblas_py.array.core import Array
from clblas_py.array.creation import asarray, empty, full, ones, zeros
from clblas_py.array.interop import resident
from clblas_py.array.products import matmul
from clblas_py.array.reductions import argmax, argmin, max, mean, min, sum
from clblas_py.jit.opencl import compile_opencl
from clblas_py.runtime.device import Device
from clblas_py.runtime.discovery import current_device, devices, synchronize, use_device
from clblas_py.runtime.errors import DeviceError, KernelError

__all__ = [
    "Array",
    "Device",
    "DeviceError",
    "KernelError",
    "argmax",
    "argmin",
    "asarray",
    "blas",
    "compile_opencl",
    "current_device",
    "devices",
    "empty",
    "fft",
    "full",
    "matmul",
    "max",
    "mean",
    "min",
    "ones",
    "resident",
    "sum",
    "synchronize",
    "use_device",
    "zeros",
]
