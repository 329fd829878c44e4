"""Ordinary NumPy programs with only the module swapped, beside CuPy or NumPy.

A program is a file with a function `run(np, scale)`, which gives its results by name.
"""

import runpy
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.report import Record

OWN = Path(__file__).with_name("ordinary")
_GPU_SCALES = {"microscope": 64, "plasma": 48, "portfolio": 64, "navier": 64, "kalman": 12}
_MOST_RUNS, _ENOUGH_SECONDS = 5, 1.5  # The first run builds, and the second fuses.


def difference(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """The largest of the results' relative norms."""
    pairs = ((np.asarray(ours[name]), np.asarray(value)) for name, value in theirs.items())
    return max(float(np.linalg.norm(1.0 * a - b) / (np.linalg.norm(b) or 1)) for a, b in pairs)


class _CuPy:
    """CuPy, with the nearest equivalents of what it lacks or takes only as its own arrays."""

    def __init__(self, cupy: Any) -> None:
        import torch

        def maximum(*operands: Any) -> Any:
            return cupy.maximum(*operands)

        def running_maximum(x: Any) -> Any:
            """torch's scan is quick only along the last axis."""
            rows = torch.from_dlpack(cupy.ascontiguousarray(x.T))
            return cupy.from_dlpack(torch.cummax(rows, -1).values).T

        vars(self).update(vars(cupy), maximum=maximum)
        vars(maximum).update(accumulate=running_maximum)
        self.block = lambda rows: cupy.vstack([cupy.hstack(row) for row in rows])
        self.interp = lambda *arrays: cupy.interp(
            *map(cupy.ascontiguousarray, map(cupy.asarray, arrays))
        )
        self.select = lambda masks, values, default: cupy.select(
            masks, [*map(cupy.asarray, values)], default
        )


def _run(path: Path, peer: peers.Peer, scale: int) -> tuple[float, dict[str, Any]]:
    run, times = runpy.run_path(str(path))["run"], list[float]()
    module = _CuPy(peer.module) if peer.module.__name__ == "cupy" else peer.module
    while len(times) < _MOST_RUNS and (len(times) < 3 or min(times) < _ENOUGH_SECONDS):
        start = time.perf_counter()
        results = run(module, scale)
        peer.wait()
        times.append(time.perf_counter() - start)
    on_host = {name: peer.get(peer.module.asarray(value)) for name, value in results.items()}
    return min(times[1:]), on_host


def measure(path: Path) -> Record:
    """The peer's results are the reference."""
    on_gpu = peers.find("CuPy") is not None
    scale, results, outcomes = _GPU_SCALES.get(path.stem, 16) if on_gpu else 4, {}, []
    for name in (peers.OURS, "CuPy" if on_gpu else "NumPy"):
        peer = peers.find(name)
        assert peer
        seconds, outcome = _run(path, peer, scale)
        results[name] = {"error": 0.0, "version": peer.version, "seconds": seconds}
        outcomes.append(outcome)
    results[peers.OURS]["error"] = error = difference(*outcomes)
    if not error <= np.finfo(float).eps ** 0.5:
        raise ArithmeticError(f"{path.stem}: the results differ from the peer's by {error:.1e}")
    peers.release_memory()
    return {"target": 1.8 if on_gpu else None, "work": 1, "unit": "ms", "results": results}
