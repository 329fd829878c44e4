import itertools

import numpy as np
import pytest
from scipy.linalg import blas as scipy_blas
from scipy.linalg import lapack

import clblas_py as clb
from clblas_py import blas
from tests.blas.test_level1 import length_for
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
PARAMS = [[-2, nan, nan, nan, nan], [-1, 2, -3, 4, 5], [0, nan, -3, 4, nan], [1, 2, nan, nan, 5]]


@pytest.mark.parametrize("dtype", DTYPES)
def test_rot_matches_scipy(device, put, dtype):
    x, y = random(length_for(device), dtype), random(length_for(device), dtype, seed=1)
    s, reference = (0.48 - 0.64j, lapack.zrot) if x.dtype.kind == "c" else (0.8, scipy_blas.drot)
    operands = put(x), put(y)
    results = blas.rot(*operands, 0.6, s)
    expected = reference(wide(x), wide(y), 0.6, s)
    for result, operand, values in zip(results, operands, expected, strict=True):
        assert result is operand
        assert_rounded(result, values, abs(wide(x)) + abs(y), 2)


@pytest.mark.parametrize(("name", "dtype"), [("csrot", "complex64"), ("zdrot", "complex128")])
def test_real_rotations_of_complex_vectors(put, name, dtype):
    x, y, routine = integers(50, dtype), integers(50, dtype, seed=1), getattr(blas, name)
    assert_equal(routine(put(x), put(y), 2, 3), getattr(scipy_blas, name)(x, y, 2, 3))
    for c, s, culprit in [(1j, 1, "c"), (1, 1j, "s")]:
        with pytest.raises(TypeError, match=f"{name}: {culprit} must be real"):
            routine(put(x), put(y), c, s)


def test_rot_of_two_columns_by_their_own_elements(device, put):
    matrix = integers((30, 4)) + 1
    shared = put(matrix)
    blas.rot(shared[:, 0], shared[::-1, 2], shared[0, 0, ...], shared[0, 2, ...])
    x, y, c, s = matrix[:, 0], matrix[::-1, 2], matrix[0, 0], matrix[0, 2]
    x[:], y[:] = c * x + s * y, c * y - s * x
    assert_equal(shared, matrix)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("make_param", [list, clb.asarray], ids=["list", "array"])
def test_rotm_ignores_implied_entries(device, put, dtype, make_param):
    x, y = integers(300, dtype), integers(300, dtype, seed=1)
    for param in PARAMS:
        expected = np.array(scipy_blas.drotm(x.real, y.real, param))
        if x.dtype.kind == "c":
            expected = expected + 1j * np.array(scipy_blas.drotm(x.imag, y.imag, param))
        assert_equal(blas.rotm(put(x), put(y), make_param(param)), expected)


def test_rotm_identity_keeps_infinity(put):
    assert_equal(blas.rotm(put([inf, 1]), put([2, nan]), put(PARAMS[0])), [[inf, 1], [2, nan]])


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"rotm: param must have shape \(5,\), got \(4,\)"):
        blas.rotm([1], [2], [0, 1, 2, 3])
    with pytest.raises(ValueError, match=r"rotm: param\[0\] must be -2, -1, 0 or 1, got 2"):
        blas.rotm([1], [2], [2, 1, 2, 3, 4])
    with pytest.raises(TypeError, match=r"c must be a scalar.*the order is rot\(x, y, c, s\)"):
        blas.rot(0.6, 0.8, [1], [2])
    with pytest.raises(TypeError, match="srotg: b is complex"):
        blas.srotg(1, 1j)
    with pytest.raises(TypeError, match="rotmg: x1 must be real"):
        blas.rotmg(1, 1, 1j, 1)


@pytest.mark.parametrize("letter", "sdcz")
def test_rotg_matches_scipy(letter):
    values = [0, 3, -3, 4, -4] if letter in "sd" else [3, -4, 1 - 2j, 5j]
    for a, b in itertools.product(values, repeat=2):
        c, s = getattr(blas, f"{letter}rotg")(a, b)
        expected_c, expected_s = getattr(scipy_blas, f"{letter}rotg")(a, b)
        assert (c.dtype, s.dtype) == (np.finfo(PREFIXES[letter]).dtype, PREFIXES[letter])
        assert_rounded(c, expected_c.real, 1, 2)
        assert_rounded(s, expected_s, 1, 2)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_rotg_over_the_whole_range(dtype):
    number, limits = np.dtype(dtype).type, np.finfo(dtype)
    tiny, huge = float(limits.smallest_subnormal), float(limits.max)
    unit = 1j if np.dtype(dtype).kind == "c" else 1
    for scale in (tiny, 1, huge / 4):
        c, s = blas.rotg(number(3 * scale * unit), number(4 * scale))
        assert_rounded(c, 0.6, 1, 2)
        assert_rounded(s, 0.8 * unit, 1, 2)
    assert_equal(blas.rotg(number(tiny * unit), number(huge)), (0, unit))
    assert_equal(blas.rotg(number(0), number(2 * unit)), (0, np.conj(unit)))
    assert_equal(blas.rotg(number(nan), number(1)), (nan, nan))


def test_rotations_made_from_arrays_are_arrays():
    x, y = clb.asarray(np.float32([3, 1])), clb.asarray(np.float32([4, 2]))
    c, s = blas.rotg(x[0], y[0])
    for result in (c, s, *blas.rotmg(1, 1, x[0], y[0])):
        assert isinstance(result, clb.Array)
        assert result.dtype == "float32"
    assert_rounded(blas.rot(x, y, c, s)[0], [5, 2.2], 7, 2)


@pytest.mark.parametrize("letter", "sd")
def test_rotmg_matches_scipy(letter):
    for given in [(2, 3, 4, 1), (2, 3, 1, 4), (4, -1, 3, 1), (-1, 1, 1, 1), (1, 1, 1, 0)]:
        expected = getattr(scipy_blas, f"{letter}rotmg")(*given)
        assert_rounded(getattr(blas, f"{letter}rotmg")(*given)[3], expected, 1, 2)


@pytest.mark.parametrize("letter", "sd")
def test_rotmg_zeroes_y1_and_keeps_its_weights_in_range(letter):
    for d1, d2 in itertools.product([1e-20, 1e-9, 2, 1e9, 1e20], repeat=2):
        new_d1, new_d2, x1, param = getattr(blas, f"{letter}rotmg")(d1, d2, 3, -5)
        assert all(2.0**-24 <= weight <= 2.0**24 for weight in (new_d1, new_d2))
        x, y = scipy_blas.drotm([3], [-5], param)
        norm = np.sqrt(9 * d1 + 25 * d2)
        assert_rounded(x1, x[0], abs(x1), 4)
        assert_rounded(np.sqrt(new_d1) * abs(x1), norm, norm, 4)
        assert_rounded(np.sqrt(new_d2) * y.astype(x1.dtype), [0], norm, 4)
    assert blas.rotmg(inf, 1, 1, 1)[0] == inf
