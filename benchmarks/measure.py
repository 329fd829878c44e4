"""Checking and timing one case."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

import clblas_py as clb
from benchmarks import peers
from clblas_py.runtime import memory

ROUNDS = 7
ROUND_SECONDS = 0.02


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    target: float | None  # the speed sought, as a multiple of the first peer's
    work: float  # in the unit's numerator: 1e9 bytes for GB/s
    unit: str
    inputs: Callable[[], tuple[np.ndarray, ...]]
    exact: Callable[..., Any]  # from the inputs: the sampled part of the result, more precisely
    tolerance: float
    calls: dict[str, Callable[..., Any]]  # each takes its peer's module and the inputs
    sample: Any = None  # the index of that part
    on_host: bool = False  # whether the contenders get NumPy arrays, whatever the device


def _peak_bytes(call: Callable[[], Any]) -> int:
    """The most device memory that a call of ours takes, beyond its operands'."""
    pool, allocate = clb.current_device().connect().pool, memory.allocate
    peaks = [before := pool.active_bytes]

    def watched(*arguments: Any) -> Any:
        buffer = allocate(*arguments)
        peaks.append(pool.active_bytes)
        return buffer

    with mock.patch.object(memory, "allocate", watched):
        call()
    return max(peaks) - before


def _seconds_a_call(call: Callable[[], Any], wait: Callable[[], object], calls: int) -> float:
    if clb.current_device().kind == "cpu":
        time.sleep(0.15)  # OpenBLAS's idle threads spin for a while, on the next contender's cores
    call()  # takes the device over from the previous contender
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - start) / calls


def measure(case: Case) -> dict[str, Any]:
    """Check each contender's result, then time them in alternating rounds."""
    inputs = case.inputs()
    exact = case.exact(*inputs)
    results: dict[str, dict[str, Any]] = {}
    timers = {}
    for name, function in case.calls.items():
        if (peer := peers.find(name)) is None:
            continue
        operands = inputs if case.on_host else [peer.put(x) for x in inputs]

        def call(function: Any = function, peer: Any = peer, operands: Any = operands) -> Any:
            return function(peer.module, *operands)

        result = call() if case.sample is None else call()[case.sample]
        error = float(
            np.linalg.norm(peer.get(result).astype(np.result_type(exact)) - exact)
            / np.linalg.norm(exact)
        )
        if name == peers.OURS and not error <= case.tolerance:
            raise ArithmeticError(f"{case.name}: error {error:.1e} exceeds {case.tolerance:.1e}")
        results[name] = {"error": error, "version": peer.version}
        if case.family == "growth":
            results[name]["bytes"] = _peak_bytes(call)
        calls = max(round(ROUND_SECONDS / _seconds_a_call(call, peer.wait, 2)), 1)
        timers[name] = (call, peer.wait, calls)

    count = 3 if case.family == "transfers" else ROUNDS  # whose calls each outlast many rounds
    rounds = [{name: _seconds_a_call(*timers[name]) for name in timers} for _ in range(count)]
    for name, result in results.items():
        result["seconds"] = statistics.median(times[name] for times in rounds)
    keys = ("family", "name", "target", "work", "unit")
    return {key: getattr(case, key) for key in keys} | {"results": results}
