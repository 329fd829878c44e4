"""An element or a full reduction behaves as NumPy's scalars do."""

import operator

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from tests.support.checks import assert_equal
from tests.support.programs import assert_as_numpy, lines

PROGRAMS = """
    t, log = x[0], []; for _ in range(3): t += x[1] ;log.append(t); log
    t, log = x.sum(), []; for _ in range(3): t += x[1] ;log.append(t); log
    a = b = x.max(); a -= 1; (a, b)
    t = x.argmax(); t /= 2; t
    a = b = x.argmax(); a <<= 1; a |= 1; a **= 2; a %= 7; a //= 2; a ^= 3; a &= 6; a >>= 1; (a, b)
    a = b = x[0]; a *= x; (a, b)
    a = b = A(1, "float32"); a += 1; (a, b)
    {x[0]: 1}[1.0], {2: 5}[x[1]], len({x[0], x.min(), x[2]})
    s = (x * nan)[0]; {s: 1}[s]
    hash(A(1, "float32"))
    k = x[:2].argmax(); m[k][k] = 0; m
    k = x[:2].argmax(); row = m[k]; row *= 0; m
    k = x[:2].argmax(); column = m[:, k]; m += 1; column
    k = x[:2].argmax(); xp.add(x[:2], 1, out=m[k]); m
    k = x[:2].argmax(); m[k] += 1; m[k, k] += 1; m
    k = x[:2].argmax(); cell = m[k, k, ...]; cell[...] = 9; m
    row = m[A(1)]; row *= 0; m
    s = x[0]; x[0] = 7; s
    x[0], x[2] = x[2], x[0]; x
    s = x[0]; x *= s; x += s; (x, s)
    s = x[1]; x[::-1] = x; x[0] = s + x[1]; (x, s)
    s = x[2]; x[:] = 0; x[[1, 2]] = 5; x.sort(); (s * 2, float(s))
    s = m[1, 0]; float(s); float(m[0, 0]); m[...] = m @ m; (float(s), float(m[1, 0]), s + 1)
    a = [float(v) for v in x]; x[1] = 9; b = [float(v) for v in x]; x += 1; (a, b, [*x])
    s = x[0]; r = xp.broadcast_to(s, (2,)); x[0] = 4; r
    s = x[0]; s[...] = 2; s
    s = x.sum(); xp.add(1, x[0], out=s)
    s = x.sum(); a = A(s); a += 1; (a, s)
    s = x.sum(); a = xp.array(s); a[...] = 0; (a, s)
    s = x.sum(); a = xp.copy(s); a[...] = 0; (a, s)
    s = x.sum(); a = xp.atleast_1d(s); a += 1; (a, s)
    s = x.sum(); a = s[None]; a += 1; (a, s)
    s = x.sum(); a = s[...]; a += 1; (a, s)
    s = x.sum(); a = s.reshape(1, 1); a += 1; (a, s)
    s = x.sum(); a = s.ravel(); a += 1; (a, s)
    s = x.sum(); (s[()], s.T, s.copy(), s.real, s.imag, s.conj(), s.astype(int), -s, s == 6)
    s = (x * 1j)[1]; (s.real, s.imag, s.conj())
    s = x.sum(); (copy.copy(s), copy.deepcopy(s), pickle.loads(pickle.dumps(s)))
    a = A(2, "float32"); (a[()], a[...], a + 1, xp.sqrt(a * a), a.copy(), xp.where(a > 0, a, a))
    x @ x, xp.dot(x, x), xp.vdot(x, x), xp.vecdot(x, x), xp.trace(m), xp.einsum("i,i", x, x)
    xp.tensordot(x, x, 1), xp.squeeze(x[:1]), x[:1].reshape(())
    xp.median(x), xp.quantile(x, 0.5), m.var(), x[:2].std(), xp.count_nonzero(x)
    xp.searchsorted(x, 2), xp.take(x, 1), xp.unravel_index(m.argmax(), (2, 2))
    xp.round(x[0], 1), xp.clip(x[0], 2, 3), xp.nan_to_num(x[0]), xp.isclose(x[0], 1)
    a = xp.diag(x[:2]); (xp.linalg.det(a), xp.linalg.cond(a), xp.linalg.cond(a, 1))
    xp.linalg.norm(x, 1), xp.linalg.matrix_rank(m), xp.linalg.slogdet(m)[0]
    items = [*x, *xp.unstack(x)]; x *= 0; items
    [0, 1] * x.argmax(), x.argmax() * (5,), [7, 8, 9][x.argmax()], [*range(x.argmax())]
    np.isscalar(x[0]), np.isscalar(A(1)), x[0].is_integer(), round(x[0] / 3, 2)
    t = u = xp.squeeze(x[0]); u += 1; (t, xp.flip(x[0]), divmod(x.argmax(), 2), divmod(7, x))
    x.sum() * [1, 2]
    xp.allclose(x, x) + xp.allclose(x, x)
"""


@pytest.mark.parametrize("code", lines(PROGRAMS))
def test_as_numpy(gpu, code):
    assert_as_numpy(code)


def test_other_single_results_are_scalars(gpu):
    x, rng = clb.ones(3, "float32"), clb.random.default_rng(0)
    for s in (blas.dot(x, x), rng.random(), rng.normal(), rng.integers(3), rng.choice(x)):
        before = s.item()
        operator.iadd(s, 1)
        assert s == before
        assert hash(s) == hash(before)


def test_no_routine_writes_to_one(gpu):
    s = clb.ones(3, "float32").sum()
    for write in (lambda: blas.scal(2, s), lambda: s.fill(0), lambda: clb.var(s, out=s)):
        with pytest.raises(TypeError, match=r"immutable.*asarray"):
            write()
    s.to_pyopencl().fill(0)
    np.from_dlpack(s, device="cpu")[...] = 0
    assert s == 3


def test_replayed_and_compiled_calls_keep_the_kinds_apart(gpu):
    @clb.compile
    def bump(t, x):
        t += x[0]
        return t, x.sum()

    x = clb.ones(2, "float32")
    for _ in range(3):
        scalar, array = x.sum(), clb.asarray(2, "float32")
        (new, total), (same, _) = bump(scalar, x), bump(array, x)
        assert (scalar, new, array) == (2, 3, 3)
        assert same is array
        assert {new, total} == {2, 3}


def test_a_compiled_function_writes_through_a_scalar_index(gpu):
    @clb.compile
    def clear_best_row(m):
        m[m[:, 0].argmax()][1:] = 0

    m = clb.asarray([[1, 2], [3, 4]], "float32")
    for expected in ([[1, 2], [3, 0]], [[-1, 0], [-3, 0]]):
        clear_best_row(m)
        assert_equal(m, expected)
        m *= -1
