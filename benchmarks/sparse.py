"""Sparse products on several kinds of matrix, and conjugate gradients to convergence."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from benchmarks.data import random
from benchmarks.measure import Case
from benchmarks.peers import OURS

RTOL = 1e-8

Matrix = scipy.sparse.csr_array


def _line(side: int, weights: list[float]) -> Any:
    return scipy.sparse.diags_array(weights, offsets=[-1, 0, 1], shape=(side, side), format="csr")


def _laplacian(rows: int, axes: int) -> Matrix:
    line = _line(round(rows ** (1 / axes)), [-1.0, 2, -1])
    return functools.reduce(scipy.sparse.kronsum, [line] * axes).tocsr()


def _box(rows: int, axes: int, unknowns: int = 1) -> Matrix:
    """Each node is coupled to all that touch it, and has so many unknowns."""
    line = _line(round((rows / unknowns) ** (1 / axes)), [1.0, 1, 1])
    factors = [*[line] * axes, Matrix(np.ones((unknowns, unknowns)))]
    return functools.reduce(functools.partial(scipy.sparse.kron, format="csr"), factors)


def _with_lengths(lengths: np.ndarray, columns: np.ndarray) -> Matrix:
    parts = np.ones(columns.size), columns, np.r_[0, lengths.cumsum()]
    matrix = Matrix(parts, shape=(lengths.size,) * 2)
    matrix.sum_duplicates()
    return matrix


def _banded(rows: int, rng: np.random.Generator) -> Matrix:
    """As an unstructured mesh after reordering."""
    lengths = rng.integers(8, 24, rows)
    centres = np.repeat(np.arange(rows), lengths)
    return _with_lengths(lengths, (centres + rng.integers(-2000, 2000, centres.size)) % rows)


def _power_law(rows: int, rng: np.random.Generator) -> Matrix:
    """A few rows and columns have a large share of the entries."""
    lengths = np.minimum(4 * (1 + rng.pareto(1.3, rows)), rows // 2).astype(int)
    popular = (rows * rng.random(lengths.sum()) ** 3).astype(int)
    return _with_lengths(lengths, rng.permutation(rows)[popular])


KINDS: dict[str, Callable[[int, np.random.Generator], Matrix]] = {
    "5-point stencil": lambda rows, _: _laplacian(rows, 2),
    "7-point stencil": lambda rows, _: _laplacian(rows, 3),
    "27-point stencil": lambda rows, _: _box(rows, 3),
    "mesh of 3 x 3 blocks": lambda rows, _: _box(rows, 2, 3),
    "banded mesh": _banded,
    "power-law graph": _power_law,
}


def _inputs(a: Matrix, data: np.ndarray) -> tuple[np.ndarray, ...]:
    vector = random(a.shape[:1], np.float64, seed=1)
    return data, a.indices.astype(np.int32), a.indptr.astype(np.int32), vector


def _sparse_of(module: Any) -> Any:
    is_cupy = module.__name__ == "cupy"
    importlib.import_module(f"{'cupyx.scipy' if is_cupy else module.__name__}.sparse.linalg")
    return importlib.import_module("cupyx.scipy.sparse") if is_cupy else module.sparse


def _prepare(module: Any, data: Any, indices: Any, indptr: Any, x: Any) -> tuple[Any, Any]:
    shape = (len(x), len(x))
    if module.__name__ == "torch":
        return module.sparse_csr_tensor(indptr, indices, data, shape), x
    kind = "csr_matrix" if module.__name__ == "cupy" else "csr_array"
    return getattr(_sparse_of(module), kind)((data, indices, indptr), shape), x


def _on_host(*inputs: np.ndarray) -> Matrix:
    return _prepare(scipy, *inputs)[0]


def product(on_gpu: bool, kind: str, rows: int, seed: int) -> Case:
    def inputs() -> tuple[np.ndarray, ...]:
        a = KINDS[kind](rows, np.random.default_rng(seed))
        return _inputs(a, random((a.nnz,), np.float64))

    names = (OURS, "CuPy", "torch") if on_gpu else (OURS, "SciPy")
    return Case(
        family="sparse matrices",
        name=f"A @ x, {kind}, {rows / 1e6:.1f} million rows",
        target=0.85 if on_gpu else 1.3,
        work=1,
        unit="ms",
        inputs=inputs,
        exact=lambda *x: _on_host(*x)[:4096].astype(np.longdouble) @ x[-1],
        sample=slice(4096),
        tolerance=30 * float(np.finfo(np.float64).eps),
        calls=dict.fromkeys(names, lambda _, a, x: a @ x),
        prepare=_prepare,
        in_arrays=True,
        fastest_first=True,
    )


def conjugate_gradients(on_gpu: bool, rows: int, axes: int, target: float) -> Case:
    def inputs() -> tuple[np.ndarray, ...]:
        return _inputs(a := _laplacian(rows, axes), a.data)

    def residual(get: Any, x: Any, *given: np.ndarray) -> float:
        return np.linalg.norm(_on_host(*given) @ get(x) - given[-1]) / np.linalg.norm(given[-1])

    def solve(module: Any, a: Any, b: Any) -> Any:
        return _sparse_of(module).linalg.cg(a, b, rtol=RTOL)[0]

    return Case(
        family="Krylov",
        name=f"cg, {2 * axes + 1}-point stencil, about {rows:,} unknowns",
        target=target,
        work=1,
        unit="ms",
        inputs=inputs,
        residual=residual,
        tolerance=2 * RTOL,  # The solver's own residual drifts from the true one.
        calls=dict.fromkeys((OURS, "CuPy" if on_gpu else "SciPy"), solve),
        prepare=_prepare,
        in_arrays=True,
        few_calls=True,
    )


def cases(on_gpu: bool, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for kind in KINDS:
        yield product(on_gpu, kind, round(rng.uniform(2e6, 4e6) if on_gpu else 1e6), seed)
    if on_gpu:
        yield conjugate_gradients(True, 20_000, 2, 5)
        yield conjugate_gradients(True, 4_000_000, 3, 1.6)
    else:
        yield conjugate_gradients(False, 1_000_000, 3, 1.3)
