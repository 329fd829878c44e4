"""Small calls in a loop whose shapes never repeat, with the slicing included."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.data import random
from benchmarks.measure import DEFAULT_BUILD_SECONDS, with_tiers
from benchmarks.report import Record

CALLS = [
    *("x[:n] + y[:n]", "x[:n] * 1.5", "xp.exp(x[:n])", "xp.where(b[:n], x[:n], 0)"),
    *("x[:n] @ y[:n]", "m[:n] @ y[:3]", "x[:n].sum()", "m[:n].max(axis=1)", "x[n] * y[n]"),
    *("xp.outer(x[:n], y[:3])", "xp.zeros(n)"),
]
_LONGEST, _WARM_UPS, _ROUNDS = 4000, 3, 5
_SHAPES = [(_LONGEST + 4,), (_LONGEST + 4,), (_LONGEST + 4, 3)]
_BATCH = 50  # So many results are held until they have been queued, so that none is dropped.


def _seconds(peer: peers.Peer, call: Callable[[int], Any], lengths: list[int]) -> tuple[float, Any]:
    peer.wait()
    start = time.perf_counter()
    for first in range(0, len(lengths), _BATCH):
        results = [*map(call, lengths[first : first + _BATCH])]
        if peer.flush:
            peer.flush()
    peer.wait()
    return (time.perf_counter() - start) / len(lengths), results[-1]


def measure(code: str) -> Record:
    x, y, m = (abs(random(shape, "float64", seed)) for seed, shape in enumerate(_SHAPES))
    data, results = {"x": x, "y": y, "m": m, "b": x > 0.5}, {}
    rounds = (
        np.random.default_rng(0)
        .permutation(range(4, _LONGEST + 4))
        .reshape(_WARM_UPS + _ROUNDS, -1)
    )
    for name in (peers.OURS, "CuPy" if peers.find("CuPy") else "NumPy"):
        peer = peers.find(name)
        assert peer
        names = {key: peer.module.asarray(value) for key, value in data.items()}
        call = eval(f"lambda n: {code}", names | {"xp": peer.module})
        with with_tiers(DEFAULT_BUILD_SECONDS):
            times, last = zip(*(_seconds(peer, call, x) for x in rounds.tolist()), strict=True)
        exact = eval(code, data | {"xp": np, "n": rounds[-1, -1]})
        error = float(np.linalg.norm(peer.get(last[-1]) - exact) / (np.linalg.norm(exact) or 1))
        if not error <= np.finfo(float).eps * _LONGEST**0.5:
            raise ArithmeticError(f"{code}: the error of {name} is {error:.1e}")
        seconds = statistics.median(times[_WARM_UPS:])
        results[name] = {"error": error, "version": peer.version, "seconds": seconds}
    target = 1.0 if "CuPy" in results else None
    return {"target": target, "work": 1e-3, "unit": "thousand calls/s", "results": results}
