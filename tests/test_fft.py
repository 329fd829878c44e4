from dataclasses import replace

import numpy as np
import pytest
import scipy.fft

import clblas_py as clb
from clblas_py import fft
from clblas_py.ops.fft import plan
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128
from tests.hardware import H100, SMALL_GPU
from tests.support import assert_equal, random, relative_error, roundoff, wide

each_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


def check(name, x, operand=None, **options):
    """Rounding errors grow as the root of the number of stages; SciPy's add to ours."""
    result = getattr(fft, name)(x if operand is None else operand, **options)
    expected = getattr(scipy.fft, name)(wide(x), **options)
    length = expected.shape[options.get("axis", -1)]
    assert result.shape == expected.shape
    assert result.dtype == np.promote_types(x.dtype, "complex64")
    assert (
        relative_error(result, expected) <= 2 * roundoff(result.dtype) * np.log2(2 * length) ** 0.5
    )


def check_length(dtype, length, count):
    x = random((count, length), dtype)
    check("fft", x)
    check("ifft", x.T.copy(), axis=0)


@each_dtype
@pytest.mark.parametrize("bits", range(25))
def test_every_power_of_two(dtype, bits):
    if bits > 18 and bits != 23 and clb.current_device().kind != "gpu":
        pytest.skip("made of the same passes as other lengths")
    check_length(dtype, 1 << bits, count=37 if bits < 14 else 3 if bits < 21 else 1)


@each_dtype
@pytest.mark.parametrize("bits", range(14))
def test_gpu_kernels_under_the_simulator(simulator, dtype, bits):
    check_length(dtype, 1 << bits, count=3 if bits < 11 else 2)


def test_gpu_kernels_in_three_passes(gpu_shaped):
    check("fft", random(1 << 21, "complex64"))


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
@pytest.mark.parametrize("n", [None, 16, 64])
def test_n_and_norm(put, n, norm):
    x = random((5, 32), "complex64")
    check("fft", x, put(x), n=n, norm=norm)
    check("ifft", x, put(x), n=n, norm=norm)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_of_a_strided_view(device, put, axis):
    x = random((9, 16, 32), "complex64")
    part = np.s_[1:, ::-1, ::2]
    check("fft", x[part].T, put(x)[part].T, axis=axis)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_real_inputs(put, dtype):
    x = random((3, 16), dtype)
    check("fft", x, put(x))


def test_lists_and_integers_are_double_precision():
    for x in ([1, 2, 3, 4], np.int8([1, 2, 3, 4]), [1.0, 2, 3, 4]):
        assert fft.fft(x).dtype == "complex128"
        assert_equal(fft.fft(x), [10, -2 + 2j, -2, -2 - 2j])


def test_edge_cases(device, put):
    assert_equal(fft.fft(put(np.asfortranarray([[1, 2], [3, 4]], "float32"))), [[3, -1], [7, -1]])
    assert fft.fft(put(np.ones((0, 4), "float32"))).shape == (0, 4)
    assert_equal(fft.fft(put([3.0])), [3])
    assert_equal(fft.fft(put([]), n=2), [0, 0])


@pytest.mark.parametrize("length", [16, 1 << 16])
def test_out_may_overlap_the_input(put, length):
    x = random((3, length), "complex64")
    expected, operand = np.asarray(fft.fft(x)), put(x)
    assert fft.fft(operand, out=operand) is operand
    assert_equal(operand, expected)
    operand = put(x)
    fft.fft(operand[:2], out=operand[1:])
    assert_equal(operand, [x[0], *expected[:2]])


def test_input_is_left_alone_and_out_may_be_strided(device, put):
    x = random((3, 16), "complex64")
    operand, whole = put(x), put(np.zeros((32, 3), "complex64"))
    fft.fft(operand, overwrite_x=True, workers=-1, out=whole[::-2].T)
    assert_equal(operand, x)
    assert relative_error(whole[::-2].T, scipy.fft.fft(wide(x))) < 4 * roundoff("float32")
    assert_equal(whole[::2], np.zeros((16, 3)))


@pytest.mark.parametrize("specs", [H100, replace(H100, local_bytes=224 << 10), SMALL_GPU])
@pytest.mark.parametrize("dtype", [COMPLEX64, COMPLEX128])
def test_plans_fit_the_device(specs, dtype):
    for length in (1 << bits for bits in range(31)):
        for strides in ((length, 1), (1, 5)):
            passes = plan(specs, dtype, (5, length), strides, strides)
            assert np.prod([step.config.length for step in passes]) == length
            for step in passes:
                assert step.config.local_bytes(dtype) <= specs.local_bytes
                assert 1 <= step.config.group_size <= specs.max_group_size


def test_a_transform_that_fits_takes_one_pass():
    (only,) = plan(H100, COMPLEX64, (10, 4096), (4096, 1), (4096, 1))
    assert str(only) == "10 transforms of 4096 = 16 x 16 x 16, 1 at a time, stride 1 to 1"


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        ([], {}, ValueError, "fft: the length must be at least 1, got 0"),
        ([1, 2], {"n": -1}, ValueError, "at least 1"),
        ([1, 2, 3], {}, ValueError, "power of two, got 3; n=4"),
        ([1, 2], {"n": 2.0}, TypeError, "n must be an integer"),
        ([1, 2], {"axis": 1}, np.exceptions.AxisError, "axis 1 is out of bounds"),
        (5, {}, np.exceptions.AxisError, "out of bounds"),
        ([1, 2], {"norm": "unit"}, ValueError, "norm must be"),
        ([1, 2], {"out": np.ones(2)}, TypeError, "out must be complex"),
        ([1, 2], {"out": np.ones(4, complex)}, ValueError, "out must have shape"),
    ],
)
def test_bad_arguments(x, options, error, message):
    with pytest.raises(error, match=message):
        fft.fft(x, **options)
