"""Kernels of NPBench (spcl/npbench) with only the import swapped, beside CuPy or NumPy."""

import json
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks import peers
from benchmarks.report import Record
from clblas_py.graph import tape

_NAMES = """arc_distance atax azimint_hist azimint_naive bicg cavity_flow compute doitgen fdtd_2d
    gemm gemver gesummv hdiff heat_3d jacobi_1d jacobi_2d k2mm k3mm mvt softmax"""
NAMES = _NAMES.split()
_WARM_UPS, _WARM_UP_SECONDS, _RUNS = 3, 0.3, 3
_BUILD_SECONDS = 0.005


def _description(root: Path, name: str) -> Record:
    return json.loads((root / "bench_info" / f"{name}.json").read_text())["benchmark"]


def _function(root: Path, about: Record, suffix: str, name: str) -> Callable[..., Any]:
    path = (
        root / "npbench/benchmarks" / about["relative_path"] / f"{about['module_name']}{suffix}.py"
    )
    return runpy.run_path(str(path))[name]


def arguments(root: Path, name: str, preset: str) -> dict[str, Any]:
    about = _description(root, name)
    values, start = dict(about["parameters"][preset]), about["init"]
    made = _function(root, about, "", start["func_name"])(*map(values.get, start["input_args"]))
    values |= zip(start["output_args"], made if isinstance(made, tuple) else [made], strict=True)
    return {each: values[each] for each in about["input_args"]}


def _run(root: Path, name: str, peer: peers.Peer, given: Record) -> tuple[float, list[Any]]:
    """The best time on fresh operands, and a sample of all arrays after the last run."""
    about = _description(root, name)
    kernel = _function(root, about, "_numpy", about["func_name"])
    kernel.__globals__["np"] = peer.module
    arrays = {key: peer.module.asarray(x) for key, x in given.items() if isinstance(x, np.ndarray)}
    times: list[float] = []
    while len(times) < _WARM_UPS + _RUNS or sum(times[_WARM_UPS:]) < _WARM_UP_SECONDS:
        fresh = {key: x.copy() for key, x in arrays.items()}
        peer.wait()
        start = time.perf_counter()
        result = kernel(*(given | fresh).values())
        peer.wait()
        times.append(time.perf_counter() - start)
    results = [*(result if isinstance(result, tuple) else [result]), *fresh.values()]
    samples = (x.reshape(-1)[:: 1 + x.size // 100_000] for x in results if x is not None)
    return min(times[-_RUNS:]), [*map(peer.get, samples)]


def measure(root: Path, name: str) -> Record:
    """A GPU runs the preset L, and a CPU the preset S. The peer's results are the reference."""
    on_gpu = peers.find("CuPy") is not None
    other = "CuPy" if on_gpu else "NumPy"
    given, results, samples = arguments(root, name, "L" if on_gpu else "S"), {}, []
    for contender in (peers.OURS, other):
        peer = peers.find(contender)
        assert peer
        # A program's tapes that never recur are not worth a plan, even to shorten the warm-up.
        with mock.patch.object(tape, "BUILD_SECONDS", _BUILD_SECONDS):
            seconds, sample = _run(root, name, peer, given)
        results[contender] = {"error": 0.0, "version": peer.version, "seconds": seconds}
        samples.append(sample)
    for ours, theirs in zip(*samples, strict=True):
        error = float(np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) or 1))
        if not error <= np.finfo(np.result_type(theirs, np.float32)).eps ** 0.5:
            raise ArithmeticError(f"{name}: the results differ from {other}'s by {error:.1e}")
        results[peers.OURS]["error"] = max(error, results[peers.OURS]["error"])
    peers.release_memory()
    return {"target": 0.85 if on_gpu else None, "work": 1, "unit": "ms", "results": results}
