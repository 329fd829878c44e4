"""The contract of the split-precision kernels. The portable one stands in for tensor cores."""

from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops.level3 import tensor
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import program
from tests.support.checks import assert_equal, integers, random, relative_error, roundoff, wide
from tests.support.forcing import forced, gemm_on, label, portable, tensor_configs

M, N, K = 300, 270, 290
rng = np.random.default_rng


@pytest.fixture(params=[portable("split"), *tensor_configs("split")], ids=label)
def config(request):
    if request.param.micro_kernel != "portable" and not request.param.fits(
        clb.current_device().specs
    ):
        pytest.skip("needs other tensor cores")
    return request.param


@pytest.fixture(params=["float32", "complex64"])
def dtype(request):
    return np.dtype(request.param)


def single(x):
    return x.astype("complex64" if x.dtype.kind == "c" else "float32")


def multiply(config, a, b):
    """The product, and the share of its tiles in the fallback mask."""
    a, b = clb.asarray(single(a)), clb.asarray(single(b))
    c = clb.full((a.shape[0], b.shape[1]), np.nan, np.result_type(a.dtype, b.dtype))
    buffers, allocate = [], pool.allocate

    def keep(device, size):
        buffers.append(View(device, allocate(device, size), np.dtype(bool), 0, (size,), (1,)))
        return buffers[-1].buffer

    with mock.patch.object(pool, "allocate", keep):
        gemm_on(config, 1, a, b, c=c)
    return c.get(), transfers.download(buffers[-1]).mean()


def assert_inside_classical_bound(config, a, b):
    a, b = single(a), single(b)
    result, fallback_share = multiply(config, a, b)
    bound = a.shape[1] * roundoff("float32") * (abs(wide(a)) @ abs(wide(b)))
    assert np.all(abs(result - wide(a) @ wide(b)) <= bound)
    return fallback_share


def test_tile_edges_transposes_and_scalars(config, dtype):
    for nudge in (-1, 0, 1):
        m, n, k = config.a_rows + nudge, 2 * config.b_rows - nudge, 256 + nudge
        a, b, c = integers((m, k), dtype), integers((k, n), dtype, 1), integers((m, n), dtype, 2)
        a[0] = np.eye(k)[0]  # one tile row goes to the plain kernel, and must see c unchanged
        for order in "CF":
            operands = [np.array(x, order=order) for x in (a, b, c)]
            assert_equal(gemm_on(config, 2, *operands[:2], -1, operands[2]), 2 * a @ b - c)
        assert_equal(gemm_on(config, 1, a[::-1, ::2], b[::2, ::-1]), a[::-1, ::2] @ b[::2, ::-1])


@pytest.mark.parametrize("k", [256, 1000])
@pytest.mark.parametrize("kind", ["gaussian", "positive", "relu"])
def test_ordinary_data_is_served_and_no_less_accurate_than_plain(config, dtype, kind, k):
    shape = {"gaussian": np.positive, "positive": abs, "relu": lambda x: np.maximum(x, 0)}[kind]
    a, b = (
        shape(x.view("f")).view(dtype) for x in (random((M, k), dtype), random((k, N), dtype, 1))
    )
    result, fallback_share = multiply(config, a, b)
    exact = wide(a) @ wide(b)
    assert fallback_share == 0
    assert relative_error(result, exact) <= relative_error(
        gemm_on(config.fallback(dtype), 1, a, b), exact
    )


def test_scaled_and_empty_rows_are_served(config, dtype):
    a = random((M, K), dtype) * np.logspace(-12, 12, M)[:, None]
    b = random((K, N), dtype, 1) * np.logspace(12, -12, N)
    a[5], b[:, 7], b[0, 9] = 0, 0, 1e-20
    assert assert_inside_classical_bound(config, a, b) == 0


@pytest.mark.parametrize("decades", [2, 4, 6, 15])
def test_graded_inner_index(config, dtype, decades):
    d = np.logspace(-decades, decades, K)
    assert_inside_classical_bound(
        config, random((M, K), dtype) * d, random((K, N), dtype, 1) / d[:, None]
    )


@pytest.mark.parametrize("outlier", [1e6, 1e9, 1e12, 1e37])
def test_outliers_that_meet_zeros(config, dtype, outlier):
    a, b = random((M, K), dtype), random((K, N), dtype, 1)
    a[1] *= 1e-20
    a[:2, 3], b[3] = outlier, 0
    assert 0 < assert_inside_classical_bound(config, a, b) < 1


@pytest.mark.parametrize(("a_scale", "b_scale"), [(1e-36, 1e30), (1e-15, 1e-15), (1e18, 1e18)])
def test_the_ends_of_the_range(config, a_scale, b_scale):
    a, b = (1 + rng(seed).random(shape) for seed, shape in enumerate([(M, K), (K, N)]))
    assert_inside_classical_bound(config, a * a_scale / 2, b * b_scale / 2)


def test_inf_and_nan_land_where_plain_puts_them(config, dtype):
    a, b = random((M, K), dtype), random((K, N), dtype, 1)
    a[3, 5], a[280, 7], b[9, 140] = np.inf, np.nan, -np.inf
    a[100], b[:, 260] = np.repeat([1e19, -1e19], K // 2), 1e19  # overflows only on the way
    result, plain = multiply(config, a, b)[0], gemm_on(config.fallback(dtype), 1, a, b)
    assert np.isinf(plain[100, 260])
    assert_equal(np.where(np.isfinite(result), 0, result), np.where(np.isfinite(plain), 0, plain))


def test_permutations_are_exact(config, dtype):
    x = random((K, K), dtype) * np.float32(10) ** rng(0).integers(-20, 20, (K, K)).astype("f")
    order = rng(1).permutation(K)
    for operand in (x, random((K, K), dtype)):
        assert_equal(multiply(config, np.eye(K)[order], operand)[0], operand[order])
        assert_equal(multiply(config, operand, np.eye(K)[:, order])[0], operand[:, order])


def test_integers_are_exact(config):
    a, b = rng(0).integers(1024, 2049, (M, K)), rng(1).integers(0, 62, (K, N))
    a[:, ::7] = 1
    assert 2**23 < (a @ b).max() * 1.05 < 2**24
    result, fallback_share = multiply(config, a, b)
    assert fallback_share == 0
    assert_equal(result, a @ b)


def test_each_product_of_a_batch_has_its_own_guard(config, dtype):
    a, b = random((3, K, K), dtype), random((3, K, N), dtype, 1)
    a[1] = np.eye(K)
    with forced(config):
        result = clb.matmul(a, b)
    assert_equal(result[1], b[1])
    assert relative_error(result, wide(a) @ wide(b)) < roundoff(dtype) * K**0.5


def test_no_races(simulator):
    a, b = random((19, 70)), random((70, 33), seed=1)
    a[17] = np.eye(70)[2]
    assert assert_inside_classical_bound(portable("split"), a, b) == 0.5


@pytest.mark.parametrize("fault", ["wrong", "unbuildable"])
def test_a_kernel_that_fails_its_check_is_replaced(gpu_shaped, monkeypatch, tmp_path, fault):
    def prepare(self, device, problem):
        if fault == "unbuildable":
            template, parameters = self.specialization(problem)
            program.build(device, template, **parameters | {"c_dtype": np.dtype("D")})
        return lambda arguments: None

    def choose(specs, problem, precision, refused):
        return None if refused else tensor_configs("split")[0]

    device = clb.asarray([1], device=clb.Device(gpu_shaped.handle, gpu_shaped.specs)).device
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tensor, "choose", choose)
    monkeypatch.setattr(tensor.Config, "prepare", prepare)
    with clb.use_device(device):
        a = integers((20, 256))
        with pytest.warns(RuntimeWarning, match="tensor-core kernel failed its check"):
            assert_equal(blas.gemm(1, a, a.T), a @ a.T)
