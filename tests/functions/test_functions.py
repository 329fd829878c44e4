"""Each expression runs on NumPy's arrays and on Arrays, and must give the same."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clblas_py as clb
from clblas_py.core.array_scalar import ArrayScalar
from clblas_py.functions.ufuncs import OFFERED
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers, roundoff

OPERANDS = {
    "x": integers((3, 4)),
    "y": integers(4, seed=1) + 0.5,
    "z": integers((3, 4), "complex64", seed=2),
    "h": np.float16([1, 0.1, 2048]),
    "n": np.float32([np.nan, np.inf, 1]),
    "i": np.int32([3, -1, 0, -4]),
    "b": np.uint8([0, 200, 255]),
    "s": np.int64([-1, 2**63 - 1, 5]),
    "u": np.uint64([2**64 - 1, 2**63, 5]),
}


def evaluate(code, convert):
    """The value of the last statement."""
    *statements, expression = code.split("; ")
    names = {name: convert(value) for name, value in OPERANDS.items()}
    names |= {"np": np, "host": OPERANDS["y"]}
    exec("\n".join(statements), names)
    return eval(expression, names)


def check(code):
    actual, expected = evaluate(code, clb.asarray), evaluate(code, np.copy)
    if type(expected) is bool:
        assert actual is expected
        return
    assert type(actual) is (clb.Array if isinstance(expected, np.ndarray) else ArrayScalar)
    assert (actual.shape, actual.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    if actual.dtype.kind in "fc":
        np.testing.assert_allclose(actual.get(), expected, rtol=32 * roundoff(actual.dtype))
    else:
        assert_equal(actual, expected)


@pytest.mark.parametrize(
    "code",
    [
        "x + y",
        "host + x + host",
        "x[:0] + y",
        "x.sum() + x",
        "1 - x",
        "i / 2",
        "h * 0.1",
        "b + 100",
        "b < 300",
        "-1 == b",
        "b == 200",
        "s < u",
        "u <= s",
        "abs(z)",
        "z.conj()",
        "z.real + z.imag[::-1]",
        "x.imag",
        "z.imag += y; z.real = 2; z",
        "x[1:] += x[:-1]; x",
        "np.add(x, y, out=x[::-1]); x",
        "np.add(b, b, dtype='int32')",
        "np.logical_and(z, 2.5)",
        "x[1, ::2] = 7; x[2] = host[None]; x[0, 0] = y[1]; x",
        "x[:, ::-1] = x; x",
        "i[:] = y; i",
        "np.where(x, y, 0)",
        "np.clip(x, -1, y)",
        "b.clip(-5, max=220)",
        "np.angle(z)",
        "np.round(y / 3, 1)",
        "np.roll(x, (1, -6), (0, 1))",
        "np.roll(x.T, 5)",
        "np.concatenate([x, host[None], x[:0]])",
        "np.concatenate([x.T, i], axis=None)",
        "np.concatenate([y[2:], y[:2]], out=x[1]); x",
        "np.full_like(x, y)",
        "np.ones_like(i, shape=(2, 1))",
        "np.any(z.T * 1j, axis=0)",
        "x.all(1, keepdims=True)",
        "x[:0].all()",
        "np.linalg.norm(z)",
        "np.linalg.norm(i, 2, axis=0)",
        "np.allclose(x, x + 1e-9)",
        "np.isclose(n, n[:, None], equal_nan=True)",
        "np.transpose(np.reshape(np.copy(x), (2, 6)))",
        "np.matmul(x, y)",
        "x @ host",
    ],
)
def test_expressions_match_numpy(code):
    check(code)


@pytest.mark.parametrize(
    "code",
    [
        "x[:, i]",
        "z[[[2, -3], [0, 0]], ::-1]",
        "h[[]]",
        "x.reshape(2, 3, 2)[1, :, [0, 1, 1, 0]]",
        "x.reshape(3, 2, 2)[..., [1, 0, 1], None, 0]",
        "x[:, i] = y; x",  # the last of a repeated index stays
        "b[[2, 0, 1]] = b; b[[0]] = 9; b",
        "i[i] = i; i",
    ],
)
def test_integer_arrays_as_indices(device, code):
    check(code)


@pytest.mark.parametrize("code", ["x.T ** 2 > y[:, None]", "np.where(z, z, 1)", "x.any(0)"])
def test_expressions_in_gpu_kernels(simulator, code):
    check(code)


def test_operators_are_their_ufuncs(simulator):
    x, y = np.int32([7, 2, 3]), np.int32([2, 3, 3])
    for name in [
        "add",
        "sub",
        "mul",
        "floordiv",
        "mod",
        "pow",
        "and",
        "or",
        "xor",
        "lshift",
        "rshift",
    ]:
        expected, d = getattr(x, f"__{name}__")(y), clb.asarray(x)
        assert_equal(getattr(d, f"__{name}__")(y), expected)
        assert_equal(getattr(clb.asarray(y), f"__r{name}__")(x), expected)
        assert getattr(d, f"__i{name}__")(y) is d
        assert_equal(d, expected)
    for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
        assert_equal(getattr(operator, name)(clb.asarray(x), y), getattr(operator, name)(x, y))
    assert_equal(~-+clb.asarray(x), ~-x)


@given(st.data())
def test_results_have_numpys_dtype(data):
    """Empty operands are resolved like any others, but cause no build."""
    dtypes = ["?", "i1", "u1", "i8", "u8", "f2", "f4", "f8", "c8"]
    others = [True, 2, 2.5, 1j, np.float64(2), *(np.empty(0, dtype) for dtype in dtypes)]
    x, y = np.empty(0, data.draw(st.sampled_from(dtypes))), data.draw(st.sampled_from(others))
    for ufunc in OFFERED:
        try:
            expected = ufunc(*(x, y)[: ufunc.nin])
        except TypeError:
            with pytest.raises(TypeError):
                ufunc(*(clb.asarray(x), y)[: ufunc.nin])
        else:
            assert ufunc(*(clb.asarray(x), y)[: ufunc.nin]).dtype == expected.dtype


def test_numbers_cause_no_build_and_nothing_is_transferred():
    d = clb.ones(3, "float32")
    d + 2
    with clb.profile() as profile:
        result = d + 0.5 + 3 + True
    assert [(x.builds, x.uploads, x.downloads) for x in profile.lines.values()] == [(0, 0, 0)]
    assert_equal(result, [5.5] * 3)


@pytest.mark.parametrize(
    "code", ["x.T + 1", "np.zeros_like(x.T)", "np.roll(x.T, 1, 0)", "np.concatenate([x.T, x.T])"]
)
def test_results_keep_the_memory_order(code):
    assert evaluate(code, clb.asarray).strides == evaluate(code, np.copy).strides


def test_without_fp64_the_default_is_float32():
    with clb.use_device(disguised(fp64=False)):
        i = clb.arange(4)
        assert_equal(i / 2, [0, 0.5, 1, 1.5])
        assert (i / 2).dtype == (i / np.float64(2)).dtype == clb.arange(0.5).dtype == "float32"
        with pytest.raises(clb.DeviceError, match="astype"):
            i + np.ones(4)


def test_host_operands_give_host_results():
    x = OPERANDS["x"]
    for name, arguments in [("roll", (x, 1)), ("concatenate", ([x, x],)), ("all", (x, 1))]:
        actual = getattr(clb, name)(*arguments)
        assert type(actual) is np.ndarray
        assert_equal(actual, getattr(np, name)(*arguments))
    assert clb.allclose(x, x + 1) is False


@pytest.mark.parametrize(
    "arguments", [(700,), (5, -9, -3), (3, 1), (2**62, 2**62 + 3), (0.1, 2, 0.3), (1, 9, 2, "f2")]
)
def test_arange(device, arguments):
    actual, expected = clb.arange(*arguments), np.arange(*arguments)
    assert actual.dtype == expected.dtype
    assert_equal(actual, expected)


def test_concatenate_may_overwrite_its_parts():
    d = clb.asarray(np.float32([1, 2, 3]))
    assert_equal(clb.concatenate([d[1:], d[:1]], out=d), [2, 3, 1])


def test_a_bad_index_writes_nothing():
    d = clb.zeros(3, "float32")
    with pytest.raises(IndexError):
        d[clb.asarray(np.int32([0, 3]))] = 1
    assert_equal(d, [0, 0, 0])


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("i += 0.5; i", TypeError, "Cannot cast ufunc 'add' output"),
        ("x *= 1j; x", TypeError, "Cannot cast"),
        ("y += x; y", ValueError, r"out must have shape \(3, 4\)"),
        ("x + h", ValueError, "must broadcast"),
        ("x + 'a'", TypeError, "unsupported operand"),
        ("x & 1", TypeError, "not supported"),
        ("b + 300", OverflowError, "300"),
        ("b[0] = -1; b", OverflowError, "-1"),
        ("b[:] = [1, 2, 300]; b", OverflowError, "300"),
        ("np.round(x, 400)", ValueError, "decimals must be from"),
        ("np.repeat(y, [2**62] * y.size)", ValueError, "too large"),
        ("i ** -1", ValueError, "negative integer powers"),
        ("np.add(y, 1j, out=host); host", TypeError, "Cannot cast"),
        ("np.clip(i, 0.5, 1, out=i)", TypeError, "same_kind"),
        ("np.concatenate([x, y])", ValueError, "may differ only"),
        ("x[:] = z; x", TypeError, "imaginary part"),
        ("x[0] = 1j; x", TypeError, "imaginary part"),
        ("y[:] = x; y", ValueError, "can't broadcast"),
        ("x[i]", IndexError, "index -4 is out of bounds"),
        ("x[[3]]", IndexError, "index 3 is out of bounds"),
        ("x[u]", IndexError, "out of bounds"),
        ("x[[0.5]]", TypeError, "must hold integers"),
    ],
)
def test_mistakes(code, error, message):
    with pytest.raises(error, match=message):
        evaluate(code, clb.asarray)
