"""The shortcuts that NumPy's `**` and `power` take for scalar exponents."""

import operator

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal, random, roundoff

INF, NAN = np.inf, np.nan


def assert_roots(actual, expected):
    """The zeros must be exact and of the right sign. OpenCL allows sqrt and pow up to 16 ulp."""
    actual = actual.get()
    expected = np.array(expected, actual.dtype)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(actual), part(expected), 32 * roundoff(actual.dtype))
        zeros = part(expected) == 0
        assert_equal(np.signbit(part(actual)[zeros]), np.signbit(part(expected)[zeros]))


@pytest.mark.parametrize("power", [operator.pow, operator.ipow])
@pytest.mark.parametrize(
    ("dtype", "bases", "roots"),
    [
        ("float16", [-INF, -0.0, 4], [NAN, -0.0, 2]),
        ("float32", [-INF, -0.0, 4], [NAN, -0.0, 2]),
        ("complex64", [-4, complex(-4, -0.0), -INF], [2j, complex(0, -2), complex(0, INF)]),
    ],
)
def test_the_operator_takes_a_square_root(power, dtype, bases, roots):
    d = clb.asarray(bases, dtype)
    result = power(d, 0.5)
    assert (result is d) == (power is operator.ipow)
    assert result.dtype == dtype
    assert_roots(result, roots)


@pytest.mark.parametrize("exponent", [0.5, np.float32(0.5), np.float64(0.5), np.array(0.5, "f")])
def test_real_power_takes_a_square_root_for_any_scalar(exponent):
    d = clb.asarray([-INF, -0.0, 4], "float32")
    for result in (np.power(d, exponent), d**exponent):
        assert result.dtype == np.result_type(d.dtype, exponent)
        assert_roots(result, [NAN, -0.0, 2])


def test_other_powers_of_one_half_are_those_of_c():
    bases = [-INF, -0.0, 4]
    assert_roots(clb.asarray(bases, "float32") ** clb.full(3, 0.5, "float32"), [INF, 0, 2])
    assert_roots(np.power(clb.asarray(bases, "float16"), 0.5), [INF, 0, 2])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_small_integer_exponents_give_the_bits_of_plain_arithmetic(dtype):
    d = clb.asarray(random(1000, dtype))
    for power in (operator.pow, np.power):
        assert_equal(power(d, -1), np.reciprocal(d))
        assert_equal(power(d, 0), np.ones(1000))
        assert_equal(power(d, 1), d)
    assert_equal(d**2, np.square(d))


def test_the_reciprocal_of_a_complex_infinity_is_zero():
    assert_equal(clb.asarray([INF, complex(1, -INF)], "complex64") ** -1, [0, 0])


def test_shortcuts_keep_numpys_dtypes_and_errors():
    flags, integers = clb.empty(0, bool), clb.empty(0, "int8")
    assert (flags**2).dtype == np.int8  # as that of square
    assert np.power(flags, 2).dtype == np.int64
    assert (integers**0.5).dtype == (integers**2.0).dtype == np.float64
    with pytest.raises(ValueError, match="negative integer powers"):
        clb.ones(1, "int8") ** -1
    with pytest.raises(TypeError, match="cast"):
        integers **= 0.5


def test_a_scalar_base_is_not_taken_for_the_exponent():
    assert_roots(0.5 ** clb.asarray([2, -1], "float32"), [0.25, 2])


@pytest.mark.parametrize(
    "wrap", [lambda function: function, clb.compile], ids=["eager", "compiled"]
)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("base", [-INF, -0.0, -1, 4])
def test_only_scalars_have_the_square_roots_of_c(wrap, dtype, base):
    host = np.array([base, 0.5], dtype)
    for power in (
        lambda x: x[0] ** 0.5,
        lambda x: x[0] ** np.float32(0.5),
        lambda x: x[0] ** x[1],
        lambda x: float(base) ** x[1],
        lambda x: x[0, ...] ** 0.5,
        lambda x: x[0] ** x[1, ...],
        lambda x: np.power(x[0], 0.5),
    ):
        with np.errstate(invalid="ignore"):
            expected = power(host)
        result = wrap(power)(clb.asarray(host))
        assert np.isscalar(result)
        assert result.dtype == expected.dtype
        assert_roots(result, expected)
