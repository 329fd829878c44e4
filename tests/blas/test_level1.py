import numpy as np
import pytest
from scipy.linalg import blas as scipy_blas

import clblas_py as clb
from clblas_py import blas
from tests.conftest import disguised
from tests.support.checks import (
    DTYPES,
    PREFIXES,
    assert_equal,
    assert_rounded,
    integers,
    random,
    wide,
)

nan, inf = np.nan, np.inf
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def length_for(device):
    """More than one work-group's share, and not a multiple of it."""
    return 4500 if device.kind == "simulator" else 140_001


def scipy_routine(name, x):
    if x.dtype.kind == "c":
        return getattr(
            scipy_blas, {"dot": "zdotu", "nrm2": "dznrm2", "asum": "dzasum"}.get(name, f"z{name}")
        )
    return getattr(scipy_blas, "ddot" if name == "dotc" else f"d{name}")


@each_dtype
def test_updates_match_scipy(device, put, dtype):
    x, y = random(length_for(device), dtype), random(length_for(device), dtype, seed=1)
    a = 0.75 - 2j if x.dtype.kind == "c" else 0.75
    target = put(y)
    assert blas.axpy(a, put(x), target) is target
    expected = scipy_routine("axpy", x)(wide(x), wide(y), a=a)
    assert_rounded(target, expected, abs(a * wide(x)) + abs(y), 2)
    assert_rounded(blas.scal(a, put(x)), scipy_routine("scal", x)(a, wide(x)), abs(a * wide(x)), 1)
    assert_equal(blas.copy(put(x), target), x)
    first, second = blas.swap(put(x), put(y))
    assert_equal(first, y)
    assert_equal(second, x)


@each_dtype
def test_reductions_match_scipy(device, put, dtype):
    n = length_for(device)
    x, y = random(n, dtype) / 4, random(n, dtype, seed=1)
    real = np.finfo(dtype).dtype
    terms = np.sqrt(n)  # any blocked order of summing is far inside this
    for name in ("dot", "dotc"):
        result = getattr(blas, name)(put(x), put(y))
        assert result.dtype == dtype
        assert_rounded(
            result, scipy_routine(name, x)(wide(x), wide(y)), abs(wide(x)) @ abs(y), terms
        )
    for name in ("nrm2", "asum"):
        result, expected = getattr(blas, name)(put(x)), scipy_routine(name, x)(wide(x))
        assert result.dtype == real
        assert_rounded(result, expected, expected, terms)
    assert int(blas.iamax(put(x))) == scipy_blas.izamax(x.astype(complex))


@pytest.mark.parametrize("letter", PREFIXES)
def test_netlib_names_convert_their_inputs(letter):
    dtype, x = np.dtype(PREFIXES[letter]), np.array([3.0, -4.0])
    real = {"c": "sc", "z": "dz"}.get(letter, letter)
    results = {
        f"{letter}axpy": ((2, x, [1, 1]), [7, -7]),
        f"{letter}scal": ((2, [3, -4]), [6, -8]),
        f"{letter}copy": ((x, [0, 0]), x),
        f"{letter}dot{'u' * (dtype.kind == 'c')}": ((x, x), 25),
        f"{real}nrm2": ((x,), 5),
        f"{real}asum": ((x,), 7),
    }
    for name, (arguments, expected) in results.items():
        result = getattr(blas, name)(*arguments)
        assert getattr(blas, name).__name__ == name
        assert np.finfo(result.dtype) == np.finfo(dtype)
        assert_equal(result, expected)
    assert getattr(blas, f"i{letter}amax")(x) == 1
    assert getattr(blas, f"{letter}swap")([1], [2])[0].dtype == dtype


def test_strided_operands_of_any_rank(device, put):
    x, y = integers((5, 6, 14)), integers((9, 8, 11), seed=1)
    whole, part = put(y), np.s_[7:0:-1, 1:7, ::2]
    source = put(x)[:, ::-1, ::2].T
    blas.axpy(2, source[:, :, 0], whole[part][:, :, 5])
    blas.axpy(3, source, whole[part][:, :, :5])
    y[part][:, :, 5] += 2 * x[0, ::-1, ::2].T
    y[part][:, :, :5] += 3 * x[:, ::-1, ::2].T
    assert_equal(whole, y)
    assert_equal(
        blas.dot(source, whole[part][:, :, :5]), np.sum(x[:, ::-1, ::2].T * y[part][:, :, :5])
    )
    assert int(blas.iamax(source)) == np.argmax(abs(x[:, ::-1, ::2].T))


@each_dtype
def test_zero_scalars(device, put, dtype):
    assert_equal(blas.axpy(0, put([nan], dtype), put([1], dtype)), [1])
    assert_equal(blas.scal(0, put([nan, inf, 1], dtype)), [nan, nan, 0])


def test_a_real_scalar_keeps_infinity_to_its_part(device, put):
    assert_equal(np.asarray(blas.scal(2, put([complex(inf, 1)], "complex64"))).imag, [2])


def test_scalars_on_the_device(device):
    x, y = clb.asarray(np.float32([1, 2, 3])), clb.asarray(np.float32([10, 20, 30]))
    assert_equal(blas.axpy(blas.dot(x, x), x, y), [24, 48, 72])
    assert_equal(blas.axpy(clb.zeros((), "float32"), clb.full(3, nan, "float32"), y), [24, 48, 72])
    assert_equal(blas.scal(y[0, ...], y), [576, 1152, 1728])
    assert_equal(blas.scal(blas.iamax(x), np.float32([1, 2])), [2, 4])


def test_reversed_and_broadcast_inputs(device, put):
    assert_equal(blas.axpy(1, put([1, 2, 3])[::-1], put([10, 20, 30])), [13, 22, 31])
    assert_equal(blas.axpy(1, np.broadcast_to(np.float32(5), 3), put([1, 2, 3])), [6, 7, 8])


def test_overlap_acts_as_if_inputs_were_copied(device, put):
    x = put(np.arange(5, dtype="float32"))
    blas.axpy(1, x[:-1], x[1:])
    assert_equal(x, [0, 1, 3, 5, 7])
    assert_equal(blas.axpy(1, x, x), [0, 2, 6, 10, 14])
    matrix = integers((40, 40))
    shared = put(matrix)
    assert_equal(blas.copy(shared.T, shared), matrix.T)
    blas.swap(shared[:, 0], shared[:, 1])
    assert_equal(shared, matrix.T[:, [1, 0, *range(2, 40)]])


@each_dtype
def test_iamax_takes_the_first(device, put, dtype):
    assert int(blas.iamax(put([1, -7, 7, 7], dtype))) == 1
    assert int(blas.iamax(put(np.ones(length_for(device)), dtype))) == 0
    assert int(blas.iamax(put(np.zeros(5), dtype))) == 0
    assert int(blas.iamax(put([0, nan, inf, nan], dtype))) == 1
    with pytest.raises(ValueError, match="iamax: x must not be empty"):
        blas.iamax(put([], dtype))


def test_complex_magnitude_adds_the_parts(device, put):
    assert int(blas.iamax(put([3 + 3j, 5], "complex64"))) == 0
    assert_equal(blas.asum(put([3 + 4j], "complex64")), 7)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_nrm2_over_the_whole_range(device, put, dtype):
    limits = np.finfo(dtype)
    for exponent in np.linspace(limits.minexp, limits.maxexp - 4, 25).astype(int):
        scale = 2.0**exponent
        assert_rounded(blas.nrm2(put([3 * scale, 4 * scale], dtype)), 5 * scale, 5 * scale, 2)
    for edge in (2.0**42, 2.0**-42, 2.0**400, 2.0**-400)[: 2 if limits.bits == 32 else 4]:
        assert_rounded(blas.nrm2(put([0.9 * edge, 1.2 * edge], dtype)), 1.5 * edge, edge, 2)
    assert_equal(blas.nrm2(put([1, inf], dtype)), inf)
    assert_equal(blas.nrm2(put([inf, nan, 1e-30], dtype)), nan)


def test_float16_accumulates_in_float32(device, put):
    assert_equal(blas.axpy(0.5, put([2, 4], "float16"), put([1, 1], "float16")), [2, 3])
    ones = put(np.ones(4096, "float16"))
    assert_equal(blas.dot(ones, ones), 4096)
    assert_equal(blas.nrm2(put([3000, 4000], "float16")), 5000)
    assert_equal(blas.scal(2.0**20, put([2.0**-10], "float16")), [1024])


@each_dtype
def test_axpby(device, put, dtype):
    x, y = integers(length_for(device), dtype), integers(length_for(device), dtype, seed=1)
    a, b = (2 - 1j, 3j) if x.dtype.kind == "c" else (2, -3)
    target = put(y)
    assert blas.axpby(a, put(x), b, target) is target
    assert_equal(target, a * x + b * y)
    assert_equal(blas.axpby(0, put([nan], dtype), 2, put([3], dtype)), [6])
    assert_equal(blas.axpby(2, put([3], dtype), 0, put([nan], dtype)), [6])


@pytest.mark.parametrize(("name", "dtype"), [("csscal", "complex64"), ("zdscal", "complex128")])
def test_scaling_by_a_real(put, name, dtype):
    x, routine = random(100, dtype), getattr(blas, name)
    assert_equal(routine(0.3, put(x)), getattr(scipy_blas, name)(0.3, x))
    for scalar in (1j, put(1, dtype)):
        with pytest.raises(TypeError, match=f"{name}: a must be real, got a complex"):
            routine(scalar, put(x))


def test_float32_products_summed_in_float64(device, put):
    n = length_for(device)
    x, y = random(n), random(n, seed=1)
    expected, magnitude = scipy_blas.ddot(x, y), abs(wide(x)) @ abs(y)
    result = blas.dsdot(put(x), put(y))
    assert result.dtype == "float64"
    assert_rounded(result, expected, magnitude, np.sqrt(n))
    for sb in (-(2.0**30), put(-(2.0**30))):
        result = blas.sdsdot(sb, put([2**15, 1]), put([2**15, 3]))
        assert result.dtype == "float32"
        assert_equal(result, 3)
    assert_equal(blas.dsdot(put([0.1], "float64"), [1]), np.float32(0.1))
    assert_equal(blas.sdsdot(0.1, put([]), put([])), np.float32(0.1))


def test_float64_sums_need_fp64():
    with clb.use_device(disguised(fp64=False)), pytest.raises(clb.DeviceError, match="sdsdot"):
        blas.sdsdot(0, [1], [1])


def test_empty_operands(device, put):
    assert blas.axpy(2, put(np.ones((0, 3), "float32")), put(np.ones((0, 3), "float32"))).shape == (
        0,
        3,
    )
    for result in (blas.dot(put([]), put([])), blas.nrm2(put([])), blas.asum(put([]))):
        assert_equal(result, 0)


@pytest.mark.slow
def test_more_than_2_to_the_31_elements():
    n = 2**31 + 8
    if clb.current_device().specs.max_allocation_bytes < 2 * n:
        pytest.skip("the device is too small")
    x = np.zeros(n, "float16")  # untouched pages take no memory
    x[-1] = 1
    assert blas.iamax(x) == n - 1
