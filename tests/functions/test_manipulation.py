"""Creation, manipulation and indexing routines, against NumPy."""

import re

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.checks import roundoff
from tests.support.forcing import TIERS, tier
from tests.support.programs import assert_as_numpy, assert_same, evaluate, lines

CUBE = "c = xp.arange(24).reshape(2, 3, 4); "

CREATION = """
    [f((2, 3), "i2", "F").strides for f in (xp.empty, xp.zeros, xp.ones)]
    xp.eye(2, 3, order="f").strides
    xp.zeros(3, order="K")
    xp.full((2, 2), [1, 2.5]), xp.full((2, 3), x, "i4", "F"), xp.full(2, x[1])
    xp.full(2, np.float16(3))
    xp.full(2, [1, 2, 3])
    [xp.ones_like(y, order=o).strides for o in "KACF" for y in (c, c.T, c.transpose(1, 0, 2))]
    [xp.array(y, order=o).strides for o in "KACF" for y in (c, c.T, c.T[::2], c.transpose(1, 0, 2))]
    [xp.copy(y, o).strides for o in "KACF" for y in (c, c.T, c[:, ::2])]
    [A(y, None, o) is y for o in "KACF" for y in (c, c.T, c[:, ::2], c[:1, :1])]
    xp.array(c, order="C") is c
    A(m.T, order="C", copy=False)
    A([[1, 2], [3, 4]], order="F").strides, xp.zeros_like(x, "i1", "C", False, (2, 2))
    xp.ascontiguousarray(m.T).strides, xp.asfortranarray(m).strides, xp.ascontiguousarray(2)
    xp.asanyarray(x) is x
    xp.require(m.T, "f8", "CW").strides, xp.require(m, None, ["A", "WRITEABLE"]) is m
    a = xp.require(xp.broadcast_to(x, (2, 3)), None, "W"); a[0] = 0; a, x
    xp.require(m, None, "CF")
    xp.asarray_chkfinite([1, 2]), xp.asarray_chkfinite(x)
    xp.asarray_chkfinite(x * inf)
    xp.fromfunction(lambda i, j, k: i * k + j, (2, 3), k=10)
    xp.fromfunction(lambda i: i, (2,), dtype=int)
    xp.fromiter(range(9), "i1", 3), xp.fromiter(iter(x), float), xp.fromiter([(1, 2)], (int, 2))
    xp.fromiter(iter(x), float, 4)
    xp.arange(3, dtype=complex)
    xp.identity(2), xp.identity(0, int), xp.tri(3, 4, -1), xp.tri(2, dtype=bool), xp.diagflat(m, -1)
    xp.vander(x), xp.vander([2, 3], 4, True), xp.vander(x, 0), xp.vander(x[:0], 2), xp.vander(x, 1)
    xp.linspace(x, [[4], [5]], 3, axis=-1), xp.linspace(x, 5, 4, False, True, axis=1)
    xp.linspace(0.1, 7.3, 999), xp.linspace(np.float32(0.1), 7, 99, False, True)
    xp.linspace(2, 2, 3), xp.linspace(-3, 9, 1), xp.linspace(0, 1, 0)
    xp.linspace(-9, 9, 8, dtype="i1")
    xp.geomspace(0, 1)
    c[0][xp.meshgrid([0, 1], [2, 3], indexing="ij")]
    [getattr(xp, name)(n) for name in ("bartlett", "blackman", "hamming") for n in (-1, 0, 1)]
    xp.bartlett(6)
    xp.finfo(dtype="f4").nmant, float(xp.finfo(complex).resolution), xp.iinfo(int_type="i1").max
"""

MANIPULATION = """
    [xp.ravel(y, o) for o in "KACF" for y in (c, c.T, c.transpose(1, 0, 2)[::-1])]
    xp.ravel(xp.broadcast_to(m.T[:, None], (2, 3, 2)), "K")
    xp.reshape(c.T, (6, 4), "A"), m.T.flatten("K")
    xp.reshape(c, -1, "K")
    xp.atleast_3d(1, x, m, c), xp.atleast_2d(m) is m, xp.rollaxis(c, 2), xp.rollaxis(c, 0, 3)
    xp.rollaxis(c, 1, -3)
    xp.fliplr(c), xp.flipud(c), [xp.rot90(c, k, (2, 0)) for k in range(-1, 4)]
    xp.fliplr(x)
    xp.hsplit(c, 3), xp.hsplit(x, [1]), xp.vsplit(c, 2), xp.dsplit(c, [3, 9])
    xp.append(x, 4), xp.append(m, [[5, 6]], 0), xp.append([], x), xp.dstack([x, x])
    xp.column_stack([x[:2], m])
    xp.concatenate([x, 2.5], None), xp.hstack([x, x / 2], dtype=int, casting="unsafe")
    xp.vstack([x, A([1, 2, 3])], casting="no")
    xp.stack([x, x], out=xp.zeros((2, 3), "i2"), casting="unsafe")
    xp.block([[m, m[:, :1]], [x]]), xp.block([x, 1]), xp.block(m), xp.block([[[1]], [[2]]])
    xp.block([c, c])
    xp.block([[m, m], [x]])
    xp.block([[m], m])
    xp.block([(m, m)])
    xp.block([[]])
    xp.copyto(m, x[:2] * 5, where=[[True], [False]]); xp.copyto(x, 7, "safe", x > 1); m, x
    xp.copyto(c, 1.5)
    xp.copyto(c, x[0] / 2, "unsafe"); c
    xp.copyto(xp.zeros(2, "i1"), 300)
    xp.copyto(x, 1, where=x)
    [xp.delete(c, i, 2) for i in (0, -1, [], [1], [3, 0, 3], [[0], [1]])]
    [xp.delete(c, i, 2) for i in (A([-1, 1]), A(2), c[0, 0] > 1)]
    [xp.delete(c, slice(*s)) for s in ((3,), (2, 20, 3), (None, None, -2), (5, 2), (30, 1, -7))]
    xp.delete(x, 3)
    xp.delete(x, [0, 3])
    xp.delete(x, [True, False])
    xp.insert(m, 1, [7, 8], 1), xp.insert(m, [1], [7, 8], 1), xp.insert(m, -1, 2.5)
    xp.insert(m, A(2), 5, 0)
    xp.insert(c, [3, -1, 0, 4], [5, 6, 7, 8.5], 2), xp.insert(x, A([3, 3]), x[:2])
    xp.insert(x, [], [])
    xp.insert(x, slice(1, None), 0), xp.insert(x, x > 1, [8, 9])
    xp.insert(x, [0, 4], 1)
    xp.insert(x, -4, 1)
    xp.resize(m.T, (3, 3)), xp.resize(c, 2), xp.resize(x[:0], 2), xp.resize(x, (0, 2))
    xp.resize(x, ())
    [xp.trim_zeros(xp.pad(m, 1), *a) for a in ((), ("f",), ("B", 1))], xp.trim_zeros(x * 0, "b")
    xp.trim_zeros([0, 1])
    xp.shape([x, x]), xp.ndim(2), xp.size(c, 1), xp.size([[1, 2]]), xp.isfortran(c.T)
    xp.isfortran(x), xp.isrealobj([x])
    [xp.shares_memory(c[..., ::2], y) for y in (c[..., 1::2], c[1], x, c[:0], [1])]
    [xp.may_share_memory(c[..., ::2], y) for y in (c[..., 1::2], c[1], x, c[:0], [1])]
    xp.packbits(c % 3), xp.packbits(c > 5, 1, "little"), xp.packbits(c[:0], 2), xp.packbits(c * 256)
    b = (c * 11).astype("u1"); xp.unpackbits(b)
    b = (c * 11).astype("u1"); [xp.unpackbits(b, 1, n, "little") for n in (0, 5, -3, 30)]
    xp.unpackbits(c)
"""

PADDING = """
    [xp.pad(c, [(1, 7), (8, 0), (2, 3)], mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    [xp.pad(y, (8, 5), "reflect", reflect_type="odd") for y in (x * x, x[:1])]
    [xp.pad(y, (8, 5), "symmetric", reflect_type="odd") for y in (x * x, x[:1])]
    [xp.pad(c, (1, 2), mode, stat_length=(2, 9)) for mode in ("maximum", "minimum", "mean")]
    xp.pad(m, 1, "median"), xp.pad(m, 2, "linear_ramp", end_values=(5, -1))
    xp.pad(c, 3, "linear_ramp")
    xp.pad(m, 1, constant_values=[(1, 2), (3, 4)]), xp.pad(x, 1, constant_values=(x[2], x[0]))
    xp.pad(x[0], 1)
    xp.pad(m, 1, "empty")[1:-1, 1:-1], xp.pad(m.T, 1).strides
    xp.pad(m[:0], [(0, 0), (1, 1)], "mean")
    xp.pad(m, (1, 2), lambda v, widths, axis, named: v[: widths[0]].fill(named["k"] + axis), k=7)
    xp.pad(x, 1.0)
    xp.pad(x[:0], 1, "wrap")
    xp.pad(x, 1, "edge", constant_values=1)
    xp.pad(x, 1, "maximum", stat_length=0)
"""

INDEXING = """
    xp.mgrid[:3], xp.mgrid[0:1:5j], xp.mgrid[1:3, -1:1:3j], xp.mgrid[:2, 5:0:-2]
    xp.ogrid[:2, 0:1:0.25, 3:4:1j]
    xp.mgrid[x[0] : x[2] : np.complex64(3j), :2], xp.ogrid[:2,]
    xp.indices((2, 3)), xp.indices((2, 0), "f4"), xp.indices((2, 3), sparse=True), xp.indices(())
    xp.r_[x, 0, 2.5], xp.r_[:3, 0:1:3j, [7]], xp.r_[m, m], xp.r_["1", m, m], xp.r_["0,2", x, x]
    xp.r_[1, 2]
    xp.c_[x, x], xp.c_[m, [5, 6]], xp.c_[1, 2], xp.c_[:3, 3:6], xp.r_["0,3,1", x, x]
    xp.r_["0,3,-2", m], xp.r_[x[0], x]
    xp.r_[A([1], "i1"), 300]
    c[xp.ix_([1], x > 1, A([3, 0]))], xp.ix_([], range(2))
    xp.ix_(m)
    xp.diag_indices(2, 3), xp.diag_indices_from(m), xp.mask_indices(3, xp.triu, 1)
    xp.tril_indices_from(c[0], 1)
    [f(n, k, 3) for f in (xp.tril_indices, xp.triu_indices) for n in (0, 4) for k in (-9, -1, 2)]
    xp.unravel_index(c, (4, 3, 2), "F"), xp.unravel_index(5, (2, 3)), xp.unravel_index(0, ())
    xp.ravel_multi_index((c[0] % 2, [0, 1, 2, 2]), (2, 3), order="F")
    xp.ravel_multi_index(A([1, 2], "u1"), (300, 300))
    xp.ravel_multi_index((c - 5, c - 9), (4, 7), ("clip", "wrap"))
    xp.ravel_multi_index((c - 1, c), (30, 30))
    xp.choose(c[0].T % 3, [x, 7, -x]), xp.choose(c - 2, x, mode="clip")
    xp.choose([[3], [-1]], c[0], mode="wrap")
    xp.choose(x > 1, [0, x]), xp.choose(A(0), [x]), xp.choose(A(1), [2, 3]), xp.choose(c * 0, [5])
    xp.choose(c - 1, [1] * 30)
    xp.compress([0, 2], c, 1), xp.compress(x > 1, m), xp.compress([1, 0, 0, 0], x)
    xp.compress([1, 0, 0, 1], x)
    xp.select([x > 2, x > 1], [x, 0.5]), xp.select([m > 1], [x[:2]], nan)
    xp.select([True, x > 1], [1, 2])
    xp.select([x], [x])
    xp.put(c.T, [1, -1, 1, 7], [50, 60.5, 70]); c
    xp.put(x, A([-5, 9]), 0, "clip"); xp.put(m, 5, x, "wrap"); c, x, m
    xp.put(x, [3], 1)
    xp.put(xp.broadcast_to(x, (2, 3)), 0, 1)
    xp.put_along_axis(c, A([[[0, -1]]]), [70, 80], 2); c
    xp.put_along_axis(m, A([[1], [0]]), 9, 1); c, m
    xp.putmask(c.T, c % 3, [-1, -2, -3, -4, -5]); c
    xp.putmask(x, x > 1, 0); xp.putmask(m, m > 1, m * m); c, x, m
    xp.place(c.T, c % 3, [-1, -2, -3]); xp.place(x, x > 1, 0); xp.place(m, m > 9, []); c, x, m
    xp.putmask(c, c > 1, c / 2)
    xp.place(x, x > 1, [])
    t = c.reshape(8, 3); xp.fill_diagonal(t, [-1, -2], True); xp.fill_diagonal(m[::-1], x); c, m
    t = c[:, :2, :2]; xp.fill_diagonal(t, -1); xp.fill_diagonal(c[1].T, x[2]); c
    xp.fill_diagonal(c, 0)
    [*xp.ndenumerate(m.T)]
    xp.take(a=x, indices=A([True, False])), xp.take(c, A([[-1]], "i1"), 1), xp.take(x, [])
    xp.take(A(2), [0], 0), xp.repeat(A(2), 2, -1)
"""

ROUNDED = """
    xp.logspace(0, 2, 5)
    xp.logspace([0, 1], 3, 4, False, [[2], [3]], axis=-1)
    xp.geomspace(-1, [-8, -1000], 4, axis=1)
    xp.geomspace(x, 100, 3)
    xp.kaiser(7, 2.5)
    xp.blackman(9) + xp.hamming(9) + xp.hanning(9)
"""

REPEATED = """
    xp.block([[m, m * 2], [x, x[0]]])
    xp.r_[x, 0.5, :2]
    xp.select([x > 2, x > 1], [x, 0.5], 7.5)
    xp.insert(x, [2, 0], 0.5)
    xp.delete(m, [0, 3])
    xp.pad(m, 2, "reflect") + xp.pad(m, 2, constant_values=0.5)
    m[xp.triu_indices(2)]
    xp.unpackbits(xp.packbits(xp.tile(x, 7) > 2) + 1, bitorder="little") * 2
    x * xp.mgrid[0:1:3j] + xp.linspace(0.5, 2, 3)
"""


def programs(*tables):
    """Those that need kernels beyond the interpreter are slow."""
    builds = r"insert|delete|trim_zeros|median|_ramp|stat_length|pad\(c|vander|_indices|place\("
    return [
        pytest.param(code, marks=[pytest.mark.slow] * bool(re.search(builds, code)))
        for table in tables
        for code in lines(table)
    ]


@pytest.mark.parametrize("code", programs(CREATION, MANIPULATION, PADDING, INDEXING))
def test_as_numpy_with_no_copy_to_the_host(gpu, code):
    assert_as_numpy(CUBE + code)
    try:
        evaluate(CUBE + code, np)
    except (IndexError, OverflowError, TypeError, ValueError):
        return
    with clb.transfer_guard():
        evaluate(CUBE + code, clb)


@pytest.mark.parametrize("has_fp64", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("code", lines(ROUNDED))
def test_close_to_numpy(gpu, code, has_fp64):
    with clb.use_device(gpu if has_fp64 else disguised(fp64=False)):
        actual = evaluate(code, clb)
    assert actual.dtype == ("float64" if has_fp64 else "float32")
    # OpenCL's power may be 16 ulps off, and magnifies the error of an exponent of up to 3.
    np.testing.assert_allclose(actual.get(), evaluate(code, np), 64 * roundoff(actual.dtype))


@pytest.mark.slow
@pytest.mark.parametrize("code", lines(REPEATED))
def test_replayed_and_compiled(gpu, code):
    names = {"xp": clb}
    exec(f"def function(x, m): return {code}", names)
    for function in (names["function"], clb.compile(names["function"])):
        for scale in range(1, 5):
            x, m = (evaluate(name, np) * scale for name in "xm")
            expected = eval(code, {"xp": np, "x": x, "m": m})
            assert_same(function(clb.asarray(x), clb.asarray(m)), expected)


@pytest.mark.parametrize(
    "code",
    lines("""
        put(a, [0, 3], [7, 8])
        putmask(a, a > 1, [7, 8])
        place(a, a > 1, [7, 8])
        fill_diagonal(a, 7)
        copyto(a, 7, where=a > 1)
        put_along_axis(a, np.array([[1], [0]]), 7, 1)
    """),
)
def test_numpys_arrays_are_updated(gpu, code):
    assert_as_numpy(f"a = np.arange(4.0).reshape(2, 2).T; xp.{code}; a")


@pytest.mark.parametrize(
    "code",
    lines("""
        zeros(2, like=d)
        full(2, 1, like=d)
        ones(2, device=d.device)
        array([1], like=d)
        asarray([1], device=d.device)
        arange(2, like=d)
        identity(2, like=d)
        tri(2, like=d)
        fromfunction(abs, (2,), like=d)
        fromiter([1], int, like=d)
        linspace(0, d, 2)
        r_[:2, d, 1]
        ix_([], d)[0]
        tril_indices_from(d[None])[0]
        block([d, 1])
    """),
)
def test_the_result_is_on_the_device_of_an_array(gpu, code):
    other = disguised(fp64=False)
    d = clb.ones(2, device=other)
    assert eval(f"clb.{code}", {"clb": clb, "d": d}).device is other


def test_as_strided_stays_in_its_memory(gpu):
    d = clb.arange(6, dtype="int32")
    assert clb.as_strided(d[1:2], (2, 3), (4, 4)).tolist() == [[1, 2, 3], [2, 3, 4]]
    clb.as_strided(d[4:], (3,), (-8,))[...] = 9
    assert d.tolist() == [9, 1, 9, 3, 9, 5]
    for shape, strides in [((7,), (4,)), ((2,), (-4,)), ((2,), (2,)), ((2, 2), (4,))]:
        with pytest.raises(ValueError, match="as_strided"):
            clb.as_strided(d, shape, strides)


def test_as_strided_is_checked_at_every_call(gpu):
    for _ in range(4):
        clb.as_strided(clb.arange(64)[:2], (64,), (8,))
    with pytest.raises(ValueError, match="leave the memory"):
        clb.as_strided(clb.arange(2), (64,), (8,))


def test_a_view_that_repeats_elements_is_read_only(gpu):
    d = clb.arange(4)
    for view in (clb.as_strided(d, (2, 2), (8, 8)), clb.sliding_window_view(d, 2, writeable=True)):
        with pytest.raises(ValueError, match="read-only"):
            view += 1


def test_one_value_may_go_to_a_place_twice(device):
    d = clb.zeros(300, "int32", device=device)
    clb.put(d, clb.arange(600, device=device) % 7 * 2, 1)
    assert d.tolist() == [1, 0] * 7 + [0] * 286


def test_compiled_linspace_takes_its_ends_at_each_call(gpu):
    function = clb.compile(lambda d, stop: d + clb.linspace(0.5, stop, 4))
    for stop in (1.0, 2.0, 3.0, 0.5, -7.1):
        assert_same(function(clb.zeros(4), stop), np.linspace(0.5, stop, 4))


@pytest.mark.slow
@pytest.mark.parametrize("name", TIERS)
def test_bytes_and_words_share_memory_in_every_tier(gpu, name):
    host = np.random.default_rng(0).integers(256, size=(3, 16), dtype="uint8")
    with tier(name):
        for _ in range(4):
            d = clb.asarray(host := host * 3 + 1)
            assert_same(clb.packbits(d > 99, 1) + 1, np.packbits(host > 99, 1) + 1)
            assert_same(clb.unpackbits(d + 1) * 2, np.unpackbits(host + 1) * 2)


@pytest.mark.parametrize(
    "code",
    lines("""
        put(m, A([0, 5]), x, "wrap")
        putmask(m, m > 2, x)
        fill_diagonal(m, x[0] * 0.5)
        copyto(m, 0.5, where=m > 2)
    """),
)
def test_a_replayed_call_writes_too(gpu, code):
    for scale in range(1, 5):
        assert_as_numpy(f"m *= {scale}; x += {scale}; xp.{code}; m")
