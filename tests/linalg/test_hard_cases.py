"""Singular, badly scaled and non-finite matrices, and mistakes."""

from unittest import mock

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import clblas_py as clb
from benchmarks import lapack_ratios
from clblas_py import linalg
from clblas_py.runtime.programs.launch import Kernel
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers, roundoff, wide
from tests.support.linalg import assert_close, check, evaluate, leaves, operands, placed

slow = pytest.mark.slow


def assert_passes(ratios):
    assert max(ratios.values()) < lapack_ratios.THRESHOLD, ratios


@pytest.mark.parametrize(("count", "n"), [(1, 2), (2, 2), (5, 2), (40, 2), (1, 65), (2, 65)])
def test_one_bad_matrix_fails_the_stack(count, n):
    a = np.tile(np.eye(n, dtype="float32"), (count, 1, 1))
    a[count // 2, -2:, -2:] = [[1, 3], [3, 1]]
    for factor in (linalg.cholesky, linalg.cho_factor):
        with pytest.raises(LinAlgError, match="not positive definite"):
            factor(a)
    a[count // 2, -2:, -2:] = [[1, 2], [2, 4]]
    for code in ("la.inv(a)", "la.solve(a, a[0, 0])", "la.matrix_power(a, -1)"):
        with pytest.raises(LinAlgError, match="Singular"):
            evaluate(code, {"a": a})


def test_a_singular_matrix_where_it_is_no_error(gpu):
    a = np.float32([[1, 2], [2, 4]])
    assert (linalg.det(a), linalg.slogdet(a), linalg.cond(a, 1)) == (0, (0, -np.inf), np.inf)
    assert linalg.cond(0 * a) == np.inf
    with pytest.warns(RuntimeWarning, match="Singular") as caught:
        assert_equal(linalg.lu_factor(a)[0], [[2, 4], [0.5, 0]])
    assert caught[0].filename == __file__


def test_a_determinant_overflows_only_if_the_result_does(gpu):
    result = linalg.det(np.diag(np.float32([1e25, 1e25, 1e-30])))
    assert result == pytest.approx(1e20, rel=6 * roundoff("float32"))


@pytest.mark.parametrize("dtype", ["complex64", pytest.param("complex128", marks=slow)])
def test_complex_numbers_whose_parts_sum_to_overflow(gpu, dtype):
    big, tolerance = np.finfo(dtype).max * 0.75, 4 * roundoff(dtype)
    z = np.array([[big + big * 1j]], dtype)
    one = np.array([big], dtype)
    assert linalg.det(z).item() / big == pytest.approx(1 + 1j, rel=tolerance)
    assert linalg.det(np.diag([z[0, 0], 8 / big])) == pytest.approx(8 + 8j, rel=tolerance)
    sign, logarithm = linalg.slogdet(z)
    assert sign == pytest.approx((1 + 1j) / 2**0.5, rel=tolerance)
    assert logarithm == pytest.approx(np.log(big) + np.log(2) / 2, rel=tolerance)
    assert_equal(linalg.solve(z, one), [0.5 - 0.5j])
    assert_equal(linalg.solve(np.array([[2 + 2j]], dtype), z[0]), one / 2)
    for n in (1, 600):  # The longer solve has its own kernel on NVIDIA's GPUs.
        assert_equal(clb.blas.trsv(np.diag(z[0].repeat(n)), one.repeat(n)), [0.5 - 0.5j] * n)


def test_a_complex_cholesky_factor(gpu):
    assert_equal(linalg.cholesky([[4, np.nan], [2 + 2j, 11]]), [[2, 0], [1 + 1j, 3]])


@pytest.mark.parametrize("n", [4, 65])
@pytest.mark.parametrize(
    "code",
    [
        "la.cholesky(h)",
        "la.cholesky(h.T, upper=True)",
        "la.eigh(h)",
        "la.eigvalsh(h.T, 'U')",
        "la.solve_triangular(h, b, lower=True, check_finite=False)",
    ],
)
def test_the_other_triangle_is_not_read(code, n):
    given = operands(n)
    given["h"][np.triu_indices(n, 1)] = np.nan
    check(code, given)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
@pytest.mark.parametrize("a", [np.zeros((3, 3)), integers((4, 3)) * [1, 0, 1], np.ones((2, 4))])
def test_factors_of_deficient_matrices_are_orthonormal(gpu, a, scale):
    a = a * scale
    assert_passes(lapack_ratios.qr(a, *linalg.qr(a)))
    assert_passes(lapack_ratios.svd(a, *linalg.svd(a)))


def test_close_eigenvalues_have_orthonormal_vectors(gpu):
    q = np.linalg.qr(operands(3, "complex128")["a"]).Q
    a = q * [1, 1, 1 + 1e-13] @ q.mT.conj()
    assert_passes(lapack_ratios.eigh(a, *linalg.eigh(a)))


def test_least_squares_with_dependent_columns(gpu):
    c = np.array([1.0, -2, 3, 5])
    x, residuals, rank, _ = linalg.lstsq(np.stack([c, 2 * c], 1), 5 * c)
    assert_close(x, [1, 2], "float64")
    assert (residuals.shape, rank) == ((0,), 1)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=slow)])
@pytest.mark.parametrize(
    ("m", "n"), [(3, 3), (20, 64), (65, 65), (70, 200), pytest.param(300, 300, marks=slow)]
)
def test_default_cutoffs_drop_rounding_errors(m, n, dtype):
    for a in (np.ones((m, n)), wide(integers((m, 2)) @ integers((2, n), seed=1))):
        inverse, rank = np.linalg.pinv(a, rtol=None), np.linalg.matrix_rank(a)
        size = abs(inverse).max()
        assert linalg.matrix_rank(a.astype(dtype)) == rank
        assert_close(linalg.pinv(a.astype(dtype)) / size, inverse / size, dtype)
        x, _, found, _ = linalg.lstsq(a.astype(dtype), a[:, 0].astype(dtype))
        assert found == rank
        assert_close(x, inverse @ a[:, 0], dtype)


@slow
def test_default_cutoffs_drop_the_errors_of_long_constant_columns():
    for m in (16_000, 200_000):
        a = np.ones((2, m, 3), "float32") * np.float32([0.1, 0.3, 0.7])
        assert linalg.lstsq(a[0], a[0, :, 0])[2] == 1
        assert_close(linalg.pinv(a) * m, np.linalg.pinv(wide(a), 1e-9) * m, "float32")


@slow
def test_default_cutoffs_keep_the_small_values_of_a_long_matrix():
    powers = np.vander(np.linspace(0, 1, 1000, dtype="float32"), 7)
    assert linalg.lstsq(powers, powers.sum(1))[2] == 7
    a = integers((1 << 16, 3)) * np.float32([1, 1, 1e-3])
    x, _, rank, _ = linalg.lstsq(a, a.sum(1))
    assert rank == 3
    assert abs(x - 1).max() < lapack_ratios.THRESHOLD * roundoff("float32") * np.linalg.cond(a)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n", [3, 65])
def test_non_finite_matrices(n, value):
    a = np.diag(np.arange(n, 0, -1, dtype="float32"))
    a[1, 1] = value
    for code in ("la.svd(a)", "la.svdvals(a[:, :-1])", "la.eigh(a)", "la.lstsq(a, a)"):
        with pytest.raises(LinAlgError, match="Inf or NaN"):
            evaluate(code, {"a": a})
    for code in ("la.lu_factor(a)", "la.cho_factor(a)", "la.solve_triangular(a, a)"):
        with pytest.raises(ValueError, match="infs or NaNs"):
            evaluate(code, {"a": a})
    for code in ("la.solve(a, a)", "la.det(a)", "la.qr(a)", "la.cond(a, 1)"):
        assert not np.isfinite(leaves(evaluate(code, {"a": a}))[-1]).all(), code
    if np.isnan(value):
        with pytest.raises(LinAlgError, match="positive definite"):
            linalg.cholesky(a)
    else:
        assert linalg.cholesky(a)[1, 1] == np.inf


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("la.inv(v)", LinAlgError, "inv: a matrix needs two axes"),
        ("la.svd(v)", LinAlgError, "two axes"),
        ("la.qr(2.0)", LinAlgError, "two axes"),
        *((f"la.{name}(t)", LinAlgError, "square") for name in ("cholesky", "det", "eigh")),
        ("la.solve(t, v)", LinAlgError, "square"),
        ("la.cond(t, 1)", LinAlgError, "square"),
        ("la.matrix_power(t, 2)", LinAlgError, "square"),
        ("la.solve(a, t)", ValueError, "doesn't match"),
        ("la.solve(a, 1.0)", ValueError, "doesn't match"),
        ("la.solve([a, a], [b, b, b])", ValueError, "doesn't match"),
        ("la.lstsq(t, v)", LinAlgError, "Incompatible dimensions"),
        ("la.lstsq(a[None], v)", LinAlgError, "Incompatible dimensions"),
        ("la.inv(a.astype('e'))", TypeError, "float16 is unsupported"),
        ("la.inv([['a']])", TypeError, "numbers"),
        ("la.inv(None)", TypeError, "numbers"),
        ("la.solve(a, None)", TypeError, "numbers"),
        ("la.solve(a)", TypeError, "solve: missing"),
        ("la.qr(a, 'thin')", ValueError, "mode must be"),
        ("la.eigh(a, 'X')", ValueError, "UPLO must be"),
        ("la.matrix_power(a, 1.5)", TypeError, "integer"),
        ("la.norm(v, 'fro')", ValueError, "Invalid norm order"),
        ("la.norm(a, 3)", ValueError, "Invalid norm order"),
        ("la.norm(a[None], 1)", ValueError, "number of dimensions"),
        ("la.norm(a[None], axis=(0, 1, 2))", ValueError, "number of dimensions"),
        ("la.norm(a, axis=2)", np.exceptions.AxisError, "axis 2"),
        ("la.cond(a[:0])", LinAlgError, "empty"),
        ("la.pinv(a, 0.1, rtol=0.1)", ValueError, "both set"),
        ("la.matrix_rank(a, 0.1, rtol=0.1)", ValueError, "both set"),
        ("la.cross(a, a)", ValueError, "3-dimensional"),
        ("la.outer(a, v)", ValueError, "one-dimensional"),
        ("la.solve_triangular(a, v, trans='H')", ValueError, "trans must be"),
        ("la.solve_triangular(0 * a, v)", LinAlgError, "Singular"),
        ("la.lu_solve((a, [0, 1]), v)", ValueError, "piv must be integers of shape"),
        ("la.lu_solve((a, [0, 1, 2, 4]), v)", ValueError, "outside the matrix"),
        ("la.eig(t)", LinAlgError, "must be square"),
        ("np.linalg.eigvals(a * nan)", LinAlgError, "infs or NaNs"),
        ("la.expm(w)", LinAlgError, "must be square"),
    ],
)
def test_mistakes(gpu, code, error, message):
    with pytest.raises(error, match=message):
        evaluate(code, placed(operands(4)))


def test_operands_on_two_devices_or_without_fp64():
    a, other = np.eye(2, dtype="float32"), disguised(fp64=False)
    for routine in (linalg.solve, linalg.lstsq, linalg.solve_triangular):
        with pytest.raises(ValueError, match=r" on |device"):
            routine(clb.asarray(a), clb.asarray(a, device=other))
    with clb.use_device(other), pytest.raises(clb.DeviceError, match="float64"):
        linalg.inv(wide(a))


@pytest.mark.parametrize(
    "code",
    [
        *(f"la.{name}(a)" for name in ("cholesky", "inv", "det", "qr", "eigh", "svd", "pinv")),
        "la.lu_factor(a)",
        "la.cho_factor(a)",
        "la.solve(a, a[0])",
        "la.lstsq(a, a[0])",
        "la.qr(a[:, :70], 'complete')",
        "la.svd(a[:70])",
    ],
)
def test_what_cannot_fit_is_refused_before_any_work(code):
    n = 4096
    a = clb.broadcast_to(clb.empty(n, "float32"), (n, n))
    clb.set_memory_limit(clb.current_device().connect().allocator.active_bytes + 2 * n * n)
    try:
        with mock.patch.object(Kernel, "__call__") as launch, pytest.raises(MemoryError):
            evaluate(code, {"a": a})
    finally:
        clb.set_memory_limit(None)
    assert not launch.called


@pytest.mark.parametrize(
    "t", [np.linspace(2000, 2020, 300), pytest.param(np.arange(1e5), marks=slow)]
)
def test_a_line_is_fitted_in_float32(t):
    a = np.stack([t, np.ones_like(t)], 1).astype("float32")
    b = 3 * (a[:, 0] - 2000)
    x, residuals, rank, values = linalg.lstsq(a, b)
    assert rank == 2
    assert x.dtype == residuals.dtype == values.dtype == "float32"
    np.testing.assert_allclose(x, np.linalg.lstsq(a, b)[0], 4 * roundoff("float32"))
    assert_close(linalg.pinv(a) * [[1], [1e-4]], np.linalg.pinv(a) * [[1], [1e-4]], "float32")
    assert linalg.lstsq(a[:, [0, 1, 0]], b)[2] == 2


def test_small_singular_values_that_are_real_count():
    assert linalg.pinv(np.eye(300, 2) * [1, 1e-14])[1, 1] == pytest.approx(1e14)
    nearly_singular, tiny = np.float32([[1, 1], [1, 1 + 2**-23]]), np.float32(1e-39 * np.eye(2))
    for p in (None, 1):
        result = linalg.cond(nearly_singular, p)
        assert result.dtype == "float32"
        assert result == pytest.approx(2.0**25, rel=8 * roundoff("float32"))
        assert linalg.cond(tiny, p) == 1


@pytest.mark.parametrize("size", [1e-13, 1e-30])
@pytest.mark.parametrize("rows", [3, 70])
def test_qr_keeps_what_little_is_left_of_a_column(device, size, rows):
    a = np.zeros((rows, 2), "float32")
    a[0], a[-1, 1] = 1, size
    assert linalg.qr(a).R[1, 1] == pytest.approx(-size, rel=4 * roundoff("float32"), abs=0)
