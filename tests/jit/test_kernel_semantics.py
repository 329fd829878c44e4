"""Translated Python means what Python means: its order, its arithmetic and its comparisons."""

import ast
import fractions
import itertools
import linecache
import math
import operator
import random as seeded
import runpy
import types
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from tests.support.checks import assert_equal

LARGEST, LEAST = 2**63 - 1, -(2**63)


@pytest.fixture
def load(tmp_path):
    """Runs source from a file, and gives its function `f`."""
    paths = (tmp_path / f"f{n}.py" for n in itertools.count())

    def run(source):
        path = next(paths)
        path.write_text(source)
        namespace = {"clb": clb, "__name__": path.stem}
        exec(compile(source, str(path), "exec"), namespace)
        return namespace["f"]

    return run


def run_once(function, *arguments):
    clb.kernel(function).over(1)(*arguments)


HELPERS = """
def wrap(x):
    return x
def take(state, k):
    state[0] = (state[0] * 31 + k) % 1009
    return state[0] % 5 - 2
def pair(state, k):
    return take(state, k), state[0]
def mix(a, b, c=3):
    return a % 7 - 2 * (b % 5) + c % 3
"""


def expression(rng, depth):
    """Every `take` changes `state[0]`, so that their number and their order both show."""
    if depth == 0:
        k = rng.randrange(1, 99)
        leaves = [f"take(state, {k})"] * 3 + ["state[0]", "n", "m", f"big[{k % 4}]", str(k % 3)]
        return rng.choice(leaves)
    x, y, z, w = (expression(rng, rng.randrange(depth)) for _ in range(4))
    return rng.choice(
        [
            *(f"wrap(wrap({x}) {op} {y})" for op in "+-*"),
            f"(wrap(big[0] + {x}) > {y})",
            f"wrap(-{x})",
            f"({x} < huge[{y} % 4])",
            f"(max({x}, huge[{y} % 4]) == huge[2])",
            f"(int(huge[{x} % 4]) - int(huge[{y} % 4]) >= {z})",
            f"({x} or {y} or {z})",
            f"({x} and {y} or not {z})",
            f"({x} <= {y} != {z} >= {w})",
            f"({x} if {y} else {z} if {w} else n)",
            f"(({x}, {y}) == ({z}, {w}))",
            f"(({x} % 2, 1) != PAIR)",
            f"({x}, {y}, {z})[1]",
            f"(pair(state, 5) if {x} else ({y}, {z}))[0]",
            f"len(({x}, {y}))",
            f"min({x}, {y}, {z})",
            f"mix(c={x}, b={y}, a={z})",
            f"cells[{x} % 2][{y} % 2]",
            f"({x}).imag",
        ]
    )


def statement(rng):
    x, y, z, w = (expression(rng, 2) for _ in range(4))
    return rng.choice(
        [
            f"n = {x}",
            f"n, m = m, {x}",
            f"n = cells[n % 2][{x} % 2] = {y}",
            f"m, cells[m % 2][{x} % 2] = {y}, {z}",
            f"cells[{x} % 2][{y} % 2] ^= {z}",
            f"state[0] += {x} % 9",
            f"if {x}:\n  n = {y}\n elif {z}:\n  m = {w}\n else:\n  n, m = pair(state, 7)",
            f"for k in range({x} % 3, {y} % 7, {z} % 2 + 1):\n  m = {w}",
            f"k = 0\n while k < 3 and {x}:\n  k += 1",
        ]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_generated_kernels(load, seed):
    rng, count = seeded.Random(seed), 20
    body = "".join(
        f" {statement(rng)}\n log[{i}][0], log[{i}][1], log[{i}][2] = n, m, state[0]\n"
        for i in range(count)
    )
    f = load(f"{HELPERS}PAIR = (0, 1)\ndef f(n, m, state, cells, big, log, huge):\n{body}")
    lists = [[seed], [[1, 2], [0, -3]], [LARGEST, LEAST, 3**39, -1], np.zeros((count, 3), int)]
    arrays = [np.array(each) for each in lists]
    huge = [0, 2, 2**63, 2**64 - 1]
    clb.kernel(f).over(1, checked=seed == 0)(2, -1, *arrays, np.uint64(huge))
    f.__globals__["wrap"] = lambda x: (x - LEAST) % 2**64 + LEAST
    f(2, -1, *lists, huge)
    for actual, expected in zip(arrays, lists, strict=True):
        assert_equal(actual, expected)


def test_effects_happen_once_and_in_the_order_written(device):
    def take(counter):
        return clb.atomic_add(counter, 0, 1)

    def subtract(a, b):
        return a - b

    def f(c, out):
        out[0] = out[1] or take(c) or 5
        out[1] = subtract(b=take(c), a=take(c))
        out[2] = c[0] + 10 * take(c)
        out[3] = 0 < take(c) < 2 < take(c)

    counter, out = np.int32([1]), np.zeros(4, int)
    run_once(f, counter, out)
    assert_equal(out, [1, 1, 44, 0])
    assert counter == 6


def test_what_is_skipped_is_not_evaluated(device):
    limit = None

    def f(x, out):
        out[0] = limit is None or x[0] < limit
        out[1] = (len(x) > 5 and x[5] > 0) or len(x) > 6 > x[6]

    out = np.array([False, True])
    clb.kernel(f).over(1, checked=True)(np.ones(2), out)
    assert_equal(out, [True, False])


def test_products_are_fused_only_on_request(device):
    f = clb.elementwise(lambda x, y: (x * x - y * y, clb.fma(x, x, -(y * y))))

    def g(x, y, out):
        out[0], out[1] = x[0] * x[0] - y[0] * y[0], clb.fma(x[0], x[0], -(y[0] * y[0]))

    for dtype in ("float32",) if "llvmpipe" in device.name else ("float32", "float64"):
        x, out = np.full(100, 0.1, dtype), np.ones(2, dtype)
        error = fractions.Fraction(x[0].item()) ** 2 - fractions.Fraction((x[0] * x[0]).item())
        assert error != 0
        assert_equal(f(x, x.copy()), [[0] * 100, [float(error)] * 100])
        run_once(g, x, x.copy(), out)
        assert_equal(out, [0, float(error)])


def test_a_rounded_number_is_never_negative_zero():
    def signs(x):
        rounded = round(x), int(x), math.ceil(x), math.trunc(x), math.floor(x * 0)
        return (
            math.copysign(1, rounded[0]) + math.copysign(1, rounded[1]),
            math.copysign(1, rounded[2]) + math.copysign(1, rounded[3]),
            math.atan2(rounded[4], -1) > 0,
        )

    assert_equal(np.ravel(clb.elementwise(signs)(np.float32([-0.25]))), signs(-0.25))


def test_integers_wrap(device):
    def f(limits, out):
        g, n = 1, 0
        while g >> 63 == 0 and n < 200:
            g *= 3
            n += 1
        largest, least = int(limits[0]), int(limits[1])
        out[0], out[1], out[2], out[3] = n, largest + 1 > largest, -least < 0, abs(least) < 0
        for _ in range(largest - 4, largest, 3):
            out[4] += 1
        for _ in range(largest, least, least):
            out[5] += 1

    out = np.zeros(6, int)
    run_once(f, np.array([LARGEST, LEAST]), out)
    assert_equal(out, [40, 0, 1, 1, 2, 2])


@pytest.mark.parametrize("values", [[3, 9, 4], [3, 2**63 + 9, 4]])
def test_a_python_integer_meets_uint64(device, values):
    def f(u, out, signed):
        best, also, again, total, missing = -1, -1, -1, 0, -1
        for i in range(len(u)):
            if u[i] > best:
                best = u[i]
            if u[i] == 0:
                missing = u[i]
            also, again = max(also, u[i]), np.maximum(again, u[i])
            total += u[i]
        out[0], out[1], out[2], out[3] = best, also, again, ~total >> 1
        signed[0], signed[1] = int(u[0]) - int(u[1]), missing * 2

    u, out, signed = np.uint64(values), np.zeros(4, "uint64"), np.zeros(2)
    run_once(f, u, out, signed)
    assert out.tolist() == [values[1]] * 3 + [~u.sum() >> 1]
    assert signed.tolist() == [float(3 - values[1]), -2]


def test_int_of_uint64_is_returned_with_the_sign_that_it_needs():
    f = clb.elementwise(lambda u, v: (int(u) - 9, int(v) | 1, int(u) if u > 5 else -1))
    assert [x.item() for x in f(np.uint64([3]), np.uint64([2**63]))] == [-6, 2**63 + 1, -1]
    u = np.uint64([2**63])
    shifted = clb.elementwise(lambda u, n: int(u) + n)
    assert shifted(u, 1) == 2**63 + 1
    assert shifted(u // u, -3, out=np.zeros(u.shape, "int64")) == -2
    assert shifted(u, -1, out=u) == 2**63 - 1


def test_arithmetic_between_uint64_and_negative_integers(load):
    """The low 64 bits are always Python's, and so is the sign unless the result overflows."""
    operations = [f"a {op} b" for op in ("+", "-", "*", "//", "%", "&", "|", "^", "<", "==")]
    operations += ["-a", "~a", "abs(a)", "min(a, b)", "a or b", "a >> b % 70", "a << b % 3"]
    operations += ["a ** (b % 4)", "a // s[i, 1]"]
    lines = "".join(
        f" r = {each}\n bits[i, {k}], is_negative[i, {k}] = r, r < 0\n"
        for k, each in enumerate(operations)
    )
    f = load(
        "def f(u, s, bits, is_negative):\n i = clb.global_id(0)\n"
        f" a, b = int(u[i, 0]) * int(s[i, 0]), int(u[i, 1]) * int(s[i, 1])\n{lines}"
    )
    magnitudes = [0, 1, 3, 2**32 + 1, 2**63 - 1, 2**63, 2**64 - 2]
    pairs = list(itertools.product([*magnitudes, *map(operator.neg, magnitudes[1:])], repeat=2))
    exact = np.array(pairs, object)
    bits = np.zeros((len(pairs), len(operations)), "uint64")
    is_negative = np.zeros(bits.shape, bool)
    signs = np.where(exact < 0, -1, 1)
    clb.kernel(f).over(len(pairs))(abs(exact).astype("uint64"), signs, bits, is_negative)
    for (i, (a, b)), (k, each) in itertools.product(enumerate(pairs), enumerate(operations)):
        names = {"a": a, "b": b, "s": signs.astype(object), "i": i}
        expected = 0 if b == 0 and each in ("a // b", "a % b") else eval(each, names)
        assert int(bits[i, k]) == expected % 2**64, (each, a, b)
        assert is_negative[i, k] == (expected < 0) or abs(expected) >= 2**64, (each, a, b)


SHAPE, MODE, MISSING, NAMES = (2, 3), "fast", object(), ["a"]


def test_tuples_and_objects_compare_as_in_python(monkeypatch):
    expected_names = ["a"]

    def f(a, out):
        n = a.shape[0]
        out[0], out[1], out[2] = a.shape == SHAPE, (n, 3) != SHAPE, a.shape == (2, 3, 1)
        out[3], out[4] = n == SHAPE, a.shape == NAMES
        out[5], out[6], out[7] = a.dtype == "float32", a.dtype is np.float32, a.dtype == np.float32
        out[8], out[9], out[10] = MODE == "fast" != "slow", n == MODE, a is MISSING
        out[11], out[12] = (a.shape, n) == ((2, 3.0), 2), expected_names == NAMES

    kernel = clb.kernel(f)
    for shape, mode in [((2, 3), "fast"), ((2, 4), "fast"), ((2,), "slow")]:
        monkeypatch.setitem(globals(), "SHAPE", shape)
        monkeypatch.setitem(globals(), "MODE", mode)
        a, out, expected = np.ones((2, 3), "f"), np.zeros(13, bool), np.zeros(13, bool)
        kernel.over(1)(a, out)
        f(a, expected)
        assert_equal(out, expected)
        expected_names.append("changed in place")


HALF, OUTSIDE = fractions.Fraction(1, 2), types.SimpleNamespace(table=np.ones(2))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x == HALF,
        lambda x: x == SHAPE,
        lambda x: x == OUTSIDE.table,
        lambda x: OUTSIDE.table == OUTSIDE.table,
        lambda x: (x, x) < SHAPE,
        lambda x: (x, x) is SHAPE,
        lambda x: x in SHAPE,
        lambda x: x if NAMES else 0,
        lambda x: x + float("one"),
    ],
)
def test_what_is_not_understood_is_refused(function):
    with pytest.raises(clb.KernelError, match="line"):
        clb.elementwise(function)(np.ones(2))


def test_captures_with_like_names_stay_apart():
    class Both(dict):
        scale = 5

    default, both = types.SimpleNamespace(scale=3), Both({"scale": 7, "": 11})
    M_PI = 13

    def helper(x, scale=2):
        return x * scale + default.scale * 10 + both.scale * 100 + both["scale"] * 1000 + both[""]

    for f in (lambda x: helper(x), lambda x: both.scale + M_PI * x):
        assert clb.elementwise(f)(np.float32([1])) == f(1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(x):\n return x + 1\n", "def f(x):\n return x + 2\n"),
        ("def f(x):\n return x + 1\n", "def f(x):\n return x - 1\n"),
        ("def f(x):\n return x + 1\n", "def f(x):\n return x + 1.0\n"),
        ("def f(x):\n return x + 1\n", "def f(x):\n return x +\n"),
        ("f, g = lambda x: x + 1, lambda x: x - 1\n", "g, f = lambda x: x - 1, lambda x: x + 1\n"),
    ],
)
def test_an_edited_function_is_refused(tmp_path, before, after):
    path = tmp_path / "edited.py"
    path.write_text(before)
    f = runpy.run_path(str(path))["f"]
    path.write_text(after)
    with pytest.raises(clb.KernelError, match="not the code that was imported"):
        clb.elementwise(lambda x: f(x))(np.ones(1))


def test_a_cell_that_is_compiled_statement_by_statement():
    """IPython does so, which changes the bytecode of calls on imported modules."""
    cell, name = "import math\ndef f(x):\n    return math.floor(x)\n", "<cell 2>"
    namespace = {"__name__": "__main__"}
    for each in ast.parse(cell).body:
        exec(compile(ast.Module([each], []), name, "exec"), namespace)
    with mock.patch.dict(linecache.cache, {name: (1, None, cell.splitlines(True), name)}):
        assert clb.elementwise(namespace["f"])(np.float32([2.5])) == 2


def nested(n):
    return "".join(f"({k} + x[1] * " for k in range(n)) + "1" + ")" * n


LONG_BODIES = {
    "or": lambda n: "r = " + " or ".join(f"x[{k == n - 2:d}]" for k in range(n)),
    "or of names": lambda n: "a, b = x[0], x[1]\n r = " + "a or " * n + "b",
    "sum": lambda n: "a = x[1]\n r = " + " + ".join(["a"] * 4 * n),
    "comparisons": lambda n: "r = " + " <= ".join(["x[0]"] * n),
    "max": lambda n: f"a = x[1]\n r = max({'a, ' * n})",
    "conditionals": lambda n: "r = " + "".join(f"{k} if x[0] else " for k in range(n)) + "7",
    "elif": lambda n: "r = 7\n " + "el".join(f"if x[0]:\n  r = {k}\n " for k in range(n)) + "pass",
    "brackets": lambda n: f"r = {nested(n * 3 // 5)}",
}


@pytest.mark.parametrize("name", LONG_BODIES)
def test_long_python_gives_source_in_proportion(load, name):
    if "llvmpipe" in clb.current_device().name and name in ("conditionals", "elif"):
        pytest.skip("Mesa's compiler crashes on a chain of hundreds of branches")
    short, long = (load(f"def f(x):\n {LONG_BODIES[name](n)}\n x[2] = r\n") for n in (100, 300))
    x, expected = np.float32([0, 1, 0]), np.float32([0, 1, 0])
    assert len(clb.kernel(long).source(x)) < 3.5 * len(clb.kernel(short).source(x))
    clb.kernel(long).over(1, checked=False)(x)
    long(expected)
    assert_equal(x, expected)
