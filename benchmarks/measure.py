"""Checking and timing one case."""

import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

import clblas_py as clb
from benchmarks import peers
from clblas_py.runtime.memory import pool

TURNS = 2
ROUNDS = 3  # in a turn
ROUND_SECONDS = 0.02
REST_SECONDS = 0.2
_ONE_TURN = ("transfers", "drawn gemm shapes")  # Their calls are long, or they are many.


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
    summary: Callable[[np.ndarray], Any] = np.asarray  # what `exact` gives of that part
    on_host: bool = False  # whether the contenders get NumPy arrays, whatever the device
    in_arrays: bool = False  # whether this library gets Arrays, even on a CPU
    updates: bool = False  # whether the result is in the memory of the last operand


def _peak_bytes(call: Callable[[], Any]) -> int:
    """The most device memory that a call of ours takes, beyond its operands'."""
    allocator, allocate = clb.current_device().connect().allocator, pool.allocate
    peaks = [before := allocator.active_bytes]

    def watched(*arguments: Any) -> Any:
        buffer = allocate(*arguments)
        peaks.append(allocator.active_bytes)
        return buffer

    with mock.patch.object(pool, "allocate", watched):
        call()
    return max(peaks) - before


class _Contender:
    """One library's way of doing a case, with operands of its own."""

    def __init__(self, case: Case, name: str, peer: peers.Peer, inputs: tuple[Any, ...]) -> None:
        self._case, self._name, self._peer, self._inputs = case, name, peer, inputs
        put = clb.asarray if case.in_arrays and peer.module is clb else peer.put
        self._operands = inputs if case.on_host else [put(x) for x in inputs]
        self.call = functools.partial(case.calls[name], peer.module, *self._operands)
        self._calls = 0  # in a round
        self._last_result: Any = None

    def error(self, result: Any, exact: Any) -> float:
        case = self._case
        sample = self._peer.get(result if case.sample is None else result[case.sample])
        sample = case.summary(sample)
        error = np.linalg.norm(sample.astype(np.result_type(exact)) - exact) / np.linalg.norm(exact)
        if self._name == peers.OURS and not error <= case.tolerance:
            raise ArithmeticError(f"{case.name}: error {error:.1e} exceeds {case.tolerance:.1e}")
        return float(error)

    def _round(self, calls: int) -> float:
        call, self._last_result = self.call, None
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        self._last_result = call()
        self._peer.wait()
        return (time.perf_counter() - start) / calls

    def take_turn(self, rest: float) -> float:
        """The seconds of a call in the median round, after a rest and a warm-up round."""
        time.sleep(rest)
        if not self._calls:
            self._round(2)  # A first repeat may plan or record.
            self._calls = max(round(ROUND_SECONDS / self._round(2)), 1)
        self._round(self._calls)
        times = []
        for _ in range(ROUNDS):
            if isinstance(self._last_result, clb.Array) and not self._case.updates:
                self._last_result[...] = 0  # Its memory is reused, and must not hold the answer.
                self._peer.wait()
            times.append(self._round(self._calls))
        return statistics.median(times)

    def repeated_result(self) -> Any:
        """That of the last timed call, or of one more if they may all have added to one operand."""
        if not self._case.updates:
            return self._last_result
        self._operands[-1][:] = self._peer.put(self._inputs[-1])
        return self.call()


def measure(case: Case) -> dict[str, Any]:
    """Check each contender's first result, time them in turns, and check a repeated result."""
    inputs = case.inputs()
    exact = case.exact(*inputs)
    found = {name: peer for name in case.calls if (peer := peers.find(name))}
    contenders = {name: _Contender(case, name, peer, inputs) for name, peer in found.items()}
    results: dict[str, dict[str, Any]] = {}
    for name, each in contenders.items():
        results[name] = {"error": each.error(each.call(), exact), "version": found[name].version}
        if case.family == "growth":
            results[name]["bytes"] = _peak_bytes(each.call)

    # Heavy arithmetic leaves a GPU throttled, and OpenBLAS's idle threads spin for a while.
    needs_rest = case.unit == "GFLOP/s" or clb.current_device().kind == "cpu"
    turns = [
        {name: each.take_turn(REST_SECONDS * needs_rest) for name, each in contenders.items()}
        for _ in range(1 if case.family in _ONE_TURN else TURNS)
    ]
    for name, result in results.items():
        each = contenders[name]
        result["error"] = max(result["error"], each.error(each.repeated_result(), exact))
        result["seconds"] = min(turn[name] for turn in turns)
    keys = ("family", "name", "target", "work", "unit")
    return {key: getattr(case, key) for key in keys} | {"results": results}
