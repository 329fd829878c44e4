"""A Python kernel's indices are checked on every device, unless a launch proves them in range."""

import random
import re
import runpy

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.runtime.programs.launch import recording_sources
from tests.support.checks import ROOT, assert_equal, run_python


@clb.kernel
def put(x, places):
    x[places[clb.global_id(0)]] = 7


@pytest.fixture
def overrun(gpu):
    """Launches a kernel that writes within its view, and once beyond it."""
    whole, places = clb.zeros(6, "float32"), clb.asarray([1, 4])
    return whole, lambda **options: put.over(2, **options)(whole[:3], places)


@pytest.mark.parametrize(
    "wait",
    [lambda x: clb.synchronize(), np.asarray, lambda x: float(x[0]), print, clb.flatnonzero],
)
def test_the_next_wait_raises_once(overrun, wait):
    whole, launch = overrun
    launch()
    with pytest.raises(IndexError, match=r"index 4 .* size 3\n.*test_checks.py.*\n.*x\[places"):
        wait(whole)
    assert_equal(whole, [0, 7, 0, 0, 0, 0])


def test_a_compiled_function_does_not_wait_either(overrun):
    step = clb.compile(overrun[1])
    for _ in range(3):
        step()
        with pytest.raises(IndexError):
            clb.synchronize()


def test_a_call_that_waits_raises_by_itself(overrun):
    with pytest.raises(IndexError):
        overrun[1](checked=True)
    host = np.zeros(3, "float32")
    with pytest.raises(IndexError):
        put.over(2)(host, np.array([1, 4]))
    assert not host.any()
    clb.synchronize()


def test_checks_can_be_turned_off(overrun):
    whole, launch = overrun
    launch(checked=False)
    assert_equal(whole, [0, 7, 0, 0, 7, 0])


def test_an_error_that_nothing_reported_is_printed_at_exit(gpu, tmp_path):
    (tmp_path / "lost.py").write_text(
        "import clblas_py as clb\n"
        "@clb.kernel\n"
        "def f(x): x[3] = 1\n"
        "f.over(1)(clb.zeros(3, 'float32'))\n"
    )
    result = run_python(tmp_path / "lost.py", CLBLAS_PY_DEVICE=gpu.name)
    assert re.search(r"IndexError.*index 3 .*\n.*lost.py\", line 3", result.stderr)


def checks_left(launch, *arguments):
    with recording_sources() as sources:
        launch(*arguments)
    return len(re.findall(r"#define PY_PLACE_\d+ [1-9]", "".join(sources)))


def test_the_examples_need_no_checks(gpu):
    product = runpy.run_path(ROOT / "examples/tiled_product.py")["tiled_product"]
    a, c = clb.ones((16, 32), "float32"), clb.ones((16, 16), "float32")
    assert checks_left(product.over((16, 16), (16, 16)), a, a.T, c) == 0
    assert_equal(c, np.full((16, 16), 32))
    assert checks_left(put.over(2), c[0], clb.asarray([0, 1])) == 1


def test_a_proof_holds_only_for_its_launch(gpu):
    @clb.kernel
    def shifted(x, by):
        x[clb.global_id(0) + by] = 1

    x = clb.zeros(4, "float32")
    assert checks_left(shifted.over(3), x, 1) == checks_left(shifted.over(3), x, -4) == 0
    for size, view, by in ((4, x, 1), (3, x[:3], 1), (3, x, 2)):
        with pytest.raises(IndexError):
            shifted.over(size, checked=True)(view, by)


def generated_index(rng, depth):
    if not depth:
        return rng.choice(["i", "j", "k", "n", "len(x)", "clb.local_id(0)", "1", "2", "-3"])
    a, b = generated_index(rng, depth - 1), generated_index(rng, rng.randrange(depth))
    return rng.choice(
        [f"({a} {op} {b})" for op in "+-*"]
        + [f"({a} {op} {rng.choice(['3', 'len(x)'])})" for op in ("//", "%", "&")]
        + [f"min({a}, {b})", f"max({a}, {b})", f"(-{a})"]
    )


@pytest.mark.parametrize("seed", range(30))
def test_generated_kernels_raise_just_where_python_does(gpu, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    start, stop, first, second = (generated_index(rng, depth) for depth in (1, 1, 2, 1))
    (tmp_path / "f.py").write_text(
        f"import clblas_py as clb\n"
        f"def f(x, n, out):\n"
        f"    i = j = k = clb.global_id(0)\n"
        f"    for k in range({start}, {stop}, {rng.choice([1, -1, 2, -3])}):\n"
        f"        out[i] += x[{first}]\n"
        f"        if {rng.choice(['False', 'False', 'k > 1'])}:\n"
        f"            j = {second}\n"
        f"    out[i] += x[{rng.choice(['i', 'j', 'k'])}]\n"
    )
    function = runpy.run_path(tmp_path / "f.py")["f"]
    launch = clb.kernel(function).over(4, 2, checked=True)
    for length, n in ((4, 2), (5, -1), (9, 3), (30, 0)):
        x, expected, out = np.arange(length), np.zeros(4, int), np.zeros(4, int)
        try:
            for item in range(4):
                with monkeypatch.context() as patch:
                    patch.setattr(clb, "global_id", lambda _, item=item: item)
                    patch.setattr(clb, "local_id", lambda _, item=item: item % 2)
                    function(x, n, expected)
        except IndexError:
            expected = None
        if expected is None:
            with pytest.raises(IndexError):
                launch(x, n, out)
        else:
            launch(x, n, out)
            assert_equal(out, expected)
