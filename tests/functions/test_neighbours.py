"""Other libraries on Arrays: DLPack, SciPy, Dask, Matplotlib, pandas, xarray and scikit-learn."""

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


PLOTS = {
    "plot": lambda axes, x, m: axes.plot(x, m),
    "imshow": lambda axes, x, m: axes.imshow(m, vmin=m.min(), extent=[x[0], x[-1], 0, 1]),
    "hist": lambda axes, x, m: axes.hist(m.ravel(), bins=x),
    "scatter": lambda axes, x, m: axes.scatter(x, m[1], s=50 * x, c=x),
    "contour": lambda axes, x, m: axes.contour(x, x, m, levels=x),
    "bar": lambda axes, x, m: axes.bar(x, m[1], 0.125, hatch="/"),
    "errorbar": lambda axes, x, m: axes.errorbar(x, x, m[1]),
    "pcolormesh": lambda axes, x, m: axes.pcolormesh(x, x, m),
}


@pytest.mark.parametrize("name", PLOTS)
def test_matplotlib_draws_the_same_picture(name):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def picture(xp):
        x, figure = xp.arange(8, dtype="float32") / 8, Figure((2, 2), 40)
        PLOTS[name](figure.subplots(), x, xp.outer(x, x))
        return FigureCanvasAgg(figure).print_to_buffer()

    assert picture(clb) == picture(np)


def test_pandas_takes_arrays():
    pd = pytest.importorskip("pandas")
    for make in (
        pd.DataFrame,
        lambda m: pd.Series(m[0], m[1]),
        lambda m: pd.DataFrame({"a": m[0]}),
    ):
        assert make(clb.asarray(integers((3, 4)))).equals(make(integers((3, 4))))


def test_xarray_keeps_arrays_on_the_device():
    xr = pytest.importorskip("xarray")
    data = np.float32([[1, 2, np.nan], [3, 6, 5]])
    with clb.transfer_guard():
        labelled = xr.DataArray(clb.asarray(data), dims=["time", "place"])
        mean, deviation = labelled.mean("time").data, labelled.std("time").data
    assert type(mean) is type(deviation) is clb.Array
    assert (mean.tolist(), deviation.tolist()) == ([2, 4, 5], [1, 2, 0])
