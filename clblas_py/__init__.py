"""BLAS and FFT for NumPy on any OpenCL device."""

from clblas_py import blas, fft
from clblas_py.core.array import Array
from clblas_py.core.selection import current_device, use_device
from clblas_py.core.settings import pinned_empty, set_memory_limit, show_progress
from clblas_py.functions import indexing as _subscripts  # noqa: F401 (it gives Array its indexing)
from clblas_py.functions.constructors import arange, empty_like, full_like, ones_like, zeros_like
from clblas_py.functions.creation import asarray, empty, full, ones, zeros
from clblas_py.functions.interop import resident
from clblas_py.functions.linear_algebra import matmul
from clblas_py.functions.manipulation import concatenate, roll
from clblas_py.functions.others import allclose, angle, clip, where
from clblas_py.functions.statistical import all, any, argmax, argmin, max, mean, min, sum
from clblas_py.jit.elementwise import elementwise
from clblas_py.jit.intrinsics import (
    atomic_add,
    barrier,
    fma,
    global_id,
    global_size,
    group_id,
    local_array,
    local_id,
    local_size,
    num_groups,
)
from clblas_py.jit.kernel import kernel
from clblas_py.jit.opencl import compile_opencl
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.devices.discovery import devices, synchronize
from clblas_py.runtime.errors import DeviceError, KernelError

__all__ = [
    "Array",
    "Device",
    "DeviceError",
    "KernelError",
    "all",
    "allclose",
    "angle",
    "any",
    "arange",
    "argmax",
    "argmin",
    "asarray",
    "atomic_add",
    "barrier",
    "blas",
    "clip",
    "compile_opencl",
    "concatenate",
    "current_device",
    "devices",
    "elementwise",
    "empty",
    "empty_like",
    "fft",
    "fma",
    "full",
    "full_like",
    "global_id",
    "global_size",
    "group_id",
    "kernel",
    "local_array",
    "local_id",
    "local_size",
    "matmul",
    "max",
    "mean",
    "min",
    "num_groups",
    "ones",
    "ones_like",
    "pinned_empty",
    "resident",
    "roll",
    "set_memory_limit",
    "show_progress",
    "sum",
    "synchronize",
    "use_device",
    "where",
    "zeros",
    "zeros_like",
]
