"""The public transforms. Each length, dtype and layout is a build, so these tests share a few."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.fft

import clblas_py as clb
from clblas_py import fft
from clblas_py.runtime.programs.launch import recording_sources
from tests.support.checks import assert_equal, random, relative_error, roundoff, wide

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = [name + suffix for suffix in "2n" for name in ONE_AXIS]


def data_for(name, shape, seed=0):
    return random(shape, "float32" if name.startswith(("rfft", "ihfft")) else "complex64", seed)


def check(name, x, operand=None, **options):
    """Rounding errors grow as the root of the number of stages; SciPy's add to ours."""
    operand = x if operand is None else operand
    result, reference = getattr(fft, name)(operand, **options), getattr(scipy.fft, name)
    options.pop("out", None)
    expected = reference(wide(x), **options)
    assert isinstance(result, type(operand))
    assert (result.shape, result.dtype) == (expected.shape, reference(x, **options).dtype)
    tolerance = 2 * roundoff(result.dtype) * np.log2(2 * expected.size) ** 0.5
    assert relative_error(result, expected) <= tolerance
    return result


@pytest.mark.parametrize("name", ONE_AXIS + SEVERAL_AXES)
def test_signatures_are_scipys_and_out(name):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    ours = getattr(fft, name)
    first, *shared, last, numpys = parameters(ours)
    assert (first[0], numpys[0]) == ("x", "a")
    assert shared == parameters(getattr(scipy.fft, name))[1:]
    assert last == ("out", inspect.Parameter.KEYWORD_ONLY, None)
    assert f"scipy.fft.{name}" in ours.__doc__
    assert pickle.loads(pickle.dumps(ours)) is ours


@pytest.mark.parametrize("name", ONE_AXIS)
def test_n_and_norm(put, name):
    for norm, extent in [(None, 4), ("backward", 9), ("ortho", 2), ("forward", 3)]:
        x = data_for(name, (3, extent))
        check(name, x, put(x), n=4, norm=norm)


@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_s_and_axes(put, name):
    x = data_for(name, (4, 3, 7))
    operand = put(x)
    check(name, x, operand, s=(4, 4), overwrite_x=True, workers=-1)
    check(name, x, operand, s=(4, -1), axes=(-1, 0), norm="ortho")
    check(name, x, operand, s=[4, 4, 4], axes=[2, 0, 1], norm="forward")
    check(name, x, operand, axes=0, s=4)
    assert_equal(operand, x)


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_default_lengths_of_a_strided_view(put, name):
    x = data_for(name, (6 if name == "irfftn" else 8, 4, 5))
    part = np.s_[::2, ::-1, 1:]
    check(name, x[part].T, put(x)[part].T)


def test_scratch_with_gaps_between_its_rows(put):
    x = data_for("irfft2", (4, 513))
    check("irfft2", x, put(x))
    check("irfft2", x.T, put(x).T, axes=(1, 0))


def test_the_layout_does_not_change_the_rounding():
    x = random((4, 4, 4), "complex64")
    assert_equal(fft.fftn(np.asfortranarray(x)), fft.fftn(x))


def test_several_axes_under_the_simulator(simulator):
    check("irfft2", check("rfft2", data_for("rfft", (3, 4)), s=(4, 4)))


@pytest.mark.parametrize("length", [4, 5, 37, 74])
@pytest.mark.parametrize("name", ["rfft", "ihfft"])
def test_negative_real_outputs_have_a_phase_of_pi(device, name, length):
    x = random((3, length))
    x[:, 0] = -4 * length
    ends = getattr(fft, name)(x)[:, [0, -1] if length % 2 == 0 else [0]]
    assert_equal(ends.imag, np.zeros(ends.shape))
    assert_equal(np.angle(ends), np.full(ends.shape, np.pi, "float32"))


def test_an_odd_length_must_be_given_to_come_back():
    spectrum = check("rfft", np.float32([1, 2, 3, 4, 5]))
    check("irfft", spectrum, n=5)
    assert check("irfft", spectrum).shape == (4,)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
def test_dtypes_are_scipys(dtype):
    x = (3 * random((3, 4))).astype(dtype)
    check("fft", x)
    check("irfft", check("rfft", x))


def test_lists_are_double_precision():
    for x in ([1, 2, 3, 4], [1.0, 2, 3, 4]):
        assert fft.fft(x).dtype == "complex128"
        assert_equal(fft.fft(x), [10, -2 + 2j, -2, -2 - 2j])


def test_edge_cases(put):
    assert_equal(fft.fft(put(np.asfortranarray([[1, 2], [3, 4]], "float32"))), [[3, -1], [7, -1]])
    assert fft.fft(put(np.ones((0, 4), "float32"))).shape == (0, 4)
    assert_equal(fft.fft(put([3.0])), [3])
    assert_equal(fft.fft2(put(np.ones((0, 0), "complex64")), (4, 4)), np.zeros((4, 4)))
    x = random((3, 4))
    check("fftn", x, put(x), axes=())


@pytest.mark.parametrize("name", ["fft", "ifft2"])
def test_out_may_overlap_the_input(put, name):
    x = random((3, 4, 4), "complex64")
    operand = put(x)
    assert check(name, x, operand, out=operand) is operand
    operand = put(x)
    check(name, x[:2], operand[:2], out=operand[1:])
    assert_equal(operand[0], x[0])


@pytest.mark.parametrize(
    ("name", "extent", "dtype"),
    [("fft2", 4, "complex64"), ("rfft2", 3, "complex64"), ("irfft2", 4, "float32")],
)
def test_out_may_be_strided_or_a_list(put, name, extent, dtype):
    x, whole = data_for(name, (3, 4)), put(np.zeros((2 * extent, 4), dtype))
    check(name, x, put(x), s=(4, 4), out=whole[::-2].T)
    assert_equal(whole[::2], np.zeros((extent, 4)))
    check(name, x, put(x), s=(4, 4), out=[[0] * extent] * 4)


def test_out_sets_the_precision():
    x = random((3, 4))
    result = fft.rfft(wide(x), out=np.empty((3, 3), "complex64"))
    assert_equal(result, fft.rfft(x))


@pytest.mark.parametrize("name", ["fft2", "irfft2"])
def test_a_replay_sees_its_own_operand(name):
    for seed in range(4):
        x = data_for(name, (4, 3 if name == "irfft2" else 4), seed)
        check(name, x, clb.asarray(x))


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 0, (-1, 1), (0, 0), ()])
def test_shifts(put, name, axes):
    x = (1 << 60) + np.arange(60).reshape(4, 3, 5)
    result = getattr(fft, name)(put(x).T, axes)
    assert (type(result), result.dtype) == (type(put(x)), x.dtype)
    assert_equal(result, getattr(scipy.fft, name)(x.T, axes) if axes != () else x.T)
    assert getattr(fft, name)(put(x[:0]), axes).shape == (0, 3, 5)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [1, 2, 7, 8])
def test_frequencies(name, n):
    expected = getattr(scipy.fft, name)(n, 0.3)
    assert_equal(getattr(fft, name)(n, 0.3).get(), expected)
    assert_equal(getattr(fft, name)(n, clb.asarray(0.3)).get(), expected)
    assert type(getattr(fft, name)(n, 0.3, xp=np)) is np.ndarray
    assert_equal(getattr(fft, name)(n, 0.3, xp=clb).get(), expected)


@pytest.mark.parametrize("real", [False, True])
def test_next_fast_len(real):
    for target in [*range(1100), 10**9 + 7, 2**40 + 1]:
        assert fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)


def test_describing_builds_nothing():
    with recording_sources() as sources:
        lines = fft.describe((7, 1080, 1920), "float32", axes=(1, 2)).splitlines()
    assert [line for line in lines if line[0] != " "] == ["axis 2, real:", "axis 1, complex:"]
    assert len(lines) >= 4
    assert not sources


@pytest.mark.parametrize(
    ("name", "x", "options", "error", "message"),
    [
        ("fft", [], {}, ValueError, r"fft: invalid number of data points \(0\)"),
        ("irfft", [1], {}, ValueError, "at least 1"),
        ("fft", [1, 2], {"n": -1}, ValueError, "at least 1"),
        ("fft", [1, 2], {"n": 2.0}, TypeError, "n must be an integer"),
        ("fft", [1, 2], {"axis": 1}, IndexError, "axis 1 is out of bounds"),
        ("fft", 5, {}, IndexError, "out of bounds"),
        ("fft", [1, 2], {"norm": "unit"}, ValueError, "Invalid norm value 'unit'"),
        ("fft", [1, 2], {"workers": 0}, ValueError, "workers must not be zero"),
        ("fft", [1, 2], {"plan": 1}, NotImplementedError, "plan must be None"),
        ("fft", [1, 2], {"s": 2}, TypeError, r"the order is fft\(x, n, axis"),
        ("fft", [1, 2], {"out": np.ones(2)}, TypeError, "out must be complex"),
        ("fft", np.ones(2, np.longdouble), {}, TypeError, "fft: expected a"),
        ("rfft", [1, 2], {"out": np.ones(4, complex)}, ValueError, r"must have shape \(2,\)"),
        ("irfft", [1, 2], {"out": np.ones(2, complex)}, TypeError, "out must be float32 or"),
        ("rfft", [1j, 2], {}, TypeError, "x must be a real sequence"),
        ("fft2", [1, 2], {}, ValueError, "axes exceeds dimensionality"),
        ("fftn", [[]], {}, ValueError, r"data points \(\[1, 0\]\)"),
        ("fftn", [[1]], {"axes": (0, -2)}, ValueError, "unique"),
        ("fftn", [1], {"s": (1, 1)}, ValueError, "more axes than are present"),
        ("fftn", [1], {"s": (1, 1), "axes": 0}, ValueError, "same length"),
        ("fftn", [1], {"s": 1.0}, ValueError, "s must be a scalar or iterable of integers"),
        ("rfftn", [1], {"axes": ()}, ValueError, "at least 1 axis"),
        ("fftshift", [1], {"axes": 1}, IndexError, "fftshift: axis 1 is out of bounds"),
        ("fftfreq", 2.0, {}, ValueError, "n should be an integer"),
        ("next_fast_len", -1, {}, ValueError, "must not be negative"),
        ("describe", (0, 4), {"dtype": "float32"}, ValueError, "shape must be positive"),
    ],
)
def test_bad_arguments(name, x, options, error, message):
    with pytest.raises(error, match=message):
        getattr(fft, name)(x, **options)
