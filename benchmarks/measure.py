"""Checking and timing one case."""

import contextlib
import functools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import numpy as np

import clblas_py as clb
from benchmarks import peers
from clblas_py.graph import tiers
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.program import forget_plans

DEFAULT_BUILD_SECONDS = tiers.BUILD_SECONDS
TURNS = 2
ROUNDS = 3  # in a turn
ROUND_SECONDS = 0.02
REST_SECONDS = 0.2
LONG_SECONDS = 0.1  # With `few_calls`, a call that takes longer is a whole turn.
SLOW_SECONDS = 1.0  # With `few_calls`, a peer that takes longer has no second turn.
_HEAVY = ("linalg", "linalg programs", "float64 solves", "portable linalg")
_ONE_TURN = ("transfers", "drawn")  # Their calls are long, or they are many.


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    target: float | None  # the speed sought, as a multiple of the first peer's
    work: float  # in the unit's numerator: 1e9 bytes for GB/s
    unit: str
    inputs: Callable[[], tuple[np.ndarray, ...]]
    tolerance: float
    calls: dict[str, Callable[..., Any]]  # each takes its peer's module and the inputs
    exact: Callable[..., Any] | None = None  # from the inputs: part of the result, more precisely
    sample: Any = None  # the index of that part
    summary: Callable[[np.ndarray], Any] = np.asarray  # what `exact` gives of that part
    # In place of `exact`: the error, from the peer's `get`, the result and the inputs.
    residual: Callable[..., float] | None = None
    # It makes what the calls take of the peer's module and the inputs, and isn't timed.
    prepare: Callable[..., tuple[Any, ...]] | None = None
    on_host: bool = False  # whether the contenders get NumPy arrays, whatever the device
    in_arrays: bool = False  # whether this library gets Arrays, even on a CPU
    updates: bool = False  # whether the result is in the memory of the last operand
    fastest_first: bool = False  # whether the target refers to the fastest peer
    few_calls: bool = False  # whether one long call is enough for a turn
    nvidia_sm: int | None = None  # NVIDIA's features after this version are off; 0 for all of them


@contextlib.contextmanager
def with_tiers(build_seconds: float) -> Iterator[None]:
    """Work is interpreted until it has cost that much."""
    clb.flush()
    forget_plans()
    with mock.patch.object(tiers, "BUILD_SECONDS", build_seconds):
        yield
    forget_plans()


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def _peak_bytes(call: Callable[[], Any]) -> int:
    """The most device memory that a call of ours takes, beyond its operands'."""
    allocator, take = clb.current_device().connect().allocator, pool.take
    peaks = [before := allocator.active_bytes]

    def watched(*arguments: Any) -> Any:
        buffer = take(*arguments)
        peaks.append(allocator.active_bytes)
        return buffer

    with mock.patch.object(pool, "take", watched):
        _held = call()  # Work whose result is dropped would never run.
        clb.flush()
    return max(peaks) - before


class _Contender:
    """One library's way of doing a case, with operands of its own."""

    def __init__(self, case: Case, name: str, peer: peers.Peer, inputs: tuple[Any, ...]) -> None:
        self._case, self._name, self._peer, self._inputs = case, name, peer, inputs
        put = clb.asarray if case.in_arrays and peer.module is clb else peer.put
        self._operands = inputs if case.on_host else [put(x) for x in inputs]
        if case.prepare:
            self._operands = [*case.prepare(peer.module, *self._operands)]
        self.call = functools.partial(case.calls[name], peer.module, *self._operands)
        self._calls = 0  # in a round
        self._last_result: Any = None

    def error(self, result: Any, exact: Any) -> float:
        case = self._case
        if case.residual:
            error = case.residual(self._peer.get, result, *self._inputs)
        else:
            sample = self._peer.get(result if case.sample is None else result[case.sample])
            sample = case.summary(sample).astype(np.result_type(exact))
            error = np.linalg.norm(sample - exact) / np.linalg.norm(exact)
        if self._name == peers.OURS and not error <= case.tolerance:
            raise ArithmeticError(f"{case.name}: error {error:.1e} exceeds {case.tolerance:.1e}")
        return float(error)

    def _round(self, calls: int) -> float:
        call, self._last_result = self.call, None
        flush, start = self._peer.flush, time.perf_counter()
        for _ in range(calls - 1):
            result = call()
            if flush:  # The result is still held, so its work can't be dropped.
                flush()
            del result
        self._last_result = call()
        self._peer.wait()
        return (time.perf_counter() - start) / calls

    def _erase_result(self) -> None:
        """Its memory is reused, and must not hold the answer."""
        result = None if self._case.updates else self._last_result
        for part in result if isinstance(result, tuple) else (result,):
            if isinstance(part, clb.Array):
                elementwise.fill(part._view, 0)  # A scalar can't be assigned to.
                self._peer.wait()

    def warm_up(self) -> None:
        """The first repeats record the call, fuse it, and have PoCL compile what was fused."""
        self._round(3)

    def take_turn(self, rest: float) -> float:
        """The seconds of a call in the median round, after a rest and a warm-up round."""
        time.sleep(rest)
        if not self._calls:
            self._erase_result()
            if self._case.few_calls and (seconds := self._round(1)) > LONG_SECONDS:
                return seconds
            self.warm_up()
            self._calls = max(round(ROUND_SECONDS / self._round(2)), 1)
        self._round(self._calls)
        times = []
        for _ in range(ROUNDS):
            self._erase_result()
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
    device = clb.current_device()
    with clb.use_device(device if case.nvidia_sm is None else _older(device, case.nvidia_sm)):
        return _measure(case)


@functools.cache
def _older(device: clb.Device, nvidia_sm: int) -> clb.Device:
    """With 0, it runs what other makers' GPUs do. The tuning of NVIDIA's kernels goes too."""
    nvidia_sm = min(nvidia_sm, device.specs.nvidia_sm)
    return clb.Device(device.handle, replace(device.specs, nvidia_sm=nvidia_sm, winners=()))


def _measure(case: Case) -> dict[str, Any]:
    inputs = case.inputs()
    exact = case.exact(*inputs) if case.exact else None
    contenders, results, failed_peers = {}, {}, {}
    for name in case.calls:
        try:
            if not (peer := peers.find(name)):
                continue
            each = _Contender(case, name, peer, inputs)
            results[name] = {"error": each.error(each.call(), exact), "version": peer.version}
        except Exception as error:
            if name == peers.OURS:
                raise
            failed_peers[name] = describe(error)
            continue
        contenders[name] = each
        if case.few_calls and name == peers.OURS:
            each.warm_up()  # Otherwise a call that builds would count as a long one.
        if case.family == "growth":
            results[name]["bytes"] = _peak_bytes(each.call)

    # Heavy arithmetic leaves a GPU throttled, and OpenBLAS's idle threads spin for a while.
    is_heavy = case.unit == "GFLOP/s" or case.family in _HEAVY
    rest = REST_SECONDS * (is_heavy or clb.current_device().kind == "cpu")
    turns: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 if case.family.startswith(_ONE_TURN) else TURNS):
        for name, times in turns.items():
            is_slow = case.few_calls and max(times, default=0) > SLOW_SECONDS
            if name == peers.OURS or not is_slow:
                times.append(contenders[name].take_turn(rest))
    for name, result in results.items():
        each = contenders[name]
        result["error"] = max(result["error"], each.error(each.repeated_result(), exact))
        result["seconds"] = min(turns[name])
    if case.fastest_first:
        order = sorted(results, key=lambda name: (name != peers.OURS, results[name]["seconds"]))
        results = {name: results[name] for name in order}
    record = {key: getattr(case, key) for key in ("family", "name", "target", "work", "unit")}
    return record | {"results": results} | ({"failed peers": failed_peers} if failed_peers else {})
