"""Arrays with a meaning of their own, such as units, are never taken for their bare numbers."""

import numpy as np
import pytest
import scipy.sparse

import clblas_py as clb
from clblas_py import blas
from tests.support.checks import assert_equal
from tests.support.programs import lines


@pytest.fixture
def names(gpu):
    pandas, units = pytest.importorskip("pandas"), pytest.importorskip("astropy.units")
    return {
        "clb": clb,
        "np": np,
        "doubled": clb.elementwise(lambda a: 2 * a),
        "x": clb.asarray([1, 2, 3], "float32"),
        "m": clb.asarray(np.eye(3), "float32"),
        "degrees": [0, 90, 180] * units.deg,
        "km": [1, 2, 3] * units.km,
        "metres": [1, 2, 3] * units.m,
        "series": pandas.Series([1, 2, 4], [*"abc"], "float32"),
        "reordered": pandas.Series([1, 2, 4], [*"cab"], "float32"),
        "k": np.ma.array([1.0, 2, 3], mask=[0, 1, 0]),
        "sparse": scipy.sparse.csr_array(np.eye(3)),
    }


@pytest.mark.parametrize(
    "code",
    lines("""
        clb.sin(degrees)
        clb.sin(degrees[1])
        clb.add(km, metres)
        clb.concatenate([km, metres])
        clb.stack([km, metres])
        clb.linalg.norm(km)
        clb.linspace(km[0], metres[2])
        doubled(km)
        x + km
        clb.add(x, x, out=km)
        m * np.matrix(np.eye(3))
        clb.add(series, reordered)
        clb.full(2, km[0])
        x.fill(km[0])
        clb.random.default_rng().uniform(metres[0], km[0])
        clb.std(series)
        clb.sum([k, k])
        clb.asarray([k, k])
        x / np.ma.array([1.0, 0, 3])
        x @ sparse
        m + sparse
    """),
)
def test_they_are_refused(names, code):
    with pytest.raises(TypeError, match=r"own rules would be lost|masked elements"):
        eval(code, names)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("clb.asarray(km, 'float32')", [1, 2, 3]),
        ("clb.histogram(series, 3)[0]", [1, 1, 1]),
        ("clb.linalg.solve(m, series)", [1, 2, 4]),
        ("clb.where(x > 1, series, 0)", [0, 2, 4]),
        ("clb.dot(series, reordered)", 21),
        ("clb.searchsorted(x, series)", [0, 1, 3]),
        ("(k / x).mask", [False, True, False]),
        ("(series + x)['c']", 7),
    ],
)
def test_otherwise_the_result_is_numpys(names, code, expected):
    assert_equal(eval(code, names), expected)


def test_blas_converts_as_scipys_does(gpu):
    a = np.eye(2, dtype="float32").view(np.matrix)
    assert_equal(blas.gemm(2, a, a), 2 * np.eye(2))


def test_a_file_and_a_plain_subclass_are_plain_data(gpu, tmp_path):
    mapped = np.memmap(tmp_path / "x", "float32", "w+", shape=3)
    assert_equal(clb.add(mapped, mapped.view(type("Tagged", (np.ndarray,), {}))), [0, 0, 0])


def test_the_guard_stops_an_update_of_a_host_array(gpu):
    host, x = np.ones(3, "float32"), clb.ones(3, "float32")
    with clb.transfer_guard(), pytest.raises(TypeError, match="transfer_guard"):
        host += x
    with clb.transfer_guard(), pytest.raises(TypeError, match="transfer_guard"):
        np.cumsum(x, out=host)
    host += x
    assert_equal(host, [2, 2, 2])
