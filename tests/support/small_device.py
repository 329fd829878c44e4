"""A bit of everything, for test_small_device.py to run in a process with a smaller simulator."""

import numpy as np
import scipy.fft

import clblas_py as clb
from clblas_py import blas, fft
from tests.support.checks import (
    DTYPES,
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    wide,
)

specs = clb.use_device("oclgrind").device.specs
assert (specs.local_bytes, specs.max_group_size) == (16 * 1024, 64)

for dtype in DTYPES:
    for m, n, k in ((70, 66, 9), (3, 130, 5), (130, 3, 5), (4, 4, 4)):
        a, b = integers((m, k), dtype), integers((k, n), dtype, seed=1)
        assert_equal(blas.gemm(1, a, b), (wide(a) @ wide(b)).astype(dtype))

x = integers((3, 20, 300))
assert_equal(clb.matmul(x[..., :20], x[..., :17]), x[..., :20] @ x[..., :17])
assert_equal(blas.axpy(2, x[0], x[1].copy()), 2 * x[0] + x[1])
assert blas.iamax(x) == abs(x).argmax()
for axis in range(3):
    assert_equal(clb.sum(x[:2], axis), x[:2].sum(axis))

for dtype, length in (("complex64", 4096), ("complex128", 2048), ("complex128", 64)):
    signal = random(length, dtype)
    error = relative_error(fft.fft(signal), scipy.fft.fft(wide(signal)))
    assert error < roundoff(dtype) * np.log2(length)
