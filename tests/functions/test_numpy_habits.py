"""Corners of NumPy's behaviour that programs lean on."""

import copy

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft
from tests.support.checks import assert_equal, integers


@clb.elementwise
def doubled(x):
    return 2 * x


@pytest.mark.parametrize(
    "compute",
    [
        lambda xp, x: xp.sum(x),
        lambda xp, x: xp.mean(x, 0),
        lambda xp, x: xp.argmax(x),
        lambda xp, x: xp.where(x, x, 0),
        lambda xp, x: xp.matmul(x, np.ones((2, 2), "float32")),
        lambda xp, x: xp.fft.fft(x),
        lambda xp, x: doubled(x) if xp is clb else 2 * x,
        lambda xp, x: xp.asarray(x) == np.True_,
        lambda xp, x: xp.asarray(x) & xp.asarray(x).T,
        lambda xp, x: xp.asarray(x) ^ xp.asarray(x).T,
        lambda xp, x: xp.asarray(x) * 3,
        lambda xp, x: xp.asarray(x).astype("uint8"),
    ],
)
@pytest.mark.parametrize("place", [np.asarray, clb.asarray])
def test_any_nonzero_byte_is_true(compute, place):
    """Pillow's images of mode "1" have bytes of 255."""
    raw = np.uint8([[2, 255], [1, 0]])
    assert_equal(compute(clb, place(raw.view(bool))), compute(np, raw != 0))


def test_pythons_integers_are_converted_exactly_or_refused():
    for values in ([300, -1], 300, range(300), [[1], (-1,)]):
        with pytest.raises(OverflowError):
            clb.asarray(values, "uint8")
    large = [2**63 + 1, 1]
    assert clb.asarray(large, "uint64").get().tolist() == large
    assert_equal(clb.asarray([2**70, 0.5], "float32"), [2.0**70, 0.5])
    assert_equal(clb.full(1, 2**70, "float32"), [2.0**70])
    target = clb.zeros(2, "uint64")
    target[:] = large
    assert target.get().tolist() == large
    assert_equal(clb.asarray(np.array([300, -1]), "uint8"), [44, 255])  # An array is cast.


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(..., 1),
        lambda x: x.__setitem__([0], 1),
        lambda x: x.T[0].reshape(-1).__iadd__(1),
        lambda x: np.exp(x, out=x),
        lambda x: clb.sum(x[None], 0, out=x),
        lambda x: clb.concatenate([x], out=x),
        lambda x: blas.scal(2, x),
        lambda x: blas.gemm(1, x, x, 0, x),
        lambda x: doubled(x, out=x),
        lambda x: clb.compile_opencl("kernel void f(global float *x) {}").f.over(1)(x),
    ],
)
def test_the_imaginary_part_of_reals_is_read_only(write):
    d = clb.ones((2, 2), "float32")
    for _ in range(3):  # A repeated call takes another path.
        write(d.copy())
    with pytest.raises(ValueError, match="read-only"):
        write(d.imag)
    write(d.imag.copy())


@pytest.mark.parametrize("place", [np.array, clb.asarray])
def test_a_0d_array_as_an_index_gives_a_copy(place):
    d = clb.zeros((2, 3), "float32")
    for key in (place(1), (..., place(1))):
        part = d[key]
        part += 1
    assert not d.any()
    d[place(1)] += 1
    assert_equal(d, [[0] * 3, [1] * 3])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_keep_the_memory_order(duplicate):
    x = integers((2, 3, 4)).transpose(1, 2, 0)
    result = duplicate(clb.asarray(x))
    assert result.strides == duplicate(x).strides
    assert_equal(result, x)


def test_membership_and_comparison_with_what_is_no_number():
    d = clb.asarray([[1, 2], [3, 4]], "float32")
    assert (3.0 in d, 5 in d, None in d, object() in d) == (True, False, False, False)
    for other in (None, "text"):
        assert_equal(d == other, np.zeros((2, 2), bool))
        assert_equal(d != other, np.ones((2, 2), bool))


def test_numpys_own_names_for_arguments():
    x = integers((2, 3))
    d = clb.asarray(x)
    for function in (np.sum, np.max, np.argmin, np.any, np.zeros_like, np.ravel, np.round):
        assert_equal(function(a=d), function(x))
    assert_equal(np.roll(a=d, shift=1), np.roll(x, 1))
    assert np.empty_like(prototype=d).shape == x.shape
    assert d.astype("f", copy=False) is d
    assert d.astype("f") is not d
    assert d.astype("int32", copy=False).dtype == "int32"


def test_broadcasting_over_more_than_32_axes():
    a, b = integers((2, *[1] * 32, 3, 1)), integers((1, 2), seed=1)
    d, e = clb.asarray(a), clb.asarray(b)
    assert_equal(d + e, a + b)
    assert_equal(d @ e[None], a @ b)


def test_mistakes_name_the_way_out():
    with pytest.raises(TypeError, match="asarray"):
        clb.Array([1.0, 2.0])
    with pytest.raises(ValueError, match=r"any\(\) or all\(\)"):
        bool(clb.ones(2) > 1)
    with pytest.raises(ValueError, match="too large"):
        fft.next_fast_len(10**200)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies_for_a_device_are_on_it(name):
    result = getattr(fft, name)(4, device=clb.current_device())
    assert result.device is clb.current_device()
    assert_equal(result, getattr(np.fft, name)(4))
    assert type(getattr(fft, name)(4, device="cpu")) is np.ndarray


def test_only_convolved_axes_are_cropped():
    result = fft.convolve(np.ones((1, 4)), np.ones((3, 3)), "same", axes=1)
    np.testing.assert_allclose(result, [[2, 3, 3, 2]] * 3, 8 * np.finfo(float).eps)
    assert fft.convolve(np.ones((1, 4)), np.ones((3, 3)), "same").shape == (1, 4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_float_can_be_a_literal(dtype):
    values = [np.inf, -np.inf, np.nan, -0.0, -1.5, 1e300]
    source = """kernel void fill(global {{ t | c_type }} *x) {
        {% for v in values %} *x++ = -{{ (-v) | literal(t) }}; {% endfor %}
    }"""
    x = np.zeros(len(values), dtype)
    clb.compile_opencl(source, t=dtype, values=values).fill.over(1)(x)
    with np.errstate(over="ignore"):
        assert_equal(x, np.array(values, dtype))
    assert np.signbit(x[3])


@pytest.mark.parametrize(
    ("size", "group"), [(2**32, 1), ((2**16, 2**16), (1, 1)), (2**32 + 15, None)]
)
@pytest.mark.usefixtures("cpu")
def test_more_groups_than_a_cpu_can_count(size, group):
    with pytest.raises(ValueError, match="larger groups"):
        clb.compile_opencl("kernel void f() {}").f.over(size, group)()
