"""pyopencl's arrays and queues, and NumPy arrays that stay on a device for a block."""

import gc
import re

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clblas_py as clb
from clblas_py import blas
from tests.support.checks import ROOT, assert_equal, run_python

X = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture
def queue():
    return clb.current_device().queue


@pytest.fixture(scope="module")
def foreign():
    context = cl.Context([clb.current_device().handle])
    yield cl.CommandQueue(context)  # Intel's runtime needs the context to be kept alive.
    del context


@pytest.mark.parametrize("key", [np.s_[:], np.s_[1:, ::2], np.s_[::-1, 3], np.s_[2, ::-2]])
def test_views_go_both_ways(queue, key):
    theirs = cla.to_device(queue, X)
    ours = clb.asarray(theirs[key])
    assert ours.device is clb.current_device()
    assert_equal(ours, X[key])
    back = ours.to_pyopencl()
    assert back.base_data is theirs.base_data
    assert (back.offset, back.strides) == (theirs[key].offset, theirs[key].strides)
    blas.scal(2, ours)
    expected = X.copy()
    expected[key] *= 2
    assert_equal(theirs.get(), expected)


def test_empty_and_0d_arrays(queue):
    assert clb.asarray(cla.empty(queue, (0, 3), np.float32)).shape == (0, 3)
    assert clb.empty((0, 3), "float32").to_pyopencl().get().shape == (0, 3)
    assert float(clb.asarray(clb.full((), 2, "float32").to_pyopencl())) == 2


def test_overlap_is_seen(queue):
    ours, theirs = clb.asarray(X), cla.to_device(queue, X)
    assert clb.asarray(ours.to_pyopencl()[1:])._view.may_overlap(ours._view)
    assert clb.asarray(theirs[:3])._view.may_overlap(clb.asarray(theirs.T)._view)


def test_shared_memory_stays_out_of_the_pool():
    theirs = clb.asarray(X).to_pyopencl()
    ours = clb.asarray(clb.asarray(X).to_pyopencl())
    gc.collect()
    others = [clb.asarray(-X) for _ in range(8)]
    assert_equal(theirs.get(), X)
    assert_equal(ours, X)
    assert_equal(others[0], -X)


def test_pending_events_are_respected(queue):
    if clb.current_device().kind == "simulator":
        pytest.skip("Oclgrind runs one queue at a time")
    source, theirs = cla.to_device(queue, X), cla.to_device(queue, 0 * X)
    other, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    theirs.add_event(cl.enqueue_copy(other, theirs.data, source.data, wait_for=[gate]))
    try:
        copy = clb.asarray(theirs).copy()
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert_equal(copy, X)
    assert_equal(copy.copy().to_pyopencl().with_queue(other).get(), X)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"strides": (0, 4)}, "repeat elements"),
        ({"strides": (4, 4)}, "repeat elements"),
        ({"strides": (18, 6)}, "multiples of its item size"),
        ({"offset": 2}, "multiples of its item size"),
        ({"offset": 92}, "spans bytes"),
    ],
)
def test_layouts_that_would_go_wrong(queue, layout, message):
    data = cla.to_device(queue, X).data
    with pytest.raises(ValueError, match=message):
        clb.asarray(cla.Array(queue, (2, 3), np.float32, data=data, **layout))


def test_buffers_that_would_go_wrong(queue):
    parent = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 64)
    read_only = cl.Buffer(queue.context, cl.mem_flags.READ_ONLY, 64)
    for data, message in [(parent[:32], "sub-buffer"), (read_only, "READ_WRITE")]:
        with pytest.raises(ValueError, match=message):
            clb.asarray(cla.Array(queue, 4, np.float32, data=data))


def test_a_queue_is_adopted_once(foreign):
    ours = clb.asarray(cla.to_device(foreign, X))
    with clb.use_device(foreign) as device:
        assert device is ours.device is clb.empty(1, "float32", device=foreign).device
        assert device.queue == foreign
        assert_equal(blas.axpy(1, clb.asarray(X), ours).to_pyopencl().get(), 2 * X)
    with pytest.raises(ValueError, match=r"adopted queue.*device=\.\.\."):
        blas.axpy(1, clb.asarray(X), ours)
    assert clb.empty(1, "float32", device=clb.current_device().queue).device is clb.current_device()


def test_another_device_or_dtype_gets_a_copy(foreign):
    moved = clb.asarray(cla.to_device(foreign, X), "complex64", device=clb.current_device())
    assert (moved.device, moved.dtype) == (clb.current_device(), np.complex64)
    assert_equal(moved, X)


def test_an_array_without_a_queue(queue, foreign):
    assert_equal(clb.asarray(cla.to_device(queue, X).with_queue(None)), X)
    with pytest.raises(ValueError, match=r"another context.*with_queue"):
        clb.asarray(cla.to_device(foreign, X).with_queue(None))


def test_an_out_of_order_queue_is_refused(queue):
    out_of_order = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not queue.device.queue_properties & out_of_order:
        pytest.skip("the device has no such queues")
    with pytest.raises(ValueError, match="out-of-order"):
        clb.use_device(cl.CommandQueue(queue.context, properties=out_of_order))


@pytest.mark.parametrize("key", [np.s_[:], np.s_[::-1, 1::2], np.s_[1, 2, ...], np.s_[:0]])
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_resident(key, dtype):
    x, expected = X.astype(dtype, order="F"), X.copy()
    with clb.resident(x[key]) as d:
        blas.scal(2, d)
        assert_equal(x, X)
    expected[key] *= 2
    assert_equal(x, expected)


def test_resident_writes_nothing_after_an_exception():
    x = X.copy()
    with pytest.raises(ZeroDivisionError), clb.resident(x) as d:
        blas.scal(2, d).shape[1 // 0]
    assert_equal(x, X)


def test_resident_refuses_what_it_cannot_write():
    with pytest.raises(ValueError, match="read-only"), clb.resident(np.broadcast_to(X, X.shape)):
        pytest.fail("the block ran")
    with pytest.raises(TypeError, match="got list"), clb.resident([1.0]):
        pytest.fail("the block ran")


@pytest.mark.slow
def test_the_example():
    pytest.importorskip("mako")
    result = run_python(ROOT / "examples" / "with_pyopencl.py")
    assert result.returncode == 0, result.stderr
    # pyopencl's stream depends on the device. Both estimates from 2^16 steps deviate by 0.003.
    size, end, total, median = map(float, re.findall(r"-?\d+\.\d+", result.stdout))
    assert (size, median) == pytest.approx((1, 0.6745), abs=5 * 0.003 + 0.005)
    assert end == pytest.approx(total, abs=0.11)  # They are printed to one decimal.
