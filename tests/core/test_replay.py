"""From its third time, a call on Arrays is replayed. Each time must see its own operands."""

import weakref
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops.level3 import gemm
from tests.support.checks import assert_equal, integers


@pytest.mark.parametrize("k", [5, 40000])
def test_a_replay_uses_the_new_operands_and_a_new_result(k):
    pairs = [(integers((3, k), seed=seed), integers((k, 4), seed=seed + 9)) for seed in range(5)]
    with mock.patch.object(gemm, "gemm", wraps=gemm.gemm) as planned:
        results = [blas.sgemm(2, clb.asarray(a), clb.asarray(b)) for a, b in pairs]
    assert planned.call_count <= 2
    for result, (a, b) in zip(results, pairs, strict=True):
        assert_equal(result, 2 * a @ b)


def test_all_that_matters_tells_calls_apart():
    x = integers((6, 6))
    for _ in range(4):
        d, other = clb.asarray(x), clb.asarray(x + 1)
        assert_equal(blas.gemm(1, d, d), x @ x)
        assert_equal(blas.gemm(1, d, other), x @ (x + 1))
        assert_equal(blas.gemm(2, d, other), 2 * x @ (x + 1))
        assert_equal(blas.gemm(other[0, 0], d, d.T), (x[0, 0] + 1) * x @ x.T)
        assert_equal(blas.gemm(1, d, d, trans_a=1), x.T @ x)
        assert_equal(blas.gemm(1, d, d, trans_b=1), x @ x.T)
        assert_equal(d[:3] @ d, x[:3] @ x)
        assert_equal(d[3:] @ d, x[3:] @ x)
        assert clb.matmul(d, d, other) is other
        view = d[...]
        assert clb.matmul(d, d, view) is view
        assert_equal(d, x @ x)
        with pytest.raises(ValueError, match="trans_a"):
            blas.gemm(1, d, d, trans_a="X")


def test_a_script_keeps_no_operand_alive():
    allocator = clb.current_device().connect().allocator
    a = clb.ones((300, 7), np.float32)
    before = allocator.active_bytes
    for _ in range(4):
        result = weakref.ref(a @ a.T)
    assert result() is None
    assert allocator.active_bytes == before
