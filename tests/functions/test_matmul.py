"""`matmul` and `@` follow NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as shapes

import clblas_py as clb
from clblas_py import blas
from clblas_py.runtime import dry_run
from tests.support.checks import DTYPES, assert_equal, assert_rounded, integers, random, wide


@settings(max_examples=60)
@given(
    shapes.mutually_broadcastable_shapes(
        signature=np.matmul.signature, max_dims=2, min_side=0, max_side=4
    )
)
def test_numpys_rules_for_shapes(drawn):
    a, b = (np.float32(np.random.default_rng(1).integers(-5, 5, s)) for s in drawn.input_shapes)
    assert_equal(clb.asarray(a) @ clb.asarray(b), a @ b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [((5, 33, 40), (5, 40, 21)), ((3, 20, 9), (9, 18)), ((40, 300), (300,)), ((9,), (4, 9, 70))],
)
def test_each_dtype(put, dtype, a_shape, b_shape):
    a, b = random(a_shape, dtype), random(b_shape, dtype, seed=1)
    result = clb.matmul(put(a), put(b))
    assert result.dtype == dtype
    assert_rounded(result, wide(a) @ wide(b), abs(wide(a)) @ abs(wide(b)), a_shape[-1])


def test_broadcast_and_strided_batches(device, put):
    a, b = integers((2, 1, 18, 14)), integers((3, 5, 7), seed=1)
    out = put(np.full((3, 5, 2, 18), np.nan, "float32"))
    target = out.transpose(2, 0, 3, 1)
    assert clb.matmul(put(a)[..., ::-2], put(b).transpose(0, 2, 1), target) is target
    assert_equal(target, a[..., ::-2] @ b.transpose(0, 2, 1))


def test_an_empty_result_writes_nothing(device):
    whole = clb.zeros(4, "float32")
    clb.matmul(clb.ones(5, "float32"), clb.ones((5, 4), "float32")[:, :0], out=whole[:0])
    assert_equal(whole, np.zeros(4))


def test_a_batch_is_one_launch():
    a, launches = clb.ones((4, 1, 20, 20), "float32"), []
    b = clb.ones((50, 20, 20), "float32")
    with dry_run.inside(dry_run.DryRun(steps=launches)):
        a @ b
    result = a @ b
    assert len(launches) == 1
    assert_equal(result, np.full((4, 50, 20, 20), 20))


@pytest.mark.parametrize("dtype", ["float16", "complex64"])
def test_a_long_k_gives_the_same_bits_each_time(put, dtype):
    a, b, c = random((9, 70001), dtype), random((70001, 20), dtype, 1), random((9, 20), dtype, 2)
    results = [np.asarray(blas.gemm(2, put(a), put(b), 3, put(c))) for _ in range(2)]
    assert_equal(*results)
    magnitude = 2 * abs(wide(a)) @ abs(wide(b)) + 3 * abs(c)
    assert_rounded(results[0], 2 * wide(a) @ wide(b) + 3 * wide(c), magnitude, 70001**0.5)


def test_a_long_k_in_a_batch_and_with_zero_scalars():
    a, b = integers((2, 3, 40000)), integers((2, 40000, 4), seed=1)
    assert_equal(clb.matmul(a, b), a @ b)
    a[0, 0, 0], zero = np.nan, clb.zeros((), "float32")
    assert_equal(blas.gemm(zero, a[0], b[0], zero, np.full((3, 4), np.nan, "f")), np.zeros((3, 4)))


def test_operators_mix_host_and_device():
    a, b = integers((3, 3)), integers((3, 3), seed=1)
    d = clb.asarray(a)
    for result, expected in ((d @ b, a @ b), (b @ d, b @ a), ([1, 2, 3] @ d, [1, 2, 3] @ a)):
        assert isinstance(result, clb.Array)
        assert_equal(result, expected)
    view = d[...]
    d @= d.T
    assert_equal(view, a @ a.T)


def test_two_vectors_give_a_scalar():
    result = clb.matmul(np.int8([1, 2]), np.float32([3, 4]))
    assert type(result) is np.float32
    assert result == 11


def test_out_may_be_an_input(put):
    a, x = put(np.ones((257, 257), "float32")), put(np.ones(257, "float32"))
    assert_equal(clb.matmul(a, x, out=x), np.full(257, 257))
    assert_equal(clb.matmul(a, a, out=a), np.full((257, 257), 257))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((2.0, np.ones(2)), ValueError, "must not be scalars"),
        ((np.ones((2, 3)), np.ones(2)), ValueError, r"rows .* \(2, 3\) and \(2,\)"),
        ((np.ones((2, 1, 1)), np.ones((3, 1, 1))), ValueError, "must broadcast"),
        ((np.eye(2), np.eye(2), np.ones(2)), ValueError, r"out must have shape \(2, 2\)"),
        ((np.eye(2) * 1j, np.eye(2), np.eye(2)), TypeError, "can't cast complex128"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        clb.matmul(*arguments)
