"""NumPy's arrays, linear algebra and FFT on any OpenCL device."""

import importlib as _importlib
import sys as _sys
import typing as _typing

import numpy as _np

from clblas_py.runtime import collector as _collector

with _collector.paused():  # These import most of the package, and pyopencl.
    from clblas_py import blas, fft, lib, linalg, random

from clblas_py.core.array import Array
from clblas_py.core.manual import documented as _documented
from clblas_py.core.missing import not_offered as _not_offered
from clblas_py.core.selection import current_device, use_device
from clblas_py.core.settings import pinned_empty, profile, set_memory_limit, show_progress
from clblas_py.functions import array_methods as _array_methods
from clblas_py.functions import creation as _creation
from clblas_py.functions import dispatch as _dispatch
from clblas_py.functions import memory_layout as _memory_layout
from clblas_py.functions.averages import *
from clblas_py.functions.bits import *
from clblas_py.functions.choosing import *
from clblas_py.functions.classes import *
from clblas_py.functions.contraction import *
from clblas_py.functions.conversion import *
from clblas_py.functions.creation import *
from clblas_py.functions.creation_like import *
from clblas_py.functions.data_types import *
from clblas_py.functions.differences import *
from clblas_py.functions.distributions import *
from clblas_py.functions.editing import *
from clblas_py.functions.elementwise import *
from clblas_py.functions.flat import *
from clblas_py.functions.functional import *
from clblas_py.functions.grids import *
from clblas_py.functions.histograms import *
from clblas_py.functions.index_arrays import *
from clblas_py.functions.index_tricks import *
from clblas_py.functions.indexing import *
from clblas_py.functions.input_output import *
from clblas_py.functions.inserting import *
from clblas_py.functions.inspection import NamespaceInfo as _NamespaceInfo
from clblas_py.functions.interop import *
from clblas_py.functions.joining import *
from clblas_py.functions.linear_algebra import *
from clblas_py.functions.manipulation import *
from clblas_py.functions.nan_functions import *
from clblas_py.functions.numpys_own import *
from clblas_py.functions.padding import *
from clblas_py.functions.partitioning import *
from clblas_py.functions.polynomials import *
from clblas_py.functions.products import *
from clblas_py.functions.properties import *
from clblas_py.functions.ranges import *
from clblas_py.functions.searching import *
from clblas_py.functions.set_operations import *
from clblas_py.functions.sets import *
from clblas_py.functions.signals import *
from clblas_py.functions.sorting import *
from clblas_py.functions.splitting import *
from clblas_py.functions.statistical import *
from clblas_py.functions.ufunc_at import *
from clblas_py.functions.ufunc_names import *
from clblas_py.functions.utility import *
from clblas_py.functions.vector_products import *
from clblas_py.functions.views import *
from clblas_py.functions.windows import *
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
from clblas_py.runtime.devices.discovery import devices, flush, synchronize
from clblas_py.runtime.errors import DeviceError, KernelError

__version__ = "0.2.0"
__array_api_version__ = "2024.12"
__array_namespace_info__ = _NamespaceInfo

amax, amin, around, concat, permute_dims = max, min, round, concatenate, transpose

if _typing.TYPE_CHECKING:
    from clblas_py import sparse
else:  # A type checker would take a computed list for an empty one.
    _MODULES = {"blas", "dtypes", "emath", "exceptions", "fft", "lib", "linalg", "random"}
    __all__ = sorted(
        name
        for name, each in (globals() | {"sparse": None}).items()
        if name[0] != "_" and (name in _MODULES or not isinstance(each, type(_sys)))
    )

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

    def __getattr__(name: str) -> object:
        if name == "sparse":  # Most programs needn't wait for its import.
            return _importlib.import_module(f"{__name__}.sparse")
        if name in ("testing", "typing"):  # These are NumPy's own, and slow to import.
            return getattr(_np, name)
        if name[0] != "_" and name in dir(_np):
            raise AttributeError(_not_offered(name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


# The runtime lies below `core`, so it can't apply the decorator itself.
_documented(Device)
_documented(devices)
_documented(flush)
_documented(synchronize)

# Pickles name the function that rebuilds an Array. Release 0.1.0 wrote the name of its module.
asarray.__module__ = __name__
_sys.modules[f"{__name__}.array"] = _sys.modules[f"{__name__}.array.creation"] = _creation
