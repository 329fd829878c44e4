"""Twiddle factors, computed on the host in high precision, as a device's sine has no bound."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clblas_py.ops.fft.config import Stage
from clblas_py.ops.fft.lengths import prime_factors
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, DType
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.storage import Storage

_QUARTER_TURNS = np.array([1, -1j, -1, 1j])


def wider(dtype: DType) -> DType:
    """The complex dtype in which the host makes tables for this one."""
    return COMPLEX128 if dtype == COMPLEX64 else np.dtype(np.clongdouble)


def unit_roots(powers: ArrayLike, n: int, dtype: DType = COMPLEX128) -> NDArray[Any]:
    """exp(-2j * pi * powers / n). Whole quarter turns are taken out exactly, in integers."""
    one = wider(dtype).type(1).real

    def roots(powers: NDArray[np.int64]) -> Any:
        quarters, rest = np.divmod(8 * powers + n, 2 * n)
        angles = np.arctan(one) * (n - rest) / n
        return (np.cos(angles) + 1j * np.sin(angles)) * _QUARTER_TURNS[quarters % 4]

    reduced, step = np.asarray(powers, np.int64) % n, 1 << n.bit_length() // 2
    if reduced.size < 16 * step:
        return np.asarray(roots(reduced), dtype)
    coarse, fine = np.divmod(reduced, step)  # A product is far cheaper than a sine and a cosine.
    return np.asarray(roots(np.arange(0, n, step))[coarse] * roots(np.arange(step))[fine], dtype)


def butterflies(radices: tuple[int, ...]) -> tuple[tuple[int, int, tuple[complex, ...]], ...]:
    """The radix, least prime and twiddles of each butterfly above 2 that these need, ascending."""
    needed = set()
    for radix in radices:
        for prime in prime_factors(radix):
            needed |= {radix, prime}
            radix //= prime
    return tuple(
        (radix, prime_factors(radix)[0], tuple(unit_roots(range(radix), radix).tolist()))
        for radix in sorted(needed - {2})
    )


@pool.table_cache(64)
def stage_twiddles(device: Device, dtype: DType, stages: tuple[Stage, ...]) -> Storage:
    """`twiddles` of `fft/kernel.cl.j2`."""
    tables = [
        unit_roots(np.outer(range(r), range(span)), r * span, dtype) for r, span, *_ in stages
    ]
    return transfers.upload(device, np.concatenate(tables, axis=None), dtype).storage


@pool.table_cache(16)
def pass_twiddles(device: Device, dtype: DType, span: int, first: Stage) -> Storage:
    """`pass_twiddles` of `fft/common.cl.j2`, for a pass with that first stage."""
    inputs = np.concatenate(
        [np.arange(first.butterflies), first.butterflies * np.arange(first.radix)]
    )
    table = unit_roots(
        np.outer(inputs, np.arange(span)), span * first.butterflies * first.radix, dtype
    )
    return transfers.upload(device, table, dtype).storage


@pool.table_cache(8)
def real_twiddles(device: Device, dtype: DType, length: int) -> Storage:
    """Those for the pre- or post-processing of a real transform of twice the length."""
    return transfers.upload(
        device, unit_roots(np.arange(length + 1), 2 * length, dtype), dtype
    ).storage


class Progression(NamedTuple):
    """The powers start, start + step, ... of the nth root of unity, with the first one weighted."""

    start: int
    step: int
    n: int
    first_weight: float = 1


@pool.table_cache(16)
def progression(device: Device, dtype: DType, powers: Progression, count: int) -> Storage:
    table = unit_roots(powers.start + powers.step * np.arange(count), powers.n, dtype)
    table[0] *= powers.first_weight
    return transfers.upload(device, table, dtype).storage
