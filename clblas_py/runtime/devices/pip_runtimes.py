"""What the two CPU runtimes that pip installs need before they work."""

import contextlib
import ctypes
import importlib.metadata
import os

import pyopencl as cl

# The platform of the wheel pocl-binary-distribution 3.0, which no longer changes.
POCL_WHEEL = (
    "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
)
_LLVM_CPU_OFFSET = 640  # of the field `const char *llvm_cpu` in that build's device struct
_LLVM_CPUS = {16: b"skylake-avx512", 8: b"haswell", 4: b"x86-64"}  # by the floats in a vector
_strdup_type = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)

_INTEL_LIBRARIES = ("libintelocl.so", "intelocl64.dll")


def llvm_cpu(device: cl.Device) -> ctypes.c_char_p:
    """The private field that names the processor for which the PoCL wheel compiles."""
    return ctypes.c_char_p.from_address(device.int_ptr + _LLVM_CPU_OFFSET)


def retarget_pocl(device: cl.Device) -> None:
    """Make the PoCL wheel compile for a processor that its LLVM knows, with the same vectors.

    LLVM 14 calls a newer processor "generic" and then refuses to compile. It takes Zen 4 for Zen 3,
    which has no AVX-512. This PoCL has no setting for the name, so its field is overwritten.
    """
    if device.platform.version != POCL_WHEEL:
        return
    field, floats = llvm_cpu(device), device.native_vector_width_float
    if field.value == b"generic" or (field.value == b"znver3" and floats == 16):
        # PoCL may compile until the process ends, so the name is a copy that Python never frees.
        strdup = _strdup_type(("strdup", ctypes.CDLL(None)))
        field.value = strdup(_LLVM_CPUS[floats])


def register_intel_runtime() -> None:
    """Tell OpenCL's loader where pip put Intel's runtime, whose own .icd file has a wrong path."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        files = importlib.metadata.files("intel-opencl-rt") or []
        paths = [os.path.realpath(file.locate()) for file in files if file.name in _INTEL_LIBRARIES]
        known = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(
            filter(None, dict.fromkeys(known + paths))
        )
