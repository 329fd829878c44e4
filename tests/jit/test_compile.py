"""What `clb.compile` promises: when it records, what it fuses, and how it fails."""

import dataclasses
import enum
import gc
import math
import operator
import sys
import types
import typing
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.core.trees import parts
from clblas_py.jit.compile import compiled
from clblas_py.jit.compile.tracing import Traced
from clblas_py.ops import one_group
from clblas_py.ops.level3 import tiled, unpacked
from clblas_py.runtime.memory import pool
from tests.support.checks import assert_equal, integers
from tests.support.forcing import forced, label, portable, require_support, tensor_configs

SCALE = 2.0


def leaves(tree):
    return [each for each in parts(tree) if isinstance(each, clb.Array)]


def array(shape=(4, 6), dtype="float32", seed=0):
    return clb.asarray(integers(shape, dtype, seed))


def counted(function):
    """The compiled function, and a list of its recordings. Every call must be a replay."""
    step, runs = clb.compile(function), []

    def call(*args, **kwargs):
        with mock.patch.object(Traced, "replay", autospec=True, side_effect=Traced.replay) as spy:
            result = step(*args, **kwargs)
        assert spy.called, step.describe(*args, **kwargs)
        runs.extend(traced for traced in step._histories.recordings if traced not in runs)
        return result

    return call, runs


def launches(capsys, function, *args):
    with mock.patch.object(one_group, "MOST_ELEMENTS", 0):  # A group would hide what is fused.
        clb.compile(function).describe(*args)
    verdict, *lines = capsys.readouterr().out.splitlines()
    assert verdict == "The call is replayed."
    return [line.split(None, 1)[1] for line in lines]


def test_the_body_runs_once_for_each_signature():
    step, runs = counted(lambda x, y, dt, n=1: x * (np.sqrt(dt) / 2).item() + n * y * -dt)
    x, y, results = array(), array(seed=1), []
    for dt in (4.0, 16.0, 0.0):
        results.append((step(x, y, dt), x.get() * dt**0.5 / 2 - dt * y.get()))
    assert len(runs) == 1
    for given in [
        (x, x, 4.0),
        (x.T, y.T, 4.0),
        (x[:2], y[:2], 4.0),
        (x, y, 4.0, 2),
        (x, y, 4.0, 3),
    ]:
        step(*given)
        step(*given)
    assert len(runs) == 6
    for result, expected in results:  # Each was fresh.
        assert_equal(result, expected)


def test_decisions_on_floats_are_guarded():
    step, runs = counted(lambda x, s: blas.scal(math.sqrt(s), x + 0) if s > 1 else x - s)
    x = array()
    for s in (0.5, 0.25, 4.0, 9.0, 4.0, -1.0):
        assert_equal(step(x, s), x.get() * s**0.5 if s > 1 else x.get() - s)
    assert len(runs) == 3


def test_trees_go_in_and_out():
    @clb.compile
    def step(state, *, dt):
        state["u"][0] += dt
        return {"u": state["u"], "more": (state["u"][0] * 2, state["t"] + dt, "text", None)}

    u = clb.zeros(3, "float32")
    for turn in (1, 2):
        result = step({"u": [u], "t": 1.0 * turn}, dt=0.5)
        assert result["u"][0] is u
        assert_equal(result["more"][0], [turn] * 3)
        assert result["more"][1:] == (turn + 0.5, "text", None)


def test_numpy_arguments_go_in_and_out(device):
    @clb.compile
    def step(x, y, z):
        x += z
        return x, y * 2, y.sum()

    for _ in range(2):
        base, z = np.arange(5, dtype="float32"), np.broadcast_to(np.float32(10), 4)
        x = base[:-1]
        same, doubled, total = step(x, base[1:], z)
        assert same is x
        assert_equal(base, [10, 11, 12, 13, 4])
        assert type(doubled) is np.ndarray
        assert_equal(doubled, [22, 24, 26, 8])
        assert total == np.float32(40)
    assert isinstance(step(x, clb.ones(4, "float32"), z)[1], clb.Array)


def test_what_the_function_names_is_watched(monkeypatch):
    weights, table, options = clb.ones(3, "float32"), np.ones(3, "float32"), {"shift": 0}
    settings = types.SimpleNamespace(gain=1)

    def helper(x):
        return x * SCALE + options["shift"]

    def plain(x):
        return helper(x) * weights * table * settings.gain

    step, runs = counted(plain)
    x = array(3)
    step(x)
    weights += 1  # A captured Array is read afresh.
    assert_equal(step(x), plain(x))
    assert len(runs) == 1
    for change in (
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: table.fill(4),
        lambda: options.update(shift=5),
        lambda: setattr(settings, "gain", 6),
    ):
        change()
        assert_equal(step(x), plain(x))
    weights = clb.zeros(3, "float32")
    assert_equal(step(x), np.zeros(3))


def test_methods_and_counters():
    calls = time = 0

    class Model:
        rate = 2

        def scaled(self, x):
            return x * self.rate

        @clb.compile
        def step(self, x):
            nonlocal calls
            calls += 1
            return self.scaled(x)

    @clb.compile
    def ticking(x):
        nonlocal time
        time += 1
        return x * time

    model, x = Model(), clb.ones(2, "float32")
    assert [float(model.step(x)[0]) for _ in range(3)] == [2, 2, 2]
    assert calls == 3
    model.rate = 3
    assert float(model.step(x)[0]) == 3
    assert [float(ticking(x)[0]) for _ in range(3)] == [1, 2, 3]


# Each defines `step`. It is called a few times, then `change` runs, and it is called again.
STATEFUL = {
    "swapped attributes": (
        "s = Plain(); s.u, s.v = array(), array()\n"
        "def step(): s.v[...] = s.u + 1; s.u, s.v = s.v, s.u; return s.u + 0",
        "",
    ),
    "reversed list": ("b = [array(), array() + 1]\ndef step(): b.reverse(); return b[0] + 0", ""),
    "class as argument": ("Plain.k = 1; given = Plain,\nstep = lambda c: x * c.k", "Plain.k = 5"),
    "new attribute": ("s = Plain(); step = lambda: x * getattr(s, 'k', 1)", "s.k = 5"),
    "list subclass": ("class L(list): k = 1\ns = L(); step = lambda: x * s.k", "s.k = 5"),
    "bound get": ("d = {'k': 1}; get = d.get; step = lambda: x * get('k')", "d['k'] = 5"),
    "updated Array": ("def step():\n global x; x += 1; return y + 0\ny = x", "y = x = x * 2"),
    "import inside": (
        "import tests.support as m; m.k = 1\n"
        "def step():\n from tests.support import k; return x * k",
        "m.k = 5",
    ),
    "NumPy argument that is uploaded": (
        "given = np.ones(3, 'f'),\ndef step(a): d = clb.asarray(a); d += 1; return d",
        "",
    ),
    "NumPy argument that is captured": (
        "b = np.ones(3, 'f'); given = b,\ndef step(a): a += 1; return a + b",
        "",
    ),
    "NumPy argument that is an attribute": (
        "s = Plain(); s.b = np.ones(3, 'f'); given = s.b,\n"
        "def step(a): a += 1; s.k = 1; return a + s.b",
        "",
    ),
    "alpha that moves": (
        "given = clb.zeros((), 'f'), x[1, 1]\n"
        "def step(s, alpha): s[...] = alpha; return blas.gemm(alpha, x, x.T)",
        "given = clb.full(9, 7, 'f')[8, ...], given[1]",
    ),
    "caught division": (
        "given = 0.0,\n"
        "def step(s):\n try: return x * (1 / s)\n except ZeroDivisionError: return -x",
        "given = 2.0,",
    ),
    "division that fails later": (
        "given = 2.0,\n"
        "def step(s):\n try: return x * (1 / s)\n except ZeroDivisionError: return -x",
        "given = 0.0,",
    ),
    "copied float": (
        "import copy; given = 2.5,; step = lambda s: x * copy.deepcopy(s) + divmod(s, 1)[0]",
        "given = 3.5,",
    ),
    "empty FFT": ("step = lambda: fft.fft(clb.zeros((2, 0), 'F'), 4) + 1", ""),
    "index on the device": ("step = lambda: x[blas.iamax(x[:, 0])]", "x[2] = 99"),
    "Python's generator": ("import random; random.seed(0); step = lambda: x * random.random()", ""),
    "NumPy's generator": ("r = np.random.default_rng(0); step = lambda: x * r.random()", ""),
    "NumPy's global generator": ("np.random.seed(0); step = lambda: x * np.random.rand()", ""),
    "our generator": ("r = clb.random.default_rng(0); step = lambda: x * r.random(6, 'f')", ""),
    "iterator": ("it = iter(range(9)); step = lambda: x * next(it)", ""),
    "environment": (
        "import os; os.environ['K_'] = '1'; step = lambda: x * int(os.environ['K_'])",
        "os.environ['K_'] = '5'",
    ),
    "deque": (
        "import collections; d = collections.deque([1]); step = lambda: x * d[0]",
        "d[0] = 5",
    ),
    "UserDict": (
        "import collections; d = collections.UserDict(k=1); step = lambda: x * d['k']",
        "d['k'] = 5",
    ),
    "bytearray": ("d = bytearray(1); step = lambda: x * d[0]", "d[0] = 5"),
    "ContextVar": (
        "import contextvars; v = contextvars.ContextVar('v', default=1)\n"
        "step = lambda: x * v.get()",
        "v.set(5)",
    ),
    "weak reference": (
        "s = Plain(); s.k = 1; r = weakref.ref(s); step = lambda: x * r().k",
        "s.k = 5",
    ),
    "sparse array": (
        "import scipy.sparse; s = scipy.sparse.eye_array(2).tocsr()\n"
        "step = lambda: x * float(s[0, 0])",
        "s[0, 0] = 5",
    ),
    "poly1d": ("p = np.poly1d([1, 1]); step = lambda: x * int(p(1))", "p[0] = 5"),
    "super": (
        "Plain.k = 1\nclass C(Plain):\n def f(self): return x * super().k\nstep = C().f",
        "Plain.k = 5",
    ),
    "vars": ("s = Plain(); s.k = 1; step = lambda: x * vars(s)['k']", "s.k = 5"),
    "property": (
        "class C:\n k = 1\n @property\n def p(self): return self.k\n"
        "s = C(); step = lambda: x * s.p",
        "s.k = 5",
    ),
    "slots": ("class C: __slots__ = 'k',\ns = C(); s.k = 1; step = lambda: x * s.k", "s.k = 5"),
    "replaced operator": (
        "Plain.__rmul__ = lambda self, x: x; s = Plain(); step = lambda: x * s",
        "Plain.__rmul__ = lambda self, x: -x",
    ),
    "new operator": (
        "s = Plain(); step = lambda: x if s else -x",
        "Plain.__bool__ = lambda self: False",
    ),
    "function's attribute": ("def step(): return x * step.k\nstep.k = 1\n", "step.k = 5"),
    "default": ("f = lambda k=1: k; step = lambda: x * f()", "f.__defaults__ = 5,"),
    "shadowed builtin": ("step = lambda: abs(x)", "abs = lambda x: -x"),
    "singledispatch": (
        "import functools; f = functools.singledispatch(lambda k: 1); step = lambda: x * f(0)",
        "f.register(int, lambda k: 5)",
    ),
    "attrgetter": (
        "import operator; s = Plain(); s.k = 1; step = lambda: x * operator.attrgetter('k')(s)",
        "s.k = 5",
    ),
    "frompyfunc": (
        "log = []; f = np.frompyfunc(lambda k: log.append(k), 1, 1); step = lambda: (f(1), x)[1]",
        "",
    ),
    "log": ("log = []\ndef step(): log.append(1); return x + 1", ""),
    "log of Arrays": ("kept = []\ndef step(): kept.append(x + 1); return kept[0] * len(kept)", ""),
    "passed log": ("log = []; given = log,\ndef step(a): a.append(1); return x + 1", ""),
    "passed list of NumPy's": (
        "log = [np.ones(1, 'f')]; given = log,\ndef step(a): a.append(a[-1] + 1); return a[0]",
        "",
    ),
    "written table": ("log = np.zeros(1)\ndef step(): log[0] += 1; return x + 1", ""),
    "flag": ("def step():\n global log; log = 1; return x + 1", "log = 0"),
    "key's type": (
        "given = {2: None},; step = lambda d: x.astype('i2') * [*d][0]",
        "given = {2.0: None},",
    ),
    "float's type": ("given = 0.5,; step = lambda s: x if type(s) is float else -x", ""),
    "float's dtype": (
        "given = 0.5,; step = lambda s: x.astype(np.result_type(x.dtype, s)) * s",
        "given = 2.5,",
    ),
    "identity": ("given = x,; step = lambda a: a + (a is x)", "given = x[...],"),
    "singular": (
        "a = clb.eye(4, dtype='f')\ndef step(): x[...] = clb.linalg.solve(a, x) + 1; return x",
        "a[0] = 0",
    ),
    "caught singular": (
        "a = clb.eye(4, dtype='f')\n"
        "def step():\n try: return clb.linalg.solve(a, x)\n"
        " except np.linalg.LinAlgError: return -x",
        "a[0] = 0",
    ),
    "write after a bad index": (
        "i = clb.asarray([0])\ndef step(): x[0] += 2; y = x[i]; x[...] += 1; return y",
        "i[0] = 9",
    ),
    "branch on data": ("def step(): x[...] -= 1; return x if x.sum() > -30 else -x", ""),
    "record's method": (
        "class P(typing.NamedTuple):\n s: float\n def f(self): return self.s * k\n"
        "k = 1; given = P(1.0),; step = lambda p: x * p.f()",
        "k = 5",
    ),
    "enum's method": (
        "import enum\nclass M(enum.Enum):\n A = 1\n def f(self): return k\n"
        "k = 1; given = M.A,; step = lambda m: x * m.f()",
        "k = 5",
    ),
    "float as a key": ("given = 1.0,; step = lambda t: [*{t: x * t}.values()][0]", "given = 2.0,"),
    "float as a result's key": ("given = 1.0,; step = lambda t: {t: 1}", "given = 2.0,"),
    "one dict twice": (
        "log = {'u': np.zeros(1, 'f')}; given = log, log\n"
        "def step(a, b): b['u'] = a['u'] + 1; return a['u']",
        "",
    ),
    "one list twice": (
        "given = [0], [0]\ndef step(a, b): a.append(1); n = len(b); a.pop(); return x * n",
        "given = given[:1] * 2",
    ),
    "passed list that is captured": (
        "k = [0]; given = [0],; step = lambda a: x * (a is k)",
        "given = k,",
    ),
    "one tuple twice": (
        "p = 1.0, 2.0; given = p, p, 3.0; step = lambda a, b, c: x * a[0] + b[1] * c",
        "given = p, (4.0, 5.0), 6.0",
    ),
    "mask": ("step = lambda: x[x > 0]", "x[0] = 9"),
    "text of an Array": ("step = lambda: x * len(f'{x!r}')", "x[0] = 900"),
}


@pytest.mark.parametrize("name", STATEFUL)
def test_no_change_goes_unnoticed(simulator, name):
    def results(wrap):
        names = {**globals(), "blas": blas, "fft": fft, "x": array(), "given": ()}
        exec(f"class Plain: pass\n{STATEFUL[name][0]}", names)
        step = wrap(names["step"])
        for change in ("", "", "", STATEFUL[name][1], ""):
            exec(change, names)
            try:
                yield repr(np.array(step(*names["given"])))
            except (IndexError, np.linalg.LinAlgError) as error:
                yield repr(error)
            yield names["x"].tolist(), repr(names.get("log"))

    assert [*results(clb.compile)] == [*results(lambda function: function)]


@clb.kernel
def pick(x, where, out, factor):
    i = clb.global_id(0)
    out[i] = x[where[i]] * factor


def test_users_kernels_and_compiled_functions_may_be_inside(device):
    in_c = clb.compile_opencl(
        "kernel void add(global float *x, float a) { x[get_global_id(0)] += a; }"
    )
    inner = clb.compile(lambda x: x + operator.iadd(clb.asarray([1, 2, 3], "float32"), 1))

    def plain(x, where, s):
        out = clb.empty_like(x)
        pick.over(3, checked=True)(x, where, out, s)
        in_c.add.over(3)(out, 2 * s)
        return inner(out) + fft.fft(np.ones(3, "float32")).real

    (step, runs), where = counted(plain), clb.asarray([2, 0, 1])
    for s in (1.0, 2.0, 3.0):
        assert_equal(step(array(3), where, s), plain(array(3), where, s))
    assert len(runs) == 1
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        step(array(3), clb.asarray([0, 7, 1]), 1.0)


def test_a_replay_stops_at_a_bad_index(simulator):
    @clb.compile
    def step(x, indices):
        x[indices] = x[indices] + 1

    x = clb.zeros(4, "float32")
    step(x, clb.asarray([1, 2]))
    with pytest.raises(IndexError, match="index 4000 is out of bounds"):
        step(x, clb.asarray([1, 4000]))
    assert_equal(x, [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("code", "kernels"),
    [
        ("np.exp(x * 2 + y[0]) - y.T.T", ["map"]),
        ("x + y, x - y, np.sin(x + y)", ["map"]),
        ("(lambda t: t[1:] - t[:-1])(np.exp(x))", ["map"]),
        ("(lambda z: z.real**2 + z.imag**2)(x * 1j + y)", ["map"]),
        ("((x - y) ** 2).sum(1)", ["reduce"]),
        ("[x @ y.T, np.exp(x), x.sum()][2]", ["reduce"]),
        ("x.sum(0) + x.sum(0)", ["reduce", "map"]),
        ("fft.fft(x) * fft.fft(x)", ["fft"]),
        ("abs(fft.rfft(x * y[0] - 1)) ** 2", ["fft"]),
        ("fft.irfft(x * 1j + y[:, :1])[:, ::-1].copy() * 2", ["fft", "map"]),
        ("fft.irfft(x * 1j + y[:, :1]) * x[:, :1]", ["fft"]),
        ("y.T - fft.dct(x + y).T", ["fft"]),
        ("(lambda z: z.real - z.imag * y)(fft.fft2(x))", ["fft", "fft"]),
        ("x @ y.T + x @ y.T", ["gemm"]),
        ("np.maximum(x.T @ y + y[0], 0)", ["gemm"]),
        ("(lambda c: c - c.T)(x @ y.T)", ["gemm", "map"]),
    ],
)
def test_what_is_fused_and_dropped(simulator, capsys, code, kernels):
    function = eval(f"lambda x, y: ({code})")
    x, y = array(), array(seed=1)
    assert [line.split(":")[0] for line in launches(capsys, function, x, y)] == kernels
    for fused, plain in zip(
        leaves(clb.compile(function)(x, y)), leaves(function(x, y)), strict=True
    ):
        assert_equal(fused, plain)


@pytest.mark.parametrize(
    "config",
    [
        tiled.Config(16, 16, 8, 4, 4),
        portable("split"),
        unpacked.Config("portable", 32, 32, transposed=True),
        *tensor_configs("split"),
        *unpacked.CANDIDATES[-2:],
    ],
    ids=label,
)
@pytest.mark.slow
def test_each_product_kernel_applies_an_epilogue(gpu_shaped, capsys, config):
    def plain(a, b, mask, s):
        return clb.where(mask, np.sqrt(abs(a @ b)), s * b[0])

    if not isinstance(config, tiled.Config):
        require_support(config)
    for m, n in ((131, 35), (70, 36)):
        a, b, mask = array((m, 258)), array((258, n), seed=1), (array((m, n), seed=2) > 0)[::-1]
        a[1, 3], b[3, :2], a[-1], a[-1, 5] = 2.0**40, 0, 0, 1  # Two entries and a tile are redone.
        with forced(config):
            assert "map" not in str(launches(capsys, plain, a, b, mask, 2.0))
            assert_equal(clb.compile(plain)(a, b, mask, 2.0), plain(a, b, mask, 2.0))


def test_a_new_fill_value_causes_no_recording():
    step, runs = counted(lambda s: clb.full(2, s, "float32"))
    assert [float(step(s)[0]) for s in (1.0, 2.0, 3.0)] == [1, 2, 3]
    assert len(runs) == 1


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_fusion_keeps_every_bit(dtype):
    rng = np.random.default_rng(0)
    x, y, z = (
        clb.asarray(rng.standard_normal(4000, "f").view("F").astype("F").real + 0.3, dtype) / 3
        for _ in "xyz"
    )

    def plain(x, y, z, s):
        t = (x * (1 + 1j) if dtype == "complex64" else x) * y + z
        return blas.axpy(s, t * t - z * s, np.tanh(t / y))

    assert clb.compile(plain)(x, y, z, 0.1).get().tobytes() == plain(x, y, z, 0.1).get().tobytes()


def test_a_long_chain_is_cut_into_kernels_that_fit(simulator):
    def plain(*arrays):
        return sum(x * i for i, x in enumerate(arrays))

    arrays = [array(seed=seed) for seed in range(40)]
    assert_equal(clb.compile(plain)(*arrays), plain(*arrays))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("float(x[0])", "needs a value from the device"),
        ("print(x)", "names 'print'"),
        ("x.queue", "reads the attribute 'queue'"),
        ("global k; k = 1", "assigns to a global"),
        ("np.random.rand()", "names 'np.random.rand'"),
    ],
)
def test_describe_names_the_line_and_changes_nothing(capsys, line, reason):
    names, x = {"np": np}, clb.zeros(3, "float32")
    exec(f"def step(x):\n x += 1\n {line}", names)
    clb.compile(names["step"]).describe(x)
    assert capsys.readouterr().out.startswith(
        f"The body runs at each call. <string>:3: it {reason}"
    )
    assert_equal(x, np.zeros(3))


@dataclasses.dataclass
class Settings:
    gain: float
    generator: clb.random.Generator

    def scaled(self, x):
        return x * self.gain + self.generator.random(x.shape, "float32")


class State(typing.NamedTuple):
    x: clb.Array
    turns: int


class Mode(enum.Enum):
    FAST = 1


def test_records_modules_and_generators_are_replayed(gpu):
    def plain(state, settings, xp):
        x = sum(settings.scaled(state.x) for _ in range(state.turns))
        return State(xp.maximum(x, np.float32(math.pi)), state.turns * Mode.FAST.value)

    step, runs = counted(plain)
    ours, theirs = (Settings(2.0, clb.random.default_rng(0)) for _ in range(2))
    for _ in range(3):
        assert_equal(step(State(array(), 2), ours, clb).x, plain(State(array(), 2), theirs, clb).x)
    assert len(runs) == 1


def test_a_body_that_runs_still_gets_arrays_and_gives_numpys(device):
    @clb.compile
    def step(x, unchanged):
        x += 1
        return x, x[x > 1], isinstance(unchanged, clb.Array)

    x = np.float32([0, 1, 2])
    same, picked, is_array = step(x, np.ones(1, "float32"))
    assert (same is x, type(picked), is_array) == (True, np.ndarray, True)
    assert_equal(x, [1, 2, 3])
    assert_equal(picked, [2, 3])


def test_a_large_table_or_a_data_frame_is_not_looked_into():
    pandas = pytest.importorskip("pandas")
    for held in (np.ones(1 << 20, "float32"), pandas.DataFrame({"a": [1]})):
        step = clb.compile(lambda x, held=held: x * len(held))
        assert step(clb.ones(1, "float32")) == len(held)
        assert not step._histories.recordings


def test_threads_never_repeat_a_generators_draws():
    rng = clb.random.default_rng(0)
    step, interval = clb.compile(lambda: rng.integers(2**62, size=2)), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            draws = [*threads.map(lambda _: step(), range(400))]
    finally:
        sys.setswitchinterval(interval)
    assert step._histories.recordings
    assert len({int(each[0]) for each in draws}) == 400


def test_recordings_that_pile_up_give_way_to_the_body():
    step, x = clb.compile(lambda x, n: x * n), clb.ones(2, "float32")
    with mock.patch.object(compiled, "Traced", wraps=Traced) as recorded:
        assert [float(step(x, n)[0]) for n in range(200)] == [*range(200)]
    assert len(step._histories.recordings) == compiled._MOST_RECORDINGS
    assert recorded.call_count <= compiled._MOST_RECORDINGS + 200 // compiled._CALLS_PER_RECORDING


def test_recordings_keep_no_argument_alive_and_give_way():
    step, x = clb.compile(lambda x: x + np.ones(3, "float32")), clb.ones(3, "float32")
    step(x)
    argument = weakref.ref(x)
    del x
    gc.collect()
    assert argument() is None
    pool.available(clb.current_device(), wanted=math.inf)
    assert not step._histories.recordings


def test_threads_share_a_recording():
    step = clb.compile(lambda x, s: (x * s).sum(0) + s)
    x = array()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda s: step(x, float(s)), range(60)))
    assert len(step._histories.recordings) == 1
    for s, result in enumerate(results):
        assert_equal(result, (x.get() * s).sum(0) + s)


def test_it_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("CLBLAS_PY_COMPILE", "0")
    step = clb.compile(lambda x: x.sum())
    assert step(clb.ones(3, "float32")) == 3
    assert not step._histories.recordings
