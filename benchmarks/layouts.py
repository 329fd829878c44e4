"""Single calls on large arrays in everyday layouts, beside torch; and chains on a CPU."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

# After a bar comes torch's way, where that differs. `x` and `y` are matrices, `t` has the shape of
# their transpose, and `v` is a vector. `p` and `q` are points, and `b` is an image of bytes.
# `i` indexes all of `v`, `r` the rows of `x`, and `k` 1000 bins.
CALLS = """
    x[1:, 1:] + x[:-1, :-1]
    x[:, 1:] - x[:, :-1]
    x[::2, ::2] * 2
    x[::-1] + y | xp.flip(x, [0]) + y
    x[:, ::-1].copy() | xp.flip(x, [1])
    x + x[0]
    x * x[:, :1]
    x[:, :1] * x[0]
    x + t.T
    t.T.copy() | t.T.contiguous()
    xp.where(x > 0, x, y)
    xp.clip(x, -1, 1)
    x.astype("float64") | x.double()
    xp.round(x, 2) | xp.round(x, decimals=2)
    xp.nan_to_num(x)
    xp.diff(x, axis=0)
    p - p[0]
    p[:, 0] + p[:, 2]
    p * q[:, :1]
    p.sum(1)
    p.sum(0)
    xp.linalg.norm(p, axis=1)
    xp.linalg.cross(p, q)
    xp.einsum("ij,ij->i", p, q)
    xp.einsum("ij,ik->jk", p, q)
    p @ q[:3]
    b + b
    b > 100
    b[:, :, 0] // 2
    b.astype("float32") | b.float()
    b.sum(2, dtype="int64") | b.sum(2)
    b.max()
    b.transpose(2, 0, 1).copy() | b.permute(2, 0, 1).contiguous()
    x.sum()
    x.sum(0)
    x.sum(1)
    x[1:-1, 1:-1].sum()
    xp.amax(x, 0)
    xp.amax(x, 1)
    x.argmax(0)
    x.argmax(1)
    x.mean(0)
    x.var(0) | x.var(0, correction=0)
    x.std(1) | x.std(1, correction=0)
    (x > 3).any(1)
    xp.count_nonzero(x)
    xp.cumsum(x, 0)
    xp.cumsum(x, 1)
    xp.cumsum(p, 1)
    v[i]
    x[r]
    x[:, r[:999] // 2]
    p[k]
    v[v > 1]
    scattered(xp.zeros_like(v), i, v[i])
    xp.concatenate([x, y])
    xp.concatenate([x, y], 1)
    xp.stack([x, y], 2)
    xp.roll(x, 5, 1)
    xp.tile(p[:9999], (999, 1))
    xp.tril(x)
    xp.outer(x[:, 0], x[0])
    xp.bincount(k)
    xp.bincount(k, v)
    xp.histogram(v, 512, (-4, 4))[0] | xp.histc(v, 512, -4, 4)
    xp.unique(k)
"""

CHAINS = """
    0.2 * (d[1:-1, 1:-1] + d[:-2, 1:-1] + d[2:, 1:-1] + d[1:-1, :-2] + d[1:-1, 2:])
    ((d - e) ** 2 + 3 * d).sum()
"""

_ROWS, _COLUMNS = np.random.default_rng(0).integers(5000, 6500, 2).tolist()
_SIZE = _ROWS * _COLUMNS


def _integers(limit: int, shape: Any, dtype: str = "int64") -> np.ndarray:
    return np.random.default_rng(limit).integers(limit, size=shape, dtype=dtype)


_OPERANDS: dict[str, Callable[[], np.ndarray]] = {
    "x": lambda: random((_ROWS, _COLUMNS)),
    "y": lambda: random((_ROWS, _COLUMNS), seed=1),
    "t": lambda: random((_COLUMNS, _ROWS), seed=2),
    "v": lambda: random((_SIZE,)),
    "p": lambda: random((_SIZE // 3, 3)),
    "q": lambda: random((_SIZE // 3, 3), seed=1),
    "b": lambda: _integers(256, (_ROWS, _COLUMNS, 3), "uint8"),
    "i": lambda: _integers(_SIZE, _SIZE // 4),
    "r": lambda: _integers(_ROWS, _ROWS),
    "k": lambda: _integers(1000, _SIZE),
    "d": lambda: wide(random((1415, 1415))),
    "e": lambda: wide(random((1415, 1415), seed=1)),
}


@functools.cache
def _operand(name: str) -> np.ndarray:
    return _OPERANDS[name]()


def _scattered(target: Any, indices: Any, values: Any) -> Any:
    target[indices] = values
    return target


def _moments(draws: np.ndarray) -> np.ndarray:
    """Streams differ, so these are compared. The logarithm tames heavy tails."""
    tamed = np.log1p(abs(draws.astype(float)))
    return np.array([tamed.mean(), tamed.std()])


def _case(family: str, line: str, peer: str, target: float | None) -> Case:
    ours, _, theirs = line.strip().partition(" | ")
    names = sorted(_OPERANDS.keys() & compile(ours, "", "eval").co_names)

    def function(code: str) -> Any:
        return eval(f"lambda xp, {', '.join(names)}: {code}", {"scattered": _scattered})

    def exact(*operands: np.ndarray) -> Any:
        widens = not re.search("round|histogram2d|unwrap", ours)  # Ties depend on the precision.
        result = function(ours)(
            np, *(wide(x) if widens and x.dtype.kind == "f" else x for x in operands)
        )
        return summary(np.asarray(result if sample is None else result[sample], float))

    sample = None if ours.endswith(("sum()", "max()", "nonzero(x)")) else slice(None, None, 61)
    is_random = ".random." in ours
    summary = _moments if is_random else np.asarray
    return Case(
        family=family,
        name=ours,
        target=target,
        work=1,
        unit="ms",
        inputs=lambda: tuple(map(_operand, names)),
        exact=exact,
        tolerance=8 * (_SIZE / 61) ** -0.5 if is_random else EPSILON * _SIZE**0.25,
        calls={OURS: function(ours), peer: function(theirs or ours)},
        sample=sample,
        summary=summary,
        in_arrays=True,
    )


def _other_functions() -> Iterator[Case]:
    """The files have a call on each line, and after a bar CuPy's nearest if it lacks that."""
    for path in sorted(Path(__file__).with_name("calls").glob("*.txt")):
        for line in filter(None, path.read_text("utf-8").splitlines()):
            yield _case("other functions", line, "CuPy", 0.7)


def _sizes() -> Iterator[Case]:
    """The stencil at several sizes, to show from which it beats NumPy."""
    stencil = _case("sizes", CHAINS.strip().splitlines()[0], "NumPy", None)
    for side in (32, 64, 128, 256, 512, 1024):
        inputs = functools.partial(lambda n: (wide(random((n, n))),), side)
        yield replace(stencil, name=f"float64 stencil on {side} x {side}", inputs=inputs)


def gpu_cases() -> Iterator[Case]:
    yield from (_case("layouts", line, "torch", 0.7) for line in CALLS.strip().splitlines())
    yield from _other_functions()
    yield from _sizes()


def cpu_cases() -> Iterator[Case]:
    yield from (_case("chains", line, "NumPy", 5) for line in CHAINS.strip().splitlines())
    yield from _sizes()
