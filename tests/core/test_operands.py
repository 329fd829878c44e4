"""The rules for dtypes, inputs and outputs that all routines share."""

import inspect
import tracemalloc

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.runtime.programs.launch import recording_sources
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers

f16, f32, f64, c64 = (np.ones(2, dtype) for dtype in ("float16", "float32", "float64", "complex64"))


@pytest.mark.parametrize(
    ("x", "y", "dtype"),
    [
        (f32, f64, "float64"),
        (f16, f32, "float32"),
        (f64, c64, "complex128"),
        (f32, [1.0, 1.0], "float32"),
        (f32, [1j, 1], "complex64"),
        (f16, np.ones(2, "int64"), "float16"),
        ([1, 1], np.ones(2, "uint8"), "float64"),
    ],
)
def test_promotion(x, y, dtype):
    result = blas.dot(x, y)
    assert isinstance(result, np.generic)
    assert result.dtype == dtype
    assert result == np.dot(x, y)


def test_scalars_never_widen():
    one = np.ones((1, 1), "float32")
    assert blas.gemm(np.float64(2), one, one).dtype == "float32"
    assert blas.gemm(clb.ones(()), one, one).dtype == "float32"
    assert blas.gemm(2j, one, one).dtype == "complex64"
    assert_equal(blas.gemm(2j, one, one), [[2j]])


def test_an_output_converts_the_inputs(device, put):
    assert_equal(blas.axpy(1, put([1 + 2.0**-11], "float64"), put([2.0**-11], "float16")), [1])
    assert_equal(blas.axpy(1j, put([2], "int32"), put([1], "complex64")), [1 + 2j])


def test_the_result_is_an_array_if_any_operand_is():
    d = clb.asarray(f32)
    assert isinstance(blas.dot(f32, d), clb.Array)
    y = f32.copy()
    assert blas.axpy(1, d, y) is y
    assert_equal(y, [2, 2])
    given = [1, 1]
    assert isinstance(blas.axpy(1, d, given), clb.Array)
    assert isinstance(blas.axpy(1, f32, given), np.ndarray)
    assert given == [1, 1]


def unaligned(x):
    return np.frombuffer(bytearray(b"\0" + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def swapped(x):
    return x.astype(x.dtype.newbyteorder())


def in_records(x):
    records = np.zeros(x.shape, [("tag", "int16"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


@pytest.mark.parametrize("store", [unaligned, swapped, in_records, np.asfortranarray, np.ma.array])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_however_the_host_stores_it(store, dtype):
    x, y = integers((4, 8), dtype), integers((4, 8), dtype, seed=1)
    source, target = store(x.copy()), store(y.copy())
    source.flags.writeable = False
    assert blas.axpy(2, source, target) is target
    assert_equal(target, 2 * x + y)
    assert_equal(blas.gemm(1, source, source.T), x @ x.T)
    assert_equal(fft.fft(source), fft.fft(x))
    assert_equal(clb.sum(np.asarray(source), 0), x.sum(0))


def test_a_read_only_file_and_the_parts_of_a_complex_array(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1, 2]))
    z = np.complex64([1 + 1j, 2 + 2j])
    blas.axpy(3, np.load(tmp_path / "x.npy", mmap_mode="r"), z.imag)
    assert_equal(z, [1 + 4j, 2 + 8j])
    assert_equal(blas.axpy(1, z.imag[::-1], z), [9 + 4j, 6 + 8j])


def test_a_view_that_spans_more_than_one_buffer():
    matrix = np.ones((3, 1000), "float32")
    with clb.use_device(disguised(max_allocation_bytes=4096)):
        assert_equal(blas.scal(2, matrix[:, 0]), [2, 2, 2])


@pytest.mark.usefixtures("cpu")
def test_a_cpu_works_on_numpys_own_memory():
    x, y = np.ones((2, 1 << 22), "float32")
    blas.axpy(1, x[::-2], y[::2])
    allocator = clb.current_device().connect().allocator
    allocator.free_idle()
    before = allocator.active_bytes + allocator.idle_bytes
    tracemalloc.start()
    blas.axpy(1, x[::-2], y[::2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 16
    assert allocator.active_bytes + allocator.idle_bytes <= before
    assert_equal(y[:2], [3, 1])


def read_only(x):
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    ("a", "x", "y", "error", "message"),
    [
        (
            1,
            f32,
            f64.copy(),
            TypeError,
            "saxpy: y is written to, so it must be float32, got float64",
        ),
        (1, f32, read_only(f32.copy()), ValueError, "read-only"),
        (1, f32, np.lib.stride_tricks.as_strided(f32.copy(), (2,), (0,)), ValueError, "repeat"),
        (1, f32, np.ones(3, "float32"), ValueError, r"y must have shape \(2,\), got \(3,\)"),
        (1, c64, f32.copy(), TypeError, "x is complex64, which would lose its imaginary part"),
        (1, f32, [1j, 1], TypeError, "y is complex128, which would lose"),
        (1j, f32, f32.copy(), TypeError, "a is complex"),
        (f32, f32, 2.0, TypeError, r"a must be a scalar.*the order is saxpy\(a, x, y\)"),
        (1, 1, 2.0, TypeError, "y is written to, so it must be a NumPy array or an Array"),
        ("2", f32, f32.copy(), TypeError, "a must hold numbers"),
        (1, None, f32.copy(), TypeError, "x must hold numbers"),
        (1, np.ma.array(f32, mask=[0, 1]), f32.copy(), TypeError, "masked"),
    ],
)
def test_bad_operands_leave_the_output_alone(a, x, y, error, message):
    before = np.copy(y)
    with pytest.raises(error, match=message):
        blas.saxpy(a, x, y)
    assert_equal(y, before)


def test_an_integer_output_is_refused():
    with pytest.raises(TypeError, match="must be float or complex, got int64"):
        blas.scal(2, np.arange(3))


def test_a_device_without_float64():
    with clb.use_device(disguised(fp64=False)), recording_sources() as sources:
        assert fft.fft([1, 2, 3, 4]).dtype == "complex64"
        assert clb.asarray([0.5]).dtype == clb.zeros(1).dtype == clb.full(1, 0.5).dtype == "float32"
        assert clb.mean(np.arange(4)) == np.float32(1.5)
        assert blas.nrm2([3, 4]) == blas.snrm2(np.array([3.0, 4.0])) == np.float32(5)
        assert blas.gemm(0.5, [[2]], [[3]]).dtype == "float32"
        for call in (blas.nrm2, fft.fft, clb.asarray, clb.sum, lambda x: blas.dasum([1])):
            with pytest.raises(clb.DeviceError, match=r"no double precision.*astype"):
                call(f64)
    assert not any("double" in source or "fp64" in source for source in sources)


def test_signatures_are_the_public_ones():
    assert list(inspect.signature(blas.saxpy).parameters) == ["a", "x", "y"]
    assert "y += a * x" in blas.saxpy.__doc__


@clb.elementwise
def tripled(x):
    return 3 * x


@pytest.mark.parametrize(
    "code",
    [
        "np.add(x, 1, out=out)",
        "out.__iadd__(x)",
        "clb.clip(x, -1, 1, out)",
        "np.round(x, out=out)",
        "clb.concatenate([x[:1], x[1:]], out=out)",
        "clb.sum(x[None], 0, out=out)",
        "tripled(x, out=out)",
    ],
)
def test_any_output_may_be_numpys(gpu_shaped, code):
    x = integers((3, 4))
    out, expected = np.ones((2, 4, 6), "float32").mT[:, ::2]
    assert eval(code, globals(), {"x": clb.asarray(x), "out": out}) is out
    in_numpy = {"np": np, "clb": np, "tripled": lambda x, out: np.multiply(3, x, out=out)}
    assert_equal(out, eval(code, in_numpy, {"x": x, "out": expected}))


def test_overlap_is_judged_by_elements():
    host, rng = np.zeros((6, 7), "complex64"), np.random.default_rng(0)
    device = clb.asarray(host)
    for _ in range(300):
        keys = [
            tuple(slice(*rng.integers(0, 7, 2), rng.choice([-2, -1, 1, 3])) for _ in "ij")
            for _ in "ab"
        ]
        part = rng.choice(["real", "imag", "T"])
        a, b = host[keys[0]], getattr(host[keys[1]], part)
        views = device[keys[0]]._view, getattr(device[keys[1]], part)._view
        if a.size and b.size:
            assert views[0].may_overlap(views[1]) == np.shares_memory(a, b)
