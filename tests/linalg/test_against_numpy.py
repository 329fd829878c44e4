"""The signatures, results, shapes and dtypes of `numpy.linalg` and `scipy.linalg`.

Small orders run on Oclgrind, which builds soonest. Above 64, the methods change.
"""

import inspect

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import linalg
from tests.conftest import disguised
from tests.support.checks import assert_equal
from tests.support.linalg import (
    REFERENCE,
    assert_like,
    check,
    evaluate,
    leaves,
    operands,
    placed,
)

slow = pytest.mark.slow

# One call for each route through the kernels.
DIRECT = [
    "la.cholesky(h)",
    "la.solve(a, b)",
    "la.inv(a)",
    "la.slogdet(a)",
    "la.qr(t)",
    "la.eigh(a)",
    "la.svd(t)",
    "la.lu_factor(a)",
]
MAIN = [*DIRECT, "la.cho_solve(la.cho_factor(h), b)", "la.lu_solve(la.lu_factor(a), b, 2)"]
OPTIONS = [
    "la.cholesky(h, upper=True)",
    "la.solve(a, v)",
    "la.det(a / 0.75)",
    "la.qr(w)",
    "la.qr(t, 'complete')",
    "la.qr(t, mode='r')",
    "la.qr(t, 'raw')",
    "la.qr(w, 'raw')",
    "la.eigh(a, 'U')",
    "la.eigvalsh(a, UPLO='u')",
    "la.svd(a)",
    "la.svd(w)",
    "la.svd(w, False)",
    "la.svd(t, compute_uv=False)",
    "la.svd(h - a @ a.mT.conj(), hermitian=True)",
    "la.svd(-h, compute_uv=False, hermitian=True)",
    "la.svdvals(w)",
    "la.pinv(w)",
    "la.lu_factor(t)",
    "la.lu_factor(w)",
    "la.lu_solve(la.lu_factor(a), b)",
    "la.lu_solve(la.lu_factor(a), b, trans=1)",
    "la.cho_solve(la.cho_factor(h, lower=True), b)",
    "la.solve_triangular(h, b)",
    "la.solve_triangular(h, b, 'C', lower=True)",
    "la.solve_triangular(h, b, 1, unit_diagonal=True)",
]
# These are composed of the calls above and of NumPy's other functions, whatever the order.
COMPOSED = [
    "la.pinv(t, 0.7)",
    "la.pinv(-h, hermitian=True, rtol=None)",
    "la.matrix_rank(t)",
    "la.matrix_rank(h, 0.7, hermitian=True)",
    "la.matrix_rank(w, rtol=0.7)",
    *(f"la.matrix_power(a, {n})" for n in (-2, 0, 1, 5)),
    *(f"la.cond(a, {p})" for p in (None, -2, 1, "-inf", "'fro'", "'nuc'")),
    *(f"la.matrix_norm(t, ord={p})" for p in (1, -1, 2, -2, "inf", "-inf", "'fro'", "'nuc'")),
    *(f"la.vector_norm(t, ord={p})" for p in (0, 1, 2, 3, -1.5, "inf", "-inf")),
    "la.matrix_norm(t, keepdims=True, ord=1)",
    "la.vector_norm(t, axis=(-1, 0), keepdims=True, ord=1)",
    "la.norm(t, keepdims=True)",
    "la.norm(t, axis=0)",
    "la.norm(t, 1, -1, True)",
    "la.norm(t, inf, (-1, 0), True)",
    "la.norm(v, 1)",
    "la.cross(a[..., :3], v[:3])",
    "la.cross(a[..., :3, :], h[..., :3, :1], axis=-2)",
    "la.diagonal(w, offset=1).copy()",
    "la.trace(t, offset=-1)",
    "la.outer(v, v[1:])",
    "la.tensordot(t, v, axes=1)",
    "la.vecdot(t, v)",
]
LEAST_SQUARES = [
    "la.lstsq(t, t[:, ::-1] ** 2)",
    "la.lstsq(t, t[:, 0] ** 2, rcond=-1)",
    "la.lstsq(t, t[:, 0] ** 2, 0.7)",
    "la.lstsq(w, v)",
    "la.lstsq(a, b)",
    "la.lstsq(a, b, rcond=2)",
]


@pytest.mark.parametrize("code", MAIN + OPTIONS + COMPOSED)
def test_a_stack_of_small_matrices(gpu, code):
    result = check(code, operands(4, batch=(2, 1)))
    assert all(isinstance(x, clb.Array) for x in leaves(result))


@pytest.mark.parametrize("code", LEAST_SQUARES)
def test_least_squares(gpu, code):
    assert type(check(code, operands(4))[2]) is np.int32


@slow
@pytest.mark.parametrize("code", MAIN + OPTIONS + COMPOSED + LEAST_SQUARES)
def test_complex_matrices(gpu, code):
    check(code, operands(4, "complex128"))


@pytest.mark.slow
@pytest.mark.parametrize("code", MAIN)
@pytest.mark.parametrize("n", [64, 65])
def test_both_sides_of_the_change_of_method(n, code):
    check(code, operands(n))


@slow
@pytest.mark.parametrize("code", MAIN + OPTIONS)
def test_a_stack_of_large_matrices(code):
    check(code, operands(65, batch=(2,)))


def scattered(x):
    """A view with the same values, whose memory runs backwards, by columns, and with gaps."""
    whole = clb.full([2 * n + 1 for n in x.shape[::-1]], np.nan, x.dtype)
    view = whole[(*[slice(-2, 0, -2)] * x.ndim, ...)].T
    view[...] = x
    return view


@pytest.mark.parametrize("code", DIRECT)
def test_any_strides(gpu, code):
    given = operands(4, batch=(2,))
    check(code, given, placed(given, scattered))
    repeated = {name: np.broadcast_to(x[0], x.shape) for name, x in given.items()}
    check(code, repeated, placed(repeated, lambda x: clb.broadcast_to(scattered(x[0]), x.shape)))


@slow
@pytest.mark.parametrize("code", MAIN)
def test_any_strides_of_large_matrices(code):
    given = operands(65)
    check(code, given, placed(given, scattered))


@pytest.mark.parametrize("code", [*DIRECT, "la.lstsq(w, v)", "la.norm(v)", "la.matrix_rank(v)"])
def test_numpy_in_gives_numpy_out(gpu, code):
    given = operands(4)
    swapped = placed(given, lambda x: np.broadcast_to(x.astype(">f4", order="F"), x.shape))
    for x in leaves(evaluate(code, swapped)):
        assert isinstance(x, np.ndarray if np.ndim(x) else np.generic)
    if code != "la.matrix_rank(v)":  # NumPy's is a Python int.
        check(code, given, swapped)


@pytest.mark.parametrize(
    "code",
    [
        "la.solve(a, b)",
        "la.lstsq(a, b)",
        "la.solve_triangular(a * a + 1, b)",
        "la.lu_solve(la.lu_factor(a), b)",
        "la.cho_solve((a * a + 1, True), b)",
    ],
)
@pytest.mark.parametrize("name", "ab")
def test_one_array_gives_arrays(gpu, code, name):
    given = operands(4)
    result = check(code, given, given | {name: clb.asarray(given[name])})
    assert all(isinstance(x, clb.Array) for x in leaves(result))


@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [((), (3,)), ((1,), (2, 3)), ((3,), ()), ((2, 1), (3,)), ((1, 1), ()), ((0,), ()), ((), (0,))],
)
def test_stacks_broadcast(gpu, of_a, of_b):
    check("la.solve(a, b)", operands(4, batch=of_a) | {"b": operands(4, batch=of_b)["b"]})


@pytest.mark.parametrize("of_a", [(), (2, 1)])
def test_pivots_broadcast_with_their_factors(gpu, of_a):
    a, b = operands(4, batch=of_a)["a"], operands(4, batch=(2,))["b"]
    assert_like(linalg.lu_solve(linalg.lu_factor(a), b), np.linalg.solve(a, b), "float32")


def test_a_cutoff_for_each_matrix(gpu):
    given = operands(4, batch=(2,)) | {"cutoff": np.float32([0.7, 0.1])}
    for code in ("la.pinv(a, cutoff)", "la.matrix_rank(a, cutoff)", "la.pinv(a, rtol=[0.9, 0.6])"):
        check(code, given)


def test_factors_pass_to_scipy_and_back(gpu):
    a, h, v = map(operands(4).get, "ahv")
    for factoring, solving in ((linalg, REFERENCE), (REFERENCE, linalg)):
        assert_like(solving.lu_solve(factoring.lu_factor(a), v), np.linalg.solve(a, v), a.dtype)
        assert_like(solving.cho_solve(factoring.cho_factor(h), v), np.linalg.solve(h, v), a.dtype)


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (2, 0, 70, 70)])
@pytest.mark.parametrize(
    "code",
    [
        *(f"la.{name}(a)" for name in ("cholesky", "inv", "det", "slogdet", "eigh", "eigvalsh")),
        "la.solve(a, a)",
        "la.svd(a, hermitian=True)",
        "la.matrix_power(a, -2)",
    ],
)
def test_empty_square_matrices(gpu, code, shape):
    check(code, {"a": np.zeros(shape, "float32")})


@pytest.mark.parametrize("shape", [(4, 0), (0, 4), (0, 0), (0, 3, 2), (2, 0, 3), (0, 70, 80)])
@pytest.mark.parametrize(
    "code",
    [
        *(f"la.qr(a, {mode!r})" for mode in ("reduced", "complete", "r", "raw")),
        *(f"la.{name}(a)" for name in ("svd", "svdvals", "pinv", "norm")),
        *(f"la.matrix_norm(a, ord={p})" for p in (1, 2, "inf", "'nuc'")),
        "la.svd(a, False)",
        "la.vector_norm(a, axis=-1, ord=inf)",
    ],
)
def test_empty_matrices(gpu, code, shape):
    check(code, {"a": np.zeros(shape, "float32")})


@pytest.mark.parametrize(("m", "n", "k"), [(0, 3, 2), (3, 0, 2), (4, 3, 0), (0, 0, 0)])
def test_empty_systems(gpu, m, n, k):
    given = {"a": np.eye(m, n, dtype="float32"), "b": np.ones((m, k), "float32")}
    check("la.lstsq(a, b)", given)
    square, b = clb.eye(m, dtype="float32"), given["b"]
    assert_equal(linalg.matrix_rank(given["a"]), min(m, n))
    assert_equal(linalg.solve(square, b), b)
    assert_equal(linalg.solve_triangular(square, b), b)
    assert_equal(linalg.lu_solve(linalg.lu_factor(square), b), b)
    assert_equal(linalg.cho_solve(linalg.cho_factor(square), b), b)


@pytest.mark.parametrize(
    "code",
    [
        "la.inv(a)",
        "la.det([[1, 2], [3, 5]])",
        "la.solve(a.astype('f'), [1, 2])",
        "la.solve(a > 1, a.astype('F'))",
        "la.norm(a)",
        "la.norm(a * 20, 1)",
        "la.vector_norm(a > 1, ord=inf)",
        "la.matrix_power(a, 3)",
        "la.matrix_power(a, -1)",
        "la.trace(a)",
    ],
)
def test_integers_and_lists(gpu, code):
    check(code, {"a": np.int8([[2, 1], [1, 3]])}, dtype="float64")


@pytest.mark.parametrize("code", ["la.solve(a, b)", "la.eigh(a)", "la.pinv(a)", "la.norm(a, 1)"])
def test_integers_become_float32_without_fp64(code):
    given = {"a": np.int32([[4, 1, 0], [1, 5, 2], [0, 2, 6]]), "b": np.int32([1, 2, 3])}
    expected = evaluate(code, placed(given, np.float32), REFERENCE)
    with clb.use_device(disguised(fp64=False)):
        assert_like(evaluate(code, placed(given, np.ndarray.tolist)), expected, "float32")


@pytest.mark.parametrize(
    "code", ["la.solve(a, b)", "la.qr(a=t, mode='r')", "la.norm(t, ord=1)", "la.trace(t, offset=1)"]
)
def test_numpys_functions_call_ours(gpu, code):
    given = operands(4)
    with clb.transfer_guard():
        result = evaluate(code, placed(given), np.linalg)
    assert isinstance(result, clb.Array)
    assert_equal(result, evaluate(code, given))


@pytest.mark.parametrize("name", sorted({*linalg.__all__} - {"LinAlgError"}))
def test_signatures_take_every_call_that_the_reference_takes(name):
    ours, theirs = (inspect.signature(getattr(x, name)).parameters for x in (linalg, REFERENCE))
    for position, each in enumerate(theirs.values()):
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            assert [*ours].index(each.name) == position
        if each.kind is not each.POSITIONAL_ONLY and (name, each.name) != ("pinv", "rtol"):
            assert ours[each.name].default == each.default
