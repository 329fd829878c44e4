"""From its second time, a call on Arrays is replayed. Each time must see its own operands."""

import contextlib
import weakref
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.core import call, replay, shortcuts
from clblas_py.ops.level3 import gemm
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.arguments import Access
from tests.support.checks import assert_equal, integers
from tests.support.forcing import tier


@pytest.mark.parametrize("k", [5, 40000])
def test_a_replay_uses_the_new_operands_and_a_new_result(k):
    pairs = [(integers((3, k), seed=seed), integers((k, 4), seed=seed + 9)) for seed in range(5)]
    with tier("unfused"), mock.patch.object(gemm, "gemm", wraps=gemm.gemm) as planned:
        results = [blas.sgemm(2, clb.asarray(a), clb.asarray(b)) for a, b in pairs]
    assert planned.call_count <= 2
    for result, (a, b) in zip(results, pairs, strict=True):
        assert_equal(result, 2 * a @ b)


def test_all_that_matters_tells_calls_apart():
    x = integers((6, 6))
    for _ in range(4):
        d, other = clb.asarray(x), clb.asarray(x + 1)
        assert_equal(blas.gemm(1, d, d), x @ x)
        assert_equal(blas.gemm(1, d, other), x @ (x + 1))
        assert_equal(blas.gemm(2, d, other), 2 * x @ (x + 1))
        assert_equal(blas.gemm(other[0, 0], d, d.T), (x[0, 0] + 1) * x @ x.T)
        assert_equal(blas.gemm(1, d, d, trans_a=1), x.T @ x)
        assert_equal(blas.gemm(1, d, d, trans_b=1), x @ x.T)
        assert_equal(d[:3] @ d, x[:3] @ x)
        assert_equal(d[3:] @ d, x[3:] @ x)
        assert clb.matmul(d, d, other) is other
        view = d[...]
        assert clb.matmul(d, d, view) is view
        assert_equal(d, x @ x)
        with pytest.raises(ValueError, match="trans_a"):
            blas.gemm(1, d, d, trans_a="X")


def test_a_script_keeps_no_operand_alive():
    allocator = clb.current_device().connect().allocator
    a = clb.ones((300, 7), np.float32)
    clb.flush()
    before = allocator.active_bytes
    for _ in range(4):
        result = weakref.ref(a @ a.T)
    clb.flush()
    assert result() is None
    assert allocator.active_bytes == before


@contextlib.contextmanager
def as_first_calls():
    with (
        mock.patch.object(replay._routines, "of", side_effect=lambda *key: replay.History()),
        mock.patch.object(shortcuts, "_shaped", {}),
        mock.patch.object(shortcuts, "_find", return_value=None),
    ):
        yield


ROUTINES = [
    "x * s",
    "x.real - i",
    "np.add(x, s, out=y)",
    "x[1:].__iadd__(x[:-1])",
    "abs(x) ** s",
    "clb.where(x.real > i, s, y)",
    "clb.clip(x.imag, -i, abs(s))",
    "x.__setitem__(slice(2), s)",
    "clb.concatenate([x, y.T], 1)",
    "clb.roll(x, 1)",
    "x.sum(0)",
    "blas.axpby(s, x, i, y)",
    "blas.rot(x, y, 0.5, s)",
    "blas.dotc(x, y)",
    "blas.gemm(s, x, x, i, y)",
    "blas.gemv(x[0, 0], x, y[0], s, y[1])",
    "blas.her2k(s * 1j, x, x, i, y)",
    "blas.trsm(s, x, y, diag=True)",
    "fft.rfft(x.imag)",
    "fft.irfft(x, 4, out=y.real)",
]


@pytest.mark.parametrize("code", ROUTINES)
def test_a_replay_gives_the_bits_of_a_first_call(code):
    """Offsets and numbers change, and pass through the values that routines treat apart."""
    data = integers((2, 48, 4), "complex64")
    for turn, s in enumerate([3.0, 1.5, -2.25, 0.0, -0.0, 1.0, 0.5, 0.0, 2.0, 7.0]):
        outcomes = []
        for forgets in (True, False):
            both, rows = clb.asarray(data), slice(4 * turn, 4 * turn + 4)
            names = {"x": both[0, rows], "y": both[1].copy()[rows], "s": s, "i": turn % 3}
            with as_first_calls() if forgets else contextlib.nullcontext():
                result = eval(code, {"np": np, "clb": clb, "blas": blas, "fft": fft}, names)
            results = result if isinstance(result, tuple) else [result] * (result is not None)
            outcomes.append([each.get().tobytes() for each in (*results, both, names["y"])])
        assert outcomes[0] == outcomes[1]


def test_new_numbers_and_offsets_need_no_new_plan():
    x = clb.zeros((50, 16), "int32")
    with mock.patch.object(call.Call, "__enter__", autospec=True, side_effect=lambda c: c) as calls:
        for i in range(50):
            x[i] = i + 2
            np.multiply(x[i], i, out=x[i])
    assert calls.call_count <= 4
    assert_equal(x[:, 3], np.arange(50) * np.arange(2, 52))
    with pytest.raises(OverflowError):
        x[0] = 2**31


def test_a_replay_that_lacks_memory_has_written_nothing(monkeypatch):
    monkeypatch.setattr(pool, "limit", 1 << 40)
    a, c = clb.ones((3, 40000), "float32"), clb.zeros((3, 3), "float32")
    for _ in range(3):
        blas.gemm(1, a, a.T, 1, c)
    allocate, refusals = pool.take, [MemoryError()]

    def allocate_but_once(*arguments):
        if refusals:
            raise refusals.pop()
        return allocate(*arguments)

    monkeypatch.setattr(pool, "take", allocate_but_once)
    assert_equal(blas.gemm(1, a, a.T, 1, c), np.full((3, 3), 160000))
    assert not refusals


@clb.kernel
def copy_in_python(source, target):
    target[clb.global_id(0)] = source[clb.global_id(0)]


def test_a_launch_says_what_it_reads_and_writes():
    x, y, launches = clb.ones(8, "float32"), clb.zeros(8, "float32"), []
    in_c = clb.compile_opencl("kernel void f(global const float *x, global float *y) { *y = *x; }")
    with dry_run.inside(dry_run.DryRun(steps=launches)):
        np.negative(x, out=y)
        blas.axpy(2, x, y)
        copy_in_python.over(8, checked=False)(x, y)
        in_c.f.over(1)(x, y)
    assert_equal(y, np.zeros(8))
    for launch, reads_y in zip(launches, [False, True, True, True], strict=True):
        uses = [(a.memory.storage, *a[1:3]) for a in launch.arguments if isinstance(a, Access)]
        assert uses == [(x._view.storage, True, False), (y._view.storage, reads_y, True)]


def test_a_replay_that_runs_out_of_memory_frees_what_it_took(monkeypatch):
    x, taken, alive = clb.ones(4, "float32"), [], []

    def body(x):
        alive.extend(each() for each in taken)
        return x + 1

    def fail(*_):
        buffer = np.empty(1)
        taken.append(weakref.ref(buffer))
        raise MemoryError

    call = replay.replayed(body, ())
    monkeypatch.setattr(replay.History, "replay", fail)
    assert call(x).tolist() == [2] * 4
    assert alive == [None]
