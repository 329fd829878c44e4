"""Generated programs with views, aliasing, writes and mixed dtypes: each way of running them."""

import itertools
import random
from unittest import mock

import numpy as np
import pytest

import clblas_py as clb
from clblas_py import blas, fft
from clblas_py.graph import grouping, tape
from tests.support.forcing import tier

SIDE = 6
DTYPES = ["float32", "float16", "complex64", "int16", "bool"]
VIEWS = [
    "",
    "",
    "",
    ".T",
    "[::-1]",
    "[:, ::-1]",
    "[2]",
    "[:, 1:2]",
    "[3, 4, ...]",
    "[2, 3]",
    ".real",
]
PARTS = ["[1:]", "[:-1]", "[::-1][1:]", "[:0:-1]"]
EXPRESSIONS = [
    "{a} + {b}",
    "{a} * {b} - {c}",
    "{a} * s + {b} * (s / 3 - 1)",
    "np.maximum({a}, {b}) * 2",
    "clb.where({a} > {b}, {c}, s)",
    "np.sqrt(abs({a} * 1.5)) + {b}",
    "({a} * 1).real.astype('float16') + captured",
    "{a} - ({b} != 0).sum(0)",
    "clb.max(abs({a} * 1) + {b}) + {c}",
    "clb.concatenate([{x}{p} * s + {y}{q}, {x}[:1]])",
    "clb.roll({x}, 1, 1) * table",
    "{x}.reshape(-1)[::-1].reshape(SIDE, SIDE) + 1",
    "blend({a}.real * 1.0, {b}.real * 1.0)[1]",
    "fft.fft({x} * 0.5)",
    "fft.irfft({x} * s, SIDE, axis=0) * {a}",
    "({x}.astype('F') @ ({y} * 0.5).astype('F').T).T * s + {a}",
    "({x} != 0).astype('float32') @ ({y} != 1).astype('float32')",
    "{x}[indices]",
    "({x} * {y}.T * 1.1).sum() + {a}",
    "({x} * 0.3 + {y}[2]).sum(1) * {a}",
    "clb.var(abs({x}[::-1] * 0.7), axis=0) - clb.round({a} * 1.5, 1)",
]
WRITES = [
    "{x}[...] = like({x}, {a})",
    "{x}{p} = like({x}, {y}{q} * s)",
    "{x}[::2] = like({x}, {y}[1::2])",
    "np.multiply({x}, like({x}, {a}), out={x})",
    "np.add({x}{p}, {x}{q}, out={x}{p})",
    "{x}[2, 3] = 1",
    "e = {x}[2, 3]; {x}[...] = like({x}, {a}); {y}[1, 1] = like({y}, e * s)",
    "blas.axpy(s, like(captured, {x}), captured)",
]


@clb.elementwise
def blend(x, y):
    return x + y, x * y - x


def like(target, value):
    """With no float converted to an integer, which is undefined out of range."""
    if target.dtype.kind in "ib":
        return value != 0
    return value if target.dtype.kind == "c" else value.real


def program(seed):
    rng, names, lines = random.Random(seed), ["x0", "x1", "x2"], []
    for number in range(9):
        fields = {key: rng.choice(names[-4:]) + rng.choice(VIEWS) for key in "abc"}
        fields |= {key: rng.choice(names) for key in "xy"} | {
            key: rng.choice(PARTS) for key in "pq"
        }
        if rng.random() < 0.35:
            lines.append(rng.choice(WRITES).format(**fields))
        else:
            lines.append(f"t{number} = square({rng.choice(EXPRESSIONS).format(**fields)})")
            names.append(f"t{number}")
    body = "".join(f"    {line}\n" for line in lines)
    return f"def step(x0, x1, x2, s):\n{body}    return {names[-1]}, {rng.choice(names)}[1:]\n"


def square(x):
    return x if x.shape == (SIDE, SIDE) else x + clb.zeros((SIDE, SIDE), x.dtype)


def outcomes(source, seed, wrap):
    """The results and all memory after each of a few calls."""
    rng = np.random.default_rng(seed)

    def array(dtype, rows=SIDE):
        values = 3 * rng.standard_normal((rows, SIDE, 2)).view("complex128")[..., 0]
        return clb.asarray(
            values if dtype == "complex64" else values.real.round(2).astype(dtype), dtype
        )

    names = {
        **globals(),
        "blas": blas,
        "fft": fft,
        "captured": array("float32"),
        "indices": clb.asarray([5, 0, 0, 2, -1, 3]),
    }
    names["table"] = np.arange(SIDE, dtype="float32")
    exec(source, names)
    step, dtypes, seen = wrap(names["step"]), rng.choice(DTYPES, 2), []
    for turn, s in enumerate([0.75, -1.3, 2.5, 0.4, 0.0, -0.3]):
        first, second = array(dtypes[0], 16 + SIDE + 1), array(dtypes[1])
        rows = first[8 * (turn % 3) :]
        third = rows[1 : SIDE + 1] if seed % 3 else names["captured"] if seed % 2 else second.T
        results = step(rows[:SIDE], second, third, s)
        seen += [x.get() for x in (*results, first, second, names["captured"])]
    return seen


def cut(when):
    """A wrapper that cuts the tape at the same places in each call: where `when` is true."""

    def wrap(function):
        def step(*arguments):
            clb.flush()
            with mock.patch.object(
                tape.Tape, "_ends_before", side_effect=map(when, itertools.count())
            ):
                return function(*arguments)

        return step

    return wrap


def compiled(function):
    step = clb.compile(function)

    def replayed(*arguments):
        results = step(*arguments)
        assert step._histories.recordings
        return results

    return replayed


def check(seed):
    source = program(seed)
    try:
        with tier("unfused"):
            expected = outcomes(source, seed, cut(lambda turn: True))
    except TypeError:  # such as a difference of bools
        with pytest.raises(TypeError):
            outcomes(source, seed, clb.compile)
        return
    at_random = cut(lambda turn: random.Random(turn + 1000 * seed).random() < 0.15)
    never = cut(lambda turn: False)
    ways = [*itertools.product(["interpreted", "fused"], [at_random, never]), ("fused", compiled)]
    for name, wrap in ways:  # Steps that are cut at random each keep their own kernel.
        steps = 1 if wrap is at_random else grouping._MOST_STEPS
        with tier(name), mock.patch.object(grouping, "_MOST_STEPS", steps):
            for actual, wanted in zip(outcomes(source, seed, wrap), expected, strict=True):
                np.testing.assert_array_equal(actual, wanted, source, strict=True)


@pytest.mark.parametrize(
    "seed", [x if x < 2 else pytest.param(x, marks=pytest.mark.slow) for x in range(8)]
)
def test_a_generated_program_under_the_simulator(simulator, seed):
    check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8, 14))
def test_more_generated_programs(device, seed):
    check(seed)
