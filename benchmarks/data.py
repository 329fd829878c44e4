"""Seeded Gaussian inputs."""

import functools
import math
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
