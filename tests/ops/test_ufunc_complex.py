"""Complex ufuncs over the whole range of their dtype, against NumPy in a higher precision."""

import numpy as np
import pyopencl as cl
import pytest

import clblas_py as clb
from tests.ops.test_ufunc_kernels import run_all
from tests.support.checks import assert_equal, roundoff

UNARY = [
    getattr(np, name)
    for name in """
        absolute sign reciprocal sqrt exp exp2 expm1 log log2 log10 log1p
        sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh
    """.split()  # noqa: SIM905
]
BINARY = [np.multiply, np.square, np.divide, np.power]
# The zeros that these give for some infinite arguments have no prescribed sign.
OPEN_ZEROS = [np.exp, np.exp2, np.expm1, np.tan, np.tanh]

# OpenCL allows most built-ins 3 to 6 ulp, and a formula chains up to six. An ulp is two roundoffs.
ROUNDOFFS = 64

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")


@pytest.fixture(params=["complex64", "complex128"])
def dtype(request):
    dtype = np.dtype(request.param)
    if np.finfo(wider(dtype)).eps >= np.finfo(dtype).eps:
        pytest.skip("long double is no wider than double here")
    return dtype


@pytest.fixture(params=["ON", "OFF"])
def contraction(request):
    return f"#pragma OPENCL FP_CONTRACT {request.param}\n"


def wider(dtype):
    return np.dtype(np.complex128 if dtype == np.complex64 else np.clongdouble)


def smallest(dtype):
    """The smallest positive number that the device doesn't flush to zero."""
    limits, config = np.finfo(dtype), clb.current_device().handle.single_fp_config
    flushes = dtype == np.complex64 and not config & cl.device_fp_config.DENORM
    return limits.tiny if flushes else limits.smallest_subnormal


def from_parts(real, imaginary, dtype):
    """Arithmetic with 1j would lose the signs of zeros, and turn infinities into NaN."""
    z = np.empty(np.broadcast_shapes(np.shape(real), np.shape(imaginary)), dtype)
    z.real, z.imag = real, imaginary
    return z


def grid(magnitudes, dtype):
    parts = np.concatenate([magnitudes, np.negative(magnitudes)])
    return from_parts(parts[:, None], parts, dtype).ravel()


def arguments(dtype):
    """Parts from every range of exponents, and from around each threshold and singularity."""
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    eps, least, most = float(limits.eps), float(smallest(dtype)), float(limits.max)
    exponents = np.linspace(np.log2(least), limits.maxexp - 1, 60)
    steps = np.array([eps, 3 * eps, eps**0.5, 0.01])
    magnitudes = [
        *(0, least, 3 * least, limits.tiny, limits.tiny**0.5, limits.tiny / eps, eps**2, eps),
        *(0.25, 0.5, 1, 1 - eps / 2, *(1 - steps), *(1 + steps), 2, 19.9, 20.1),
        *(np.pi / 4, np.pi / 2, np.pi, 2 * np.pi, 1 / eps, 1.1 / eps),
        *(most**0.5, most / 4, most / 2, 0.8 * most, most),
        *np.outer([np.log(most), limits.maxexp], [0.5, 0.99, 1.002, 1.01, 1.5, 2.05, 5]).flat,
        *(2**exponents * rng.uniform(1, 2, exponents.size)),
        *2 ** rng.uniform(-6, 6, 20),
    ]
    circle = np.exp(1j * np.append(rng.uniform(-np.pi, np.pi, 200), np.geomspace(eps, 1, 50)))
    return np.concatenate([grid(magnitudes, dtype), circle, circle - 1], dtype=dtype)


def reference(ufunc, z):
    if ufunc is np.log1p:  # NumPy's rounds 1 + z.
        shifted = from_parts(1 + z.real, z.imag, z.dtype)
        return np.where(abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(shifted))
    if ufunc is np.expm1:  # NumPy's multiplies infinity by zero.
        return np.where(z.real > 1, np.exp(z) - 1, np.expm1(z))
    return ufunc(z)


def conditioning(ufunc, z, exact):
    """What the real and the imaginary part err in proportion to, beyond their own size."""
    if ufunc in (np.log, np.log2, np.log10):  # The real part cancels on the unit circle.
        return (np.minimum(abs(z.real), abs(z.imag)) / abs(z)) ** 2, 0
    if ufunc is np.log1p:
        return (z.imag / abs(1 + z)) ** 2, 0
    if ufunc is np.expm1:  # The real part cancels where exp(x) cos(y) is 1.
        return np.sin(z.imag / 2) ** 2, 0
    if ufunc is np.exp2:  # The angle, y log(2), is rounded.
        return abs(z.imag * exact.imag), abs(z.imag * exact.real)
    if ufunc is np.reciprocal:  # Like any quotient, NumPy's too, it is right in modulus.
        return abs(exact), abs(exact)
    return 0, 0


def assert_parts_close(ufunc, actual, exact, allowances, *operands):
    """Each part is right relative to itself plus its allowance. Infinity counts as the maximum."""
    dtype = operands[0].dtype
    most = np.finfo(dtype).max
    floor = smallest(dtype) / np.finfo(dtype).eps  # Below this, an ulp no longer shrinks.
    for part, allowance in zip((np.real, np.imag), allowances, strict=True):
        got, expected = (np.clip(part(each), -most, most) for each in (actual, exact))
        scale = abs(expected) + np.fmax(allowance, 0) + floor
        errors = abs(got - expected) / scale / roundoff(dtype)
        worst = np.argmax(errors)  # A NaN counts as the greatest.
        assert errors[worst] <= ROUNDOFFS, (
            f"{ufunc.__name__} of {[each[worst] for each in operands]} "
            f"is {actual[worst]}, not {exact[worst]}"
        )


def test_each_part_is_right_for_every_finite_argument(dtype, contraction):
    z = arguments(dtype)
    wide = z.astype(wider(dtype))
    for ufunc, actual in zip(UNARY, run_all(UNARY, z, z, contraction), strict=True):
        exact = reference(ufunc, wide)
        allowances = conditioning(ufunc, wide, exact)
        if ufunc is np.reciprocal:
            actual, exact = (np.where(z == 0, 0, each) for each in (actual, exact))
        assert_parts_close(ufunc, actual, exact, allowances, z)


def test_products_and_quotients_are_right_in_modulus(dtype, contraction):
    z, w = np.random.default_rng(1).choice(arguments(dtype), (2, 200_000))
    z, w = z[w != 0], w[w != 0]
    wide_z, wide_w = z.astype(wider(dtype)), w.astype(wider(dtype))
    product, square, quotient, _ = run_all(BINARY, z, w, contraction)
    for ufunc, actual, exact in [
        (np.multiply, product, wide_z * wide_w),
        (np.square, square, wide_z * wide_z),
        (np.divide, quotient, wide_z / wide_w),
    ]:
        # As in NumPy, the terms of a product may overflow if its modulus does.
        kept = (abs(exact) < np.finfo(dtype).max) | (ufunc is np.divide)
        actual, exact = actual[kept], exact[kept]
        assert_parts_close(ufunc, actual, exact, [abs(exact)] * 2, z[kept], w[kept])


def test_powers_are_right_in_modulus(dtype, contraction):
    rng, limits = np.random.default_rng(2), np.finfo(dtype)
    z = arguments(dtype)
    z = np.tile(z[z != 0], 3)
    logarithm = np.log(z.astype(wider(dtype)))
    # Some exponents are chosen to spread the results over the whole range, and a little beyond.
    targets = rng.uniform(-1.2, 1.2, z.size) * np.log(limits.max) + 1j * rng.normal(size=z.size)
    spreading = targets / np.where(abs(logarithm) < limits.eps, 1, logarithm)
    integers = rng.choice([-99, -7, -3, -2, -1, 0, 1, 2, 3, 8, 99, 100], z.size)
    w = np.choose(rng.integers(3, size=z.size), [spreading, integers, rng.normal(size=z.size)])
    w = w.astype(dtype)
    exact = np.exp(w * logarithm)
    # The exponential turns the absolute error of w log(z) into a relative one. Products err by n.
    is_product = (w.imag == 0) & (w.real % 1 == 0) & (abs(w) < 100)
    allowance = abs(exact) * np.where(is_product, 1 + abs(w) / 16, 1 + abs(w * logarithm))
    actual = run_all(BINARY, z, w, contraction)[-1]
    assert_parts_close(np.power, actual, exact, [allowance] * 2, z, w)


def test_zeros_infinities_and_nan_give_numpys_values(dtype, contraction):
    z = grid([0, 0.5, 1, 2, 4, 1e4, np.inf, np.nan], dtype)
    is_finite = np.isfinite(z)
    for ufunc, actual in zip(UNARY, run_all(UNARY, z, z, contraction), strict=True):
        expected = ufunc(z)
        if ufunc is np.expm1:  # The array API standard asks for this, where NumPy gives NaN.
            expected = np.where(is_finite & (z.real < 10), expected, np.exp(z) - 1)
        kept = np.ones(z.shape, bool)
        if ufunc in (np.tan, np.tanh, np.arccosh):  # C23 changed these, so C libraries differ.
            kept = is_finite | ((z.real != 0) & (z.imag != 0))
        # C leaves the sign of an infinity open where the other part is NaN.
        is_open = np.isnan(expected) & (ufunc not in (np.exp, np.log, np.arccosh))
        for part in (np.real, np.imag):
            name = f"{part.__name__} of {ufunc.__name__}"
            got, wanted = (np.where(is_open, abs(part(x)), part(x)) for x in (actual, expected))
            special = kept & ~(is_finite & np.isfinite(wanted))
            rtol = ROUNDOFFS * roundoff(dtype)
            np.testing.assert_allclose(got[special], wanted[special], rtol, err_msg=name)
            zeros = ~np.isnan(z) & (wanted == 0) & (is_finite | (ufunc not in OPEN_ZEROS))
            np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]), name)


def test_special_values_that_c23_revised(dtype, contraction):
    z = from_parts([0, 0, np.nan], [np.inf, np.nan, 0], dtype)
    results = dict(zip(UNARY, run_all(UNARY, z, z, contraction), strict=True))
    assert_equal(results[np.tanh].real, [0, 0, np.nan])
    assert_equal(results[np.tanh].imag, [np.nan, np.nan, 0])
    assert_equal(results[np.arccosh].real, [np.inf, np.nan, np.nan])
    rtol = ROUNDOFFS * roundoff(dtype)
    np.testing.assert_allclose(abs(results[np.arccosh].imag), [np.pi / 2, np.pi / 2, np.nan], rtol)


def test_quotients_of_zeros_infinities_and_nan_are_numpys(dtype, contraction):
    values = grid([0, 1, np.inf, np.nan], dtype)
    z, w = (each.ravel() for each in np.meshgrid(values, values))
    actual = run_all(BINARY, z, w, contraction)[BINARY.index(np.divide)]
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(actual), part(z / w), ROUNDOFFS * roundoff(dtype))


@pytest.mark.parametrize(
    ("ufunc", "z", "expected"),
    [
        (np.log, 3e38 + 3e38j, 88.9434 + 0.785398j),
        (np.exp, 88.9 + 0.8j, 2.83e38 + 2.91e38j),
        (np.arctanh, 2e38j, 1.5708j),
    ],
)
def test_arrays_near_the_end_of_the_range(device, ufunc, z, expected):
    actual = ufunc(clb.asarray([z], "complex64")).get()
    np.testing.assert_allclose(actual.astype(complex), [expected], rtol=2e-3)  # 3 digits are given
