"""Seeded inputs."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

EPSILON = float(np.finfo(np.float32).eps)


@functools.lru_cache(maxsize=8)
def _gaussians(count: int, seed: int) -> np.ndarray:
    numbers = np.empty(count, np.float32)

    def fill(generator: np.random.Generator, part: np.ndarray) -> None:
        generator.standard_normal(dtype=np.float32, out=part)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, np.random.default_rng(seed).spawn(16), np.array_split(numbers, 16)))
    return numbers


def random(shape: tuple[int, ...], dtype: Any = np.float32, seed: int = 0) -> np.ndarray:
    real = np.finfo(dtype).dtype
    count = math.prod(shape) * np.dtype(dtype).itemsize // real.itemsize
    numbers = _gaussians(1 << (count - 1).bit_length(), seed)[:count]
    if real == np.float64:
        numbers = numbers * np.float64(math.pi / 3)  # fills the mantissa
    return numbers.astype(real, copy=False).view(dtype).reshape(shape)


def wide(x: np.ndarray) -> np.ndarray:
    """In the next higher precision."""
    is_double = np.finfo(x.dtype).bits == 64
    return x.astype(np.promote_types(x.dtype, np.longdouble if is_double else np.float64))


def _kernel_matrix(n: int) -> np.ndarray:
    points = random((n, 8), seed=2)
    squares = (points**2).sum(1)
    return np.exp(2 * points @ points.T - squares - squares[:, None])


def _softmax(n: int) -> np.ndarray:
    weights = np.exp(8 * random((n, n)))
    return weights / weights.sum(1, keepdims=True)


def sparse(n: int, density: float, seed: int = 0) -> np.ndarray:
    is_kept = np.random.default_rng(seed).random((n, n), np.float32) < density
    return random((n, n), seed=seed) * is_kept


# Square float32 matrices whose rows span many orders of magnitude, or have few nonzeros.
MATRICES: dict[str, Callable[[int], np.ndarray]] = {
    "narrow RBF kernel": _kernel_matrix,
    "sharp softmax": _softmax,
    "0.1% dense": lambda n: sparse(n, 0.001),
}
