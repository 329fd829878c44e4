"""General eigenproblems, held to LAPACK's test ratios, and the matrix exponential."""

from unittest import mock

import numpy as np
import pytest
import scipy.linalg
from scipy.optimize import linear_sum_assignment

import clblas_py as clb
from benchmarks.lapack_ratios import THRESHOLD
from clblas_py import linalg
from clblas_py.ops.lapack import schur
from tests.conftest import disguised
from tests.support.checks import random, roundoff, wide

slow = pytest.mark.slow
DTYPES = ["float64", *(pytest.param(x, marks=slow) for x in ("float32", "complex64", "complex128"))]


def gaussian(n, dtype="float64", batch=()):
    return random((*batch, n, n), dtype, n)


def similar(a):
    q = np.linalg.qr(gaussian(len(a))).Q
    return q @ a @ q.T


KINDS = {
    "gaussian": gaussian,
    "zero": lambda n: np.zeros((n, n)),
    "identity": np.eye,
    "ones": lambda n: np.ones((n, n)),
    "jordan": lambda n: np.eye(n) + np.eye(n, k=-1),
    "hidden jordan": lambda n: similar(np.eye(n) + np.eye(n, k=1)),
    "cyclic": lambda n: np.roll(np.eye(n), 1, 0),
    "orthogonal": lambda n: np.linalg.qr(gaussian(n)).Q,
    "skew": lambda n: gaussian(n) - gaussian(n).T,
    "triangular": lambda n: np.tril(gaussian(n)),
    "clustered": lambda n: similar(np.diag(1 + 1e-15 * np.arange(n)) + 1e-15 * gaussian(n)),
    "geometric": lambda n: similar(np.diag(np.geomspace(1, 1e-16, n))),
    "companion": lambda n: scipy.linalg.companion(np.r_[1, gaussian(n)[0]]),
    "sparse": lambda n: gaussian(n) * (gaussian(n).T > 1.5),
    "huge": lambda n: gaussian(n) * 1e300,
    "tiny": lambda n: gaussian(n) * 1e-300,
}


def assert_decomposes(a):
    """The ratios of LAPACK's `drvev`: the residual, the vectors' norms, and `eigvals`."""
    values, vectors = linalg.eig(clb.asarray(a))
    assert values.dtype == vectors.dtype
    assert values.real.dtype == a.real.dtype
    n, scale = a.shape[-1], np.abs(a).max() or 1
    bound = THRESHOLD * n * roundoff(a.dtype)
    unit, w, v = wide(a) / scale, wide(values) / scale, wide(vectors)
    residuals = np.linalg.matrix_norm(unit @ v - v * w[..., None, :], ord=1)
    assert np.all(residuals <= bound * np.linalg.matrix_norm(unit, ord=1))
    np.testing.assert_allclose(np.linalg.norm(v, axis=-2), 1, bound)
    np.testing.assert_allclose(w.sum(-1), np.linalg.trace(unit), 0, n * bound)
    return values.get()


def assert_same_values(actual, expected, bound):
    distances = abs(wide(actual)[:, None] - np.asarray(expected))
    assert distances[linear_sum_assignment(distances)].max() <= bound


@pytest.mark.parametrize("n", [1, 2, 7, pytest.param(150, marks=slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_hard_kinds(kind, n):
    assert_decomposes(KINDS[kind](n))


@pytest.mark.parametrize("n", [5, pytest.param(100, marks=slow)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_values_are_numpys(dtype, n):
    a = gaussian(n, dtype, (2, 2))
    expected, right = np.linalg.eig(wide(a))
    bound = THRESHOLD * n * roundoff(dtype) * np.linalg.cond(right).max()
    for values in (assert_decomposes(a), linalg.eigvals(a)):
        for index in np.ndindex(2, 2):
            assert_same_values(values[index], expected[index], bound)


@slow
@pytest.mark.parametrize(("dtype", "n", "count"), [("f8", 3, 5), ("c16", 5, 1), ("f8", 14, 1)])
def test_the_kernels_of_a_gpu(gpu, dtype, n, count):
    with mock.patch.object(schur, "BULGES", 2):
        assert_decomposes(gaussian(n, dtype, (count,)))


@slow
def test_without_float64():
    with clb.use_device(disguised(fp64=False)):
        assert_decomposes(gaussian(9, "float32"))
        assert_exponential(gaussian(9, "float32") * 0.3)


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        ([[0.0, 0, 8], [1, 0, 0], [0, 1, 0]], [2, -1 + 3**0.5 * 1j, -1 - 3**0.5 * 1j]),
        ([[1, 1e150], [4e-150, 1]], [3, -1]),
        ([[1, 2], [0, 3]], [1, 3]),
    ],
)
def test_known_values(a, expected):
    values = linalg.eigvals(a)
    assert values.dtype == np.result_type(*expected, float)
    assert_same_values(values, expected, THRESHOLD * 3 * roundoff("float64"))


def test_the_vectors_of_a_pair_are_conjugate():
    values, vectors = map(np.asarray, linalg.eig(gaussian(7)))
    first = np.flatnonzero(values.imag > 0)
    assert first.size
    np.testing.assert_array_equal(values[first + 1], values[first].conj())
    np.testing.assert_array_equal(vectors[:, first + 1], vectors[:, first].conj())


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_operands(shape):
    a = clb.zeros(shape)
    assert [x.shape for x in (*linalg.eig(a), linalg.expm(a))] == [shape[:-1], shape, shape]


def assert_exponential(a):
    """The exponential's condition number is at least the norm, and for these matrices near it."""
    actual = linalg.expm(clb.asarray(a))
    assert (actual.shape, actual.dtype) == (a.shape, a.dtype)
    expected = scipy.linalg.expm(wide(a))
    errors, sizes, norms = (
        np.linalg.matrix_norm(x, ord=1) for x in (wide(actual) - expected, expected, a)
    )
    assert np.all(errors <= THRESHOLD * roundoff(a.dtype) * np.maximum(norms, 1) * sizes)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_matrix_of_a_stack_is_scaled_alone(dtype):
    a = gaussian(6, dtype, (5,))
    a[-1] -= a[-1].conj().T
    assert_exponential(a * np.array([0, 1e-9, 0.1, 3, 1e3], a.real.dtype)[:, None, None])


@slow
def test_a_large_exponential():
    assert_exponential(gaussian(130))


@pytest.mark.parametrize(
    ("a", "expected"),
    [
        (1e6 * np.array([[-2.0, 2], [2, -2]]), np.full((2, 2), 0.5)),
        ([[1, 1e8], [0, -1]], [[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]]),
        (
            [[0, 1e200], [1e-200, 0]],
            [[np.cosh(1), 1e200 * np.sinh(1)], [np.sinh(1) / 1e200, np.cosh(1)]],
        ),
        ([[-700, 0], [0, 1e-9]], np.diag(np.exp([-700, 1e-9]))),
        ([[np.inf, 0], [0, 1]], np.full((2, 2), np.nan)),
    ],
)
def test_known_exponentials(a, expected):
    largest = np.abs(np.nan_to_num(np.diag(a), posinf=1)).max(initial=1)
    np.testing.assert_allclose(linalg.expm(a), expected, THRESHOLD * roundoff("f8") * largest)
