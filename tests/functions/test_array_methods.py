"""The methods of `ndarray` on bytes, flags and flat indices; files; and the classes."""

import io
import pickle

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal
from tests.support.programs import assert_as_numpy, lines

PROGRAMS = """
    m.view("i4"), m.view("u1"), m.view("i8"), m.T.view("u4"), m.view(), m.view(xp.ndarray)
    m.T.view("u1")
    x.view("i8")
    x[0].view("u4")
    v = m.view("i4"); v[0] = 0; y = m + 1; v += 1; (m, y)
    t = m * 2; (t.view("u2") + 1, t + 1)
    m[1:].view("u2")[:, 1:] = 0; m
    m.getfield("u2", 2), m.T.getfield("u1")
    m.getfield("u2", 3)
    m.setfield(0, "u2", 2); m
    m.byteswap(), m.T.astype("i2").byteswap(), x[1].byteswap(), m
    m.T.byteswap(True); m
    m.T.tobytes(), m.T.tobytes("A"), m.tobytes("F"), x[0].tobytes()
    pickle.loads(m.dumps())
    m.item(2), m.T.item(-3), m.item(1, 0), m.item((0, 1)), x[0].item(0)
    m.item(4)
    m.flat[1], m.T.flat[1], m.T.flat[::-2], m.flat[[3, 0]], m.T.flat[[[3], [-4]]], m.flat[...]
    m.flat[4]
    m.T.flat[-5]
    [*m.T.flat], len(m.flat), m.T.flat.copy(), m.flat == 2, np.array(m.T.flat)
    f = m.flat; next(f); (f.index, f.coords, next(f))
    v = m.flat[:2]; v[:] = 0; m
    m.flat[::3] = 0; m
    m.T.flat[1] = 9; m.T.flat[2:] = [7]; m
    m.flat = x; m
    m.T.flat[m.ravel() > 1] = [5, 6]; m
    m.flat[0] = [1, 2]; m
    [(a.flags.c_contiguous, a.flags["F"], a.flags.forc) for a in (m, m.T, m[:1], m[:, 0], x[:0])]
    m.flags.writeable = False; m += 1; m
    v = m[0]; m.setflags(write=False); v += 1; m.setflags(write=True); m += 1; m
    m.shape = (-1, 1); m
    m.resize((3, 2), refcheck=False); m
    m.resize(3, refcheck=False); m
    f = m.copy("F"); f.resize(2, 3, refcheck=False); f
    m[:, 0].resize(4)
    m.copy("F").strides, m.T.copy("K").strides, m.T.astype("i4", "C").strides
    m.astype("i4", casting="same_kind")
    v = m.reshape(4, copy=True); v[0] = 9; m
    m.T.reshape(4, copy=False)
    m.compress([False, True], axis=1), A([1, 0]).choose([[1, 2], [3, 4]])
    m.put([0, 3], [8, 9]); m
    [isinstance(a, xp.ndarray) for a in (x, x[0], x[0, ...], np.ones(1), [1], x.sum())]
    isinstance(xp.add, xp.ufunc), isinstance(np.add, xp.ufunc), isinstance(xp.sum, xp.ufunc)
    xp.ndarray((2, 3), "i2").shape, xp.ndarray.copy(x), xp.ndarray(2, "u1", b"ab")
    xp.common_type(x), xp.common_type(A([1]), x), xp.isscalar(x[0]), xp.min_scalar_type(x[0])
    xp.array2string(m), np.array2string(m, precision=1), xp.broadcast(m, x[:2]).shape
    xp.frombuffer(b"ab", "u1"), xp.fromstring("1 2", sep=" ")
    xp.lib.stride_tricks.sliding_window_view(x, 2)
"""


@pytest.mark.parametrize("code", lines(PROGRAMS))
def test_as_numpy(code):
    assert_as_numpy(code)


def test_what_is_read_only_by_nature_stays_so():
    for array in (clb.broadcast_to(clb.ones(1), 3), clb.ones(2).sum()):
        with pytest.raises(ValueError, match="can't be written"):
            array.flags.writeable = True
    with pytest.raises(ValueError, match="read-only"):
        clb.frombuffer(bytearray(4), "u1").fill(1)


def test_files_come_back_as_arrays(tmp_path):
    m = clb.asarray([[1, 2], [3, 4]], "float32")
    with clb.transfer_guard():
        clb.save(tmp_path / "m.npy", m)
        clb.savez(tmp_path / "m.npz", m=m, words=np.array(["a"]))
        clb.savetxt(tmp_path / "m.txt", [m[0], m[1]])
        m.T.tofile(tmp_path / "m.bin")
        m.dump(tmp_path / "m.pickle")
    with clb.load(tmp_path / "m.npz") as archive:
        assert archive["words"].tolist() == ["a"]
        found = [archive["m"], clb.load(tmp_path / "m.npy")]
    found += [clb.loadtxt(tmp_path / "m.txt"), clb.genfromtxt(io.StringIO("1 2\n3 4"))]
    found += [clb.fromfile(tmp_path / "m.bin", "float32").reshape(2, 2).T]
    for each in [*found, pickle.loads((tmp_path / "m.pickle").read_bytes())]:
        assert type(each) is clb.Array
        assert_equal(each, m.get())
    assert type(clb.load(tmp_path / "m.npy", mmap_mode="r")) is np.memmap


def test_a_compiled_function_sees_the_host_change(tmp_path):
    path, captured = str(tmp_path / "x.npy"), clb.ones(1)
    read = clb.compile(lambda x: x + clb.load(path))
    add = clb.compile(lambda x: x + captured)
    grow = clb.compile(lambda x: x.resize(5))
    for n in (1, 1, 2, 2):
        np.save(path, n)
        captured.resize(n)
        grow(x := clb.ones(1))
        assert (read(x).tolist(), add(x[:1]).size) == ([n + 1, n, n, n, n], n)


def test_a_compiled_function_seeds_and_draws_at_each_call():
    @clb.compile
    def draw(x, seeds):
        if seeds:
            clb.random.seed(1)
        return x + clb.random.rand(2)

    x = clb.zeros(2)
    assert len({tuple(draw(x, True).tolist()) for _ in range(4)}) == 1
    assert len({tuple(draw(x, False).tolist()) for _ in range(4)}) == 4
