"""Level 3 beyond `gemm`, on each kind of kernel. Integer data makes each result exact."""

import itertools

import numpy as np
import pytest
from scipy.linalg import blas as scipy_blas

import clblas_py as clb
from clblas_py import blas
from clblas_py.ops import solve
from clblas_py.ops.level2 import matrix
from clblas_py.ops.level3 import structured, tiled, tiny
from clblas_py.ops.level3.problem import MatrixOperand, Structure, Triangle
from clblas_py.runtime import dry_run
from tests.support.checks import (
    PREFIXES,
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    wide,
)
from tests.support.forcing import forced, label, portable, tensor_configs
from tests.support.storage import mirrored, op, stored, triangular

nan = np.nan
BOTH = (False, True)


def check_products(n, m, dtype, thorough=True):
    alpha, beta = (2 - 1j, 3j) if np.dtype(dtype).kind == "c" else (2, -3)
    for lower, right in itertools.product(BOTH, BOTH) if thorough else zip(BOTH, BOTH, strict=True):
        b, c = (integers((m, n) if right else (n, m), dtype, seed) for seed in (1, 2))
        options = {"side": int(right), "lower": lower}
        for routine in (blas.symm, blas.hemm)[not thorough :]:
            full, given = mirrored(n, dtype, routine is blas.hemm)
            result = routine(alpha, stored(given, "dense", lower), b, beta, c.copy(), **options)
            assert_equal(result, alpha * (b @ full if right else full @ b) + beta * c)
        for trans, unit in ((0, lower), (2, not lower))[: 1 + thorough]:
            full, given = triangular(n, dtype, lower, unit)
            a, full = stored(given, "dense", lower), op(full, trans)
            result = blas.trmm(alpha, a, b, trans_a=trans, diag=unit, **options)
            assert_equal(result, alpha * (b @ full if right else full @ b))
        check_rank_k(n, m, dtype, lower, right, thorough)


def check_rank_k(n, k, dtype, lower, trans, thorough=True):
    for name in ("syrk", "herk", "syr2k", "her2k") if thorough else ("herk",):
        hermitian = name[0] == "h"
        alpha = 2 - 1j if np.dtype(dtype).kind == "c" and name != "herk" else 2
        factors = [integers((n, k), dtype, seed) for seed in range(1 + ("2" in name))]
        term = alpha * factors[0] @ op(factors[-1], 1 + hermitian)
        term = term + op(term, 1 + hermitian) if "2" in name else term
        full, given = mirrored(n, dtype, hermitian)
        factors = [op(factor, trans * (1 + hermitian)) for factor in factors]
        c = np.array(stored(given, "dense", lower), order="CF"[trans])
        assert getattr(blas, name)(alpha, *factors, 3, c, trans=trans, lower=lower) is c
        assert_equal(c, stored(term + 3 * full, "dense", lower))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(("n", "m"), [(1, 1), (7, 19), (145, 63), (530, 290)])
def test_products(dtype, n, m):
    check_products(n, m, dtype)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        tiny.Config(2, 64),
        *(tiled.Config(16, 16, 8, 4, 4, packed) for packed in BOTH),
        portable("split"),
    ],
    ids=label,
)
def test_products_under_the_simulator(simulator, config):
    with forced(config):
        check_products(19, 3, "complex64", thorough=False)


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        pytest.param(dtype, config, id=f"{dtype}-{label(config)}")
        for dtype, format in (("float32", "split"), ("complex64", "tf32"), ("float64", "double"))
        for config in (portable(format), *tensor_configs(format))
    ],
)
@pytest.mark.slow
def test_products_on_tensor_cores(dtype, config):
    is_portable = config.micro_kernel == "portable"
    if not is_portable and not config.fits(clb.current_device().specs):
        pytest.skip("needs other tensor cores")
    with forced(config):
        check_products(*((75, 40) if is_portable else (600, 270)), dtype)


def test_rank_k_with_a_long_k():
    for lower in BOTH:
        check_rank_k(9, 30000, "complex128", lower, trans=lower)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_trsm(device, dtype):
    sizes = [(19, 17)] if device.kind == "simulator" else [(1, 1), (128, 65), (257, 1), (530, 70)]
    for (n, m), lower, right, trans in itertools.product(sizes, BOTH, BOTH, range(3)):
        if device.kind == "simulator" and (lower + right + trans) % 3:
            continue
        unit = trans == lower
        full, given = triangular(n, dtype, lower, unit)
        x = integers((m, n) if right else (n, m), dtype, seed=1)
        b = x @ op(full, trans) if right else op(full, trans) @ x
        options = {"side": "LR"[right], "lower": lower, "trans_a": trans, "diag": unit}
        assert_equal(blas.trsm(2, stored(given, "dense", lower), b, **options), 2 * x)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_trsm_is_backward_stable_on_an_ill_conditioned_triangle(put, dtype):
    n = 2100 if clb.current_device().kind == "gpu" else 700
    q = np.linalg.qr(wide(random((n, n), dtype)))[0]
    a = np.linalg.qr(q * np.logspace(0, np.log10(roundoff(dtype)), n) @ q.T)[1].astype(dtype)
    b = (a @ random((n, n // 2), dtype, seed=1)).astype(dtype)
    x = wide(blas.trsm(1, put(a), put(b)))
    # Substitution's bound, entry by entry, with rounding errors that add up at random.
    assert np.all(abs(wide(a) @ x - b) <= 8 * n**0.5 * roundoff(dtype) * (abs(wide(a)) @ abs(x)))


def test_unreferenced_elements_and_zero_scalars(put):
    a = put([[1, nan, nan], [2, -1, nan], [3, -2, 1]])
    assert_equal(blas.trsm(1, a, put([[-1], [-1], [0.5]]), lower=True), [[-1], [-1], [1.5]])
    a = put([[nan, nan], [3, nan]])
    assert_equal(blas.trsm(2, a, put([[1], [5]]), lower=True, diag=True), [[2], [4]])
    for zero in (0, clb.zeros((), "float32")):
        for routine in (blas.trsm, blas.trmm, blas.symm):
            assert_equal(routine(zero, a, a), np.zeros((2, 2)))
        assert_equal(blas.syrk(zero, a, 2, put([[1, 2], [3, 4]])), [[2, 4], [3, 8]])
        assert_equal(
            blas.syrk(1, put([[1], [2]]), zero, put([[nan, nan], [7, nan]])), [[1, 2], [7, 4]]
        )


def test_device_scalars_and_overlap(put):
    whole, alpha = integers((6, 6), "complex64"), clb.asarray(np.complex64(1 + 2j))
    a = put(whole)
    term = (1 + 2j) * whole @ whole.conj()
    blas.her2k(alpha, a, a.T, 0, a, lower=True)
    assert_equal(a, np.tril(term + term.conj().T) + np.triu(whole, 1))
    full = triangular(6, "complex64", lower=False, unit=False)[0]
    for routine, expected in ((blas.trmm, full @ full), (blas.trsm, np.eye(6))):
        a = put(full)
        assert routine(alpha, a, a, overwrite_b=True) is a
        assert_equal(a, (1 + 2j) * expected)


def test_float16_is_rounded_only_at_the_end(put):
    half = np.float16
    assert_equal(
        blas.symv(1, put(half([[0, 64], [0, -64]])), half([64, 64]), 1, half([0, 1]))[1], 1
    )
    assert blas.syr2k(1, half([[300, 0], [0, 300]]), half([[0, -300], [300, 0]]))[0, 1] == 0
    assert_equal(blas.trsm(1000, put(half([[1000]])), half([[100]])), [[100]])


def test_trsm_scales_before_it_solves(put):
    for alpha in (2.0**-100, clb.asarray(np.float32(2.0**-100))):
        assert_equal(blas.trsm(alpha, put([[2.0**-60]]), put([[2.0**100]])), [[2.0**60]])


def test_a_repeated_solve_sees_its_own_operands():
    full = triangular(300, "float32", lower=True, unit=False)[0]
    for seed in range(4):
        x = integers((300, 5), seed=seed)
        assert_equal(blas.trsm(1, clb.asarray(full), clb.asarray(full @ x), lower=True), x)


@pytest.mark.parametrize("letter", "sdcz")
def test_names_match_scipy(put, letter):
    dtype, n = PREFIXES[letter], 150
    a, b = random((n, n), dtype) / n, random((n, n), dtype, seed=1)
    right = {"side": 1, "lower": 1}
    cases = {
        "symm": ((a, b), right),
        "syrk": ((a,), {"trans": 1}),
        "syr2k": ((a, b), {"lower": 1}),
        **{name: ((a, b), right | {"trans_a": 2, "diag": 1}) for name in ("trmm", "trsm")},
    }
    if letter in "cz":
        cases |= {"hemm": ((a, b), right), "herk": ((a,), {"trans": 2}), "her2k": ((a, b), {})}
    for name, (matrices, options) in cases.items():
        result = getattr(blas, letter + name)(2, *map(put, matrices), **options)
        expected = getattr(scipy_blas, letter + name)(2, *matrices, **options)
        assert result.dtype == dtype
        assert relative_error(result, wide(expected)) < 2 * n**0.5 * roundoff(dtype), name


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: blas.symm(1, np.eye(2), np.ones((3, 2))),
            ValueError,
            r"b must have shape \(2, 2\)",
        ),
        (lambda: blas.trsm(1, np.eye(2), np.eye(2), side="up"), ValueError, "side must be"),
        (lambda: blas.trsm(1, np.eye(2), np.ones(2)), ValueError, "b must be a matrix"),
        (lambda: blas.herk(1, [[1j]], 1j, [[1]]), TypeError, "beta must be real"),
        (lambda: blas.herk(1, [[1j]], trans="T"), ValueError, "'N' or 'C' for complex"),
        (lambda: blas.syrk(1, [[1j]], trans=2), ValueError, "'N' or 'T' for complex"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.slow
def test_the_ops_take_batches(device, lower):
    n = 140 if device.kind != "simulator" else 9
    a, b = integers((2, 1, n, n)), integers((2, 3, n, 5), seed=1)
    part = np.tril if lower else np.triu
    sparse = (a == 1) * (np.arange(n) % 7 == 0) * (np.arange(n)[:, None] % 7 != 0)  # stays exact
    unit = part(sparse) + np.eye(n)
    d, x, one = clb.asarray(sparse, "float32"), clb.asarray(b, "float32"), np.float32(1)
    triangle = MatrixOperand(d._view, structure=Structure.UNIT_TRIANGULAR, lower=lower)
    structured.multiply(one, triangle, x._view, 0 * one, x._view, False, None)
    assert_equal(x, unit @ b)
    stored = matrix.triangle("dense", d._view, lower).off_diagonal(matrix.Diagonal.UNIT)
    solve.trsm(2 * one, stored, x._view, x._view)
    assert_equal(x, 2 * b)
    c = clb.ones((2, 3, n, n), "float32")
    structured.syrk(one, MatrixOperand(x._view), None, one, c._view, Triangle(lower, False))
    assert_equal(c, 1 + part(4 * b @ b.mT))


def test_a_trailing_update_copies_no_panel():
    a, launches = clb.ones((12, 12), "float32"), []
    with dry_run.inside(dry_run.DryRun(steps=launches)):
        blas.gemm(-1, a[4:, :4], a[:4, 4:], 1, a[4:, 4:])
    assert [launch.kernel.name for launch in launches] == ["gemm"]
