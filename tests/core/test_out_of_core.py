"""Host operands larger than the device, or than a limit, and large copies."""

import contextlib
import gc
from concurrent.futures import ThreadPoolExecutor, wait
from unittest import mock

import numpy as np
import pytest
import scipy.fft

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.core.out_of_core import pipeline
from clblas_py.ops.level3 import gemm, tiled
from clblas_py.runtime.memory import pool, staging, transfers
from tests.conftest import disguised
from tests.support.checks import (
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    run_python,
    wide,
)
from tests.support.forcing import forced

LIMIT = 200_000


@pytest.fixture
def limited(monkeypatch):
    """Leaves LIMIT bytes free, and checks that the work went in blocks and that the limit held."""
    gc.collect()
    allocator, allocate, peaks = clb.current_device().connect().allocator, pool.allocate, []
    limit = allocator.active_bytes + LIMIT

    def watched(device, nbytes):
        buffer = allocate(device, nbytes)
        if pool.has_limit():  # A driver's checks are exempt, and run in whichever test is first.
            peaks.append(allocator.active_bytes)
        return buffer

    monkeypatch.setattr(pool, "allocate", watched)
    clb.set_memory_limit(limit)
    with mock.patch.object(pipeline, "_Pipeline", wraps=pipeline._Pipeline) as pipelined:
        yield
    clb.set_memory_limit(None)
    assert pipelined.called
    assert max(peaks) <= limit


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_gemm(limited, dtype):
    a, b, c = (
        integers((260, 301), dtype),
        integers((301, 210), dtype, 1),
        integers((260, 210), dtype, 2),
    )
    assert_equal(blas.gemm(1, a, b), a @ b)
    target = np.asfortranarray(c)
    blas.gemm(2, a.conj().T, b[:, ::-1], clb.asarray(np.float32(3)), target, trans_a="C")
    assert_equal(target, 2 * a @ b[:, ::-1] + 3 * c)


def test_float16_products_keep_whole_sums(limited):
    a = np.full((300, 1031), 3, "float16")
    assert_equal(
        blas.gemm(1, a, np.ones((1031, 40), "float16")), np.full((300, 40), 3093, "float16")
    )


def test_matmul_in_place_in_batches_and_with_vectors(limited):
    a = integers((250, 250))
    expected = a @ a
    assert_equal(clb.matmul(a, a, out=a), expected)
    batch, shared = integers((40, 1, 30, 50)), integers((3, 50, 9), seed=1)
    assert_equal(clb.matmul(batch, shared), batch @ shared)
    tall = integers((3, 90000))
    assert_equal(clb.matmul(tall, tall[0]), tall @ tall[0])


def test_files_go_through_as_they_are(limited, tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "complex64", (50, 6, 256))
    x[...] = original = random(x.shape, "complex64")
    assert fft.fft(x, out=x) is x
    stored = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert relative_error(stored, scipy.fft.fft(wide(original))) < 6 * roundoff("float32")
    assert relative_error(fft.ifft(stored), original) < 12 * roundoff("float32")


@pytest.mark.slow
def test_level_1(limited):
    x, y = integers((7, 30011)), integers((7, 30011), seed=1)
    assert_equal(blas.axpy(2, x[:, ::-1], y.copy("F")), 2 * x[:, ::-1] + y)
    assert_equal(blas.swap(x.copy(), y.copy()), (y, x))
    assert blas.dot(x, y) == np.vdot(wide(x), y)
    assert blas.sdsdot(3, x, y) == 3 + np.vdot(wide(x), y)
    assert blas.nrm2(x * 1e30) == pytest.approx(1e30 * np.linalg.norm(wide(x)), 16 * roundoff("f"))
    x[2, 5] = x[5, 20000] = -99
    assert blas.iamax(x.T) == 5 * 7 + 2
    flat = y.ravel()
    expected = np.append(flat[0], flat[1:] + flat[:-1])
    blas.axpy(1, flat[:-1], flat[1:])
    assert_equal(flat, expected)


@pytest.mark.parametrize("axis", [None, 0, 2])
def test_reductions(limited, axis):
    x = integers((41, 3, 1009))
    assert_equal(clb.sum(x, axis, keepdims=True), x.sum(axis, keepdims=True))
    np.testing.assert_allclose(clb.mean(x, axis), wide(x).mean(axis), 4 * roundoff("float32"))
    x[30, 1, 700] = np.nan
    assert_equal(clb.argmin(x, axis), x.argmin(axis))
    assert_equal(clb.max(x, axis), x.max(axis))


@pytest.mark.parametrize(
    "code",
    [
        "xp.var(x), xp.std(x, 0, ddof=1), xp.var(x + 1j * x[::-1], -1, keepdims=True)",
        "xp.round(x / 8, 1), xp.round(x.astype('int32') * 7, -1), xp.count_nonzero(x, 1)",
        "xp.nan_to_num(np.where(x > 1, np.inf, np.where(x < 0, np.nan, x))), xp.angle(x)",
        "xp.dot(x[:, 0].ravel(), x[:, 1].ravel()), xp.vdot(x, x), xp.vecdot(x, x), xp.trace(x)",
        "xp.outer(x[0, 0], x[0, 1]), xp.std(x.ravel().tolist()), xp.allclose(x, x)",
    ],
)
def test_functions_that_are_composed_of_maps_and_reductions(limited, code):
    x = integers((41, 3, 1009))
    for ours, theirs in zip(
        *(eval(code, {"xp": xp, "np": np, "x": x}) for xp in (clb, np)), strict=True
    ):
        assert (type(ours), np.result_type(ours)) == (type(theirs), np.result_type(theirs))
        np.testing.assert_allclose(ours, theirs, np.log2(x.size) * roundoff("float32"))


def test_an_array_may_be_among_the_operands(limited):
    x, y = integers(30000), clb.ones(30000, "float32")
    assert blas.axpy(y[0, ...], np.tile(x, 2)[:30000], y) is y
    assert_equal(y, x + 1)


def test_a_product_with_no_room_to_pack_is_done_without(gpu_shaped):
    a, c = clb.ones((64, 900), "float32"), clb.empty((64, 64), "float32")
    packed, direct = (tiled.Config(16, 16, 8, 4, 4, packed) for packed in (True, False))
    with forced(None), mock.patch.object(gemm, "choose", side_effect=[packed, direct]):
        clb.set_memory_limit(gpu_shaped.connect().allocator.active_bytes + 1000)
        try:
            blas.gemm(1, a, a.T, 0, c)
        finally:
            clb.set_memory_limit(None)
    assert_equal(c, np.full((64, 64), 900))


def test_operands_beyond_the_largest_allocation():
    x = integers(100_000)
    with clb.use_device(disguised(max_allocation_bytes=1 << 16)):
        assert_equal(blas.scal(2, x.copy()), 2 * x)


def test_work_that_cannot_be_divided_raises_at_once():
    x = np.ones((2, 1 << 20), "complex64")
    clb.set_memory_limit(1 << 20)
    try:
        with pytest.raises(MemoryError, match=r"fft: .* takes 16,777,216 bytes"):
            fft.fft(x, out=x)
        with pytest.raises(MemoryError, match="limit of 1,048,576"):
            clb.asarray(x)
    finally:
        clb.set_memory_limit(None)
    assert_equal(clb.asarray(x), np.ones_like(x))
    with pytest.raises(ValueError, match="must be positive"):
        clb.set_memory_limit(0)


@pytest.mark.parametrize("rows_of_room", [1.5, 2.5, 3.5, 4.5])
def test_with_little_room_work_is_all_done_or_not_begun(rows_of_room):
    x = random((6, 1024), "complex64")
    before, expected = x.copy(), fft.fft(x)
    gc.collect()
    clb.set_memory_limit(
        clb.current_device().connect().allocator.active_bytes + int(rows_of_room * 8192)
    )
    try:
        with pytest.raises(MemoryError) if rows_of_room < 2 else contextlib.nullcontext():
            fft.fft(x, out=x)
    finally:
        clb.set_memory_limit(None)
    assert_equal(x, before if rows_of_room < 2 else expected)


def test_columns_of_one_matrix_and_cropped_transforms(limited):
    matrix = integers((100001, 2))
    expected = matrix[:, ::-1].copy()
    blas.swap(matrix[:, 0], matrix[:, 1])
    assert_equal(matrix, expected)
    assert_equal(fft.fft(matrix.T, n=1), expected[:1].T)


def test_streaming_works_while_python_exits():
    script = """
import atexit, numpy, clblas_py as clb
clb.set_memory_limit(100_000)
clb.blas.scal(2, numpy.ones(100_000))
atexit.register(lambda: print(clb.blas.scal(2, numpy.ones(100_000)).sum()))
"""
    assert run_python("-c", script).stdout == "200000.0\n"


def test_progress_is_shown_on_request(limited, capsys):
    x = np.ones(200_000, "float32")
    blas.scal(2, x)
    assert capsys.readouterr().err == ""
    clb.show_progress()
    blas.scal(2, x)
    clb.show_progress(False)
    assert "scal: 100%" in capsys.readouterr().err


def test_copies_overlap_kernels_and_move_only_what_is_needed(gpu_shaped, monkeypatch):
    monkeypatch.setattr(pipeline, "_OVERLAPPED_BYTES", 1 << 10)
    copied, reserve = [], transfers.reserve
    monkeypatch.setattr(
        transfers, "reserve", lambda *args: copied.append(args[1].size) or reserve(*args)
    )
    a, b = integers((128, 40))[::2, ::2], np.broadcast_to(integers(30), (20, 30))
    assert_equal(blas.gemm(1, a, b, 0, np.full((64, 30), np.nan, "float32")), a @ b)
    assert sorted(copied) == [30] + [a.size // 8] * 8


@pytest.mark.parametrize("shape", [(3, 2, 5000), (700, 11)])
def test_staged_copies(gpu_shaped, monkeypatch, shape):
    x = integers(shape, "float64")
    monkeypatch.setattr(staging, "CHUNK_BYTES", 4096)
    part = x[::-1].T[::2]
    on_device = clb.asarray(part.astype(">f8"), "float32")
    assert_equal(on_device, part)
    whole = np.zeros_like(x, "float32")
    blas.copy(on_device, whole[::-1].T[::2])
    assert_equal(whole[..., ::2], x[..., ::2])
    assert not whole[..., 1::2].any()


def test_pinned_arrays_need_no_staging(gpu_shaped, monkeypatch):
    x = clb.pinned_empty((3, staging.CHUNK_BYTES // 4), "float32")
    assert type(x) is np.ndarray
    x[...] = 2
    with monkeypatch.context() as patch:
        patch.setattr(np, "copyto", None)
        blas.scal(3, x[1:])
    assert_equal(x[:, -1], [2, 6, 6])
    assert clb.pinned_empty(0).dtype == "float64"


def test_an_allocation_waits_while_another_thread_is_in_the_queue():
    device = clb.current_device()
    with ThreadPoolExecutor(1) as other_thread, device.connect().lock:
        allocation = other_thread.submit(pool.allocate, device, 100)
        was_held_up = bool(wait([allocation], timeout=0.2).not_done)
    assert was_held_up
    assert allocation.result().size >= 100


def test_blocks_are_allocated_while_others_are_copied():
    """In a process of its own, as NVIDIA's driver crashes if those meet in the queue."""
    script = """
import numpy as np, clblas_py as clb
x = np.ones((2048, 1024), "complex64")
for limit in [8 << 20, 3 << 20, 5 << 20] * 4:
    clb.set_memory_limit(limit)
    clb.fft.fft(x, out=x, norm="ortho")
assert np.allclose(x, 1)
"""
    result = run_python("-c", script)
    assert result.returncode == 0, result.stderr


def test_numpys_functions_and_users_own_stream_too(limited):
    x, row = integers((300, 2000)), integers(2000, seed=1)
    assert_equal(clb.where(x > 0, x, row), np.where(x > 0, x, row))
    assert_equal(clb.clip(x.T, -1, row[:, None]), np.clip(x.T, -1, row[:, None]))
    assert_equal(np.add(x, clb.asarray(row), out=np.empty_like(x)), x + row)
    assert_equal(difference(x, row), x - row)


@clb.elementwise
def difference(x, y):
    return x - y
