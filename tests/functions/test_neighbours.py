"""Other libraries on Arrays: DLPack, SciPy, Dask and NumPy's files."""

import gc

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal, integers, run_python


@pytest.mark.parametrize("code", ["x[1:, ::-2].T", "x > 0", "x[1, 2, ...]", "x[:0]"])
def test_dlpack_both_ways(device, code):
    x = integers((4, 5))
    expected = eval(code)
    assert_equal(clb.from_dlpack(expected), expected)
    assert_equal(np.from_dlpack(eval(code, {"x": clb.asarray(x)}), device="cpu"), expected)


def test_only_a_cpu_shares_its_memory(device):
    x = np.zeros(5, "float32")
    if device.kind != "cpu":
        for share in (
            lambda: clb.from_dlpack(x, copy=False),
            lambda: np.from_dlpack(clb.asarray(x)),
        ):
            with pytest.raises(BufferError, match="cop"):
                share()
        return
    clb.from_dlpack(x[::-2]).fill(1)  # The Array is dropped while its kernel may be running.
    assert_equal(x, [1, 0, 1, 0, 1])
    d = clb.zeros(5, "float32")
    shared = np.from_dlpack(d[1:])
    shared[0] = 7
    assert_equal(d, [0, 7, 0, 0, 0])
    del d
    gc.collect()
    clb.ones(5, "float32").get()  # It must not get the same memory.
    assert_equal(shared, [7, 0, 0, 0])
    with pytest.raises(ValueError, match="read-only"):
        clb.from_dlpack(np.broadcast_to(x, (2, 5))).fill(0)


def test_the_guard_stops_only_implicit_copies(gpu, tmp_path):
    d = clb.asarray([1, 2], "float32")
    with clb.transfer_guard():
        with pytest.raises(TypeError, match="transfer_guard"):
            np.asarray(d)
        assert (d.tolist(), float(d[1]), str(d)) == ([1, 2], 2, "[1. 2.]")
        np.save(tmp_path / "d.npy", d)
    assert_equal(np.load(tmp_path / "d.npy"), np.asarray(d))


def test_numpy_sees_which_arrays_may_share_memory(gpu):
    d = clb.empty((3, 4), "float32")
    assert np.may_share_memory(d, d.T[1:])
    assert not np.may_share_memory(d[0], d[1])
    assert not np.may_share_memory(np.empty(3), d)


SCIPY = """
import numpy as np, scipy.fft, scipy.special, scipy.stats, clblas_py as clb
x = np.random.default_rng(0).standard_normal((3, 8), "f")
for function in (scipy.fft.fft, scipy.fft.rfftn, scipy.special.softmax, scipy.stats.zscore):
    with clb.transfer_guard():
        result = function(clb.asarray(x))
    assert type(result) is clb.Array, function
    np.testing.assert_allclose(result.get(), function(x), atol=x.size * 2**-23 * abs(x).max())
"""


@pytest.mark.slow
def test_scipy_takes_and_returns_arrays():
    result = run_python("-c", SCIPY, SCIPY_ARRAY_API="1")
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_dask_arrays_of_arrays(gpu):
    da = pytest.importorskip("dask.array")

    def program(x):
        return np.concatenate([np.exp(x - x.mean(0)) @ x.T, x.var(1)[None], x.T.cumsum(1)])

    x = integers((4, 6))
    chunked = da.from_array(clb.asarray(x), (2, 3), asarray=False)
    with clb.transfer_guard():
        result = program(chunked).compute(scheduler="synchronous")
    assert type(result) is clb.Array
    expected = program(x)
    np.testing.assert_allclose(result.get(), expected, atol=x.size * 2**-23 * abs(expected).max())
