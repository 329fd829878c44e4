"""Kernels written with `@kernel`."""

import itertools
import linecache
import math
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers

TILE = 4


def run_as_python(kernel, size, *arguments):
    for ids in itertools.product(*map(range, size)):
        with mock.patch.object(clb, "global_id", ids.__getitem__):
            kernel.__wrapped__(*arguments)


@clb.kernel
def axpy(a, x, y):
    i = clb.global_id(0)
    y[i] += a * x[i]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64", "int32"])
def test_one_definition_serves_every_dtype(put, dtype):
    x, y = put(np.arange(1, 10).astype(dtype)), put(np.ones(18, dtype))
    axpy.over(9)(2, x, y[::-2])
    assert_equal(y[::-2], np.arange(3, 20, 2))
    assert_equal(y[::2], np.ones(9))


def wrapped(array, i, j):
    return array[i % len(array), j % array.shape[-1]]


@clb.kernel
def stencil(source, target, reach):
    i, j, k = clb.global_id(0), clb.global_id(1), clb.global_id(2)
    rows, _, depth = target.shape
    total, plane = 0.0, source[k]
    for step in range(-reach, reach + 1):
        if step == 2:
            break
        total += wrapped(plane, i + step, j - step) / 2
    target[-1 - i][j, k - depth] = total + (i - rows) // 2 + math.floor(j / 2) + source.size


def test_three_dimensions_give_what_python_gives(device, put):
    source, expected = integers((3, 5, 7)), np.zeros((5, 7, 3), "float32")
    run_as_python(stencil, expected.shape, source, expected, 2)
    target = put(np.zeros_like(expected))
    stencil.over(target.shape)(put(source), target, reach=2)
    assert_equal(target, expected)
    with clb.use_device(disguised(fp64=False)):
        assert "double" not in stencil.source(source, expected, 2)


@clb.kernel
def tiled_product(a, b, c):
    a_tile = clb.local_array((TILE, TILE), a.dtype)
    b_tile = clb.local_array((TILE, TILE), b.dtype)
    x, y = clb.local_id(0), clb.local_id(1)
    column, row = clb.global_id(0), clb.group_id(1) * clb.local_size(1) + y
    total = 0
    for front in range(0, a.shape[1], TILE):
        a_tile[y, x] = a[row, front + x]
        b_tile[y, x] = b[front + y, column]
        clb.barrier()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        clb.barrier()
    c[row, column] = total


def test_local_memory_follows_a_captured_size(device, monkeypatch):
    a, b = integers((8, 12), "complex64"), integers((12, 4), seed=1)
    for tile in (4, 2):
        monkeypatch.setitem(globals(), "TILE", tile)
        c = np.zeros((8, 4), "complex64")
        tiled_product.over((4, 8), group=(tile, tile))(a, b, c)
        assert_equal(c, a @ b)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_atomic_add(device, dtype):
    if dtype == "int64" and "int64_base_atomics" not in device.handle.extensions:
        pytest.skip("needs atomics of 64 bits")

    @clb.kernel
    def histogram(values, counts, ranks):
        i = clb.global_id(0)
        ranks[i] = clb.atomic_add(counts, values[i], 1) + clb.global_size(0)

    values, counts, ranks = np.arange(101) % 3, np.zeros(3, dtype), np.zeros(101, dtype)
    histogram.over(101)(values, counts, ranks)
    assert_equal(counts, [34, 34, 33])
    assert_equal(np.sort(ranks[::3]), 101 + np.arange(34))


def test_only_written_arrays_are_copied_back(device):
    x, y = np.broadcast_to(np.float32(3), 4), np.ones(4, "float32")  # x is read-only
    axpy.over(4)(4, x, y)
    axpy.over(4)(1, y, y)
    axpy.over(4)(0.5, [2.0, 4, 6, 8], y)
    assert_equal(y, [27, 28, 29, 30])
    with pytest.raises(ValueError, match="y is written to, but is read-only"):
        axpy.over(4)(1, y, x)
    axpy.over(0)(1, x, y)
    assert_equal(y, [27, 28, 29, 30])


@clb.kernel
def shift(source, target):
    i = clb.global_id(0)
    target[i] = source[i]


def test_an_input_that_overlaps_an_output_is_copied_first(device, put):
    a, b = put(np.arange(9.0)), put(np.arange(9.0))
    shift.over(8)(a[:-1], a[1:])
    shift.over(9)(b[::-1], b)
    assert_equal(a, [0, *range(8)])
    assert_equal(b, np.arange(9)[::-1])


def test_shared_memory_loses_no_write(device, put):
    @clb.kernel
    def update(a, b, c, seen):
        a[1] += 10
        b[0] += 100
        b[-1] += 1000
        c[0] += 5
        a[0] = seen[1]

    x = put(np.arange(6.0))
    update.over(1)(x[:2], x[1:5], x[::-1][1:3], x[:2])
    assert_equal(x, [111, 111, 2, 3, 1009, 5])


def test_overlapping_outputs_that_a_device_cannot_share_are_refused():
    @clb.kernel
    def both(a, b):
        a[0], b[0] = 1, 2

    x = np.zeros(3, np.dtype("f").newbyteorder())
    with pytest.raises(ValueError, match="a and b overlap"):
        both.over(1)(x[:2], x[1:])
    assert not x.any()


def test_any_nonzero_byte_is_true(device):
    @clb.kernel
    def count(flags, out):
        out[0], out[1], out[2] = flags[0] + flags[1], flags[0] == flags[1], flags[1] & flags[2]

    out = np.zeros(3, int)
    count.over(1)(np.uint8([255, 1, 2]).view(bool), out)
    assert_equal(out, [2, 1, 1])


def test_a_lack_of_64_bit_atomics_is_named():
    @clb.kernel
    def add(counts):
        clb.atomic_add(counts, 0, 1)

    counts = np.int32([0])
    with mock.patch.object(type(clb.current_device().handle), "extensions", "cl_khr_fp64"):
        add.over(3)(counts)
        with pytest.raises(clb.KernelError, match=r"lacks cl_khr_int64_base_atomics.*\n.*line"):
            add.over(3)(np.int64([0]))
    assert counts == 3


def test_a_narrow_offset_does_not_wrap_an_index():
    @clb.kernel
    def shifted(x, offsets, y):
        i = clb.global_id(0)
        y[i] = x[i + offsets[0]]

    x, y = np.arange(400.0), np.zeros(399)
    shifted.over(399)(x, np.int8([1]), y)
    assert_equal(y, x[1:])


def test_a_scalar_on_the_device_needs_no_wait():
    y = clb.ones(3, "float32")
    axpy.over(3)(clb.sum(y), y, y)
    assert_equal(y, [4, 4, 4])


@pytest.mark.parametrize("size", [5, 10**4])
def test_an_index_out_of_range_names_its_line(put, size):
    whole = put(np.zeros(8, "float32"))
    checked = None if clb.current_device().kind == "cpu" else True
    with pytest.raises(IndexError, match=r"axis 0 with size 4\n.*line \d+, in axpy\n +y\[i\] \+="):
        axpy.over(size, checked=checked)(1, np.ones(10**4, "float32"), whole[:4])
    assert_equal(whole[4:], np.zeros(4))


def test_a_search_that_runs_off_the_end_stops(device):
    @clb.kernel
    def search(x):
        i = 0
        while x[i] == 0:
            i -= 1

    with pytest.raises(IndexError, match="index -4 is out of bounds"):
        search.over(1, checked=True)(np.zeros(3))


def test_it_works_in_a_notebook():
    """A notebook's cells are in no file, but in linecache."""
    cell = "@clb.kernel\ndef fill(x):\n    x[clb.global_id(0)] = 7\n"
    namespace, x = {"clb": clb, "__name__": "__main__"}, np.zeros(2)
    with mock.patch.dict(
        linecache.cache, {"<cell 1>": (1, None, cell.splitlines(True), "<cell 1>")}
    ):
        exec(compile(cell, "<cell 1>", "exec"), namespace)
    namespace["fill"].over(2)(x)
    assert_equal(x, [7, 7])


def float_index(x):
    x[len(x) / 2] = 0


def sized_by_data(x):
    clb.local_array(len(x), x.dtype)


def complex_atomics(x):
    clb.atomic_add(x, 0, 1j)


def sliced(x):
    x[1:] = 0


def returning(x):
    return x[0]


def guarded(x):
    with x:
        pass


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (float_index, "an index must be an integer"),
        (sized_by_data, "literals and captured integers"),
        (complex_atomics, "takes integers or floats"),
        (sliced, "Slice expressions"),
        (returning, "returns nothing"),
        (guarded, "With statements"),
    ],
)
def test_mistakes_point_at_their_line(function, message):
    line = function.__code__.co_firstlineno + 1
    with pytest.raises(clb.KernelError, match=rf"{message}.*\n.*test_kernel.py\", line {line},"):
        clb.kernel(function).over(1)(np.ones(2))


def test_bad_launches():
    x = np.ones(6, "float32")
    with pytest.raises(ValueError, match="group 4 doesn't divide size 6"):
        axpy.over(6, group=4)(1, x, x)
    with pytest.raises(ValueError, match="at most"):
        axpy.over(1 << 20, group=1 << 20)(1, x, x)
    with pytest.raises(TypeError, match=r"axpy.over\(n\)"):
        axpy(1, x, x)
    with pytest.raises(clb.KernelError, match="only inside"):
        clb.global_id(0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_atomic_add_of_floats(device, dtype):
    if dtype == "float64" and "int64_base_atomics" not in device.handle.extensions:
        pytest.skip("needs atomics of 64 bits")

    @clb.kernel
    def tally(totals, values):
        i = clb.global_id(0)
        clb.atomic_add(totals, i % 3, values[i])

    totals, values = np.float64([0, 1, np.nan]).astype(dtype), np.arange(90, dtype=dtype) / 4
    tally.over(90)(totals, values)
    assert_equal(totals, [values[::3].sum(), 1 + values[1::3].sum(), np.nan])
