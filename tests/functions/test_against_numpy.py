"""NumPy's everyday names: the same text runs on NumPy's arrays and on Arrays."""

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.core.array_scalar import ArrayScalar
from tests.support.checks import assert_equal, integers, roundoff
from tests.support.forcing import tier

# x is (4, 5) and transposed in memory, c is (2, 4, 5), v is (7,) and reversed, i holds indices.
EXPRESSIONS = """
    np.reshape(x, (2, -1)); np.reshape(x, (2, -1), order="F"); np.ravel(x); x.ravel("F")
    x.flatten(); np.swapaxes(c, 0, -1); np.moveaxis(c, (0, 1), (2, 0)); np.matrix_transpose(c); c.mT
    np.expand_dims(x, (0, -1)); np.squeeze(x[None, :, :1]); x[:1].squeeze(0); np.flip(c, 1)
    np.broadcast_to(v, (2, 7)); np.broadcast_arrays(x[:, :1], v); np.atleast_1d(v[0])
    np.atleast_2d(v, x); np.unstack(x, axis=1); np.split(x, 2); np.split(v, [1, 5, 9])
    np.array_split(v, 3); np.lib.stride_tricks.sliding_window_view(x, (2, 3))
    np.diagonal(c, 1, 1, 2); x.diagonal(-2); x.diagonal(9); np.diag(v, -1); np.diag(x, 1)
    x.trace(1)
    np.stack([x, x + 1], -1); np.vstack([v, v]); np.hstack([v, v[:2]]); np.hstack([x, x])
    np.tile(v, 2); np.tile(x, (2, 1, 2)); np.repeat(x, 2, 1); v.repeat(i[:7] % 3); np.repeat(x, 0)
    np.pad(x, 1); np.pad(x, ((0, 2), (1, 0)), constant_values=(7, 8)); np.pad(v, 16, "reflect")
    np.pad(x, (6, 3), "symmetric"); np.pad(x, 2, "edge"); np.pad(v, (9, 0), "wrap")
    np.tril(c, 1); np.triu(x, -1); np.meshgrid(v, i)
    np.meshgrid(v, i, v, indexing="ij", sparse=True)
    np.cumsum(x); x.cumsum(0); np.cumprod(x, 1); np.cumulative_sum(c, axis=1, include_initial=True)
    np.prod(x, 0); x[:0].prod(); np.var(c, (0, 2)); x.std(1, ddof=1, keepdims=True); np.var(v)
    np.sort(x, 0); np.sort(x, None); np.argsort(x, stable=True)
    np.searchsorted(np.sort(v), x, "right")
    np.unique(x); np.unique(x, True, True, True); np.unique(c[0] > 0, return_counts=True, axis=0)
    np.unique(x[:0], return_inverse=True, return_counts=True)
    np.median(c, (0, 2)); np.median(v); np.count_nonzero(c, axis=1); np.nonzero(x); np.where(c != 0)
    np.diff(x, 2, 0); np.diff(v, prepend=0, append=v[:2]); np.take(x, i, mode="clip")
    np.take(x, i - 3, 1, mode="wrap"); v.take(i[:3]); np.take_along_axis(x, np.argsort(x, 0), 0)
    np.dot(x, x.T); np.dot(c, c.mT); v.dot(v); np.dot(v, 2); np.vdot(x, x); np.outer(v, x)
    np.tensordot(c, x); np.tensordot(c, x.T, ([1], [1])); np.tensordot(v, v, 0); np.vecdot(c, x)
    c @ x.T
    np.einsum("...ij,...jk->...ik", c, c[:1].mT); np.einsum("...ij,...jk", c[:1], c.mT)
    np.einsum("iji,j->i", c[:, :, :2], x[:, 0]); np.einsum("bij,ij,bi->j", c, x, c[..., 0])
    np.einsum("ii", x[:, 1:]); np.einsum("Ba,c", x, v); np.einsum("ij,ij->ij", x, x[:1])
    np.einsum("ij->", x[:0]); np.unravel_index(i, (2, 3, 2)); np.copy(x); np.real(x); x.tolist()
    np.nan_to_num(x / (x != 0)); np.fft.fftshift(x); np.bincount(i, minlength=14)
    x.reshape(2, 10, order="F"); x[[True, False, True, True]]; np.repeat(x, [1, 2, 0, 1], 0)
    v[[i[0], i[3]]]; np.searchsorted(np.sort(v), v=2)
"""
REAL_EXPRESSIONS = """
    np.quantile(c, [[0, 0.3], [0.75, 1]], 1); np.percentile(x, 40, keepdims=True)
    np.quantile(v, [0.2, 0.25], method="nearest"); np.quantile(x, 0.4, 0, method="midpoint")
    np.histogram(x); np.histogram(c, 3, (-1, 2), density=True)
    np.histogram(x, [-9, 0, 1], weights=x)
    np.histogram(x[:0], 2); np.bincount(i[:7], v); np.gradient(x); np.gradient(v, 0.5, edge_order=2)
    np.gradient(x, np.array([0, 1, 3, 7]), axis=0, edge_order=2); np.fft.rfft(x, 8, 0)
    np.nan_to_num(np.log(x), nan=3, neginf=-5); np.nextafter(x, 9)
    np.gradient(v / (v != 0), np.arange(7)); np.gradient(v, np.int8(100))
"""


def listed(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def operands(dtype, put):
    def make(shape, seed):
        return put(
            integers(shape, "complex64" if dtype == "complex64" else "f", seed).astype(dtype)
        )

    indices = put(np.array([5, 0, 5, 2, 11, 0, 0, 7]))
    return {"x": make((5, 4), 0).T, "c": make((2, 4, 5), 1), "v": make(7, 2)[::-1], "i": indices}


def assert_same(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        assert type(actual) is (ArrayScalar if isinstance(expected, np.generic) else clb.Array)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        # The operands are small integers, so only a few divisions and roots round.
        error = 16 * roundoff(expected.dtype) if expected.dtype.kind in "fc" else 0
        np.testing.assert_allclose(actual.get(), expected, error, 8 * error)
    else:
        assert actual == expected


def check(code, dtype, wrap=lambda function: function):
    function = eval(f"lambda x, c, v, i: ({code})")
    with np.errstate(all="ignore"):
        expected = function(**operands(dtype, np.array))
    with clb.transfer_guard():
        actual = wrap(function)(**operands(dtype, clb.asarray))
    assert_same(actual, expected)


@pytest.mark.parametrize("code", listed(EXPRESSIONS + REAL_EXPRESSIONS.strip()))
def test_float32(gpu, code):
    check(code, "float32")


@pytest.mark.slow
@pytest.mark.parametrize("code", listed(EXPRESSIONS))
@pytest.mark.parametrize("dtype", ["int16", "complex64"])
def test_other_dtypes(gpu, code, dtype):
    check(code, dtype)


@pytest.mark.slow
@pytest.mark.parametrize("code", listed(EXPRESSIONS + REAL_EXPRESSIONS.strip()))
def test_compiled_and_repeated(gpu, code):
    check(code, "float32", clb.compile)
    with tier("fused"):
        for _ in range(4):
            check(code, "float32")


@pytest.mark.parametrize(
    "code",
    listed("""
        xp.eye(3, 4, 1); xp.eye(2, k=-5, dtype="int8"); xp.linspace(0, 1, 5); xp.linspace(2, 1j, 1)
        xp.linspace(-3, 4, 4, False, dtype="int32"); xp.linspace([0, 1], 5, 3, retstep=True)
        xp.hanning(6); xp.hamming(5); xp.hanning(1); xp.array([xp.ones(2), [3, 4]], ndmin=3)
    """),
)
def test_creation(gpu, code):
    assert_same(eval(code, {"xp": clb}), eval(code, {"xp": np}))


def test_host_operands_give_numpys_arrays(gpu):
    values, counts = clb.unique(np.array([3, 1, 3]), return_counts=True)
    assert (type(values), values.tolist(), counts.tolist()) == (np.ndarray, [1, 3], [1, 2])
    assert type(clb.var(np.ones(3, "float32"))) is np.float32
    assert type(clb.stack([np.ones(2), clb.ones(2)])) is clb.Array
    out = np.empty(3)
    assert clb.cumsum(clb.ones(3, "float32"), out=out) is out
    assert_equal(out, [1, 2, 3])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64"])
def test_integer_products_wrap_as_numpys_do(gpu, dtype):
    a, b = (
        np.random.default_rng(seed).integers(0, 2**62, (3, 3)) * (a > 0)
        for seed, a in enumerate([1, np.eye(3)])
    )
    a, b = a.astype(dtype), b.astype(dtype)
    assert_same(clb.asarray(a) @ b.T, a @ b.T)
    assert_equal(clb.matmul(np.uint16([51307]), np.uint16([[327]])), [173])


def test_variance_keeps_its_accuracy_far_from_zero(device):
    assert float(clb.var(2**20 + clb.asarray([-1, 0, 1, 0], "float32"))) == 0.5
    x = (1e6 + np.random.default_rng(0).standard_normal((9000, 3))).astype("float32")
    for axis in (None, 0):
        exact = x.astype(float).var(axis)
        np.testing.assert_allclose(clb.var(x, axis), exact, roundoff("float32") * len(x) ** 0.5)
    assert np.isnan(clb.var(np.float32([[1, np.inf], [np.nan, 2]]), 1)).all()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("clb.broadcast_to(x, (4, 4))[0].fill(1)", "can't broadcast"),
        ("clb.broadcast_to(x, (2, 4, 5)).fill(1)", "read-only"),
        ("clb.einsum('ij,jk', x, x)", "extents 5 and 4"),
        ("clb.einsum('i1', x)", "only letters"),
        ("clb.einsum('...j->j', x)", "keep their ellipsis"),
        ("clb.quantile(x, 2)", "from 0 to 1"),
        ("clb.bincount(i - 1)", "negative"),
        ("clb.split(v, 2)", "don't divide"),
        ("clb.asarray(x, 'float64', copy=False)", "must be copied"),
        ("clb.argpartition(v, 7)", "out of bounds"),
    ],
)
def test_bad_arguments(gpu, code, error):
    with pytest.raises(ValueError, match=error):
        eval(code, {"clb": clb, **operands("float32", clb.asarray)})


def test_special_values(gpu):
    x = np.float16([0, -0.0, 1, -1, 65504, np.inf, np.nan, 6e-8])
    with np.errstate(all="ignore"):
        assert_equal(clb.nextafter(x[:, None], x), np.nextafter(x[:, None], x))
    assert np.isnan(clb.arctanh(np.complex64([complex(np.nan, 3e38)])).imag)
    assert_equal(clb.cumprod(np.complex64([complex(np.inf, 1)])), [complex(np.inf, 1)])


def test_a_wider_out_widens_the_work(gpu):
    assert clb.cumsum(np.float16([6e4, 6e4]), out=np.empty(2, "float32"))[1] == 12e4
    assert clb.einsum("i->", np.int8([100, 100]), out=np.empty((), "int64")) == 200


def test_einsum_gives_a_view_only_where_nothing_is_summed(gpu):
    x = clb.zeros((1, 1), "float32")
    clb.einsum("ij->j", x).fill(1)
    assert x == 0
    clb.einsum("ii->i", x).fill(2)
    assert x == 2


def test_a_share_may_be_a_compiled_functions_argument(gpu):
    step, x = clb.compile(clb.quantile), clb.arange(5, dtype="float32")
    assert [float(step(x, share)) for share in (0.25, 0.5)] == [1, 2]
