"""Proof, in a child process, that a CPU runtime works.

A CPU runtime compiles and links on the user's machine. Where that fails, some versions abort the
process and others return unchanged buffers with no error.
"""

import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pyopencl as cl

from clblas_py.runtime.errors import DeviceError
from clblas_py.runtime.proofs import prove
from clblas_py.runtime.templates import render

INSTALL_RUNTIME = "`sudo apt install pocl-opencl-icd` (or `conda install -c conda-forge pocl`)"
_INSTALL_LINKER = (
    "`sudo apt install binutils libc6-dev` (or `sudo dnf install binutils glibc-devel`)"
)
_CHILD = (
    "import sys; sys.tracebacklimit = 0; "  # its error is quoted to the user
    "from clblas_py.runtime.probe import run_probe; run_probe(sys.argv[1])"
)
_TIME_LIMIT_SECONDS = 120


def identify(device: cl.Device) -> str:
    """Name a device and its driver in a way that holds across processes."""
    return f"{device.name} | {device.platform.version} | {device.driver_version}"


def prove_cpu_runtime(device: cl.Device) -> None:
    """Raise a `DeviceError` that names the fix unless the runtime builds and runs a kernel."""
    claim = f"{identify(device)} works on {platform.node()} with {shutil.which('ld')}"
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
            timeout=_TIME_LIMIT_SECONDS,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
        output = (failure.stderr or b"").decode(errors="replace").strip()
        raise DeviceError(
            f"The CPU runtime of {device.name} can't run kernels. {_remedy(output)}\n"
            f"It said: {output[-600:] or failure}"
        ) from None


def _remedy(output: str) -> str:
    if "unknown target CPU" in output:
        return f"It is older than this processor. Install a newer one: {INSTALL_RUNTIME}."
    return (
        f"It needs a linker and the C library's development files: {_INSTALL_LINKER}. "
        f"If those are present, install another runtime: {INSTALL_RUNTIME}."
    )


def run_probe(identity: str) -> None:
    """The child's side: exit with an error unless a kernel gives the right numbers."""
    devices = (device for found in cl.get_platforms() for device in devices_of(found))
    context = cl.Context([next(device for device in devices if identify(device) == identity)])
    queue = cl.CommandQueue(context)
    numbers = np.arange(16, dtype=np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffer = cl.Buffer(context, flags, hostbuf=numbers)
    program = cl.Program(context, render("probe")).build()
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
