"""Calls on 64 x 64 arrays, whose time is all Python's and the driver's."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import clblas_py as clb
from benchmarks.data import EPSILON, random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

SIDE = 64
_SCALES = itertools.cycle(1 + i * 1e-14 for i in range(100_000))  # All round to 1 in float32.


def _add_in_place(xp: Any, v: Any, y: Any, x: Any) -> Any:
    x += y
    return x


def _assign(xp: Any, v: Any, y: Any, x: Any) -> Any:
    x[1:] = 0
    return x


# Each is the same code for this library, for CuPy, and for NumPy, which gives the exact result.
_CALLS: dict[str, Callable[..., Any]] = {
    "x + y": lambda xp, v, y, x: x + y,
    "x * s, with a new s": lambda xp, v, y, x: x * next(_SCALES),
    "exp(x)": lambda xp, v, y, x: (np if xp is clb else xp).exp(x),
    "x += y": _add_in_place,
    "x.sum()": lambda xp, v, y, x: x.sum(),
    "x.sum(axis=0)": lambda xp, v, y, x: x.sum(axis=0),
    "float(x.sum())": lambda xp, v, y, x: float(x.sum()),
    "x[1:, ::2]": lambda xp, v, y, x: x[1:, ::2],
    "x[1:] = 0": _assign,
    "where(x > 1, x, 0)": lambda xp, v, y, x: xp.where(x > 1, x, 0),
    "x @ x": lambda xp, v, y, x: x @ x,
    "x @ v": lambda xp, v, y, x: x @ v,
    "rfft2(x)": lambda xp, v, y, x: xp.fft.rfft2(x),
}


def _case(name: str) -> Case:
    call = _CALLS[name]
    return Case(
        family="small calls",
        name=f"{name} on {SIDE} x {SIDE}",
        target=0.7,
        work=1e-3,
        unit="thousand calls/s",
        inputs=lambda: (random((SIDE,)), random((SIDE, SIDE), seed=1), abs(random((SIDE, SIDE)))),
        exact=lambda *inputs: np.asarray(call(np, *map(wide, inputs))),
        tolerance=EPSILON * SIDE**0.5,
        calls={OURS: call, "CuPy": call},
        updates=name in ("x += y", "x[1:] = 0", "x[1:, ::2]"),
    )


def gpu_cases() -> Iterator[Case]:
    yield from map(_case, _CALLS)
