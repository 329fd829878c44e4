"""A triangular solve of one vector in one launch: `level2/nvidia/solve_chained.cl.j2`."""

import functools

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.ops.level2 import matrix
from clblas_py.ops.level2.matrix import Matrix
from clblas_py.ops.sizes import ceil_div
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import FLOAT32
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import templates
from clblas_py.runtime.programs.arguments import reads, updates
from clblas_py.runtime.programs.program import passes_self_check

_FEWEST_ROWS = 192  # One group solves a smaller triangle as fast.


def serves(device: Device, rows: int) -> bool:
    """Only NVIDIA's groups are known to make progress while others wait for them."""
    return device.specs.nvidia_sm >= 70 and rows >= _FEWEST_ROWS and _works(device)


def solve(a: Matrix, b: View) -> None:
    """b = a^-1 @ b for a vector b and a lower triangle."""
    (rows,), block = b.shape, 64 if b.dtype.itemsize == 4 else 32
    stored = (("a", a.view.dtype), ("b", b.dtype))
    assumptions = {"general": False, "straight": a.curves == (0, 0), "runs_down": a.runs_down}
    kernel = matrix.build_kernel(
        b.device, "nvidia/solve_chained", block=block, dtype=b.dtype, stored=stored, **assumptions
    )
    mailbox = pool.empty(b.device, (b.nbytes // 4 + 1,), np.dtype(np.int32))
    elementwise.fill(mailbox, -1)
    operands = (a.layout, reads(a.view), updates(b), b.strides[0], updates(mailbox.storage))
    kernel(ceil_div(rows, block), *operands)


@functools.cache
def _works(device: Device) -> bool:
    """OpenCL doesn't promise that groups see each other's writes, so each driver is tried once."""

    def check() -> bool:
        n = 1000
        a, x = (
            np.tril(np.arange(n * n).reshape(n, n) ** 2 % 101 % 3 - 1, -1) + 2 * np.eye(n),
            np.arange(n) % 7,
        )
        stored, b = (transfers.upload(device, each, FLOAT32) for each in (a, a @ x))
        solve(matrix.triangle("dense", stored, lower=True), b)
        return np.array_equal(transfers.download(b), x)

    return passes_self_check(
        device, "A solve in one launch", f"solve of {templates.digest()}", check
    )
