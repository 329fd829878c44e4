"""Proof, in a child process, that a CPU runtime works.

A CPU runtime compiles and links on the user's machine. Where that fails, some versions abort the
process and others return unchanged buffers with no error.
"""

import os
import platform
import re
import shutil
import subprocess
import sys

import numpy as np
import pyopencl as cl

from clblas_py.runtime.devices.pip_runtimes import retarget_pocl
from clblas_py.runtime.devices.proofs import prove
from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.programs.templates import render

INSTALL_INTEL = '`pip install "clblas_py[intel]"`'
INSTALL_RUNTIME = (
    f"{INSTALL_INTEL} on x86-64, `sudo apt install pocl-opencl-icd` or "
    "`conda install -c conda-forge pocl`"
)
_INSTALL_LINKER = (
    "Run `sudo apt install binutils libc6-dev` (or `sudo dnf install binutils glibc-devel`), "
    f"or {INSTALL_INTEL} for a runtime that needs no linker and no root."
)
_OTHER_RUNTIME = f"Install another runtime: {INSTALL_RUNTIME}."
_LINKER_COMPLAINT = re.compile(r"\bld(\.\w+)?:|linker command failed|Final linking of kernel")
_CHILD = "import sys; from clblas_py.runtime.devices.probe import run_probe; run_probe(sys.argv[1])"
_TIME_LIMIT_SECONDS = 120


def identify(device: cl.Device) -> str:
    """Name a device and its driver in a way that holds across processes."""
    return f"{device.name} | {device.platform.version} | {device.driver_version}"


def prove_cpu_runtime(device: cl.Device) -> None:
    """Raise a `DeviceError` that names the fix unless the runtime builds and runs a kernel."""
    claim = f"{identify(device)} {device.version} works on {platform.node()} {shutil.which('ld')}"
    prove(claim, lambda: _probe_in_child(device))


def _probe_in_child(device: cl.Device) -> None:
    # A kernel from the driver's cache would hide a missing linker.
    settings = {"PYTHONPATH": os.pathsep.join(sys.path), "POCL_KERNEL_CACHE": "0"}
    try:
        subprocess.run(
            [sys.executable, "-P", "-c", _CHILD, identify(device)],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIME_LIMIT_SECONDS,
            check=True,
        )
        return
    except subprocess.CalledProcessError as failure:
        cause, fix = _diagnose(device, failure.returncode, failure.stderr)
    except subprocess.TimeoutExpired:
        cause = f"a test kernel took more than {_TIME_LIMIT_SECONDS} s"
        fix = f"Try again when the machine is less busy. {_OTHER_RUNTIME}"
    except OSError as error:
        cause = f"Python can't be started to test it ({error})"
        fix = "Run `clblas-py devices` once from a shell, which remembers the test."
    raise DeviceError(f"The CPU runtime of {device.name} can't run kernels: {cause}.\n{fix}")


def _diagnose(device: cl.Device, status: int, output: str) -> tuple[str, str]:
    """The cause of the child's failure, and the fix."""
    if "unknown target CPU" in output:
        return "it is older than this processor", _OTHER_RUNTIME
    if re.search("No space left|Permission denied|Read-only file system|failed to map", output):
        return "it can't use its cache folder", "Name a folder with room in POCL_CACHE_DIR."
    if "PoCL" in device.platform.version and not shutil.which("ld"):
        return "there is no linker, `ld`", _INSTALL_LINKER
    if _LINKER_COMPLAINT.search(output):
        return "its linker failed, or lacks the C library's development files", _INSTALL_LINKER
    if status < 0 or not output.strip():
        return f"it crashed with status {status}", _OTHER_RUNTIME
    return output.strip().splitlines()[-1][:200], _OTHER_RUNTIME


def run_probe(identity: str) -> None:
    """The child's side: exit with an error unless a kernel gives the right numbers."""
    devices = (device for found in cl.get_platforms() for device in devices_of(found))
    device = next((device for device in devices if identify(device) == identity), None)
    if device is None:
        sys.exit("a new process doesn't find it")
    retarget_pocl(device)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    numbers = np.arange(16, dtype=np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffer = cl.Buffer(context, flags, hostbuf=numbers)
    try:
        program = cl.Program(context, render("common/probe")).build()
    except cl.Error as error:
        sys.exit(f"{error}\nit fails to build a test kernel")
    cl.Kernel(program, "square")(queue, numbers.shape, (1,), buffer)
    squares = np.empty_like(numbers)
    cl.enqueue_copy(queue, squares, buffer)
    if not np.array_equal(squares, numbers * numbers):
        sys.exit("a test kernel gave wrong numbers")


def devices_of(driver: cl.Platform) -> list[cl.Device]:
    try:
        return list(driver.get_devices())
    except cl.Error:  # a driver without its hardware
        return []
