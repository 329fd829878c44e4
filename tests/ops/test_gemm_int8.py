"""The contract of float64 products from int8 ones, on every micro-kernel that the device runs."""

import contextlib
import math
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from benchmarks.data import PAIRS, wide
from clblas_py import blas
from clblas_py.ops.level3 import gemm, int8, rates, tiled
from clblas_py.runtime.programs import launch
from clblas_py.runtime.programs.launch import recording_sources
from tests.conftest import unused_device
from tests.support.checks import assert_equal, integers, random, relative_error
from tests.support.forcing import dense_problem, forced, gemm_on, label
from tests.support.hardware import H100, SMALL_GPU

M, N, K = (300, 270, 258) if clb.current_device().kind == "gpu" else (21, 70, 130)
MICRO_KERNELS = dict.fromkeys([*int8.candidates(H100), *int8.candidates(SMALL_GPU)])
PLAIN = tiled.Config(16, 16, 8, 4, 4)
U = 2.0**-53
rng = np.random.default_rng


@pytest.fixture(params=MICRO_KERNELS, ids=label)
def config(request):
    micro, specs = request.param, clb.current_device().specs
    if not micro.fits(specs) or (getattr(micro, "has_dp4a", False) and not specs.nvidia_sm):
        pytest.skip("needs another device")
    return int8.Config(micro, 1 << 30, specs.group_size)


@pytest.fixture(params=["float64", pytest.param("complex128", marks=pytest.mark.slow)])
def kind(request):
    return np.dtype(request.param)


@contextlib.contextmanager
def without_plain_arithmetic():
    """What the guard refuses is then left as it was."""
    queue = launch.Kernel.__call__

    def call(kernel, *arguments):
        if not kernel.name.startswith("multiply_plainly"):
            queue(kernel, *arguments)

    with mock.patch.object(launch.Kernel, "__call__", call):
        yield


def refused(config, a, b):
    c = np.full((len(a), b.shape[1]), np.nan, np.result_type(a, b))
    with without_plain_arithmetic():
        return np.isnan(gemm_on(config, 1, clb.asarray(a), b, 0, clb.asarray(c)).get())


def assert_inside_classical_bound(config, a, b):
    terms = a.shape[1] * (2 * math.sqrt(2) if a.dtype.kind == "c" else 1)
    bound = terms * (U * (abs(wide(a)) @ abs(wide(b))) + np.finfo(float).smallest_subnormal)
    assert np.all(abs(gemm_on(config, 1, a, b) - wide(a) @ wide(b)) <= bound)


def test_the_moduli_are_coprime_and_hold_any_sum():
    assert math.lcm(*int8.MODULI) == math.prod(int8.MODULI) > 3 * 4**int8._NORM_BITS


def test_edges_transposes_and_scalars(config, kind):
    micro = config.micro
    for m, n, k in ((micro.a_rows + 1, micro.b_rows - 1, 65), (3, micro.b_rows + 2, 2), (2, 5, 1)):
        a, b, c = integers((m, k), kind), integers((k, n), kind, 1), integers((m, n), kind, 2)
        expected = 2 * a @ b - c
        assert_equal(gemm_on(config, 2, a, b, -1, c.copy()), expected)
        adjoints = (x.conj().T.copy() for x in (a, b))
        assert_equal(gemm_on(config, 2, *adjoints, -1, c, trans_a=2, trans_b=2), expected)
    a, b = integers((3, 9, 700), kind), integers((3, 700, 11), kind, 1)
    with forced(config, splits=2):
        assert_equal(clb.matmul(a, b), a @ b)


@pytest.mark.parametrize("k", [2, 30, 600])
@pytest.mark.parametrize("data", ["gaussian", "positive", "relu"])
def test_ordinary_data_is_served_and_no_less_accurate_than_plain(config, kind, data, k):
    shape = {"gaussian": np.positive, "positive": abs, "relu": lambda x: np.maximum(x, 0)}[data]
    a, b = (shape(x.view("d")).view(kind) for x in (random((M, k), kind), random((k, N), kind, 1)))
    exact = wide(a) @ wide(b)
    errors = [np.linalg.norm(gemm_on(x, 1, a, b) - exact) for x in (config, PLAIN)]
    assert errors[0] <= errors[1]
    assert k < 600 or not refused(config, a, b).any()


def test_integer_sums_are_rounded_once(config):
    """They have up to 110 bits, of either sign. The last columns give ties and a zero."""
    a, b = (
        rng(seed).integers(-(2**52), 2**52, (9, 40)) >> 6 * np.arange(9)[:, None] for seed in (0, 1)
    )
    a[-1], b[-3:] = 2**26, 2**27
    b[-3:, :2] += [[1, 3], [0, 12], [0, 4]]
    b[-4] = np.repeat([5, -5], 20)
    exact = a.astype(object) @ b.T.astype(object)
    assert not refused(config, a.astype(float), b.T.astype(float)).any()
    assert_equal(gemm_on(config, 1, a.astype(float), b.T.astype(float)), exact.astype(float))


def test_scaled_and_empty_rows_are_served(config, kind):
    a = random((M, K), kind) * np.logspace(-120, 120, M)[:, None]
    b = random((K, N), kind, 1) * np.logspace(120, -120, N)
    a[5], b[:, 7], b[0, 9] = 0, 0, 1e-300
    assert_inside_classical_bound(config, a, b)
    assert not refused(config, a, b).any()


@pytest.mark.parametrize("decades", [0.5, 1, 1.5, 2, 8, 100])
def test_graded_inner_index(config, kind, decades):
    for k in (3, K):
        d = np.logspace(-decades, decades, k)
        assert_inside_classical_bound(
            config, random((M, k), kind) * d, random((k, N), kind, 1) / d[:, None]
        )


def test_only_the_entries_where_an_outlier_meets_zeros_are_refused(config, kind):
    a, b = random((M, K), kind), random((K, N), kind, 1)
    a[1, 3], b[3, :4] = 1e30, 0
    assert_inside_classical_bound(config, a, b)
    doubts = refused(config, a, b)
    assert doubts[1, :4].all()
    assert not np.delete(doubts, 1, 0).any()


@pytest.mark.parametrize("data", PAIRS)
def test_data_as_programs_make_it(config, data):
    a, b = (x.astype(float) * (math.pi / 3) for x in PAIRS[data](K))
    assert_inside_classical_bound(config, a[:M], b[:, :N])


@pytest.mark.parametrize(
    "scales", [(1e-310, 1e300), (1e-160, 1e-160), (1e-137, 1e-137), (1e152, 1e152), (5e-324, 1e9)]
)
def test_the_ends_of_the_range(config, scales):
    a, b = ((1 + rng(i).random(x)) * scales[i] for i, x in enumerate([(M, K), (K, N)]))
    assert_inside_classical_bound(config, a, b)


def test_inf_and_nan_land_where_plain_puts_them(config, kind):
    a, b = random((M, K), kind), random((K, N), kind, 1)
    a[3, 5], a[-2, 7], b[9, 14], a[6] = np.inf, np.nan, -np.inf, 0
    a[10], b[:, -3] = np.repeat([1e154, -1e154], K // 2), 1e154  # It overflows only on the way.
    result, plain = (gemm_on(x, 1, a, b).view("d") for x in (config, PLAIN))
    assert np.isinf(plain[10]).any()
    assert_equal(np.where(np.isfinite(result), 0, result), np.where(np.isfinite(plain), 0, plain))


def test_permutations_are_exact(config, kind):
    x, order = random((N, N), kind), rng(1).permutation(N)
    assert_equal(gemm_on(config, 1, np.eye(N)[order], x), x[order])
    assert_equal(gemm_on(config, 1, x, np.eye(N)[:, order]), x[:, order])


def test_sums_too_long_for_int32(config):
    """Each term is the largest product of residues modulo 256, and some others."""
    k = 2**17 + 5
    a = np.full((2, k), 2.0**49 + 128) * [[1], [-1]]
    exact = float(Fraction(2**49 + 128) ** 2 * k)
    assert not refused(config, a, a.T).any()
    assert_equal(gemm_on(config, 1, a, a.T), exact * np.array([[1, -1], [-1, 1]]))


@pytest.mark.slow
def test_blocks_bound_the_scratch_and_change_no_bit(config, kind):
    small = replace(config, room=(3 << 20) if kind.kind == "f" else 8 << 20)
    a, b = clb.asarray(random((300, 270), kind)), clb.asarray(random((270, 290), kind, 1))
    assert len([*small.blocks(dense_problem(300, 290, 270, kind))]) > 3
    assert_equal(gemm_on(small, 1, a, b), gemm_on(config, 1, a, b).get())
    for lower in (False, True):
        with forced(small):
            result = blas.syrk(1, a, lower=lower).get()
        whole = gemm_on(config, 1, a, a.T).get()
        assert_equal(result, np.tril(whole) if lower else np.triu(whole))
    stack = integers((40, 5, 6), kind)
    with forced(small):
        assert_equal(clb.matmul(stack, stack.mT), stack @ stack.mT)


@pytest.mark.slow
def test_other_routines_and_fused_maps_inherit_it(kind):
    a, b = integers((140, 140), kind), integers((140, 9), kind, 1)
    lower, symmetric = np.tril(a, -1) + np.eye(140), np.triu(a) + np.triu(a, 1).T
    bidiagonal = np.triu(np.tril(np.sign(a.real), -1), -1).astype(kind) + np.eye(140)
    for call, expected in (
        (lambda **p: blas.symm(1, a, b, **p), symmetric @ b),
        (lambda **p: blas.trmm(1, lower, b, lower=True, **p), lower @ b),
        (lambda **p: blas.trsm(1, bidiagonal, bidiagonal @ b, lower=True, **p), b),
        (lambda **p: blas.syr2k(1, b, b, **p), np.triu(2 * b @ b.T)),
        (lambda **p: clb.maximum(clb.matmul(clb.asarray(a), b, **p).real, 1), (a @ b).real.clip(1)),
    ):
        with recording_sources() as sources:
            assert_equal(call(precision="int8"), expected)
        assert any("find_scales" in source for source in sources)


def test_other_dtypes_ignore_it():
    a = random((20, 300))
    assert_equal(blas.gemm(1, a, a.T, precision="int8"), blas.gemm(1, a, a.T))


@pytest.mark.slow
def test_under_the_simulator(simulator, kind):
    a, b = integers((9, 21), kind), integers((21, 5), kind, 1)
    a[2] = np.eye(21)[4]
    assert_equal(blas.gemm(1, a, b, precision="int8"), a @ b)


GEFORCE = replace(H100, nvidia_sm=89)


@pytest.mark.parametrize(
    ("specs", "posed", "sizes", "expected"),
    [
        (GEFORCE, (4e11, 2e14), (8192, 8192, 8192), True),
        (GEFORCE, (4e11, 2e14), (8192, 8192, 128), True),
        (GEFORCE, (4e11, 2e14), (8192, 8192, 8), False),
        (GEFORCE, (4e11, 2e14), (8, 8192, 8192), False),
        (GEFORCE, (4e11, 2e14), (200, 200, 200), False),
        (GEFORCE, (2e13, 2e14), (8192, 8192, 8192), False),
        (SMALL_GPU, (4e11, 4e13), (2048, 2048, 2048), True),
        (SMALL_GPU, (4e11, 6e12), (2048, 2048, 2048), False),
        (H100, (4e11, 2e14), (8192, 8192, 8192), False),
    ],
)
def test_it_is_the_default_only_where_it_wins(specs, posed, sizes, expected):
    with mock.patch.object(rates, "rates_of", return_value=rates.Rates(*posed)):
        assert rates.favour_int8(None, specs, dense_problem(*sizes, "float64")) == expected
        assert not rates.favour_int8(None, specs, dense_problem(*sizes, "float32"))


@pytest.mark.parametrize(("faulty", "expected"), [({"ampere"}, True), ({"ampere", "dot"}, False)])
def test_a_faulty_micro_kernel_leaves_the_choice_to_the_next(faulty, expected):
    def posed(_, config):
        return None if config.micro.micro_kernel in faulty else rates.Rates(4e11, 4e13)

    problem = dense_problem(8192, 8192, 8192, "float64")
    with mock.patch.object(rates, "rates_of", posed):
        assert rates.favour_int8(None, GEFORCE, problem) == expected


@pytest.mark.slow
def test_rates_are_measured_once_and_steer_a_factorization(monkeypatch, tmp_path):
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(rates, "SIDE", 64)
    monkeypatch.setattr(rates, "may_gain", lambda specs, problem: problem.dtype == "float64")
    a = random((150, 150), "float64")
    a = a @ a.T + np.eye(150)

    def factor():
        with clb.use_device(unused_device()), recording_sources() as sources:
            low = clb.linalg.cholesky(a)
        assert relative_error(low @ low.T, a) < 150**0.5 * U
        return any("find_scales" in source for source in sources)

    factor()
    (record,) = (tmp_path / "rates").iterdir()
    assert min(map(float, record.read_text().split())) > 0
    for posed, expected in (("1e3 1e15", True), ("1e15 1e15", False)):
        record.write_text(posed)
        assert factor() == expected
    record.write_text("1e3 nan")
    factor()
    assert "nan" not in record.read_text()


def test_a_micro_kernel_that_fails_its_check_is_replaced(monkeypatch, tmp_path):
    monkeypatch.setenv("CLBLAS_PY_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(int8.Config, "prepare", lambda *_: lambda arguments: None)
    a = integers((20, 256), "float64")
    with clb.use_device(unused_device()), pytest.warns(RuntimeWarning, match="int8 kernel failed"):
        assert_equal(blas.gemm(1, a, a.T, precision="int8"), a @ a.T)


def test_short_memory_leaves_the_product_to_another_kernel():
    specs = replace(GEFORCE, max_allocation_bytes=0)
    assert isinstance(
        gemm.choose(specs, dense_problem(999, 999, 999, "float64"), "int8"), tiled.Config
    )
