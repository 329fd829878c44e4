"""Where each contender keeps its arrays, and how to wait for it."""

import contextlib
import functools
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl.array
import scipy.fft
import scipy.linalg
import threadpoolctl
from pyopencl.tools import ImmediateAllocator, MemoryPool

import clblas_py as clb

OURS = "clblas_py"


@dataclass(frozen=True)
class Peer:
    version: str
    module: Any  # the first argument of a case's call
    put: Callable[[np.ndarray], Any] = np.copy
    get: Callable[[Any], np.ndarray] = np.asarray
    wait: Callable[[], object] = lambda: None
    flush: Callable[[], object] | None = None  # for a library that may drop or merge waiting calls


def _ours() -> Peer:
    """Some cases open the GPU again with other features, and waiting for those would be timed."""
    device = clb.current_device
    put = np.copy if device().kind == "cpu" else clb.asarray
    return Peer(
        device().driver,
        clb,
        put,
        wait=lambda: device().synchronize(),
        flush=lambda: device().flush(),
    )


def _scipy() -> Peer:
    libraries = {
        f"{each['internal_api']} {each['version']} with {each.get('architecture')} kernels "
        f"on {each['num_threads']} threads"
        for each in threadpoolctl.threadpool_info()
        if each["user_api"] == "blas"
    }
    return Peer(f"SciPy {scipy.__version__} ({', '.join(sorted(libraries))})", scipy)


def _cupy() -> Peer:
    import cupy
    import cupy.cublas

    cuda = cupy.cuda.runtime.runtimeGetVersion()
    version = f"CuPy {cupy.__version__}, CUDA {cuda // 1000}.{cuda % 1000 // 10}"
    return Peer(version, cupy, cupy.asarray, cupy.asnumpy, cupy.cuda.Device().synchronize)


def _torch() -> Peer:
    import torch

    def put(x: np.ndarray) -> Any:
        return torch.from_numpy(x).cuda()

    version = f"torch {torch.__version__}"
    return Peer(version, torch, put, lambda x: x.cpu().numpy(), torch.cuda.synchronize)


def _on_pyopencl(package: str, module: str) -> Peer:
    queue = clb.current_device().connect().queue
    version = f"{package} {importlib.metadata.version(package)}"
    pool = MemoryPool(ImmediateAllocator(queue))  # Results come from their operand's allocator.
    put = functools.partial(pyopencl.array.to_device, queue, allocator=pool)
    return Peer(version, importlib.import_module(module), put, lambda x: x.get(), queue.finish)


# Each peer's package, whether it needs an NVIDIA GPU, and how to set it up.
_PEERS: dict[str, tuple[str, bool, Callable[[], Peer]]] = {
    OURS: ("clblas_py", False, _ours),
    **dict.fromkeys(
        ("OpenCL C", "no limit", "usual size", "not compiled", "unchecked"),
        ("clblas_py", False, _ours),
    ),
    "NumPy": ("numpy", False, lambda: Peer(f"NumPy {np.__version__}", np)),
    **dict.fromkeys(("CuPy", "cupy.fuse"), ("cupy", True, _cupy)),
    "device copy": ("torch", True, _torch),  # CuPy's copy is a slower kernel of its own
    "SciPy": ("scipy", False, _scipy),
    "cuBLAS": ("cupy", True, _cupy),
    "cuFFT": ("torch", True, _torch),  # CuPy's fft makes an extra copy
    "cuBLAS via torch": ("torch", True, _torch),  # CuPy can't ask for TF32, nor a product of halves
    **dict.fromkeys(("torch", "torch graph", "torch gesvd", "cuSOLVER"), ("torch", True, _torch)),
    "CLBlast": ("pyclblast", False, lambda: _on_pyopencl("pyclblast", "pyclblast")),
    "VkFFT": ("pyvkfft", False, lambda: _on_pyopencl("pyvkfft", "pyvkfft.fft")),
    "bare launch": ("pyopencl", False, lambda: _on_pyopencl("pyopencl", "pyopencl")),
}


def release_memory() -> None:
    """Empty CuPy's and torch's pools, which no other library can draw on."""
    with contextlib.suppress(RuntimeError):  # After a fault in CUDA, our own cases can still run.
        if cupy := sys.modules.get("cupy"):
            cupy.get_default_memory_pool().free_all_blocks()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()


@functools.cache
def find(name: str) -> Peer | None:
    """The peer, if it is installed and can run on the device in use."""
    package, needs_nvidia, set_up = _PEERS[name]
    if needs_nvidia and not clb.current_device().driver.startswith("NVIDIA"):
        return None
    return set_up() if importlib.util.find_spec(package) else None
