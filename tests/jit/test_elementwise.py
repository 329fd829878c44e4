"""`@elementwise` functions give what the same functions give as plain Python."""

import cmath
import math
import random as seeded
import runpy
import types

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.runtime.programs.launch import recording_sources
from tests.conftest import disguised
from tests.support.checks import assert_equal, integers, random, roundoff

ULPS = 32  # OpenCL allows a function 16, and each of these has a few


def as_python(function, *arrays):
    columns = (np.ravel(each).tolist() for each in np.broadcast_arrays(*arrays))
    return np.array(list(map(function, *columns)))


def assert_close(actual, expected, dtype):
    tolerance = 2 * ULPS * roundoff(dtype)
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), rtol=tolerance, atol=tolerance)


def softplus(x, sharpness=2):
    return math.log1p(math.exp(sharpness * x)) / sharpness


def mixed(x, y):
    """Branches, a loop, a helper, and a name that changes its type."""
    total = 0
    for power in range(3, 0, -1):
        if power == 2 and x > y:
            continue
        total += x**2 / power
    while total > 1:
        total /= 2
    if -1 < x <= y or not y:
        total, x = total - softplus(x), y
    elif x > 1:
        return math.atan2(y, x)
    return max(total, x, -0.25) + (x > 0) - (y < 0) + x // 0.3 + y % -0.7


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_control_flow_and_broadcasting(device, put, dtype):
    x, y = random((9, 1), dtype), random(14, dtype, seed=1)
    result = clb.elementwise(mixed)(put(x), put(y)[::-2])
    assert (result.shape, result.dtype) == ((9, 7), dtype)
    assert_close(result, as_python(mixed, x, y[::-2]), dtype)


def test_math_functions():
    def many(x):
        y = abs(x) + 0.5
        return (
            math.sin(x) + math.cos(x) * math.tanh(x),
            math.log(y, 3) + math.log2(y) + math.sqrt(y) + y**x,
            math.erf(x) + math.gamma(y) + math.hypot(x, y) + math.pi,
            x - math.floor(x) + math.ceil(x) + round(3 * x) + int(3 * x),
            np.arcsinh(x) + np.maximum(x, 0) + float(math.isnan(x)) + math.copysign(2, x),
        )

    x = random(50, "float64")
    assert_close(np.stack(clb.elementwise(many)(x), 1), as_python(many, x), "float64")


def test_complex_numbers(device):
    def spiral(z, r):
        w = cmath.exp(1j * r) * z.conjugate() / complex(r, 2) + z**2
        return w if w.real > 0 else -1, abs(w) + cmath.phase(z) * z.imag

    z, r = random(20, "complex64"), random(20, seed=1)
    first, second = clb.elementwise(spiral)(z, r)
    assert (first.dtype, second.dtype) == ("complex64", "float32")
    assert_close(np.stack([first, second], 1), as_python(spiral, z, r), "float32")


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_have_pythons_meaning(dtype):
    def divide(a, b):
        return a // b, a % b, (a << 2 ^ b) & ~5, a**3, a / b, a and b, a < 2**40

    a, b = np.arange(-7, 8, dtype=dtype)[:, None], np.array([-3, -1, 2, 5], dtype)
    results = clb.elementwise(divide)(a, b)
    assert [x.dtype for x in results] == [dtype] * 4 + ["float64", dtype, "bool"]
    assert_equal(np.stack(results, -1).reshape(-1, 7), as_python(divide, a, b))


def test_narrow_and_unsigned_integers_meet_python_integers():
    f = clb.elementwise(lambda x, big, k: (x < k, x // k, min(x, k), big > -k, big > -1))
    results = f(np.uint8([200]), np.uint64([2**63]), 300)
    assert [x.item() for x in results] == [True, 0, 200, True, True]
    assert clb.elementwise(lambda x: x - math.floor(x))(np.float32(1e30) * np.ones(1, "f")) == 0


def generated(rng, depth):
    if depth == 0:
        return rng.choice(
            ["a", "b", "a", "b", str(rng.randint(-4, 4)), str(rng.randint(-9, 9) / 4)]
        )
    x, y, z = (generated(rng, rng.randrange(depth)) for _ in range(3))
    return rng.choice(
        [
            *(f"({x} {op} {y})" for op in ("+", "-", "*", "<", ">=", "==", "and", "or")),
            *(f"({x} {op} {rng.choice([-3, 2, 0.5, -1.25])})" for op in ("//", "%")),
            *(f"{name}({x}, {y})" for name in ("min", "max")),
            *(f"{name}({x})" for name in ("abs", "-", "math.floor", "int", "float", "bool")),
            f"({x} / -4)",
            f"({x} if {y} else {z})",
            f"({x} < {y} <= {z})",
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_generated_expressions(tmp_path, seed):
    """Quarters of small integers make every step exact."""
    rng = seeded.Random(seed)
    results = "".join(f"        {generated(rng, 4)},\n" for _ in range(40))
    (tmp_path / "f.py").write_text(f"import math\ndef f(a, b):\n    return (\n{results}    )\n")
    function = runpy.run_path(str(tmp_path / "f.py"))["f"]
    a, b = integers(60, "float64", seed) / 4, integers(60, "float64", 9).astype("int64")
    assert_equal(np.stack(clb.elementwise(function)(a, b), 1), as_python(function, a, b))


def test_scalars_and_captures_never_go_stale_build_or_widen():
    shift, settings = 1, types.SimpleNamespace(weights=(2, 3))

    @clb.elementwise
    def affine(x, scale=1):
        return scale * x + shift + settings.weights[1] * 0.5

    x = integers(5)
    with recording_sources() as sources:
        for scale, shift in ((2, 1), (0.5, -4), (np.float64(3), 0.25), (np.int8(2), 7)):
            settings.weights = (0, 2 * shift)
            result = affine(x, scale=scale)
            assert result.dtype == "float32"
            assert_equal(result, scale * x + 2 * shift)
    assert len(sources) == 1
    assert "double" not in clb.elementwise(lambda x, s: s * x + shift + 0.5).source(x, 0.1)
    assert affine(x, clb.asarray(np.float64(2))).dtype == "float32"


def test_pythons_own_numbers_keep_float32():
    f = clb.elementwise(lambda x: (1.0 if x > 2 else 0, math.floor(x) * 0.5, np.float16(x * 683)))
    x = np.float32([3])
    assert [(each.dtype, each[0]) for each in f(x)] == [("f", 1), ("f", 1.5), ("e", 2048)]
    with clb.use_device(disguised(fp64=False)):
        assert "double" not in f.source(x)


def test_where_paths_meet_no_value_is_narrowed():
    def least(x, n):
        low = 999
        if x < low:
            low = x
        return low, x if x > 5 else n, x if x > 5 else 0

    results = clb.elementwise(least)(np.uint8([250, 3]), -1)
    assert_equal(results, [[250, 3], [250, -1], [250, 0]])
    assert results[2].dtype == "uint8"
    with pytest.raises(clb.KernelError, match="999 is out of bounds for uint8"):
        clb.elementwise(lambda x: x if x else 999)(np.uint8([1]))


def test_defaults_and_modules_are_captures_too():
    settings, module = types.SimpleNamespace(), types.ModuleType("mine")

    def scaled(x, by=settings, shift=None):
        return x * by.gain if shift is None else shift

    f = clb.elementwise(lambda x: module.step(scaled(x)))
    for settings.gain, module.step in ((2, lambda x: x + 1), (3, lambda x: -x)):
        assert f(np.float32([5])) == module.step(5 * settings.gain)


def test_a_redefined_helper_is_seen():
    f, x = clb.elementwise(lambda x: helper(x)), integers(3)
    for helper in (lambda x: x + 1, lambda x: x * 3, clb.elementwise(lambda x: -x)):
        assert_equal(f(x), helper(x))


def test_outputs(put):
    both = clb.elementwise(lambda x, y: (x + y, x * y))
    x, total = put(np.arange(5, dtype="f")), put(np.zeros(4))
    results = both(x[:-1], [1, 2, 3, 4], out=(total, x[1:]))
    assert results[0] is total
    assert_equal(total, [1, 3, 5, 7])
    assert_equal(x, [0, 0, 2, 6, 12])
    assert both(put(np.ones((0, 3), "f")), 1)[0].shape == (0, 3)
    assert both(put(np.float16([1])), 0.5)[1].dtype == "float16"
    assert both(2, 0.5) == (2.5, 1)


def test_without_float64_the_default_is_float32():
    with clb.use_device(disguised(fp64=False)):
        result = clb.elementwise(lambda n: n / 4 + math.sqrt(n))(np.int32([4, 16]))
    assert result.dtype == "float32"
    assert_equal(result, [3, 8])


def test_names_that_c_reserves():
    def f(double, int_, local, θ, py, __global):
        kernel = half = double + int_
        return kernel * half + local + θ + py + __global

    assert clb.elementwise(f)(np.float32([1]), 2, 3, 4, 5, 6) == 27


def listed(x):
    return [x]


def unfinished(x):
    if x > 0:
        return x


def recursive(x):
    return recursive(x - 1)


def ever_deeper(x):
    return ever_deeper((x,))


TABLE = np.ones(3)


@pytest.mark.parametrize(
    ("function", "message", "line"),
    [
        (listed, "List expressions are not supported", "return [x]"),
        (unfinished, "not every path returns", "def unfinished"),
        (recursive, "calls itself", "return recursive"),
        (ever_deeper, "calls itself", "return ever_deeper"),
        (lambda x: clb.fma(x, 1j, x), "real numbers", "clb.fma"),
        (lambda x: print(x), "print can't be called", "print(x)"),
        (lambda x: TABLE[0] * x, "pass it as an argument", "TABLE[0]"),
        (lambda x: x << 1, "not defined for float32", "x << 1"),
        (lambda x: clb.global_id(0), "needs @kernel", "global_id"),
        (lambda x: math.sqrt(x * 1j), "cmath", "math.sqrt"),
    ],
)
def test_unsupported_python_points_at_its_line(function, message, line):
    with pytest.raises(clb.KernelError, match=message) as raised:
        clb.elementwise(function)(np.ones(2, "f"))
    assert f'File "{__file__}", line ' in str(raised.value)
    assert line in str(raised.value)


def test_bad_calls():
    add = clb.elementwise(lambda x, y: x + y)
    with pytest.raises(ValueError, match="must broadcast"):
        add(np.ones(2), np.ones(3))
    with pytest.raises(TypeError, match="missing a required argument: 'y'"):
        add(np.ones(2))
    with pytest.raises(TypeError, match="can't cast float64 to out of int64"):
        add(np.ones(2), 1, out=np.ones(2, "int64"))
    with pytest.raises(clb.KernelError, match="file or in a notebook"):
        clb.elementwise(eval("lambda x: x"))


EPOCH = 1.7e9


def elapsed(t, t0):
    return t - t0


def by_factorial(x, n):
    factorial = 1
    for k in range(1, n + 1):
        factorial *= k
    return x / factorial


def halvings(x, n):
    total = 0
    for k in range(n):
        total += 2**-k
    return x * total


@pytest.mark.parametrize(
    ("function", "numbers"),
    [
        (lambda x, t, t0: x * (t - t0), (1700000001.5, EPOCH)),
        (lambda x, t: x * (t - EPOCH), (1700000001,)),
        (lambda x, t: x * elapsed(t if t > 0 else 0.0, EPOCH), (1700000001.5,)),
        (lambda x, t: x * math.sin(t), (1700000001.5,)),
        (lambda x, t: x * (1 if t > EPOCH else 2), (1700000001.5,)),
        (lambda x, a, b: x * (a * b), (1e-60, 1e60)),
        (lambda x, n: x * 10**n, (-3,)),
        (lambda x, n: x * 10**n, (19,)),
        (lambda x, n: x * (1 - n * n * n), (10**7,)),
        (lambda x, n: x * (1 << n) if 10**n > 1 else x, (70,)),
        (lambda x, n: x * (n * n * n - (n * n * n - 1)), (10**7,)),
        (lambda x, n: x * int(10**n) + round(10**-n), (19,)),
        (lambda x, n: x * (2**n % 1), (-1,)),
        (by_factorial, (25,)),
        (halvings, (5,)),
    ],
)
def test_arithmetic_among_pythons_numbers_is_pythons(gpu, function, numbers):
    (result,) = clb.elementwise(function)(np.float32([1]), *numbers)
    assert result.dtype == "float32"
    assert result == pytest.approx(function(1.0, *numbers), rel=4 * roundoff("float32"), abs=0)


def test_scalars_on_the_device_keep_their_precision_among_themselves(gpu):
    times = clb.asarray([1700000001.5, EPOCH])
    assert clb.elementwise(lambda x, t, t0: x * (t - t0))(np.float32([1]), *times) == 1.5


def test_products_of_pythons_integers_divide_as_pythons(device):
    def parts(x, a, b, m, n):
        mask = 2**62 - 1
        return (
            x + (a * b // m & mask),
            x + a * b % m,
            x + (a * b >> n & mask),
            x + (a << n % 60) % m,
        )

    rng, kernel = np.random.default_rng(0), clb.elementwise(parts)
    for _ in range(60):
        a, b, m = (int(rng.integers(-(2**62), 2**62)) >> int(rng.integers(40)) for _ in range(3))
        numbers = (a, b, m, int(rng.integers(130)))
        assert tuple(each[0] for each in kernel(np.int64([0]), *numbers)) == parts(0, *numbers)


def test_a_wide_integer_element_meets_a_float_in_float64(gpu):
    since = clb.elementwise(lambda x, k, t: (k - t) * x)
    assert since(np.float32([1]), np.int64([1700000001]), EPOCH) == 1
