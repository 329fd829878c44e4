"""When memory is short or Ctrl-C comes, work is done whole or leaves the user's arrays in peace."""

import contextlib
import gc
import itertools
import signal
import sys
import threading
from unittest import mock

import numpy as np
import pytest
import scipy.fft

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.ops.fft import bluestein, twiddles
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.programs import program
from tests.conftest import disguised
from tests.support.checks import (
    assert_equal,
    integers,
    random,
    relative_error,
    roundoff,
    run_python,
)


@contextlib.contextmanager
def room_for(nbytes):
    """Leaves that many bytes free, once the caches have given way."""
    gc.collect()
    device = clb.current_device()
    pool.available(device, wanted=np.inf)
    clb.set_memory_limit(device.connect().allocator.active_bytes + nbytes)
    try:
        yield
    finally:
        clb.set_memory_limit(None)


def test_cached_tables_give_way():
    with room_for(8 << 20):
        for n in (20011, 20021, 20023, 20029, 20047, 20051, 20063, 20071):
            x = random(n, "complex128")
            assert relative_error(fft.fft(x), scipy.fft.fft(x)) < np.log2(n) * roundoff("float64")
        assert clb.empty(8 << 20, "uint8").size == 8 << 20


def test_repeated_calls_hold_no_memory_that_is_needed():
    with room_for(1 << 20):
        x = clb.ones(1024, "complex64")
        for _ in range(4):
            fft.fft(x)
        del x
        assert clb.empty(1 << 20, "uint8").size == 1 << 20


@pytest.mark.parametrize("transform", [fft.fft, fft.rfft, fft.dct, fft.idst])
def test_a_transform_that_cannot_fit_is_refused_before_any_work(monkeypatch, transform):
    clb.current_device()
    monkeypatch.setattr(bluestein, "chirp", None)
    monkeypatch.setattr(twiddles, "unit_roots", None)
    monkeypatch.setattr(program, "compile_source", None)
    with room_for(200 << 20), pytest.raises(MemoryError):
        transform(np.ones(10), n=10**7 + 19)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the address space from /proc")
@pytest.mark.usefixtures("cpu")
def test_the_hosts_memory_running_out_is_a_memory_error():
    script = """if True:
        import resource, clblas_py as clb
        clb.ones(3, "uint8").get()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20), -1))
        largest = clb.current_device().specs.max_allocation_bytes
        for size in (500 << 20, largest):
            try:
                clb.ones(size, "uint8").get()
            except MemoryError:
                print("refused")
        print(clb.ones(3, "uint8"))
    """
    result = run_python("-c", script)
    assert result.stdout == "refused\nrefused\n[1 1 1]\n", result.stderr


def test_arrays_near_the_largest_allocation_count_too():
    size = 1_000_000
    with clb.use_device(disguised(max_allocation_bytes=size)), room_for(size * 3 // 2):
        first = clb.empty(size - 1, "uint8")
        with pytest.raises(MemoryError, match="limit"):
            clb.empty(size - 1, "uint8")
        del first
        assert clb.empty(size - 1, "uint8").size == size - 1


@pytest.mark.parametrize("room", [4 << 20, 100_000, 1000])
def test_products_of_arrays_need_no_scratch(room):
    a = integers((512, 512), "float64")
    d, c, x = clb.asarray(a), clb.empty(a.shape), clb.asarray(a.ravel()[None])
    lower, y = clb.asarray(np.eye(512) + np.eye(512, k=-300)), clb.empty(1)
    with room_for(room):
        blas.gemm(1, d, d, 0, c)
        blas.gemv(1, x, x[0], 0, y)
        blas.trsm(1, lower, d, lower=True, overwrite_b=True)
    assert_equal(c, a @ a)
    assert_equal(y, [np.vdot(a, a)])
    assert_equal(lower @ d, a)


@pytest.mark.parametrize("n", [40, 37])
def test_a_streamed_product_is_all_done_or_not_begun(n):
    a, outcomes = integers((n, n)), set()
    for room in (8, 1500, 3000, 4000, 9000):
        c = np.full((n, n), 7, "float32")
        try:
            with room_for(room):
                blas.gemm(1, a, a, 1, c)
        except MemoryError:
            assert_equal(c, np.full((n, n), 7))
            outcomes.add("refused")
        else:
            assert_equal(c, a @ a + 7)
            outcomes.add("done")
    assert outcomes == {"refused", "done"}


def interrupt_at(number):
    """A profile function that sends SIGINT at one of the points where Python looks for signals."""
    points = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(points) == number:
            signal.raise_signal(signal.SIGINT)

    return profile, points


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_anywhere_in_a_streamed_call_leaves_no_copy_running():
    x, download, running = np.ones(3000, "float32"), transfers.download, []

    def slow_download(*arguments):
        running.append(None)
        threading.Event().wait(0.002)
        download(*arguments)
        running.pop()

    def axpy(point):
        y, (profile, points) = np.zeros_like(x), interrupt_at(point)
        try:
            sys.setprofile(profile)
            blas.axpy(1, x, y)
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)
        assert not running
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        return y, next(points)

    with room_for(20_000), mock.patch.object(transfers, "download", slow_download):
        axpy(-1)
        finished = {axpy(point)[0].sum() for point in range(0, axpy(-1)[1], 5)}
        assert_equal(axpy(-1)[0], x)
    assert len(finished) > 2  # Ctrl-C took effect between blocks.
