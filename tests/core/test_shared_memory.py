"""Memory that other code can see is safe with no `synchronize`."""

import ctypes

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas
from tests.support.checks import assert_equal

N = 10**6


@pytest.fixture(params=["imported", "exported"])
def pair(request):
    """A NumPy array and an Array of the same memory."""
    if clb.current_device().kind != "cpu":
        pytest.skip("only a CPU device shares the host's memory")
    if request.param == "imported":
        host = np.arange(N, dtype="float32")
        return host, clb.from_dlpack(host)
    array = clb.arange(N, dtype="float32")
    return np.from_dlpack(array), array


@clb.kernel
def increment(x):
    x[clb.global_id(0)] += 1


@clb.compile
def add_into(a, b):
    a += b


def test_a_write_is_done_when_the_call_returns(pair):
    host, array = pair
    in_c = clb.compile_opencl("kernel void f(global float *x) { x[get_global_id(0)] += 1; }").f
    writes = [
        lambda: clb.add(array, 1, out=array),
        lambda: increment.over(N, checked=False)(array),
        lambda: in_c.over(N - 1024)(array[1024:]),
        lambda: add_into(array, 1.0),
    ]
    for turn, write in enumerate(writes * 4):  # Repeated calls are replayed.
        write()
        assert host[-1] == N + turn


def test_a_read_is_done_when_the_call_returns(pair):
    host, array = pair
    for read in [clb.min, clb.copy, clb.sort, clb.cumsum, lambda x: x[-1]] * 3:
        host[:] = 1
        result = read(array)
        host[:] = 0
        assert result.min() == 1


@pytest.mark.parametrize("add", [lambda a, b: clb.add(a, b, out=a), add_into])
def test_two_imports_overlap(pair, add):
    host, array = pair
    apart = np.ones(N, "float32")
    for _ in range(3):  # This records the call for memory that doesn't overlap.
        add(clb.from_dlpack(apart[1:]), clb.from_dlpack(host[:-1]))
    for target in (clb.from_dlpack(host[1:]), array[1:]):
        expected = host[1:] + host[:-1]
        add(target, clb.from_dlpack(host[:-1]))
        assert_equal(host[1:], expected)


@pytest.mark.parametrize("limit", [None, 1 << 20])
def test_an_array_overlaps_a_host_operand(pair, limit):
    host, array = pair
    assert np.may_share_memory(array, host)
    assert not np.may_share_memory(array[:5], host[5:])
    array[...] = host[::-1]
    assert_equal(host, np.arange(N)[::-1])
    taken = clb.current_device().connect().allocator.active_bytes
    clb.set_memory_limit(limit and taken + 5 * limit)
    try:
        blas.copy(host[::-1], array)
        assert_equal(host, np.arange(N))
        blas.copy(array[::-1], host)
    finally:
        clb.set_memory_limit(None)
    assert_equal(host, np.arange(N)[::-1])


def is_marked_as_copy(capsule):
    """The flags follow the version, a context and a deleter in `DLManagedTensorVersioned`."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return bool(ctypes.c_uint64.from_address(address + 24).value & 2)


@pytest.mark.parametrize("copy", [True, None])
def test_an_exported_copy_says_that_it_is_one(device, copy):
    capsule = clb.ones(3, "float32").__dlpack__(max_version=(1, 0), dl_device=(1, 0), copy=copy)
    assert is_marked_as_copy(capsule) == (copy or device.kind != "cpu")


@pytest.mark.parametrize("key", [np.s_[:], np.s_[::-2]])
def test_resident_loses_no_change(key):
    whole = np.zeros(5, "float32")
    block = clb.resident(whole[key])
    array = block.__enter__()
    array[1] = 1
    whole[4] = 7
    with pytest.raises(RuntimeError, match="changed on the host"):
        block.__exit__(None, None, None)
    assert_equal(whole, [0, 0, 0, 0, 7])
    assert array[1] == 1
