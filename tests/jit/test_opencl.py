"""Users' kernels in OpenCL C."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal

SOURCE = """
typedef float real;  // typedef int real;
typedef real pair_part;
typedef struct { int count; float weight; } Entry;
#define I get_global_id(0)

kernel void axpy(pair_part a, global const real *x, global float *y) { y[I] += a * x[I]; }
kernel void twice(global float *x, global float *y) { x[I] += 1; y[I] *= 2; }
kernel void look_up(constant float *table, global float *y) { y[I] = table[I]; }
kernel void shift(float2 a, global float2 *z, float3 b, global float4 *v) {
    z[I] += a;
    v[I].xyz += b;
}
kernel void integers(char a, uint b, ulong c, global ulong *out) {
    out[0] = a; out[1] = b; out[2] = c;
}
kernel void weigh(Entry by, global Entry *entries) { entries[I].weight = by.count * by.weight; }
kernel void reverse(global float *x, local float *tile) {
    tile[get_local_id(0)] = x[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[I] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
kernel __attribute__((reqd_work_group_size(2, 3, 1))) void names(global int *out) {
    const int sizes[1][2] = {{get_local_size(0), get_local_size(1)}};
    out[get_global_id(1) * get_global_size(0) + I] = 10 * sizes[0][0] + sizes[0][1];
}
"""


@pytest.fixture
def module():
    return clb.compile_opencl(SOURCE)


def floats(n=8):
    return np.arange(n, dtype=np.float32)


def test_a_module_lists_its_kernels(module):
    assert module.names[:2] == ["axpy", "integers"]
    assert module.source == module.axpy.source == SOURCE
    with pytest.raises(AttributeError, match=r"'saxpy'.*'axpy'"):
        _ = module.saxpy
    with pytest.raises(TypeError, match=r"axpy\.over"):
        module.axpy(2, floats(), floats())


def test_arrays_on_either_side(device, module, put):
    y = put(floats())
    module.axpy.over(8)(clb.full((), 2.0, "float32"), floats(), y)
    assert_equal(y, 3 * floats())
    module.look_up.over(8)(put(floats()), y)
    assert_equal(y, floats())


def test_it_builds_for_the_device_of_the_arrays(module, simulator):
    with clb.use_device(clb.devices()[0]):
        y = clb.ones(8, "float32", device=simulator)
        module.axpy.over(8)(1, floats(), y)
        assert_equal(y, floats() + 1)
        if clb.current_device() is not simulator:
            with pytest.raises(ValueError, match="another operand is on"):
                module.axpy.over(8)(1, clb.ones(8, "float32"), y)


def test_numpy_arguments_are_seen_in_c_order(module):
    whole = np.zeros((4, 6), ">f4")
    expected = whole.copy()
    x = np.broadcast_to(floats(4), (2, 4))
    module.axpy.over(8)(1, x, whole[::-1, 1::3].T)
    expected[::-1, 1::3].T[...] = x
    assert_equal(whole, expected)


def test_numpy_arguments_that_share_memory(module):
    x = floats()
    module.twice.over(8)(x, x[:])
    assert_equal(x, 2 * (floats() + 1))
    x = floats(9)
    module.axpy.over(8)(1, x[:-1], x[1:])
    assert_equal(x[1:], 2 * floats() + 1)
    with pytest.raises(ValueError, match="overlap"):
        module.twice.over(8)(x[:-1], x[1:])
    x = np.ones(16, np.float32)
    module.twice.over(8)(x[::2], x[1::2])
    assert_equal(x, np.full(16, 2))


def test_a_write_is_never_lost(module):
    with pytest.raises(ValueError, match="read-only; declare the pointer const"):
        module.twice.over(8)(floats(), np.broadcast_to(floats(), 8))
    with pytest.raises(TypeError, match="got list"):
        module.twice.over(1)(floats(), [1.0])


def test_device_views(device, module):
    start = device.handle.mem_base_addr_align // 32
    y = clb.zeros(start + 9, "float32")
    module.axpy.over(8)(1, floats(), y[start:-1])
    expected = np.r_[np.zeros(start), floats(), 0]
    assert_equal(y, expected)
    for view, message in [(y[::2], "C-contiguous"), (y[::-1], "C-contiguous"), (y[1:], "byte 4")]:
        with pytest.raises(ValueError, match=message):
            module.axpy.over(2)(1, floats(), view)
    assert_equal(y, expected)


def test_constant_memory_to_its_limit(device, module):
    most, y = device.handle.max_constant_buffer_size // 4, np.zeros(8, np.float32)
    module.look_up.over(8)(floats(most), y)
    assert_equal(y, floats())
    with pytest.raises(ValueError, match="__global const"):
        module.look_up.over(8)(floats(most + 1), y)


def test_vectors(device, module):
    z, v = np.zeros(2, np.complex64), np.zeros((2, 4), np.float32)
    module.shift.over(2)(1 + 2j, z, (1, 2, 3), v)
    assert_equal(z, [1 + 2j] * 2)
    assert_equal(v, [[1, 2, 3, 0]] * 2)
    with pytest.raises(ValueError, match="multiple of 4 elements, got 6"):
        module.shift.over(1)(1, z, (1, 2, 3), floats(6))
    with pytest.raises(TypeError, match="3 numbers"):
        module.shift.over(1)(1, z, (1, 2), v)


def test_structs(module):
    entries = np.zeros(3, [("count", "i4"), ("weight", "f4")])
    module.weigh.over(3)(np.array((3, 0.5), entries.dtype), entries)
    assert_equal(entries["weight"], [1.5] * 3)
    with pytest.raises(TypeError, match="NumPy scalar or record"):
        module.weigh.over(3)(1, entries)


def test_integer_scalars(module):
    out = np.zeros(3, np.uint64)
    module.integers.over(1)(True, 7.0, 2**64 - 1, out)
    assert out.tolist() == [1, 7, 2**64 - 1]
    for bad in [(128, 0, 0), (0, np.int64(-1), 0), (0, 0.5, 0), (0, 0, 2**64), (np.nan, 0, 0)]:
        with pytest.raises(ValueError, match="takes an integer from"):
            module.integers.over(1)(*bad, out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, floats()), r"expected 3 arguments \(.* a, .* x, .* y\), got 2"),
        ((floats(), floats(), floats()), r"a \(.*real number, got an array of shape \(8,\)"),
        ((1j, floats(), floats()), "real number, got complex"),
        (("1", floats(), floats()), "real number, got str"),
        ((1, 2.0, floats()), r"x \(.*is a pointer"),
        ((1, np.zeros(8), floats()), "array of float32, got float64"),
        ((1, floats(), np.zeros(8, np.complex64)), "array of float32, got complex64"),
    ],
)
def test_wrong_arguments(module, arguments, message):
    with pytest.raises(TypeError, match=message):
        module.axpy.over(8)(*arguments)


def test_local_pointers(device, module):
    x = floats()
    module.reverse.over(8, group=4)(x, 4)
    assert_equal(x, [3, 2, 1, 0, 7, 6, 5, 4])
    with pytest.raises(clb.DeviceError, match=r"bytes of local memory, but .* has"):
        module.reverse.over(8, group=4)(x, 2**28)
    with pytest.raises(TypeError, match="number of elements"):
        module.reverse.over(8, group=4)(x, x)


def test_a_required_group(device, module):
    out = np.zeros((6, 4), np.int32)
    module["names"].over((4, 6))(out)
    assert_equal(out, np.full((6, 4), 23))
    for size, group in [((4, 6), (2, 2)), (24, None)]:
        with pytest.raises(ValueError, match=r"reqd_work_group_size\(2, 3, 1\)"):
            module["names"].over(size, group)(out)


@pytest.mark.parametrize(
    ("size", "group", "error", "message"),
    [
        (8, 3, ValueError, "group 3 doesn't divide size 8"),
        (2**20, 2**20, ValueError, "1048576 work-items, but .* at most"),
        ((2, 4), 2, ValueError, "as many dimensions"),
        ((1, 1, 1, 1), None, ValueError, "1 to 3"),
        (-1, None, ValueError, "at least 0"),
        (8, 0, ValueError, "at least 1"),
        (8.0, None, TypeError, "size must be an integer"),
    ],
)
def test_wrong_ranges(module, size, group, error, message):
    with pytest.raises(error, match=message):
        module.axpy.over(size, group)(1, floats(), floats())


def test_empty_work(module, put):
    module.axpy.over(0)(1, put(floats(0)), put(np.zeros((3, 0), np.float32)))
    y = put(floats())
    module.axpy.over((8, 0), (4, 2))(1, y, y)
    assert_equal(y, floats())


def test_threads(module):
    def work(a):
        y = clb.zeros(8, "float32")
        for _ in range(50):
            module.axpy.over(8)(a, floats(), y)
        assert_equal(y, 50 * a * floats())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


TEMPLATE = """kernel void fill(global {{ dtype | c_type }} *x) {
{% for i in range(count) %}
    x[{{ i }}] = {{ (i / 2) | literal(dtype) }};
{% endfor %}
    {{ last }};
}"""


@pytest.mark.parametrize("dtype", [np.float32, "float32", np.dtype("float32")])
def test_templates(dtype):
    module = clb.compile_opencl(TEMPLATE, dtype=dtype, count=3, last="return")
    x = floats(3)
    module.fill.over(1)(x)
    assert_equal(x, [0, 0.5, 1])
    assert "x[1] = 0.5f;" in module.source


@pytest.mark.parametrize(
    ("source", "values", "line", "message"),
    [
        ("\nkernel void f() {\n    unknown = 1;\n}", {}, 3, "<source>:3.*unknown"),
        (TEMPLATE, {"dtype": "f4", "count": 9, "last": "\nunknown\n"}, 5, "<source>:5.*unknown"),
        (TEMPLATE, {"dtype": "f4", "count": 9}, 5, "'last' is undefined"),
        (TEMPLATE, {"count": 9}, 1, "'dtype' is undefined"),
        (TEMPLATE, {"dtype": "U1"}, 1, "no type for"),
        (TEMPLATE, {}, 1, "no template values"),
        ("\n{% fro %}", {"n": 1}, 2, "unknown tag 'fro'"),
    ],
)
def test_errors_point_at_the_line(device, source, values, line, message):
    call_line = sys._getframe().f_lineno + 2
    with pytest.raises(clb.KernelError, match=message) as caught:
        clb.compile_opencl(source, **values)
    assert str(caught.value).startswith(f"{__file__}:{call_line}: compile_opencl: line {line} ")


IMAGES = """
constant sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE;
kernel void flat(read_only image2d_t picture, global float4 *out) {
    *out = read_imagef(picture, linear, (float2)(2, 0.5f));
}
kernel void solid(read_only image3d_t volume, global float4 *out) {
    *out = read_imagef(volume, linear, (float4)(0.5f, 2.5f, 1, 0));
}
"""


def test_arrays_as_images(device):
    module, x = clb.compile_opencl(IMAGES), np.arange(24, dtype="float32").reshape(2, 3, 4)

    def sampled(kernel, picture):
        out = clb.empty(4, "float32")
        kernel.over(1)(picture + 0, out)
        return out

    assert_equal(sampled(module.flat, x), (x[0, 1] + x[0, 2]) / 2)  # It has four channels.
    assert float(sampled(module.flat, clb.asarray(x[0]).T)[0]) == (x[0, 1, 0] + x[0, 2, 0]) / 2
    step = clb.compile(lambda volume: sampled(module.solid, volume))
    for volume in (x, 2 * x):
        assert step(volume)[0] == volume[:, 2, 0].mean()
    with pytest.raises(ValueError, match="2 or 4 channels"):
        sampled(module.flat, x[..., :3])
