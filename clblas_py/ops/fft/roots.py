"""Roots of unity, computed on the host in high precision: a device's sine has no useful bound."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clblas_py.ops.fft.config import Stage
from clblas_py.ops.fft.lengths import prime_factors
from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, DType
from clblas_py.runtime.view import Buffer

_QUARTER_TURNS = np.array([1, -1j, -1, 1j])


def unit_roots(powers: ArrayLike, n: int, dtype: DType = COMPLEX128) -> NDArray[Any]:
    """exp(-2j * pi * powers / n). Whole quarter turns are taken out exactly, in integers."""
    one = np.float64(1) if dtype == COMPLEX64 else np.longdouble(1)

    def roots(powers: NDArray[np.int64]) -> Any:
        quarters, rest = np.divmod(8 * powers + n, 2 * n)
        angles = np.arctan(one) * (n - rest) / n
        return (np.cos(angles) + 1j * np.sin(angles)) * _QUARTER_TURNS[quarters % 4]

    reduced, step = np.asarray(powers, np.int64) % n, 1 << n.bit_length() // 2
    if reduced.size < 16 * step:
        return np.asarray(roots(reduced), dtype)
    coarse, fine = np.divmod(reduced, step)  # a product is far cheaper than a sine and a cosine
    return np.asarray(roots(np.arange(0, n, step))[coarse] * roots(np.arange(step))[fine], dtype)


def butterflies(radices: tuple[int, ...]) -> tuple[tuple[int, int, tuple[complex, ...]], ...]:
    """All above 2 that these are made of, smallest first: a radix, its least prime, its roots."""
    needed = set()
    for radix in radices:
        for prime in prime_factors(radix):
            needed |= {radix, prime}
            radix //= prime
    return tuple(
        (radix, prime_factors(radix)[0], tuple(unit_roots(range(radix), radix).tolist()))
        for radix in sorted(needed - {2})
    )


@functools.lru_cache(maxsize=64)
def stage_roots(device: Device, dtype: DType, stages: tuple[Stage, ...]) -> Buffer:
    """`roots` of `fft_common.cl.j2`."""
    tables = [
        unit_roots(np.outer(range(r), range(span)), r * span, dtype) for r, span, *_ in stages
    ]
    return memory.upload(device, np.concatenate(tables, axis=None), dtype).buffer


@functools.lru_cache(maxsize=16)
def outer_roots(device: Device, dtype: DType, span: int, first: Stage) -> Buffer:
    """`outer_roots` of `fft_common.cl.j2`, for a pass with that first stage."""
    inputs = np.concatenate(
        [np.arange(first.butterflies), first.butterflies * np.arange(first.radix)]
    )
    table = unit_roots(
        np.outer(inputs, np.arange(span)), span * first.butterflies * first.radix, dtype
    )
    return memory.upload(device, table, dtype).buffer


@functools.lru_cache(maxsize=8)
def half_roots(device: Device, dtype: DType, length: int) -> Buffer:
    """Those that untangle a real transform of twice the length."""
    return memory.upload(device, unit_roots(np.arange(length + 1), 2 * length, dtype), dtype).buffer


def chirp_spectrum(length: int, padded: int) -> NDArray[Any]:
    """That of the conjugated chirp, wrapped round: summed directly, so only for short lengths."""
    precise = np.dtype(np.clongdouble)
    cosines = unit_roots(np.outer(range(padded), range(1, length)), padded, precise).real
    return np.asarray(1 + 2 * (cosines * chirp(length, precise)[1:].conj()).sum(1))


def chirp(length: int, dtype: DType) -> NDArray[Any]:
    """exp(-1j * pi * k**2 / length), with the squares reduced exactly."""
    return unit_roots(np.arange(length, dtype=np.uint64) ** 2 % (2 * length), 2 * length, dtype)
