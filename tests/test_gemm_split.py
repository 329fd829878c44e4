"""The contract of the split-precision kernels. The portable one stands in for tensor cores."""

from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops.gemm import split
from clblas_py.runtime import memory, program
from clblas_py.runtime.view import View
from tests.forcing import gemm_on
from tests.support import assert_equal, integers, random, relative_error, roundoff, wide

M, N, K = 300, 270, 290
rng = np.random.default_rng


@pytest.fixture(
    params=[split.PORTABLE, *split.HOPPER], ids=lambda c: f"{c.micro_kernel}-{c.tile_m}x{c.tile_n}"
)
def config(request):
    if request.param.micro_kernel == "wgmma" and clb.current_device().specs.nvidia_sm != 90:
        pytest.skip("needs a Hopper GPU")
    return request.param


def multiply(config, a, b):
    """The product, and the share of its tiles that the guard gave up."""
    a, b = clb.asarray(a, "float32"), clb.asarray(b, "float32")
    c = clb.full((a.shape[0], b.shape[1]), np.nan, "float32")
    buffers, allocate = [], memory.allocate

    def keep(device, size):
        buffers.append(View(device, allocate(device, size), np.dtype(bool), 0, (size,), (1,)))
        return buffers[-1].buffer

    with mock.patch.object(memory, "allocate", keep):
        gemm_on(config, 1, a, b, c=c)
    return c.get(), memory.download(buffers[-1]).mean()


def assert_inside_classical_bound(config, a, b):
    a, b = np.float32(a), np.float32(b)
    result, given_up = multiply(config, a, b)
    bound = a.shape[1] * roundoff("float32") * (abs(wide(a)) @ abs(wide(b)))
    assert np.all(abs(result - wide(a) @ wide(b)) <= bound)
    return given_up


def test_tile_edges_transposes_and_scalars(config):
    for nudge in (-1, 0, 1):
        m, n, k = config.tile_m + nudge, 2 * config.tile_n - nudge, 8 * config.tile_k + nudge
        a, b, c = integers((m, k)), integers((k, n), seed=1), integers((m, n), seed=2)
        a[0] = np.eye(k)[0]  # one tile row goes to the plain kernel, and must see c unchanged
        for order in "CF":
            operands = [np.array(x, order=order) for x in (a, b, c)]
            assert_equal(gemm_on(config, 2, *operands[:2], -1, operands[2]), 2 * a @ b - c)
        assert_equal(gemm_on(config, 1, a[::-1, ::2], b[::2, ::-1]), a[::-1, ::2] @ b[::2, ::-1])


@pytest.mark.parametrize("k", [256, 1000])
@pytest.mark.parametrize("kind", ["gaussian", "positive", "relu"])
def test_ordinary_data_is_served_and_no_less_accurate_than_plain(config, kind, k):
    shape = {"gaussian": np.positive, "positive": abs, "relu": lambda x: np.maximum(x, 0)}[kind]
    a, b = shape(random((M, k))), shape(random((k, N), seed=1))
    result, given_up = multiply(config, a, b)
    exact = wide(a) @ wide(b)
    assert given_up == 0
    assert relative_error(result, exact) <= relative_error(gemm_on(config.fallback, 1, a, b), exact)


def test_scaled_and_empty_lines_are_served(config):
    a = random((M, K)) * np.logspace(-12, 12, M)[:, None]
    b = random((K, N), seed=1) * np.logspace(12, -12, N)
    a[5], b[:, 7], b[0, 9] = 0, 0, 1e-20
    assert assert_inside_classical_bound(config, a, b) == 0


@pytest.mark.parametrize("decades", [2, 4, 6, 15])
def test_graded_inner_index(config, decades):
    d = np.logspace(-decades, decades, K)
    assert_inside_classical_bound(config, random((M, K)) * d, random((K, N), seed=1) / d[:, None])


@pytest.mark.parametrize("outlier", [1e6, 1e9, 1e12, 1e37])
def test_outliers_that_meet_zeros(config, outlier):
    a, b = random((M, K)), random((K, N), seed=1)
    a[1] *= 1e-20
    a[:2, 3], b[3] = outlier, 0
    assert 0 < assert_inside_classical_bound(config, a, b) < 1


@pytest.mark.parametrize(("a_scale", "b_scale"), [(1e-36, 1e30), (1e-15, 1e-15), (1e18, 1e18)])
def test_the_ends_of_the_range(config, a_scale, b_scale):
    a, b = (1 + rng(seed).random(shape) for seed, shape in enumerate([(M, K), (K, N)]))
    assert_inside_classical_bound(config, a * a_scale / 2, b * b_scale / 2)


def test_inf_and_nan_land_where_plain_puts_them(config):
    a, b = random((M, K)), random((K, N), seed=1)
    a[3, 5], a[280, 7], b[9, 140] = np.inf, np.nan, -np.inf
    a[100], b[:, 260] = np.repeat([1e19, -1e19], K // 2), 1e19  # overflows only on the way
    result, plain = multiply(config, a, b)[0], gemm_on(config.fallback, 1, a, b)
    assert np.isinf(plain[100, 260])
    assert_equal(np.where(np.isfinite(result), 0, result), np.where(np.isfinite(plain), 0, plain))


def test_permutations_are_exact(config):
    x = random((K, K)) * np.float32(10) ** rng(0).integers(-20, 20, (K, K)).astype("f")
    order = rng(1).permutation(K)
    for operand in (x, random((K, K))):
        assert_equal(multiply(config, np.eye(K)[order], operand)[0], operand[order])
        assert_equal(multiply(config, operand, np.eye(K)[:, order])[0], operand[:, order])


def test_integers_are_exact(config):
    a, b = rng(0).integers(1024, 2049, (M, K)), rng(1).integers(0, 62, (K, N))
    a[:, ::7] = 1
    assert 2**23 < (a @ b).max() * 1.05 < 2**24
    result, given_up = multiply(config, a, b)
    assert given_up == 0
    assert_equal(result, a @ b)


def test_no_races(simulator):
    a, b = random((35, 70)), random((70, 17), seed=1)
    a[33] = np.eye(70)[2]
    assert assert_inside_classical_bound(split.PORTABLE, a, b) == 0.5


@pytest.mark.parametrize("fault", ["wrong", "unbuildable"])
def test_a_kernel_that_fails_its_check_is_replaced(gpu_shaped, monkeypatch, tmp_path, fault):
    def prepare(self, device, problem):
        if fault == "unbuildable":
            program.build(
                device, "gemm_split_wgmma", config=self, dtype=problem.dtype, c_dtype=np.dtype("D")
            )
        return lambda product: None

    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(split, "choose", lambda specs, problem: split.HOPPER[0])
    monkeypatch.setattr(split.Config, "prepare", prepare)
    with clb.use_device(clb.Device(gpu_shaped.handle, gpu_shaped.specs)):
        a = integers((20, 256))
        with pytest.warns(RuntimeWarning, match="tensor-core kernel failed its check"):
            assert_equal(blas.gemm(1, a, a.T), a @ a.T)


def test_the_self_check_passes(config):
    assert split.works(clb.current_device(), config)
