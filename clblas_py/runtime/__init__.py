"""Devices, memory, strided views, and the way from a template to a launched kernel."""

import os

# pyopencl's own cache on disk fails hard when it is read-only or damaged, and we keep our own.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")

from clblas_py.runtime.devices.pip_runtimes import register_intel_runtime

# OpenCL's loader reads its list of drivers once, which may be in the user's own call of pyopencl.
register_intel_runtime()
