"""NumPy's further products, and its functions that take a callable, against NumPy."""

import math

import numpy as np
import pytest

import clblas_py as clb
from tests.support.programs import assert_as_numpy, assert_same, lines

PROGRAMS = """
    xp.inner(m, m), xp.inner(x, x), xp.inner(x, 2), xp.kron(m, x), xp.kron(x, m.T), xp.kron(2, x)
    xp.inner(m, x)
    xp.cross(x, x[::-1]), xp.cross(xp.outer(x, x[:2]), [0, 1, 5], axisa=0, axisc=0)
    xp.cross(x, x[:1])
    xp.matvec(m, m), xp.vecmat(m, m), xp.vecdot(m, m, axis=0, keepdims=True), xp.vecdot(x, x)
    xp.matvec(m, m, axes=[(1, 0), 0, 0]), xp.vecdot(m, m, axes=[0, 1], dtype="f8")
    xp.matmul(m, m, axes=[(1, 0), (0, 1), (1, 0)]), xp.matmul(m, m, order="F").strides
    xp.matmul(m, m[0], dtype="i4", casting="unsafe"), xp.matmul(x, x, signature="dd->d")
    xp.vecmat(m[0], m, xp.zeros(2)), xp.matmul(m, m, xp.zeros((2, 2), "i4"), casting="unsafe")
    xp.matmul(m, m, dtype="i4")
    xp.matmul(m, m, axis=0)
    xp.matvec(x, x)
    xp.trace(a=m, out=xp.zeros(())), xp.tensordot(a=m, b=m)
    xp.einsum(m, [0, 30], m, [30, ...], [..., 0]), xp.einsum(m, [1, 0]), xp.einsum(x, [0], [])
    xp.einsum("ij,jk", m, m, order="F").strides, xp.einsum("i->", x, dtype="i4", casting="unsafe")
    xp.einsum("i->", x, dtype="f2", casting="safe")
    a = "ij,jk,k", m, m, m[0]; p = xp.einsum_path(*a); p, xp.einsum(*a, optimize=p[0])
    xp.linalg.multi_dot([m[0], m, m.T, m[1]]), xp.linalg.multi_dot([m, m, m[:, :1]])
    xp.linalg.multi_dot([m, m[0], m])
    xp.linalg.tensorinv(m, 0)
    xp.linalg.tensorsolve(xp.ones((2, 3)), m[0])
    xp.apply_along_axis(xp.outer, 0, m, x), xp.apply_along_axis(len, -1, m)
    xp.apply_along_axis(xp.sum, 0, x), xp.apply_over_axes(xp.sum, m, [0, -1])
    xp.apply_along_axis(xp.sum, 1, m[:0])
    xp.piecewise(m, [m < 2, m > 2], [xp.negative, 7, lambda v: v * v]), xp.piecewise(x, x > 1, [5])
    xp.piecewise(x[0], [False, True], [1, xp.negative]), xp.piecewise(x[0], True, [4])
    xp.piecewise(x, [x > 1], [1, 2, 3])
    xp.vectorize(lambda a, b: a if a > b else b)(m, b=x[1]), xp.vectorize(divmod)(x, 2)
    xp.vectorize(np.sum, signature="(n)->()")(m), xp.vectorize(otypes="i")(abs)(x[:0])
    xp.vectorize(lambda a, table: table[int(a)] + x[0], excluded=[1])(m - 1, m.ravel())
    xp.frompyfunc(lambda a: 0 if a < 2 else a / 4, 1, 1)(x).astype(float)
    xp.frompyfunc(max, 2, 1).accumulate(x).astype(float)
"""

SLOW_PROGRAMS = """
    xp.vecmat(x[:2] * 1j, m), xp.matvec(m * 1j, x[:2]), xp.inner(x * 1j, x)
    a = xp.eye(4).reshape(2, 2, 4) * 2; xp.linalg.tensorinv(a), xp.linalg.tensorsolve(a, m)
    xp.linalg.tensorsolve(xp.eye(4)[::-1].reshape(4, 2, 2), m, axes=[0])
"""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "code",
    lines(PROGRAMS) + [pytest.param(x, marks=pytest.mark.slow) for x in lines(SLOW_PROGRAMS)],
)
def test_as_numpy(code):
    assert_as_numpy(code)


@pytest.mark.parametrize("wrap", [clb.vectorize, lambda f: clb.frompyfunc(f, 1, 1)])
def test_a_python_function_takes_one_copy_each_way(wrap, monkeypatch):
    host, copies, get = np.arange(50.0), [], clb.Array.get
    monkeypatch.setattr(clb.Array, "get", lambda self: copies.append(self) or get(self))
    with clb.transfer_guard():
        result = wrap(math.erf)(clb.asarray(host))
    assert (type(result), len(copies)) == (clb.Array, 1)
    assert_same(result, np.vectorize(math.erf)(host))
    assert type(wrap(math.erf)(host)) is np.ndarray
    assert type(wrap(math.erf)([1, 2])) is clb.Array
    with pytest.raises(TypeError, match="numbers"):
        wrap(str)(result)


def test_cross_takes_vectors_in_the_plane():
    """NumPy did so before 2.5."""
    x, m = clb.asarray([1, 2, 3], "float32"), clb.asarray([[1, 2], [3, 4]], "float32")
    assert clb.cross(m[0], m[1]).tolist() == -2
    assert clb.cross(m, x).tolist() == (-clb.cross(x, m)).tolist() == [[6, -3, 0], [12, -9, 2]]
