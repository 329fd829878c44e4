"""Checked by mypy, and never run. In strict mode, an ignore comment with no error is an error."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import clblas_py as clb
from clblas_py import Array, blas, fft, linalg

Host = NDArray[Any]
Single = NDArray[np.float32]


def results_follow_the_operands(d: Array, h: Single) -> None:
    assert_type(blas.gemm(1, d, d), Array)
    assert_type(blas.sgemm(1, h, d, trans_a=True), Array)
    assert_type(blas.gemm(1, d, h), Array)
    assert_type(blas.gemm(1, h, [[1.0]]), Host)
    assert_type(blas.trsv(d, h, lower=True), Array)
    assert_type(blas.dot(h, d), Array)
    assert_type(blas.snrm2(h), np.number[Any])
    assert_type(clb.sum(d), Array)
    assert_type(clb.sum(d, 0, keepdims=True), Array)
    assert_type(clb.sum(h), Host | Any)
    assert_type(clb.where(h > 0, 0, d), Array)
    assert_type(clb.allclose(d, h), bool)
    assert_type(clb.concatenate([d, d]), Array)
    assert_type(clb.concatenate([h, h]), Host)
    assert_type(fft.rfft(d), Array)
    assert_type(fft.rfft2(h, norm="ortho"), Host)
    assert_type(fft.fftshift(d), Array)
    assert_type(fft.fftfreq(8), Array)
    assert_type(linalg.cholesky(d), Array)
    assert_type(linalg.solve(h, d), Array)
    assert_type(linalg.lu_factor(d), tuple[Array, Array])


def passed_outputs_are_returned(d: Array, h: Single) -> None:
    assert_type(blas.axpy(2, h, d), Array)
    assert_type(blas.saxpy(2, d, y=h), Single)
    assert_type(blas.axpy(2, h, [1.0]), Any)
    assert_type(blas.swap(d, h), tuple[Array, Single])
    assert_type(blas.gemm(1, d, d, 0, h), Single)
    assert_type(blas.gemm(1, h, h, c=d), Array)
    assert_type(blas.gemv(1, d, d, y=h), Single)
    assert_type(blas.ger(1, h, h, d), Array)
    assert_type(clb.matmul(h, h, d), Array)
    assert_type(clb.matmul(d, d, out=d), Array)
    assert_type(clb.matmul(h, h, out=h), Single)
    assert_type(clb.clip(d, 0, h), Array)
    assert_type(blas.gemm(1, d, d, beta=1, c=d), Array)
    assert_type(fft.fft(d, out=h), Single)


def parameters_are_checked(d: Array, h: Single) -> None:
    blas.sgemm(1, d, d, transa=True)  # type: ignore[call-overload]
    blas.gemm(1, h, h, precision="fast")  # type: ignore[call-overload]
    blas.gemm(1, d)  # type: ignore[call-overload]
    blas.saxpy(2, d)  # type: ignore[call-arg]
    clb.sum(d, axes=0)  # type: ignore[call-overload]
    fft.rfft(d, norm="unit")  # type: ignore[call-overload]
