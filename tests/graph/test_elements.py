"""What is read from an array keeps its value, and what is known of an array ends at a write."""

import contextlib
import gc
import itertools
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.graph import elements
from clblas_py.graph.recording import Recording
from clblas_py.ops import reduce
from tests.conftest import disguised
from tests.support.checks import assert_equal
from tests.support.forcing import TIERS, tier

WRITES = {
    "assignment": lambda x: x.fill(7),
    "operator": lambda x: x.__imul__(3),
    "scatter": lambda x: x.__setitem__([0, 1, 2], 7),
    "mask": lambda x: x.__setitem__(x > 0, 7),
    "routine": lambda x: blas.scal(3, x),
    "out": lambda x: clb.cumsum(x + 1, out=x),
    "compiled": clb.compile(lambda x: x.__iadd__(x)),
    "pyopencl": lambda x: x.to_pyopencl().fill(7),
    "thread": lambda x: ThreadPoolExecutor().submit(x.fill, 7).result(),
}


@pytest.mark.parametrize("name", TIERS)
@pytest.mark.parametrize("size", [4, elements.LARGE_BYTES // 4 + 1])
@pytest.mark.parametrize("write", WRITES)
def test_elements_around_a_write(name, size, write):
    x = clb.arange(1, size + 1, dtype="float32")
    with tier(name):
        for _ in range(3):  # The later writes are replayed.
            x[:3] = clb.asarray([1, 2, 3], "float32")
            held, read, unread = x[0], x[1], x[2]
            assert [float(read), float(x[2]), float(x[0])] == [2, 3, 1]
            WRITES[write](x)
            assert [float(held + 0), float(read), unread.get()] == [1, 2, 3]
            assert [float(x[i]) for i in range(3)] == x[:3].get().tolist() != [1, 2, 3]


@pytest.mark.parametrize("write", [blas.swap, clb.compile(lambda x, y: blas.swap(x, y))])
def test_reads_are_fresh_after_an_interrupted_write(write):
    x, y = clb.zeros(2, "float32"), clb.ones(2, "float32")
    for _ in range(3):
        write(x, y)

    def interrupt(frame, event, _):
        nonlocal lines_left
        if frame.f_code is not Recording.replay.__code__:
            return None
        lines_left -= event == "line"
        if lines_left < 0:
            raise KeyboardInterrupt
        return interrupt

    tracer = sys.gettrace()
    for line in itertools.count():
        lines_left = line
        assert [float(z[i]) for z in (x, y) for i in (0, 1)] == [*x.get(), *y.get()]
        with contextlib.suppress(KeyboardInterrupt):
            try:
                sys.settrace(interrupt)
                write(x, y)
            finally:
                sys.settrace(tracer)
            break
    assert line > 5


def test_an_element_that_is_dropped_costs_nothing():
    x = clb.arange(4.0)
    clb.flush()
    with clb.profile() as profile:
        for i in range(1000):
            x[i % 4]
        clb.flush()
    assert sum(cost.launches for cost in profile.lines.values()) == 0


def test_an_element_does_not_keep_a_large_array_alive():
    x = clb.ones(elements.LARGE_BYTES)
    storage, kept = weakref.ref(x._view.storage), x[5]
    del x
    assert float(clb.ones(3).sum()) == 3
    assert storage() is None
    assert kept == 1


def used_bytes():
    return clb.current_device().connect().allocator.active_bytes


def test_elements_keep_few_large_arrays_alive_between_cuts():
    host, firsts = np.ones(elements.LARGE_BYTES // 2, "float32"), []
    clb.flush()
    before = used_bytes()
    for _ in range(50):
        firsts.append(clb.asarray(host)[0])
        assert used_bytes() - before < 20 * host.nbytes
    assert sum(firsts) == 50


def test_copies_of_elements_do_not_pile_up():
    x = clb.arange(3000)
    assert not any(each.ndim for each in x)
    assert len(x.device.tape._entries) < 1000


def test_a_finalizer_sees_an_elements_own_value():
    x, seen = clb.arange(3.0), []

    class Cycle:
        def __init__(self):
            self.cycle, self.element = self, x[1]

        def __del__(self):
            x.fill(0)
            seen.append(float(self.element))

    Cycle()
    gc.collect()
    assert seen == [1]


def test_a_loop_over_a_small_array_waits_twice():
    x = clb.arange(100)
    with clb.profile() as profile:
        assert [int(each) for each in x] == [*range(100)]
    assert sum(cost.waits for cost in profile.lines.values()) == 2


def test_slices_of_indices_are_checked_together():
    x, indices = clb.arange(10.0), clb.arange(10)[::-1].copy()
    with clb.profile() as profile:
        parts = [x[indices[i : i + 2]] for i in range(9)]
    assert sum(cost.waits for cost in profile.lines.values()) == 2
    assert_equal(parts[8], np.array([1.0, 0]))

    indices[3] = 10
    for i in (0, 1, 4, 5):
        assert_equal(x[indices[i : i + 2]], np.array([9.0 - i, 8 - i]))
    with pytest.raises(IndexError, match="index 10"):
        x[indices[2:4]]


def test_a_check_of_slices_passes_on_a_kernels_error():
    @clb.kernel
    def store(out, places):
        out[places[0]] = 1

    device = disguised(kind="gpu")  # Only there does the error come from the next wait.
    x, indices = (clb.arange(10, device=device) for _ in range(2))
    x[indices[:2]]
    store.over(1)(clb.zeros(3, "int32", device=device), clb.asarray([99], device=device))
    with pytest.raises(IndexError, match="index 99"):
        x[indices[2:4]].get()


def test_a_few_slices_do_not_have_a_large_array_checked(monkeypatch):
    x, indices, sizes = clb.arange(3.0), clb.zeros(1 << 20, "int64"), []
    extremes = reduce.extremes
    monkeypatch.setattr(reduce, "extremes", lambda view: sizes.append(view.size) or extremes(view))
    for i in range(3):
        x[indices[i : i + 2]]
    assert sizes == [2, 2, 2]
    for i in range(100):
        x[indices[i : i + 2]]
    assert len(sizes) < 12


def test_the_positions_of_masks_take_little_memory_and_give_way():
    x = clb.ones(1 << 17, "int8")
    masks = [x > 0 for _ in range(40)]
    clb.flush()
    before = used_bytes()
    for mask in masks:
        x[mask]
    clb.flush()
    assert used_bytes() - before < 20 << 20
    clb.set_memory_limit(before + (4 << 20))
    try:
        assert clb.ones(3 << 20, "int8")[-1] == 1
    finally:
        clb.set_memory_limit(None)


def test_a_mask_is_counted_again_after_a_write():
    x = clb.arange(4.0)
    mask = x > 1
    x[mask] = x[mask] + x[mask]
    mask[0] = True
    assert_equal(x[mask], np.array([0.0, 4, 6]))
    assert_equal(x[mask[::-1]], np.array([0.0, 1, 6]))


@pytest.mark.parametrize("orders", ["FC", "CF", "FF"])
def test_the_memory_order_of_a_result(put, orders):
    a, b = (np.ones((3, 4), "float32", order) for order in orders)
    assert clb.add(clb.asarray(a), put(b)).strides == (a + b).strides
