"""What is read from an array keeps its value, and what is known of an array ends at a write."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from clblas_py.graph import elements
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
