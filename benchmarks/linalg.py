"""The cases of solvers and decompositions, and a Gaussian process that is built on them."""

import functools
import importlib
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from benchmarks.data import random, wide
from benchmarks.measure import Case
from benchmarks.peers import OURS

SAMPLES = 8  # A residual is taken on this many rows of a matrix, or matrices of a stack.
NOISE = 0.1  # the variance of the Gaussian process's observations
_EIGH_BATCH = 20000  # cuSOLVER's workspace grows with the stack, until it refuses the call.

Get = Callable[[Any], np.ndarray]

# Each routine as torch does it fastest: the `_ex` forms don't wait to look for errors.
ON_TORCH: dict[str, Callable[..., Any]] = {
    "cholesky": lambda torch, a: torch.linalg.cholesky_ex(a)[0],
    "solve": lambda torch, a, b: torch.linalg.solve_ex(a, b)[0],
    "inv": lambda torch, a: torch.linalg.inv_ex(a)[0],
    "qr": lambda torch, a: torch.linalg.qr(a),
    "eigh": lambda torch, a: torch.linalg.eigh(a),
    "eigvalsh": lambda torch, a: torch.linalg.eigvalsh(a),
    "svd": lambda torch, a: torch.linalg.svd(a, driver="gesvd" if a.ndim == 2 else None),
    "svdvals": lambda torch, a: torch.linalg.svdvals(a, driver="gesvd"),
    "lstsq": lambda torch, a, b: torch.linalg.lstsq(a, b),
}


def on_xp(name: str) -> Callable[..., Any]:
    """The routine, for a module with NumPy's names."""
    return lambda xp, *operands: getattr(xp.linalg, name)(*operands)


def _eigh_in_parts(xp: Any, a: Any) -> tuple[Any, ...]:
    parts = [xp.linalg.eigh(a[i : i + _EIGH_BATCH]) for i in range(0, len(a), _EIGH_BATCH)]
    return tuple(xp.concatenate(each) for each in zip(*parts, strict=True))


def _symmetric(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """G + G^T for a Gaussian G, with a diagonal that makes it positive definite."""
    n, gaussian, a = shape[-1], random(shape), np.empty(shape, dtype)

    def fill(start: int) -> None:
        rows = (..., slice(start, start + 256), slice(None))
        np.add(gaussian[rows], gaussian.mT[rows], out=a[rows], dtype=dtype)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, n, 256)))
    a[..., range(n), range(n)] += 4 * math.sqrt(n) + 8
    return a


def _inputs(name: str, shape: tuple[int, ...], dtype: Any) -> tuple[np.ndarray, ...]:
    a = (_symmetric if name in ("cholesky", "eigh", "eigvalsh") else random)(shape, dtype)
    return (a, random((*shape[:-1], 1), dtype, seed=1)) if name in ("solve", "lstsq") else (a,)


def _spread(length: int) -> slice:
    """Evenly spaced indices that end with the last, which depends on all of the work."""
    step = max(length // SAMPLES, 1)
    return slice((length - 1) % step, None, step)


def _residual(name: str, get: Get, result: Any, a: np.ndarray, b: Any = None) -> float:
    """The backward error on a sample, or the loss of orthogonality if that is larger."""
    every = slice(None)
    stack = (_spread(len(a)),) if a.ndim == 3 else ()
    rows, columns = (every, every) if stack else map(_spread, a.shape)

    def part(x: Any, *index: slice) -> np.ndarray:
        x = x[(*stack, *index)]
        return np.asarray(x if isinstance(x, np.ndarray) else get(x), np.float64)

    def distance(x: np.ndarray, y: np.ndarray) -> float:
        return np.linalg.norm(x - y) / np.linalg.norm(y)

    if name in ("eigvalsh", "svdvals"):
        return distance(part(result), getattr(np.linalg, name)(part(a)))
    if name == "lstsq":  # The residual must be orthogonal to the columns.
        left, right = part(a), part(b)
        return distance(left.T @ (left @ part(result[0])), left.T @ right)
    if name in ("solve", "inv"):
        left, x = part(a, rows), part(result, every, every if name == "solve" else columns)
        expected = part(b, rows) if name == "solve" else np.eye(x.shape[-1])
        norms = [np.linalg.norm(each, axis=(-2, -1)) for each in (left @ x - expected, left, x)]
        return (norms[0] / (norms[1] * norms[2])).max()
    # `left @ right` gives the sample of `a`, and each basis should have orthonormal columns.
    if name == "cholesky":
        left = part(result, rows)
        right, bases = left.mT, []
    elif name == "qr":
        left, right = part(result[0], rows), part(result[1], every, columns)
        bases = [part(result[0], every, columns)]
    elif name == "eigh":
        right = part(result[1], rows).mT
        left, bases = right.mT * part(result[0])[..., None, :], [right]
    else:
        u, right = part(result[0], rows), part(result[2], every, columns)
        left, bases = u * part(result[1])[..., None, :], [u.mT, right]
    losses = (distance(np.eye(q.shape[-1]), q.mT @ q) for q in bases)
    return np.max([distance(left @ right, part(a, rows, columns)), *losses])


def routine(
    on_gpu: bool, name: str, shape: tuple[int, ...], target: float | None, dtype: Any = np.float32
) -> Case:
    """`shape` is (n,) for a square matrix, (m, n) for a tall one, or (count, n, n) for a stack."""
    size = "{} of {} x {}".format(*shape) if len(shape) == 3 else " x ".join(map(str, shape))
    shape, is_stack = shape * 2 if len(shape) == 1 else shape, len(shape) == 3
    calls = {OURS: on_xp(name)}
    if not on_gpu:
        calls["NumPy"] = on_xp(name)
    elif name == "eigh" and is_stack and shape[0] > _EIGH_BATCH:
        calls |= dict.fromkeys(("torch", "CuPy"), _eigh_in_parts)
    elif is_stack or name in ("cholesky", "solve", "inv"):
        calls |= {"torch": ON_TORCH[name], "CuPy": on_xp(name)}
    else:  # These take long, and nearly all of it in a routine that both libraries would call.
        calls["torch gesvd" if name.startswith("svd") else "torch"] = ON_TORCH[name]
    return Case(
        family="linalg stacks" if is_stack else "linalg",
        name=f"{name} {size}{', float64' * (dtype == np.float64)}",
        target=target,
        work=1,
        unit="ms",
        inputs=lambda: _inputs(name, shape, dtype),
        residual=functools.partial(_residual, name),
        tolerance=30 * float(np.finfo(dtype).eps) * math.sqrt(shape[-2]),
        calls=calls,
        fastest_first=True,
        few_calls=on_gpu,
    )


def _kernel(xp: Any, a: Any, b: Any) -> Any:
    return xp.exp(a @ b.T - (a * a).sum(axis=1)[:, None] / 2 - (b * b).sum(axis=1) / 2)


def gaussian_process(
    xp: Any, solve_triangular: Any, points: Any, values: Any, queries: Any
) -> tuple[Any, Any]:
    """The mean and the variance at the queries, as in examples/gaussian_process.py."""
    noise = NOISE * xp.eye(len(points), dtype=points.dtype)
    factor = xp.linalg.cholesky(_kernel(xp, points, points) + noise)
    cross = solve_triangular(factor, _kernel(xp, points, queries), lower=True, check_finite=False)
    weights = solve_triangular(factor, values, lower=True, check_finite=False)
    return weights @ cross, 1 - (cross * cross).sum(axis=0)


def process(on_gpu: bool, n: int, target: float | None, dtype: Any = np.float32) -> Case:
    """The values are a sum of a few columns of the covariance, so the mean has a closed form."""
    chosen = _spread(n)

    def column_sum(points: np.ndarray, at: np.ndarray) -> np.ndarray:
        return _kernel(np, wide(at), wide(points[chosen])).sum(axis=1)

    def inputs() -> tuple[np.ndarray, ...]:
        points, queries = random((n, 8), dtype) / 2, random((n // 4, 8), dtype, seed=1) / 2
        values = column_sum(points, points)
        values[chosen] += NOISE
        return points, values.astype(dtype), queries

    def on_cupy(cupy: Any, *operands: Any) -> Any:
        linalg = importlib.import_module("cupyx.scipy.linalg")
        return gaussian_process(cupy, linalg.solve_triangular, *operands)

    calls = {OURS: lambda clb, *x: gaussian_process(clb, clb.linalg.solve_triangular, *x)}
    if on_gpu:
        calls["CuPy"] = on_cupy
    else:
        calls["NumPy"] = lambda _, *x: gaussian_process(np, scipy.linalg.solve_triangular, *x)
    return Case(
        family="linalg programs",
        name=f"Gaussian process {n}{', float64' * (dtype == np.float64)}",
        target=target,
        work=1,
        unit="ms",
        inputs=inputs,
        exact=lambda points, _, queries: column_sum(points, queries),
        tolerance=30 * float(np.finfo(dtype).eps) * math.sqrt(n),
        calls=calls,
        sample=0,
        in_arrays=True,
        few_calls=on_gpu,
    )


def eig(shape: tuple[int, ...], peer: str, target: float | None) -> Case:
    def residual(get: Get, result: Any, a: np.ndarray) -> float:
        values, vectors = map(get, result)
        return np.linalg.norm(a @ vectors - vectors * values[..., None, :]) / np.linalg.norm(a)

    return Case(
        family="general",
        name=f"eig {' x '.join(map(str, shape))}, float64",
        target=target,
        work=1,
        unit="ms",
        inputs=lambda: (random(shape, np.float64),),
        residual=residual,
        tolerance=30 * float(np.finfo(np.float64).eps) * math.sqrt(shape[-1]),
        calls=dict.fromkeys((OURS, peer), on_xp("eig")),
        few_calls=True,
    )


def expm(on_gpu: bool, n: int, target: float | None) -> Case:
    peer = {"torch": on_xp("matrix_exp")} if on_gpu else {"SciPy": on_xp("expm")}
    return Case(
        family="general",
        name=f"expm {n}, float64",
        target=target,
        work=1,
        unit="ms",
        inputs=lambda: (random((n, n), np.float64) / math.sqrt(n) * 4,),
        exact=lambda a: scipy.linalg.expm(a)[_spread(n)],
        sample=_spread(n),
        tolerance=30 * float(np.finfo(np.float64).eps) * math.sqrt(n),
        calls={OURS: on_xp("expm"), **peer},
    )


def _drawn(on_gpu: bool, seed: int, each: int) -> Iterator[Case]:
    """float64, with n log-uniform from 100 to 1500. A tall matrix has 2 to 20 times the rows."""
    rng = np.random.default_rng(seed)
    for name in ON_TORCH:
        for stratum in range(each):
            n = round(100 * 15 ** ((stratum + rng.random()) / each))
            shape = (round(n * rng.uniform(2, 20)), n) if name == "lstsq" else (n,)
            yield replace(routine(on_gpu, name, shape, None, np.float64), family="drawn matrices")


def gpu_cases(seed: int) -> Iterator[Case]:
    yield from _drawn(True, seed, 4)
    for name, n in itertools.product(("cholesky", "solve", "inv", "qr", "eigh"), (2000, 6000)):
        yield replace(routine(True, name, (n,), None), family="portable linalg", nvidia_sm=0)
    yield from (eig((1000, 1000), "CuPy", 0.5), eig((10000, 8, 8), "NumPy", 10))
    yield expm(True, 1500, 0.9)
    yield process(True, 16384, 2)
    for name, targets in {
        "cholesky": {4096: 0.6, 8192: 1.0, 10000: None, 16384: 1.5},
        "solve": {4096: 0.7, 8192: 1.0, 10000: None, 16384: 1.4},
        "inv": {8192: None},
        "qr": {16384: 1.8},
        "eigh": {3000: None, 4096: 0.8, 8192: 1.0},
        "svd": {4096: 3},
    }.items():
        yield from (routine(True, name, (n,), target) for n, target in targets.items())
    yield routine(True, "qr", (1 << 20, 128), 1.5)
    yield routine(True, "cholesky", (16384,), 0.8, np.float64)
    for n in (10000, 11000, 12000, 13000, 14000, 15000, 16384):  # Refinement varies by matrix.
        yield replace(routine(True, "solve", (n,), None, np.float64), family="float64 solves")
    for name in ("cholesky", "solve", "eigh", "svd"):
        for count, n in ((100000, 8), (10000, 32), (1000, 64)):
            yield routine(True, name, (count, n, n), 0.7)


def cpu_cases(seed: int) -> Iterator[Case]:
    yield from _drawn(False, seed, 3)
    yield from (eig((500, 500), "NumPy", None), eig((10000, 8, 8), "NumPy", None))
    yield expm(False, 1000, None)
    yield process(False, 2048, None, np.float64)
    for name, targets in {
        "cholesky": {1500: None, 2048: 0.7},
        "solve": {1500: 0.9, 2048: 0.9},
        "inv": {1500: None},
        "qr": {2048: 0.6},
        "eigh": {1024: 0.8},
        "eigvalsh": {1024: 0.7},
        "svd": {1024: 0.7},
        "svdvals": {1024: 0.6},
    }.items():
        yield from (routine(False, name, (n,), target, np.float64) for n, target in targets.items())
    yield routine(False, "lstsq", (10000, 500), 0.8, np.float64)
    yield routine(False, "inv", (100000, 8, 8), 1.5, np.float64)
