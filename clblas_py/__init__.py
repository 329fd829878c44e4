"""BLAS and FFT for NumPy on any OpenCL device."""

import sys as _sys

from clblas_py import blas, fft
from clblas_py.core.array import Array
from clblas_py.core.manual import documented as _documented
from clblas_py.core.selection import current_device, use_device
from clblas_py.core.settings import pinned_empty, set_memory_limit, show_progress
from clblas_py.functions import creation as _creation
from clblas_py.functions.creation import (
    arange,
    asarray,
    empty,
    empty_like,
    full,
    full_like,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from clblas_py.functions.dispatch import FUNCTIONS as _FUNCTIONS
from clblas_py.functions.elementwise import angle, clip
from clblas_py.functions.interop import resident
from clblas_py.functions.linear_algebra import matmul
from clblas_py.functions.manipulation import concatenate, roll
from clblas_py.functions.searching import argmax, argmin, where
from clblas_py.functions.statistical import max, mean, min, sum
from clblas_py.functions.utility import all, allclose, any
from clblas_py.jit.compile.compiled import compile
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

__version__ = "0.1.0"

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
    "compile",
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

Array._functions = _FUNCTIONS

# The runtime lies below `core`, so it can't apply the decorator itself.
_documented(Device)
_documented(devices)
_documented(synchronize)

# Pickles name the function that rebuilds an Array. Release 0.1.0 wrote the name of its module.
asarray.__module__ = __name__
_sys.modules[f"{__name__}.array"] = _sys.modules[f"{__name__}.array.creation"] = _creation


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
