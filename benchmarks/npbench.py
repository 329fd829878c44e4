"""Kernels of NPBench (spcl/npbench) with only the import swapped, beside CuPy or NumPy."""

import json
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np

from benchmarks import peers
from benchmarks.measure import DEFAULT_BUILD_SECONDS, with_tiers
from benchmarks.report import Record
from clblas_py.runtime.programs import builder

# On a GPU, those of the preset L are bound by memory or arithmetic, and those of S by Python.
_LARGE = """arc_distance atax azimint_hist azimint_naive bicg cavity_flow compute doitgen fdtd_2d
    gemm gemver gesummv hdiff heat_3d jacobi_1d jacobi_2d k2mm k3mm mvt softmax"""
_SMALL = """adi cholesky contour_integral conv2d_bias correlation covariance crc16 deriche durbin
    go_fast gramschmidt lenet lu ludcmp mandelbrot1 nussinov resnet seidel_2d spmv symm syr2k syrk
    trisolv trmm"""
FAMILIES = {"NPBench kernels": _LARGE.split(), "small NPBench kernels": _SMALL.split()}
_WARM_UPS, _WARM_UP_SECONDS, _RUNS = 2, 0.3, 2
_BUILD_SECONDS = 0.005  # It shortens the warm-up of large kernels.


def _description(root: Path, name: str) -> Record:
    return json.loads((root / "bench_info" / f"{name}.json").read_text())["benchmark"]


def _function(root: Path, about: Record, suffix: str, name: str) -> Callable[..., Any]:
    path = (
        root / "npbench/benchmarks" / about["relative_path"] / f"{about['module_name']}{suffix}.py"
    )
    return runpy.run_path(str(path))[name]


def arguments(root: Path, name: str, preset: str) -> dict[str, Any]:
    about = _description(root, name)
    values = dict(about["parameters"][preset])
    if start := about.get("init"):
        made = _function(root, about, "", start["func_name"])(*map(values.get, start["input_args"]))
        values |= zip(start["output_args"], made if type(made) is tuple else [made], strict=True)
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
        builder.wait()
    results = [*(result if isinstance(result, tuple) else [result]), *fresh.values()]
    kept = (peer.module.asarray(x) for x in results if x is not None)
    samples = (x.reshape(-1)[:: 1 + x.size // 100_000] for x in kept)
    return min(times[-_RUNS:]), [*map(peer.get, samples)]


def measure(root: Path, name: str) -> Record:
    """A CPU runs only the preset S. The peer's results are the reference."""
    on_gpu = peers.find("CuPy") is not None
    other = "CuPy" if on_gpu else "NumPy"
    is_large = name in _LARGE.split()
    given, results, samples = arguments(root, name, "L" if on_gpu and is_large else "S"), {}, []
    for contender in (peers.OURS, other):
        peer = peers.find(contender)
        assert peer
        with with_tiers(_BUILD_SECONDS if is_large else DEFAULT_BUILD_SECONDS):
            seconds, sample = _run(root, name, peer, given)
        results[contender] = {"error": 0.0, "version": peer.version, "seconds": seconds}
        samples.append(sample)
    if on_gpu and not is_large:  # CuPy contracts products, which `mandelbrot1` amplifies.
        samples[1] = _run(root, name, cast("peers.Peer", peers.find("NumPy")), given)[1]
    for ours, theirs in zip(*samples, strict=True):
        error = float(np.linalg.norm(ours - 1.0 * theirs) / (np.linalg.norm(theirs) or 1))
        if not error <= np.finfo(np.result_type(theirs, np.float32)).eps ** 0.5:
            raise ArithmeticError(f"{name}: the results differ from the reference by {error:.1e}")
        results[peers.OURS]["error"] = max(error, results[peers.OURS]["error"])
    peers.release_memory()
    return {
        "target": (0.85 if is_large else 0.9) if on_gpu else None,
        "work": 1,
        "unit": "ms",
        "results": results,
    }
